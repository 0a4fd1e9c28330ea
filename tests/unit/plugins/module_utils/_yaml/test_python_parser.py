"""The Python parser's fast paths produce the same events and errors as PyYAML."""

from __future__ import annotations

import random

import pytest
import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._yaml.loader import build_python_parser
from ansible_collections.kubeconfig.kit.tests.support.documents import SAMPLES

STYLES = """\
---
# 한글
users:
  -   name: 'a' # one
      user:
        exec:
          args: ["--x", y1]
          installHint: Install it by following
            https://example.invalid/a#b

          provideClusterInfo: false
          env: null
  -
    name: "b\\n\\"c\\""
    user: {}
x:
- |+
  kept
  # text

- - 1
  - 0x1F
- >-
  folded
- []
-
- k:
  - v
"""
FRAGMENTS = [
    *" \n\n\n-:#'\"\\[]{},&*!|>?%~y1.é\r\x85",
    "- ",
    ": ",
    " #",
    "  ",
    "\n  ",
    "\n- ",
    "---",
    "...",
    "<<",
    "a: ",
]


def mutate_text(rng, text):
    for _change in range(rng.randint(1, 3)):
        lines = text.splitlines(keepends=True)
        line_index = rng.randrange(len(lines))
        start = sum(map(len, lines[:line_index]))
        columns = [
            0,
            len(lines[line_index]) - 1,
            lines[line_index].find(":") + 2,
            rng.randrange(len(lines[line_index])),
        ]
        offset = start + rng.choice(columns)
        if rng.random() < 0.2:
            text = text[:start] + rng.choice(lines) + text[start + rng.choice([0, len(lines[line_index])]) :]
        else:
            text = text[:offset] + rng.choice(FRAGMENTS) + text[offset + rng.choice([0, 0, 1, 2]) :]
    return text.encode()


def parse_events(text, parser):
    """Return the events of `text` with their positions, or the error message."""
    try:
        return [
            (repr(event), event.start_mark.line, event.start_mark.column, event.end_mark.index)
            for event in yaml.parse(text, parser)
        ]
    except yaml.YAMLError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(2))
def test_corrupt_files_produce_same_events_and_errors(seed):
    rng = random.Random(seed)
    texts = [STYLES, (SAMPLES / "minikube.yaml").read_text()]
    error_count = 0
    for _iteration in range(500):
        text = mutate_text(rng, rng.choice(texts))
        expected = parse_events(text, yaml.BaseLoader)
        assert parse_events(text, build_python_parser()) == expected, text
        error_count += isinstance(expected, str)
    assert 100 < error_count < 400
