"""Compare the lookup with kubectl against a real API server: both authenticate as the same user, or both fail."""

from __future__ import annotations

import base64
import http.client
import json
import os
import ssl
from urllib.parse import quote, urlsplit

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    ROOT,
    build_document,
    build_kubeconfig,
    get_fingerprint,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import V1, build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.kubectl import try_get_user_info
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, encode_base64


class Case:
    """Builders for one test case. The kubeconfig is `directory`/k/config, and referenced files are next to it."""

    def __init__(self, api, directory):
        self.api = api
        self.directory = directory / "k"
        self.environment = {}
        self.context = None
        self.ca = api.authority.certificate
        self.pair = api.authority.issue_client_certificate("certified")
        self.token = {"token": api.tokens["inline"]}
        self.cert = {"client-certificate-data": encode_base64(self.pair.certificate)}
        self.key = {"client-key-data": encode_base64(self.pair.key)}
        self.cert_and_key = self.cert | self.key
        self.basic = {"username": "name", "password": "word"}
        self.token_reply = build_exec_credential(token=api.tokens["plugin"])
        self.plain_url = api.url.replace("https", "http")

    def write_file(self, name, content):
        write_file(self.directory / name, content)
        return name

    def build_relabelled_key(self, label):
        return {"client-key-data": encode_base64(self.pair.key.replace("EC PRIVATE KEY", label))}

    def write_token_file(self, content=None):
        return {"tokenFile": self.write_file("token", (content or "{}").format(self.api.tokens["file"]))}

    def build_exec(self, response=None, environment=None, **keys):
        return {
            "exec": install_exec_plugin(
                self.directory, self.token_reply if response is None else response, environment, **keys
            )
        }

    def build_oidc(self, token=None, name="oidc", **config):
        config = {
            "idp-issuer-url": self.plain_url,
            "client-id": "c",
            "id-token": token or self.api.tokens["oidc"],
            **config,
        }
        return {"auth-provider": {"name": name, "config": config}}

    def build_with_user(self, *parts):
        return build_kubeconfig("a", {key: value for part in parts for key, value in part.items()}, self.api.cluster)

    def build_with_cluster(self, **keys):
        keys = {key.replace("_", "-"): value for key, value in keys.items()}
        return build_kubeconfig("a", self.token, {**self.api.cluster, **keys})

    def build_with_context(self, context, current="a", users=None):
        return build_document({"a": self.api.cluster}, users or {"a": self.token}, {"a": context}, current)

    def build_named(self, name, user):
        return build_kubeconfig(name, {"token": self.api.tokens[user]}, self.api.cluster)

    def set_environment(self, config, **environment):
        self.environment = environment
        return config

    def select_context(self, config, context):
        self.context = context
        return config

    def write_path_list(self, *items):
        """Return KUBECONFIG paths for `items`: a path is used as is, and a document or text is written to a file."""
        return [
            item if isinstance(item, os.PathLike) else write_file(self.directory / str(index) / "config", item)
            for index, item in enumerate(items)
        ]

    def write_behind_symlink(self, config, link="config"):
        (self.directory / link).symlink_to(write_file(self.directory / "elsewhere" / "deep" / "config", config))
        return [self.directory / link]

    def write_behind_directory_symlink(self, config):
        write_file(self.directory / "elsewhere" / "deep" / "config", config)
        (self.directory / "link").symlink_to("elsewhere/deep")
        return [self.directory / "link" / "config"]


NO_CA = {"certificate_authority_data": ""}
BETA = f"{V1}beta1"
PAST = "2020-01-01T00:00:00Z"

