"""With --diff, shows each change once in a run. Later files with the same change only refer to the first."""

from __future__ import annotations

import re

from ...module_utils._text import replace_unprintable
from .._ansible.run_store import EncryptedRunStore, acquire_run_lock

Diff = dict[str, str]

# A file's diff is block YAML with each scalar on one line, and each entry begins with its name.
_SECTION_PATTERN = re.compile(r"^(cluster|user|context)s:\n((?:[- ] .*\n)+)", re.M)
_ENTRY_PATTERN = re.compile(r"^- name: (.*)\n(?:  .*\n)*", re.M)
_ISSUED_TOKEN_PATTERN = re.compile(r"\(redacted; system:serviceaccount:kit-.*")  # differs by person and expiry
_SETTINGS_KEY = "settings"


def deduplicate_diffs(diffs: list[Diff], host: str, store: EncryptedRunStore) -> list[Diff]:
    with acquire_run_lock("diffs"):  # otherwise two hosts could each show half of one change
        return _remove_repeated_changes(diffs, host, store)


def _remove_repeated_changes(diffs: list[Diff], host: str, store: EncryptedRunStore) -> list[Diff]:
    first_files: dict[str, str] = {}  # by change; a cache of the store
    results = []
    for diff in diffs:
        file = f"{host}:{diff.get('after_header', '')}"
        before, after = _split_entries(diff.get("before", "")), _split_entries(diff.get("after", ""))
        repeated_by_file: dict[str, list[str]] = {}
        for name in before | after:
            change = repr([name, *(_ISSUED_TOKEN_PATTERN.sub("", side.get(name, "")) for side in (before, after))])
            if change not in first_files:
                first_files[change] = store.get_or_compute(f"diff of {change}", file.__str__)
            if first_files[change] != file:
                repeated_by_file.setdefault(first_files[change], []).append(name)
        repeated_names = {name for names in repeated_by_file.values() for name in names}
        sides = {side: _remove_entries(repeated_names, diff.get(side, "")) for side in ("before", "after")}
        lines = [
            replace_unprintable(f"{file}: as in {first_file}: {', '.join(names)}") + "\n"
            for first_file, names in repeated_by_file.items()
        ]
        results.append({**diff, **sides, "prepared": "".join(lines)} if repeated_names else diff)
    return results


def _split_entries(text: str) -> dict[str, str]:
    """Return each entry under a name such as `user prod`, and all other text under _SETTINGS_KEY."""
    entries = {
        f"{kind} {match[1]}": match[0]
        for kind, body in _SECTION_PATTERN.findall(text)
        for match in _ENTRY_PATTERN.finditer(body)
    }
    settings = _SECTION_PATTERN.sub("", text)
    return entries | ({_SETTINGS_KEY: settings} if settings else {})


def _remove_entries(names: set[str], text: str) -> str:
    def filter_section(section: re.Match[str]) -> str:
        body = _ENTRY_PATTERN.sub(lambda entry: "" if f"{section[1]} {entry[1]}" in names else entry[0], section[2])
        return body and f"{section[1]}s:\n{body}"

    if _SETTINGS_KEY in names:
        return "".join(map(filter_section, _SECTION_PATTERN.finditer(text)))
    return _SECTION_PATTERN.sub(filter_section, text)
