"""Templating of the role's variables. A host supplies its own facts, so facts must not decide who gets access.

Every variable is templated without facts. Only the options listed here are retried with the ansible_* facts.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from .._ansible.host_variables import FactAccess, HostVariables, KeyPath, TemplateResult, TrustPredicate
from .._ansible.role_context import RoleContext
from .._options.validation import validate_options
from .._source_readers.loader import ROLE_SOURCE, parse_sources
from .models import ROLE_NAME, HostOptions
from .options import ACCESS_VARIABLE_SPECS, VARIABLE_SPECS, parse_host_options

_Item = dict[Any, Any]  # one value under its name, key or index; empty if the value is not set

_VARIABLES_WITH_FACTS = {"distribute_on_conflict", "distribute_backup", "distribute_lock_timeout"}
_TARGET_KEYS_WITH_FACTS = {"path", "group", "mode", "current_context", "split"}
_SOURCE_ADDRESS_KEYS = {"server", "server_host", "tls_server_name", "proxy_url", "issuer_server", "namespace"}
_SOURCE_SELECTION_KEYS = {"path", "name", "prefix", "rename_from", "contexts"}

# The collection's playbook runs on every host, so it sets this to limit the default target to distribute_hosts.
_DEFAULT_TARGET_VARIABLE = "_distribute_default_target"
_RESERVED_VARIABLES = {"distribute_result", "distribute_read", "distribute_hosts"}
_LONG_NAME_LENGTH = len("distribute_") + 10  # from this length, an edit distance of 2 is still unambiguous


def _trust_every_host(_host: str) -> bool:
    return True


class VariableReader:
    """Templates one host's variables, and records what it had to omit."""

    def __init__(self, variables: HostVariables) -> None:
        self.variables = variables
        self.ignored_facts: dict[FactAccess, str] = {}  # the facts that access variables refer to, each with an error
        self.address_errors: list[str] = []  # of issuing sources that are used without their address keys
        self._has_grants = "distribute_grants" in variables.list_names()

    def read_values(self, names: Iterable[str]) -> JsonObject:
        """Return the variables that are set. A variable or a target that cannot be templated is a KitError."""
        values: JsonObject = {}
        for name in names:
            try:
                values |= self._read_variable(name)
            except KitError as error:
                values[name] = error
        return values

    def read_environment(self) -> dict[str, str]:
        """Return the task's environment without the values that read a fact, so no host sets the controller's PATH."""
        results: dict[str, TemplateResult] = {}
        for layer in self.variables.read_keys(("environment",)).value or ():
            names = self.variables.read_keys(("environment", layer))
            for name in () if names.facts else names.value or ():
                results[name] = self.variables.read(("environment", layer, name))
        return {name: str(result.value) for name, result in results.items() if result.is_set and not result.facts}

    def _read_variable(self, name: str) -> _Item:
        key_path = (name,)
        if name in _VARIABLES_WITH_FACTS:
            return self._read_value(key_path, _trust_every_host)
        result = self.variables.read(key_path)
        if name == "distribute_targets" and (result.facts or result.error):
            return {name: self._read_targets(result)}
        if name == "distribute_sources" and (result.facts or result.error):
            return self._read_list(key_path, self._read_source)
        if name == "distribute_exports" and (result.facts or result.error):
            return self._read_list(key_path, self._read_export)
        return self._accept_result(result, key_path)

    def _read_export(self, key_path: KeyPath) -> _Item:
        """Read key by key, so that an invalid export still has its name and its person."""

        def read_key(child_path: KeyPath) -> _Item:
            return _capture_error(child_path, lambda: self._read_value(child_path))

        return _capture_error(key_path, lambda: self._read_mapping(key_path, read_key))

    def _read_targets(self, result: TemplateResult) -> Any:
        name = "distribute_targets"
        try:
            targets = self._read_list((name,), self._read_target).get(name, [])
        except KitError as error:
            targets = [error]
        if not (isinstance(result.value, list) and all(fact.hides_variable for fact in result.facts)):
            return targets
        # A host must not keep a token by returning a fact that shadows a variable of an absent target.
        absent_targets = [item for item in result.value if isinstance(item, dict) and item.get("state") == "absent"]
        return targets + [item for item in absent_targets if item not in targets]

    def _read_list(self, key_path: KeyPath, read_item: Callable[[KeyPath], _Item]) -> _Item:
        indexes = self._accept_result(self.variables.read_keys(key_path), key_path).get(key_path[-1])
        if not isinstance(indexes, range):
            return self._read_value(key_path)
        return {key_path[-1]: [item for index in indexes for item in read_item((*key_path, index)).values()]}

    def _read_mapping(self, key_path: KeyPath, read_key: Callable[[KeyPath], _Item]) -> _Item:
        keys = self._accept_result(self.variables.read_keys(key_path), key_path).get(key_path[-1])
        if not isinstance(keys, list):
            return self._read_value(key_path)
        return {key_path[-1]: {name: value for key in keys for name, value in read_key((*key_path, key)).items()}}

    def _read_target(self, key_path: KeyPath) -> _Item:
        def read_key(child_path: KeyPath) -> _Item:
            if child_path[-1] == "sources":
                return self._read_list(child_path, self._read_source)
            return self._read_value(
                child_path, _trust_every_host if child_path[-1] in _TARGET_KEYS_WITH_FACTS else None
            )

        return _capture_error(key_path, lambda: self._read_mapping(key_path, read_key))

    def _read_source(self, key_path: KeyPath) -> _Item:
        decides_access = self._has_grants and key_path[0] in ACCESS_VARIABLE_SPECS
        is_remote = self.variables.read((*key_path, "remote_src")).value is True
        source_host = self.variables.host if is_remote else self.variables.read((*key_path, "host")).value

        def is_source_host(host: str) -> bool:
            return bool(host == source_host)

        def read_key(child_path: KeyPath) -> _Item:
            # The source's host controls its content anyway, so that host's facts may describe it.
            # Without grants, an address affects only this host's files, so any host's facts may supply it.
            if child_path[-1] in _SOURCE_ADDRESS_KEYS:
                return self._read_value(child_path, is_source_host if decides_access else _trust_every_host)
            allows_facts = child_path[-1] in _SOURCE_SELECTION_KEYS and not decides_access
            return self._read_value(child_path, is_source_host if allows_facts else None)

        if not (decides_access and source_host):
            return self._read_mapping(key_path, read_key)
        # The source's host can omit or corrupt its facts. That must not invalidate the access spec.
        item = self._read_mapping(key_path, lambda path: {} if path[-1] in _SOURCE_ADDRESS_KEYS else read_key(path))
        try:
            addresses = self._read_mapping(
                key_path, lambda path: read_key(path) if path[-1] in _SOURCE_ADDRESS_KEYS else {}
            )
            source = item[key_path[-1]] | addresses[key_path[-1]]
            option_path = f"{ROLE_NAME}: the source on {source_host}"
            parse_sources([validate_options(source, ROLE_SOURCE, option_path)], option_path)
        except KitError as error:
            self.address_errors.append(str(error))
            return item
        return {key_path[-1]: source}

    def _read_value(self, key_path: KeyPath, is_trusted: TrustPredicate | None = None) -> _Item:
        result = self.variables.read(key_path)
        if result.facts and is_trusted:
            result = self.variables.read(key_path, is_trusted)
        return self._accept_result(result, key_path)

    def _accept_result(self, result: TemplateResult, key_path: KeyPath) -> _Item:
        for fact in result.facts:
            message = (
                f"{ROLE_NAME}: {_format_key_path(key_path)} reads {fact.name}, which is a fact of {fact.host}, and a "
                "host's facts must not decide access. Use a variable that only the inventory or the play sets. To "
                "trust the fact, copy it with set_fact."
            )
            # If this raised, a host could block a revocation by returning a fact that shadows an access variable.
            can_ignore = result.is_set and (fact.hides_variable or fact.host != self.variables.host)
            can_ignore |= result.is_set and key_path[0] == "distribute_exports"  # all hosts must have the same exports
            if not (can_ignore and self._has_grants and key_path[0] in ACCESS_VARIABLE_SPECS):
                raise KitError(message)
            self.ignored_facts.setdefault(fact, message)
        if result.error:
            raise KitError(f"{ROLE_NAME}: {_format_key_path(key_path)} cannot be templated: {result.error}")
        return {key_path[-1]: result.value} if result.is_set else {}


