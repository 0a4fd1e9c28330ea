"""A typical project directory with local hosts, and grants on a real API server."""

from __future__ import annotations

import sys
import uuid

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl


class Project:
    def __init__(self, controller, api):
        self.controller, self.api = controller, api
        self.name = f"set-{uuid.uuid4().hex[:8]}"
        self.issuer = build_kubeconfig("prod", {"token": api.tokens["inline"]}, api.cluster)
        variables = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "ansible_remote_tmp": str(controller.directory / "tmp"),
            "distribute_managed_by": self.name,
            "distribute_sources": [{"path": str(self.write("issuer.yaml", self.issuer))}],
            "file": f"{controller.directory}/out/{{{{ inventory_hostname }}}}",
        }
        self.write("inventory/group_vars/all/0-common.yml", variables)

    def write(self, name, content):
        return write_file(self.controller.directory / name, content)

    def run(self, playbook, *arguments, **options):
        inventory = self.controller.directory / "inventory"
        return self.controller.run_playbook(
            self.write("site.yml", playbook), *arguments, inventory=inventory, **options
        )

    def get_delivered_accounts(self):
        """Return the ServiceAccount name that each delivered file authenticates as, by file name."""
        files = (self.controller.directory / "out").glob("*")
        return {path.name: get_user_info(path, "--context=prod")["username"].rpartition(":")[2] for path in files}

    def list_service_accounts(self):
        names = run_kubectl(self.api.admin, "get", "serviceaccounts", f"--namespace=kit-{self.name}", "-o=name").stdout
        return [line.partition("/")[2] for line in names.split()]


@pytest.fixture(name="project")
def project_fixture(controller, api):
    return Project(controller, api)
