"""`command` sources in plays. The AWS CLI is real; gcloud and az are stubs."""

from __future__ import annotations

import json
import os

from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role, build_task
from ansible_collections.kubeconfig.kit.tests.support.processes import is_listening, reserve_port, run_server


def install_stub_program(controller, name, script):
    path = write_file(controller.directory / "bin" / name, f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)
    controller.environment["PATH"] = f"{path.parent}{os.pathsep}{controller.environment['PATH']}"


def test_eks_example_imports_context(controller):
    """Moto generates a fictitious cluster address, so the test never connects with the context."""
    port = reserve_port()
    controller.environment |= {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    user_config = write_file(controller.home / ".kube" / "config", build_kubeconfig("own"))
    moto = ["moto_server", "--host", "127.0.0.1", "--port", str(port)]
    create_command = "aws eks create-cluster --name shop --region eu-west-1 --resources-vpc-config {} --role-arn"
    with run_server(moto, controller.directory / "moto.log", lambda: is_listening("127.0.0.1", port)):
        controller.run_command(*create_command.split(), "arn:aws:iam::123456789012:role/eks")
        # With --dry-run, the CLI prints the entire kubeconfig that it would update.
        command = ["aws", "eks", "update-kubeconfig", "--name", "shop", "--region", "eu-west-1", "--dry-run"]
        before = user_config.read_bytes()
        dry_run_task = build_task("print", "config", sources=[{"command": command}], path="~/other")
        controller.run_tasks([dry_run_task], environ={"KUBECONFIG": str(user_config)})
        assert user_config.read_bytes() == before
        assert list(get_kubectl_view(controller.home / "other")["users"]) == [
            "arn:aws:eks:eu-west-1:123456789012:cluster/shop"
        ]
        controller.run_playbook(ROOT / "examples/sources/eks.yml")
    config = get_kubectl_view(user_config)
    assert (sorted(config["contexts"]), config["current-context"]) == (["own", "shop"], "own")
    assert "get-token" in config["users"]["shop"]["exec"]["args"]


def test_gke_and_aks_examples_import_contexts(controller):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "gke-gcloud-auth-plugin"}
    gke = json.dumps(build_kubeconfig("gke_project_europe-west1_search", {"exec": plugin}))
    install_stub_program(controller, "gcloud", f"echo Fetching cluster endpoint >&2; echo '{gke}' > \"$KUBECONFIG\"")
    install_stub_program(
        controller, "az", f"case \"$*\" in *'--file -') echo '{json.dumps(build_kubeconfig('b'))}';; esac"
    )
    examples = [ROOT / "examples/sources/gke.yml", ROOT / "examples/sources/aks.yml"]
    assert len(controller.run_playbook(*examples).changed) == 2
    users = get_kubectl_view(controller.home / ".kube" / "config")["users"]
    assert (users["search"]["exec"]["command"], users["billing"]["token"]) == (plugin["command"], "token-of-b")
    assert controller.run_playbook(*examples).changed == []


def test_command_runs_once_per_distinct_environment(controller):
    teams = {"h1": "red", "h2": "red", "h3": "blue"}
    controller.hosts |= {name: {**controller.hosts["localhost"], "team": team} for name, team in teams.items()}
    log = controller.directory / "log"
    stdout = json.dumps(build_kubeconfig("x", {"token": "HUSH-%s"}))
    install_stub_program(controller, "fetch", f"echo $TEAM >> {log}; printf '{stdout}' $TEAM")
    sources = [{"command": ["fetch", "--password=HUSH"]}]
    play = {
        "hosts": list(teams),
        "gather_facts": False,
        "serial": 2,
        "environment": {"TEAM": "{{ team }}"},
        "roles": [build_role(managed_by="t", sources=sources, targets=[{"path": "~/{{ inventory_hostname }}-role"}])],
        "tasks": [build_task("config", "config", sources=sources, path="~/{{ inventory_hostname }}-module")],
    }
    assert len(controller.run_plays([play], "--check").changed) == 6
    assert sorted(log.read_text().split()) == ["blue", "blue", "red", "red"]
    assert "HUSH" not in controller.run_plays([play], "-vvv", "--diff").output
    for host, team in teams.items():
        for file in ("role", "module"):
            assert get_kubectl_view(controller.home / f"{host}-{file}")["users"]["x"]["token"] == f"HUSH-{team}"


def test_until_retries_failed_command(controller):
    stdout = json.dumps(build_kubeconfig("x"))
    install_stub_program(controller, "late", f"test -e tried && echo '{stdout}' || touch tried")
    retry_keywords = {"register": "result", "until": "result is not failed", "retries": 2, "delay": 0}
    run = controller.run_tasks([build_task("config", "config", sources=[{"command": ["late"]}]) | retry_keywords])
    assert (run["config"]["attempts"], run["config"]["added"]["contexts"]) == (2, ["x"])
