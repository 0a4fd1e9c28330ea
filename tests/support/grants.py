"""One set on a real API server, modified with the access module and verified with kubectl."""

from __future__ import annotations

import contextlib
import json
import re
import time
import uuid

import yaml

from ...plugins.module_utils._auth.credentials import resolve_context_settings
from ...plugins.module_utils._http.client import Client
from ...plugins.module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ...plugins.module_utils._rbac.models import DestinationId, TokenSpec
from ...plugins.module_utils._rbac.reconciler import ClusterAccess
from .documents import ROOT, build_kubeconfig, write_file
from .kubectl import is_unauthorized, parse_can_i, run_kubectl
from .pki import encode_base64

KINDS = "serviceaccounts,secrets,rolebindings,clusterrolebindings"


def build_access_grant(person_names, role, *namespaces, **fields):
    return {
        "people": person_names.split(),
        "role": role,
        **({"namespaces": list(namespaces)} if namespaces else {}),
        **fields,
    }


def filter_write_requests(requests):
    """Return `verb URI` for each audit event in `requests` that could modify the cluster."""
    return [
        f"{event['verb']} {event['requestURI']}"
        for event in requests
        if event["verb"] not in ("get", "list")
        and not any(substring in event["requestURI"] for substring in ("dryRun=All", "/selfsubject"))
    ]


class AccessModuleEnvironment:
    def __init__(self, plugin_runner, server, name=None, issuer=None):
        self.plugin_runner = plugin_runner
        self.server = server
        self.name = name or f"team-{uuid.uuid4().hex[:8]}"
        self.issuer = build_kubeconfig("prod", issuer or {"token": server.tokens["inline"]}, server.cluster)
        self.options = {"path": str(self._write_temporary_file(self.issuer)), "managed_by": self.name}

    def run(self, **options):
        return self.plugin_runner.run("access", **self.options, **options)

    def assert_succeeds(self, **options):
        return self.plugin_runner.assert_succeeds("access", **self.options, **options)

    def assert_changes(self, **options):
        """Assert that the task reports a change, that check mode predicts it, and that a rerun writes nothing."""
        with self.server.record_requests() as requests:
            predicted = self.assert_succeeds(check=True, **options)
        result = self.assert_succeeds(**options)
        assert result["changed"]
        assert predicted == result
        with self.server.record_requests() as rerun_requests:
            assert not self.assert_succeeds(**options)["changed"]
        assert filter_write_requests(requests + rerun_requests) == []
        return result

    def assert_fails(self, **options):
        result = self.run(**options)
        assert result.get("failed"), result
        return result["msg"]

    def connect_to_cluster(self):
        settings = resolve_context_settings(
            Workspace([EditableDocument(self.issuer, "issuer")]), "prod", allow_exec=True, timeout=30
        )
        return contextlib.closing(ClusterAccess(Client(settings, 30), self.name))

    def issue_token(self, person, host="laptop", lifetime=3600, suffix="", until=0):
        """Return the path of a kubeconfig with a new token, and the token's Secret."""
        with self.connect_to_cluster() as cluster:
            [account] = [candidate for candidate in cluster.read_state().accounts if candidate[:2] == (person, suffix)]
            token_spec = TokenSpec(account, DestinationId("file", host, "/config"), lifetime, until)
            token, secret = cluster.issue_tokens([token_spec], time.time)[0][token_spec]
        return self._write_temporary_file(build_kubeconfig("prod", {"token": token}, self.server.cluster)), secret

    def issue_kubeconfig(self, person, host="laptop"):
        return self.issue_token(person, host)[0]

    def run_admin_kubectl(self, *arguments, **options):
        return run_kubectl(self.server.admin, *arguments, **options)

    def apply_manifest(self, manifest):
        self.run_admin_kubectl("apply", "--validate=false", "-f", str(self._write_temporary_file(manifest)))

    def get_objects(self):
        """Return the set's objects, by `Kind/namespace/name`."""
        output = self.run_admin_kubectl("get", KINDS, "-A", "-l", f"kubeconfig.kit/set={self.name}", "-o=json").stdout
        return {
            f"{item['kind']}/{item['metadata'].get('namespace', '')}/{item['metadata']['name']}": item
            for item in json.loads(output)["items"]
        }

    def _write_temporary_file(self, content):
        return write_file(self.plugin_runner.directory / uuid.uuid4().hex, content)


def create_minimal_issuer(plugin_runner, server, without=None):
    """Return a set whose issuer has the permissions in docs/issuer.md, except the (resource, verb) in `without`."""
    name = AccessModuleEnvironment(plugin_runner, server).name
    pair = server.authority.issue_client_certificate(f"{name}-user", group="nobody")
    environment = AccessModuleEnvironment(
        plugin_runner,
        server,
        name,
        {"client-certificate-data": encode_base64(pair.certificate), "client-key-data": encode_base64(pair.key)},
    )
    manifest = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "issuer.md").read_text(), re.S)[1].replace(
        "platform", name
    )
    items = list(yaml.safe_load_all(manifest.replace("User, name: issuer", f"User, name: {name}-user")))
    for rule in [rule for item in items for rule in item.get("rules", ())]:
        if without and without[0] in rule.get("resources", ()):
            rule["verbs"] = [verb for verb in rule["verbs"] if verb != without[1]] or ["watch"]
    environment.apply_manifest({"apiVersion": "v1", "kind": "List", "items": items})
    return environment


def unbind_all_sets(server):
    """Delete the bindings of all sets, so that a later test's set is not detected as a rename."""
    run_kubectl(
        server.admin, "delete", "clusterrolebindings,rolebindings", "-A", "-l=kubeconfig.kit/set", "--wait=false"
    )


def is_allowed(path, request):
    """Whether the API server authorizes the request. Any kubectl error raises, including Unauthorized."""
    return parse_can_i(run_kubectl(path, "auth", "can-i", *request.split(), check=False))


def is_denied(path, request):
    """For a token that was just revoked: the server responds `no` while it caches the token, and then Unauthorized."""
    process = run_kubectl(path, "auth", "can-i", *request.split(), check=False)
    return is_unauthorized(process) or not parse_can_i(process)


def wait_until_unauthorized(path, timeout=60, context=""):
    """Whether the token gets 401 within `timeout` seconds. The server caches a revoked token for up to 10 s."""
    deadline = time.monotonic() + timeout
    while "Unauthorized" not in run_kubectl(path, "auth", "whoami", f"--context={context}", check=False).stderr:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    return True
