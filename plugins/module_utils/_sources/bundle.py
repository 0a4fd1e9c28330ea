"""Select from and merge bundles: the entries of sources, as JSON-serializable data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Collection, Iterable, Tuple

from .._errors import KitError, format_names
from .._kubeconfig.document import get_string
from .._kubeconfig.markers import is_equivalent_entry
from .._kubeconfig.paths import is_glob, match_patterns
from .._kubeconfig.schema import KINDS, REFERENCES, JsonObject

if TYPE_CHECKING:
    from .models import Bundle

Key = Tuple[str, str]  # an entry's kind and name

TASK_ORIGIN = "the task"  # the origin of an explicit entry, which is in no source


def create_empty_bundle() -> Bundle:
    return {kind: {} for kind in KINDS}


def filter_names(names: Collection[str], patterns: list[str], *, strict_in: str = "") -> list[str]:
    """Return the `names` that match `patterns`. If `strict_in` is a source label, a missing literal name raises."""
    error = check_missing_names(names, patterns, strict_in) if strict_in else ""
    if error:
        raise KitError(error)
    matched_names = {name for matched in match_patterns(names, patterns).values() for name in matched}
    return [name for name in names if name in matched_names]


def check_missing_names(names: Collection[str], patterns: list[str], source_label: str) -> str:
    """Return an error for the literal `patterns` that are not in `names`, or ""."""
    known_names = set(names)
    missing = [pattern for pattern in patterns if pattern not in known_names and not is_glob(pattern)]
    return (
        f"There is no context {format_names(missing)} in {source_label}. Name one of: {format_names(names)}."
        if missing
        else ""
    )


def check_unmatched_globs(names: Collection[str], patterns: list[str] | None, source_label: str) -> list[str]:
    """Return a warning if a glob in `patterns` matches none of `names`."""
    unmatched = [
        glob for glob, matched in match_patterns(names, filter(is_glob, patterns or ())).items() if not matched
    ]
    if not unmatched:
        return []
    return [f"No context in {source_label} matches {format_names(unmatched)}. Check the pattern, or remove it."]


def collect_context_keys(contexts: dict[str, JsonObject]) -> set[Key]:
    """Return the keys of `contexts` (bodies by name), and of the clusters and users that they reference."""
    references = {(kind, get_string(body, kind)) for body in contexts.values() for kind in REFERENCES}
    return references.difference((kind, "") for kind in REFERENCES) | {("context", name) for name in contexts}


def get_context_bodies(bundle: Bundle) -> dict[str, JsonObject]:
    return {name: entry["body"] for name, entry in bundle["context"].items()}


def filter_bundle(bundle: Bundle, patterns: list[str] | None, *, strict_in: str = "") -> Bundle:
    """Return the matching contexts with their clusters and users. `patterns` None selects all entries, and [] none."""
    if patterns is None:
        return bundle
    bodies = get_context_bodies(bundle)
    selected_keys = collect_context_keys(
        {name: bodies[name] for name in filter_names(bodies, patterns, strict_in=strict_in)}
    )
    return {
        kind: {name: entry for name, entry in bundle[kind].items() if (kind, name) in selected_keys} for kind in KINDS
    }


def merge_bundles(bundles: Iterable[Bundle]) -> Bundle:
    result = create_empty_bundle()
    for bundle in bundles:
        for kind in KINDS:
            for name, entry in bundle[kind].items():
                first = result[kind].setdefault(name, entry)
                if first is entry:
                    continue
                if not is_equivalent_entry(kind, first["body"], entry["body"]):
                    raise KitError(
                        f"{first['origin']} and {entry['origin']} both define the {kind} {name!r}, differently. "
                        "Give each source its own name or prefix."
                    )
                result[kind][name] = {**entry, **first}
    return result
