"""Validation of distribute_targets."""

from __future__ import annotations

import contextlib
from typing import Any

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._specs.argument_specs import (
    FALSE_BY_DEFAULT,
    SELECTION,
    STATE,
    TARGET,
    TEXT_OPTION,
    NonEmptyOption,
    build_list_option,
)
from .._options.entries import build_target
from .._options.grants import parse_lifetime, parse_names, parse_single_name
from .._options.validation import validate_options
from .._source_readers.loader import ROLE_SOURCE, parse_sources
from .models import TargetOptions

TARGET_SPEC: JsonObject = {
    **TARGET,
    "owners": NonEmptyOption({"type": "list", "elements": "raw"}, "Write [] for no owners"),
    "contexts": SELECTION,
    "current_context": TEXT_OPTION,
    "state": STATE,
    "person": NonEmptyOption({"type": "raw"}, "Name a person, or omit it to use the owner"),
    "login": NonEmptyOption(FALSE_BY_DEFAULT, "Write true or false"),
    "token_lifetime": NonEmptyOption({"type": "raw"}),
    "sources": NonEmptyOption(build_list_option(ROLE_SOURCE), "Write [] for none"),
    "split": NonEmptyOption(FALSE_BY_DEFAULT, "Write true or false"),
}


def parse_target_item(item: Any, option_path: str, token_lifetime: int, *, has_grants: bool) -> list[TargetOptions]:
    """Return one target, or one for each name in `owners`. `token_lifetime` is the default."""
    options = validate_options(item, TARGET_SPEC, option_path)
    _validate_path(options, option_path)
    _validate_identity(options, option_path, has_grants=has_grants)
    if "owners" not in options:
        if has_grants and "owner" in options and "person" not in options and not options["login"]:
            options["owner"] = parse_single_name(item["owner"], f"{option_path}: owner")  # it is the person's name too
        return [_build_target(options, option_path, token_lifetime, has_grants=has_grants)]
    owners = parse_names(options["owners"], f"{option_path}: owners")
    if options.keys() & {"owner", "person"}:
        raise KitError(
            f"{option_path}: owners cannot be combined with owner or person, since each name in it is both. Remove "
            "owner and person."
        )
    if len(owners) > 1 and not options.get("path", "~/").startswith(("~/", "$")):
        raise KitError(
            f"{option_path}: path {options['path']!r} is the same file for all of owners. Start path with ~/, or "
            "omit it."
        )
    return [
        _build_target({**options, "owner": owner}, option_path, token_lifetime, has_grants=has_grants)
        for owner in owners
    ]


def collect_target_persons(items: Any) -> set[str]:
    """Return the persons of unvalidated targets. An invalid target is skipped, since its own host reports it."""
    persons: set[str] = set()
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and item.get("state") != "absent" and not item.get("login"):
            with contextlib.suppress(KitError):
                persons.update(parse_names(item.get("person") or item.get("owners") or item.get("owner") or [], ""))
    return persons


def _validate_path(options: JsonObject, option_path: str) -> None:
    if not options["login"] and not options.get("path", "/").startswith(("/", "~", "$")):
        raise KitError(f"{option_path}: path {options['path']!r} is relative. Start it with / or ~/.")
    if options["split"] and "path" not in options:
        raise KitError(f"{option_path}: split requires a directory as path, such as ~/.kube/clusters.")
    if options["split"] and "current_context" in options:
        raise KitError(
            f"{option_path}: current_context {options['current_context']!r} cannot be combined with split, where "
            "each file's only context is current. Remove current_context."
        )


def _validate_identity(options: JsonObject, option_path: str, *, has_grants: bool) -> None:
    if not has_grants:
        if options["login"] or options.keys() & {"person", "token_lifetime"}:
            raise KitError(
                f"{option_path}: login, person and token_lifetime require distribute_grants. Without it, this target "
                "would get the sources' own credentials. Set distribute_grants, or remove those keys."
            )
    elif options["login"]:
        if options.keys() & {"person", "token_lifetime", "sources"}:
            raise KitError(
                f"{option_path}: a target with login: true gets no secret. Remove person, token_lifetime and sources."
            )
    elif not options.keys() & {"owner", "owners", "person"}:
        raise KitError(
            f"{option_path} has neither owner nor person. With distribute_grants, set one to choose whose tokens "
            "the file gets."
        )


def _build_target(options: JsonObject, option_path: str, token_lifetime: int, *, has_grants: bool) -> TargetOptions:
    is_absent = options["state"] == "absent"
    sources = parse_sources([] if is_absent else options.get("sources", []), f"{option_path}: sources")
    if has_grants and not all(source["share"] for source in sources):
        raise KitError(
            f"{option_path}: a target's sources are delivered with their own credentials. Confirm that with share: "
            "true."
        )
    if "token_lifetime" in options:
        token_lifetime = parse_lifetime(options["token_lifetime"], f"{option_path}: token_lifetime")
    person = (
        parse_single_name(options["person"], f"{option_path}: person")
        if "person" in options
        else options.get("owner", "")
    )
    file = build_target(options, option_path)
    if options["split"]:
        file["split"] = True
    return TargetOptions(
        file=file,
        is_absent=is_absent,
        contexts=options.get("contexts"),
        current_context=options.get("current_context"),
        person="" if options["login"] else person,
        login=options["login"],
        token_lifetime=token_lifetime,
        sources=sources,
    )
