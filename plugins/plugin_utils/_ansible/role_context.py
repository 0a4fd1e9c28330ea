"""Access to the play, the inventory and shared state from a worker that runs one of a role's tasks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

from ansible import context
from ansible.errors import AnsibleError
from ansible.template import Templar

from ...module_utils._kubeconfig.schema import JsonObject
from .host_variables import HostVariables, TrustPredicate, VariablesWithoutFacts
from .run_store import EncryptedRunStore, get_worker_task_and_host, list_parent_includes
from .values import convert_to_native

_PLAY_VARIABLES = ("ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "ansible_search_path")


class RoleContext:
    def __init__(self, variables: JsonObject) -> None:
        self._variables = variables
        self._task, self._host = get_worker_task_and_host()
        self.host: str = convert_to_native(self._host.name)  # a fact can replace inventory_hostname
        self._manager = self._task.get_variable_manager()

    def is_skipped(self) -> bool:
        """Evaluate the playbook's `when` conditions on the role, excluding the task's own, which is last."""
        templar = Templar(loader=self._task.get_loader(), variables=self._variables)
        try:
            return not all(map(templar.evaluate_conditional, self._task.when[:-1]))
        except AnsibleError:
            return True  # the role's next task has the same conditions, and reports the error

    def can_run_task(self) -> bool:
        """Return whether the task's keywords can be templated. A host's facts, or missing facts, can prevent it."""
        try:
            Templar(loader=self._task.get_loader(), variables=self._variables).template(self._task.environment)
        except AnsibleError:
            return False
        return "omit" not in self._variables

    def open_store(self, *, begin: bool = False) -> EncryptedRunStore:
        """Return the store that all hosts share in this role invocation. A loop item or later play has its own."""
        position = self._get_include_chain()
        invocation_counts = EncryptedRunStore(position)
        invocation_count = (invocation_counts.get(self.host) or 0) + begin
        if begin:
            invocation_counts.put(self.host, invocation_count)
        return EncryptedRunStore(f"{position} {invocation_count}")

    def get_own_variables(self) -> HostVariables:
        scope = {"play": self._task.get_play(), "task": self._task, "with_facts": self._variables}
        return self._build_host_variables(self._host, scope)

    def iter_host_variables(self, variable_name: str) -> Iterator[tuple[HostVariables, bool]]:
        """Yield (variables, is in the play) for each host that defines `variable_name`, ignoring --limit."""
        play, inventory = self._task.get_play(), self._manager._inventory
        play_hosts = inventory.get_hosts(play.hosts, ignore_limits=True, ignore_restrictions=True)
        all_hosts = inventory.get_hosts("all", ignore_limits=True, ignore_restrictions=True)
        play_host_set = set(play_hosts)
        for host in dict.fromkeys([*play_hosts, *all_hosts]):
            variables = self._build_host_variables(
                host, {"play": play, "task": self._task} if host in play_host_set else {}
            )
            try:
                is_defined = variable_name in variables.list_names()
            except AnsibleError:  # for example, a host vault that this run has no password for
                continue
            if is_defined:
                yield variables, host in play_host_set

    def get_inventory_hosts(self) -> set[str]:
        """Return all hosts, ignoring --limit. The implicit localhost is in no group, so it is added from the play."""
        return set(convert_to_native(self._variables["groups"]["all"])) | self.get_play_hosts()

    def get_play_hosts(self) -> set[str]:
        """Return the play's hosts after --limit."""
        return set(convert_to_native(self._variables["ansible_play_hosts_all"]))

    def get_active_hosts(self) -> list[str]:
        """Return the play's hosts that have not failed, across all batches."""
        return cast(list[str], self._variables["ansible_play_hosts"])

    def get_limit(self) -> str:
        """Return the value of --limit, or an empty string."""
        return str(context.CLIARGS.get("subset") or "")

    def may_fail_later(self) -> bool:
        """Return whether a later `serial` batch is certain to run the role, and can report a failure instead."""
        play, includes = self._task.get_play(), list_parent_includes(self._task)
        # The innermost include is the role's own import, which has every condition that the play put on the role.
        if not play.serial or includes[0].when or not all(include.statically_loaded for include in includes):
            return False
        if play.order == "shuffle":  # the order is not reproducible
            return False
        last_host = self._manager._inventory.get_hosts(play.hosts, ignore_restrictions=True, order=play.order)[-1].name
        return (
            last_host in self._variables["ansible_play_hosts"]
            and last_host not in self._variables["ansible_play_batch"]
        )

    def is_extra_variable(self, name: str) -> bool:
        return name in self._manager.extra_vars

    def _build_host_variables(self, host: Any, scope: JsonObject) -> HostVariables:
        loader = self._task.get_loader()
        play_variables = {name: self._variables.get(name, []) for name in _PLAY_VARIABLES}

        def load_variables(is_trusted: TrustPredicate) -> tuple[VariablesWithoutFacts, JsonObject]:
            manager = VariablesWithoutFacts(self._manager, loader, is_trusted)
            return manager, manager.get_vars(host, play_variables, **scope)

        return HostVariables(convert_to_native(host.name), loader, load_variables)

    def _get_include_chain(self) -> str:
        """Identify the task's includes. Under `free`, each host loads its own copy of all but the outermost."""
        *inner, outermost = list_parent_includes(self._task)
        return " ".join([outermost._uuid, *(include.get_path() for include in inner)])