# Each value: the expected username for both clients (None if they fail), and the kubeconfig builder.
MATCHING_CASES = {
    # Server and TLS
    "CA data": ("inline", lambda c: c.build_with_cluster()),
    "CA path with empty data": (
        "inline",
        lambda c: c.build_with_cluster(certificate_authority=c.write_file("ca", c.ca), **NO_CA),
    ),
    "CA data with empty path": ("inline", lambda c: c.build_with_cluster(certificate_authority="")),
    "CA overrides system roots": (
        None,
        lambda c: c.set_environment(
            c.build_with_cluster(certificate_authority_data=encode_base64(Authority("other").certificate)),
            SSL_CERT_FILE=str(c.api.directory / "ca.crt"),
        ),
    ),
    "no CA, server unknown to the system": (None, lambda c: c.build_with_cluster(**NO_CA)),
    "no CA, system roots": (
        "inline",
        lambda c: c.set_environment(c.build_with_cluster(**NO_CA), SSL_CERT_FILE=str(c.api.directory / "ca.crt")),
    ),
    "empty CA file, system roots": (
        "inline",
        lambda c: c.set_environment(
            c.build_with_cluster(certificate_authority=c.write_file("ca", ""), **NO_CA),
            SSL_CERT_FILE=str(c.api.directory / "ca.crt"),
        ),
    ),
    "CA file missing": (None, lambda c: c.build_with_cluster(certificate_authority="gone", **NO_CA)),
    "CA not PEM": (None, lambda c: c.build_with_cluster(certificate_authority_data=encode_base64("text"))),
    "insecure": ("inline", lambda c: c.build_with_cluster(insecure_skip_tls_verify=True, **NO_CA)),
    "insecure with a CA": (None, lambda c: c.build_with_cluster(insecure_skip_tls_verify=True)),
    "correct tls-server-name": ("inline", lambda c: c.build_with_cluster(tls_server_name="api.test")),
    "wrong tls-server-name": (None, lambda c: c.build_with_cluster(tls_server_name="other.test")),
    "http": (None, lambda c: c.build_with_cluster(server=c.plain_url)),
    "http with a missing CA": (
        None,
        lambda c: c.build_with_cluster(server=c.plain_url, certificate_authority="gone", **NO_CA),
    ),
    "no scheme": (None, lambda c: c.build_with_cluster(server=f"127.0.0.1:{c.api.port}")),
    "no scheme, with a path": (None, lambda c: c.build_with_cluster(server=f"127.0.0.1:{c.api.port}/p")),
    "uppercase scheme": ("inline", lambda c: c.build_with_cluster(server=c.api.url.upper())),
    "query and fragment": ("inline", lambda c: c.build_with_cluster(server=f"{c.api.url}/?q#f")),
    "path prefix is preserved": (None, lambda c: c.build_with_cluster(server=f"{c.api.url}/prefix")),
    "socks5h proxy": (None, lambda c: c.build_with_cluster(proxy_url=f"socks5h://127.0.0.1:{c.api.port}")),
    # Credentials
    "certificate": ("certified", lambda c: c.build_with_user(c.cert_and_key)),
    "key path and data, no certificate": (
        "inline",
        lambda c: c.build_with_user(c.token, c.key, {"client-key": "gone"}),
    ),
    "certificate path, key data": (
        "certified",
        lambda c: c.build_with_user({"client-certificate": c.write_file("c", c.pair.certificate)}, c.key),
    ),
    "one file for both": (
        "certified",
        lambda c: c.build_with_user(
            dict.fromkeys(("client-certificate", "client-key"), c.write_file("c", c.pair.key + c.pair.certificate))
        ),
    ),
    "certificate without key": (None, lambda c: c.build_with_user(c.cert, c.token)),
    "key without certificate": ("inline", lambda c: c.build_with_user(c.key, c.token)),
    "key of another certificate": (
        None,
        lambda c: c.build_with_user(c.cert, {"client-key-data": encode_base64(Authority().key)}, c.token),
    ),
    "key under another label": (
        "certified",
        lambda c: c.build_with_user(c.cert, c.build_relabelled_key("ECDSA PRIVATE KEY")),
    ),
    "key under an invalid label": (None, lambda c: c.build_with_user(c.cert, c.build_relabelled_key("ECPRIVATE KEY"))),
    "certificate and token": ("certified", lambda c: c.build_with_user(c.cert_and_key, c.token)),
    "certificate and bad token": ("certified", lambda c: c.build_with_user(c.cert_and_key, {"token": "bad"})),
    "certificate and basic": ("certified", lambda c: c.build_with_user(c.cert_and_key, c.basic)),
    "certificate and oidc": ("certified", lambda c: c.build_with_user(c.cert_and_key, c.build_oidc())),
    "expired certificate": (None, lambda c: c.build_with_user(c.api.build_certificate_user("old", -1))),
    "expired certificate and token": (
        "inline",
        lambda c: c.build_with_user(c.api.build_certificate_user("old", -1), c.token),
    ),
    "token and tokenFile": ("file", lambda c: c.build_with_user(c.token, c.write_token_file())),
    "token and missing tokenFile": ("inline", lambda c: c.build_with_user(c.token, {"tokenFile": "gone"})),
    "token and empty tokenFile": ("inline", lambda c: c.build_with_user(c.token, {"tokenFile": c.write_file("t", "")})),
    "token and blank tokenFile": ("inline", lambda c: c.build_with_user(c.token, c.write_token_file(" \n"))),
    "token and a directory as tokenFile": ("inline", lambda c: c.build_with_user(c.token, {"tokenFile": "."})),
    "tokenFile with white space": ("file", lambda c: c.build_with_user(c.write_token_file(" {} \r\n"))),
    "tokenFile with a BOM": (None, lambda c: c.build_with_user(c.write_token_file("\ufeff{}"))),
    "tokenFile of two lines": (None, lambda c: c.build_with_user(c.token, c.write_token_file("{}\nmore"))),
    "missing tokenFile and certificate": (None, lambda c: c.build_with_user(c.cert_and_key, {"tokenFile": "gone"})),
    "missing tokenFile and exec": (None, lambda c: c.build_with_user(c.build_exec(), {"tokenFile": "gone"})),
    "empty tokenFile": (None, lambda c: c.build_with_user({"tokenFile": c.write_file("t", "")})),
    "empty tokenFile and certificate": (
        None,
        lambda c: c.build_with_user(c.cert_and_key, {"tokenFile": c.write_file("t", "")}),
    ),
    "tokenFile of a newline": (None, lambda c: c.build_with_user(c.write_token_file("\n"))),
    "empty token and tokenFile": ("file", lambda c: c.build_with_user({"token": ""}, c.write_token_file())),
    "token with a newline": (None, lambda c: c.build_with_user({"token": c.token["token"] + "\n"})),
    "token and username": (None, lambda c: c.build_with_user(c.token, {"username": "n"})),
    "token and password": (None, lambda c: c.build_with_user(c.token, {"password": "p"})),
    "tokenFile and username": (None, lambda c: c.build_with_user(c.write_token_file(), {"username": "n"})),
    "tokenFile and password": ("file", lambda c: c.build_with_user(c.write_token_file(), {"password": "p"})),
    "username only": (None, lambda c: c.build_with_user({"username": "n"})),
    "password only": (None, lambda c: c.build_with_user({"password": "p"})),
    "no credential": (None, lambda c: c.build_with_user()),
    "exec": ("plugin", lambda c: c.build_with_user(c.build_exec())),
    "missing plugin and token": ("inline", lambda c: c.build_with_user(c.build_exec(command="gone"), c.token)),
    "exec and tokenFile": ("file", lambda c: c.build_with_user(c.build_exec(), c.write_token_file())),
    "exec and certificate": (
        "certified",
        lambda c: c.build_with_user(c.build_exec(environment={"STATUS": "1"}), c.cert_and_key),
    ),
    "exec and basic": (None, lambda c: c.build_with_user(c.build_exec(), c.basic)),
    "exec and username": (None, lambda c: c.build_with_user(c.build_exec(), {"username": "n"})),
    "exec and key": ("plugin", lambda c: c.build_with_user(c.build_exec(), c.key)),
    "exec and password": ("plugin", lambda c: c.build_with_user(c.build_exec(), {"password": "p"})),
    "invalid exec and token": (None, lambda c: c.build_with_user(c.build_exec(command=None), c.token)),
    "exec and auth-provider": (None, lambda c: c.build_with_user(c.build_exec(), c.build_oidc())),
    "oidc": ("oidc", lambda c: c.build_with_user(c.build_oidc())),
    "oidc without a client-id": (None, lambda c: c.build_with_user(c.build_oidc(**{"client-id": ""}))),
    "oidc expired": (None, lambda c: c.build_with_user(c.build_oidc(build_jwt(-60)))),
    "oidc without exp": (None, lambda c: c.build_with_user(c.build_oidc(build_jwt(None)))),
    "oidc not a JWT": (None, lambda c: c.build_with_user(c.build_oidc(c.token["token"]))),
    "oidc and token": ("inline", lambda c: c.build_with_user(c.build_oidc(), c.token)),
    "oidc and basic": (None, lambda c: c.build_with_user(c.build_oidc(), c.basic)),
    "gcp and token": (None, lambda c: c.build_with_user(c.build_oidc(name="gcp"), c.token)),
    "azure": (None, lambda c: c.build_with_user(c.build_oidc(name="azure"))),
    "unknown provider": (None, lambda c: c.build_with_user(c.build_oidc(name="other"))),
    "as": ("other", lambda c: c.build_with_user(c.token, {"as": "other"})),
    "as, in full": (
        "other",
        lambda c: c.build_with_user(
            c.cert_and_key,
            {"as": "other", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"X/y": ["1", "2"]}},
        ),
    ),
    "as-uid without as": (None, lambda c: c.build_with_user(c.token, {"as-uid": "7"})),
    "as-groups without as": (None, lambda c: c.build_with_user(c.token, {"as-groups": ["a"]})),
    "as-user-extra without as": (None, lambda c: c.build_with_user(c.token, {"as-user-extra": {"k": ["v"]}})),
    "empty as-groups": ("inline", lambda c: c.build_with_user(c.token, {"as-groups": []})),
    # Exec plugins
    "v1 without interactiveMode": (None, lambda c: c.build_with_user(c.build_exec(interactiveMode=None))),
    "v1beta1 without interactiveMode": (
        "plugin",
        lambda c: c.build_with_user(
            c.build_exec({**c.token_reply, "apiVersion": BETA}, apiVersion=BETA, interactiveMode=None)
        ),
    ),
    "v1alpha1": (
        None,
        lambda c: c.build_with_user(
            c.build_exec({**c.token_reply, "apiVersion": f"{V1}alpha1"}, apiVersion=f"{V1}alpha1")
        ),
    ),
    "interactiveMode in lower case": (None, lambda c: c.build_with_user(c.build_exec(interactiveMode="never"))),
    "no apiVersion": (None, lambda c: c.build_with_user(c.build_exec(apiVersion=None))),
    "env item without a name": (None, lambda c: c.build_with_user(c.build_exec(environment={"": "v"}))),
    "Always": (None, lambda c: c.build_with_user(c.build_exec(interactiveMode="Always"))),
    "reply in another version": (
        None,
        lambda c: c.build_with_user(c.build_exec({**c.token_reply, "apiVersion": BETA})),
    ),
    "reply without a version": (None, lambda c: c.build_with_user(c.build_exec({"status": c.token_reply["status"]}))),
    "empty reply": (None, lambda c: c.build_with_user(c.build_exec(""))),
    "reply without kind": (
        "plugin",
        lambda c: c.build_with_user(c.build_exec({"apiVersion": V1, "status": c.token_reply["status"]})),
    ),
    "reply in YAML": (
        "plugin",
        lambda c: c.build_with_user(c.build_exec(f"apiVersion: {V1}\nstatus:\n  token: {c.api.tokens['plugin']}\n")),
    ),
    "reply of another kind": (None, lambda c: c.build_with_user(c.build_exec({**c.token_reply, "kind": "Other"}))),
    "reply with unknown fields": ("plugin", lambda c: c.build_with_user(c.build_exec({**c.token_reply, "more": 1}))),
    "reply with Token": (
        None,
        lambda c: c.build_with_user(c.build_exec(build_exec_credential(Token=c.api.tokens["plugin"]))),
    ),
    "text before the reply": (None, lambda c: c.build_with_user(c.build_exec("hello\n" + json.dumps(c.token_reply)))),
    "text after the reply": (None, lambda c: c.build_with_user(c.build_exec(json.dumps(c.token_reply) + "\nbye"))),
    "reply without status": (None, lambda c: c.build_with_user(c.build_exec({"apiVersion": V1}))),
    "empty status": (None, lambda c: c.build_with_user(c.build_exec(build_exec_credential()))),
    "expired reply": (
        "plugin",
        lambda c: c.build_with_user(
            c.build_exec(build_exec_credential(**c.token_reply["status"], expirationTimestamp=PAST))
        ),
    ),
    "malformed expiry": (
        None,
        lambda c: c.build_with_user(
            c.build_exec(build_exec_credential(**c.token_reply["status"], expirationTimestamp="2030-01-01"))
        ),
    ),
    "impossible expiry": (
        None,
        lambda c: c.build_with_user(
            c.build_exec(
                build_exec_credential(**c.token_reply["status"], expirationTimestamp=PAST.replace("01T", "45T"))
            )
        ),
    ),
    "null expiry": (
        "plugin",
        lambda c: c.build_with_user(
            c.build_exec(build_exec_credential(**c.token_reply["status"], expirationTimestamp=None))
        ),
    ),
    "certificate reply": (
        "certified",
        lambda c: c.build_with_user(
            c.build_exec(build_exec_credential(clientCertificateData=c.pair.certificate, clientKeyData=c.pair.key))
        ),
    ),
    "certificate reply in base64": (
        None,
        lambda c: c.build_with_user(
            c.build_exec(
                build_exec_credential(
                    clientCertificateData=encode_base64(c.pair.certificate), clientKeyData=encode_base64(c.pair.key)
                )
            )
        ),
    ),
    "certificate and token reply": (
        "certified",
        lambda c: c.build_with_user(
            c.build_exec(
                build_exec_credential(
                    **c.token_reply["status"], clientCertificateData=c.pair.certificate, clientKeyData=c.pair.key
                )
            )
        ),
    ),
    "reply without the key": (
        None,
        lambda c: c.build_with_user(
            c.build_exec(build_exec_credential(**c.token_reply["status"], clientCertificateData=c.pair.certificate))
        ),
    ),
    "reply token with a newline": (
        None,
        lambda c: c.build_with_user(c.build_exec(build_exec_credential(token=c.api.tokens["plugin"] + "\n"))),
    ),
    "plugin fails": (None, lambda c: c.build_with_user(c.build_exec(environment={"STATUS": "1"}))),
    "server refuses the reply": (None, lambda c: c.build_with_user(c.build_exec(build_exec_credential(token="bad")))),
    # Paths
    "relative to the defining file": (
        "file",
        lambda c: c.write_path_list(
            {**c.build_with_user(), "users": []},
            build_document(users={"a": {"tokenFile": c.write_file("1/t", c.api.tokens["file"])[2:]}}),
        ),
    ),
    "relative to the link": ("file", lambda c: c.write_behind_symlink(c.build_with_user(c.write_token_file()))),
    "dot segments resolve lexically": (
        "file",
        lambda c: c.write_behind_directory_symlink(
            c.build_with_user({"tokenFile": "../" + c.write_token_file()["tokenFile"]})
        ),
    ),
    "command with a slash": (
        "plugin",
        lambda c: c.write_behind_symlink(c.build_with_user(c.build_exec(command="bin/plugin"))),
    ),
    "command on PATH": (
        "plugin",
        lambda c: c.set_environment(
            c.build_with_user(c.build_exec(command="plugin")), PATH=f"{c.directory}/bin:{os.environ['PATH']}"
        ),
    ),
    "command on the entry's PATH": (
        None,
        lambda c: c.build_with_user(c.build_exec(command="plugin", environment={"PATH": f"{c.directory}/bin"})),
    ),
    "command through a relative PATH": (
        None,
        lambda c: c.set_environment(
            c.build_with_user(c.build_exec(command="plugin")), PATH=f"k/bin:{os.environ['PATH']}"
        ),
    ),
    "command with a space": (None, lambda c: c.build_with_user(c.build_exec(command="bin/plugin argument"))),
    "tilde is literal": (
        "file",
        lambda c: c.build_with_user({"tokenFile": c.write_file("~/token", c.api.tokens["file"])}),
    ),
    # Contexts
    "missing user": (None, lambda c: c.build_with_context({"cluster": "a", "user": "gone"})),
    "no user": (None, lambda c: c.build_with_context({"cluster": "a"})),
    "null user": (None, lambda c: c.build_with_context({"cluster": "a", "user": "a"}, users={"a": None})),
    "nameless user": ("inline", lambda c: c.build_with_context({"cluster": "a"}, users={"": c.token})),
    "nameless context": (
        "inline",
        lambda c: build_document({"a": c.api.cluster}, {"a": c.token}, {"": {"cluster": "a", "user": "a"}}),
    ),
    "all entries unnamed": ("inline", lambda c: build_kubeconfig("", c.token, c.api.cluster)),
    "dangling current context": (None, lambda c: c.build_with_context({"cluster": "a", "user": "a"}, "gone")),
    "dangling current, another named": (
        "inline",
        lambda c: c.select_context(c.build_with_context({"cluster": "a", "user": "a"}, "gone"), "a"),
    ),
    "missing context named": (None, lambda c: c.select_context(c.build_with_user(c.token), "gone")),
    "a list as the user": (None, lambda c: c.build_with_context({"cluster": "a", "user": ["a"]})),
    "invalid namespace": (
        "inline",
        lambda c: c.build_with_context({"cluster": "a", "user": "a", "namespace": "Not A Label"}),
    ),
    # KUBECONFIG lists
    "first entry wins without field merge": (
        None,
        lambda c: c.write_path_list(c.build_with_user(), c.build_with_user(c.token)),
    ),
    "first current context wins": (
        "inline",
        lambda c: c.write_path_list(c.build_named("a", "inline"), c.build_named("b", "other")),
    ),
    "empty current context is skipped": (
        "other",
        lambda c: c.write_path_list(
            {**c.build_named("a", "inline"), "current-context": ""}, c.build_named("b", "other")
        ),
    ),
    "missing and empty files": (
        "inline",
        lambda c: c.write_path_list(c.directory / "gone", "", c.build_with_user(c.token), c.directory / "2" / "config"),
    ),
    "an unparsable file": (None, lambda c: c.write_path_list(c.build_with_user(c.token), "[broken")),
    "directory in the list": (None, lambda c: c.write_path_list(c.build_with_user(c.token), c.directory)),
    "duplicate name in one file": (
        None,
        lambda c: {**c.build_with_user(), "users": c.build_with_user(c.token)["users"] * 2},
    ),
    "duplicate unused name": (
        None,
        lambda c: {**c.build_with_user(), "users": c.build_with_user(c.token)["users"] + [{"name": "x"}] * 2},
    ),
}


