"""The lookup reads the `environment` of a task that runs on the controller."""

from __future__ import annotations

import json
import os

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import V1, build_exec_credential

CONTEXT = "{{ lookup('kubeconfig.kit.credentials').context }}"
TOKEN = "{{ lookup('kubeconfig.kit.credentials').token }}"
PATH = "{{ lookup('kubeconfig.kit.credentials', format='path') }}"
STAGING = {"KUBECONFIG": "staging.yaml"}


@pytest.fixture(autouse=True)
def write_kubeconfigs(controller):
    write_file(controller.home / ".kube/config", build_kubeconfig("production"))
    write_file(controller.directory / "other-home/.kube/config", build_kubeconfig("other-home"))
    for name in ("staging", "block", "task", "shell"):
        write_file(controller.directory / f"{name}.yaml", build_kubeconfig(name))


def create_case(name, expected, expression=CONTEXT, **keywords):
    """Return a task that fails unless `expression` evaluates to `expected`."""
    return {
        "name": name,
        "debug": {"msg": expression},
        "register": "result",
        "failed_when": f"result.msg != {expected!r}",
        **keywords,
    }


def run_cases(controller, cases, **keywords):
    run = controller.run_tasks(cases, **keywords)
    assert len(run.records) >= len(cases)
    assert run.failures == {}
    assert "WARNING" not in run.output
    return run


def test_environment_precedence_and_templating(controller):
    block = [create_case("block", "block"), create_case("task", "task", environment={"KUBECONFIG": "task.yaml"})]
    home = {"KUBECONFIG": "", "HOME": str(controller.directory / "other-home")}
    controller.hosts["localhost"]["host_context"] = CONTEXT
    cases = [
        create_case("play", "staging"),
        {"block": block, "environment": {"KUBECONFIG": "block.yaml"}},
        create_case("vars", "staging", "{{ context }}", vars={"context": CONTEXT}),
        create_case("hostvars", "staging", "{{ hostvars.localhost.host_context }}"),
        create_case("defaults", "staging", module_defaults={"debug": {"msg": CONTEXT}}) | {"debug": {}},
        create_case("empty", "production", environment={"KUBECONFIG": ""}),
        create_case("omit", "staging", environment={"KUBECONFIG": "{{ omit }}"}),
        create_case("list", "task", environment={"KUBECONFIG": "missing.yaml:task.yaml:block.yaml"}),
        create_case("home", "other-home", environment=home),
        create_case("core", "task", environment={"K8S_AUTH_KUBECONFIG": "task.yaml"}),
        create_case("api key", "task-token", TOKEN, environment={"K8S_AUTH_API_KEY": "task-token"}),
        create_case("restored", "staging shell.yaml", CONTEXT + " {{ lookup('env', 'KUBECONFIG') }}"),
        create_case("item", "task", environment={"KUBECONFIG": "{{ item }}.yaml"}, loop=["task"]),
        create_case("loop", "staging", "{{ item }}", environment={"KUBECONFIG": "{{ item }}"}, loop=[CONTEXT]),
    ]
    run_cases(controller, cases, environment=STAGING, environ={"KUBECONFIG": "shell.yaml"})


def test_environment_value_calling_lookup_is_skipped(controller):
    variables = {"path": PATH, "mapping": {"KUBECONFIG": "task.yaml", "CONTEXT": CONTEXT}}
    warning = "{{ lookup('kubeconfig.kit.credentials', format='path', errors='warn') }}"
    cases = [
        create_case("direct", "staging", environment={"KUBECONFIG": PATH}),
        create_case("indirect", "staging", environment={"KUBECONFIG": "{{ path }}"}),
        create_case("errors", "staging", environment={"KUBECONFIG": warning}),
        create_case("mapping", "task", environment="{{ mapping }}"),
        {"name": "kubectl", "command": "kubectl config current-context", "environment": {"KUBECONFIG": PATH}},
    ]
    assert run_cases(controller, cases, environment=STAGING, vars=variables)["kubectl"]["stdout"] == "staging"


@pytest.mark.parametrize("is_implicit", [False, True])
def test_environment_applies_only_to_local_connection(controller, is_implicit):
    # `debug` opens no connection, so the remote host needs no sshd.
    controller.hosts = {"remote": {"ansible_host": "127.0.0.1"}, **({} if is_implicit else controller.hosts)}
    cases = [
        create_case("remote", "production"),
        create_case("delegated", "staging", delegate_to="localhost"),
        create_case("delegated loop", "staging", "{{ item }}", delegate_to="localhost", loop=[CONTEXT]),
        create_case("delegated to item", "staging", delegate_to="{{ item }}", loop=["localhost"]),
        create_case("omitted delegate", "production", delegate_to="{{ omit }}"),
        create_case("keyword", "staging", connection="ansible.builtin.local"),
        create_case("keyword loop", "staging", "{{ item }}", connection="local", loop=[CONTEXT]),
    ]
    run_cases(controller, cases, hosts="remote", environment=STAGING)
    cases = [create_case("local", "staging"), create_case("delegated", "production", delegate_to="remote")]
    run_cases(controller, cases, environment=STAGING)


def test_lookup_in_environment_works_during_fact_gathering(controller):
    environment = {**STAGING, "CONTEXT": CONTEXT, "PATH": "{{ ansible_env.PATH }}"}
    run = controller.run_tasks([], gather_facts=True, gather_subset=["!all", "!min", "env"], environment=environment)
    assert run["Gathering Facts"]["ansible_facts"]["ansible_env"]["CONTEXT"] == "staging"


def test_exec_plugin_receives_task_environment(controller):
    script = f"#!/bin/sh\ncat <<END\n{json.dumps(build_exec_credential(token='$PROFILE-$REGION-$ACCOUNT'))}\nEND\n"
    write_file(controller.directory / "bin/task-plugin", script).chmod(0o700)
    entry = {"apiVersion": V1, "interactiveMode": "Never", "command": "task-plugin"}
    entry["env"] = [{"name": "ACCOUNT", "value": "entry"}]
    write_file(controller.home / ".kube/config", build_kubeconfig("production", {"exec": entry}))
    environment = {"PATH": f"{controller.directory}/bin:{os.environ['PATH']}", "PROFILE": "task", "ACCOUNT": "task"}
    cases = [create_case("exec", "task-shell-entry", TOKEN, environment=environment)]
    run_cases(controller, cases, vars={"kubeconfig_allow_exec": True}, environ={"PROFILE": "shell", "REGION": "shell"})


def test_module_defaults_resolve_kubeconfig_from_playbook_directory(controller, api):
    write_file(
        controller.directory / "plays/staging.yaml",
        build_kubeconfig("staging", {"token": api.tokens["inline"]}, api.cluster),
    )
    write_file(
        controller.home / ".kube/config", build_kubeconfig("production", {"token": api.tokens["other"]}, api.cluster)
    )
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "metadata": {"generateName": "x"}}
    task = {"kubernetes.core.k8s": {"definition": review}}
    defaults = {"group/kubernetes.core.k8s": "{{ lookup('kubeconfig.kit.credentials', format='k8s') }}"}
    tasks = [{"name": "plain", **task}, {"name": "defaults", "module_defaults": defaults, **task}]
    play = {"hosts": "localhost", "gather_facts": False, "environment": STAGING, "tasks": tasks}
    run = controller.run_playbook(write_file(controller.directory / "plays/playbook.yml", [play]))
    for name in ("plain", "defaults"):
        assert run[name]["result"]["status"]["userInfo"]["username"] == "inline"
