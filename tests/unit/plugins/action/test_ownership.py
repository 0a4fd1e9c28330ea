"""The ownership rules of docs/reference/ownership.md."""

from __future__ import annotations

import json

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._kubeconfig import markers
from ansible_collections.kubeconfig.kit.tests.support.deliveries import (
    build_bundle,
    build_source,
    copy_entry,
    deliver_sources,
)
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.pki import build_jwt, encode_base64

FORMAT_1 = SAMPLES / "format-1"


@pytest.fixture(name="path")
def path_fixture(plugin_runner):
    return plugin_runner.path


def run_kubectl_config(path, *arguments):
    run_kubectl(path, "config", *arguments)


def list_names(path, section="contexts"):
    return sorted(get_kubectl_view(path)[section])


def assert_delivered(result):
    assert not result.get("failed"), result["msg"]
    return result


def add_own_login(path, cluster):
    run_kubectl_config(path, "set-credentials", "me", "--token=own-token")
    run_kubectl_config(path, "set-context", "mine", f"--cluster={cluster}", "--user=me")


def build_shared_user_source(*clusters, token="first"):
    """Build a source with one context for each of `clusters`, all with the same user."""
    bodies = {name: build_source(name)["clusters"][0]["cluster"] for name in clusters}
    contexts = {name: {"cluster": name, "user": "admin"} for name in clusters}
    return build_bundle("both", build_document(bodies, {"admin": {"token": token}}, contexts))


def build_oidc_user(id_token=None, refresh_token=None, client="kubectl"):
    settings = {"idp-issuer-url": "https://idp.test", "client-id": client}
    tokens = {key: value for key, value in (("id-token", id_token), ("refresh-token", refresh_token)) if value}
    return {"auth-provider": {"name": "oidc", "config": {**settings, **tokens}}}


def refresh_provider_tokens(path, id_token="refreshed-id"):
    tokens = (f"--auth-provider-arg=id-token={id_token}", "--auth-provider-arg=refresh-token=refreshed")
    run_kubectl_config(path, "set-credentials", "sso", *tokens)


def get_provider_config(path):
    return get_kubectl_view(path)["users"]["sso"]["auth-provider"]["config"]


class TestRenamedContexts:
    def test_renamed_context_preserves_user_settings_and_is_updated_and_pruned(self, path):
        deliver_sources(path, build_source("dev"), build_source("prod"))
        run_kubectl_config(path, "rename-context", "dev", "d")
        run_kubectl_config(path, "set-context", "d", "--namespace=mine")
        assert not deliver_sources(path, build_source("dev"), build_source("prod"), current_context="dev")["changed"]
        moved = {**build_source("dev"), "users": build_kubeconfig("other")["users"]}
        moved["contexts"][0]["context"]["user"] = "other"
        deliver_sources(path, moved, build_source("prod"))
        kubeconfig = get_kubectl_view(path)
        assert (kubeconfig["current-context"], sorted(kubeconfig["contexts"])) == ("d", ["d", "prod"])
        assert (kubeconfig["contexts"]["d"]["user"], kubeconfig["contexts"]["d"]["namespace"]) == ("other", "mine")
        assert deliver_sources(path, build_source("prod"))["removed"] == {
            "clusters": ["dev"],
            "users": ["other"],
            "contexts": ["d"],
        }

    def test_previous_name_is_available_to_user(self, path):
        deliver_sources(path, build_source("dev"))
        run_kubectl_config(path, "rename-context", "dev", "d")
        run_kubectl_config(path, "set-context", "dev", "--cluster=elsewhere")
        assert not assert_delivered(deliver_sources(path, build_source("dev")))["changed"]
        deliver_sources(path)
        assert list_names(path) == ["dev"]

    def test_contexts_may_swap_names(self, path):
        deliver_sources(path, build_source("a"), build_source("b"))
        for old, new in ("ac", "ba", "cb"):
            run_kubectl_config(path, "rename-context", old, new)
        assert not assert_delivered(deliver_sources(path, build_source("a"), build_source("b")))["changed"]
        deliver_sources(path, build_source("a"))
        assert {name: body["cluster"] for name, body in get_kubectl_view(path)["contexts"].items()} == {"b": "a"}

    def test_source_entry_with_new_name_conflicts(self, path):
        deliver_sources(path, build_source("dev"))
        run_kubectl_config(path, "rename-context", "dev", "prod")
        assert (
            "delivered as 'dev' and then renamed"
            in deliver_sources(path, build_source("dev"), build_source("prod"))["msg"]
        )
        assert get_kubectl_view(path)["contexts"]["prod"]["cluster"] == "dev"
        assert_delivered(deliver_sources(path, build_source("dev"), build_source("prod"), on_conflict="replace"))
        assert {name: body["cluster"] for name, body in get_kubectl_view(path)["contexts"].items()} == {
            "dev": "dev",
            "prod": "prod",
        }

    def test_second_set_shares_renamed_context(self, path):
        deliver_sources(path, build_source("dev"))
        run_kubectl_config(path, "rename-context", "dev", "d")
        deliver_sources(path, build_source("dev"), managed_by="second")
        deliver_sources(path)
        assert list_names(path) == ["d"]

    def test_explicit_context_is_tracked_after_rename(self, plugin_runner):
        task = {"sources": [{"content": build_kubeconfig("a")}], "managed_by": "set", "prune": True}
        plugin_runner.assert_changes("config", **task, contexts=[{"name": "x", "cluster": "a", "user": "a"}])
        run_kubectl_config(plugin_runner.path, "rename-context", "x", "why")
        result = plugin_runner.assert_changes(
            "config", **task, contexts=[{"name": "x", "namespace": "n", "current": True}]
        )
        assert (result["current_context"], list_names(plugin_runner.path)) == ("why", ["a", "why"])


