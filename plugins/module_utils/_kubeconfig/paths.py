"""Kubeconfig paths, and glob matching whose time is linear in the number of names plus the number of globs."""

from __future__ import annotations

import os
import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import Collection, Iterable


def get_default_kubeconfig_path(home: str) -> str:
    return os.path.join(home, ".kube", "config")


def parse_kubeconfig_variable(variable: str) -> list[str]:
    """Return the paths in a KUBECONFIG value. A value that has only separators yields no path."""
    if not variable:
        return [get_default_kubeconfig_path(os.path.expanduser("~"))]
    return list(dict.fromkeys(filter(None, variable.split(os.pathsep))))


def make_absolute(path: str) -> str:
    """Like abspath, but preserves `..`, which must not be collapsed after a symlink."""
    return os.path.join(os.getcwd(), path) if ".." in path.split(os.sep) else os.path.abspath(path)


def is_likely_content(path: str) -> bool:
    """Detect a key or a token passed as `path`, because paths appear in diffs and messages."""
    return len(path) > 1024 or bool(re.search(r"[\n\0]|-----BEGIN|LS0tLS1CRUdJTi|eyJ[\w-]+\.eyJ|^\s*\{\s*[\"']", path))


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def match_patterns(names: Collection[str], patterns: Iterable[str]) -> dict[str, list[str]]:
    """Return the `names` that match each pattern. A pattern equal to a name matches only that name."""
    known = set(names)
    names_by_pattern = {pattern: [pattern] if pattern in known else [] for pattern in patterns}
    literals_by_glob = {glob: _split_literals(glob) for glob in names_by_pattern if is_glob(glob) and glob not in known}
    # A glob is tested only against the names that contain its rarest literal substring.
    counts = Counter(literal for glob_literals in literals_by_glob.values() for literal in glob_literals)
    rarest = {
        glob: min(glob_literals, key=lambda literal: (counts[literal], -len(literal)))
        for glob, glob_literals in literals_by_glob.items()
    }
    candidates = _index_by_substring(names, set(rarest.values()))
    for glob, literal in rarest.items():
        names_by_pattern[glob] = [name for name in candidates[literal] if fnmatchcase(name, glob)]
    return names_by_pattern


def _split_literals(glob: str) -> list[str]:
    return [literal for literal in re.split(r"(?s)[*?]|\[.*\]", glob) if literal] or [""]


def _index_by_substring(names: Collection[str], literals: set[str]) -> dict[str, list[str]]:
    lengths = set(map(len, literals))
    if len(literals) <= 50 * len(lengths):  # for few literals, searching is faster than enumerating substrings
        return {literal: [name for name in names if literal in name] for literal in literals}
    names_by_literal: dict[str, list[str]] = {literal: [] for literal in literals}
    for name in names:
        substrings = {name[start : start + length] for length in lengths for start in range(len(name) - length + 1)}
        for literal in substrings & literals:
            names_by_literal[literal].append(name)
    return names_by_literal
