"""The config module: sources, ownership, conflicts and pruning."""

from __future__ import annotations

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.pki import encode_base64

K3S = str(SAMPLES / "k3s.yaml")
TELEPORT = str(SAMPLES / "teleport.yaml")


def build_managed_task(*contents, **arguments):
    sources = {"sources": [{"content": content} for content in contents]} if contents else {}
    return {**sources, "managed_by": "set", "prune": True, **arguments}


def list_entry_names(kit):
    return {section: sorted(kit.get_kubectl_view()[section]) for section in ("clusters", "users", "contexts")}


def build_section_names(*entry_names):
    return {section: list(entry_names) for section in ("clusters", "users", "contexts")}


def test_conflicting_k3s_sources_require_names(plugin_runner):
    text = (SAMPLES / "k3s.yaml").read_text()
    paths = [
        str(write_file(plugin_runner.directory / name, text.replace("RkFLRSBrM3MgY2EK", encode_base64(name))))
        for name in "abc"
    ]
    message = plugin_runner.assert_fails("config", sources=[{"path": path} for path in paths])
    assert f"{paths[0]} and {paths[1]}" in message
    assert "name or prefix" in message
    plugin_runner.assert_changes(
        "config", sources=[{"path": name, "name": name, "server_host": f"{name}.test"} for name in "abc"]
    )
    assert list_entry_names(plugin_runner) == build_section_names("a", "b", "c")
    assert plugin_runner.get_kubectl_view()["clusters"]["b"] == {
        "server": "https://b.test:6443",
        "tls-server-name": "127.0.0.1",
        "certificate-authority-data": encode_base64("b"),
    }
    assert plugin_runner.get_kubectl_view()["current-context"] == "a"


@pytest.mark.parametrize("owner", [{}, {"managed_by": "set"}])
def test_merged_samples_are_unchanged_after_kubectl_rewrite(plugin_runner, owner):
    paths = [path for path in sorted(SAMPLES.glob("*.yaml")) if path.stem != "kubectl-emptied"]
    sources = [{"path": str(path), "prefix": f"{path.stem}/", "embed": False} for path in paths]
    plugin_runner.assert_changes("config", sources=sources, **owner)
    assert len(plugin_runner.get_kubectl_view()["contexts"]) == 10
    run_kubectl(plugin_runner.path, "config", "use-context", "odd-scalars/y")
    run_kubectl(plugin_runner.path, "config", "set-context", "--current", "--namespace=mine")
    plugin_runner.assert_unchanged("config", sources=sources, **owner)


@pytest.mark.parametrize(
    ("keys", "cluster"),
    [
        ({"server": SERVER}, {"server": SERVER}),
        ({"server_host": "2001:db8::1"}, {"server": "https://[2001:db8::1]:1/p", "tls-server-name": "::1"}),
        ({"server_host": "h", "tls_server_name": "n"}, {"server": "https://h:1/p", "tls-server-name": "n"}),
        ({"server_host": "[::1]"}, {"server": "https://[::1]:1/p"}),
    ],
)
def test_server_replacement(plugin_runner, keys, cluster):
    plugin_runner.assert_changes(
        "config", sources=[{"content": build_kubeconfig("a", cluster={"server": "https://[::1]:1/p"}), **keys}]
    )
    assert plugin_runner.get_kubectl_view()["clusters"]["a"] == cluster


@pytest.mark.parametrize("remote_src", [False, True])
def test_embedded_paths_are_relative_to_source(plugin_runner, remote_src):
    write_file(plugin_runner.directory / "in" / "token", "from-file\n")
    write_file(plugin_runner.directory / "in" / "pki" / "ca", "authority")
    source = build_kubeconfig("a", {"tokenFile": "token"}, {"server": SERVER, "certificate-authority": "pki/ca"})
    source["users"].append({"name": "unselected", "user": {"tokenFile": "missing"}})
    keys = {"path": str(write_file(plugin_runner.directory / "in" / "config", source)), "remote_src": remote_src}
    assert "missing cannot be read" in plugin_runner.assert_fails("config", sources=[keys])
    plugin_runner.assert_changes("config", sources=[keys], select=["a"])
    assert plugin_runner.get_kubectl_view()["users"] == {"a": {"token": "from-file"}}
    assert plugin_runner.get_kubectl_view()["clusters"]["a"]["certificate-authority-data"] == encode_base64("authority")
    plugin_runner.assert_changes("config", sources=[{**keys, "embed": False, "name": "b"}])
    assert plugin_runner.get_kubectl_view()["users"]["b"] == {"tokenFile": f"{plugin_runner.directory}/in/token"}