class TestCopies:
    def test_copies_are_never_pruned(self, path):
        deliver_sources(path, build_source("dev"))
        copy_entry(path, "cluster", "dev", "tunnel", server="https://localhost:1")
        copy_entry(path, "user", "dev", "me", token="own-token")
        copy_entry(path, "context", "dev", "mine", cluster="tunnel", user="me")
        assert deliver_sources(path)["removed"] == {"clusters": ["dev"], "users": ["dev"], "contexts": ["dev"]}
        assert get_kubectl_view(path)["users"] == {"me": {"token": "own-token"}}
        assert markers.MARKER_NAME not in path.read_text()

    def test_copy_is_not_classified_as_deleted_original(self, path):
        deliver_sources(path, build_source("dev"))
        copy_entry(path, "user", "dev", "me", token="own-token")
        copy_entry(path, "context", "dev", "mine", user="me")
        run_kubectl_config(path, "delete-context", "dev")
        run_kubectl_config(path, "delete-user", "dev")
        deliver_sources(path, build_source("dev"))
        kubeconfig = get_kubectl_view(path)
        assert (kubeconfig["contexts"]["mine"], kubeconfig["users"]["me"]) == (
            {"cluster": "dev", "user": "me"},
            {"token": "own-token"},
        )
        assert sorted(kubeconfig["contexts"]) == ["dev", "mine"]

    def test_sharing_original_unmarks_copy(self, path):
        deliver_sources(path, build_source("dev"))
        copy_entry(path, "context", "dev", "copy")
        deliver_sources(path, build_source("dev"), managed_by="second")
        assert get_kubectl_view(path)["contexts"]["copy"] == {"cluster": "dev", "user": "dev"}

    @pytest.mark.parametrize("kubectl_arguments", [("use-context", "z"), ("set-context", "z", "--namespace=")])
    def test_current_or_unedited_context_is_classified_as_original(self, path, kubectl_arguments):
        write_file(path, build_kubeconfig("own"))
        deliver_sources(path, build_source("dev"))
        run_kubectl_config(path, "rename-context", "dev", "z")
        run_kubectl_config(path, "set-context", "z", "--namespace=mine")
        copy_entry(path, "context", "z", "copy")
        run_kubectl_config(path, *kubectl_arguments)
        deliver_sources(path, build_source("dev"))
        assert list_names(path) == ["copy", "own", "z"]
        deliver_sources(path)
        assert list_names(path) == ["copy", "own"]

    def test_delivered_credential_in_copy_is_rotated_and_revoked(self, path):
        deliver_sources(path, build_source("dev"))
        copy_entry(path, "user", "dev", "as-ben", **{"as": "ben"})
        assert not deliver_sources(path, build_source("dev"))["changed"]
        deliver_sources(path, build_source("dev", token="second"))
        assert get_kubectl_view(path)["users"]["as-ben"]["token"] == "second"
        deliver_sources(path, build_source("dev", token="second"), managed_by="other")
        deliver_sources(path)
        deliver_sources(path, managed_by="other")
        assert get_kubectl_view(path)["users"] == {"as-ben": {"as": "ben"}}

    def test_user_token_in_copy_survives_key_revocation(self, path):
        deliver_sources(
            path,
            build_kubeconfig(
                "dev", {"client-certificate-data": encode_base64("cert"), "client-key-data": encode_base64("key")}
            ),
        )
        copy_entry(path, "user", "dev", "me", token="own-token")
        deliver_sources(path)
        assert get_kubectl_view(path)["users"] == {"me": {"token": "own-token"}}

    def test_copy_of_deleted_original_is_retained_with_warning(self, path):
        deliver_sources(path, build_source("dev"))
        copy_entry(path, "user", "dev", "me", token="own-token")
        copy_entry(path, "context", "dev", "mine", user="me")
        run_kubectl_config(path, "delete-user", "dev")
        assert "was copied from 'dev', which no longer exists" in deliver_sources(path)["warnings"][0]
        assert get_kubectl_view(path)["users"] == {"me": {"token": "own-token"}}

    def test_manually_renamed_user_is_revoked(self, path):
        deliver_sources(path, build_source("dev"))
        copy_entry(path, "user", "dev", "renamed")
        run_kubectl_config(path, "delete-user", "dev")
        run_kubectl_config(path, "set-context", "dev", "--user=renamed")
        assert not deliver_sources(path, unavailable_source_ids=["dev"])["changed"]
        deliver_sources(path)
        assert "token-of-dev" not in path.read_text()


