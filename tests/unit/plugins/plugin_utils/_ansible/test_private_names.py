"""Contract tests for the private ansible-core names that the collection uses. They detect a change in a new release."""

from __future__ import annotations

import contextlib
import copy
import os
import shutil

import pytest
from ansible.errors import AnsibleActionFail
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins.loader import connection_loader
from ansible.release import __version__
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.action import KitAction
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.plugin_loader import import_cached
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, write_file
from ansible_collections.kubeconfig.kit.tests.support.playbooks import Controller

CORE_VERSION = tuple(map(int, __version__.split(".")[:2]))
# A fake ssh that runs the command locally.
FAKE_SSH_SCRIPT = '#!/bin/sh\nfor command; do :; done\nexec sh -c "$command"\n'


def build_probe_task(name, keywords=None, **arguments):
    return {"name": name, "probe": arguments, **(keywords or {})}


@pytest.fixture(name="run", scope="module")
def run_fixture(tmp_path_factory):
    """One real playbook run at -vvv, with the plugins in tests/support/probes."""
    directory = tmp_path_factory.mktemp("probes")
    for kind in ("action", "lookup", "connection"):
        (directory / f"{kind}_plugins").mkdir()
        shutil.copy(ROOT / f"tests/support/probes/probe_{kind}.py", directory / f"{kind}_plugins/probe.py")
    write_file(directory / "ssh", FAKE_SSH_SCRIPT).chmod(0o700)
    write_file(directory / "look.yml", [{"name": "look", "set_fact": {"seen": "{{ lookup('probe') }}"}}])
    over_ssh = {"vars": {"ansible_connection": "ssh", "ansible_ssh_executable": str(directory / "ssh")}}
    persistent = {"vars": {"ansible_connection": "probe"}, "ignore_errors": True}
    tasks = [
        build_probe_task("file", {"vars": {"ansible_pipelining": False}}, ping="abc"),
        build_probe_task(
            "async", {"async": 30, "poll": 1, "vars": {"ansible_async_dir": str(directory / "async")}}, ping="abc"
        ),
        build_probe_task("loud", over_ssh, ping="loud-answer"),
        build_probe_task("quiet", over_ssh, ping="quiet-answer", quiet=True),
        build_probe_task("hidden", {"register": "hidden"}, result={"_ansible_no_log": True, "value": "hidden-value"}),
        {"name": "registered", "debug": {"msg": "{{ hidden.value | upper }}"}},
        build_probe_task("no connection", persistent, result={"value": 1}),
        {"name": "connection", "ping": {}, **persistent},
    ]
    lookup_play = {
        "hosts": "a,b",
        "vars": {"sum": "{{ 1 + 1 }}"},
        "tasks": [{"import_tasks": "look.yml"} for _index in "12"],
    }
    plays = [{"hosts": "localhost", "tasks": tasks}, lookup_play, lookup_play]
    with contextlib.closing(Controller(directory)) as controller:
        controller.hosts |= dict.fromkeys("ab", controller.hosts["localhost"])
        run = controller.run_plays([{**play, "gather_facts": False} for play in plays], "-vvv")
    run.directory = directory
    return run


def test_execute_module_sends_its_file_through_transfer_data_and_the_file_is_removed(run):
    [path] = run["file"]["transferred"]
    assert run["file"]["ping"] == "cba"
    assert path.startswith(f"{run.directory}/tmp/")
    assert not os.path.exists(path)


def test_execute_module_starts_an_async_job(run):
    assert run["async"]["finished"]
    assert run["async"]["ping"] == "abc"  # the async job's result, which the action did not process


def test_play_context_no_log_suppresses_ssh_output(run):
    assert run["quiet"]["ping"] == "quiet-answer"[::-1]
    assert ('"ping": "loud-answer"' in run.output) == (
        CORE_VERSION < (2, 22)
    )  # later versions print no module output at -vvv
    assert '"ping": "quiet-answer"' not in run.output


def test_ansible_no_log_hides_a_result_that_is_still_registered(run):
    assert run["registered"]["msg"] == "HIDDEN-VALUE"
    assert "hidden-value" not in run.output


def test_requires_connection_false_skips_persistent_connection(run):
    assert run["no connection"]["value"] == 1
    assert [record["task"] for record in run.records if record["status"] != "ok"] == ["connection"]


def test_lookup_has_task_host_loader_and_templar(run):
    lookup_results = [
        (record["host"], record["result"]["ansible_facts"]["seen"])
        for record in run.records
        if record["task"] == "look"
    ]
    assert len(lookup_results) == 8
    for host, result in lookup_results:
        assert (result["host"], result["task"], result["directory"], result["templated"]) == (
            host,
            "look",
            str(run.directory),
            2,
        )


@pytest.mark.parametrize(("scope", "count"), [("import", 4), ("play", 2)])
def test_uuid_is_shared_by_hosts_and_unique_per_import_and_play(run, scope, count):
    lookup_results = [record["result"]["ansible_facts"]["seen"] for record in run.records if record["task"] == "look"]
    first, second = ({result[scope] for result in lookup_results if result["host"] == host} for host in "ab")
    assert first == second
    assert len(first) == count


def test_supports_async_controls_async_rejection():
    task, context = Task(), PlayContext()
    task.args, task.async_val = {}, 30
    action = KitAction(task, connection_loader.get("local", context), context, DataLoader(), None)
    action.execute_action = lambda _arguments: {"ran": True}
    assert action.run(task_vars={}) == {"ran": True}
    action._supports_async = False
    with pytest.raises(AnsibleActionFail, match="async"):
        action.run(task_vars={})


def test_variable_manager_copy_uses_injected_facts_and_hostvars():
    loader, inventory = DataLoader(), InventoryManager(DataLoader(), parse=False)
    inventory.add_host("a", "all")
    manager = VariableManager(loader, inventory)
    manager.set_host_facts("a", {"colour": "red"})
    host = manager._inventory.get_host("a")
    manager_copy = copy.copy(manager)
    manager_copy._fact_cache = {"a": {"colour": "blue"}}
    manager_copy._hostvars = HostVars(inventory, manager_copy, loader)
    assert manager._fact_cache.get("a") == manager.get_vars(host=host)["ansible_facts"] == {"colour": "red"}
    variables = manager_copy.get_vars(host=host)
    assert variables["ansible_facts"] == variables["hostvars"]["a"]["ansible_facts"] == {"colour": "blue"}


def test_cached_import_reuses_loaded_module():
    assert import_cached("_options.validation").KitError is KitError
