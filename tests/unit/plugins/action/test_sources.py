"""Source files: globs, names derived from file names, and content validation."""

from __future__ import annotations

import json
import os

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._fs.search import HostFiles
from ansible_collections.kubeconfig.kit.plugins.module_utils._sources.reader import (
    build_source_bundle,
    collect_source_warnings,
    read_files,
)
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.controller_files import ControllerFiles
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, encode_base64

KUBEADM = (SAMPLES / "kubeadm.yaml").read_text()
CLUSTERS = f"clusters:\n- name: c\n  cluster:\n    server: {SERVER}\n"
USERS = "users:\n- name: u\n  user:\n    token: t\n"
CONTEXTS = "contexts:\n- name: x\n  context:\n    cluster: c\n    user: u\n"
HEADER = "apiVersion: v1\nkind: Config\n"
PEM = Authority().certificate


@pytest.fixture(name="files", params=["controller", "host"])
def files_fixture(request, plugin_runner):
    return (
        HostFiles()
        if request.param == "host"
        else ControllerFiles(plugin_runner.loader, [str(plugin_runner.directory)])
    )


def build_path_source(path, **options):
    return {"path": str(path), "label": str(path), "id": "id", "embed": True, **options}


def test_glob_matches_are_sorted_and_existing_name_is_literal(plugin_runner, files):
    directory = plugin_runner.directory / "in [1]"
    for name in ("b.yaml", "a.yaml", ".hidden.yaml", "[ab].yaml", "c.yaml/d.yaml", "c.yaml/e/f.yaml", "../home/g"):
        write_file(directory / name, build_kubeconfig("a"))
    (directory / "c.yaml" / "loop").symlink_to(directory)

    def list_matches(pattern):
        return [os.path.relpath(path, directory) for path in files.find_paths(f"{directory}/{pattern}")]

    assert list_matches("*.yaml") == ["[ab].yaml", "a.yaml", "b.yaml"]
    assert list_matches("[ab].yaml") == ["[ab].yaml"]
    assert list_matches("[ba].yaml") == ["a.yaml", "b.yaml"]
    assert list_matches(".*") == [".hidden.yaml"]
    assert list_matches("*/?.yaml") == ["c.yaml/d.yaml"]
    assert list_matches("**/[a-f].yaml") == ["a.yaml", "b.yaml", "c.yaml/d.yaml", "c.yaml/e/f.yaml"]
    assert list_matches("c.yaml/**") == ["c.yaml/d.yaml", "c.yaml/e/f.yaml"]
    assert files.find_paths("~/?") == [f"{plugin_runner.directory}/home/g"]


def test_missing_or_invalid_source_is_reported(plugin_runner, files):
    write_file(plugin_runner.directory / "broken", "[")
    write_file(plugin_runner.directory / "vaulted", "$ANSIBLE_VAULT;1.1;AES256\n00\n")
    (plugin_runner.directory / "link").symlink_to("gone")
    for name in ("gone", "*.yaml", "gone/*", "broken/config", "link"):
        with pytest.raises(KitError, match="Check the path"):
            read_files(build_path_source(plugin_runner.directory / name), files)
    for name in ("broken", "vaulted", "home", "b*"):
        with pytest.raises(KitError, match=name.replace("*", "roken")):
            read_files(build_path_source(plugin_runner.directory / name), files)


def test_source_document_identifies_its_file(plugin_runner, files):
    paths = [write_file(plugin_runner.directory / "in" / name, build_kubeconfig("a")) for name in ("a.b.yaml", "c")]
    source_documents = read_files(build_path_source(plugin_runner.directory / "in" / "*", host="h"), files)
    assert [(source_document["label"], source_document["stem"]) for source_document in source_documents] == [
        (f"h:{paths[0]}", "a.b"),
        (f"h:{paths[1]}", "c"),
    ]
    assert len({source_document["identity"] for source_document in source_documents}) == 2


def test_glob_source_tracks_directory_content(plugin_runner):
    for stem in ("one", "{0}{stem}", "two"):
        write_file(
            plugin_runner.directory / "files" / "in" / f"{stem}.yaml", build_kubeconfig("default", {"token": stem})
        )
    task = {"managed_by": "set", "prune": True}
    assert "put {stem} in it" in plugin_runner.assert_fails("config", sources=[{"path": "in/*.yaml"}], **task)
    task["sources"] = [{"path": "in/*.yaml", "name": "{x}-{stem}"}]
    plugin_runner.assert_changes("config", **task)
    assert {name: body["token"] for name, body in plugin_runner.get_kubectl_view()["users"].items()} == {
        f"{{x}}-{stem}": stem for stem in ("one", "{0}{stem}", "two")
    }
    (plugin_runner.directory / "files" / "in" / "two.yaml").unlink()
    assert plugin_runner.assert_changes("config", **task)["removed"]["contexts"] == ["{x}-two"]
    write_file(plugin_runner.directory / "files" / "in" / "one.yaml", KUBEADM[:200])
    assert "in/one.yaml" in plugin_runner.assert_fails("config", **task)
    assert "no file name" in plugin_runner.assert_fails(
        "config", sources=[{"content": build_kubeconfig("a"), "prefix": "{stem}"}]
    )


