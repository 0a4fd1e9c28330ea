"""The lookup's precedence layers, its `sources` result, and exec plugin execution."""

from __future__ import annotations

import json
import os

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._lookup import resolver
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._lookup.resolver import SERVICE_ACCOUNT
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SERVER,
    build_document,
    build_kubeconfig,
    get_fingerprint,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info
from ansible_collections.kubeconfig.kit.tests.support.pki import build_jwt, encode_base64


def test_credential_argument_replaces_entire_identity(plugin_runner, api):
    write_file(
        plugin_runner.path,
        build_kubeconfig("a", {**api.build_certificate_user("admin"), "as": "someone"}, api.cluster, namespace="n"),
    )
    details = plugin_runner.look_up_credentials(token=api.tokens["other"])
    assert [details[key] for key in ("method", "client_certificate", "as", "server", "namespace")] == [
        "token",
        "",
        "",
        api.url,
        "n",
    ]
    assert details["sources"]["token"] == {
        "from": "arguments: token",
        "overrode": [
            f"{plugin_runner.path}: user 'a': client-certificate-data",
            f"{plugin_runner.path}: user 'a': client-key-data",
        ],
    }
    assert get_user_info(plugin_runner.path, "--token", api.tokens["other"])["username"] == "someone"
    assert plugin_runner.look_up_credentials(**{"as": "asked"})["as"] == "asked"
    with pytest.raises(KitError, match="no credential"):
        plugin_runner.look_up_credentials(client_key_data="QQ==")


def test_arguments_select_entries_and_override_fields(plugin_runner, api):
    clusters = {
        "a": {**api.cluster, "tls-server-name": "api.test"},
        "b": {"server": SERVER, "insecure-skip-tls-verify": True},
    }
    write_file(
        plugin_runner.path,
        build_document(clusters, {"a": {"token": "a"}, "b": {"token": "b"}}, {"a": {"cluster": "a", "user": "a"}}, "a"),
    )
    details = plugin_runner.look_up_credentials(cluster="b", user="b", namespace="n")
    assert [details[key] for key in ("server", "token", "namespace", "insecure_skip_tls_verify")] == [
        SERVER,
        "b",
        "n",
        True,
    ]
    assert (
        plugin_runner.look_up_credentials(cluster="b", insecure_skip_tls_verify=False)["insecure_skip_tls_verify"]
        is False
    )
    assert plugin_runner.look_up_credentials(insecure_skip_tls_verify=True)["certificate_authority"] == ""
    details = plugin_runner.look_up_credentials(server=SERVER)
    assert (details["tls_server_name"], details["certificate_authority"]) == ("", api.authority.certificate)
    assert details["sources"]["server"] == {
        "from": "arguments: server",
        "overrode": [f"{plugin_runner.path}: cluster 'a': server"],
    }
    for arguments in ({"context": "typo"}, {"user": "typo"}, {"cluster": "typo"}):
        with pytest.raises(KitError, match=r"'typo'.* one of: 'a'"):
            plugin_runner.look_up_credentials(**arguments)


def test_environment_applies_only_without_selecting_arguments(plugin_runner, monkeypatch):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    monkeypatch.setenv("K8S_AUTH_HOST", SERVER)
    monkeypatch.setenv("K8S_AUTH_API_KEY", "from-environment")
    monkeypatch.setenv("K8S_AUTH_VERIFY_SSL", "no")
    details = plugin_runner.look_up_credentials()
    assert (details["server"], details["token"], details["insecure_skip_tls_verify"]) == (
        SERVER,
        "from-environment",
        True,
    )
    assert details["sources"]["token"]["from"] == "environment: K8S_AUTH_API_KEY"
    assert plugin_runner.look_up_credentials(token="argument")["token"] == "argument"
    for arguments in (
        {"context": "a"},
        {"kubeconfig": str(plugin_runner.path)},
        {"cluster": "a"},
        {"server": "https://other"},
        {"user": "a"},
    ):
        assert plugin_runner.look_up_credentials(**arguments)["token"] == "token-of-a"


