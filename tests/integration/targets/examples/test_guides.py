"""Runs the steps of the README and the guides over ssh against two API servers, and verifies them with kubectl."""

from __future__ import annotations

import re
import shlex

from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.example_environment import list_context_names, require_username
from ansible_collections.kubeconfig.kit.tests.support.example_runner import list_code_blocks
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed, wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import read_token
from ansible_collections.kubeconfig.kit.tests.support.interruptions import get_interruption_environment
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

pytestmark = needs_root
CONTEXTS = ("edge-a", "prod")


def find_missing_lines(run, expected_output):
    """Return the lines of `expected_output` that `run` did not print, ignoring timestamps."""

    def normalize_lines(text):
        return re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME", text).replace("/var/home", "/home").splitlines()

    return [line for line in normalize_lines(expected_output) if line not in normalize_lines(run.output)]


def find_command(page, prefix):
    [line] = [line for block in list_code_blocks(page, "sh") for line in block.splitlines() if line.startswith(prefix)]
    return shlex.split(line)


def test_readme_playbook_replaces_shared_credentials(example_runner, example_env):
    [playbook] = example_runner.list_playbooks("README.md")
    shared_playbook = re.sub(r" +distribute_grants:\n( +- .*\n)+|, person: ci, token_lifetime: 7d", "", playbook)
    example_runner.run(shared_playbook.replace("{host:", "{share: true, host:"))
    assert require_username(example_env.get_kubeconfig_path("ben"), "prod") == "kubernetes-admin"
    assert "stays valid" in example_runner.run(playbook, may_warn=True).output
    assert require_username(example_env.get_kubeconfig_path("ben"), "prod") == "system:serviceaccount:kit-platform:ben"
    assert is_allowed(example_env.get_kubeconfig_path("ana"), "delete nodes --context=edge-a")
    assert is_allowed(example_env.get_kubeconfig_path("ben"), "create pods --context=edge-a")
    assert not is_allowed(example_env.get_kubeconfig_path("ben"), "create pods --context=prod")


def test_fleet_guide_matches_output(example_runner, example_env):
    [playbook] = example_runner.list_playbooks("docs/fleet.md")
    preview, apply = example_runner.list_commands("docs/fleet.md")
    [expected_output] = list_code_blocks("docs/fleet.md", "text")
    example_runner.save_playbook("fleet.yml", playbook)
    assert find_missing_lines(example_runner.run_command(preview), expected_output) == []
    assert not example_env.find_kube_directories()
    assert find_missing_lines(example_runner.run_command(apply), expected_output) == []
    assert require_username(example_env.get_kubeconfig_path("ana"), "edge-a") == "edge-admin"
    assert list_context_names(example_env.get_kubeconfig_path("ben")) == ["analytics"]
    assert list_context_names(example_env.get_kubeconfig_path("cat").with_name("clusters") / "edge-a.yaml") == [
        "edge-a"
    ]


def test_access_guide_grants_renews_and_revokes(controller, example_runner, example_env):
    preview, apply = example_runner.list_commands("docs/access.md")
    [removal] = example_runner.list_playbooks("docs/access.md")
    changes, deadline = list_code_blocks("docs/access.md", "text")
    assert find_missing_lines(example_runner.run_command(preview), changes) == []
    assert not example_env.find_kube_directories()
    assert find_missing_lines(example_runner.run_command(apply), changes + deadline) == []
    assert {
        (host, person): list_context_names(example_env.get_kubeconfig_path(person, host))
        for host, person in example_env.find_kube_directories()
    } == {
        ("bastion", "ana"): ["edge-a", "prod"],
        ("bastion", "ben"): ["edge-a", "prod"],
        ("bastion", "cat"): ["edge-a", "prod"],
        ("bastion", "carl"): ["prod"],
        ("ana-laptop", "ana"): ["edge-a", "prod"],
        ("ben-laptop", "ben"): ["edge-a", "prod"],
        ("runner1", "runner"): ["prod"],
    }
    laptop, runner = (
        example_env.get_kubeconfig_path("ben", "ben-laptop"),
        example_env.get_kubeconfig_path("runner", "runner1"),
    )
    assert is_allowed(laptop, "create pods --context=edge-a")
    assert not is_allowed(laptop, "create pods -n=web --context=prod")

    before = read_token(runner)
    clock_environment = get_interruption_environment(controller) | {"TEST_SECONDS_AHEAD": str(4 * 86400)}
    assert [host for host, _task in example_runner.run_command(apply, environ=clock_environment).changed] == [
        "runner1.example.com"
    ]
    assert read_token(runner) != before
    assert require_username(runner, "prod") == "system:serviceaccount:kit-platform:ci"

    example_runner.run(removal, inventory="inventory", may_warn=True)
    assert wait_until_unauthorized(example_env.get_kubeconfig_path("cat"), context="prod")


