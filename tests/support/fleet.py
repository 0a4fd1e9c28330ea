"""Three source hosts and five target hosts, each behind its own sshd."""

from __future__ import annotations

import contextlib
import shutil

from .documents import write_file
from .hosts import IS_ROOT, run_host
from .playbooks import build_role

SOURCES = {"edge-a1": "edge-a", "edge-b1": "edge-b", "prod-cp1": "prod"}
TARGETS = [f"ws{number}" for number in range(1, 6)]
PERSON_NAMES = ("ana", "ben", "carl")


class Fleet:
    """The API server listens on the source hosts' address, not 127.0.0.1, so their `server` must be rewritten."""

    def __init__(self, api, hosts):
        self.api = api
        self.hosts = hosts

    def get_source_path(self, host):
        path = "/etc/kubernetes/admin.conf" if host == "prod-cp1" else "/etc/rancher/k3s/k3s.yaml"
        return path if IS_ROOT else self.hosts[host].home + path

    def set_source(self, host, content):
        return write_file(self.hosts[host].resolve_path(self.get_source_path(host)), content)

    def reset(self, controller):
        """Rewrite the sources, delete the target kubeconfigs, and set the inventory of `controller` to the fleet."""
        self.set_source("edge-a1", self.api.build_k3s_kubeconfig(self.api.build_certificate_user("edge-a-admin")))
        write_file(
            self.set_source("edge-b1", self.api.build_k3s_kubeconfig({"tokenFile": "token"})).with_name("token"),
            self.api.tokens["file"],
        )
        self.set_source("prod-cp1", self.api.generate_kubeadm_kubeconfig())
        for name in TARGETS:
            for person in PERSON_NAMES:
                shutil.rmtree(self.hosts[name].get_kubeconfig_path(person).parent, ignore_errors=True)
        controller.hosts = {name: dict(host.variables) for name, host in self.hosts.items()}
        controller.hosts["ws5"] = self.hosts["ws5"].without_pyyaml
        controller.hosts["edge-b1"] = (
            self.hosts["edge-b1"].unprivileged if IS_ROOT else self.hosts["edge-b1"].without_pyyaml
        )
        controller.groups = {"workstations": TARGETS}

    def build_play(self, *, ben=("edge-*",), optional=False, managed_by="platform", **keywords):
        sources = [
            {"host": host, "path": self.get_source_path(host), "name": name, "share": True}
            for host, name in SOURCES.items()
        ]
        sources[1]["optional"] = optional
        build_target = self.hosts["ws1"].build_target
        targets = [
            build_target("ana", current_context="prod"),
            build_target("ben", contexts=list(ben)),
            build_target("carl", state="absent"),
        ]
        roles = [build_role(managed_by=managed_by, sources=sources, targets=targets)]
        return [{"hosts": "workstations", "gather_facts": False, "become": IS_ROOT, "roles": roles, **keywords}]

    def list_kubeconfig_paths(self, person):
        return [self.hosts[name].get_kubeconfig_path(person) for name in TARGETS]


@contextlib.contextmanager
def run_fleet(directory, api):
    with contextlib.ExitStack() as stack:
        addresses = {**dict.fromkeys(SOURCES, api.address), **dict.fromkeys(TARGETS, "127.0.0.1")}
        yield Fleet(
            api,
            {name: stack.enter_context(run_host(directory / name, address)) for name, address in addresses.items()},
        )
