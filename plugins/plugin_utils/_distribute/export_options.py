"""Validation of distribute_exports. An error stays with its export, so that it delays no revocation."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from ...module_utils._errors import KitError, format_names
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._rbac.names import NAMESPACE_PREFIX, PREFIX, is_namespace_name, to_dns_name
from ...module_utils._specs.argument_specs import NAME_OPTION, SOURCE, TEXT_OPTION, NonEmptyOption
from .._options.grants import parse_lifetime, parse_single_name
from .._options.validation import parse_string, require_list, validate_options
from .._source_readers.readers import check_command
from .models import DestinationKind, ExportOptions, RecordedExport
from .target_options import TARGET_SPEC

CONTEXT_PLACEHOLDER = "{context}"

EXPORT_SPEC: JsonObject = {
    "name": NAME_OPTION,
    **{key: TARGET_SPEC[key] for key in ("person", "login", "contexts", "current_context", "token_lifetime")},
}
_SECRET_SPEC: JsonObject = {
    "context": {**TEXT_OPTION, "required": True},
    "namespace": {**TEXT_OPTION, "required": True},
    "format": NonEmptyOption({**TEXT_OPTION, "choices": ["kubeconfig", "argocd"], "default": "kubeconfig"}),
    "name": NonEmptyOption({**TEXT_OPTION, "default": f"{CONTEXT_PLACEHOLDER}-kubeconfig"}),
    "key": NAME_OPTION,
    "labels": {"type": "dict"},
    "project": NAME_OPTION,
}
# The options that each kind adds. An item's kind is the one of these keys that it has.
KIND_SPECS: dict[str, JsonObject] = {
    DestinationKind.SECRET: {
        "secret": NonEmptyOption({"type": "dict", "options": _SECRET_SPEC}, "Give its context and namespace")
    },
    DestinationKind.COMMAND: {
        "command": SOURCE["command"],
        "timeout": {"type": "float", "default": 120},  # vault waits 60 s for its server, and then retries
    },
}

_LABEL_NAME_PATTERN = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def parse_exports(items: Any, option_path: str) -> list[ExportOptions]:
    """`items`, an item or an item's value is a KitError where templating it failed."""
    try:
        _raise_template_errors([items])
        if items in (None, ""):
            raise KitError(f"{option_path} is {'null' if items is None else 'empty'}. Write [] for none.")
        items = require_list(items, option_path)
    except KitError as error:
        return [ExportOptions(name="", error=str(error))]
    exports = []
    for number, item in enumerate(items, 1):
        try:
            exports.append(_parse_export(item, f"{option_path}, item {number}"))
        except KitError as error:
            exports.append(_parse_invalid_export(item, str(error)))
    names = [export.name for export in exports]
    commands = [tuple(export.settings.get("command", ())) for export in exports]
    exports = _reject_duplicates(exports, names, option_path, "the same name. Give each a unique name")
    return _reject_duplicates(
        exports, commands, option_path, "the same command, so each would overwrite the other. Remove one"
    )


def is_export_listed(exports: list[ExportOptions], recorded: RecordedExport) -> bool:
    """Whether `recorded` is still in distribute_exports. An invalid item counts for every export that it may be."""
    return any(
        _may_refer_to(export, recorded) if export.error else (export.kind, export.name) == recorded[:2]
        for export in exports
    )


def find_moved_exports(
    exports: list[ExportOptions], recorded_exports: set[RecordedExport]
) -> dict[RecordedExport, list[str]]:
    """Map each removed export to the new ones that may replace it. Its tokens stay valid until those succeed."""
    recorded_keys = {recorded[:2] for recorded in recorded_exports}
    new_exports = [
        export for export in exports if export.has_default_name and (export.kind, export.name) not in recorded_keys
    ]
    successors = {
        recorded: [new.name for new in new_exports if (new.kind, new.person) == (recorded.kind, recorded.person)]
        for recorded in sorted(recorded_exports)
        if not is_export_listed(exports, recorded)
    }
    return {recorded: names for recorded, names in successors.items() if names}


def format_retained_exports(exports: list[ExportOptions], recorded_exports: set[RecordedExport]) -> list[str]:
    """Return an error that names the exports whose tokens stay valid only because of an invalid item."""
    names = {export.name for export in exports}
    retained_names = sorted(
        recorded.name
        for recorded in recorded_exports
        if recorded.name not in names and is_export_listed(exports, recorded)
    )
    if not retained_names:
        return []
    return [
        f"Not revoked: the tokens of {format_names(retained_names)} stay valid, because an invalid item of "
        "distribute_exports may refer to those exports. Correct that item, and run again."
    ]


def _may_refer_to(invalid_export: ExportOptions, recorded: RecordedExport) -> bool:
    if invalid_export.name == recorded.name:
        return True
    if invalid_export.person or invalid_export.login:
        return invalid_export.person == recorded.person
    return not invalid_export.name


