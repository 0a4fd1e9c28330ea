"""Runs the multi-host examples over ssh against two API servers, and verifies the results with kubectl."""

from __future__ import annotations

import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import get_fingerprint, write_file
from ansible_collections.kubeconfig.kit.tests.support.example_environment import list_context_names, require_username
from ansible_collections.kubeconfig.kit.tests.support.example_runner import EXAMPLES
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed, wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

pytestmark = needs_root


def test_k3s_example_installs_contexts_on_controller(controller, example_runner, example_env):
    example_runner.run("k3s.yml")
    kubeconfig_path = controller.home / ".kube" / "config"
    assert [require_username(kubeconfig_path, name) for name in ("edge-a", "edge-b")] == ["edge-admin", "edge-admin"]
    assert not example_env.find_kube_directories()


def test_kubeadm_rke2_and_eks_examples_grant_access(example_runner, example_env):
    example_runner.run("kubeadm.yml")
    example_runner.run("rke2.yml", "-e", f"core_load_balancer={example_env.edge.address}")
    example_runner.run("eks.yml")
    ana, ben, cat = map(example_env.get_kubeconfig_path, ("ana", "ben", "cat"))
    assert list(map(list_context_names, (ana, ben, cat))) == [
        ["analytics", "prod"],
        ["analytics", "core", "prod"],
        ["core"],
    ]
    assert require_username(ana, "prod") == "system:serviceaccount:kit-kubeadm:ana"
    assert is_allowed(ana, "delete nodes --context=prod")
    assert is_allowed(ben, "list pods -A --context=prod")
    assert not is_allowed(ben, "create pods --context=prod")
    assert is_allowed(cat, "create pods --context=core")
    assert not is_allowed(cat, "list pods -A --context=core")
    assert get_kubectl_view(ben)["users"]["analytics"]["exec"]["command"] == "aws"
    assert not any("client-key" in path.read_text() for path in (ana, ben, cat))


def test_offboarding_example_revokes_onboarded_person(controller, example_runner, example_env):
    example_runner.run("onboarding.yml")
    carl_copy = write_file(controller.directory / "carls-copy", example_env.get_kubeconfig_path("carl").read_text())
    assert list_context_names(carl_copy) == ["edge-a"]
    assert is_allowed(carl_copy, "create deployments --context=edge-a")
    ana_fingerprint = get_fingerprint(example_env.get_kubeconfig_path("ana"))
    example_runner.run("offboarding.yml")
    assert wait_until_unauthorized(carl_copy, context="edge-a")
    assert list_context_names(example_env.get_kubeconfig_path("carl")) == []
    assert get_fingerprint(example_env.get_kubeconfig_path("ana")) == ana_fingerprint
    assert is_allowed(example_env.get_kubeconfig_path("ana"), "delete nodes --context=edge-a")


def test_ci_runner_example_grants_namespaced_access(example_runner, example_env):
    example_runner.run("ci-runner.yml", "--check", "--diff")
    assert not example_env.find_kube_directories()
    example_runner.run("ci-runner.yml")
    runner = example_env.get_kubeconfig_path("runner", "runner1")
    assert require_username(runner, "prod") == "system:serviceaccount:kit-ci:deployer"
    assert is_allowed(runner, "create deployments --context=prod")
    assert not is_allowed(runner, "list pods -n=default --context=prod")


def test_teams_example_installs_contexts_per_person(example_runner, example_env):
    sources = [{"path": str(EXAMPLES / "files" / "eks.yaml"), "name": "otter"}]
    previous_role = build_role(managed_by="team", sources=sources, targets=[{"owner": "ana"}, {"owner": "carl"}])
    example_runner.run(yaml.safe_dump([{"hosts": "bastion", "gather_facts": False, "roles": [previous_role]}]))
    run_kubectl(example_env.get_kubeconfig_path("ana"), "config", "set-context", "otter", "--namespace=reports")
    example_runner.run("teams.yml")
    for person in ("ana", "ben"):
        assert list_context_names(example_env.get_kubeconfig_path(person)) == ["analytics", "dev", "prod", "staging"]
        assert (
            get_kubectl_view(example_env.get_kubeconfig_path(person))["users"]["prod"]["token"]
            == f"example-token-of-{person}"
        )
    ana_config = get_kubectl_view(example_env.get_kubeconfig_path("ana"))
    assert (ana_config["current-context"], ana_config["contexts"]["analytics"]["namespace"]) == ("analytics", "reports")
    cat_contexts = {
        path.name: list_context_names(path)
        for path in example_env.get_kubeconfig_path("cat").with_name("clusters").iterdir()
    }
    assert cat_contexts == {f"{name}.yaml": [name] for name in ("analytics", "dev", "staging")}
    assert list_context_names(example_env.get_kubeconfig_path("carl")) == []


def test_audit_example_fails_on_admin_certificate(example_runner, example_env):
    [playbook] = example_runner.list_playbooks("docs/reference/audit.md")
    example_runner.run(playbook)
    write_file(example_env.get_kubeconfig_path("ana"), example_env.prod.generate_kubeadm_kubeconfig())
    example_env.hosts["bastion"].chown_home("ana")
    assert list(example_runner.run(playbook, fails=True).failures) == ["bastion"]