class TestCredentialPairs:
    def test_cluster_of_unmanaged_context_is_retained_without_proxy_credentials(self, path):
        deliver_sources(
            path,
            build_kubeconfig("dev", cluster={"server": "https://dev.test", "proxy-url": "http://u:SECRET@proxy:1"}),
        )
        add_own_login(path, "dev")
        assert deliver_sources(path)["dangling"] == []
        kubeconfig = get_kubectl_view(path)
        assert kubeconfig["clusters"] == {"dev": {"server": "https://dev.test", "proxy-url": "http://proxy:1"}}
        assert list(kubeconfig["users"]) == ["me"]

    @pytest.mark.parametrize("change", [{"server": "moved"}, {"authority": "renewed"}])
    def test_unmanaged_credential_allows_server_or_ca_change(self, path, change):
        deliver_sources(path, build_source("dev"))
        add_own_login(path, "dev")
        assert assert_delivered(deliver_sources(path, build_source("dev", **change)))["updated"]["clusters"] == ["dev"]

    @pytest.mark.parametrize("partial", [True, False])
    def test_merge_rejects_replaced_cluster_for_unmanaged_credential(self, path, partial):
        deliver_sources(path, build_source("dev"), build_source("old"))
        add_own_login(path, "dev")
        result = deliver_sources(path, build_source("dev", "new", "moved", "renewed"), allow_partial=partial)
        assert "context 'mine' would send" in result["msg"]
        kubeconfig = get_kubectl_view(path)
        assert (kubeconfig["clusters"]["dev"]["server"], kubeconfig["users"]["dev"]["token"]) == (
            "https://dev.test",
            "token-of-dev",
        )
        assert ("old" in kubeconfig["users"]) != partial

    def test_merge_rejects_credential_for_user_modified_server(self, path):
        deliver_sources(path, build_source("dev"))
        run_kubectl_config(path, "set-cluster", "tunnel", "--server=https://localhost:1")
        run_kubectl_config(path, "set-context", "mine", "--cluster=tunnel", "--user=dev")
        assert (
            "context 'mine' would send" in deliver_sources(path, build_source("dev", "new", "moved", "renewed"))["msg"]
        )

    def test_merge_rejects_replaced_cluster_for_token_in_copied_user(self, path):
        def build_certificate_source(name):
            user = {
                "client-certificate-data": encode_base64(f"cert-{name}"),
                "client-key-data": encode_base64(f"key-{name}"),
            }
            return {**build_source("dev", server=name, authority=name), "users": build_kubeconfig("dev", user)["users"]}

        deliver_sources(path, build_certificate_source("one"))
        copy_entry(path, "user", "dev", "me", token="own-token")
        run_kubectl_config(path, "set-context", "mine", "--cluster=dev", "--user=me")
        assert "context 'mine' would send" in deliver_sources(path, build_certificate_source("two"))["msg"]

    def test_pairs_are_checked_after_pruning(self, path):
        deliver_sources(path, build_shared_user_source("dev", "prod"))
        assert_delivered(deliver_sources(path, build_shared_user_source("dev", token="second"), allow_partial=False))
        assert (list_names(path), get_kubectl_view(path)["users"]["admin"]["token"]) == (["dev"], "second")

    def test_revoked_credential_is_removed_when_replacement_is_blocked(self, path):
        deliver_sources(path, build_shared_user_source("dev"))
        run_kubectl_config(path, "set-context", "mine", "--cluster=dev", "--user=admin")
        assert (
            "context 'mine' would send"
            in deliver_sources(path, build_shared_user_source("prod", token="second"))["msg"]
        )
        assert get_kubectl_view(path)["users"] == {}