def build_host_options(run: RoleContext, reader: VariableReader, values: JsonObject) -> HostOptions:
    """Validate `values`, which `reader` templated, and add the errors that `reader` recorded."""
    names = set(reader.variables.list_names())
    values = find_misspelled_variables(names, VARIABLE_SPECS) | values
    if "distribute_revoke" in names and not run.is_extra_variable("distribute_revoke"):
        values["distribute_revoke"] = KitError(
            f"{ROLE_NAME}: distribute_revoke is set in the inventory or the play, so it would revoke the tokens again "
            "in every run. Pass it with -e, for one run."
        )
    has_default_target = False
    if not values.keys() & {"distribute_targets", "distribute_grants"}:
        has_default_target = reader.read_values([_DEFAULT_TARGET_VARIABLE]).get(_DEFAULT_TARGET_VARIABLE, True)
    if isinstance(has_default_target, KitError):
        raise has_default_target
    options = add_reader_results(parse_host_options(values, has_default_target=bool(has_default_target)), reader)
    if reader.address_errors or any(fact.host == run.host for fact in reader.ignored_facts):
        options = replace(options, targets=[target for target in options.targets if target.is_absent], exclusive=False)
    return replace(options, errors=options.errors + reader.address_errors)


def add_reader_results(options: HostOptions, reader: VariableReader) -> HostOptions:
    """Add the task's environment, and an error for each ignored fact."""
    controller = replace(options.controller, environment=reader.read_environment())
    return replace(options, controller=controller, errors=[*options.errors, *reader.ignored_facts.values()])


