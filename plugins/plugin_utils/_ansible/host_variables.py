"""Template a host's variables, entirely or by key path, without the facts of untrusted hosts.

The facts are removed, so no template can read them. Attempted accesses are recorded only for diagnostics.
"""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ansible.errors import AnsibleError
from ansible.template import Templar, trust_as_template
from ansible.vars.hostvars import HostVars

from ...module_utils._kubeconfig.schema import JsonObject
from .values import convert_to_native

TrustPredicate = Callable[[str], bool]  # whether the ansible_* facts of this host may be read


class FactAccess(NamedTuple):
    host: str
    name: str
    hides_variable: bool  # the inventory or a role defines the same name, and that value was used


class _WatchedKey(str):
    """A dict key that reports each lookup of `name`. Ansible copies variables, and accepts only plain dicts.

    A dict calls __eq__ only for equal hashes. For an undefined variable, the key is "" and so does not match `name`.
    """

    name: str
    report: Callable[[], None]

    def __hash__(self) -> int:
        return hash(self.name)

    def __eq__(self, other: object) -> bool:
        if self.name == other:
            self.report()
        return str.__eq__(self, other) is True


class VariablesWithoutFacts:
    """A proxy for Ansible's variable manager, which also acts as the fact cache of a copy of that manager."""

    def __init__(self, manager: Any, loader: Any, is_trusted: TrustPredicate) -> None:
        self._manager, self._is_trusted = manager, is_trusted
        self._pending_accesses: list[Callable[[], FactAccess | None]] = []
        self._manager_copy = copy.copy(manager)
        self._manager_copy._fact_cache = self
        self._manager_copy._hostvars = self._hostvars = HostVars(manager._inventory, self, loader)

    def get(self, host: str) -> JsonObject:
        """The fact cache interface: return the ansible_* facts of `host` if it is trusted."""
        facts = self._get_all_facts(host) if self._is_trusted(host) else {}
        return {name: value for name, value in facts.items() if name.startswith("ansible_")}

    def get_vars(
        self, host: Any, added: JsonObject | None = None, with_facts: JsonObject | None = None, **scope: Any
    ) -> JsonObject:
        """`added` overrides Ansible's variables. `with_facts` is the host's unfiltered variables, if available."""
        hidden = self._get_all_facts(host.name).keys() - self.get(host.name).keys()
        variables = dict(with_facts) if with_facts and not hidden else self._manager_copy.get_vars(host=host, **scope)
        variables |= added or {}
        watched = set(hidden)
        for name, value in (with_facts or {}).items():
            if name in variables or name in hidden:
                continue
            if name.startswith("ansible_"):  # added by the strategy
                variables[name] = value
            else:  # from a vars_files entry whose path depends on a fact
                watched.add(name)
        get_unfiltered = functools.cache(lambda: with_facts or self._manager.get_vars(host=host, **scope))
        variables = self._add_watched_keys(variables, watched, host.name, get_unfiltered)
        short_names = {name if name == "ansible_local" else name.removeprefix("ansible_") for name in hidden}
        facts = self._add_watched_keys(
            variables["ansible_facts"], short_names, host.name, lambda: get_unfiltered()["ansible_facts"]
        )
        variables["ansible_facts"] = facts
        if "hostvars" in variables:
            variables["hostvars"] = self._hostvars
        if variables.pop("vars", None) is not None:
            variables["vars"] = dict(variables)
        return variables

    def drain_fact_accesses(self) -> list[FactAccess]:
        """Return the fact accesses since the last call."""
        accesses = [classify_access() for classify_access in self._pending_accesses]
        self._pending_accesses.clear()
        return list(dict.fromkeys(filter(None, accesses)))

    def _get_all_facts(self, host: str) -> JsonObject:
        try:
            return dict(self._manager._fact_cache.get(host))
        except KeyError:
            return {}

    def _add_watched_keys(
        self, variables: JsonObject, names: set[str], host: str, get_unfiltered: Callable[[], JsonObject]
    ) -> JsonObject:
        def classify_access(name: str) -> FactAccess | None:
            """Return None if a higher-precedence value, such as a play variable or set_fact, overrides the fact."""
            if name not in get_unfiltered() or (name in variables and variables[name] == get_unfiltered()[name]):
                return None
            return FactAccess(str(host), str(name), hides_variable=name in variables)

        result = {name: value for name, value in variables.items() if name not in names}
        for name in names - {"ansible_facts", "hostvars", "vars"}:
            key = _WatchedKey(name if name in variables else "")
            key.name, key.report = (
                name,
                functools.partial(self._pending_accesses.append, functools.partial(classify_access, name)),
            )
            result[key] = variables.get(name)
        return result | {name: variables[name] for name in ("ansible_facts", "hostvars", "vars") if name in variables}