def test_contexts_are_selected_across_glob_matches(plugin_runner):
    for name in "abc":
        write_file(plugin_runner.directory / "in" / f"file-{name}", build_kubeconfig(name))
    source = build_path_source(plugin_runner.directory / "in" / "*", contexts=["a", "[c]", "x*"], name="{stem}")
    source_documents = read_files(source, HostFiles())
    assert list(build_source_bundle(source, source_documents)["context"]) == ["file-a", "file-c"]
    [warning] = collect_source_warnings(source, source_documents)
    assert "matches 'x*'." in warning
    with pytest.raises(KitError, match="no context 'typo'"):
        build_source_bundle({**source, "contexts": ["typo"]}, source_documents)


@pytest.mark.parametrize(
    ("options", "previous_name"),
    [
        ({"name": "new", "rename_from": "old"}, "old"),
        ({"name": "new", "rename_from": "old-{stem}", "prefix": "p-"}, "p-old-k3s"),
        ({"rename_from": "old"}, "old"),
        ({"name": "same", "rename_from": "same"}, None),
    ],
)
def test_rename_from_sets_previous_name_on_all_entries(options, previous_name):
    source = build_path_source(SAMPLES / "k3s.yaml", **options)
    bundle = build_source_bundle(source, read_files(source, HostFiles()))
    assert [entry.get("previous_name") for entries in bundle.values() for entry in entries.values()] == [
        previous_name
    ] * 3


def test_missing_unembedded_file_warns(plugin_runner, files):
    write_file(plugin_runner.directory / "token", "t")
    config = build_kubeconfig("a", {"tokenFile": "token"}, {"server": SERVER, "certificate-authority": "ca.crt"})
    [source_document] = read_files(
        build_path_source(write_file(plugin_runner.directory / "config", config), embed=False), files
    )
    assert (
        f"certificate-authority {plugin_runner.directory}/ca.crt"
        in source_document["bundle"]["cluster"]["a"]["warning"]
    )
    assert "warning" not in source_document["bundle"]["user"]["a"]


COMPLETE_SOURCES = {
    "users only": USERS,
    "users only, with a header": HEADER + USERS,
    "clusters only": HEADER + CLUSTERS,
    "sorted, with no contexts": f"apiVersion: v1\n{CLUSTERS}kind: Config\n{USERS}",
    "no kind": f"apiVersion: v1\n{CLUSTERS}{CONTEXTS}{USERS}",
    "contexts last": HEADER + CLUSTERS + USERS + CONTEXTS,
    "a user with no credential": CLUSTERS + CONTEXTS + "users:\n- name: u\n  user: {}\n",
    "no user at all": HEADER + CLUSTERS.replace("https", "http") + CONTEXTS.replace("    user: u\n", ""),
    "no last line break": KUBEADM.rstrip(),
    "a token and no last line break": (CLUSTERS + CONTEXTS + USERS).rstrip(),
    "a closing document mark": KUBEADM + "---\n",
    "JSON": json.dumps({"apiVersion": "v1", "clusters": [{"name": "c", "cluster": {"server": SERVER}}]}),
    "one broken certificate of two": json.dumps(
        build_kubeconfig("a", cluster={"server": SERVER, "certificate-authority-data": encode_base64(PEM + PEM[:99])})
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", COMPLETE_SOURCES.values(), ids=COMPLETE_SOURCES)
def test_complete_sources_are_accepted(plugin_runner, text, encoding):
    (plugin_runner.directory / "source").write_text(
        text, encoding=encoding, newline="\r\n" if encoding == "utf-16" else "\n"
    )
    plugin_runner.assert_changes("config", sources=[{"path": "source"}], managed_by="set", prune=True)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (KUBEADM + "---\n" + USERS, "second"),
        (KUBEADM.replace("\n  ", "\n\xa0\xa0"), "no-break"),
        (KUBEADM.replace("    client", "\xa0\xa0\xa0\xa0client"), "no-break"),
        (KUBEADM.replace("    client", "  \xa0\xa0client"), "no-break"),
        (KUBEADM.replace("    client", "\xa0 \xa0 client"), "no-break"),
        (KUBEADM.partition("contexts")[0], "appears truncated"),
        (
            build_kubeconfig(
                "a", {"client-certificate-data": encode_base64(PEM), "client-key-data": encode_base64(PEM[:300])}
            ),
            "client-key-data is truncated or malformed PEM",
        ),
        (
            build_kubeconfig(
                "a", cluster={"server": SERVER, "certificate-authority-data": encode_base64(" ".join(PEM.split()))}
            ),
            "malformed PEM",
        ),
        (build_kubeconfig("a", cluster={"server": "127.0.0.1:8001/path"}), "https://host:6443"),
    ],
)
def test_corrupt_sources_are_rejected(plugin_runner, content, expected_message):
    assert expected_message in plugin_runner.assert_fails("config", sources=[{"content": content}])


