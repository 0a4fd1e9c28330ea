"""The credentials lookup's output formats, used by kubernetes.core, uri, kubectl and Helm."""

from __future__ import annotations

import os
import types

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.http_servers import HttpProxy, Listener
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, encode_base64

REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
K8S = "group/kubernetes.core.k8s"
EXPECTED_USERNAMES = {"token": "inline", "certificate": "certified", "exec": "plugin", "impersonation": "josé"}


def write_contexts(controller, api):
    users = {
        "token": {"token": api.tokens["inline"]},
        "certificate": api.build_certificate_user("certified"),
        "exec": {"exec": install_exec_plugin(controller.directory, build_exec_credential(token=api.tokens["plugin"]))},
        "impersonation": {"token": api.tokens["inline"], "as": "josé", "as-groups": ["system:masters"]},
    }
    contexts = {name: {"cluster": "c", "user": name} for name in users}
    write_file(controller.home / ".kube" / "config", build_document({"c": api.cluster}, users, contexts))


def build_lookup(name, output_format, extra_arguments=""):
    return f"{{{{ lookup('kubeconfig.kit.credentials', '{name}', format='{output_format}'{extra_arguments}) }}}}"


def build_blocks(group, output_format, build_tasks):
    return [
        {
            "module_defaults": {group: build_lookup(name, output_format, ", allow_impersonation_bypass=true")},
            "block": build_tasks(name),
        }
        for name in EXPECTED_USERNAMES
    ]


def build_k8s_tasks(name):
    return [
        {"name": f"list {name}", "kubernetes.core.k8s_info": {"kind": "Namespace"}},
        {"name": f"who {name}", "kubernetes.core.k8s": {"definition": {**REVIEW, "metadata": {"generateName": "x"}}}},
    ]


def test_k8s_format_authenticates(controller, api):
    write_contexts(controller, api)
    run = controller.run_tasks(build_blocks(K8S, "k8s", build_k8s_tasks), vars={"kubeconfig_allow_exec": True})
    for name, user in EXPECTED_USERNAMES.items():
        assert "kube-system" in [item["metadata"]["name"] for item in run[f"list {name}"]["resources"]]
        assert run[f"who {name}"]["result"]["status"]["userInfo"]["username"] == user


def test_context_namespace_applies_only_if_passed(controller, api):
    config = build_kubeconfig("a", {"token": api.tokens["inline"]}, api.cluster, namespace="kube-public")
    write_file(controller.home / ".kube" / "config", config)
    passed = {"namespace": "{{ lookup('kubeconfig.kit.credentials', 'a').namespace }}"}
    tasks = [
        {"name": name, "kubernetes.core.k8s_info": {"kind": "Role", **extra_arguments}}
        for name, extra_arguments in (("bare", {}), ("passed", passed))
    ]
    run = controller.run_tasks(tasks, module_defaults={K8S: build_lookup("a", "k8s")})
    namespaces = {
        name: {item["metadata"]["namespace"] for item in run[name]["resources"]} for name in ("bare", "passed")
    }
    assert namespaces == {"bare": {"kube-public", "kube-system"}, "passed": {"kube-public"}}


def test_k8s_format_overrides_ignored_environment_variables(controller, api):
    write_contexts(controller, api)
    conflicting_variables = {
        "API_KEY": api.tokens["other"],
        "IMPERSONATE_USER": "conflicting",
        "HOST": f"{api.url}/conflicting",
    }
    conflicting_variables["SSL_CA_CERT"] = str(
        write_file(controller.directory / "conflicting.crt", Authority("conflicting").certificate)
    )
    environ = {f"K8S_AUTH_{name}": value for name, value in conflicting_variables.items()}
    tasks = build_blocks(K8S, "k8s", lambda name: build_k8s_tasks(name)[1:])[:2]
    run = controller.run_tasks(tasks, environ=environ)
    for name in ("token", "certificate"):
        assert run[f"who {name}"]["result"]["status"]["userInfo"]["username"] == EXPECTED_USERNAMES[name]


def test_uri_format_authenticates(controller, api):
    write_contexts(controller, api)
    write_file(controller.home / ".netrc", "machine 127.0.0.1 login name password word\n")
    review = {"method": "POST", "body": REVIEW, "body_format": "json", "status_code": 201}

    def build_uri_tasks(name):
        return [
            {"name": f"list {name}", "uri": {"url": f"{api.url}/api/v1/namespaces"}},
            {
                "name": f"who {name}",
                "uri": {"url": f"{api.url}/apis/authentication.k8s.io/v1/selfsubjectreviews", **review},
            },
        ]

    key = "{{ lookup('kubeconfig.kit.credentials', 'certificate', format='uri').client_key }}"
    tasks = [*build_blocks("ansible.builtin.uri", "uri", build_uri_tasks), {"name": "key", "stat": {"path": key}}]
    run = controller.run_tasks(tasks, vars={"kubeconfig_allow_exec": "{{ trusted }}", "trusted": True})
    for name, user in EXPECTED_USERNAMES.items():
        assert "kube-system" in [item["metadata"]["name"] for item in run[f"list {name}"]["json"]["items"]]
        assert run[f"who {name}"]["json"]["status"]["userInfo"]["username"] == user
    assert run["key"]["stat"]["mode"] == "0600"
    assert not (controller.directory / run["key"]["stat"]["path"]).exists()