class TestSharedEntries:
    def test_updating_set_owns_entry_until_other_set_matches(self, path):
        deliver_sources(path, build_shared_user_source("dev"), managed_by="a")
        deliver_sources(path, build_shared_user_source("prod"), managed_by="b")
        assert_delivered(deliver_sources(path, build_shared_user_source("dev", token="second"), managed_by="a"))
        assert (
            "managed by 'a', differs" in deliver_sources(path, build_shared_user_source("prod"), managed_by="b")["msg"]
        )
        assert_delivered(deliver_sources(path, build_shared_user_source("prod", token="second"), managed_by="b"))
        assert markers.list_marker_sets(get_kubectl_view(path)["users"]["admin"]) == ["a", "b"]

    def test_credential_is_removed_with_owning_set(self, path):
        for name in "ab":
            deliver_sources(path, build_source("dev"), managed_by=name)
        deliver_sources(path, build_source("dev", token="only-for-a"), managed_by="a")
        deliver_sources(path, managed_by="a")
        assert "only-for-a" not in path.read_text()
        assert assert_delivered(deliver_sources(path, build_source("dev"), managed_by="b"))["dangling"] == []

    def test_source_is_recorded_per_set(self, path):
        deliver_sources(path, build_bundle("one", build_source("dev")), managed_by="a")
        deliver_sources(path, build_bundle("two", build_source("dev")), managed_by="b")
        assert not deliver_sources(path, managed_by="b", unavailable_source_ids=["two"])["changed"]
        deliver_sources(path, managed_by="a", unavailable_source_ids=["two"])
        user = get_kubectl_view(path)["users"]["dev"]
        assert markers.get_marker(user).sets == {"b": "two"}


