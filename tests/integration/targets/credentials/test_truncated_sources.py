"""A source truncated at any byte is either rejected or leaves every context usable by kubectl."""

from __future__ import annotations

import pytest
import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.kubectl import try_get_user_info

HANDWRITTEN = ("apiVersion", "kind", "clusters", "contexts", "current-context", "users")
RANCHER = ("apiVersion", "kind", "clusters", "users", "contexts", "current-context")
NO_HEADER = ("clusters", "contexts", "current-context", "users")


def dump_in_key_order(config, keys):
    return "".join(yaml.safe_dump({key: config[key]}) for key in keys)


def build_token_config(api, _directory):
    return build_kubeconfig("prod", {"token": api.tokens["inline"]}, api.cluster)


def build_certificate_config(api, _directory):
    return build_kubeconfig("prod", api.build_certificate_user("admin"), api.cluster)


def build_exec_config(api, directory):
    return build_kubeconfig(
        "prod", {"exec": install_exec_plugin(directory, build_exec_credential(token=api.tokens["plugin"]))}, api.cluster
    )


def build_three_context_config(api, _directory):
    users = {"a": {"token": api.tokens["inline"]}, "ab": {"token": api.tokens["other"]}}
    users["b"] = {**api.build_certificate_user("admin"), "token": api.tokens["file"]}
    return build_document({"c": api.cluster}, users, {name: {"cluster": "c", "user": name} for name in users}, "a")


def find_unsafe_truncations(kit, text, **options):
    """Return the prefixes of `text` that are accepted as a source and change the identity of a context."""
    source = write_file(kit.directory / "source", text)
    task = {"sources": [{"path": str(source), **options}], "managed_by": "set", "prune": True}
    kit.assert_succeeds("config", **task)
    installed, contexts = kit.path.read_text(), list(kit.get_kubectl_view()["contexts"])

    def get_identities():
        present = kit.get_kubectl_view()["contexts"]
        return [name in present and try_get_user_info(kit.path, "--context", name) for name in contexts]

    expected = get_identities()
    assert all(expected)
    is_usable = {installed: True}
    unsafe_prefixes = []
    for length in range(len(text)):
        source.write_text(text[:length])
        result = kit.run("config", **task)
        after = kit.path.read_text()
        if result.get("failed"):
            assert after == installed
            assert "exception message is omitted" not in result["msg"]
        if after not in is_usable:
            is_usable[after] = get_identities() == expected
        if not is_usable[after]:
            unsafe_prefixes.append(text[:length])
        kit.path.write_text(installed)
    return unsafe_prefixes


def test_truncated_kubeadm_config_is_safe(plugin_runner, api):
    assert find_unsafe_truncations(plugin_runner, api.generate_kubeadm_kubeconfig()) == []


@pytest.mark.parametrize("build", [build_token_config, build_exec_config, build_three_context_config])
def test_truncation_in_kubectl_key_order_is_safe(plugin_runner, api, build):
    assert find_unsafe_truncations(plugin_runner, yaml.safe_dump(build(api, plugin_runner.directory))) == []


def test_truncation_with_prefix_and_context_glob_is_safe(plugin_runner, api):
    assert (
        find_unsafe_truncations(
            plugin_runner,
            yaml.safe_dump(build_three_context_config(api, plugin_runner.directory)),
            contexts=["a*"],
            prefix="p-",
        )
        == []
    )


@pytest.mark.parametrize(
    ("build", "keys"),
    [(build_token_config, HANDWRITTEN), (build_token_config, RANCHER), (build_certificate_config, NO_HEADER)],
)
def test_other_key_orders_accept_only_complete_cluster_list(plugin_runner, api, build, keys):
    for prefix in find_unsafe_truncations(plugin_runner, dump_in_key_order(build(api, plugin_runner.directory), keys)):
        assert prefix.endswith("\n")
        assert set(yaml.safe_load(prefix)) <= {"apiVersion", "kind", "clusters"}