def set_default_server(case, config):
    """Point kubectl's default server at the test server, so that no request goes to another address."""
    return case.set_environment(
        config, KUBERNETES_MASTER=case.api.url, SSL_CERT_FILE=str(case.api.directory / "ca.crt")
    )


# Each value: the heading in docs/reference/lookup.md, kubectl's username, the lookup's, and the kubeconfig builder.
DIFFERING_CASES = {
    "CA path and data": (
        "A path beside its data",
        None,
        "inline",
        lambda c: c.build_with_cluster(certificate_authority="gone"),
    ),
    "certificate path and data": (
        "A path beside its data",
        None,
        "certified",
        lambda c: c.build_with_user(c.cert_and_key, {"client-certificate": c.write_file("c", "")}),
    ),
    "key path and data": (
        "A path beside its data",
        None,
        "certified",
        lambda c: c.build_with_user(c.cert_and_key, {"client-key": c.write_file("k", "")}),
    ),
    "missing cluster": (
        "No server",
        "inline",
        None,
        lambda c: set_default_server(c, c.build_with_context({"cluster": "gone", "user": "a"})),
    ),
    "no cluster": ("No server", "inline", None, lambda c: set_default_server(c, c.build_with_context({"user": "a"}))),
    "cluster without a server": (
        "No server",
        "inline",
        None,
        lambda c: set_default_server(c, c.build_with_cluster(server="")),
    ),
    "no current context": (
        "No server",
        None,
        None,
        lambda c: set_default_server(c, {**c.build_with_user(c.token), "current-context": ""}),
    ),
    "only missing files": (
        "No server",
        None,
        None,
        lambda c: set_default_server(c, c.write_path_list(c.directory / "gone")),
    ),
    "bad base64 elsewhere": (
        "A malformed value in an unused entry",
        None,
        "inline",
        lambda c: c.build_with_context(
            {"cluster": "a", "user": "a"}, users={"a": c.token, "x": {"client-key-data": "!"}}
        ),
    ),
    "a number as text": (
        "An unquoted number where text belongs",
        None,
        "inline",
        lambda c: c.build_with_context({"cluster": "a", "user": "a", "namespace": 2024}),
    ),
}
# These need lookup arguments or an auth provider, and are tested in test_layers.py.
DIFFERENCES_TESTED_ELSEWHERE = {"An identity in the arguments", "An expired OIDC token", "Exec plugins"}
DIFFERENCES_IN_NEWER_KUBECTL = {"kuberc's credential plugin policy"}


