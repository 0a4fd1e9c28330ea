"""The modules cluster, user and context."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, encode_base64

PEM = Authority().certificate
CERTIFICATE = {"client-certificate-data": encode_base64("certificate"), "client-key-data": encode_base64("key")}
V1 = "client.authentication.k8s.io/v1"
PLUGIN = {"command": "get", "apiVersion": V1, "interactiveMode": "IfAvailable"}
PLUGIN_AS_READ = {**PLUGIN, "args": None, "env": None, "provideClusterInfo": False}
OIDC = {"name": "oidc", "config": {"client-id": "c", "idp-issuer-url": "https://id.example.invalid"}}


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_adding_and_removing_cluster_preserves_other_content(plugin_runner, sample):
    write_file(plugin_runner.path, sample.read_text())
    before = plugin_runner.get_kubectl_view()
    plugin_runner.assert_changes("cluster", name="added", server=SERVER)
    assert plugin_runner.get_kubectl_view() == {
        **before,
        "clusters": {**before["clusters"], "added": {"server": SERVER}},
    }
    plugin_runner.assert_changes("cluster", name="added", state="absent")
    assert plugin_runner.get_kubectl_view() == before
    assert plugin_runner.path.read_text() == sample.read_text().replace("clusters: null", "clusters: []")


def test_all_fields_round_trip_through_kubectl(plugin_runner):
    cluster = {"server": SERVER, "tls_server_name": "n", "proxy_url": "socks5://p:1", "disable_compression": True}
    cluster |= {"certificate_authority_data": PEM, "extensions": {"z": {"y": [1, True, "1e3"]}, "a": "089"}}
    plugin = {"command": "bin/get", "args": ["-x", 8080, ""], "env": {"A": "", "B": "on"}, "install_hint": "a\nb"}
    user = {"exec": {**plugin, "api_version": "v1beta1", "provide_cluster_info": True}}
    user |= {"as": "a", "as_uid": "1", "as_groups": ["g"], "as_user_extra": {"k": "v"}}
    tasks = [
        ("cluster", {"name": "c", **cluster}),
        ("user", {"name": "u", **user}),
        ("user", {"name": "basic", "username": "n", "password": "p"}),
        ("user", {"name": "files", "client_certificate": "c.crt", "client_key": "~/c.key", "token_file": "/t"}),
        ("user", {"name": "oidc", "auth_provider": OIDC}),
        ("context", {"name": "x", "cluster": "c", "user": "u", "namespace": "089", "current": True}),
        ("config", {"preferences": {"colors": True}, "extensions": [{"name": "top", "extension": {"a": 1}}]}),
    ]
    for module, arguments in tasks:
        plugin_runner.assert_changes(module, **arguments)
    kubeconfig = plugin_runner.get_kubectl_view()
    assert kubeconfig["clusters"]["c"] == {
        "server": SERVER,
        "tls-server-name": "n",
        "proxy-url": "socks5://p:1",
        "disable-compression": True,
        "certificate-authority-data": encode_base64(PEM),
        "extensions": [{"name": "a", "extension": "089"}, {"name": "z", "extension": {"y": [1, True, "1e3"]}}],
    }
    assert kubeconfig["users"] == {
        "u": {
            "exec": {
                "command": "bin/get",
                "args": ["-x", "8080", ""],
                "env": [{"name": "A", "value": ""}, {"name": "B", "value": "on"}],
                "installHint": "a\nb",
                "apiVersion": f"{V1}beta1",
                "provideClusterInfo": True,
                "interactiveMode": "IfAvailable",
            },
            "as": "a",
            "as-uid": "1",
            "as-groups": ["g"],
            "as-user-extra": {"k": ["v"]},
        },
        "basic": {"username": "n", "password": "p"},
        "files": {
            "client-certificate": "c.crt",
            "client-key": f"{plugin_runner.directory}/home/c.key",
            "tokenFile": "/t",
        },
        "oidc": {"auth-provider": OIDC},
    }
    assert kubeconfig["contexts"] == {"x": {"cluster": "c", "user": "u", "namespace": "089"}}
    assert (kubeconfig["current-context"], kubeconfig["preferences"]) == ("x", {"colors": True})
    assert kubeconfig["extensions"] == [{"name": "top", "extension": {"a": 1}}]

    run_kubectl(plugin_runner.path, "config", "set-cluster", "by-kubectl", f"--server={SERVER}")
    for module, arguments in tasks:
        plugin_runner.assert_unchanged(module, **arguments)


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        ({"tls-server-name": "n"}, {"proxy_url": "http://p"}, {"tls-server-name": "n", "proxy-url": "http://p"}),
        ({"tls-server-name": "n"}, {"tls_server_name": ""}, {}),
        (
            {"certificate-authority": "/ca"},
            {"certificate_authority_data": f"{encode_base64(PEM)}\n"},
            {"certificate-authority-data": encode_base64(PEM)},
        ),
        ({"certificate-authority-data": "QQ=="}, {"certificate_authority": "/ca"}, {"certificate-authority": "/ca"}),
        ({"certificate-authority": "/ca"}, {"insecure_skip_tls_verify": True}, {"insecure-skip-tls-verify": True}),
        ({"insecure-skip-tls-verify": True}, {"certificate_authority": "/ca"}, {"certificate-authority": "/ca"}),
        ({"insecure-skip-tls-verify": True}, {"insecure_skip_tls_verify": False}, {}),
    ],
)
def test_cluster_updates(plugin_runner, before, arguments, after):
    write_file(plugin_runner.path, build_document({"c": {"server": SERVER, **before}}))
    plugin_runner.assert_changes("cluster", name="c", **arguments)
    assert plugin_runner.get_kubectl_view()["clusters"]["c"] == {"server": SERVER, **after}


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        ({"tokenFile": "/t"}, {"token": "new\n"}, {"token": "new"}),
        ({"token": "t"}, {"token_file": "/t"}, {"tokenFile": "/t"}),
        ({"token": "t", "as": "a"}, {"exec": {"command": "get"}}, {"exec": PLUGIN_AS_READ, "as": "a"}),
        ({"exec": PLUGIN}, {"exec": {"args": ["a"]}}, {"exec": {**PLUGIN_AS_READ, "args": ["a"]}}),
        ({"exec": PLUGIN}, {"exec": {}}, {}),
        (CERTIFICATE, {"token": "t"}, {"token": "t"}),
        ({**CERTIFICATE, "token": "t"}, {"token": "new"}, {**CERTIFICATE, "token": "new"}),
        (
            {**CERTIFICATE, "token": "t"},
            {"client_key_data": "QQ=="},
            {**CERTIFICATE, "client-key-data": "QQ==", "token": "t"},
        ),
        ({**CERTIFICATE, "token": "t"}, {"exec": {"command": "get"}}, {"exec": PLUGIN_AS_READ}),
        ({"username": "n", "password": "p"}, {"token": "t"}, {"token": "t"}),
        ({}, {"token": "t", "exec": {"command": "get"}}, {"token": "t", "exec": PLUGIN_AS_READ}),
        (
            {"auth-provider": {"name": "gcp", "config": {"access-token": "t"}}},
            {"auth_provider": OIDC},
            {"auth-provider": OIDC},
        ),
    ],
)
def test_user_updates(plugin_runner, before, arguments, after):
    write_file(plugin_runner.path, build_document(users={"u": before}))
    plugin_runner.assert_changes("user", name="u", **arguments)
    assert plugin_runner.get_kubectl_view()["users"]["u"] == after


def test_refreshed_provider_tokens_are_preserved(plugin_runner):
    write_file(
        plugin_runner.path,
        build_document(users={"u": {"auth-provider": {**OIDC, "config": {**OIDC["config"], "id-token": "t"}}}}),
    )
    assert len(plugin_runner.assert_unchanged("user", name="u", auth_provider=OIDC)["warnings"]) == 1


def test_embed_reads_files_relative_to_the_kubeconfig(plugin_runner):
    write_file(plugin_runner.path.parent / "ca.crt", PEM)
    write_file(plugin_runner.directory / "token", "from-file\r\n")
    plugin_runner.assert_changes("cluster", name="c", server=SERVER, certificate_authority="ca.crt")
    plugin_runner.assert_changes("cluster", name="c", embed=True)
    plugin_runner.assert_unchanged("cluster", name="c", certificate_authority_data=PEM.strip())
    plugin_runner.assert_changes("user", name="u", token_file=str(plugin_runner.directory / "token"), embed=True)
    assert plugin_runner.get_kubectl_view()["clusters"]["c"] == {
        "server": SERVER,
        "certificate-authority-data": encode_base64(PEM),
    }
    assert plugin_runner.get_kubectl_view()["users"]["u"] == {"token": "from-file"}


@pytest.mark.parametrize(
    ("module", "arguments", "expected_message"),
    [
        ("cluster", {"sever": SERVER}, "Did you mean server?"),
        ("cluster", {"server": "host:6443"}, "write it as https://host:6443"),
        ("cluster", {"server": "https://host:port"}, "not a URL"),
        ("cluster", {}, "has no server"),
        ("cluster", {"server": SERVER, "certificate_authority_data": "SECRET!"}, "not valid base64"),
        ("cluster", {"server": SERVER, "certificate_authority_data": "DATA+OMITTED"}, "--raw"),
        (
            "cluster",
            {"server": SERVER, "certificate_authority": "/a", "certificate_authority_data": "QQ=="},
            "keep one",
        ),
        ("cluster", {"server": SERVER, "certificate_authority": "/a", "insecure_skip_tls_verify": True}, "keep one"),
        ("cluster", {"server": SERVER, "proxy_url": "socks5h://u:SECRET@p"}, "proxy-url"),
        ("cluster", {"server": SERVER, "certificate_authority": "gone", "embed": True}, "gone cannot be read"),
        ("cluster", {"server": SERVER, "mode": 600}, '"0600"'),
        ("cluster", {"server": SERVER, "path": ""}, "path is empty"),
        ("cluster", {"server": SERVER, "owner": "no-such-account"}, "does not exist"),
        ("cluster", {"server": SERVER, "extensions": {"kubeconfig.kit": {}}}, "managed_by"),
        ("user", {"token": "SECRET", "username": "n"}, "keep one"),
        ("user", {"token": "SEC\nRET"}, "one line"),
        ("user", {"token": {"a": "SECRET"}}, "must be text"),
        ("user", {"token:SECRET": None}, "space missing"),
        ("user", {"client_key": "-----BEGIN SECRET"}, "takes a path"),
        ("user", {"client_key_data": "QQ=="}, "has no certificate"),
        ("user", {"client_certificate_data": "QQ=="}, "has no key"),
        ("user", {"password": "SECRET"}, "no username"),
        ("user", {"as_groups": ["g"]}, "impersonate"),
        ("user", {"exec": {"args": ["SECRET"]}}, "no command"),
        ("user", {"exec": {"command": "c", "args": "--token SECRET"}}, "must be a list"),
        ("user", {"exec": {"command": "c", "api_version": "v1alpha1"}}, "apiVersion"),
        ("user", {"exec": {"command": "c", "interactive_mode": "nevre"}}, "Never, IfAvailable"),
        ("user", {"auth_provider": {"name": "gcp"}}, "exec plugin"),
        ("context", {"cluster": "typo", "user": "a"}, "name one of: 'a'"),
        ("context", {"cluster": "a"}, "needs both"),
        ("context", {"cluster": "a", "user": "a", "namespace": False}, "in quotes"),
    ],
)
def test_invalid_input_fails_without_writing(plugin_runner, module, arguments, expected_message):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    message = plugin_runner.assert_fails(module, name="new", **arguments)
    assert expected_message in message
    assert "SECRET" not in message


def test_missing_reference_only_warns_in_check_mode(plugin_runner):
    result = plugin_runner.assert_succeeds("context", check=True, name="x", cluster="c", user="u")
    assert result["changed"]
    assert "'c', which does not exist" in result["warnings"][0]


def test_removal_preserves_referential_integrity(plugin_runner):
    contexts = {"a": {"cluster": "c", "user": "u"}, "b": {"cluster": "c", "user": "v"}}
    write_file(plugin_runner.path, build_document({"c": {"server": SERVER}}, {"u": {}, "v": {}}, contexts, "a"))
    assert "'a', 'b'" in plugin_runner.assert_fails("cluster", name="c", state="absent")
    result = plugin_runner.assert_changes("context", name="a", state="absent", cascade=True)
    assert result["removed"] == {"clusters": [], "users": ["u"], "contexts": ["a"]}
    assert plugin_runner.get_kubectl_view()["current-context"] == ""
    result = plugin_runner.assert_changes("cluster", name="c", state="absent", cascade=True)
    assert result["removed"] == {"clusters": ["c"], "users": [], "contexts": ["b"]}


def test_rename_updates_current_context_and_never_overwrites(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    plugin_runner.assert_changes("context", name="b", rename_from="a", namespace="n")
    assert plugin_runner.get_kubectl_view()["contexts"] == {"b": {"cluster": "a", "user": "a", "namespace": "n"}}
    assert plugin_runner.get_kubectl_view()["current-context"] == "b"
    plugin_runner.assert_changes("context", name="c", cluster="a", user="a")
    assert "different context 'c'" in plugin_runner.assert_fails("context", name="c", rename_from="b")
    plugin_runner.assert_changes("context", name="b", current=False)
    assert plugin_runner.get_kubectl_view()["current-context"] == ""


def test_unrelated_invalid_entries_do_not_block_edit(plugin_runner):
    write_file(
        plugin_runner.path,
        build_document({"bad": {"server": [1]}}, {"bad": "text"}, {"bad": {"cluster": {}, "user": "gone"}}, "gone"),
    )
    assert plugin_runner.assert_changes("cluster", name="c", server=SERVER)["dangling"] == ["bad"]


def test_state_absent_removes_duplicate_name(plugin_runner):
    broken = build_kubeconfig("a")
    broken["users"].append({"name": "a", "user": {"token": "SECRET"}})
    write_file(plugin_runner.path, broken)
    message = plugin_runner.assert_fails("user", name="a", token="t")
    assert "user 'a' occurs more than once" in message
    assert "SECRET" not in message
    assert "more than once" in plugin_runner.assert_changes("cluster", name="c", server=SERVER)["warnings"][0]
    plugin_runner.assert_changes("user", name="a", state="absent")
    plugin_runner.assert_changes("user", name="a", token="t")
    assert plugin_runner.get_kubectl_view()["users"] == {"a": {"token": "t"}}


def test_removal_from_missing_file_creates_nothing(plugin_runner):
    plugin_runner.assert_unchanged("cluster", name="c", state="absent")
    assert (
        "does not exist"
        in plugin_runner.assert_unchanged("cluster", name="c", state="absent", owner="no-such-account")["warnings"][0]
    )


class TestKubeconfigList:
    @pytest.fixture(name="paths")
    def paths_fixture(self, plugin_runner, monkeypatch):
        paths = [plugin_runner.directory / name for name in ("missing/file", "first", "second")]
        monkeypatch.setenv("KUBECONFIG", ":".join(map(str, [*paths, "", f"{plugin_runner.directory}/./first"])))
        return paths

    def test_last_file_is_created_when_none_exists(self, plugin_runner, monkeypatch):
        monkeypatch.setenv("KUBECONFIG", f"{plugin_runner.directory}/a/x:{plugin_runner.directory}/b/x")
        assert (
            plugin_runner.assert_changes("cluster", name="c", server=SERVER)["path"] == f"{plugin_runner.directory}/b/x"
        )
        assert not (plugin_runner.directory / "a").exists()

    def test_target_file_matches_kubectl(self, plugin_runner, paths):
        write_file(paths[1], build_kubeconfig("a"))
        write_file(paths[2], build_kubeconfig("b"))
        assert plugin_runner.assert_changes("user", name="b", token="new")["path"] == str(paths[2])
        assert plugin_runner.assert_changes("context", name="x", cluster="b", user="a")["path"] == str(paths[1])
        assert plugin_runner.assert_changes("context", name="b", current=True)["path"] == str(paths[1])
        assert get_kubectl_view(paths)["current-context"] == "b"

    def test_removal_includes_shadowed_entries(self, plugin_runner, paths):
        write_file(paths[1], build_kubeconfig("a"))
        write_file(paths[2], {**build_kubeconfig("a"), "current-context": "other"})
        plugin_runner.assert_changes("context", name="a", state="absent", cascade=True)
        assert [get_kubectl_view(paths)[key] for key in ("clusters", "users", "contexts", "current-context")] == [
            {},
            {},
            {},
            "",
        ]


@pytest.mark.parametrize("key", ["client-key", "client-certificate", "tokenFile"])
def test_file_content_in_path_field_is_not_disclosed(plugin_runner, key):
    content = encode_base64("-----BEGIN PRIVATE KEY-----\nsecret")
    write_file(plugin_runner.path, build_kubeconfig("a", {key: content}))
    results = [
        plugin_runner.assert_succeeds("info", verify=True),
        plugin_runner.assert_fails("info", reveal=True),
        plugin_runner.assert_fails("user", name="a", embed=True),
    ]
    results += [
        plugin_runner.assert_fails("config", sources=[{"path": str(plugin_runner.path), "embed": embed}])
        for embed in (True, False)
    ]
    assert all("looks like a file's content" in str(result) for result in results)
    assert content not in str([*results, plugin_runner.assert_changes("user", name="a", state="absent", cascade=True)])


def test_context_requires_cluster_but_not_user(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    plugin_runner.assert_changes("context", name="proxy", cluster="a", user="")
    assert plugin_runner.get_kubectl_view()["contexts"]["proxy"] == {"cluster": "a", "user": ""}
    assert "would have no cluster" in plugin_runner.assert_fails("context", name="proxy", cluster="")


def test_scheme_is_required_in_server_option_but_not_in_stored_server(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a", cluster={"server": "127.0.0.1:8001"}))
    plugin_runner.assert_changes("cluster", name="a", disable_compression=True)
    assert plugin_runner.get_kubectl_view()["clusters"]["a"] == {
        "server": "127.0.0.1:8001",
        "disable-compression": True,
    }
    assert "scheme" in plugin_runner.assert_fails("cluster", name="a", server="127.0.0.1:8002")


@pytest.mark.parametrize("fallback", [{}, {"token": "stored"}])
def test_non_utf8_token_file_is_rejected(plugin_runner, fallback):
    write_file(plugin_runner.path, build_kubeconfig("a", {"tokenFile": "token", **fallback}))
    (plugin_runner.path.parent / "token").write_bytes(b"ab\xffcd")
    assert "is not UTF-8" in plugin_runner.assert_fails("user", name="a", embed=True)


@pytest.mark.parametrize("option", ["state", "mode"])
@pytest.mark.parametrize(
    ("value", "is_shown"), [("gone", True), ("rw", True), ("HUSH", False), ("abc123", False), ("a" * 13, False)]
)
def test_rejected_value_is_shown_only_if_it_is_a_plain_word(plugin_runner, option, value, is_shown):
    message = plugin_runner.assert_fails("cluster", name="a", server=SERVER, **{option: value})
    assert option in message
    assert (value in message) == is_shown
