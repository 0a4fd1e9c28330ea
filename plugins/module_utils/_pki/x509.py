"""Parse the subject, expiry and public key of X.509 certificates. Signatures are verified by the TLS peer.

Hosts lack `cryptography`, so the fields are read directly from the DER (RFC 5280, section 4.1).
The DER functions raise ValueError or IndexError for malformed input.
"""

from __future__ import annotations

import datetime
import functools
import re
from typing import Container, NamedTuple, Tuple

from .._limits import MAX_CERTIFICATE_KIB
from .pem import Block, parse_pem_blocks

INTEGER, BIT_STRING, OCTET_STRING, OBJECT_IDENTIFIER, SEQUENCE, SET = 0x02, 0x03, 0x04, 0x06, 0x30, 0x31

Element = Tuple[int, bytes]  # the tag and the content; creating a NamedTuple is slower than parsing an element


def parse_elements(der: bytes) -> list[Element]:
    """Return the consecutive elements in `der`, which they must fill exactly."""
    parsed_elements = []
    position, size = 0, len(der)
    while position < size:
        length = der[position + 1]
        start = position + 2
        if length & 0x80:
            start += length & 0x7F
            length = int.from_bytes(der[position + 2 : start], "big")
        parsed_elements.append((der[position], der[start : start + length]))
        position = start + length
    if position > size:
        raise ValueError("an element is truncated")
    return parsed_elements


def get_element_content(element: Element, tag: int) -> bytes:
    if element[0] != tag:
        raise ValueError("an element has the wrong type")
    return element[1]


def parse_children(element: Element, tag: int = SEQUENCE) -> list[Element]:
    return parse_elements(get_element_content(element, tag))


