from __future__ import annotations

import uuid

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.example_runner import list_code_blocks
from ansible_collections.kubeconfig.kit.tests.support.grants import unbind_all_sets
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role


class PlanEnvironment:
    """One set on one cluster, with local hosts. `variables` are the role's, without the `distribute_` prefix."""

    def __init__(self, controller, server):
        self.controller, self.server = controller, server
        self.name = f"team-{uuid.uuid4().hex[:8]}"
        self.plan = controller.directory / "plan.md"
        self.variables = {"managed_by": self.name, "plan": "plan.md", "sources": [self.create_source("prod")]}

    def create_source(self, context, user=None, cluster=None, **keys):
        content = build_kubeconfig(
            context, user or {"token": self.server.tokens["inline"]}, cluster or self.server.cluster
        )
        return {"path": str(write_file(self.controller.directory / "issuers" / uuid.uuid4().hex, content)), **keys}

    def add_host(self, host, *person_names):
        targets = [{"person": person, "path": str(self.get_kubeconfig_path(host, person))} for person in person_names]
        self.controller.hosts[host] = self.controller.hosts["localhost"] | {"distribute_targets": targets}

    def get_kubeconfig_path(self, host, person):
        return self.controller.directory / host / person

    def build_play(self, **keywords):
        return {"hosts": "all:!localhost", "gather_facts": False, "roles": [build_role(**self.variables)], **keywords}

    def run(self, *arguments, fails=False, **keywords):
        return self.controller.run_plays([self.build_play(**keywords)], *arguments, fails=fails)

    def create_reader(self, managed_by):
        """Return a user entry with only the permissions that docs/issuer.md lists for a reader."""
        [manifest] = [block for block in list_code_blocks("docs/issuer.md") if "platform-reader" in block]
        path = write_file(self.controller.directory / "reader.yaml", manifest.replace("platform", managed_by))
        run_kubectl(self.server.admin, "apply", "--validate=false", "-f", str(path))
        return self.server.authority.build_certificate_user("reader", group="readers")

    def read_plan(self):
        """Return the plan file's text without its timestamp and the test directory."""
        return self.plan.read_text().replace(str(self.controller.directory), "").partition("- Written at")[0]


@pytest.fixture(name="cluster", scope="session")
def cluster_fixture(api):
    for namespace in ("web", "web-shop"):
        run_kubectl(api.admin, "create", "namespace", namespace)
    return api


@pytest.fixture(name="environment")
def environment_fixture(controller, cluster):
    yield PlanEnvironment(controller, cluster)
    unbind_all_sets(cluster)
