"""Parse and validate grants and revocations, with their names, lifetimes and deadlines, for access and the role."""

from __future__ import annotations

import datetime
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.paths import is_glob
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._rbac.models import ContextGrant, Grant, Revocation
from ...module_utils._rbac.names import is_namespace_name
from ...module_utils._rbac.similar_names import describe_unicode_difference, group_similar_names, normalize_name
from ...module_utils._specs.argument_specs import GRANT, LIST_OPTION, REVOCATION, TEXT_OPTION
from .validation import require_list, validate_options


def reject_similar_persons(grants: Iterable[Grant], target_persons: Collection[str], option_path: str) -> None:
    """Reject a granted name that looks like a typo, which would create a new person and revoke the intended one.

    `target_persons` are the people that targets name. Those names are always accepted.
    """
    granted = dict.fromkeys(name for grant in grants for name in grant["people"])
    similar_names = group_similar_names([*sorted(target_persons), *granted])
    ungranted = sorted(name for name in target_persons if name not in granted)
    by_short_name = {_strip_domain(name): name for name in ungranted}
    for name in granted:
        if name in target_persons:
            continue
        if similar_name := next((similar for similar in similar_names[normalize_name(name)] if similar != name), None):
            raise KitError(
                f"{option_path} has {name!r}, and the play also has {similar_name!r}. Names that differ in case, "
                "or in how a letter is encoded, are different people. Spell both the same."
                + describe_unicode_difference(name, [similar_name])
            )
        parts = name.split()
        if len(parts) > 1 and all(normalize_name(part) in similar_names for part in parts):
            raise KitError(
                f"{option_path} has {name!r} as one name, but each of its words is a person in the play. "
                f"Put commas between them: [{', '.join(parts)}]."
            )
        target_person = by_short_name.get(_strip_domain(name))
        if target_person and _strip_domain(name) in (normalize_name(name), normalize_name(target_person)):
            raise KitError(
                f"{option_path} has '{name}', which no target names, and no grant for '{target_person}', "
                f"which a target names. If they are one person, give that target person: '{name}'."
            )


def _strip_domain(name: str) -> str:
    return re.sub(r"^.*\\|@.*$", "", normalize_name(name))


_BYTE_ORDER_MARK = "\ufeff"


def parse_names(value: Any, option_path: str, *, allow_commas: bool = False) -> list[str]:
    """Accept a name, a string with one name per line, or arbitrarily nested lists of these."""
    names, texts = [], list(_flatten_strings(value, option_path))
    for text in texts:
        for line in text.splitlines():
            if name := line.replace(_BYTE_ORDER_MARK, "").strip():
                names.append(_validate_name(name, option_path, allow_commas=allow_commas))
    if texts and not names:
        raise KitError(
            f"{option_path} has only empty strings, as from an unset variable or an empty file. Write [] for nobody."
        )
    return list(dict.fromkeys(names))


def parse_single_name(value: Any, option_path: str) -> str:
    names = parse_names(value, option_path)
    if len(names) != 1:
        raise KitError(f"{option_path} must be one name.")
    return names[0]


