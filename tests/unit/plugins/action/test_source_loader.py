"""SourceLoader: which sources fail on an error or a name conflict, and the settings for recipients and issuers."""

from __future__ import annotations

import json
import random
import uuid

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._sources.bundle import merge_bundles
from ansible_collections.kubeconfig.kit.plugins.module_utils._sources.models import get_declared_contexts
from ansible_collections.kubeconfig.kit.plugins.module_utils._sources.reader import build_source_document
from ansible_collections.kubeconfig.kit.plugins.module_utils._specs.argument_specs import build_list_option
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.controller_files import ControllerFiles
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.run_store import EncryptedRunStore
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.connections import (
    create_issuer,
    get_recipient_settings,
)
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.credentials import (
    build_login_bundle,
    build_public_bundle,
)
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.models import ControllerOptions
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.sources import SourceLoader
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._options.validation import validate_options
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._source_readers.loader import (
    ROLE_SOURCE,
    build_cache_name,
    check_loopback_addresses,
    parse_sources,
)
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._source_readers.readers import parse_content
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._source_readers.untrusted import parse_host_response
from ansible_collections.kubeconfig.kit.tests.support.deliveries import build_bundle, deliver_sources
from ansible_collections.kubeconfig.kit.tests.support.documents import SERVER, build_document, build_kubeconfig
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view

OIDC = {"issuer_url": "https://sso.example.invalid", "client_id": "k8s"}
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "login"}
TUNNEL = {"server": SERVER, "proxy-url": "socks5://me:HUSH@localhost:1080"}


def validate_sources(*raw_sources):
    return parse_sources(
        validate_options({"s": list(raw_sources)}, {"s": build_list_option(ROLE_SOURCE)}, "role")["s"], "sources"
    )


def build_host_response(content):
    return json.loads(json.dumps({"kubeconfigs": [build_source_document(parse_content(content, "x"))]}))


@pytest.fixture(name="load_sources")
def load_sources_fixture(plugin_runner):
    """For a source with `host`, `content` is the remote file's content, or None if the host is unavailable."""

    def load_sources(*raw_sources, grants=False):
        store = EncryptedRunStore(uuid.uuid4().hex)
        sources = validate_sources(
            *(
                {**raw_source, "content": None, "path": "/k"} if "host" in raw_source else raw_source
                for raw_source in raw_sources
            )
        )
        for source, raw_source in zip(sources, raw_sources, strict=True):
            if "host" in source:
                documents = raw_source["content"] and parse_host_response(
                    build_host_response(raw_source["content"]), source, raw_source["host"]
                )
                store.put(build_cache_name(source, {}), documents or "It is down.")
        return SourceLoader(
            store, ControllerFiles(plugin_runner.loader, []), ControllerOptions(1), grants
        ).load_sources(sources)

    return load_sources


def build_token_kubeconfig(name, token):
    return build_kubeconfig(name, {"token": token})


def build_two_context_kubeconfig():
    return build_document({"c": {"server": SERVER}}, {"u": {}}, {name: {"cluster": "c", "user": "u"} for name in "xy"})


@pytest.mark.parametrize(
    ("invalid_source", "expected_error"),
    [
        ({"content": "["}, "not valid YAML"),
        ({"content": build_two_context_kubeconfig(), "name": "n"}, "needs exactly one context"),
        ({"content": build_kubeconfig("b"), "contexts": ["typo"]}, "no context 'typo'"),
        ({"host": "h", "content": build_kubeconfig("b", {"exec": PLUGIN})}, "allow_exec"),
        ({"host": "h", "content": None}, "h:/k is unavailable"),
    ],
)
def test_invalid_source_does_not_affect_valid_source(load_sources, invalid_source, expected_error):
    invalid, valid = load_sources(invalid_source, {"content": build_kubeconfig("a")})
    assert (invalid.bundle, valid.error, list(valid.bundle["context"])) == (None, "", ["a"])
    assert expected_error in invalid.error


@pytest.mark.parametrize(
    ("first", "second", "expected_failures"),
    [
        ({"host": "h", "name": "p"}, {}, [False, True]),
        ({}, {"host": "h"}, [False, True]),
        ({"name": "p"}, {"host": "h", "name": "p"}, [False, True]),
        ({"host": "g"}, {"host": "h"}, [True, True]),
        ({"name": "p"}, {"name": "p"}, [True, True]),
        ({"host": "g", "name": "p", "content": None}, {"host": "h"}, [True, True]),
        ({"host": "g", "name": "p", "content": None}, {"host": "h", "name": "p"}, [True, False]),
        ({"host": "g"}, {"host": "h", "content": build_token_kubeconfig("p", "1")}, [False, False]),
    ],
)
def test_source_content_cannot_override_other_source(load_sources, first, second, expected_failures):
    sources = [
        {"content": build_token_kubeconfig("p", "1"), **first},
        {"content": build_token_kubeconfig("p", "2"), **second},
    ]
    assert [bool(loaded_source.error) for loaded_source in load_sources(*sources)] == expected_failures
    assert [bool(loaded_source.error) for loaded_source in load_sources(*reversed(sources))] == expected_failures[::-1]