@functools.lru_cache(maxsize=64)
def format_oid(identifier: Element) -> str:
    arcs = []
    arc = 0
    for byte in get_element_content(identifier, OBJECT_IDENTIFIER):
        arc = arc << 7 | byte & 0x7F
        if arc >> 31:  # Go's limit, without which the time would be quadratic in the length
            raise ValueError("a number in an identifier is too large")
        if not byte & 0x80:
            arcs.append(arc)
            arc = 0
    first = min(arcs[0] // 40, 2)  # the first two arcs share one number
    return ".".join(map(str, [first, arcs[0] - 40 * first, *arcs[1:]]))


_ADMIN_GROUPS = ("system:masters", "kubeadm:cluster-admins")


def filter_admin_groups(groups: Container[str]) -> list[str]:
    return [group for group in _ADMIN_GROUPS if group in groups]


_UTC_TIME, _GENERALIZED_TIME, _VERSION = 0x17, 0x18, 0xA0
# Go also accepts a time without seconds, and one with an offset.
_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?(?:Z|([+-]\d\d)(\d\d))")
_TO_ESCAPE = re.compile(r'[\\"+,;<>]|\A[# ]| \Z')
_ENCODINGS = {0x14: "latin-1", 0x1C: "utf-32-be", 0x1E: "utf-16-be"}  # by tag; the other string types are UTF-8
_SHORT_NAMES = {  # RFC 4514, section 3
    "2.5.4.3": "CN",
    "2.5.4.6": "C",
    "2.5.4.7": "L",
    "2.5.4.8": "ST",
    "2.5.4.9": "STREET",
    "2.5.4.10": "O",
    "2.5.4.11": "OU",
    "0.9.2342.19200300.100.1.1": "UID",
    "0.9.2342.19200300.100.1.25": "DC",
}


class Certificate(NamedTuple):
    subject: str  # as in RFC 4514: CN=ana,O=system:masters
    common_name: str  # the Kubernetes username
    groups: tuple[str, ...]  # the organizations, which Kubernetes uses as groups
    not_after: float  # seconds since 1970
    public_key: bytes  # a PKCS 1 RSAPublicKey, a curve's point, or the 32 bytes of an Ed25519 key
    is_root: bool  # the issuer equals the subject


class _Name(NamedTuple):
    text: str
    common_name: str
    groups: tuple[str, ...]


def parse_certificates(pem: str) -> list[Certificate | None]:
    """Return one item for each CERTIFICATE block in `pem`: None if that certificate is invalid."""
    return [None if isinstance(result, str) else result for result in parse_certificates_or_errors(pem)]


@functools.lru_cache(maxsize=64)  # several checks parse the same certificate, and clusters share CAs
def parse_certificates_or_errors(pem: str) -> tuple[Certificate | str, ...]:
    """An error is a string that completes the sentence "the certificate ..."."""
    return tuple(map(_parse_certificate, _list_certificate_blocks(pem)))


def list_usable_certificates(pem: str) -> list[tuple[Block, Certificate]]:
    """Return the certificates that Go would use. OpenSSL would reject the entire bundle if one is malformed."""
    return [
        (block, certificate)
        for block, certificate in zip(_list_certificate_blocks(pem), parse_certificates(pem))
        if certificate
    ]


def _list_certificate_blocks(pem: str) -> list[Block]:
    return [block for block in parse_pem_blocks(pem) if block.label == "CERTIFICATE"]


def _parse_certificate(block: Block) -> Certificate | str:
    der = block.der or b""
    if len(der) > MAX_CERTIFICATE_KIB * 1024:
        return f"is larger than {MAX_CERTIFICATE_KIB} KiB"
    try:
        (root_element,) = parse_elements(der)
        signed, _signature_algorithm, _signature = parse_children(root_element)
        fields = parse_children(signed)
        if fields[0][0] == _VERSION:
            del fields[0]
        serial, _algorithm, issuer, validity, subject, key_info = fields[:6]
        if get_element_content(serial, INTEGER)[0] & 0x80:
            return "has a negative serial number, which kubectl refuses"
        _not_before, not_after = parse_children(validity)
        key_algorithm, key = parse_children(key_info)
        # Parsed only for validation: Go rejects a certificate in which one of these is malformed.
        _parse_name(issuer)
        format_oid(parse_children(key_algorithm)[0])
        public_key = get_element_content(key, BIT_STRING)[1:]  # the first byte counts unused bits
        return Certificate(*_parse_name(subject), _parse_time(not_after), public_key, is_root=issuer == subject)
    except (ValueError, IndexError):
        return "is truncated or malformed"


@functools.lru_cache(maxsize=64)  # most cluster CAs have the same name
def _parse_name(name: Element) -> _Name:
    parts, groups = [], []
    common_name = ""
    for part in parse_children(name):
        attributes = []
        for attribute in parse_children(part, SET):
            identifier, (tag, value) = parse_children(attribute)
            kind = format_oid(identifier)
            kind = _SHORT_NAMES.get(kind, kind)
            text = "" if tag == BIT_STRING else value.decode(_ENCODINGS.get(tag, "utf-8"))
            escaped = f"#{value.hex()}" if tag == BIT_STRING else _TO_ESCAPE.sub(r"\\\g<0>", text)
            attributes.append(f"{kind}={escaped}")
            if kind == "CN":
                common_name = text  # of several, Go takes the last
            elif kind == "O":
                groups.append(text)
        parts.append("+".join(attributes))
    return _Name(",".join(reversed(parts)).replace("\0", "\\00"), common_name, tuple(groups))


def _parse_time(time: Element) -> float:
    tag, text = time[0], time[1].decode("ascii")
    if tag == _UTC_TIME:
        text = ("19" if text >= "50" else "20") + text
    parts = _TIME.fullmatch(text)
    if not parts or tag not in (_UTC_TIME, _GENERALIZED_TIME):
        raise ValueError("a time is malformed")
    year, month, day, hour, minute, second, offset_hours, offset_minutes = map(int, parts.groups("0"))
    offset_seconds = offset_hours * 3600 + offset_minutes * (-60 if "-" in text else 60)
    return (
        datetime.datetime(year, month, day, hour, minute, second, 0, datetime.timezone.utc).timestamp() - offset_seconds
    )
