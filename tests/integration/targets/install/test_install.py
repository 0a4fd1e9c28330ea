"""Installs the collection outside the checkout, and runs the distribute role from that installation."""

from __future__ import annotations

import shutil

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view


@pytest.mark.parametrize("install_method", ["tarball", "git"])
def test_installed_collection_runs_demo(controller, install_method):
    clone = controller.directory / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".git", ".build", "output", "__pycache__"))
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "-m", "test"]):
        controller.run_command(*git, *command)
    (clone / ".build").mkdir()
    (clone / ".build" / "artifact").touch()
    del controller.environment["ANSIBLE_COLLECTIONS_PATH"]
    source = f"git+file://{clone}"
    if install_method == "tarball":
        controller.run_command("ansible-galaxy", "collection", "build", clone)
        [source] = controller.directory.glob("*.tar.gz")
    controller.run_command("ansible-galaxy", "collection", "install", "--offline", source)
    shutil.rmtree(clone)

    installed = controller.home / ".ansible/collections/ansible_collections/kubeconfig/kit"
    assert not {path.name for path in installed.iterdir()} & {".build", "tests", "tools", "benchmarks", "Makefile"}
    controller.run_playbook(installed / "examples" / "demo.yml", "-e", f"scratch={controller.directory}")
    assert list(get_kubectl_view(controller.directory / "ana" / "config")["contexts"]) == ["edge-a", "edge-b", "prod"]
