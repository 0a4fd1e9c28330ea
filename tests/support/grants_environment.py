"""Two real clusters and three sshd hosts, with one set whose grants the role applies."""

from __future__ import annotations

import contextlib
import json
import shutil
import uuid
from typing import NamedTuple

from .apiserver import ApiServer, run_api_server
from .documents import build_kubeconfig, write_file
from .grants import build_access_grant
from .hosts import IS_ROOT, Host, run_host
from .interruptions import get_interruption_environment, run_until_paused
from .kubectl import get_kubectl_view, get_user_info, run_kubectl
from .playbooks import build_role
from .processes import reserve_port

DELIVER_TASK = "Write the kubeconfigs"
PERSON_NAMES = ("ana", "ben", "carl", "runner")


class ClusterEnvironment(NamedTuple):
    prod: ApiServer
    edge: ApiServer  # its source is on host edge-1, and it limits token lifetimes to 48 hours
    hosts: dict[str, Host]


@contextlib.contextmanager
def run_cluster_environment(create_directory):
    edge_flags = {"service-account-max-token-expiration": "48h"}
    with contextlib.ExitStack() as stack:
        prod = stack.enter_context(run_api_server(create_directory("prod"), controllers=True))
        edge = stack.enter_context(
            run_api_server(create_directory("edge"), "127.0.0.2", controllers=True, flags=edge_flags)
        )
        for server in (prod, edge):
            for namespace in ("web", "db"):
                run_kubectl(server.admin, "create", "namespace", namespace)
        addresses = {"bastion": "127.0.0.1", "laptop": "127.0.0.1", "edge-1": edge.address}
        hosts = {
            name: stack.enter_context(run_host(create_directory(name), address)) for name, address in addresses.items()
        }
        yield ClusterEnvironment(prod, edge, hosts)


def build_grant(contexts, person_names, role_name, *namespaces, **fields):
    return build_access_grant(person_names, role_name, *namespaces, contexts=contexts.split(), **fields)


class GrantsEnvironment:
    """`variables` holds the role variables without the `distribute_` prefix. Tests modify it between runs."""

    def __init__(self, cluster_environment, controller):
        self.prod, self.edge, self.hosts = cluster_environment
        self.controller = controller
        self.name = f"team-{uuid.uuid4().hex[:8]}"
        for name, host in self.hosts.items():
            self.make_host_reachable(name)
            for person in PERSON_NAMES:
                shutil.rmtree(host.get_kubeconfig_path(person).parent, ignore_errors=True)
        self.edge_issuer = self.edge.build_certificate_user("edge-admin")
        k3s = write_file(
            self.hosts["edge-1"].resolve_path("~/k3s.yaml"), self.edge.build_k3s_kubeconfig(self.edge_issuer)
        )
        self.edge_source = {"host": "edge-1", "path": f"~/{k3s.name}", "name": "edge"}
        self.prod_source = self.write_source("prod")
        self.variables = {
            "managed_by": self.name,
            "sources": [self.prod_source],
            "grants": [build_grant("*", "ana", "view")],
            "targets": [self.build_target("ana")],
            "token_lifetime": "1d",
        }

    def write_source(self, name, user=None, cluster=None, **options):
        """Write a kubeconfig on the controller and return its source. `user` defaults to an administrator of prod."""
        content = build_kubeconfig(name, user or {"token": self.prod.tokens["inline"]}, cluster or self.prod.cluster)
        return {"path": str(write_file(self.controller.directory / "issuers" / f"{name}.yaml", content)), **options}

    def build_target(self, account, **options):
        return self.hosts["bastion"].build_target(account) | ({} if IS_ROOT else {"person": account}) | options

    def build_targets(self, accounts):
        return [self.build_target(account) for account in accounts.split()]

    def get_kubeconfig_path(self, account, host="bastion"):
        return self.hosts[host].get_kubeconfig_path(account)

    def copy_kubeconfig(self, account, host="bastion"):
        """Return the path of a snapshot of the kubeconfig, which later runs do not modify."""
        return write_file(
            self.controller.directory / "copies" / uuid.uuid4().hex, self.get_kubeconfig_path(account, host).read_text()
        )

    def make_host_unreachable(self, host):
        self.controller.hosts[host]["ansible_port"] = reserve_port(self.hosts[host].address)

    def make_host_reachable(self, host):
        """Restore the connection variables of `host`. The host laptop has Python 3.8 without PyYAML."""
        variables = self.hosts[host].without_pyyaml if host == "laptop" else self.hosts[host].variables
        self.controller.hosts[host] = self.controller.hosts.get(host, {}) | variables

    def build_play(self, hosts="bastion", **keywords):
        return {
            "hosts": hosts,
            "gather_facts": False,
            "become": IS_ROOT,
            "roles": [build_role(**self.variables)],
            **keywords,
        }

    def run(self, *arguments, hosts="bastion", fails=False, environ=None, **changes):
        self.variables |= changes
        return self.controller.run_plays([self.build_play(hosts)], *arguments, fails=fails, environ=environ)

    def run_until_paused(self, pause_after):
        """Return a context manager for a background run that is paused after the step `pause_after`."""
        return run_until_paused(self.controller, [self.build_play()], pause_after)

    def run_with_clock_offset(self, seconds, *arguments, **options):
        """Run the role with the server time advanced by `seconds`."""
        environ = get_interruption_environment(self.controller) | {"TEST_SECONDS_AHEAD": str(seconds)}
        return self.run(*arguments, environ=environ, **options)

    def get_account_username(self, person):
        return f"system:serviceaccount:kit-{self.name}:{person}"

    def get_objects(self, kinds, server=None):
        process = run_kubectl(
            (server or self.prod).admin, "get", kinds, "-A", f"-l=kubeconfig.kit/set={self.name}", "-o=json"
        )
        return json.loads(process.stdout)["items"]

    def list_token_holders(self, server=None):
        """Return `person@host` for each unrevoked token."""
        secret_annotations = [item["metadata"]["annotations"] for item in self.get_objects("secrets", server)]
        return sorted(
            f"{annotations['kubeconfig.kit/person']}@{annotations['kubeconfig.kit/host']}"
            for annotations in secret_annotations
        )

    def run_admin_kubectl(self, *arguments, server=None):
        return run_kubectl((server or self.prod).admin, f"--namespace=kit-{self.name}", *arguments)


def get_summary_lines(run, host="bastion"):
    """Return the `summary` lines of `host`, without the file paths and the `run again` line."""
    lines = run.get_results_by_host(DELIVER_TASK)[host]["summary"]
    return [line.partition(": ")[2] or line for line in lines if not line.startswith("run again")]


def normalize_whitespace(text):
    """Ansible may wrap its output."""
    return " ".join(text.split())


def get_username(path, context="prod"):
    return (get_user_info(path, f"--context={context}") or {}).get("username")


def read_token(path, context="prod"):
    config = get_kubectl_view(path)
    return config["users"][config["contexts"][context]["user"]]["token"]


def list_context_names(path):
    return sorted(get_kubectl_view(path)["contexts"])