def test_kubeconfig_path_precedence(plugin_runner, monkeypatch):
    paths = {
        name: str(write_file(plugin_runner.directory / name, build_kubeconfig(name)))
        for name in ("listed", "core", "argument")
    }
    write_file(plugin_runner.path, build_kubeconfig("home"))
    monkeypatch.setenv("KUBECONFIG", "")
    assert plugin_runner.look_up_credentials()["context"] == "home"
    monkeypatch.setenv("KUBECONFIG", ":")
    with pytest.raises(KitError, match="no current context"):
        plugin_runner.look_up_credentials()
    monkeypatch.setenv("KUBECONFIG", paths["listed"])
    assert plugin_runner.look_up_credentials()["context"] == "listed"
    monkeypatch.setenv("K8S_AUTH_KUBECONFIG", paths["core"])
    assert plugin_runner.look_up_credentials()["context"] == "core"
    for argument in ("argument", ["gone", paths["argument"], paths["core"]], build_kubeconfig("argument")):
        assert plugin_runner.look_up_credentials(kubeconfig=argument)["context"] == "argument"
    for arguments, expected_message in (
        ({"kubeconfig": "gone"}, "not found"),
        ({"kubeconfig": ""}, "empty"),
        ({"context": ""}, "empty"),
    ):
        with pytest.raises(KitError, match=expected_message):
            plugin_runner.look_up_credentials(**arguments)


def test_token_file_overrides_token_and_strict_rejects_ambiguity(plugin_runner, api):
    write_file(
        plugin_runner.path,
        build_kubeconfig(
            "a", {"token": "inline", "tokenFile": str(write_file(plugin_runner.directory / "t", "from-file"))}
        ),
    )
    assert plugin_runner.look_up_credentials()["sources"]["token"] == {
        "from": f"{plugin_runner.path}: user 'a': tokenFile",
        "overrode": [f"{plugin_runner.path}: user 'a': token"],
    }
    duplicate_ca_config = build_kubeconfig("a", cluster={**api.cluster, "certificate-authority": "ca"})
    for config in (
        str(plugin_runner.path),
        duplicate_ca_config,
        build_kubeconfig("a", {**api.build_certificate_user("c"), "token": "t"}),
    ):
        plugin_runner.look_up_credentials(kubeconfig=config)
        with pytest.raises(KitError, match="keep one"):
            plugin_runner.look_up_credentials(kubeconfig=config, strict=True)


def test_plain_http_gets_no_credential_and_skips_exec(plugin_runner):
    for user in (
        {"token": "t"},
        {"tokenFile": "gone"},
        {"exec": install_exec_plugin(plugin_runner.directory, "", command="gone")},
    ):
        details = plugin_runner.look_up_credentials(
            kubeconfig=build_kubeconfig("a", {**user, "as": "a"}, {"server": "http://127.0.0.1:1"})
        )
        assert (details["method"], details["token"], details["as"]) == ("none", "", "a")


def test_expired_oidc_token_fails_without_refresh(plugin_runner):
    config = {
        "idp-issuer-url": "https://id.invalid",
        "client-id": "c",
        "id-token": build_jwt(-60),
        "refresh-token": "r",
    }
    before = get_fingerprint(
        write_file(plugin_runner.path, build_kubeconfig("a", {"auth-provider": {"name": "oidc", "config": config}}))
    )
    with pytest.raises(KitError, match=r"id-token expired at 20.*kubectl"):
        plugin_runner.look_up_credentials()
    assert get_fingerprint(plugin_runner.path) == before


def test_exec_plugin_input_matches_kubectl(plugin_runner, api):
    log = plugin_runner.directory / "log"
    response = build_exec_credential(token=api.tokens["plugin"], expirationTimestamp="2099-01-01T01:00:00+01:00")
    entry = install_exec_plugin(
        plugin_runner.directory, response, {"LOG": str(log), "VALUE": "first"}, args=["$HOME", "~", "a b; c"]
    )
    entry["env"].append({"name": "VALUE", "value": "$HOME"})
    cluster = {"server": api.url, "certificate-authority": str(api.directory / "ca.crt"), "tls-server-name": "api.test"}
    extension = [
        {"name": "client.authentication.k8s.io/exec", "extension": {"a": [1]}},
        {"name": "other", "extension": 1},
    ]
    for provide_cluster_info, keys in (
        (False, {"extensions": extension}),
        (True, {}),
        (True, {"extensions": extension, "disable-compression": True}),
    ):
        write_file(
            plugin_runner.path,
            build_kubeconfig("a", {"exec": {**entry, "provideClusterInfo": provide_cluster_info}}, cluster | keys),
        )
        assert get_user_info(plugin_runner.path)["username"] == "plugin"
        kubectl_input = json.loads(log.read_text())
        log.unlink()
        assert plugin_runner.look_up_credentials(allow_exec=True)["expires"] == "2099-01-01T00:00:00Z"
        assert json.loads(log.read_text()) == kubectl_input


