"""The definition of similar person names. Used only for comparisons, never to name a stored object."""

from __future__ import annotations

import unicodedata
from typing import Iterable


def normalize_name(name: str) -> str:
    """Two names are similar if this is equal for both: they differ at most in case and Unicode normalization form."""
    # casefold can return text that is not normalized.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def group_similar_names(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the distinct `names` in their order, keyed by `normalize_name`."""
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        groups.setdefault(normalize_name(name), []).append(name)
    return groups


def describe_unicode_difference(name: str, other_names: Iterable[str]) -> str:
    """Return a sentence to append to an error for each of `other_names` that is displayed the same as `name`."""
    return "".join(
        f" The names differ in Unicode normalization form: {name!a} and {other_name!a}."
        for other_name in other_names
        if unicodedata.normalize("NFKC", other_name) == unicodedata.normalize("NFKC", name)
    )