def find_misspelled_variables(names: Collection[str], known_names: Iterable[str]) -> dict[str, KitError]:
    """Return an error for each of `known_names` that is not in `names` while a similar name is."""
    valid_names = set(known_names) | _RESERVED_VARIABLES
    candidates = [
        name for name in names if name not in valid_names and ("dis" in name.lower() or "bute" in name.lower())
    ]
    return {
        expected: KitError(f"{ROLE_NAME}: {expected} is not set, but {name} is. Correct that name, or choose another.")
        for expected in known_names
        if expected not in names
        for name in candidates
        if _is_within_edit_distance(
            name.lower().replace("-", "_"), expected, 2 if len(expected) >= _LONG_NAME_LENGTH else 1
        )
    }


def _is_within_edit_distance(actual: str, expected: str, max_distance: int) -> bool:
    """An edit is an insertion, a deletion, a substitution or a transposition."""
    while actual and actual[:1] == expected[:1]:
        actual, expected = actual[1:], expected[1:]
    if actual == expected or not max_distance:
        return actual == expected
    edits = [
        (actual[1:], expected),
        (actual, expected[1:]),
        (actual[1:], expected[1:]),
        (actual[1::-1] + actual[2:], expected),
    ]
    return any(_is_within_edit_distance(*pair, max_distance - 1) for pair in edits)


def _capture_error(key_path: KeyPath, read_item: Callable[[], _Item]) -> _Item:
    try:
        return read_item()
    except KitError as error:
        return {key_path[-1]: error}


def _format_key_path(key_path: KeyPath) -> str:
    name, *keys = key_path
    return f"{name}" + "".join(f", item {key + 1}" if isinstance(key, int) else f": {key}" for key in keys)
