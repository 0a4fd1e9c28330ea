"""A real API server as the test oracle for role assignments and token identities."""

from __future__ import annotations

import base64
import collections
import http.client
import json
import ssl
import time
import uuid
from typing import NamedTuple

from plays import CLUSTER_SCOPE, GROUPS, NAMESPACES, ROLES, USERS, RoleAssignment, Subject

RBAC = "/apis/rbac.authorization.k8s.io/v1"
INTRUDER = Subject("User", "mallory")
CACHE_SYNC_TIMEOUT_SECONDS = 10  # For the server's caches to reflect a write.

_MARKER_API_GROUP = "roles.test"  # Each role has one rule in this API group, which identifies it in a rules review.
_NAMESPACE_WITHOUT_BINDINGS = "kube-node-lease"  # Only cluster-wide rules apply in this namespace.


class Token(NamedTuple):
    text: str
    subject: Subject | None  # None if the server rejects the token.

    @property
    def accepted_until(self):
        claims = json.loads(base64.urlsafe_b64decode(self.text.split(".")[1] + "=="))
        return claims["exp"] + 61


class Cluster:
    """The server runs no controllers, so aggregation does not overwrite the rules added to the built-in roles."""

    def __init__(self, server):
        self.server = server
        self.namespaces = set()
        self._set_namespace = ""
        self._accounts = {}  # By username. Deleted accounts stay, because a binding can outlive its account.
        self._bound = {}  # Roles by subject and scope, as last confirmed by the authorizer.
        self._tls = ssl.create_default_context(cadata=server.authority.certificate)
        self._connection = http.client.HTTPSConnection(server.address, server.port, context=self._tls)
        for role in ROLES:
            rules = self.call("GET", f"{RBAC}/clusterroles/{role}")["rules"] or []
            mark = {"apiGroups": [_MARKER_API_GROUP], "resources": [role], "verbs": ["get"]}
            self.call("PATCH", f"{RBAC}/clusterroles/{role}", {"rules": [*rules, mark]})

    def call(self, method, path, body=None, headers=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.server.tokens['other']}", "Content-Type": kind, **(headers or {})}
        try:
            self._connection.request(method, path, body and json.dumps(body), headers)
            response = self._connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):  # The server closes idle connections.
            self._connection.close()
            self._connection.request(method, path, body and json.dumps(body), headers)
            response = self._connection.getresponse()
        content = json.load(response)
        assert response.status < 300, content
        return content

    def reset(self, set_name):
        """Delete the bindings of previous sets, and start tracking `set_name`."""
        self._delete_bindings(self.list_bindings() + self.list_bindings("clusterrolebindings"))
        self._set_namespace, self._accounts, self._bound = f"kit-{set_name}", {}, {}
        self.restore_namespaces()

    def restore_namespaces(self):
        for name in sorted(set(NAMESPACES) - self.namespaces):
            self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self.namespaces = {"default", *NAMESPACES}

    def delete_namespace(self, name):
        """Also delete its bindings and finalize it, as the namespace controller would."""
        self._delete_bindings([binding for binding in self.list_bindings() if binding["metadata"]["namespace"] == name])
        namespace = self.call("DELETE", f"/api/v1/namespaces/{name}")
        self.call("PUT", f"/api/v1/namespaces/{name}/finalize", {**namespace, "spec": {}})
        self.namespaces.remove(name)

    def list_bindings(self, plural="rolebindings"):
        return [
            binding
            for binding in self.call("GET", f"{RBAC}/{plural}")["items"]
            if binding["metadata"]["name"][:4] == "kit-"
        ]

    def list_namespaces_with_swapped_roles(self):
        swapped = [
            binding
            for binding in self.list_bindings()
            if not binding["metadata"]["name"].endswith(f":{binding['roleRef']['name']}")
        ]
        return {binding["metadata"]["namespace"] for binding in swapped}

    def _delete_bindings(self, bindings):
        for binding in bindings:
            self.call("PATCH", get_binding_path(binding), {"metadata": {"finalizers": None}})
            if "deletionTimestamp" not in binding["metadata"]:
                self.call("DELETE", get_binding_path(binding))

    def list_accounts(self):
        """Return the name of each existing ServiceAccount of the set, by subject."""
        account_names = {}
        for item in self.call("GET", f"/api/v1/namespaces/{self._set_namespace}/serviceaccounts")["items"]:
            name, annotations = item["metadata"]["name"], item["metadata"]["annotations"]
            subject = Subject(
                "person", annotations["kubeconfig.kit/person"], annotations.get("kubeconfig.kit/suffix", "")
            )
            account_names[subject] = name
            self._accounts[f"system:serviceaccount:{self._set_namespace}:{name}"] = subject
        return account_names

    def list_assignments(self):
        """Return the assignments of all bindings, once the authorizer reflects each change since the last call."""
        self.list_accounts()
        users = self._accounts | {name: Subject("User", name) for name in (*USERS, INTRUDER.name)}
        subjects = {("User", name): subject for name, subject in users.items()}
        subjects |= {("Group", name): Subject("Group", name) for name in GROUPS}
        bound = collections.defaultdict(collections.Counter)
        for plural in ("clusterrolebindings", "rolebindings"):
            for binding in self.call("GET", f"{RBAC}/{plural}")["items"]:
                for identity in set(map(_normalize_subject, binding.get("subjects", ()))).intersection(subjects):
                    bound[identity, binding["metadata"].get("namespace", CLUSTER_SCOPE)][
                        binding["roleRef"]["name"]
                    ] += 1
        for identity, namespace in {*bound, *self._bound}:
            if bound[identity, namespace] != self._bound.get((identity, namespace), {}):
                roles = bound[identity, namespace] + (
                    bound[identity, CLUSTER_SCOPE] if namespace else collections.Counter()
                )
                self._wait_for_roles(identity, namespace or _NAMESPACE_WITHOUT_BINDINGS, roles)
        self._bound = bound
        return {
            RoleAssignment(subjects[identity], role, scope)
            for (identity, scope), roles in bound.items()
            for role in roles
        }

    def _wait_for_roles(self, identity, namespace, roles):
        """The server repeats a rule for each binding that grants it, so one role does not mask another."""
        headers = {"Impersonate-User": "member", f"Impersonate-{identity[0]}": identity[1]}
        deadline = time.monotonic() + CACHE_SYNC_TIMEOUT_SECONDS
        while (actual_roles := self._count_roles(headers, namespace)) != roles:
            assert time.monotonic() < deadline, f"{identity} is bound to {roles} in {namespace}, and has {actual_roles}"
            time.sleep(0.05)

    def _count_roles(self, headers, namespace):
        body = {"spec": {"namespace": namespace}}
        review = self.call("POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", body, headers)
        rules = review["status"]["resourceRules"]
        return collections.Counter(
            rule["resources"][0] for rule in rules if rule.get("apiGroups") == [_MARKER_API_GROUP]
        )

    def review_token(self, token):
        """The server caches a result for ten seconds per list of audiences, so a random audience bypasses the cache."""
        body = {"spec": {"token": token, "audiences": ["https://api.test", uuid.uuid4().hex]}}
        status = self.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", body)["status"]
        return Token(token, self._accounts[status["user"]["username"]] if status.get("authenticated") else None)

    def mint_token(self, account_name):
        """Issue a token that is bound to no Secret of the set, as anyone with access to the account could."""
        path = f"/api/v1/namespaces/{self._set_namespace}/serviceaccounts/{account_name}/token"
        return self.call("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]


def get_binding_path(binding):
    name, namespace = binding["metadata"]["name"], binding["metadata"].get("namespace")
    return f"{RBAC}/namespaces/{namespace}/rolebindings/{name}" if namespace else f"{RBAC}/clusterrolebindings/{name}"


def _normalize_subject(subject):
    if subject["kind"] == "ServiceAccount":
        return "User", f"system:serviceaccount:{subject['namespace']}:{subject['name']}"
    return subject["kind"], subject["name"]
