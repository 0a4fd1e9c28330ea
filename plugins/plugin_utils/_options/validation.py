"""Validate arguments against an argument spec.

Ansible's own validator quotes rejected values, which may be secrets, splits strings at commas and converts `no`
to "False".
"""

from __future__ import annotations

import difflib
import re
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.paths import is_likely_content
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._specs.argument_specs import TARGET, WRITE_OPTIONS, NonEmptyOption

_SUGGESTED_OPTIONS = {
    "kubeconfig": "path",
    "dest": "path",
    "src": "path",
    "api_key": "token",
    "host": "server",
    "ca_cert": "certificate_authority",
}
_OPTION_NAME = re.compile(r"[A-Za-z_-]{1,32}")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z-]{0,11}")


def validate_options(arguments: Any, spec: JsonObject, option_path: str) -> JsonObject:
    """Convert `arguments` to their types and apply defaults. Null counts as omitted, except for a NonEmptyOption."""
    if not isinstance(arguments, dict):
        raise KitError(f"{option_path} must be a mapping, with keys from: {', '.join(spec)}.")
    result = {}
    for name, value in arguments.items():
        if name not in spec:
            raise KitError(_format_unknown_option(name, spec, option_path))
        option = spec[name]
        if isinstance(option, NonEmptyOption) and value in option.rejected_values:
            raise KitError(f"{option_path}: {name} is {'null' if value is None else 'empty'}. {option.hint}.")
        if value is not None:
            result[name] = _convert_value(value, option, f"{option_path}: {name}")
    for name, option in spec.items():
        if "default" in option:
            result.setdefault(name, option["default"])
        elif "required" in option and not result.get(name):
            raise KitError(f"{option_path}: {name} is required. Give it a value.")
    return result


def validate_read_options(arguments: JsonObject, spec: JsonObject, option_path: str) -> JsonObject:
    """Ignore write options, which the action group's module_defaults also pass to read-only modules."""
    ignored_options = {*TARGET, *WRITE_OPTIONS} - set(spec)
    return validate_options(
        {name: value for name, value in arguments.items() if name not in ignored_options}, spec, option_path
    )


def format_rejected_value(value: Any) -> str:
    """Return a sentence that quotes `value`, or "" unless it is a short word. Only for options that take keywords.

    Any other value may be a token or a key that was passed to the wrong option.
    """
    return f" Got {value!r}." if isinstance(value, str) and _PLAIN_WORD.fullmatch(value) else ""


def _format_unknown_option(name: str, spec: JsonObject, option_path: str) -> str:
    suggestions = (
        [_SUGGESTED_OPTIONS[name]]
        if _SUGGESTED_OPTIONS.get(name) in spec
        else difflib.get_close_matches(name.lower(), spec, n=1)
    )
    # In `{token:abc}`, the missing space makes the secret part of the key.
    display_name = (
        repr(name) if _OPTION_NAME.fullmatch(name) else "with such a name (is a space missing after a colon?)"
    )
    hint = f" Did you mean {suggestions[0]}?" if suggestions else ""
    return f"{option_path} has no option {display_name}.{hint} Its options are: {', '.join(spec)}."


def _convert_value(value: Any, option: JsonObject, option_path: str) -> Any:
    option_type = option["type"]
    if option_type in ("str", "path"):
        value = parse_path(value, option_path) if option_type == "path" else parse_string(value, option_path)
        if value and "choices" in option:
            choices = option["choices"]
            match = next((choice for choice in choices if choice.lower() == value.lower()), None)
            if match is None:
                raise KitError(f"{option_path} must be one of: {', '.join(choices)}.{format_rejected_value(value)}")
            value = match
        return value or option.get("default", "")
    if option_type == "list":
        if option["elements"] == "str":
            return parse_string_list(value, option_path)
        if option["elements"] == "raw":
            return value
        return [
            validate_options(item, option["options"], _format_item_path(option_path, index, item))
            for index, item in enumerate(require_list(value, option_path), 1)
        ]
    if option_type == "dict":
        if value in ("", {}):
            return {}
        if "options" in option:
            return validate_options(value, option["options"], option_path)
        if not isinstance(value, dict):
            raise KitError(f"{option_path} must be a mapping.")
    if option_type in ("bool", "int", "float"):
        try:
            return (
                boolean(value or False)
                if option_type == "bool"
                else _require_non_negative({"int": int, "float": float}[option_type](value))
            )
        except (TypeError, ValueError):
            raise KitError(
                f"{option_path} must be {'true or false' if option_type == 'bool' else 'a number, 0 or more'}."
            ) from None
    return value


def _require_non_negative(number: float) -> float:
    if not 0 <= number < 1e9:
        raise ValueError
    return number


def _format_item_path(option_path: str, index: int, item: Any) -> str:
    name = item.get("name") if isinstance(item, dict) else None
    return f"{option_path}, item {index}" + (f" ({name!r})" if isinstance(name, str) else "")


def parse_string(value: Any, option_path: str) -> str:
    """Accept strings and integers. Reject booleans and floats, since YAML has already altered `no` and `1.10`."""
    if isinstance(value, str):
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    raise KitError(f"{option_path} must be text{'' if isinstance(value, (list, dict)) else '. Put it in quotes'}.")


def require_list(value: Any, option_path: str) -> list[Any]:
    if isinstance(value, str):
        raise KitError(
            f"{option_path} must be a list, and is text. With -e, key=value always makes text: "
            """pass JSON, as in -e '{"key": [...]}', or a file, as in -e @file.yml."""
        )
    if not isinstance(value, list):
        raise KitError(f"{option_path} must be a list. Start each item with a dash.")
    return value


def parse_string_list(value: Any, option_path: str) -> list[str]:
    if isinstance(value, list):
        return [parse_string(item, f"{option_path}: each item") for item in value]
    item_text = parse_string(value, option_path)
    if "," in item_text or " " in item_text:
        raise KitError(
            f"{option_path} must be a list, since a space or a comma could also be part of one value. "
            "Write a list with one item for each value or argument, such as [first, second]."
        )
    return [item_text] if item_text else []


def parse_path(value: Any, option_path: str) -> str:
    path = parse_string(value, option_path)
    if is_likely_content(path):
        raise KitError(
            f"{option_path} takes a path, and this looks like a file's content. Use the option that takes content."
        )
    return path
