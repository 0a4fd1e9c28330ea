"""Convert validated options to patches, edits, targets, context requests and the user entry of a source's `login`."""

from __future__ import annotations

import base64
import os
import re
from typing import Any, cast

from ...module_utils._errors import KitError
from ...module_utils._inspect.context_client import ContextRequest
from ...module_utils._kubeconfig.markers import MARKER_NAME
from ...module_utils._kubeconfig.patch import patch_entry
from ...module_utils._kubeconfig.schema import (
    BASE64,
    ENV,
    EXTENSIONS,
    FIELDS,
    PATH,
    TEXT_LIST_MAP,
    TEXT_MAP,
    URL,
    Field,
    JsonObject,
)
from ...module_utils._kubeconfig.urls import is_url
from ...module_utils._kubeconfig.validation import list_entry_errors, require_no_errors
from ...module_utils._merge.edit import Edit
from ...module_utils._specs.argument_specs import LIST_OPTION, TARGET, TEXT_OPTION, NonEmptyOption, build_field_options
from ...module_utils._targets.models import FileOptions
from ...module_utils._yaml.document import ParsedKubeconfig
from .._ansible.action import KitAction
from .validation import format_rejected_value, parse_path, parse_string, parse_string_list

# Each alternative has a "." or "~", so it matches no valid base64.
_PEM_PATH = r"[~.]+/.*|/.*\.\w+|.*\.(crt|cer|pem|key)"


def build_edit(kind: str, options: JsonObject) -> Edit:
    edit_options = {key: options[key] for key in Edit.__annotations__ if key in options}
    fields = build_patch(options, FIELDS[kind], f"{kind} {options['name']!r}")
    return cast(Edit, {**edit_options, "kind": kind, "fields": fields})


def build_patch(options: JsonObject, fields: dict[str, Field], option_path: str) -> JsonObject:
    return {
        key: _convert_field_value(options[field.option], field, f"{option_path}: {field.option}")
        for key, field in fields.items()
        if field.option in options
    }


def _convert_field_value(value: Any, field: Field, option_path: str) -> Any:
    if field.fields:
        patch = build_patch(value, field.fields, option_path)
        if patch.get("apiVersion") in ("v1", "v1beta1"):
            patch["apiVersion"] = f"client.authentication.k8s.io/{patch['apiVersion']}"
        return patch
    if field.type == BASE64:
        if re.fullmatch(_PEM_PATH, value.strip()):
            raise KitError(
                f"{option_path} takes PEM or base64, not a path. For a file, use {field.option.removesuffix('_data')}."
            )
        return (
            base64.b64encode(_ensure_trailing_newline(value).encode()).decode()
            if "-----BEGIN" in value
            else "".join(value.split())
        )
    if field.type == PATH:
        return parse_path(value, option_path)
    if field.type == URL or field.key == "token":
        return value.strip()  # files and vault strings end in a newline, which kubectl would send
    if field.type == TEXT_MAP:
        return {
            key: "" if item is None else parse_string(item, f"{option_path}: each value") for key, item in value.items()
        }
    if field.type == TEXT_LIST_MAP:
        return {key: parse_string_list(item, f"{option_path}: each value") for key, item in value.items() if item}
    if field.type == ENV:
        pairs = _parse_pairs(value, "value", option_path)
        return [
            {"name": name, "value": parse_string("" if item is None else item, f"{option_path}: {name}")}
            for name, item in pairs
        ]
    if field.type == EXTENSIONS:
        extensions = dict(_parse_pairs(value, "extension", option_path))
        if MARKER_NAME in extensions:
            raise KitError(f"{option_path}: {MARKER_NAME} is the ownership marker. Use managed_by to set it.")
        return extensions
    return value


def _ensure_trailing_newline(value: str) -> str:
    """Ansible's file lookup strips the final newline. A file must encode to the same data with or without it."""
    return value if value.endswith("\n") else value + "\n"


def _parse_pairs(value: Any, value_key: str, option_path: str) -> list[tuple[str, Any]]:
    """Accept a mapping, or the kubeconfig format: a list of items with `name` and `value_key`."""
    if isinstance(value, dict) or value == "":
        return list((value or {}).items())
    if isinstance(value, list) and all(
        isinstance(item, dict) and item.get("name") and set(item) <= {"name", value_key} for item in value
    ):
        return [(parse_string(item["name"], f"{option_path}: each name"), item.get(value_key)) for item in value]
    raise KitError(f"{option_path} must be a mapping, or a list of items with name and {value_key}.")


