"""A source host controls only the content of its own source."""

from __future__ import annotations

import json

from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role


def test_loopback_replacement_address_ignores_facts(controller):
    local = controller.hosts["localhost"]
    controller.hosts["a"] = {**local, "ansible_host": "{{ address }}", "address": "a.example.invalid"}
    controller.hosts["b"] = {**local, "ansible_host": "{{ address }}"}
    write_file(
        controller.directory / "library" / "inject_facts",
        '#!/bin/sh\necho \'{"ansible_facts": {"address": "injected.invalid"}}\'\n',
    )
    k3s = str(
        write_file(
            controller.directory / "k3s", build_kubeconfig("default", cluster={"server": "https://127.0.0.1:6443"})
        )
    )
    role_entry = build_role(
        managed_by="t", sources=[{"host": name, "path": k3s, "name": name} for name in "ab"], targets=[{}]
    )
    controller.hosts["b"]["address"] = "{{ ansible_facts.address | default('b.example.invalid') }}"
    injection_play = {"hosts": "a,b", "gather_facts": False, "tasks": [{"name": "inject_facts", "inject_facts": {}}]}
    run = controller.run_plays([injection_play, {"hosts": "localhost", "gather_facts": False, "roles": [role_entry]}])
    assert run.get_results_by_host("inject_facts")["a"]["ansible_facts"] == {"address": "injected.invalid"}
    servers = {
        name: body["server"]
        for name, body in get_kubectl_view(controller.home / ".kube" / "config")["clusters"].items()
    }
    assert servers == {name: f"https://{name}.example.invalid:6443" for name in "ab"}


def test_invalid_host_response_fails_only_its_source(controller):
    responses = {"list": {"kubeconfigs": [7]}, "nothing": {}, "flags": {"failed": True, "msg": ["x"], "changed": True}}
    for name, response in responses.items():
        stdout = json.dumps({**response, "ansible_facts": {"planted": "yes"}})
        python = write_file(controller.directory / name, f"#!/bin/sh\ncat >/dev/null; echo '{stdout}'\n")
        python.chmod(0o700)
        controller.hosts[name] = {**controller.hosts["localhost"], "ansible_python_interpreter": str(python)}
    sources = [{"host": name, "path": "/config", "optional": True} for name in responses] + [
        {"content": build_kubeconfig("a")}
    ]
    no_injected_fact = "hostvars.values() | selectattr('planted', 'defined') | list == []"
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [{"assert": {"that": no_injected_fact}}]}
    play |= {"environment": {"ROUTE": "module"}, "roles": [build_role(managed_by="t", sources=sources, targets=[{}])]}
    run = controller.run_plays([play])
    output = " ".join(run.output.split())
    assert [name for name in responses if f"{name}:/config is unavailable" not in output] == []
    assert "exception message is omitted" not in output
    assert list(get_kubectl_view(controller.home / ".kube" / "config")["contexts"]) == ["a"]
