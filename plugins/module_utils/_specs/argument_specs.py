"""The argument specs of the modules and the report actions. Options for kubeconfig fields derive from the schema."""

from __future__ import annotations

from typing import Any, Dict

from .._kubeconfig.schema import (
    ENV,
    EXTENSIONS,
    FIELDS,
    FLAG,
    KINDS,
    RECORD,
    SECTIONS,
    SETTINGS,
    TEXT_LIST,
    TEXT_LIST_MAP,
    TEXT_MAP,
    Field,
    JsonObject,
)


class NonEmptyOption(Dict[str, Any]):
    """An option that rejects null and "", which an unset variable yields and which would widen a scope or delete."""

    def __init__(
        self, option: JsonObject, hint: str = "Give it a value, or leave it out", *, may_be_empty: bool = False
    ) -> None:
        super().__init__(option)
        self.hint = hint
        self.rejected_values = (None,) if may_be_empty else (None, "")


TEXT_OPTION: JsonObject = {"type": "str"}
LIST_OPTION: JsonObject = {"type": "list", "elements": "str"}
FALSE_BY_DEFAULT: JsonObject = {"type": "bool", "default": False}
STATE = NonEmptyOption(
    {"type": "str", "choices": ["present", "absent"], "default": "present"}, "Write present or absent"
)
NAME_OPTION = NonEmptyOption(TEXT_OPTION)
SELECTION = NonEmptyOption(LIST_OPTION, "Write [] for no contexts, or leave it out for all")
ON_CONFLICT: JsonObject = {"type": "str", "choices": ["fail", "replace", "keep"], "default": "fail"}

_TYPES: JsonObject = {
    FLAG: {"type": "bool"},
    TEXT_LIST: LIST_OPTION,
    TEXT_MAP: {"type": "dict"},
    TEXT_LIST_MAP: {"type": "dict"},
    RECORD: {"type": "dict"},
    ENV: {"type": "raw"},
    EXTENSIONS: {"type": "raw"},
}


def build_field_options(fields: dict[str, Field]) -> JsonObject:
    options = {}
    for field in fields.values():
        option = options[field.option] = {**_TYPES.get(field.type, TEXT_OPTION), "no_log": field.secret}
        if field.fields:
            option["options"] = build_field_options(field.fields)
        if field.choices:
            option["choices"] = list(field.choices)
    return options


def build_entry_options(kind: str) -> JsonObject:
    extras = (
        {"current": {"type": "bool"}, "rename_from": TEXT_OPTION} if kind == "context" else {"embed": FALSE_BY_DEFAULT}
    )
    name = {"type": "str", "required": True}
    return {"name": name, "state": STATE, **build_field_options(FIELDS[kind]), **extras, "cascade": FALSE_BY_DEFAULT}


def build_list_option(options: JsonObject) -> JsonObject:
    return {"type": "list", "elements": "dict", "options": options}


TARGET: JsonObject = {
    "path": NonEmptyOption({"type": "path"}, "Give it a value, or leave it out for the default file"),
    "owner": NonEmptyOption(TEXT_OPTION, "Name an account, or leave it out for the connecting user"),
    "group": TEXT_OPTION,
    "mode": {"type": "raw"},
}
WRITE_OPTIONS: JsonObject = {"backup": FALSE_BY_DEFAULT, "lock_timeout": {"type": "float", "default": 30}}

SOURCE: JsonObject = {
    "path": {"type": "path"},
    "content": {"type": "raw", "no_log": True},
    "secret": NonEmptyOption(
        {
            "type": "dict",
            "no_log": False,
            "options": {
                **{key: {**TEXT_OPTION, "required": True} for key in ("namespace", "name")},
                **dict.fromkeys(("selector", "context"), NonEmptyOption(TEXT_OPTION)),
                "key": NonEmptyOption({**TEXT_OPTION, "no_log": False}),
                "allow_exec": FALSE_BY_DEFAULT,
            },
        },
        "Give its namespace and name. Without secret, the source's own kubeconfig is what is installed",
    ),
    "command": NonEmptyOption({**LIST_OPTION, "no_log": True}),
    "timeout": {"type": "float"},
    "allow_exec": FALSE_BY_DEFAULT,
    "remote_src": NonEmptyOption(FALSE_BY_DEFAULT, "Write true, or leave it out for a file on the controller"),
    "contexts": SELECTION,
    "name": NAME_OPTION,
    **dict.fromkeys(("prefix", "server", "server_host"), NonEmptyOption(TEXT_OPTION, may_be_empty=True)),
    **dict.fromkeys(("tls_server_name", "namespace"), TEXT_OPTION),
    "rename_from": TEXT_OPTION,
    "embed": {"type": "bool", "default": True},
}
NO_SOURCES_HINT = "List the sources. To remove all that the set installed, set prune: true and leave sources out"