class TestTokens:
    @pytest.mark.parametrize(
        "updated_user",
        [
            build_oidc_user("id-2", "refresh-1"),
            build_oidc_user("id-1", "refresh-2"),
            build_oidc_user(client="other"),
            build_oidc_user(),
        ],
    )
    def test_refreshed_tokens_are_preserved_until_source_changes(self, path, updated_user):
        deliver_sources(path, build_kubeconfig("sso", build_oidc_user("id-1", "refresh-1")))
        refresh_provider_tokens(path)
        assert not deliver_sources(path, build_kubeconfig("sso", build_oidc_user("id-1", "refresh-1")))["changed"]
        deliver_sources(path, build_kubeconfig("sso", {**build_oidc_user("id-1", "refresh-1"), "as": "ben"}))
        assert get_provider_config(path)["refresh-token"] == "refreshed"
        deliver_sources(path, build_kubeconfig("sso", updated_user))
        assert get_provider_config(path) == updated_user["auth-provider"]["config"]

    def test_refreshed_tokens_are_preserved_when_source_has_none(self, path):
        deliver_sources(path, build_kubeconfig("sso", build_oidc_user()))
        refresh_provider_tokens(path)
        assert not deliver_sources(path, build_kubeconfig("sso", build_oidc_user()))["changed"]

    @pytest.mark.parametrize(
        "user", [build_oidc_user(), build_oidc_user(None, "refresh-1"), build_oidc_user("id-1", "refresh-1")]
    )
    def test_refreshed_provider_tokens_survive_explicit_user(self, plugin_runner, user):
        task = {"users": [{"name": "sso", "auth_provider": user["auth-provider"]}], "managed_by": "set"}
        plugin_runner.assert_changes("config", **task)
        refresh_provider_tokens(plugin_runner.path)
        plugin_runner.assert_unchanged("config", **task)

    def test_issued_token_replaces_certificate_and_is_recognized(self, path):
        deliver_sources(
            path,
            build_kubeconfig(
                "dev", {"client-certificate-data": encode_base64("cert"), "client-key-data": encode_base64("key")}
            ),
        )
        copy_entry(path, "user", "dev", "copy")
        bundle = build_bundle("dev", build_kubeconfig("dev", {"token": "issued"}))
        bundle["user"]["dev"]["issued"] = True
        deliver_sources(path, bundle)
        assert "client-" not in path.read_text()
        run_kubectl_config(path, "set-context", "dev", "--namespace=rewritten")
        assert markers.get_issued_token(get_kubectl_view(path)["users"]["dev"]) == "issued"
        run_kubectl_config(path, "set-credentials", "dev", "--token=changed")
        assert markers.get_issued_token(get_kubectl_view(path)["users"]["dev"]) == ""

    def test_digest_is_hidden_and_omitted_for_static_secrets(self, plugin_runner):
        deliver_sources(
            plugin_runner.path, build_source("dev"), build_kubeconfig("basic", {"username": "u", "password": "p"})
        )
        assert "sha256" not in plugin_runner.path.read_text()
        result = deliver_sources(
            plugin_runner.path,
            build_kubeconfig("sso", build_oidc_user("id", "refresh")),
            build_bundle("dev", build_source("dev"), issued=True),
        )
        assert "sha256" in plugin_runner.path.read_text()
        assert "sha256" not in json.dumps([result, plugin_runner.assert_succeeds("info")])


class TestRetention:
    def test_entries_are_retained_only_for_unavailable_source(self, path):
        source_with_orphan = {
            **build_source("down"),
            "users": build_source("down")["users"] + build_kubeconfig("stray")["users"],
        }
        deliver_sources(path, source_with_orphan, build_source("dropped"), build_source("up"))
        deliver_sources(path, build_source("up"), unavailable_source_ids=["down"])
        assert list_names(path, "users") == ["down", "stray", "up"]

    def test_unavailable_context_is_retained_only_while_selected(self, path):
        deliver_sources(path, build_shared_user_source("dev", "prod"))
        run_kubectl_config(path, "rename-context", "dev", "d")
        result = assert_delivered(
            deliver_sources(path, unavailable_source_ids=["both"], select=["dev", "new", "x*"], current_context="new")
        )
        assert result["removed"] == {"clusters": ["prod"], "users": [], "contexts": ["prod"]}
        assert (
            "no context 'prod'"
            in deliver_sources(path, unavailable_source_ids=["both"], select=["dev"], current_context="prod")["msg"]
        )

    def test_retained_context_is_unchanged(self, path):
        deliver_sources(path, build_source("dev"), build_source("prod"))
        plan = {"retained_contexts": ["dev", "new"], "select": ["dev", "new", "d*"], "current_context": "dev"}
        result = assert_delivered(deliver_sources(path, **plan))
        assert (result["warnings"], result["updated"]["contexts"]) == ([], [])
        assert list_names(path, "users") == ["dev"]
        assert_delivered(deliver_sources(path, **{**plan, "current_context": "new"}))


