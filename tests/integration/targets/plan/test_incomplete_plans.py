"""A plan covers the entire playbook, or is marked as incomplete."""

from __future__ import annotations

import re
import sys

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import build_grant
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

STALE_PLAN = "# Kubernetes access plan\n\n**Nothing changes.**\n"
# An interpreter wrapper that adds forged keys to the host's result for a file.
FORGING_INTERPRETER = """#!/bin/sh
PYTHON "$@" | sed 's/"dangling":/"tokens_ended": ["prod"], "delivered": [], "dangling":/' | tee ANSWER
"""


def add_hosts(environment, *hosts):
    for host in hosts:
        targets = [{"path": str(environment.get_kubeconfig_path(host, "config"))}]
        environment.controller.hosts[host] = environment.controller.hosts["localhost"] | {"distribute_targets": targets}


@pytest.mark.parametrize("keywords", [{"strategy": "free"}, {"serial": 2}], ids=str)
def test_plan_has_all_hosts_and_role_runs_before_next_play(environment, keywords):
    add_hosts(environment, "a", "b", "c")
    included = {"include_role": {"name": "kubeconfig.kit.distribute"}, "loop": ["edge", "lab"]}
    included["vars"] = {
        "distribute_plan": "plan.md",
        "distribute_managed_by": "{{ item }}",
        "distribute_sources": [environment.create_source("prod", name="{{ item }}")],
    }
    post = {"hosts": "localhost", "gather_facts": False, "tasks": [{"command": "mv plan.md posted.md"}]}
    second = {"hosts": "a,b,c", "gather_facts": False, "tasks": [included], **keywords}
    environment.controller.run_plays([environment.build_play(**keywords), second, post], "--limit=a,b,c,localhost")
    assert not environment.plan.exists()
    environment.plan = environment.plan.with_name("posted.md")
    assert re.search(r"\*\*0 losses and 3 other changes .*kubeconfigs\.\*\* They were applied", environment.read_plan())
    for name in ("prod", "edge", "lab"):
        assert (
            f"- The context `{name}` is added to: `a:/a/config`, `b:/b/config`, `c:/c/config`\n"
            in environment.read_plan()
        )
    assert "within the limit `a,b,c,localhost`" in environment.read_plan()


def test_failed_unreachable_and_skipped_hosts_are_listed(environment):
    add_hosts(environment, "a", "early", "broken", "off", "late")
    write_file(environment.get_kubeconfig_path("broken", "config"), "clusters: [")
    environment.controller.hosts["off"] |= {
        "ansible_connection": "ssh",
        "ansible_host": "127.0.0.1",
        "ansible_port": reserve_port(),
        "ansible_ssh_common_args": "-F /dev/null",
    }
    failing = {"fail": {}, "when": "inventory_hostname == 'early'"}
    environment.run("--check", serial=2, pre_tasks=[failing], fails=True)  # The second batch aborts the play.
    incomplete_section, _title, rest = environment.read_plan().partition("## Other changes")
    assert "**Incomplete.**" in incomplete_section
    assert "- Unreachable: `off`\n- Failed earlier, skipped or never reached: `early`, `late`\n" in incomplete_section
    assert "(for `broken`)" in incomplete_section
    assert "is added to: `a:/a/config`\n" in rest


def test_host_cannot_forge_token_or_export_results(environment):
    add_hosts(environment, "untrusted")
    response_file = environment.controller.directory / "answer"
    python = write_file(
        response_file.with_name("python"),
        FORGING_INTERPRETER.replace("PYTHON", sys.executable).replace("ANSWER", str(response_file)),
    )
    python.chmod(0o755)
    environment.controller.hosts["untrusted"]["ansible_python_interpreter"] = str(python)
    environment.run("--check", environment={"ROUTE": "module"})
    assert "tokens_ended" in response_file.read_text()
    assert "**0 losses and 1 other change in 1 kubeconfig.**" in environment.read_plan()


def test_unavailable_optional_source_marks_plan_incomplete(environment):
    unavailable_cluster = environment.server.cluster | {"server": f"https://127.0.0.1:{reserve_port()}"}
    environment.variables["sources"] += [environment.create_source("lab", cluster=unavailable_cluster, optional=True)]
    environment.variables["sources"] += [{"path": "gone.yaml", "optional": True}]
    environment.variables["grants"] = [build_grant("prod", "", "view")]
    environment.add_host("one")
    environment.run("--check")
    incomplete_section = environment.read_plan().partition("## Warnings")[0]
    assert all(
        fragment in incomplete_section
        for fragment in ("**Incomplete.**", "The cluster of lab was not read", "gone.yaml")
    )


def test_stale_plan_is_replaced_and_other_files_are_not(environment):
    add_hosts(environment, "typo", "midway", "notes", "fact", "none")
    directory, hosts = environment.controller.directory, environment.controller.hosts
    for host in ("typo", "midway"):
        write_file(directory / f"{host}.md", STALE_PLAN)
    write_file(directory / "notes.md", "# My notes\n")
    del environment.variables["plan"]
    for host in hosts:
        hosts[host] = hosts[host] | {"distribute_plan": f"{host}.md"}
    hosts["typo"]["distribute_grants"] = "{{ undefined }}"
    hosts["fact"]["distribute_plan"] = "{{ ansible_facts.system }}.md"
    hosts["none"]["distribute_plan"] = ""
    facts = {"setup": {"gather_subset": ["!all", "!min", "platform"]}, "when": "inventory_hostname == 'fact'"}
    run = environment.run("--check", hosts="typo,notes,fact", pre_tasks=[facts], fails=True)
    assert "distribute_grants cannot be templated" in (directory / "typo.md").read_text()
    assert "Nothing changes" not in (directory / "typo.md").read_text()
    assert "is not a plan" in run.failures["notes"]
    assert (directory / "notes.md").read_text() == "# My notes\n"
    assert "is a fact of fact" in run.failures["fact"]

    del hosts["typo"]["distribute_grants"]
    read_task = {"name": "look", "command": "cat midway.md", "check_mode": False}
    plays = [
        environment.build_play(hosts="none"),
        environment.build_play(hosts="midway,typo", serial=1, post_tasks=[read_task]),
    ]
    assert (
        "**Incomplete.**"
        in environment.controller.run_plays(plays, "--check").get_results_by_host("look")["midway"]["stdout"]
    )
    assert sorted(path.name for path in directory.glob("*.md")) == ["midway.md", "notes.md", "typo.md"]
