"""The export examples. gh and vault are stubs, and kubectl reads the Secret instead of Flux."""

from __future__ import annotations

import base64
import json
import os
import shutil

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.example_environment import remove_sets
from ansible_collections.kubeconfig.kit.tests.support.example_runner import EXAMPLES
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import read_token
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.leaks import expand_base64
from ansible_collections.kubeconfig.kit.tests.support.secret_sources import build_secret, create_namespace_with_objects


@pytest.fixture(name="issuers", autouse=True)
def issuers_fixture(controller, api, prod):
    for name, server in (("management", api), ("prod", prod)):
        write_file(controller.home / ".kube" / f"{name}.yaml", server.admin.read_text())
    yield
    remove_sets(prod)


def get_account_name(path):
    return get_user_info(path)["username"].removeprefix("system:serviceaccount:")


def test_cluster_api_to_argocd(example_runner, controller, api, prod):
    admin = build_kubeconfig("shop-admin@shop", prod.build_certificate_user("admin"), prod.cluster)
    create_namespace_with_objects(
        api, "fleet", build_secret("shop-kubeconfig", {"cluster.x-k8s.io/cluster-name": "shop"}, value=admin)
    )
    create_namespace_with_objects(api, "argocd")
    example_runner.run("exports/cluster-api-to-argocd.yml")
    # Let Argo CD parse the Secret.
    file = controller.directory / "from-argocd"
    controller.run_command(
        "argocd", "admin", "cluster", "kubeconfig", prod.url, file, "-n=argocd", f"--kubeconfig={api.admin}"
    )
    assert get_account_name(file) == "kit-gitops:argocd"


def test_flux_example(example_runner, controller, api):
    create_namespace_with_objects(api, "flux-system")
    example_runner.run("exports/flux.yml")
    result = run_kubectl(
        api.admin, "get", "secrets", "-n=flux-system", "-l=reconcile.fluxcd.io/watch=Enabled", "-o=json"
    )
    [item] = json.loads(result.stdout)["items"]
    assert item["metadata"]["name"] == "prod-kubeconfig"
    file = write_file(controller.directory / "from-flux", base64.b64decode(item["data"]["value"]).decode())
    assert get_account_name(file) == "kit-flux:flux"


def test_age_encrypted_laptop_example(example_runner, controller, tmp_path_factory):
    laptop, directory = tmp_path_factory.mktemp("laptop"), example_runner.directory / "exports"
    controller.run_command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", laptop / "id")
    shutil.copy(laptop / "id.pub", directory / "ben.pub")
    example_runner.run(
        "exports/laptop.yml", "--diff", "-vvv", environ={"ANSIBLE_LOG_PATH": str(controller.directory / "log")}
    )
    controller.run_command("age", "-d", "-i", laptop / "id", "-o", laptop / "config", directory / "ben.age")
    assert get_account_name(laptop / "config") == "kit-laptops:ben"
    token = read_token(laptop / "config")
    remaining_files = [
        path
        for root in (controller.directory, controller.temporary_directory)
        for path in root.rglob("*")
        if path.is_file()
    ]
    assert {"ben.age", "log"} <= {path.name for path in remaining_files}
    texts = {path: path.read_text("latin-1") for path in remaining_files}
    assert [
        path for path, text in texts.items() if token in (text if path.suffix == ".pyc" else expand_base64(text))
    ] == []

    for state_directory in (directory, controller.home / ".ansible"):
        shutil.rmtree(state_directory)
    shutil.copytree(EXAMPLES / "exports", directory)
    assert example_runner.run("exports/laptop.yml").changed == []
    assert not (directory / "ben.age").exists()
    assert get_account_name(laptop / "config") == "kit-laptops:ben"


@pytest.mark.parametrize(
    ("example", "command", "account"),
    [
        ("exports/github-actions.yml", "gh secret set KUBECONFIG --repo example/shop", "kit-github:ci"),
        ("exports/vault.yml", "vault kv put -mount=secret monitoring/prod kubeconfig=-", "kit-vault:monitoring"),
    ],
)
def test_secret_store_examples(example_runner, controller, example, command, account):
    program, _space, arguments = command.partition(" ")
    stub = write_file(
        controller.directory / "bin" / program, f'#!/bin/sh\n[ "$*" = "{arguments}" ] && cat > "$0.input"\n'
    )
    stub.chmod(0o700)
    path = os.pathsep.join([str(stub.parent), controller.environment["PATH"]])
    example_runner.run(example, environ={"PATH": path})
    assert get_account_name(stub.with_suffix(".input")) == account