class TestPartialFailure:
    @pytest.mark.parametrize(
        ("extra_sources", "plan", "expected_message"),
        [
            ([build_source("own")], {}, "cluster 'own' differs"),
            ([build_source("bad", token="REDACTED")], {}, "placeholder"),
            ([], {"select": ["dev", "old"]}, "no context 'old'"),
            ([], {"current_context": "old"}, "no context 'old' to make current"),
        ],
    )
    def test_valid_entries_are_written_only_with_partial(self, path, extra_sources, plan, expected_message):
        write_file(path, build_kubeconfig("own"))
        deliver_sources(path, build_source("dev"), build_source("old"))
        result = deliver_sources(path, build_source("dev", token="second"), *extra_sources, **plan, allow_partial=False)
        assert (expected_message in result["msg"], result["changed"]) == (True, False)
        assert (
            expected_message
            in deliver_sources(path, build_source("dev", token="second"), *extra_sources, **plan)["msg"]
        )
        tokens = {name: user["token"] for name, user in get_kubectl_view(path)["users"].items()}
        assert (tokens, list_names(path)) == ({"dev": "second", "own": "token-of-own"}, ["dev", "own"])

    def test_unusable_source_entry_preserves_installed_entries(self, path):
        deliver_sources(path, build_source("dev"))
        broken = {**build_source("dev"), "contexts": [{"name": "dev", "context": {"cluster": "typo", "user": "typo"}}]}
        assert not deliver_sources(path, broken, select=["dev"])["changed"]

    def test_truncated_token_blocks_all_changes_from_source(self, path):
        deliver_sources(path, build_shared_user_source("dev", "prod"), build_source("old"))
        truncated = build_shared_user_source("dev", token="fir")
        truncated["user"]["admin"]["ends_mid_line"] = True
        assert "appears truncated" in deliver_sources(path, truncated)["msg"]
        assert (list_names(path), get_kubectl_view(path)["users"]["admin"]["token"]) == (["dev", "prod"], "first")

    def test_warning_is_reported_only_for_selected_entry(self, path):
        sources = (build_kubeconfig("dev"), build_bundle("prod", build_kubeconfig("prod"), warning="Careful."))
        assert deliver_sources(path, *sources, select=["dev"])["warnings"] == []
        assert deliver_sources(path, *sources)["warnings"] == ["Careful."]

    def test_absent_reports_remaining_contexts_and_unknown_set(self, path):
        write_file(path, build_kubeconfig("own"))
        deliver_sources(path, build_source("dev"))
        deliver_sources(path, build_source("prod"), managed_by="ci")
        result = deliver_sources(path, managed_by="sett", absent=True)
        assert result["left"] == {"": ["own"], "set": ["dev"], "ci": ["prod"]}
        assert "no entries of the set 'sett'" in result["warnings"][0]
        result = deliver_sources(path, absent=True)
        assert (result["left"], result["warnings"]) == ({"": ["own"], "ci": ["prod"]}, [])


