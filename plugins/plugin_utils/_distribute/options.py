"""Validation of the role's variables. A test compares VARIABLE_SPECS with the role's argument_specs.yml."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._rbac.models import Revocation
from ...module_utils._sources.models import Source
from ...module_utils._specs.argument_specs import (
    FALSE_BY_DEFAULT,
    LIST_OPTION,
    NAME_OPTION,
    ON_CONFLICT,
    WRITE_OPTIONS,
    NonEmptyOption,
    build_list_option,
)
from .._options.grants import parse_lifetime, parse_revocations, parse_role_grants
from .._options.validation import require_list, validate_options
from .._source_readers.loader import ROLE_SOURCE, parse_sources
from .export_options import parse_exports
from .models import ROLE_NAME, ControllerOptions, ExportOptions, HostOptions, TargetOptions
from .target_options import parse_target_item

_NO_SOURCES_HINT = "List the sources. To remove all that the set installed, set state: absent on each target"

# These decide access to the clusters. An error in one fails the host before it changes anything.
ACCESS_VARIABLE_SPECS: JsonObject = {
    "distribute_managed_by": {**NAME_OPTION, "required": True},
    "distribute_sources": build_list_option(ROLE_SOURCE),
    "distribute_grants": NonEmptyOption(
        {"type": "raw"}, "List the grants. The sources' own credentials are distributed only if it is undefined"
    ),
    "distribute_exports": {"type": "raw"},  # an error in an item fails only that export
}
VARIABLE_SPECS: JsonObject = {
    **ACCESS_VARIABLE_SPECS,
    "distribute_targets": NonEmptyOption({"type": "raw"}, "Write [] for none"),
    "distribute_revoke": NonEmptyOption({"type": "raw"}),
    "distribute_resend": LIST_OPTION,
    "distribute_token_lifetime": NonEmptyOption({"type": "raw", "default": "90d"}),
    "distribute_timeout": {"type": "float", "default": 10},
    "distribute_exclusive": FALSE_BY_DEFAULT,
    "distribute_plan": {"type": "raw"},
    "distribute_reader": FALSE_BY_DEFAULT,
    "distribute_prune": NonEmptyOption({"type": "bool", "default": True}, "Write true or false"),
    "distribute_on_conflict": ON_CONFLICT,
    **{f"distribute_{name}": option for name, option in WRITE_OPTIONS.items()},
}
# An error in any other variable skips all of the host's targets, except those with `state: absent`.
_TARGET_INDEPENDENT_VARIABLES = {
    "distribute_plan",
    "distribute_timeout",
    "distribute_exclusive",
    "distribute_token_lifetime",
    "distribute_resend",
}


class _ErrorCollector:
    """With grants, collects the errors outside ACCESS_VARIABLE_SPECS so that revocations still run. Raises others."""

    def __init__(self, *, has_grants: bool) -> None:
        self.by_variable: dict[str, list[str]] = {}
        self._has_grants = has_grants

    @contextlib.contextmanager
    def collect(self, variable: str) -> Iterator[None]:
        try:
            yield
        except KitError as error:
            if variable in ACCESS_VARIABLE_SPECS or not self._has_grants:
                raise
            self.by_variable.setdefault(variable, []).append(str(error))


def parse_host_options(variables: JsonObject, *, has_default_target: bool) -> HostOptions:
    """In `variables`, a KitError replaces each variable or target that could not be templated or was rejected."""
    has_grants = "distribute_grants" in variables
    exports = _parse_exports(variables.get("distribute_exports", []), has_grants=has_grants)
    errors = _ErrorCollector(has_grants=has_grants)
    options = _validate_variables(variables, errors)
    grants = parse_role_grants(options["grants"], f"{ROLE_NAME}: distribute_grants") if has_grants else []
    parsed_revocations: list[Revocation] = []
    with errors.collect("distribute_revoke"):
        parsed_revocations = parse_revocations(options.get("revoke", []), f"{ROLE_NAME}: distribute_revoke")
        if parsed_revocations and not grants:
            raise KitError(
                f"{ROLE_NAME}: distribute_revoke revokes issued tokens, so it requires distribute_grants. Set that too."
            )
    token_lifetime = 0
    if "distribute_token_lifetime" not in errors.by_variable:
        with errors.collect("distribute_token_lifetime"):
            token_lifetime = parse_lifetime(options["token_lifetime"], f"{ROLE_NAME}: distribute_token_lifetime")
    target_items = options.get("targets", [{}] if has_default_target and not grants else [])
    targets = _parse_targets(target_items, token_lifetime, errors, has_grants=has_grants)
    return HostOptions(
        managed_by=options["managed_by"],
        sources=_parse_sources(options.get("sources"), targets, variables),
        grants=grants,
        targets=targets,
        exports=exports,
        resend=options.get("resend", []),
        token_lifetime=token_lifetime,
        revocations=parsed_revocations,
        controller=ControllerOptions(options["timeout"]),
        exclusive=options["exclusive"] and not errors.by_variable,
        reader=options["reader"],
        prune=options["prune"],
        on_conflict=options["on_conflict"],
        backup=options["backup"],
        lock_timeout=options["lock_timeout"],
        errors=[message for messages in errors.by_variable.values() for message in messages],
    )


def filter_issuing_sources(sources: list[Source]) -> list[Source]:
    return [source for source in sources if not source["share"]]


def _validate_variables(variables: JsonObject, errors: _ErrorCollector) -> JsonObject:
    """Return the values without the prefix `distribute_`. An invalid variable gets its default, if any."""
    variables = {name: value for name, value in variables.items() if name != "distribute_exports"}
    values = {name: spec["default"] for name, spec in VARIABLE_SPECS.items() if "default" in spec}
    for name in sorted(VARIABLE_SPECS, key=lambda name: not isinstance(variables.get(name), KitError)):
        with errors.collect(name):
            raw_value = {name: _require_templated(variables[name])} if name in variables else {}
            values |= validate_options(raw_value, {name: VARIABLE_SPECS[name]}, ROLE_NAME)
    return {name.removeprefix("distribute_"): value for name, value in values.items()}


def _require_templated(value: Any) -> Any:
    if isinstance(value, KitError):
        raise value
    return value


def _parse_exports(items: Any, *, has_grants: bool) -> list[ExportOptions]:
    if not has_grants and _require_templated(items):
        raise KitError(
            f"{ROLE_NAME}: distribute_exports requires distribute_grants. Without it, an export would get the "
            "sources' own credentials. Set distribute_grants."
        )
    return parse_exports(items, f"{ROLE_NAME}: distribute_exports") if has_grants else []


def _parse_targets(
    items: Any, token_lifetime: int, errors: _ErrorCollector, *, has_grants: bool
) -> list[TargetOptions]:
    has_blocking_error = bool(errors.by_variable.keys() - _TARGET_INDEPENDENT_VARIABLES)
    targets = []
    with errors.collect("distribute_targets"):
        for number, item in enumerate(require_list(items, f"{ROLE_NAME}: distribute_targets"), 1):
            option_path = f"{ROLE_NAME}: distribute_targets, item {number}"
            with errors.collect("distribute_targets"):
                targets += parse_target_item(
                    _require_templated(item), option_path, token_lifetime, has_grants=has_grants
                )
    return [
        target
        for target in targets
        if target.is_absent or (not has_blocking_error and (target.token_lifetime or target.login))
    ]


def _parse_sources(items: list[JsonObject] | None, targets: list[TargetOptions], variables: JsonObject) -> list[Source]:
    has_grants, is_set = "distribute_grants" in variables, "distribute_sources" in variables
    present_targets = [target for target in targets if not target.is_absent]
    if items and (has_grants or present_targets):
        sources = parse_sources(items, f"{ROLE_NAME}: distribute_sources")
        for source in filter_issuing_sources(sources) if has_grants else ():
            _validate_issuing_source(source)
        return sources
    if has_grants or any(is_set or not target.sources for target in present_targets):
        raise KitError(f"{ROLE_NAME}: distribute_sources {'is empty' if is_set else 'is not set'}. {_NO_SOURCES_HINT}.")
    return []


def _validate_issuing_source(source: Source) -> None:
    if source["remote_src"] or not source["embed"]:
        raise KitError(
            f"{ROLE_NAME}: with distribute_grants, the credential of {source['label']} is used on the controller, so "
            "that source can have neither remote_src nor embed: false. Set its host, or set share: true to deliver "
            "it."
        )