def test_prefix_of_installed_token_requires_trailing_newline(plugin_runner):
    def build_task(token):
        return {"sources": [{"content": CLUSTERS + CONTEXTS + USERS.replace("t\n", token)}], "managed_by": "set"}

    plugin_runner.assert_changes("config", **build_task("SECRET-10"))
    message = plugin_runner.assert_fails("config", **build_task("SECRET-1"))
    assert "end it with a line break" in message
    assert "SECRET" not in message
    plugin_runner.assert_changes("config", **build_task("SECRET-1\n"))
    plugin_runner.assert_changes("config", **build_task("SECRET-2"))


def test_server_without_scheme_uses_http(plugin_runner):
    config = build_kubeconfig("a", {}, {"server": "127.0.0.1:8001"})
    plugin_runner.assert_changes(
        "config", sources=[{"content": config}, {"content": config, "name": "b", "server_host": "h"}]
    )
    assert plugin_runner.get_kubectl_view()["clusters"] == {
        "a": {"server": "127.0.0.1:8001"},
        "b": {"server": "http://h:8001"},
    }
    plugin_runner.assert_changes("cluster", name="a", disable_compression=True)
    assert "scheme" in plugin_runner.assert_fails("cluster", name="a", server="127.0.0.1:8002")


@pytest.mark.parametrize(("cluster", "user", "expected"), [("c", "u", "c"), ("", "", "default")])
def test_unnamed_entries_get_default_names(plugin_runner, cluster, user, expected):
    config = build_document(
        {cluster: {"server": SERVER}}, {user: {"token": "t"}}, {"": {"cluster": cluster, "user": user}}
    )
    plugin_runner.assert_changes(
        "config", sources=[{"content": yaml.safe_dump(config)}, {"content": config, "name": "given"}]
    )
    kubeconfig = plugin_runner.get_kubectl_view()
    assert (set(kubeconfig["contexts"]), kubeconfig["current-context"]) == ({expected, "given"}, expected)
    for context in kubeconfig["contexts"].values():
        assert (
            kubeconfig["clusters"][context["cluster"]]["server"],
            kubeconfig["users"][context["user"]]["token"],
        ) == (
            SERVER,
            "t",
        )


@pytest.mark.parametrize("link", ["in/b", "in/b/now", "in/b/now/config"])
def test_dangling_symlink_prunes_nothing(plugin_runner, link):
    for name in "ab":
        write_file(plugin_runner.directory / "in" / name / "now" / "config", build_kubeconfig(name))
    (plugin_runner.directory / link).rename(plugin_runner.directory / "mounted")
    (plugin_runner.directory / link).symlink_to(plugin_runner.directory / "mounted")
    options = {"managed_by": "t", "prune": True, "sources": [{"path": f"{plugin_runner.directory}/in/*/now/config"}]}
    assert plugin_runner.assert_changes("config", **options)["added"]["contexts"] == ["a", "b"]
    (plugin_runner.directory / "mounted").rename(plugin_runner.directory / "unmounted")
    assert str(plugin_runner.directory / link) in plugin_runner.assert_fails("config", **options)


def test_vaulted_file_is_detected(plugin_runner):
    password = VaultSecret(b"password")
    vaulted = write_file(plugin_runner.directory / "vaulted", VaultLib().encrypt(KUBEADM, password).decode())
    files = ControllerFiles(plugin_runner.loader, [])
    with pytest.raises(KitError, match="Give its vault password"):
        files.read_vault_file(str(vaulted))
    plugin_runner.loader.set_vault_secrets([("default", password)])
    paths = [vaulted, write_file(plugin_runner.directory / "plain", KUBEADM), plugin_runner.directory / "missing"]
    assert [files.read_vault_file(str(path)) for path in paths] == [KUBEADM.encode(), None, None]
