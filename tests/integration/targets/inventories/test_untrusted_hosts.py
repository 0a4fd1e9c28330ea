"""Facts that hosts supply: gathered, returned by a module, or cached."""

from __future__ import annotations

import json
import sys

FACT_MODULE = """#!/bin/sh
# WANT_JSON
echo '{"ansible_facts": FACTS}'
"""
# An interpreter wrapper that adds facts to every module result.
FACT_INJECTING_INTERPRETER = """#!/bin/sh
PYTHON "$@" | sed 's/^{/{"ansible_facts": {"planted": 1}, /'
"""


def build_access_spec(*person_names):
    return {"distribute_grants": [{"people": list(person_names), "contexts": ["prod"], "role": "view"}]}


def test_facts_cannot_obtain_token_or_delay_revocation(project):
    stolen = [{"person": "ana", "path": str(project.controller.directory / "out" / "stolen")}]
    forged_facts = {
        "shadow": {"who": "ana"},
        "targets": {"distribute_targets": stolen},
        "grants": build_access_spec("mallory"),
        "loop": {"distribute_read": {"source": {"path": "/etc/passwd", "label": "x"}}},
        "name": {"inventory_hostname": "honest"},
    }
    hosts = {name: {"who": "ben"} for name in forged_facts} | {
        "gathered": {"who": "{{ ansible_local.kit.who | default('ben') }}"},
        "honest": {"who": "ana"},
        "copied": {"who": "ben"},
    }
    project.write("inventory/hosts.yml", {"all": {"hosts": hosts}})
    targets = {"distribute_targets": [{"person": "{{ who }}", "path": "{{ file }}"}]}
    project.write("inventory/group_vars/all/targets.yml", targets)
    project.write("inventory/group_vars/all/access.yml", build_access_spec("ana", "ben", "cat"))
    project.write("facts.d/kit.fact", json.dumps({"who": "ana"}))
    for name, facts in forged_facts.items():
        project.write(f"library/forge_{name}", FACT_MODULE.replace("FACTS", json.dumps(facts)))
    forging_plays = [{"hosts": name, "gather_facts": False, "tasks": [{f"forge_{name}": {}}]} for name in forged_facts]
    copy_task = {
        "set_fact": {"who": "{{ ansible_local.kit.who }}", "cacheable": True},
        "when": "inventory_hostname == 'copied'",
    }
    gather_play = {
        "hosts": "gathered,copied",
        "fact_path": str(project.controller.directory / "facts.d"),
        "tasks": [copy_task],
    }
    distribute_play = {"hosts": "all", "gather_facts": False, "roles": ["kubeconfig.kit.distribute"]}
    cache = {
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(project.controller.directory / "cache"),
    }

    run = project.run([*forging_plays, gather_play, distribute_play], environ=cache, fails=True)
    assert run.failures.keys() == {*forged_facts, "gathered"}
    assert "reads who, which is a fact of shadow" in run.failures["shadow"]
    assert project.get_delivered_accounts() == {"honest": "ana", "copied": "ana"}

    project.write("inventory/group_vars/all/access.yml", build_access_spec("ana", "ben"))
    run = project.run([distribute_play], "--limit=grants", environ=cache, fails=True)
    assert "reads distribute_grants, which is a fact of grants" in run.failures["grants"]
    assert project.list_service_accounts() == ["ana", "ben"]


def test_collection_task_results_set_no_facts(project):
    python = project.write("python", FACT_INJECTING_INTERPRETER.replace("PYTHON", sys.executable))
    python.chmod(0o755)
    project.write("inventory/hosts.yml", "all: {hosts: {untrusted: {}}}")
    variables = {**build_access_spec("ana"), "distribute_targets": [{"person": "ana", "path": "{{ file }}"}]}
    tasks = [
        {"kubeconfig.kit.info": {"path": "{{ file }}"}},
        {"kubeconfig.kit.context": {"path": "{{ file }}", "name": "prod", "namespace": "web"}},
        {"assert": {"that": "planted is undefined"}},
        {"ping": {}},
        {"assert": {"that": "planted is defined"}},
    ]
    play = {"hosts": "all", "gather_facts": False, "environment": {"ROUTE": "module"}, "tasks": tasks}
    project.run(
        [
            {
                **play,
                "vars": {**variables, "ansible_python_interpreter": str(python)},
                "roles": ["kubeconfig.kit.distribute"],
            }
        ]
    )
    assert project.get_delivered_accounts() == {"untrusted": "ana"}
