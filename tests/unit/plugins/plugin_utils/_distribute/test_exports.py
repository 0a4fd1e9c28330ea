"""The validation of distribute_exports, and the state that is stored for an export."""

from __future__ import annotations

import base64
import json

import pytest
import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.command_export import compute_content_digests
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.export_options import (
    EXPORT_SPEC,
    KIND_SPECS,
    is_export_listed,
)
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.models import Issuer, RecordedExport
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.options import parse_host_options
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._source_readers.secret_formats import (
    build_argocd_secret_data,
    parse_secret_kubeconfig,
)
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig
from ansible_collections.kubeconfig.kit.tests.support.pki import build_jwt

PLAY = {"distribute_managed_by": "team", "distribute_sources": [{"path": "/issuer"}]}
GRANTS = {"distribute_grants": [{"people": ["bot"], "contexts": ["*"], "role": "view"}]}
VALID_EXPORT = {"person": "ana", "name": "sound", "command": ["age"]}


def parse_exports(exports):
    return parse_host_options(PLAY | GRANTS | {"distribute_exports": exports}, has_default_target=True).exports


def build_command_export(**keys):
    return {"person": "bot", "name": "ci", "command": ["gh", "MARKER"], **keys}


def build_secret_export(**keys):
    return {"person": "bot", "secret": {"context": "hub", "namespace": "argocd", **keys}}


@pytest.mark.parametrize(
    ("export", "expected_hint"),
    [
        ("gh", "must be a mapping"),
        ({"person": "bot"}, "exactly one of: secret, command"),
        (build_command_export() | build_secret_export(), "exactly one of"),
        ({"person": "bot", "comand": ["gh"]}, "Did you mean command?"),
        ({"person": "bot", "command": ["gh"]}, "requires name"),
        ({"name": "ci", "command": ["gh"]}, "Set person"),
        (build_command_export(person=None), "person is null"),
        (build_command_export(person="ana, ben"), "Write a list"),
        (build_command_export(login=True), "gets no secret"),
        (build_command_export(command=None), "command is null"),
        (build_command_export(command=[]), "command is empty"),
        (build_command_export(command="gh secret set MARKER"), "must be a list"),
        (build_command_export(command=["gh secret set MARKER"]), "no shell"),
        (build_command_export(contexts=None), "Write [] for no contexts"),
        (build_command_export(token_lifetime="soon"), "token_lifetime"),
        (build_secret_export() | {"secret": {}}, "Give its context and namespace"),
        (build_secret_export() | {"current_context": "prod"}, "Remove current_context"),
        (build_secret_export() | {"timeout": 1}, "no option 'timeout'"),
        (build_secret_export(namespace=None), "namespace is required"),
        (build_secret_export(namespace="Argo CD"), "namespace 'Argo CD' is not a valid name"),
        (build_secret_export(namespace="kit-team"), "namespace 'kit-team' is reserved"),
        (build_secret_export(name="{stem}"), "name '{stem}' may contain only {context}"),
        (build_secret_export(format="flux"), "one of: kubeconfig, argocd"),
        (build_secret_export(format="argocd", key="config"), "key does not apply"),
        (build_secret_export(project="shop"), "project does not apply"),
        (build_secret_export(key="a/b"), "key 'a/b' may contain only"),
        (build_secret_export(labels={"a b": "c"}), "invalid key 'a b'"),
        (build_secret_export(labels={"a": True}), "Put it in quotes"),
        (build_secret_export(labels={"a": "b c"}), "up to 63"),
        (build_secret_export(labels={"kubeconfig.kit/set": "other"}), "which set owns"),
    ],
)
def test_invalid_export_reports_hint_and_does_not_affect_valid_export(export, expected_hint):
    valid, invalid = parse_exports([VALID_EXPORT, export])
    assert valid.error == ""
    assert expected_hint in invalid.error
    assert "distribute_exports, item 2" in invalid.error
    assert "MARKER" not in invalid.error