@pytest.mark.parametrize(
    ("output_format", "user", "cluster", "expected_message"),
    [
        ("uri", {"as": "a", "as-groups": ["a", "b"]}, {}, "only one group"),
        ("uri", {}, {"proxy-url": "http://proxy"}, "https_proxy"),
        ("k8s", {"as": "a", "as-uid": "7"}, {}, "as-uid"),
        ("k8s", {"as": "a"}, {}, "k8s_exec.*allow_impersonation_bypass"),
        ("k8s", {}, {"proxy-url": "socks5://name:word@proxy"}, "SOCKS"),
    ],
)
def test_setting_unsupported_by_format_fails(plugin_runner, output_format, user, cluster, expected_message):
    with pytest.raises(KitError, match=expected_message):
        plugin_runner.look_up_credentials(
            format=output_format,
            kubeconfig=build_kubeconfig("a", {"token": "t", **user}, {"server": SERVER, **cluster}),
        )


def test_url_userinfo_is_removed_from_module_arguments(plugin_runner, monkeypatch):
    config = build_kubeconfig("a", cluster={"server": "https://name:SECRET@host:1"})
    assert plugin_runner.look_up_credentials("a", format="uri", kubeconfig=config)["url"] == "https://host:1"
    monkeypatch.setenv("K8S_AUTH_HOST", SERVER)
    assert plugin_runner.look_up_credentials("a", format="k8s", kubeconfig=config)["host"] == "https://host:1"

    config = build_kubeconfig("a", cluster={"server": SERVER, "proxy-url": "http://name:SECRET@proxy"})
    monkeypatch.setenv("K8S_AUTH_PROXY", "http://other")
    arguments = plugin_runner.look_up_credentials("a", format="k8s", kubeconfig=config)
    assert arguments["proxy"] == "http://proxy"
    assert "SECRET" not in str(arguments) + str(os.environ)  # os.environ is set only in a task's worker


def build_whoami_task(title, context, output_format="k8s"):
    if output_format == "k8s":
        return {
            **build_k8s_tasks(title)[1],
            "name": title,
            "module_defaults": {K8S: build_lookup(context, output_format)},
        }
    defaults = build_lookup(context, output_format, ", api_path='/apis/authentication.k8s.io/v1/selfsubjectreviews'")
    review = {"method": "POST", "body": REVIEW, "body_format": "json", "status_code": 201}
    return {"name": title, "uri": review, "module_defaults": {"ansible.builtin.uri": defaults}}


def get_username(result):
    return (result.get("result") or result["json"])["status"]["userInfo"]["username"]


def test_k8s_format_retains_ca_when_environment_bypasses_kubeconfig(controller, api, plugin_runner, monkeypatch):
    write_contexts(controller, api)
    other_authority = Authority("conflicting")
    environ = {"K8S_AUTH_HOST": f"{api.url}/conflicting"}
    for name, content in (("CERT_FILE", other_authority.certificate), ("KEY_FILE", other_authority.key)):
        environ[f"K8S_AUTH_{name}"] = str(write_file(controller.directory / name, content))
    run = controller.run_tasks([build_whoami_task(name, name) for name in ("certificate", "token")], environ=environ)
    assert [get_username(run[name]) for name in ("certificate", "token")] == ["certified", "inline"]

    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(KitError, match=r"tls-server-name\. Unset K8S_AUTH_HOST"):
        plugin_runner.look_up_credentials("certificate", format="k8s", tls_server_name="api.test")


class ProxyForUrllib3(HttpProxy):
    """urllib3 sends the Proxy-Authorization header name in lower case."""

    def setup(self):
        super().setup()
        stream = self.rfile
        self.rfile = types.SimpleNamespace(
            readline=lambda: stream.readline().replace(b"proxy-authorization", b"Proxy-Authorization"),
            close=stream.close,
        )