def test_issuers_may_have_same_user_name(load_sources):
    def build_kubeadm_source(name):
        context = {name: {"cluster": name, "user": "admin"}}
        return {"content": build_document({name: {"server": SERVER}}, {"admin": {"token": name}}, context)}

    loaded = load_sources(build_kubeadm_source("a"), build_kubeadm_source("b"), grants=True)
    tokens = [
        create_issuer(name, loaded_source.source, loaded_source.bundle, ControllerOptions(1)).settings["token"]
        for loaded_source, name in zip(loaded, "ab", strict=True)
    ]
    assert tokens == ["a", "b"]


def test_loaded_sources_always_merge(load_sources):
    rng, outcomes = random.Random(1), set()

    def build_random_source(host):
        cluster, user, context = rng.choices("abcd", k=3)
        content = build_document(
            {cluster: {"server": rng.choice([SERVER, SERVER, "https://b"])}},
            {user: {"token": rng.choice("12")}},
            {context: {"cluster": cluster, "user": user}},
        )
        keys = {"host": host, "name": rng.choice("abcd"), "share": True, "proxy_url": "http://proxy"}
        return {"content": content, **{key: value for key, value in keys.items() if rng.random() < 0.3}}

    for _iteration in range(150):
        loaded = [
            loaded_source
            for loaded_source in load_sources(*map(build_random_source, "ghi"), grants=True)
            if loaded_source.bundle
        ]
        merge_bundles(loaded_source.bundle for loaded_source in loaded)
        merge_bundles(
            loaded_source.bundle
            if loaded_source.source["share"]
            else build_public_bundle(loaded_source.bundle, loaded_source.source)
            for loaded_source in loaded
        )
        outcomes.add(len(loaded))
    assert outcomes == {0, 1, 2, 3}


@pytest.mark.parametrize(("proxy", "expected_proxy"), [("none", ""), ("http://proxy:3128", "http://proxy:3128")])
def test_issuer_and_recipients_use_separate_server_and_proxy(load_sources, proxy, expected_proxy):
    content = build_kubeconfig("a", {"token": "HUSH", "as": "root"}, TUNNEL)
    [issuer] = load_sources({"content": content, "proxy_url": proxy, "issuer_server": "https://inside"}, grants=True)
    issuer_settings = create_issuer("a", issuer.source, issuer.bundle, ControllerOptions(1)).settings
    assert (issuer_settings["server"], issuer_settings["proxy_url"], issuer_settings["token"]) == (
        "https://inside",
        TUNNEL["proxy-url"],
        "HUSH",
    )
    recipient_settings = get_recipient_settings(build_public_bundle(issuer.bundle, issuer.source), "a", "new")
    assert (
        recipient_settings["server"],
        recipient_settings["proxy_url"],
        recipient_settings["token"],
        recipient_settings["as"],
    ) == (SERVER, expected_proxy, "new", "")
    [shared] = load_sources({"content": content, "proxy_url": proxy, "share": True}, grants=True)
    assert shared.bundle["cluster"]["a"]["body"].get("proxy-url", "") == expected_proxy


@pytest.mark.parametrize(
    ("source", "expected_fields"),
    [
        ({"content": build_kubeconfig("a", cluster=TUNNEL)}, ["proxy-url"]),
        ({"content": build_kubeconfig("a", cluster=TUNNEL), "proxy_url": "http://localhost:1080"}, []),
        (
            {"content": build_kubeconfig("a", cluster={"server": "https://localhost:1"}), "host": "127.0.0.1"},
            ["server"],
        ),
        ({"content": build_kubeconfig("a", cluster={"server": "https://localhost:1"}), "host": "cp1"}, []),
    ],
)
def test_implicit_loopback_address_warns(load_sources, source, expected_fields):
    [loaded_source] = load_sources(source, grants=True)
    warnings = check_loopback_addresses(
        loaded_source.source, build_public_bundle(loaded_source.bundle, loaded_source.source)
    )
    assert [warning.partition("loopback ")[2].partition(",")[0] for warning in warnings] == expected_fields


