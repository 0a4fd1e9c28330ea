"""The hosts and clusters that the examples refer to, on loopback."""

from __future__ import annotations

import json
import shutil
from unittest import mock

from .apiserver import run_api_server
from .documents import write_file
from .hosts import ACCOUNTS, run_host
from .kubectl import get_kubectl_view, get_user_info, run_kubectl

HOSTS = ("edge-a1", "prod-cp1", "bastion", "ana-laptop", "ben-laptop", "runner1")
ALIASES = {"edge-b1": "edge-a1", "core-cp1": "edge-a1"}


class ExampleEnvironment:
    def __init__(self, directory, stack):
        self.edge, self.prod = (
            stack.enter_context(run_api_server(directory / name, controllers=True)) for name in ("edge", "prod")
        )
        with mock.patch.dict(ACCOUNTS, cat=2100):
            self.hosts = {name: stack.enter_context(run_host(directory / name)) for name in HOSTS}
        for server in (self.edge, self.prod):
            run_kubectl(server.admin, "create", "namespace", "web")
        binding = ("kubeadm:cluster-admins", "--clusterrole=cluster-admin", "--group=kubeadm:cluster-admins")
        run_kubectl(self.prod.admin, "create", "clusterrolebinding", *binding)  # as `kubeadm init` does
        for path in ("/etc/rancher/k3s/k3s.yaml", "/etc/rancher/rke2/rke2.yaml"):
            write_file(
                self.hosts["edge-a1"].resolve_path(path),
                self.edge.build_k3s_kubeconfig(self.edge.build_certificate_user("edge-admin")),
            )
        write_file(
            self.hosts["prod-cp1"].resolve_path("/etc/kubernetes/admin.conf"), self.prod.generate_kubeadm_kubeconfig()
        )

    def get_kubeconfig_path(self, person, host="bastion"):
        return self.hosts[host].get_kubeconfig_path(person)

    def find_kube_directories(self):
        """Return each existing ~/.kube directory, by (host, Unix user)."""
        return {
            (name, directory.parent.name): directory
            for name, host in self.hosts.items()
            for directory in host.resolve_path("/var/home").glob("*/.kube")
        }

    def get_host_variables(self):
        """Return the connection variables by inventory hostname, without `ansible_user`, which the examples set."""
        host_variables = {}
        for name, host in ({name: name for name in HOSTS} | ALIASES).items():
            variables = {key: value for key, value in self.hosts[host].without_pyyaml.items() if key != "ansible_user"}
            host_variables |= dict.fromkeys((name, f"{name}.example.com"), variables)
        return host_variables

    def reset(self):
        """Delete all ~/.kube directories, and the cluster objects of every set."""
        for directory in self.find_kube_directories().values():
            shutil.rmtree(directory)
        for server in (self.edge, self.prod):
            remove_sets(server)


def list_context_names(path):
    return sorted(get_kubectl_view(path)["contexts"])


def require_username(path, context):
    return get_user_info(path, f"--context={context}")["username"]


def remove_sets(server):
    selector = "--selector=kubeconfig.kit/set"
    kinds = "rolebindings,clusterrolebindings,secrets,configmaps,serviceaccounts,namespaces"
    run_kubectl(server.admin, "delete", kinds, "--all-namespaces", selector, "--wait=false")
    # Finalize the now empty namespaces, because the namespace controller takes five seconds or more.
    for namespace in json.loads(run_kubectl(server.admin, "get", "namespaces", selector, "-o=json").stdout)["items"]:
        manifest = write_file(server.directory / "finished.json", {**namespace, "spec": {"finalizers": []}})
        path = f"/api/v1/namespaces/{namespace['metadata']['name']}/finalize"
        run_kubectl(server.admin, "replace", f"--raw={path}", f"--filename={manifest}", "--validate=false", check=False)
    run_kubectl(server.admin, "wait", "--for=delete", "namespaces", selector)