KeyPath = tuple[str | int, ...]  # a variable's name, then keys and indexes

_TEMPLATE_MARKER = re.compile(r"\{[{%#]|#jinja2:")
# Evaluates to a mapping's keys or a list's length. Ansible templates the items lazily, so they are not evaluated.
_KEYS_EXPRESSION = (
    "(PART.keys() | list) if PART is mapping else (PART | length) if PART is sequence and PART is not string else none"
)


class TemplateResult(NamedTuple):
    is_set: bool  # also false for `omit`, and if `error` is set
    value: Any
    facts: list[FactAccess]  # accessed by the template, but hidden from it
    error: str


def trust_no_host(_host: str) -> bool:
    return False


class HostVariables:
    def __init__(
        self, host: str, loader: Any, load: Callable[[TrustPredicate], tuple[VariablesWithoutFacts, JsonObject]]
    ) -> None:
        self.host = host
        self._loader, self._load = loader, load
        self._views: dict[TrustPredicate, tuple[VariablesWithoutFacts, JsonObject]] = {}

    def list_names(self) -> list[str]:
        """Return the names of all variables except facts."""
        return [str.__str__(name) for name in self._get_view(trust_no_host)[1] if name and isinstance(name, str)]

    def read(self, key_path: KeyPath, is_trusted: TrustPredicate = trust_no_host) -> TemplateResult:
        return self._evaluate_key_path(key_path, is_trusted, keys_only=False)

    def read_keys(self, key_path: KeyPath) -> TemplateResult:
        """The result's `value` is a mapping's keys, a list's indexes as a range, or None for other types."""
        result = self._evaluate_key_path(key_path, trust_no_host, keys_only=True)
        return result._replace(value=range(result.value)) if isinstance(result.value, int) else result

    def _get_view(self, is_trusted: TrustPredicate) -> tuple[VariablesWithoutFacts, JsonObject]:
        if is_trusted not in self._views:
            self._views[is_trusted] = self._load(is_trusted)
        return self._views[is_trusted]

    def _evaluate_key_path(self, key_path: KeyPath, is_trusted: TrustPredicate, *, keys_only: bool) -> TemplateResult:
        manager, variables = self._get_view(is_trusted)
        manager.drain_fact_accesses()
        try:
            templated = (
                template_key_path(self._loader, variables, key_path, keys_only=keys_only)
                if key_path[0] in variables
                else {}
            )
        except AnsibleError as error:
            return TemplateResult(False, None, manager.drain_fact_accesses(), str(error.message))
        return TemplateResult("value" in templated, templated.get("value"), manager.drain_fact_accesses(), "")


def template_key_path(loader: Any, variables: JsonObject, key_path: KeyPath, *, keys_only: bool) -> JsonObject:
    """Return {"value": the templated value at `key_path`}, or {} for `omit`."""
    node: Any = variables
    remaining_keys = list(key_path)
    while remaining_keys and isinstance(node, (dict, list)):
        try:
            node = node[remaining_keys.pop(0)]  # type: ignore[index]
        except (LookupError, TypeError):
            raise AnsibleError("its structure differs when facts are available") from None
    if not remaining_keys and keys_only and isinstance(node, (dict, list)):
        return {"value": convert_to_native(list(node)) if isinstance(node, dict) else len(node)}
    # Skip the templar if there is no template: it is slow on large values.
    if not remaining_keys and not keys_only and not _TEMPLATE_MARKER.search(repr(raw_value := convert_to_native(node))):
        return {"value": raw_value}
    templar = Templar(loader=loader, variables=variables)
    if not remaining_keys and not keys_only:
        return dict(convert_to_native(templar.template({"value": node})))
    accessor = "_kit_part" + "".join(f"[_kit_keys[{index}]]" for index in range(len(remaining_keys)))
    expression = trust_as_template(
        f"{{'value': {_KEYS_EXPRESSION.replace('PART', accessor) if keys_only else accessor}}}"
    )
    local_variables = {"_kit_part": node, "_kit_keys": remaining_keys}
    return dict(convert_to_native(templar.evaluate_expression(expression, local_variables=local_variables)))


def get_inventory_address(task: Any, host: str) -> str:
    """Return the inventory's ansible_host for `host`, or `host` if that is unset or depends on a fact."""
    manager, loader = task.get_variable_manager(), task.get_loader()
    without_facts = VariablesWithoutFacts(manager, loader, is_trusted=lambda _host: False)
    variables = without_facts.get_vars(manager._inventory.get_host(host))
    address = variables.get("ansible_host") or variables.get("ansible_ssh_host") or host
    try:
        return str(convert_to_native(Templar(loader=loader, variables=variables).template(address)) or host)
    except AnsibleError:
        return host