def build_module_options(module: str) -> JsonObject:
    if module in KINDS:
        return {**build_entry_options(module), **TARGET, **WRITE_OPTIONS}
    if module == "config":
        return {
            "sources": NonEmptyOption(build_list_option(SOURCE), NO_SOURCES_HINT),
            "select": SELECTION,
            **{
                section: NonEmptyOption(build_list_option(build_entry_options(kind)), "Write [] for none")
                for kind, section in SECTIONS.items()
            },
            **build_field_options(SETTINGS),
            "managed_by": NAME_OPTION,
            "prune": FALSE_BY_DEFAULT,
            "on_conflict": ON_CONFLICT,
            **TARGET,
            **WRITE_OPTIONS,
        }
    return {
        "path": TARGET["path"],
        "owner": TARGET["owner"],
        "select": SELECTION,
        "reveal": FALSE_BY_DEFAULT,
        "verify": FALSE_BY_DEFAULT,
        "allow_exec": FALSE_BY_DEFAULT,
        "timeout": {"type": "float", "default": 10},
        "expiry_days": {"type": "int", "default": 30},
    }


_NAMES = NonEmptyOption({"type": "list", "elements": "raw"}, "Write [] for nobody")

GRANT: JsonObject = {
    "people": _NAMES,
    "users": _NAMES,
    "groups": _NAMES,
    "role": {**TEXT_OPTION, "required": True},
    "kind": {**TEXT_OPTION, "choices": ["ClusterRole", "Role"], "default": "ClusterRole"},
    "namespaces": LIST_OPTION,
    "except_namespaces": NonEmptyOption(LIST_OPTION, "Write [] for none"),
    "allow_escalation": FALSE_BY_DEFAULT,
    "until": NonEmptyOption({"type": "raw"}, "Give a date, or leave it out for a grant that does not expire"),
    "suffix": NonEmptyOption(TEXT_OPTION),
    "reason": TEXT_OPTION,
}
REVOCATION: JsonObject = {"person": {"type": "raw"}, "host": TEXT_OPTION}

ACCESS: JsonObject = {
    "path": TARGET["path"],
    "owner": TARGET["owner"],
    "context": TEXT_OPTION,
    "allow_exec": FALSE_BY_DEFAULT,
    "timeout": {"type": "float", "default": 30},
    "managed_by": {**TEXT_OPTION, "required": True},
    "grants": build_list_option(GRANT),
    "prune": FALSE_BY_DEFAULT,
    "state": STATE,
    "revoke": build_list_option(REVOCATION),
}


_INFO = build_module_options("info")

AUDIT_INFO: JsonObject = {
    "owners": NonEmptyOption({**LIST_OPTION, "default": ["*"]}, "For every account, leave owners out"),
    "paths": {**LIST_OPTION, "default": []},
    **{name: _INFO[name] for name in ("verify", "allow_exec", "timeout", "expiry_days")},
}

REPORT: JsonObject = {
    "variable": {**TEXT_OPTION, "required": True},
    "html": {"type": "path"},
    **{name: AUDIT_INFO[name] for name in ("owners", "paths", "expiry_days")},
}


TIDY: JsonObject = {
    "remove": {**LIST_OPTION, "choices": ["orphans", "dangling", "duplicates", "expired", "unreachable"]},
    "matching": LIST_OPTION,
    "keep": NonEmptyOption(LIST_OPTION, "Write [] to exempt no entry"),
    "timeout": {"type": "float", "default": 10},
    **TARGET,
    **WRITE_OPTIONS,
    "backup": {"type": "bool", "default": True},
}


ACCESS_INFO: JsonObject = {
    **{name: ACCESS[name] for name in ("path", "owner", "allow_exec", "timeout")},
    "context": NonEmptyOption(TEXT_OPTION, "Give it a value, or leave it out to use the current context"),
}

REVIEW: JsonObject = {
    "output": {**LIST_OPTION, "default": []},
    "since": NonEmptyOption({"type": "path"}),
    "fail_on": NonEmptyOption({**LIST_OPTION, "default": []}, "Write [] to fail only for a cluster that is not read"),
    "known_sets": {**LIST_OPTION, "default": []},
    "expiry_days": AUDIT_INFO["expiry_days"],
    "timeout": ACCESS["timeout"],
}
