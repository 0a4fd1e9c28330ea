"""The role and its playbook, with sources on the controller."""

from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.documents import SAMPLES, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

K3S = {"path": str(SAMPLES / "k3s.yaml")}


def test_playbook_writes_usable_kubeconfigs(controller, api):
    write_file(controller.directory / "admin.conf", api.generate_kubeadm_kubeconfig())
    write_file(
        controller.directory / "files" / "k3s.yaml", api.build_k3s_kubeconfig(api.build_certificate_user("certified"))
    )
    vaulted = write_file(controller.directory / "token.yaml", api.build_k3s_kubeconfig({"token": api.tokens["inline"]}))
    password = ["--vault-password-file", write_file(controller.directory / "password", "word")]
    controller.run_command("ansible-vault", "encrypt", vaulted, *password)
    names = {"admin.conf": "kubeadm", "k3s.yaml": "k3s", "token.yaml": "token"}
    variables = {
        "distribute_hosts": "localhost",
        "distribute_managed_by": "test",
        "distribute_sources": [{"path": path, "name": name} for path, name in names.items()],
    }
    arguments = ["-e", f"@{write_file(controller.directory / 'variables.yml', variables)}", *password]
    assert controller.run_playbook("kubeconfig.kit.distribute", *arguments).changed
    path = controller.home / ".kube" / "config"
    assert [get_user_info(path, "--context", name)["username"] for name in names.values()] == [
        "kubernetes-admin",
        "certified",
        "inline",
    ]
    assert not controller.run_playbook("kubeconfig.kit.distribute", *arguments).changed


def test_multiple_sets_share_file_and_report_separately(controller, route):
    def build_plays(first_sources):
        roles = [
            build_role(managed_by="first", sources=first_sources),
            build_role(managed_by="second", sources=[{"content": build_kubeconfig("b")}]),
        ]
        show = [{"name": "result", "debug": {"var": "distribute_result.targets[0].added.contexts"}}]
        return [{"hosts": "localhost", "gather_facts": False, "roles": roles, "tasks": show, **route}]

    path = controller.home / ".kube" / "config"
    run = controller.run_plays(build_plays([{"content": build_kubeconfig("a")}]))
    assert run["result"]["distribute_result.targets[0].added.contexts"] == ["b"]
    assert f"{path}: added a" in run.output
    assert (
        f"{path}: added c; removed a" in controller.run_plays(build_plays([{"content": build_kubeconfig("c")}])).output
    )
    assert list(get_kubectl_view(path)["contexts"]) == ["b", "c"]


def test_missing_optional_remote_source_changes_nothing(controller, route):
    source = write_file(controller.directory / "source", build_kubeconfig("a"))
    roles = [build_role(managed_by="t", sources=[{"path": str(source), "remote_src": True, "optional": True}])]
    assert controller.run_tasks([], roles=roles, **route).changed
    source.unlink()
    run = controller.run_tasks([], roles=roles, **route)
    assert (run.changed, "It is optional" in run.output) == ([], True)


def test_invalid_target_does_not_block_other_targets(controller, route):
    write_file(controller.home / "broken", "[")
    targets = [{"path": "~/broken"}, {"path": "~/good"}, {"owner": "no-such-account", "state": "absent"}]
    run = controller.run_tasks(
        [], roles=[build_role(managed_by="t", sources=[K3S], targets=targets)], fails=True, **route
    )
    assert "broken is not valid YAML" in run.failures["localhost"]
    assert list(get_kubectl_view(controller.home / "good")["contexts"]) == ["default"]