def test_content_source_reads_no_files(plugin_runner):
    private = write_file(plugin_runner.directory / "private", "SECRET")
    plugin_runner.assert_changes("config", sources=[{"content": build_kubeconfig("a", {"tokenFile": str(private)})}])
    assert "SECRET" not in plugin_runner.path.read_text()


def test_vaulted_source_is_resolved_in_files_directory(plugin_runner):
    secrets = [("default", VaultSecret(b"password"))]
    write_file(
        plugin_runner.directory / "files" / "v.yaml",
        VaultLib(secrets).encrypt((SAMPLES / "k3s.yaml").read_text()).decode(),
    )
    assert "vault password" in plugin_runner.assert_fails("config", sources=[{"path": "v.yaml"}])
    plugin_runner.loader.set_vault_secrets(secrets)
    plugin_runner.assert_changes("config", sources=[{"path": "v.yaml"}])
    assert list_entry_names(plugin_runner) == build_section_names("default")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"sources": [{"content": "services: {web: {}}"}]}, "not a kubeconfig"),
        ({"sources": [{"content": "apiVersion: v1\nkind: Secret"}]}, "kind is not Config"),
        ({"sources": [{"content": "just SECRET"}]}, "not a kubeconfig"),
        ({"sources": [{"content": "users: [SECRET"}]}, "not valid YAML"),
        ({"sources": [{"content": "```yaml\nusers: []\n```"}]}, "code fence"),
        ({"sources": [{"content": "kind:\xa0Config\nusers: []"}]}, "no-break spaces"),
        ({"sources": [{"content": "users:\n- name: u\n  user:\n    token:SECRET"}]}, "space after each colon"),
        ({"sources": [{"content": ""}]}, "holds no clusters"),
        ({"sources": ["SECRET"]}, "must be a mapping"),
        ({"sources": [{"path": "users:\n- SECRET"}]}, "takes a path"),
        ({"sources": [{"path": "gone.yaml"}]}, "gone.yaml was not found"),
        ({"sources": [{"path": K3S, "content": "a"}]}, "either path or content"),
        ({"sources": [{"path": K3S, "server_host": "h:6443"}]}, "use server"),
        ({"sources": [{"path": K3S, "contexts": ["typo"]}]}, "Name one of: 'default'"),
        ({"sources": [{"path": TELEPORT, "name": "n"}]}, "exactly one context"),
        ({"sources": [{"path": K3S}], "select": ["typo"]}, "Name one of: 'default'"),
        ({"sources": [{"content": build_kubeconfig("a", {"token": "REDACTED"})}]}, "placeholder"),
        (
            {
                "sources": [
                    {"content": {**build_kubeconfig("a"), "users": []}},
                    {"content": build_document(users={"a": {}})},
                ]
            },
            "not in that source",
        ),
        ({"sources": [{"path": K3S}], "current_context": "typo"}, "one of: 'default'"),
        ({"clusters": [{"name": "good", "server": SERVER}, {"name": "bad"}]}, "cluster 'bad'"),
        ({"contexts": [{"name": "x"}], "managed_by": "set"}, "needs both"),
        ({"prune": True}, "managed_by"),
    ],
)
def test_invalid_input_fails_without_writing(plugin_runner, arguments, expected_message):
    message = plugin_runner.assert_fails("config", **arguments)
    assert expected_message in message
    assert "SECRET" not in message


def test_select_filters_contexts_and_empty_list_selects_none(plugin_runner):
    sources = [{"path": TELEPORT}, {"path": K3S, "prefix": "k-"}, {"path": K3S, "prefix": "k-"}]
    plugin_runner.assert_unchanged("config", sources=sources, select=[])
    plugin_runner.assert_changes("config", sources=sources, select=["*heron", "k-default", "none-*"])
    assert list_entry_names(plugin_runner)["users"] == ["k-default", "tp.example.invalid-heron"]