def _parse_export(item: Any, option_path: str) -> ExportOptions:
    _raise_template_errors(list(item.values()) if isinstance(item, dict) else [item])
    kinds = [kind for kind in KIND_SPECS if isinstance(item, dict) and kind in item]
    if len(kinds) != 1:
        all_kinds_spec = {key: option for spec in KIND_SPECS.values() for key, option in spec.items()}
        validate_options(item, EXPORT_SPEC | all_kinds_spec, option_path)
        raise KitError(f"{option_path} requires exactly one of: {', '.join(KIND_SPECS)}.")
    kind = str(kinds[0])
    options = validate_options(item, EXPORT_SPEC | KIND_SPECS[kind], option_path)
    if options["login"] and options.keys() & {"person", "token_lifetime"}:
        raise KitError(f"{option_path}: an export with login: true gets no secret. Remove person and token_lifetime.")
    if not options["login"] and "person" not in options:
        raise KitError(f"{option_path} has no person. Set person to choose whose tokens it gets, or set login: true.")
    person = "" if options["login"] else parse_single_name(options["person"], f"{option_path}: person")
    name = ""
    if kind == DestinationKind.SECRET:
        secret = options["secret"] = _parse_secret_options(options, f"{option_path}: secret")
        name = f"{person or 'login'}@{secret['context']}/{secret['namespace']}"  # stored on its token Secrets
    elif error := check_command(options["command"]):
        raise KitError(f"{option_path}: {error}.")
    if "name" in options:
        name = parse_single_name(options["name"], f"{option_path}: name")
    if not name:
        raise KitError(f"{option_path} requires name, under which the clusters record its deliveries.")
    lifetime = options.get("token_lifetime")
    return ExportOptions(
        name=name,
        kind=kind,
        settings={key: options[key] for key in KIND_SPECS[kind] if key in options},
        has_default_name="name" not in options,
        person=person,
        login=options["login"],
        contexts=options.get("contexts"),
        current_context=options.get("current_context"),
        token_lifetime=0 if lifetime is None else parse_lifetime(lifetime, f"{option_path}: token_lifetime"),
    )


def _parse_secret_options(options: JsonObject, option_path: str) -> JsonObject:
    secret: JsonObject = options["secret"]
    if not secret:
        raise KitError(f"{option_path} is empty. Give its context and namespace.")
    if "current_context" in options:
        raise KitError(
            f"{option_path}: current_context {options['current_context']!r} does not apply, since each Secret's "
            "only context is current. Remove current_context."
        )
    if error := _find_secret_error(secret):
        raise KitError(f"{option_path}: {error}")
    labels = {key: _parse_label(key, value, option_path) for key, value in secret.get("labels", {}).items()}
    return secret | {"labels": labels}


def _find_secret_error(secret: JsonObject) -> str:
    namespace, sample_name = secret["namespace"], secret["name"].replace(CONTEXT_PLACEHOLDER, "x")
    if not is_namespace_name(namespace):
        return f"namespace {namespace!r} is not a valid name. Use lower-case letters, digits and dashes."
    if namespace.startswith(NAMESPACE_PREFIX):
        return (
            f"namespace {namespace!r} is reserved: {NAMESPACE_PREFIX}* namespaces store the sets' ServiceAccounts "
            "and tokens. Use another."
        )
    if to_dns_name(sample_name) != sample_name:
        return (
            f"name {secret['name']!r} may contain only {CONTEXT_PLACEHOLDER} and up to 63 lower-case letters, "
            "digits, dashes and dots."
        )
    unsupported_key = "key" if secret["format"] == "argocd" else "project"
    if unsupported_key in secret:
        return f"{unsupported_key} does not apply to the format {secret['format']}. Remove it, or change format."
    if not re.fullmatch(r"[-._A-Za-z0-9]{1,253}", secret.get("key", "value")):
        return f"key {secret['key']!r} may contain only letters, digits, dashes, underscores and dots."
    return ""


def _parse_label(key: object, value: object, option_path: str) -> str:
    if not (isinstance(key, str) and re.fullmatch(f"([-a-z0-9.]{{1,253}}/)?{_LABEL_NAME_PATTERN}", key)):
        raise KitError(f"{option_path}: labels has the invalid key {key!r}. Write it as in example.com/team.")
    if key.startswith(PREFIX):
        raise KitError(
            f"{option_path}: the label {key} is reserved: labels under {PREFIX} record which set owns a Secret. "
            "Remove it."
        )
    label_value = parse_string(value, f"{option_path}: the label {key}")
    if not re.fullmatch(f"({_LABEL_NAME_PATTERN})?", label_value):
        raise KitError(
            f"{option_path}: the label {key} may contain up to 63 letters, digits, dashes, underscores and dots."
        )
    return label_value


def _raise_template_errors(values: list[Any]) -> None:
    for value in values:
        if isinstance(value, KitError):
            raise value


def _parse_invalid_export(item: Any, error: str) -> ExportOptions:
    """Parse the keys that identify the export, each on its own."""
    keys = (
        {key: value for key, value in item.items() if not isinstance(value, KitError)} if isinstance(item, dict) else {}
    )
    identity: JsonObject = {"name": ""}
    for key in ("name", "person"):
        with contextlib.suppress(KitError):
            identity[key] = parse_single_name(keys.get(key), "")
    with contextlib.suppress(KitError):
        identity |= validate_options({"login": keys.get("login")}, {"login": EXPORT_SPEC["login"]}, "")
    return ExportOptions(error=error, **identity)


def _reject_duplicates(
    exports: list[ExportOptions], keys: list[Any], option_path: str, description: str
) -> list[ExportOptions]:
    """Invalidate every export that shares a non-empty key, since nothing shows which one was there first."""
    item_numbers: dict[Hashable, list[str]] = {}
    for number, key in enumerate(keys, 1):
        item_numbers.setdefault(key, []).append(str(number))
    return [
        replace(export, error=f"{option_path}: items {' and '.join(item_numbers[key])} have {description}.")
        if key and len(item_numbers[key]) > 1 and not export.error
        else export
        for export, key in zip(exports, keys, strict=True)
    ]
