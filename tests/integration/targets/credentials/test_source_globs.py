"""Glob sources, on a host and in other users' directories."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._fs.search import HostFiles
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task


@pytest.mark.parametrize("remote_src", [False, True])
def test_glob_source_is_imported_and_renamed(controller, route, remote_src):
    for stem in ("a", "b"):
        write_file(controller.home / "Downloads" / f"{stem}.yaml", build_kubeconfig("default", {"token": stem}))
    source = {"path": "~/Downloads/*.yaml", "remote_src": remote_src, "name": "{stem}"}
    renamed = {**source, "name": "edge-{stem}", "rename_from": "{stem}"}
    tasks = [
        build_task("import", "config", sources=[source], managed_by="set", prune=True),
        build_task("choose", "context", name="b", namespace="mine", current=True),
        build_task("rename", "config", sources=[renamed], managed_by="set", prune=True),
        build_task("again", "config", sources=[renamed], managed_by="set", prune=True),
    ]
    assert not controller.run_tasks(tasks, **route)["again"]["changed"]
    config = get_kubectl_view(controller.home / ".kube" / "config")
    assert {name: user["token"] for name, user in config["users"].items()} == {"edge-a": "a", "edge-b": "b"}
    assert (config["current-context"], config["contexts"]["edge-b"]["namespace"]) == ("edge-b", "mine")


@needs_root
def test_root_expands_glob_with_directory_owner_privileges():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        write_file(root / "private" / "HIDDEN.yaml", build_kubeconfig("a")).parent.chmod(0o700)
        user_file = write_file(root / "home" / "own.yaml", build_kubeconfig("a"))
        (root / "home" / "link").symlink_to(root / "private")
        os.chown(root / "home", 54321, 54321)
        assert HostFiles().find_paths(f"{root}/home/*.yaml") == [str(user_file)]
        with pytest.raises(KitError, match="only that account's privileges") as caught:
            HostFiles().find_paths(f"{root}/home/*/*.yaml")
    assert "HIDDEN" not in str(caught.value)