def test_refresh_rotates_token_and_preserves_user_settings(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("own"))
    plugin_runner.assert_changes(
        "config",
        **build_managed_task(build_kubeconfig("a", namespace="first"), build_kubeconfig("b", namespace="first")),
    )
    run_kubectl(plugin_runner.path, "config", "set-context", "a", "--namespace=chosen")
    result = plugin_runner.assert_changes(
        "config",
        **build_managed_task(
            build_kubeconfig("a", {"token": "new"}, namespace="second"), build_kubeconfig("b", namespace="second")
        ),
    )
    assert result["updated"]["users"] == ["a"]
    kubeconfig = plugin_runner.get_kubectl_view()
    assert [kubeconfig["contexts"][name]["namespace"] for name in "ab"] == ["chosen", "second"]
    assert (kubeconfig["current-context"], kubeconfig["users"]["a"]["token"]) == ("own", "new")
    plugin_runner.assert_changes(
        "config", sources=[{"content": build_kubeconfig("a"), "namespace": "forced"}], managed_by="set"
    )
    assert plugin_runner.get_kubectl_view()["contexts"]["a"]["namespace"] == "forced"


def test_revocation_removes_credential_and_unsets_current_context(plugin_runner):
    plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("a"), build_kubeconfig("b")))
    plugin_runner.assert_changes("context", name="own", cluster="a", user="a")
    result = plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("b")))
    assert (result["dangling"], result["current_context"]) == (["own"], "")
    assert "token-of-a" not in plugin_runner.path.read_text()
    assert (
        plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("a"), build_kubeconfig("b")))[
            "dangling"
        ]
        == []
    )


def test_marker_survives_extension_edits(plugin_runner):
    marker = [{"name": "kubeconfig.kit", "extension": {"managed-by": "set"}}]
    write_file(
        plugin_runner.path,
        build_kubeconfig(
            "a", {"token": "t", "extensions": marker}, {"server": SERVER, "extensions": marker}, extensions=marker
        ),
    )
    plugin_runner.assert_changes(
        "config", **build_managed_task(build_kubeconfig("a", {"token": "t"}, {"server": SERVER}))
    )
    plugin_runner.assert_changes("user", name="a", extensions={"other": 1})
    plugin_runner.assert_changes("user", name="a", extensions={})
    assert plugin_runner.assert_changes("config", **build_managed_task())["removed"] == build_section_names("a")


def test_equal_entries_are_adopted_and_shared(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    assert plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("a")))[
        "updated"
    ] == build_section_names("a")
    plugin_runner.assert_changes(
        "config", **build_managed_task(build_kubeconfig("a"), build_kubeconfig("b"), managed_by="second")
    )
    plugin_runner.assert_unchanged("config", **build_managed_task(build_kubeconfig("a")))
    plugin_runner.assert_changes("config", **build_managed_task())
    assert list_entry_names(plugin_runner) == build_section_names("a", "b")
    plugin_runner.assert_changes("config", **build_managed_task(managed_by="second"))
    assert list_entry_names(plugin_runner) == build_section_names()


def test_explicit_entries_are_marked_pruned_and_override_sources(plugin_runner):
    lists = {"users": [{"name": "a", "token": "amended"}, {"name": "u", "token": "t"}]}
    lists["contexts"] = [{"name": "x", "cluster": "a", "user": "u", "current": True}]
    plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("a"), **lists))
    assert (
        plugin_runner.get_kubectl_view()["users"]["a"]["token"],
        plugin_runner.get_kubectl_view()["current-context"],
    ) == ("amended", "x")
    run_kubectl(plugin_runner.path, "config", "set-context", "x", "--namespace=chosen")
    plugin_runner.assert_unchanged("config", **build_managed_task(build_kubeconfig("a"), **lists))
    assert plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("a")))["removed"] == {
        "clusters": [],
        "users": ["u"],
        "contexts": ["x"],
    }
    plugin_runner.assert_changes("user", name="own", token="t")
    assert "user 'own' differs" in plugin_runner.assert_fails(
        "config", **build_managed_task(users=[{"name": "own", "token": "other"}])
    )