def request_user_info(details, directory):
    """Send a SelfSubjectReview with an independent client, so that only the lookup's `details` are under test."""
    url = urlsplit(details["server"])
    context = ssl.create_default_context(cadata=details["certificate_authority"] or None)
    if details["insecure_skip_tls_verify"]:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if details["client_certificate"]:
        context.load_cert_chain(
            write_file(directory / "cert.pem", details["client_certificate"]),
            write_file(directory / "key.pem", details["client_key"].replace("ECDSA PRIVATE", "EC PRIVATE")),
        )
    basic = base64.b64encode(f"{details['username']}:{details['password']}".encode()).decode()
    headers = [("Authorization", f"Bearer {details['token']}")] if details["token"] else []
    headers += [("Authorization", f"Basic {basic}")] if details["username"] else []
    headers += [("Impersonate-User", details["as"]), ("Impersonate-Uid", details["as_uid"])]
    headers += [("Impersonate-Group", group) for group in details["as_groups"]]
    headers += [
        (f"Impersonate-Extra-{quote(key, '')}", value)
        for key, values in details["as_user_extra"].items()
        for value in values
    ]
    body = b'{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}'
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=20)
    try:
        connection.connect()
        if url.scheme == "https":
            connection.sock = context.wrap_socket(
                connection.sock, server_hostname=details["tls_server_name"] or url.hostname
            )
        connection.putrequest("POST", f"{url.path}/apis/authentication.k8s.io/v1/selfsubjectreviews")
        for name, value in [*headers, ("Content-Type", "application/json"), ("Content-Length", str(len(body)))]:
            if value:
                connection.putheader(name, value.encode())
        connection.endheaders(body)
        response = connection.getresponse()
        return json.load(response)["status"]["userInfo"] if response.status == 201 else None
    except (ssl.SSLCertVerificationError, ConnectionError):
        return None
    finally:
        connection.close()