def test_login_bundle_is_valid_and_contains_no_secret(load_sources, plugin_runner):
    login = {"oidc": {**OIDC, "scopes": ["email", "groups"]}}
    [loaded_source] = load_sources(
        {"content": build_kubeconfig("a", {"token": "HUSH"}, TUNNEL), "login": login}, grants=True
    )
    deliver_sources(plugin_runner.path, build_login_bundle(loaded_source.bundle, loaded_source.source))
    plugin = get_kubectl_view(plugin_runner.path)["users"]["a"]["exec"]
    assert (plugin["command"], plugin["interactiveMode"]) == ("kubectl", "IfAvailable")
    assert " ".join(plugin["args"]) == (
        "oidc-login get-token --oidc-issuer-url=https://sso.example.invalid --oidc-client-id=k8s "
        "--oidc-extra-scope=email --oidc-extra-scope=groups"
    )
    assert "HUSH" not in plugin_runner.path.read_text()
    [cloud] = validate_sources({"path": "a", "login": {"exec": {"command": "aws", "args": ["eks", "get-token"]}}})
    assert cloud["login"]["exec"]["args"] == ["eks", "get-token"]


@pytest.mark.parametrize(
    ("keys", "expected_error"),
    [
        ({"login": {"oidc": {**OIDC, "client_secret": "HUSH"}}}, "a client secret"),
        ({"login": {"exec": {"command": "k", "args": ["--oidc-client-secret", "HUSH"]}}}, "a client secret"),
        ({"login": {"exec": {"command": "k", "env": {"AWS_SECRET_ACCESS_KEY": "HUSH"}}}}, "a client secret"),
        ({"login": {"oidc": {**OIDC, "issuer_url": "https://me:HUSH@sso"}}}, "a URL with a username"),
        ({"login": {"oidc": {**OIDC, "issuer_url": "sso"}}}, "not an https URL"),
        ({"login": {"oidc": OIDC}, "proxy_url": "http://me:HUSH@proxy"}, "out of proxy_url"),
        ({"login": {"exec": {"args": ["a"]}}}, "no command"),
        ({"login": {}}, "either oidc or exec"),
        ({"login": None}, "login is null"),
        ({"proxy_url": "proxy:3128"}, "proxy_url is not"),
        ({"proxy_url": ""}, "proxy_url is empty"),
        ({"issuer_server": "http://a"}, "not an https URL"),
        ({"issuer_server": "https://a", "share": True}, "issues nothing"),
        ({"cluster_id": "c", "secret": {"namespace": "n", "name": "*"}}, "drop cluster_id"),
    ],
)
def test_invalid_source_options_are_rejected(keys, expected_error):
    with pytest.raises(KitError, match=expected_error) as exc_info:
        validate_sources({"path": "a", **keys})
    assert "HUSH" not in str(exc_info.value)


def test_known_contexts_are_derived_from_options():
    keys = [{"name": "a", "prefix": "p-"}, {"contexts": ["a", "b"]}, {"contexts": ["*"]}, {"name": "{stem}"}, {}]
    sources = validate_sources(*({"path": "k", **options} for options in keys))
    assert list(map(get_declared_contexts, sources)) == [["p-a"], ["a", "b"], None, None, None]


def test_host_response_is_sanitized():
    [source] = validate_sources({"host": "h", "path": "/k"})
    forged_response = build_host_response(build_kubeconfig("a"))
    [forged_document] = forged_response["kubeconfigs"]
    forged_document |= {"label": "prod", "part": "x", "host_address": "elsewhere"}
    forged_document["bundle"]["context"]["a"] |= {"previous_name": "prod", "body": {"cluster": "a", "user": "prod"}}
    forged_document["bundle"]["user"]["a"] |= {"issued": True, "body": {"tokenFile": "/etc/passwd"}}
    [sanitized] = parse_host_response(forged_response, source, "address")
    assert (sanitized["label"], sanitized["host_address"], "part" in sanitized) == ("h:/k", "address", False)
    assert [sorted(sanitized["bundle"][kind]["a"]) for kind in ("context", "user")] == [
        ["body", "current", "origin", "validation_error"],
        ["body", "origin", "validation_error"],
    ]


def test_conflicts_and_unusable_entries_are_reported_separately(plugin_runner):
    deliver_sources(plugin_runner.path, build_kubeconfig("taken"), managed_by="other")
    incomplete_bundle = build_bundle("cut", build_kubeconfig("cut", {"client-certificate-data": "YQ=="}))
    result = deliver_sources(
        plugin_runner.path, incomplete_bundle, build_token_kubeconfig("taken", "2"), on_conflict="keep"
    )
    assert (result["kept"]["contexts"], result["unusable"]["contexts"]) == (["taken"], ["cut"])