@pytest.mark.parametrize(
    ("keys", "arguments", "expected_message"),
    [
        ({}, {}, "bin/plugin.*allow_exec"),
        (
            {"command": "gone", "installHint": "Get it from the wiki."},
            {"allow_exec": True},
            "'gone' was not found. Get it from the wiki",
        ),
        ({"command": "gone", "installHint": "a\x1b[2J\r\x9b\nb"}, {"allow_exec": True}, r"a\\x1b\[2J\\r\\x9b\nb$"),
        ({"environment": {"SLEEP": "600"}}, {"allow_exec": True, "timeout": 0.2}, "timed out after 0.2 s"),
    ],
)
def test_exec_plugin_failure_reports_cause(plugin_runner, keys, arguments, expected_message):
    write_file(
        plugin_runner.path,
        build_kubeconfig(
            "a", {"exec": install_exec_plugin(plugin_runner.directory, build_exec_credential(token="t"), **keys)}
        ),
    )
    with pytest.raises(KitError, match=expected_message):
        plugin_runner.look_up_credentials(**arguments)


def test_parse_cache_detects_content_change(plugin_runner, monkeypatch):
    parses, parse = [], resolver.ParsedKubeconfig
    monkeypatch.setattr(resolver, "ParsedKubeconfig", lambda *arguments: parses.append(1) or parse(*arguments))
    status = write_file(plugin_runner.path, build_kubeconfig("a", {"token": "old"})).stat()
    assert {plugin_runner.look_up_credentials("a")["token"] for _count in range(200)} == {"old"}
    assert len(parses) == 1
    os.utime(
        write_file(plugin_runner.path, build_kubeconfig("a", {"token": "new"})),
        ns=(status.st_atime_ns, status.st_mtime_ns),
    )
    assert plugin_runner.look_up_credentials("a")["token"] == "new"


@needs_root
def test_in_cluster_service_account_has_lowest_precedence(controller, api):
    account = controller.directory / "account"
    for name, content in (
        ("token", api.tokens["other"]),
        ("ca.crt", api.authority.certificate),
        ("namespace", "of-pod\n"),
    ):
        write_file(account / name, content)
    script = (
        f'mount -t tmpfs none /var/run && mkdir -p {SERVICE_ACCOUNT} && cp {account}/* {SERVICE_ACCOUNT} && exec "$@"'
    )
    in_pod = ["unshare", "--mount", "sh", "-c", script, "sh"]
    variables = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(api.port)}
    assert get_user_info(controller.directory / "gone", wrapper=in_pod, **variables)["username"] == "other"

    write_file(controller.directory / "config", build_kubeconfig("a"))
    checks = [
        f"pod.token == '{api.tokens['other']}' and pod.server == '{api.url}' and pod.namespace == 'of-pod'",
        f"pod.certificate_authority | b64encode == '{encode_base64(api.authority.certificate)}'",
        "filed.token == 'token-of-a' and filed.namespace == 'of-pod'",
    ]
    lookups = {
        "pod": "{{ lookup('kubeconfig.kit.credentials') }}",
        "filed": "{{ lookup('kubeconfig.kit.credentials', kubeconfig='config') }}",
    }
    play = {"hosts": "localhost", "gather_facts": False, "vars": lookups, "tasks": [{"assert": {"that": checks}}]}
    process = controller.run_command(
        *in_pod, "ansible-playbook", write_file(controller.directory / "pod.yml", [play]), environ=variables
    )
    assert "All assertions passed" in process.stdout
