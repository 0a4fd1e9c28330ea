"""Parse PEM and base64 as Go does."""

from __future__ import annotations

import binascii
import functools
import re
from typing import NamedTuple

BEGIN = "-----BEGIN "
ENCODED_BEGIN = "LS0tLS1CRUdJTi"  # BEGIN in base64


class Block(NamedTuple):
    label: str
    body: str | None  # None if the block is truncated, or its BEGIN or END line has other text

    @property
    def der(self) -> bytes | None:
        """None if the body is missing or not base64, as when it has the headers of an encrypted key."""
        return decode_base64(self.body.replace(" ", "").replace("\t", "")) if self.body else None

    @property
    def text(self) -> str:
        return f"{BEGIN}{self.label}-----{self.body}\n-----END {self.label}-----\n"


def parse_pem_blocks(pem: str) -> list[Block]:
    """Return one block for each BEGIN line in `pem`."""
    blocks = []
    segments = f"\n{pem}\n".split(BEGIN)
    for before, segment in zip(segments, segments[1:]):
        first_line = segment.partition("\n")[0]
        label, dashes, after_begin = first_line.partition("-----")
        body, end, rest = segment[len(first_line) :].partition(f"\n-----END {label}-----")
        after_end, line_break, _rest = rest.partition("\n")
        is_complete = before.endswith("\n") and dashes and end and line_break
        blocks.append(Block(label, body if is_complete and not (after_begin + after_end).strip(" \t\r") else None))
    return blocks


def is_broken_pem(pem: str) -> bool:
    """Whether `pem` starts a PEM block, but Go would find no complete block in it."""
    blocks = parse_pem_blocks(pem)
    return all(block.body is None for block in blocks) if blocks else bool(pem) and BEGIN.startswith(pem)


def is_base64_of_pem(value: str) -> bool:
    """Whether `value` is PEM in base64, where plain PEM is expected."""
    if BEGIN in value:
        return False
    compact = "".join(value.split())
    return compact.startswith(ENCODED_BEGIN) or BEGIN.encode() in (decode_base64(compact) or b"")


def to_pem(label: str, der: bytes) -> str:
    lines = re.findall(".{1,64}", binascii.b2a_base64(der).decode())
    return Block(label, "".join(f"\n{line}" for line in lines)).text


@functools.lru_cache(maxsize=8)  # one entry's values are decoded by several checks in a row
def decode_base64(value: str) -> bytes | None:
    """As strict as Go's decoder, which allows line breaks and nothing else."""
    compact = value.replace("\n", "").replace("\r", "")
    try:
        decoded = binascii.a2b_base64(compact)
    except ValueError:
        return None
    # Python ignores invalid characters and excess padding, which the lengths reveal.
    exact = len(compact) == (len(decoded) + 2) // 3 * 4 and len(compact.rstrip("=")) == (len(decoded) * 4 + 2) // 3
    return decoded if exact else None