@pytest.fixture(name="identities")
def identities_fixture(api, plugin_runner, monkeypatch):
    def get_identities(build):
        case = Case(api, plugin_runner.directory)
        config_or_paths = build(case)
        paths = (
            config_or_paths
            if isinstance(config_or_paths, list)
            else [write_file(case.directory / "config", config_or_paths)]
        )
        monkeypatch.chdir(plugin_runner.directory)
        for name, value in {**case.environment, "KUBECONFIG": os.pathsep.join(map(str, paths))}.items():
            monkeypatch.setenv(name, value)
        kubectl_identity = try_get_user_info(
            paths, *(["--context", case.context] if case.context else []), **case.environment
        )
        before = [get_fingerprint(path) for path in paths if path.is_file()]
        try:
            lookup_identity = request_user_info(
                plugin_runner.look_up_credentials(case.context, allow_exec=True), plugin_runner.directory
            )
        except KitError as error:
            assert not any(secret in str(error) for secret in (*api.tokens.values(), "BEGIN", "LS0t"))
            lookup_identity = None
        assert [get_fingerprint(path) for path in paths if path.is_file()] == before
        return kubectl_identity, lookup_identity

    return get_identities


@pytest.mark.parametrize(("expected", "build"), MATCHING_CASES.values(), ids=MATCHING_CASES)
def test_lookup_matches_kubectl(identities, expected, build):
    kubectl_identity, lookup_identity = identities(build)
    assert (kubectl_identity and kubectl_identity["username"]) == expected
    assert lookup_identity == kubectl_identity


@pytest.mark.parametrize(
    ("kubectl_username", "lookup_username", "build"), [row[1:] for row in DIFFERING_CASES.values()], ids=DIFFERING_CASES
)
def test_documented_differences_from_kubectl(identities, kubectl_username, lookup_username, build):
    assert [identity and identity["username"] for identity in identities(build)] == [kubectl_username, lookup_username]


def test_docs_list_exactly_the_known_differences():
    section = (ROOT / "docs/reference/lookup.md").read_text().partition("## Where we differ from kubectl")[2]
    section = section.partition("\n## ")[0]
    rows = [line.split("|")[1].strip() for line in section.splitlines() if line.startswith("|")][2:]
    assert (
        set(rows)
        == {row[0] for row in DIFFERING_CASES.values()} | DIFFERENCES_TESTED_ELSEWHERE | DIFFERENCES_IN_NEWER_KUBECTL
    )