@pytest.mark.parametrize(
    ("duplicates", "expected_hint"),
    [
        ([build_command_export(), build_command_export(command=["vault"])], "the same name"),
        ([build_secret_export(), build_secret_export(name="{context}")], "the same name"),
        ([build_command_export(), build_command_export(name="other")], "the same command"),
    ],
)
def test_duplicate_export_name_or_destination_is_rejected(duplicates, expected_hint):
    assert [
        f"items 2 and 3 have {expected_hint}" in export.error for export in parse_exports([VALID_EXPORT, *duplicates])
    ] == [
        False,
        True,
        True,
    ]


def test_exports_need_grants():
    with pytest.raises(KitError, match="requires distribute_grants"):
        parse_host_options(PLAY | {"distribute_exports": [VALID_EXPORT]}, has_default_target=True)
    assert parse_host_options(PLAY | {"distribute_exports": []}, has_default_target=True).exports == []


@pytest.mark.parametrize(
    ("exports", "is_listed"),
    [
        ([build_command_export()], True),
        ([], False),
        ([build_command_export(name="other")], False),
        ([build_secret_export() | {"name": "ci"}], False),
        ([build_command_export(name=None)], True),
        ([build_command_export(person=None)], True),
        ([VALID_EXPORT | {"command": None}], False),
        ([{"command": ["gh"]}], True),
        *((unreadable, True) for unreadable in (None, "", "text", {}, KitError("no template"))),
    ],
)
def test_recorded_export_is_dropped_only_without_possible_match(exports, is_listed):
    assert is_export_listed(parse_exports(exports), RecordedExport("command", "ci", "bot")) == is_listed


def test_documented_keys_match_spec():
    def summarize_spec(options):
        return {
            name: [
                option.get("default"),
                option.get("choices"),
                option.get("required"),
                summarize_spec(option.get("options", {})),
            ]
            for name, option in options.items()
        }

    [entry] = yaml.safe_load((ROOT / "roles/distribute/meta/argument_specs.yml").read_text())["argument_specs"].values()
    keys = EXPORT_SPEC | {name: option for kind in KIND_SPECS.values() for name, option in kind.items()}
    assert summarize_spec(entry["options"]["distribute_exports"]["options"]) == summarize_spec(keys)


def test_shared_secret_affects_digest_only_with_high_entropy_key():
    def compute_digest(password, issuer, authority="YQ=="):
        cluster = {"server": "https://a", "certificate-authority-data": authority}
        content = build_kubeconfig(
            "a", {"username": "u", "password": password} if password else {"username": "u"}, cluster
        )
        return compute_content_digests(content, [Issuer("a", {}, {"user": {"a": {"body": issuer}}}, {})])[0]

    weak, key, signed = {"token": "hunter2"}, {"client-key-data": "a2V5"}, {"token": build_jwt(None)}
    assert (
        compute_digest("one", weak)
        == compute_digest("two", weak)
        == compute_digest("one", {})
        != compute_digest("one", weak, "Yg==")
    )
    assert len({compute_digest(password, issuer) for password in ("one", "two") for issuer in (key, signed)}) == 4
    assert compute_digest("", key) == compute_digest("", signed)  # so a new issuer alone does not rerun the export


def test_argocd_format_preserves_fields_or_fails():
    cluster = {"server": "https://a", "certificate-authority-data": "YQ==", "tls-server-name": "b"}
    cluster |= {"proxy-url": "http://c", "disable-compression": True}
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "d", "args": ["e"]}
    plugin |= {"env": [{"name": "F", "value": "g"}], "interactiveMode": "IfAvailable"}
    user = {"client-certificate-data": "aA==", "client-key-data": "aQ==", "exec": plugin}
    keys = build_argocd_secret_data("prod", cluster | {"server": "https://a/"}, user)
    assert json.loads(keys["config"])["tlsClientConfig"]["serverName"] == "b"
    stored = {"data": {key: base64.b64encode(value.encode()).decode() for key, value in keys.items()}}
    document = parse_secret_kubeconfig(stored, "", "").document
    assert (document["clusters"][0]["cluster"], document["users"][0]["user"]) == (cluster, user)
    with pytest.raises(KitError, match="does not support its 'as'"):
        build_argocd_secret_data("prod", cluster, {"token": "t", "as": "viewer"})