def test_authenticated_proxy_url_overrides_no_proxy(controller, api):
    with Listener(ProxyForUrllib3, to=api, login="ana:SECRET@word", error_status=0) as proxy:
        clusters = {
            name: {**api.cluster, "proxy-url": proxy.url.replace("//", f"//{login}")}
            for name, login in (("a", "ana:SECRET%40word@"), ("b", ""))
        }
        contexts = {name: {"cluster": name, "user": "u"} for name in clusters}
        write_file(
            controller.home / ".kube" / "config",
            build_document(clusters, {"u": {"token": api.tokens["inline"]}}, contexts),
        )
        multi_context_task = {"name": "both", "debug": {"msg": build_lookup("*", "k8s")}, "ignore_errors": True}
        tasks = [
            build_whoami_task("a", "a"),
            {**build_whoami_task("b", "b"), "ignore_errors": True},
            multi_context_task,
        ]
        run = controller.run_tasks(tasks, "-vvv", environ={"NO_PROXY": "127.0.0.1"})
    assert get_username(run["a"]) == "inline"
    assert f"CONNECT 127.0.0.1:{api.port}" in proxy.received_requests
    assert "ProxyError" in run["b"]["msg"]  # the previous task's proxy credentials are not reused
    assert "a task of its own" in run["both"]["msg"]
    assert "SECRET" not in run.output


def test_loopback_server_bypasses_environment_proxy(controller, api):
    write_contexts(controller, api)
    tasks = [build_whoami_task(output_format, "token", output_format) for output_format in ("k8s", "uri")]
    with Listener(HttpProxy, to=api, login="", error_status=403) as proxy:
        variables = {"HTTPS_PROXY": proxy.url}
        runs = [controller.run_tasks(tasks, environ=variables), controller.run_tasks(tasks, environment=variables)]
    assert [get_username(run[output_format]) for run in runs for output_format in ("k8s", "uri")] == ["inline"] * 4
    assert proxy.received_requests == []


def test_nonstandard_pem_accepted_by_go_works_in_all_formats(controller, api):
    pair = api.authority.issue_client_certificate("certified")
    user = {
        "client-certificate-data": encode_base64(pair.certificate),
        "client-key-data": encode_base64(pair.key.replace("EC PRIVATE", "ECDSA PRIVATE")),
    }
    invalid_pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    cluster = {"server": api.url, "certificate-authority-data": encode_base64(invalid_pem + api.authority.certificate)}
    path = write_file(controller.home / ".kube" / "config", build_kubeconfig("a", user, cluster))
    run = controller.run_tasks(
        [build_whoami_task(output_format, "a", output_format) for output_format in ("k8s", "uri")]
    )
    assert [get_user_info(path)["username"], get_username(run["k8s"]), get_username(run["uri"])] == ["certified"] * 3


def test_path_format_preserves_complete_identity(plugin_runner, api):
    user = {**api.build_certificate_user("admin"), "as": "josé", "as-uid": "7", "as-user-extra": {"k": ["v"]}}
    original = write_file(plugin_runner.path, build_kubeconfig("a", user, api.cluster, namespace="n"))
    path = plugin_runner.look_up_credentials(format="path")
    assert get_user_info(path)["username"] == get_user_info(original)["username"]
    assert get_user_info(path) == get_user_info(original)
    assert (get_kubectl_view(path)["contexts"]["a"]["namespace"], os.stat(path).st_mode & 0o777) == ("n", 0o600)


def test_helm_format_impersonates_and_overrides_environment(controller, api, plugin_runner, monkeypatch):
    users = {"admin": {"token": api.tokens["inline"]}, "nobody": {"token": api.tokens["inline"], "as": "nobody"}}
    contexts = {name: {"cluster": "c", "user": name} for name in users}
    write_file(controller.home / ".kube" / "config", build_document({"c": api.cluster}, users, contexts))
    conflicting_variables = {"API_KEY": "conflicting", "HOST": f"{api.url}/conflicting", "CONTEXT": "conflicting"}
    other_ca = str(write_file(controller.directory / "conflicting.crt", Authority("conflicting").certificate))
    tasks = [
        {
            "name": name,
            "module_defaults": {"group/kubernetes.core.helm": build_lookup(name, "helm")},
            "kubernetes.core.helm_info": {"name": "none", "release_namespace": "default"},
            "ignore_errors": name == "nobody",
        }
        for name in users
    ]
    for variables in (conflicting_variables, {"SSL_CA_CERT": other_ca, "VERIFY_SSL": "no"}):
        run = controller.run_tasks(
            tasks, "-vvv", environ={f"K8S_AUTH_{name}": value for name, value in variables.items()}
        )
        assert 'User "nobody" cannot list' in run["nobody"]["msg"]
        assert api.tokens["inline"] not in run.output

    monkeypatch.setenv("HELM_KUBEAPISERVER", SERVER)
    with pytest.raises(KitError, match="HELM_KUBEAPISERVER"):
        plugin_runner.look_up_credentials("admin", format="helm")