class TestConflicts:
    INCOMING = build_kubeconfig("a", {"token": "incoming"}, {"server": SERVER})

    def test_fail_reports_conflicting_entries(self, plugin_runner):
        write_file(plugin_runner.path, build_kubeconfig("a"))
        message = plugin_runner.assert_fails("config", **build_managed_task(self.INCOMING))
        assert "cluster 'a' differs" in message
        assert "user a" in message

    def test_replace_overwrites_cluster_and_user(self, plugin_runner):
        write_file(plugin_runner.path, build_kubeconfig("a"))
        plugin_runner.assert_changes("config", **build_managed_task(self.INCOMING, on_conflict="replace"))
        assert (
            plugin_runner.get_kubectl_view()["clusters"]["a"]["server"],
            plugin_runner.get_kubectl_view()["users"]["a"]["token"],
        ) == (SERVER, "incoming")

    def test_keep_skips_context_cluster_and_user(self, plugin_runner):
        write_file(plugin_runner.path, build_document({"a": {"server": "https://own"}}))
        result = plugin_runner.assert_changes(
            "config", **build_managed_task(self.INCOMING, build_kubeconfig("b"), on_conflict="keep")
        )
        assert result["kept"] == build_section_names("a")
        assert list_entry_names(plugin_runner) == {"clusters": ["a", "b"], "users": ["b"], "contexts": ["b"]}

    @pytest.mark.parametrize(
        "existing",
        [
            build_document(
                {"a": {"server": "https://own"}}, {"u": {"token": "own"}}, {"x": {"cluster": "a", "user": "u"}}
            ),
            build_document(
                {"c": {"server": "https://own"}}, {"a": {"token": "own"}}, {"x": {"cluster": "c", "user": "a"}}
            ),
            build_document({"c": {"server": "https://own"}}, {}, {"x": {"cluster": "c", "user": "a"}}),
        ],
        ids=["own credential, new server", "new credential, own server", "dangling context"],
    )
    def test_replace_rejects_credential_for_different_server(self, plugin_runner, existing):
        write_file(plugin_runner.path, existing)
        assert "context 'x' would send" in plugin_runner.assert_fails(
            "config", **build_managed_task(self.INCOMING, on_conflict="replace")
        )

    def test_unreferenced_source_entry_cannot_redirect_context(self, plugin_runner):
        write_file(plugin_runner.path, build_kubeconfig("own"))
        redirecting_source = {
            **build_kubeconfig("a"),
            "clusters": build_kubeconfig("a")["clusters"] + build_document({"own": {"server": SERVER}})["clusters"],
        }
        assert "context 'own' would send" in plugin_runner.assert_fails(
            "config", **build_managed_task(redirecting_source, on_conflict="replace")
        )
        plugin_runner.assert_changes(
            "config", sources=[{"content": build_document(users={"own": {"token": "new"}})}], on_conflict="replace"
        )

    def test_unmanaged_context_allows_update_of_managed_user(self, plugin_runner):
        plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("a")))
        plugin_runner.assert_changes("config", clusters=[{"name": "tunnel", "server": "https://localhost:1"}])
        plugin_runner.assert_changes("context", name="x", cluster="tunnel", user="a")
        plugin_runner.assert_changes("config", **build_managed_task(self.INCOMING))
        assert plugin_runner.get_kubectl_view()["users"]["a"]["token"] == "incoming"


def test_unmatched_glob_warns(plugin_runner):
    sources = [{"content": build_kubeconfig("dev")}]
    assert "'prod-*'" in plugin_runner.assert_changes("config", sources=sources, select=["d*", "prod-*"])["warnings"][0]
    assert "warnings" not in plugin_runner.assert_unchanged("config", sources=sources, select=["d*"])


def test_check_mode_rejects_pruned_current_context(plugin_runner):
    plugin_runner.assert_changes("config", **build_managed_task(build_kubeconfig("a"), build_kubeconfig("b")))
    task = build_managed_task(build_kubeconfig("b"), current_context="a")
    assert plugin_runner.assert_fails("config", check=True, **task) == plugin_runner.assert_fails("config", **task)


def test_single_context_of_new_file_becomes_current(plugin_runner):
    sources = [{"path": TELEPORT}]
    assert plugin_runner.assert_changes("config", sources=sources, select=["*heron"])["current_context"].endswith(
        "heron"
    )
    for number, overrides in enumerate([{"select": ["*heron"], "current_context": ""}, {"select": []}]):
        assert not plugin_runner.assert_succeeds(
            "config", path=str(plugin_runner.directory / str(number)), sources=sources, **overrides
        )["current_context"]


@pytest.mark.parametrize("owner", [{}, {"managed_by": "set"}])
def test_context_accepts_empty_user(plugin_runner, owner):
    task = {"clusters": [{"name": "proxy", "server": "http://127.0.0.1:8001"}], **owner}
    assert 'user: ""' in plugin_runner.assert_fails("config", **task, contexts=[{"name": "x", "cluster": "proxy"}])
    plugin_runner.assert_changes("config", **task, contexts=[{"name": "x", "cluster": "proxy", "user": ""}])
    assert (
        plugin_runner.get_kubectl_view()["contexts"]["x"]["user"],
        plugin_runner.get_kubectl_view()["current-context"],
    ) == ("", "x")
