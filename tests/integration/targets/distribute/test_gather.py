"""When the role reads sources, and what its gather and write tasks print and store."""

from __future__ import annotations

import json

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

GATHER, WRITE = "Gather the sources", "Write the kubeconfigs"
HOSTS = ["h1", "h2", "h3", "h4"]


@pytest.fixture(name="sources")
def sources_fixture(controller):
    controller.hosts |= {name: dict(controller.hosts["localhost"]) for name in HOSTS}
    controller.groups = {"targets": HOSTS}
    paths = [str(write_file(controller.directory / f"source-{name}", build_kubeconfig(name))) for name in "abc"]
    return [{"path": paths[0]}, *({"host": "localhost", "path": path} for path in paths[1:])]


def build_role_entry(sources, **keys):
    return build_role(managed_by="t", sources=sources, targets=[{"path": "~/{{ inventory_hostname }}"}]) | keys


def build_include_task(sources, **keys):
    variables = build_role_entry(sources)
    return {"include_role": {"name": variables.pop("role")}, "vars": variables, **keys}


def build_rotation_task(controller, token, **keys):
    content = json.dumps(build_kubeconfig("a", {"token": token}))
    return {"copy": {"dest": str(controller.directory / "source-a"), "content": content, "mode": "0600"}, **keys}


def list_tokens(controller):
    return [get_kubectl_view(controller.home / host)["users"]["a"]["token"] for host in HOSTS]


def list_read_sources(run):
    items = [item for record in run.records if record["task"] == GATHER for item in record["result"]["results"]]
    return sorted(item["distribute_read"]["source"]["label"].rpartition("-")[2] for item in items)


@pytest.mark.parametrize("keywords", [{}, {"strategy": "free"}, {"serial": 2}], ids=["linear", "free", "serial"])
@pytest.mark.parametrize("invocation", ["roles", "nested include"])
def test_sources_are_read_once(controller, sources, keywords, invocation):
    if invocation == "roles":
        run = controller.run_tasks([], hosts="targets", roles=[build_role_entry(sources)], **keywords)
    else:
        write_file(controller.directory / "inner.yml", [build_include_task(sources)])
        run = controller.run_tasks([{"include_tasks": "inner.yml"}], hosts="targets", **keywords)
    assert list_read_sources(run) == ["a", "b", "c"]
    assert all(list(get_kubectl_view(controller.home / host)["contexts"]) == ["a", "b", "c"] for host in HOSTS)
    assert f"(item=localhost:{sources[1]['path']})" in run.output
    assert "censored" not in run.output
    assert "WARNING" not in run.output


def test_sources_are_reread_per_play_task_and_loop_item(controller, sources):
    def build_play(*tasks, **keywords):
        return {"hosts": "targets", "gather_facts": False, "tasks": list(tasks), **keywords}

    controller.run_plays(
        [
            build_play(build_rotation_task(controller, "one", run_once=True), roles=[build_role_entry(sources)]),
            build_play(roles=[build_role_entry(sources)]),
        ]
    )
    assert list_tokens(controller) == ["one"] * 4

    is_first_host, is_other_host = "inventory_hostname == 'h1'", "inventory_hostname != 'h1'"
    controller.run_plays(
        [
            build_play(
                build_include_task(sources, when=is_first_host),
                build_rotation_task(controller, "two", run_once=True),
                build_include_task(sources, when=is_other_host),
            )
        ]
    )
    assert list_tokens(controller) == ["one", "two", "two", "two"]

    write_file(
        controller.directory / "inner.yml",
        [build_rotation_task(controller, "{{ item }}", run_once=True), build_include_task(sources)],
    )
    controller.run_plays([build_play({"include_tasks": "inner.yml", "loop": ["three", "four"]})])
    assert list_tokens(controller) == ["four"] * 4


def test_unavailable_source_of_one_host_fails_all_hosts(controller, sources):
    for host in HOSTS:
        controller.hosts[host]["listed"] = sources + ([{"path": "gone"}] if host == "h4" else [])
    run = controller.run_tasks([], hosts="targets", roles=[build_role_entry("{{ listed }}")], fails=True)
    assert [host for host in HOSTS if "gone is unavailable" in run.failures[host]] == HOSTS
    assert not any((controller.home / host).exists() for host in HOSTS)


def test_unreachable_target_has_summary_and_unreachable_source_has_hint(controller, sources):
    controller.hosts["h2"] = {"ansible_host": "127.0.0.1", "ansible_port": reserve_port()}
    controller.hosts["h2"]["ansible_ssh_common_args"] = "-F /dev/null"
    show = {"name": "show", "debug": {"var": "hostvars.h2.distribute_result.summary"}}
    plays = [
        {"hosts": "h1,h2", "gather_facts": False, "roles": [build_role_entry(sources)]},
        {"hosts": "localhost", "gather_facts": False, "tasks": [show], "roles": []},
        {"hosts": "h3", "gather_facts": False, "roles": [build_role_entry([{"host": "h2", "path": "/x"}])]},
    ]
    run = controller.run_plays(plays, fails=True)
    [line] = run["show"]["hostvars.h2.distribute_result.summary"]
    assert line.startswith("unreachable")
    assert "set optional: true" in run.failures["h3"]


def test_gathered_credentials_are_absent_from_variables_and_plaintext_files(controller, sources):
    directory = "~/.ansible/tmp/*/kubeconfig.kit"
    search = f"grep -rl -e token-of -e dG9rZW4tb2 -e Rva2VuLW9m -e b2tlbi1vZ {directory}; ls {directory}/*.lock"
    tasks = [{"name": "files", "shell": search}, {"name": "variables", "debug": {"var": "hostvars.h1"}}]
    run = controller.run_tasks(tasks, hosts="h1", roles=[build_role_entry(sources)])
    assert [line.rpartition(".")[2] for line in run["files"]["stdout_lines"]] == ["lock"] * 3
    assert "distribute_result" in run["variables"]["hostvars.h1"]
    assert "token-of" not in run.output


def test_per_target_sources_may_share_context_name(controller, route):
    targets = [
        {
            "path": f"~/{person}",
            "sources": [{"content": build_kubeconfig("default", {"token": person}), "name": "prod"}],
        }
        for person in ("ana", "ben")
    ]
    roles = [build_role(managed_by="t", sources=[{"content": build_kubeconfig("common")}], targets=targets)]
    run = controller.run_tasks([], roles=roles, **route)
    for person in ("ana", "ben"):
        users = get_kubectl_view(controller.home / person)["users"]
        assert {name: user["token"] for name, user in users.items()} == {"common": "token-of-common", "prod": person}
    assert len(run.output.splitlines()) < 20
    assert controller.run_tasks([], roles=[build_role(managed_by="t", targets=targets)], **route).changed
    assert list(get_kubectl_view(controller.home / "ana")["users"]) == ["prod"]