def test_emergency_guide_revokes_tokens(controller, example_runner, example_env):
    def copy_kubeconfig(person):
        return write_file(controller.directory / person, example_env.get_kubeconfig_path(person).read_text())

    lost_laptop, leaked_token, offboarding, leaked_issuer = example_runner.list_commands("docs/emergency.md")
    example_runner.run("kubeconfig.kit.distribute", inventory="inventory")

    ben_copy = copy_kubeconfig("ben")
    example_runner.edit_file("inventory/hosts.yml", "    ben-laptop.example.com: {ansible_user: ben}\n", "")
    example_runner.run_command(lost_laptop)
    assert all(
        wait_until_unauthorized(example_env.get_kubeconfig_path("ben", "ben-laptop"), context=context)
        for context in CONTEXTS
    )
    assert example_env.get_kubeconfig_path("ben").read_text() == ben_copy.read_text()

    example_runner.run_command(leaked_token)
    assert all(wait_until_unauthorized(ben_copy, context=context) for context in CONTEXTS)
    assert is_allowed(example_env.get_kubeconfig_path("ben"), "list pods --context=prod")

    cat_copy = copy_kubeconfig("cat")
    run_kubectl(example_env.prod.admin, *find_command("docs/emergency.md", "kubectl")[1:])
    assert wait_until_unauthorized(cat_copy, context="prod")
    example_runner.edit_file("inventory/group_vars/all/teams.yml", "[ben, cat]", "[ben]")
    example_runner.run_command(offboarding)
    assert wait_until_unauthorized(cat_copy, context="edge-a")
    assert list_context_names(example_env.get_kubeconfig_path("cat")) == []

    stolen_copy = copy_kubeconfig("ana")
    untracked_token = run_kubectl(
        example_env.prod.admin, "create", "token", "ana", "--namespace=kit-platform"
    ).stdout.strip()
    run_kubectl(stolen_copy, "config", "set-credentials", "prod", f"--token={untracked_token}")
    example_runner.run_command(leaked_issuer)
    assert all(wait_until_unauthorized(stolen_copy, context=context) for context in CONTEXTS)
    assert is_allowed(example_env.get_kubeconfig_path("ana", "ana-laptop"), "delete nodes --context=prod")


def test_laptops_guide_tolerates_unreachable_target_but_not_source(example_runner, example_env):
    def make_host_unreachable(host):
        example_runner.host_variables[host] = example_runner.host_variables[host] | {
            "ansible_port": reserve_port(),
            "ansible_host": "127.0.0.1",
        }

    [playbook] = example_runner.list_playbooks("docs/laptops.md")
    make_host_unreachable("ana-laptop.example.com")
    example_runner.run(playbook, inventory="inventory")
    assert ("ana-laptop", "ana") not in example_env.find_kube_directories()
    assert (
        require_username(example_env.get_kubeconfig_path("ben", "ben-laptop"), "prod")
        == "system:serviceaccount:kit-platform:ben"
    )
    make_host_unreachable("prod-cp1.example.com")
    assert "prod-cp1" in example_runner.run(playbook, inventory="inventory", fails=True).failures["bastion.example.com"]


def test_automation_guide_uses_vault_encrypted_issuer(controller, example_runner, example_env):
    [job] = example_runner.list_commands("docs/automation.md")
    issuer = write_file(controller.directory / "files" / "prod.yaml", example_env.prod.admin.read_text())
    vault = {"ANSIBLE_VAULT_PASSWORD_FILE": str(write_file(controller.directory / "password", "a-password"))}
    controller.run_command("ansible-vault", "encrypt", issuer, environ=vault)
    example_runner.run_command(job, "merge-request", environ=vault | {"PROD_KUBECONFIG": "files/prod.yaml"})
    assert require_username(example_env.get_kubeconfig_path("ben"), "prod") == "system:serviceaccount:kit-platform:ben"


def test_review_guide_reports_admins_and_drift(controller, example_runner, example_env):
    review_command, audit_command = example_runner.list_commands("docs/review.md")
    example_runner.run_command(review_command)
    assert "kubeadm:cluster-admins" in (controller.directory / "review.html").read_text()
    write_file(controller.home / ".kube" / "config", example_env.prod.admin.read_text())
    local_review_command = find_command("docs/review.md", "ansible-playbook kubeconfig")
    assert "kubeadm:cluster-admins" in controller.run_command(*local_review_command).stdout

    example_runner.run("review/quarterly.yml", "-e", "quarter=2027-Q1", inventory="inventory")
    run_kubectl(
        example_env.prod.admin, "create", "rolebinding", "by-hand", "-n=web", "--clusterrole=admin", "--user=eve"
    )
    try:
        drift_run = example_runner.run("review/nightly.yml", inventory="inventory", fails=True)
    finally:
        run_kubectl(example_env.prod.admin, "delete", "rolebinding", "by-hand", "-n=web")
    assert "eve (user) on prod: gains admin" in drift_run.output
    example_runner.run("review/nightly.yml", inventory="inventory")

    write_file(example_env.get_kubeconfig_path("ana"), example_env.prod.generate_kubeadm_kubeconfig())
    example_env.hosts["bastion"].chown_home("ana")
    example_runner.run_command(audit_command)
    assert "kubernetes-admin" in (controller.directory / "audit.html").read_text()
