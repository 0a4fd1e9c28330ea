"""Command sources: their environment, their output and the error for each failure mode."""

from __future__ import annotations

import json
from pathlib import Path

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file

VALID_KUBECONFIG = json.dumps(build_kubeconfig("a"))


def build_shell_source(script, **keys):
    return {"command": ["sh", "-c", script], **keys}


@pytest.mark.parametrize(
    ("source", "expected_hint"),
    [
        ({"command": ["not-a-program", "HUSH"]}, "'not-a-program' was not found"),
        (build_shell_source(f"echo '{VALID_KUBECONFIG}'; echo HUSH >&2; exit 3"), "exited with status 3"),
        (build_shell_source("sleep 60", timeout=0.1), "timed out after 0.1 s"),
        (build_shell_source("read answer </dev/tty"), "It has no terminal"),
        (build_shell_source("read answer"), "It has no terminal"),
        (build_shell_source("echo"), "printed nothing"),
        (build_shell_source("cat /dev/zero"), "more than 64 MiB"),
        (build_shell_source('truncate -s 5G "$KUBECONFIG"'), "larger than 64 MiB"),
        (build_shell_source('mkfifo "$KUBECONFIG"'), "a FIFO"),
        (build_shell_source("echo HUSH"), "is not a kubeconfig"),
        (build_shell_source(f"echo '{VALID_KUBECONFIG[:-30]}'"), "not valid YAML"),
        ({"command": "aws eks HUSH"}, "must be a list"),
        ({"command": ["aws eks --key HUSH/x"]}, "no shell"),
        ({"command": []}, "command is empty"),
        ({"command": None}, "command is null"),
        (build_shell_source("true", path="a"), "drop path"),
        ({"path": "a", "secret": None}, "secret is null"),
        ({"path": "a", "secret": {}}, "needs a namespace and a name"),
        ({"path": "a", "secret": {"namespace": "*", "name": "a"}}, "one namespace"),
        ({"path": "a", "secret": {"namespace": "n", "name": "n/a"}}, "not a valid Secret name"),
        ({"secret": {"namespace": "n", "name": "a"}}, "needs a management kubeconfig"),
    ],
)
def test_invalid_source_reports_hint_and_prunes_nothing(plugin_runner, source, expected_hint):
    plugin_runner.assert_succeeds("config", managed_by="t", sources=[{"content": build_kubeconfig("old")}])
    message = plugin_runner.assert_fails("config", managed_by="t", prune=True, sources=[source])
    assert expected_hint in message
    assert "HUSH" not in message


def test_private_kubeconfig_file_overrides_stdout_and_is_removed(plugin_runner, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(write_file(plugin_runner.path, build_kubeconfig("own"))))
    script = (
        f"""test ! -e "$KUBECONFIG" && echo '{VALID_KUBECONFIG}' > "$KUBECONFIG"; """
        """stat -c '%a %n' "${KUBECONFIG%/*}" | tee seen"""
    )
    plugin_runner.assert_succeeds("config", sources=[build_shell_source(script, name="b")])
    mode, directory = (plugin_runner.directory / "seen").read_text().split()
    assert (mode, Path(directory).exists()) == ("700", False)
    assert sorted(plugin_runner.get_kubectl_view()["contexts"]) == ["b", "own"]


def test_files_referenced_by_output_are_embedded(plugin_runner):
    write_file(plugin_runner.directory / "token", "from-the-file")
    plugin_runner.assert_changes(
        "config", sources=[{"command": ["echo", json.dumps(build_kubeconfig("a", {"tokenFile": "token"}))]}]
    )
    assert plugin_runner.get_kubectl_view()["users"]["a"] == {"token": "from-the-file"}


@pytest.mark.parametrize(
    ("manifest", "expected_hint"),
    [
        ("kind: Secret\ndata:\n  value: SFVTSA==\n", "under data and decode"),
        ("kind: Secret\nstringData:\n  value: HUSH\n", "under stringData"),
        ('{"kind": "List", "items": [{"kind": "Secret"}]}', "a list of Secrets"),
        ("kind: Secret\nmetadata:\n  labels:\n    argocd.argoproj.io/secret-type: cluster\n", "Argo CD's form"),
    ],
)
def test_secret_manifest_gets_format_specific_hint(plugin_runner, manifest, expected_hint):
    message = plugin_runner.assert_fails(
        "config", sources=[{"path": str(write_file(plugin_runner.directory / "secret.yaml", manifest))}]
    )
    assert expected_hint in message
    assert "with secret" in message
