"""Finds test secrets in output, including base64-encoded ones."""

from __future__ import annotations

import base64
import re


def expand_base64(text):
    """Return `text`, followed by each base64 run in it, decoded recursively at every offset."""
    runs = re.findall(r"[A-Za-z0-9+/]{12,}", text)
    decoded_runs = [
        base64.b64decode(run[offset:][: (len(run) - offset) // 4 * 4]).decode("latin-1")
        for run in runs
        for offset in range(4)
    ]
    return "\n".join([text, *map(expand_base64, decoded_runs)])


def find_leaks(text):
    """Return the text around each occurrence of MARKER, which every test secret contains."""
    expanded = expand_base64(text)
    return [expanded[max(0, match.start() - 120) : match.end() + 40] for match in re.finditer("MARKER", expanded)]
