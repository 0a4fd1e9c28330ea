"""Runs every plugin's EXAMPLES, and the examples that need no other host."""

from __future__ import annotations

import json
import re
import shutil
import sys

import pytest
import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    ROOT,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.example_environment import remove_sets
from ansible_collections.kubeconfig.kit.tests.support.example_runner import (
    EXAMPLES,
    PAGES,
    find_example_blocks,
    list_playbook_blocks,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info, run_kubectl

PLUGINS = [
    (kind, path.stem)
    for kind, pattern in (("module", "modules/*.py"), ("lookup", "lookup/*.py"), ("filter", "filter/*.yml"))
    for path in sorted((ROOT / "plugins").glob(pattern))
    if path.stem != "access"  # its examples change a cluster, so the target `access` runs them
]


@pytest.mark.parametrize(("kind", "name"), PLUGINS)
def test_plugin_examples_run_without_warnings(controller, api, kind, name):
    page = controller.run_command("ansible-doc", "--json", "-t", kind, f"kubeconfig.kit.{name}").stdout
    tasks = yaml.safe_load(json.loads(page)[f"kubeconfig.kit.{name}"]["examples"])
    shutil.copytree(EXAMPLES / "files", controller.directory / "files")
    write_file(controller.directory / "files" / "ca.crt", api.authority.certificate)
    for suffix, content in zip(("crt", "key"), api.authority.issue_client_certificate("admin"), strict=True):
        write_file(controller.home / "pki" / f"admin.{suffix}", content)
    path = write_file(
        controller.home / ".kube" / "config", build_kubeconfig("staging", {"token": api.tokens["inline"]}, api.cluster)
    )
    run = controller.run_tasks(tasks, vars={"vault_deployer_token": "a-token"})
    assert len(run.records) >= len(tasks) > 0
    assert "WARNING" not in run.output
    get_kubectl_view(path)


def test_documented_playbooks_all_have_tests():
    code = "".join(path.read_text() for path in (ROOT / "tests" / "integration").rglob("test_*.py"))
    examples = [path for path in EXAMPLES.rglob("*.yml") if isinstance(yaml.safe_load(path.read_text()), list)]
    names = [path.relative_to(EXAMPLES) for path in examples]
    assert [name for name in names if not re.search(rf'(?<!edit_file\()"(examples/)?{name}"', code)] == []
    assert [page for page in PAGES if list_playbook_blocks(page) and f'.list_playbooks("{page}")' not in code] == []


def test_example_blocks_match_example_files():
    example_blocks = [(page, name, block) for page in PAGES for name, block in find_example_blocks(page).items()]
    assert example_blocks
    for page, name, block in example_blocks:
        assert yaml.safe_load(block) == yaml.safe_load((ROOT / name).read_text()), f"{name} in {page}"


def test_own_files_guide_playbooks_succeed(controller, example_runner, api):
    downloads, edits, lookup = example_runner.list_playbooks("docs/own-files.md")
    shutil.copytree(example_runner.directory / "files", controller.home / "Downloads")
    write_file(controller.home / "Downloads" / "prod.yaml", api.admin.read_text())
    run_kubectl(api.admin, "create", "namespace", "web", check=False)
    run_kubectl(api.admin, "create", "service", "clusterip", "shop", "--clusterip=None", "--namespace=web")
    example_runner.run(downloads)
    example_runner.run(edits)
    config = get_kubectl_view(controller.home / ".kube" / "config")
    assert (list(config["contexts"]), config["current-context"]) == (["edge-a", "edge-b", "prod"], "prod")
    lookup_run = example_runner.run(lookup, may_warn=True)  # kubernetes.core has deprecations
    assert [service["metadata"]["name"] for service in lookup_run.records[-1]["result"]["resources"]] == ["shop"]


def test_demo_example_is_idempotent(controller, example_runner):
    scratch_argument = f"--extra-vars=scratch={controller.directory}"
    assert "edge-a, edge-b, prod (current: prod)" in example_runner.run("demo.yml", scratch_argument).output
    assert list(get_kubectl_view(controller.directory / "ben" / "config")["contexts"]) == ["edge-a", "edge-b"]
    assert example_runner.run("demo.yml", scratch_argument).changed == []


def test_tidy_example_removes_orphaned_user(controller, example_runner, api):
    users = {"used": {"token": api.tokens["inline"]}, "orphan": {"token": "t"}}
    content = build_document({"c": api.cluster}, users, {"prod": {"cluster": "c", "user": "used"}})
    path = write_file(controller.home / ".kube" / "config", content)
    example_runner.run("tidy.yml")
    assert list(get_kubectl_view(path)["users"]) == ["used"]


def test_access_example_issues_token(controller, example_runner, api):
    write_file(controller.directory / "admin", api.admin.read_text())
    run_kubectl(api.admin, "create", "namespace", "web", check=False)
    example_runner.run("access.yml", f"--extra-vars=scratch={controller.directory}")
    assert get_user_info(controller.directory / "ben" / "config", "--context=prod")["username"].endswith(
        ":kit-demo:ben"
    )
    remove_sets(api)


def test_access_demo_revokes_token_and_cleans_up(controller):
    environment = {"PYTHONPATH": controller.environment["ANSIBLE_COLLECTIONS_PATH"]}
    before = set(controller.temporary_directory.iterdir())
    output = controller.run_command(sys.executable, ROOT / "tools" / "demo_access.py", environ=environment).stdout
    assert re.search(r"ben\$ kubectl create .* works\n.*ben loses .*ben\$ kubectl get .* 401 ", output, re.S)
    assert set(controller.temporary_directory.iterdir()) == before