class TestPreviousNames:
    @staticmethod
    def build_renamed_source():
        return build_bundle("new", build_source("new", "token-of-old", "old", "ca-old"), previous_name="old")

    def test_rename_updates_all_references(self, path):
        deliver_sources(path, build_source("old"))
        run_kubectl_config(path, "set-context", "old", "--namespace=mine")
        add_own_login(path, "old")
        copy_entry(path, "user", "old", "copy")
        assert_delivered(deliver_sources(path, self.build_renamed_source()))
        kubeconfig = get_kubectl_view(path)
        assert (kubeconfig["current-context"], kubeconfig["contexts"]["new"]["namespace"]) == ("new", "mine")
        assert (kubeconfig["contexts"]["mine"]["cluster"], sorted(kubeconfig["users"])) == (
            "new",
            ["copy", "me", "new"],
        )
        deliver_sources(path)
        assert "token-of-old" not in path.read_text()

    def test_user_chosen_name_is_preserved(self, path):
        deliver_sources(path, build_source("old"))
        run_kubectl_config(path, "rename-context", "old", "o")
        assert deliver_sources(path, self.build_renamed_source())["current_context"] == "o"
        assert (list_names(path), get_kubectl_view(path)["contexts"]["o"]["user"]) == (["o"], "new")

    def test_rename_to_existing_name_conflicts_without_data_loss(self, path):
        deliver_sources(path, build_source("old"))
        run_kubectl_config(path, "set-credentials", "new", "--token=own-token")
        result = deliver_sources(path, self.build_renamed_source())
        assert "user 'new' differs" in result["msg"]
        assert (result["dangling"], list_names(path, "users")) == ([], ["new", "old"])
        run_kubectl_config(path, "delete-user", "new")
        assert_delivered(deliver_sources(path, self.build_renamed_source()))
        assert (list_names(path), list_names(path, "users")) == (["new"], ["new"])

    def test_shared_entries_are_renamed_by_both_sets(self, path):
        for name in "ab":
            deliver_sources(path, build_source("old"), managed_by=name)
        add_own_login(path, "old")
        for name in "ab":
            result = assert_delivered(deliver_sources(path, self.build_renamed_source(), managed_by=name))
        assert (result["current_context"], result["dangling"]) == ("new", [])
        assert (list_names(path), list_names(path, "clusters")) == (["mine", "new"], ["new"])

    def test_unmanaged_entry_with_previous_name_is_not_renamed(self, path):
        write_file(path, build_kubeconfig("old"))
        assert_delivered(deliver_sources(path, self.build_renamed_source()))
        assert list_names(path, "users") == ["new", "old"]

    @pytest.mark.parametrize("owner", [{}, {"managed_by": "set", "prune": True}])
    @pytest.mark.parametrize("was_delivered", [False, True])
    def test_rename_from_on_source_context_is_idempotent(self, plugin_runner, owner, was_delivered):
        task = {"sources": [{"content": build_kubeconfig("a")}], **owner}
        if was_delivered:
            plugin_runner.assert_changes("config", **task)
        result = plugin_runner.assert_changes("config", **task, contexts=[{"name": "b", "rename_from": "a"}])
        assert (result["current_context"], list_names(plugin_runner.path)) == ("b", ["b"])