def build_target(options: JsonObject, option_path: str) -> FileOptions:
    target = cast(FileOptions, {key: options[key] for key in TARGET if key in options})
    if target.get("group") == "":
        raise KitError(f"{option_path}: group is empty. Give it a value, or leave it out.")
    if "mode" in target:
        target["mode"] = _parse_mode(options["mode"], option_path)
    return target


def _parse_mode(mode: Any, option_path: str) -> int:
    if isinstance(mode, str) and re.fullmatch(r"(0o?)?[0-7]{3}", mode):
        return int(mode, 8)
    # YAML parses an unquoted 0600 as 384, but 600 and 440 as decimal numbers.
    if isinstance(mode, int) and 0o400 <= mode <= 0o777 and not re.fullmatch(r"4[04][04]", str(mode)):
        return mode
    raise KitError(f'{option_path}: mode must be octal and in quotes, such as "0600".{format_rejected_value(mode)}')


def build_context_request(action: KitAction, options: JsonObject, option_path: str) -> ContextRequest:
    """Decrypt a vault-encrypted `path` here, since only the controller has the vault password."""
    path = options.get("path", "")
    plaintext = action.files.read_vault_file(os.path.expanduser(path)) if path and action.is_local else None
    return {
        "target": build_target(options, option_path),
        "decrypted": None if plaintext is None else ParsedKubeconfig(plaintext, path).require_unambiguous(),
        "context": options.get("context", ""),
        "allow_exec": options["allow_exec"],
        "timeout": options["timeout"],
    }


_OIDC_SPEC: JsonObject = {
    "issuer_url": {**TEXT_OPTION, "required": True},
    "client_id": {**TEXT_OPTION, "required": True},
    "scopes": LIST_OPTION,
    "grant_type": {**TEXT_OPTION, "choices": ["auto", "authcode", "authcode-keyboard", "device-code"]},
    "client_secret": TEXT_OPTION,  # declared only to reject it with a specific error
}
LOGIN = NonEmptyOption(
    {
        "type": "dict",
        "options": {
            "oidc": {"type": "dict", "options": _OIDC_SPEC},
            "exec": build_field_options(FIELDS["user"])["exec"],
        },
    },
    "Give oidc or exec, or leave it out",
)
# The name of a flag or a variable that takes a secret, such as --oidc-client-secret or AWS_SECRET_ACCESS_KEY.
_SECRET_NAME = re.compile(r"(?i)(.*[-_])?(secret|secret.access.key|password|passwd|token|api.?key)")
_URL_USERINFO = re.compile(r"://[^/\s]*@")


def build_login_user(login: JsonObject, option_path: str) -> JsonObject:
    """Build the user entry with which people authenticate themselves. It may be published, so secrets are rejected."""
    if len(login) != 1 or not any(login.values()):
        raise KitError(f"{option_path} takes either oidc or exec. Give one of them, with its keys.")
    plugin = login.get("exec") or _build_oidc_plugin(login["oidc"], option_path)
    user = patch_entry("user", {}, build_patch({"exec": plugin}, FIELDS["user"], option_path))
    require_no_errors(option_path, list_entry_errors("user", {"exec": {}, **user}))
    _reject_secrets(user["exec"], option_path)
    return user


def _build_oidc_plugin(oidc: JsonObject, option_path: str) -> JsonObject:
    if not is_url(oidc["issuer_url"], ("https",)):
        raise KitError(f"{option_path}: issuer_url is not an https URL. Use the API server's OIDC issuer URL.")
    flags = [("oidc-issuer-url", oidc["issuer_url"]), ("oidc-client-id", oidc["client_id"])]
    flags += [("oidc-extra-scope", scope) for scope in oidc.get("scopes", ())]
    flags += [("grant-type", oidc.get("grant_type")), ("oidc-client-secret", oidc.get("client_secret"))]
    arguments = [f"--{flag}={value}" for flag, value in flags if value]
    return {"command": "kubectl", "args": ["oidc-login", "get-token", *arguments]}


def _reject_secrets(plugin: JsonObject, option_path: str) -> None:
    arguments, variables = plugin.get("args", []), plugin.get("env", [])
    names = [argument.partition("=")[0] for argument in arguments if argument.startswith("-") or "=" in argument]
    names += [variable["name"] for variable in variables if variable["value"]]
    if any(map(_SECRET_NAME.fullmatch, names)):
        raise KitError(
            f"{option_path} contains a client secret, a password or a token, which every recipient would get. "
            "Remove it, and register a public client with the identity provider."
        )
    if any(map(_URL_USERINFO.search, [*arguments, *(variable["value"] for variable in variables)])):
        raise KitError(
            f"{option_path} has a URL with a username or password, which every recipient would get. Remove it."
        )
