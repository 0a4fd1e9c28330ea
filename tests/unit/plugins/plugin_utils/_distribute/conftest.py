"""A play of the role in a worker process, built from ansible-core's own objects."""

from __future__ import annotations

import multiprocessing

import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import call_and_capture_errors
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.role_context import RoleContext
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.access_spec import validate_host_access
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.gather_action import read_host_options
from ansible_collections.kubeconfig.kit.tests.support.documents import write_file

DEFAULT_VARIABLES = {
    "distribute_managed_by": "platform",
    "distribute_sources": [{"path": "/admin.conf"}],
    "distribute_grants": [{"people": ["ana", "ben"], "contexts": ["*"], "role": "view"}],
    "distribute_targets": [{"owner": "ben"}],
}


class FakeRunStore(dict):
    put = dict.__setitem__

    def get_or_compute(self, _name, compute):
        return compute()


class FakePlay:
    """A play with hosts `a` and `b`. `variables` apply to all hosts, and None removes one of DEFAULT_VARIABLES."""

    def __init__(self, directory, monkeypatch, variables, hosts, play):
        variables = {name: value for name, value in (DEFAULT_VARIABLES | variables).items() if value is not None}
        inventory = {"all": {"vars": variables, "hosts": {"a": {}, "b": {}} | hosts}}
        loader = DataLoader()
        loader.set_basedir(str(directory))
        self._inventory = InventoryManager(
            loader, [str(write_file(directory / "hosts.yml", yaml.safe_dump(inventory)))]
        )
        self.manager = VariableManager(loader, self._inventory)
        HostVars(self._inventory, self.manager, loader)
        play_path = write_file(directory / "play.yml", yaml.safe_dump({"hosts": "all", **play}))
        self._play = Play.load(loader.load_from_file(str(play_path), trusted_as_template=True), self.manager, loader)
        self._task = Task.load({"debug": {}}, Block(self._play), variable_manager=self.manager, loader=loader)
        self._monkeypatch = monkeypatch

    def build_role_context(self, host):
        for name, value in {"_task": self._task, "_host": self._inventory.get_host(host)}.items():
            self._monkeypatch.setattr(multiprocessing.current_process(), name, value, raising=False)
        return RoleContext(self.manager.get_vars(self._play, self._inventory.get_host(host), self._task))

    def read_options(self, host="a"):
        """Return the validated options of `host`, or its error message."""
        result = read_host_options(self.build_role_context(host), FakeRunStore())
        if result.options is None:
            return result.error
        options = result.options
        return call_and_capture_errors(
            lambda role_context: validate_host_access(options, role_context, FakeRunStore()) or {},
            self.build_role_context(host),
        ).get("msg", options)


@pytest.fixture(name="build_play")
def build_play_fixture(tmp_path, monkeypatch):
    def build_play(variables=(), *, facts=(), hosts=(), play=()):
        fake_play = FakePlay(tmp_path, monkeypatch, dict(variables), dict(hosts), dict(play))
        for host in ("a", "b"):
            fake_play.manager.clear_facts(host)
            fake_play.manager.set_host_facts(host, dict(facts).get(host, {}))
        return fake_play

    return build_play