class TestFormat1:
    @staticmethod
    def build_task(**overrides):
        return {
            "sources": [{"path": str(FORMAT_1 / "source.yaml")}],
            "managed_by": "platform",
            "prune": True,
            **overrides,
        }

    @pytest.fixture(autouse=True)
    def _format_1_file(self, path):
        write_file(path, (FORMAT_1 / "one-set.yaml").read_text())

    def test_first_run_only_upgrades_markers(self, plugin_runner):
        def get_unmarked_view():
            kubeconfig = plugin_runner.get_kubectl_view()
            sections = ("clusters", "users", "contexts")
            return {
                **kubeconfig,
                **{
                    key: {name: markers.remove_marker(body) for name, body in kubeconfig[key].items()}
                    for key in sections
                },
            }

        before = get_unmarked_view()
        plugin_runner.assert_changes("config", **self.build_task())
        assert get_unmarked_view() == before
        assert "# the person's own" in plugin_runner.path.read_text()
        assert markers.get_marker(plugin_runner.get_kubectl_view()["contexts"]["dev"])[1:3] == ("dev", "web")

    def test_entries_are_refreshed_and_pruned(self, plugin_runner):
        plugin_runner.assert_changes(
            "config", **self.build_task(select=["dev"], users=[{"name": "dev", "token": "second"}])
        )
        assert {name: user["token"] for name, user in plugin_runner.get_kubectl_view()["users"].items()} == {
            "dev": "second",
            "own": "FAKE-own-token",
        }
        assert list_names(plugin_runner.path) == list_names(plugin_runner.path, "clusters") == ["dev", "own"]

    @pytest.mark.parametrize("completed_by", ["platform", "ci"])
    def test_entries_are_shared(self, plugin_runner, completed_by):
        write_file(plugin_runner.path, (FORMAT_1 / "two-sets.yaml").read_text())
        robot = [{"name": "robot", "token": "FAKE-robot-token"}] if completed_by == "ci" else []
        plugin_runner.assert_changes("config", **self.build_task(managed_by=completed_by, select=["dev"], users=robot))
        plugin_runner.assert_changes("config", managed_by="platform", prune=True)
        assert list_names(plugin_runner.path, "users") == ["dev", "own", "robot"]
        plugin_runner.assert_changes("config", managed_by="ci", prune=True)
        assert list_names(plugin_runner.path, "users") == ["own"]

    def test_entries_are_retained_while_any_source_is_unavailable(self, path):
        assert not deliver_sources(path, managed_by="platform", unavailable_source_ids=["any"])["changed"]
        deliver_sources(path, managed_by="platform", unavailable_source_ids=["any"], select=["dev"])
        assert list_names(path, "users") == ["dev", "own"]

    def test_existing_renames_and_copies_are_recognized(self, plugin_runner):
        run_kubectl_config(plugin_runner.path, "rename-context", "dev", "d")
        run_kubectl_config(plugin_runner.path, "set-context", "d", "--namespace=mine")
        copy_entry(plugin_runner.path, "context", "prod", "prod-web", namespace="web")
        copy_entry(plugin_runner.path, "user", "prod", "as-ben", **{"as": "ben"})
        copy_entry(plugin_runner.path, "user", "dev", "me", token="own-token")
        run_kubectl_config(plugin_runner.path, "set-context", "mine", "--cluster=dev", "--user=me")
        result = plugin_runner.assert_changes("config", **self.build_task())
        assert not any([*result["added"].values(), *result["removed"].values()])
        assert (result["current_context"], plugin_runner.get_kubectl_view()["contexts"]["d"]["namespace"]) == (
            "d",
            "mine",
        )
        plugin_runner.assert_changes("config", managed_by="platform", prune=True)
        assert list_names(plugin_runner.path) == ["mine", "own", "prod-web"]
        assert plugin_runner.get_kubectl_view()["users"] == {
            "as-ben": {"as": "ben"},
            "me": {"token": "own-token"},
            "own": {"token": "FAKE-own-token"},
        }

    def test_copy_survives_revocation_in_first_run(self, plugin_runner):
        copy_entry(plugin_runner.path, "user", "dev", "me", token="own-token")
        run_kubectl_config(plugin_runner.path, "set-context", "mine", "--cluster=dev", "--user=me")
        result = plugin_runner.assert_changes("config", managed_by="platform", prune=True)
        assert "user 'me' looks like a copy of 'dev'" in result["warnings"][0]
        assert (list_names(plugin_runner.path, "users"), result["dangling"]) == (["me", "own"], [])

    def test_renamed_context_is_removed_on_revocation(self, plugin_runner):
        run_kubectl_config(plugin_runner.path, "rename-context", "dev", "d")
        plugin_runner.assert_changes("config", **self.build_task(select=["prod"]))
        assert list_names(plugin_runner.path) == list_names(plugin_runner.path, "users") == ["own", "prod"]

    @pytest.mark.parametrize(("subject", "is_preserved"), [("someone", True), ("someone-else", False)])
    def test_refreshed_tokens_are_detected_by_later_expiry(self, plugin_runner, subject, is_preserved):
        refresh_provider_tokens(plugin_runner.path, build_jwt(3600, subject))
        plugin_runner.assert_changes("config", **self.build_task())
        assert (get_provider_config(plugin_runner.path)["refresh-token"] == "refreshed") == is_preserved
