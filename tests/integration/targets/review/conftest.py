from __future__ import annotations

import json
import re

import pytest
import yaml
from ansible_collections.kubeconfig.kit.tests.support.apiserver import get_collection_path, run_api_server
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl

RBAC = "rbac.authorization.k8s.io"


class Cluster:
    """An API server whose `reader` has exactly the permissions that docs/reference/review.md lists."""

    def __init__(self, server):
        self.server = server
        self.reader = build_kubeconfig(
            "prod", server.authority.build_certificate_user("reviewer", group="auditors"), server.cluster
        )
        self.reader_path = str(write_file(server.directory / "reader", self.reader))
        self._created = []

    def run_kubectl(self, *arguments, **options):
        return run_kubectl(self.server.admin, *arguments, **options)

    def allow_reader(self, set_name=None):
        [block] = re.findall(r"```yaml\n(apiVersion.*?)```", (ROOT / "docs/reference/review.md").read_text(), re.S)
        items = list(yaml.safe_load_all(block.replace("kit-platform", f"kit-{set_name}")))
        self.create(*(item for item in items if ("namespace" in item["metadata"]) == bool(set_name)), persistent=True)

    def create(self, *items, persistent=False):
        self.server.send_admin_requests(("POST", get_collection_path(item), item) for item in items)
        self._created += () if persistent else items

    def build_role(self, name, rules, namespace="", **extra_fields):
        metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **extra_fields.pop("metadata", {})}
        kind = "Role" if namespace else "ClusterRole"
        return {"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": metadata, "rules": rules, **extra_fields}

    def build_binding(self, name, role, subjects, namespace="", kind="ClusterRole"):
        """Each of `subjects` is `Kind:name` or `ServiceAccount:namespace:name`."""
        return {
            "apiVersion": f"{RBAC}/v1",
            "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
            "metadata": {"name": name, **({"namespace": namespace} if namespace else {})},
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role},
            "subjects": list(map(self.parse_subject, subjects)),
        }

    @staticmethod
    def parse_subject(subject_spec):
        kind, name = subject_spec.split(":", 1)
        if kind == "ServiceAccount":
            return dict(zip(("kind", "namespace", "name"), subject_spec.split(":"), strict=True))
        return {"kind": kind, "name": name}

    def add_subject(self, subject, *binding):
        patch = [{"op": "add", "path": "/subjects/-", "value": self.parse_subject(subject)}]
        self.run_kubectl("patch", *binding, "--type=json", f"--patch={json.dumps(patch)}")

    def delete_created_objects(self):
        self.server.send_admin_requests(
            ("DELETE", f"{get_collection_path(item)}/{item['metadata']['name']}", {}) for item in self._created
        )
        self._created = []


@pytest.fixture(name="shared_cluster", scope="module")
def shared_cluster_fixture(tmp_path_factory):
    with run_api_server(tmp_path_factory.mktemp("review"), controllers=True) as server:
        cluster = Cluster(server)
        for namespace in ("web", "db", "tools"):
            cluster.run_kubectl("create", "namespace", namespace)
        cluster.allow_reader()
        yield cluster


@pytest.fixture(name="cluster")
def cluster_fixture(shared_cluster):
    yield shared_cluster
    shared_cluster.delete_created_objects()