def _flatten_strings(value: Any, option_path: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten_strings(item, option_path)
    elif isinstance(value, str):
        yield value
    elif value is None:
        raise KitError(f"{option_path} has a null instead of a name. Give the name, or write [] for nobody.")
    elif isinstance(value, dict):
        raise KitError(
            f"{option_path} has a mapping instead of a name. Check the indentation, and quote a name with a colon."
        )
    elif isinstance(value, bool):
        raise KitError(
            f"{option_path} has {str(value).lower()}, since YAML parses names such as no and on as booleans. "
            "Put it in quotes."
        )
    else:
        raise KitError(
            f"{option_path} has the number {value}, and YAML changes numbers: it reads 001234 as 668. "
            "Put the name in quotes."
        )


def _validate_name(name: str, option_path: str, *, allow_commas: bool) -> str:
    if not name.isprintable():
        raise KitError(f"{option_path} has {name!r}, which contains a control or invisible character. Type it again.")
    if re.search(r"(^| )- ", name):
        raise KitError(
            f"{option_path} has {name!r} as one name, which is how YAML parses a list item that is indented too far. "
            "Align the dashes."
        )
    if not allow_commas and (separator := re.search("[,;]", name)):
        parts = ", ".join(filter(None, (part.strip(" []'\"") for part in re.split("[,;]", name))))
        raise KitError(
            f"{option_path} has {name!r} as one name, since {separator[0]!r} does not separate names inside text. "
            f"Write a list: [{parts}]. With -e, key=value always makes text, so pass JSON."
        )
    if re.search(r"""^["'\[{]|(^| )#|\*""", name):
        raise KitError(
            f"{option_path} has {name!r} as one name. Give the name alone, with no quotes, brackets, comment or glob."
        )
    return name


_DAY_SECONDS = 86400
_UNIT_SECONDS = {
    **dict.fromkeys(("w", "week", "weeks"), 7 * _DAY_SECONDS),
    **dict.fromkeys(("d", "day", "days"), _DAY_SECONDS),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
}
_DURATION_PART = r"([0-9]{1,10}) *([A-Za-z]+) *"
_MIN_LIFETIME_SECONDS = 600  # both limits are the API server's
_MAX_LIFETIME_SECONDS = 2**32

_TIMESTAMP = re.compile(
    r"(?P<year>[0-9]{4})-(?P<month>[0-9]{1,2})-(?P<day>[0-9]{1,2})"
    r"(?:(?:T| +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:\.[0-9]*)?)? *(?P<zone>.*))?",
    re.IGNORECASE,
)
_ZONE = re.compile(r"(?:Z|UTC|GMT)|(?:UTC|GMT)?(?P<sign>[-+])(?P<hours>[01]?[0-9])(?::?(?P<minutes>[0-5][0-9]))?", re.I)
_DEADLINE_HINT = "Write a date such as 2027-03-31, or a time with its zone such as 2027-03-31T18:00+02:00"


def parse_lifetime(value: Any, option_path: str) -> int:
    """Parse `90d`, `1h30m` or `2 weeks` to seconds. A number without a unit is ambiguous, and is rejected."""
    raw_value = str(value).strip() if isinstance(value, (str, int, float)) else ""
    amounts = re.findall(_DURATION_PART, raw_value) if re.fullmatch(f"(?:{_DURATION_PART})+", raw_value) else []
    if any(unit == "M" for _number, unit in amounts):
        raise KitError(
            f"{option_path} has the unit M, which could mean minutes or months. Write m for minutes, or use days."
        )
    if not amounts or any(unit.lower() not in _UNIT_SECONDS for _number, unit in amounts):
        raise KitError(
            f"{option_path} must be a whole number of weeks, days, hours or minutes, such as 90d, 12h or 30m."
            + (f" Got {raw_value!r}." if raw_value else "")
        )
    seconds = sum(int(number) * _UNIT_SECONDS[unit.lower()] for number, unit in amounts)
    if not _MIN_LIFETIME_SECONDS <= seconds <= _MAX_LIFETIME_SECONDS:
        raise KitError(
            f"{option_path} is {raw_value}, and Kubernetes issues tokens for 10m to 49710d. Use a value in that range."
        )
    return seconds


def parse_deadline(value: Any, option_path: str) -> int:
    """Return a Unix timestamp, never 0, which means no deadline. A date means the end of that day in UTC."""
    raw_value = value.strip() if isinstance(value, str) else ""
    match = _TIMESTAMP.fullmatch(raw_value)
    if not match:
        subject = f"{option_path} ({raw_value!r})" if raw_value else option_path
        raise KitError(f"{subject} {_explain_invalid_deadline(value, raw_value)}. {_DEADLINE_HINT}.")
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    try:
        parsed_time = datetime.datetime(year, month, day, hour, minute, second, tzinfo=datetime.UTC)
    except ValueError:
        raise KitError(f"{option_path} is {raw_value!r}, and there is no such day or time. {_DEADLINE_HINT}.") from None
    offset_seconds = (
        _DAY_SECONDS if match["hour"] is None else -_parse_utc_offset(match["zone"], f"{option_path} is {raw_value!r}")
    )
    return max(int(parsed_time.timestamp()) + offset_seconds, 1)


def _parse_utc_offset(zone: str, error_prefix: str) -> int:
    match = _ZONE.fullmatch(zone)
    if not match:
        cause = "and a zone's name can mean several offsets" if zone else "a time with no zone, which is ambiguous"
        raise KitError(f"{error_prefix}, {cause}. End it with Z for UTC, or with an offset such as +02:00.")
    seconds = int(match["hours"] or 0) * 3600 + int(match["minutes"] or 0) * 60
    return -seconds if match["sign"] == "-" else seconds


def _explain_invalid_deadline(value: Any, raw_value: str) -> str:
    if re.match(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}\b", raw_value):
        return "does not start with the year, so it is ambiguous which is the day and which is the month"
    if re.fullmatch(f"\\+?(?:{_DURATION_PART})+", raw_value):
        return "is a duration, which would restart at each run"
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return "is a number, which is also how YAML parses a time without a date"
    return "is not a date or a time"


CONTEXT_GRANT: JsonObject = {**GRANT, "role": TEXT_OPTION, "contexts": {**LIST_OPTION, "required": True}}
_MAX_SUFFIX_LENGTH = 20
_MAX_REASON_LENGTH = 500


def parse_module_grants(value: Any, option_path: str) -> list[Grant]:
    grants = [
        _parse_grant(item, validate_options(item, GRANT, item_path), item_path)
        for item, item_path in _enumerate_grants(value, option_path)
    ]
    reject_similar_persons(grants, (), option_path)
    return grants


def parse_role_grants(value: Any, option_path: str) -> list[ContextGrant]:
    """Parse the distribute role's grants. An omitted `role` becomes an empty string."""
    grants: list[ContextGrant] = []
    for item, item_path in _enumerate_grants(value, option_path):
        options = validate_options(item, CONTEXT_GRANT, item_path)
        if not all(options["contexts"]):
            raise KitError(f"{item_path}: contexts has an empty item. Give it a value, or remove it.")
        grants.append({**_parse_grant(item, options, item_path), "contexts": options["contexts"]})
    return grants


def parse_revocations(value: Any, option_path: str) -> list[Revocation]:
    """Reject an empty `person` or `host`, which would revoke more tokens than intended."""
    parsed_revocations = []
    for index, item in enumerate(require_list(value, option_path), 1):
        item_path = f"{option_path}, item {index}"
        options = validate_options(item, REVOCATION, item_path)
        if not item or any(item_value in (None, "") for item_value in item.values()):
            raise KitError(f"{item_path} needs a person, a host or both, and neither may be empty.")
        revocation: Revocation = {}
        if "person" in options:
            revocation["person"] = parse_single_name(options["person"], f"{item_path}: person")
        if "host" in options:
            revocation["host"] = parse_single_name(options["host"], f"{item_path}: host")
        parsed_revocations.append(revocation)
    return parsed_revocations


def _enumerate_grants(value: Any, option_path: str) -> list[tuple[Any, str]]:
    if not value:
        raise KitError(
            f"{option_path} is empty. Give at least one grant. To revoke all access, "
            "use kubeconfig.kit.access with state: absent."
        )
    return [(item, f"{option_path}, item {index}") for index, item in enumerate(require_list(value, option_path), 1)]


def _parse_grant(raw_options: JsonObject, options: JsonObject, option_path: str) -> Grant:
    role = options.get("role", "")
    if role in (".", "..") or re.search("[/%]", role) or not role.isprintable():
        raise KitError(f"{option_path}: {role!r} cannot be the name of a role. Give the name alone, such as view.")
    _check_scope(raw_options, options, option_path)
    _check_subjects(options, option_path)
    return {
        "people": parse_names(options.get("people", []), f"{option_path}: people"),
        "users": _parse_subject_names(options.get("users", []), f"{option_path}: users"),
        "groups": _parse_subject_names(options.get("groups", []), f"{option_path}: groups"),
        "role": role,
        "kind": options["kind"],
        "namespaces": _validate_namespaces(options.get("namespaces", []), option_path),
        "except_namespaces": _validate_namespaces(options.get("except_namespaces", []), option_path),
        "allow_escalation": options["allow_escalation"],
        "until": parse_deadline(options["until"], f"{option_path}: until") if "until" in options else 0,
        "suffix": _validate_suffix(options["suffix"], option_path) if "suffix" in options else "",
        "reason": _normalize_reason(options.get("reason", ""), option_path),
    }


def _check_scope(raw_options: JsonObject, options: JsonObject, option_path: str) -> None:
    if options.get("namespaces"):
        return
    if "namespaces" in raw_options:
        raise KitError(
            f"{option_path}: namespaces is empty. Name at least one, or leave it out to grant the whole cluster."
        )
    if options["kind"] == "Role":
        raise KitError(f"{option_path}: a Role exists only in a namespace. Give namespaces, or use a ClusterRole.")
    if "except_namespaces" in raw_options:
        raise KitError(f'{option_path}: except_namespaces requires namespaces. Add namespaces: ["*"].')


def _check_subjects(options: JsonObject, option_path: str) -> None:
    if not options.keys() & {"people", "users", "groups"}:
        raise KitError(f"{option_path} needs people, users or groups. Write people: [] for nobody.")
    if not options.keys() & {"users", "groups"}:
        return
    if "until" in options:
        raise KitError(
            f"{option_path}: until cannot be combined with users or groups, since only the identity provider "
            "could enforce it. Remove their membership there, or grant to people."
        )
    if "suffix" in options:
        raise KitError(
            f"{option_path}: suffix names a ServiceAccount, and users and groups have none. Use a separate grant."
        )
    if not options.get("role"):
        raise KitError(f"{option_path}: role is required with users or groups. Give one.")


def _parse_subject_names(value: Any, option_path: str) -> list[str]:
    names = parse_names(value, option_path, allow_commas=True)
    for name in names:
        if name.startswith("system:"):
            raise KitError(
                f"{option_path} has {name!r}, and Kubernetes reserves the system: prefix. Name another user or group."
            )
    return names


def _validate_namespaces(patterns: list[str], option_path: str) -> list[str]:
    for pattern in patterns:
        if not (re.fullmatch(r"[-a-z0-9*?!\[\]]{1,63}", pattern) if is_glob(pattern) else is_namespace_name(pattern)):
            raise KitError(
                f"{option_path}: {pattern!r} cannot be a namespace. Give a name such as web, or a glob such as web-*."
            )
    return list(dict.fromkeys(patterns))


def _validate_suffix(suffix: str, option_path: str) -> str:
    if len(suffix) > _MAX_SUFFIX_LENGTH or not is_namespace_name(suffix):
        raise KitError(
            f"{option_path}: suffix must be up to {_MAX_SUFFIX_LENGTH} lower-case letters, digits and dashes, "
            f"such as oncall. Got {suffix!r}."
        )
    return suffix


def _normalize_reason(raw_value: str, option_path: str) -> str:
    reason = " ".join(raw_value.split())
    if len(reason) > _MAX_REASON_LENGTH or not reason.isprintable():
        raise KitError(f"{option_path}: reason must be plain text of up to {_MAX_REASON_LENGTH} characters.")
    return reason
