"""Grants with each inventory type and each variable source."""

from __future__ import annotations

import json
import textwrap

from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

PLAYBOOK = """
- hosts: localhost
  gather_facts: false
  tasks:
    - ansible.builtin.add_host: {name: added, who: fay}
- hosts: all
  gather_facts: false
  roles: [kubeconfig.kit.distribute]
"""
ACCESS_SPEC = r"""
distribute_grants:
  - people: ["{{ web }}", "{{ lookup('file', playbook_dir ~ '/names.txt') }}", "{{ extra }}", !unsafe fay]
    contexts: [prod]
    role: view
    kind: clusterrole
    reason: !unsafe "{{ not a template }}"
    until: 2099-03-31
distribute_targets: [{person: "{{ who }}", path: "{{ file }}"}]
distribute_token_lifetime: 2 weeks
"""
SCRIPT = """#!/bin/sh
echo '{"scripted": {"hosts": ["script"]}, "_meta": {"hostvars": {"script": {"who": "cat"}}}}'
"""
GENERATOR = """
plugin: ansible.builtin.generator
hosts: {name: "{{ kind }}", parents: [{name: generated}]}
layers: {kind: [plugin]}
"""


def test_all_inventory_types_and_variable_sources(project):
    password = ("--vault-password-file", project.write("password", "a password"))

    def run_vault(*arguments):
        return project.controller.run_command("ansible-vault", *arguments, *password).stdout

    def encrypt_string(text):
        block = run_vault("encrypt_string", text)
        return textwrap.indent(block[block.index("!vault") :].partition("Encryption")[0], "    ").strip()

    project.write("inventory/a.yml", "all: {hosts: {yaml: {who: !unsafe ana}, vaulted: {}}}")
    project.write("inventory/b", "[typed]\nini who=ben\n")
    project.write("inventory/c.sh", SCRIPT).chmod(0o755)
    project.write("inventory/d.yml", GENERATOR)
    project.write("inventory/group_vars/generated.yml", "who: dan")
    project.write("inventory/host_vars/vaulted.yml", f"who: {encrypt_string('eve')}")
    sources = f"distribute_sources:\n  - content: {encrypt_string(json.dumps(project.issuer))}"
    project.write("inventory/group_vars/all/access.yml", ACCESS_SPEC + sources)
    run_vault("encrypt", project.write("inventory/group_vars/all/teams.yml", "web: [ana, [ben]]"))
    project.write("names.txt", "\ufeffcat \r\n\r\ndan\r\n")

    project.run(PLAYBOOK, *password, "-e", "extra=eve")
    assert project.get_delivered_accounts() == {
        "yaml": "ana",
        "ini": "ben",
        "script": "cat",
        "plugin": "dan",
        "vaulted": "eve",
        "added": "fay",
    }
    project.run(PLAYBOOK, *password, "-e", '{"extra": []}', "--limit=ini")
    assert project.list_service_accounts() == ["ana", "ben", "cat", "dan", "fay"]


def test_similar_person_name_revokes_no_account(project):
    project.write("inventory/hosts.yml", "all: {hosts: {first: {who: ana}, second: {who: ben}}}")
    grants = [{"people": ["ana", "{{ typed }}"], "contexts": ["prod"], "role": "view"}]
    variables = build_role(grants=grants, targets=[{"person": "{{ who }}", "path": "{{ file }}"}])
    play = [{"hosts": "all", "gather_facts": False, "roles": [variables]}]
    project.run(play, "-e", "typed=ben")
    assert "also has 'ben'" in project.run(play, "-e", "typed=Ben", "--limit=first", fails=True).failures["first"]
    assert project.list_service_accounts() == ["ana", "ben"]


PROBE_ACTION_PLUGIN = """
from ansible.plugins.action import ActionBase
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.role_context import RoleContext

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        run = RoleContext(task_vars)
        hosts = {"inventory": sorted(run.get_inventory_hosts()), "run": sorted(run.get_play_hosts())}
        return {"play": task_vars["ansible_play_name"], "may_fail_later": run.may_fail_later(), **hosts}
"""


def test_failure_deferral_requires_unconditional_later_batch(project):
    project.write("inventory/hosts.yml", "all: {hosts: {a: {}, b: {}, c: {}}}")
    project.write("action_plugins/probe.py", PROBE_ACTION_PLUGIN)
    project.write("roles/probe/tasks/main.yml", "- import_tasks: inner.yml")
    project.write("roles/probe/tasks/inner.yml", "- probe:")
    named = {"name": "probe"}
    plays = {
        "roles": {"roles": ["probe"]},
        "imported": {"tasks": [{"import_role": named}]},
        "reversed": {"roles": ["probe"], "order": "reverse_inventory"},
        "one batch": {"roles": ["probe"], "serial": 2},
        "condition": {"roles": [{"role": "probe", "when": "true"}]},
        "block": {"tasks": [{"block": [{"import_role": named}], "when": "true"}]},
        "included": {"tasks": [{"include_role": named}]},
    }
    playbook = [
        {"name": name, "hosts": "all", "gather_facts": False, "serial": 1, **play} for name, play in plays.items()
    ]
    records = [record for record in project.run(playbook, "--limit=a,b").records if "play" in record["result"]]
    assert len(records) == 2 * len(plays)
    deferring_hosts = {
        record["result"]["play"]: record["host"] for record in records if record["result"]["may_fail_later"]
    }
    assert deferring_hosts == {"roles": "a", "imported": "a", "reversed": "b"}
    assert (records[0]["result"]["inventory"], records[0]["result"]["run"]) == (["a", "b", "c"], ["a", "b"])
