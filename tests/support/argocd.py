"""Argo CD's real application controller and repo server, with Redis. Run them inside `enter_network_namespace`."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import tempfile
import time

from .documents import write_file
from .kubectl import run_kubectl
from .processes import is_listening, reserve_port, run_server
from .secret_sources import build_secret, create_namespace_with_objects

_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_KINDS = ("Application", "AppProject", "ApplicationSet")


@contextlib.contextmanager
def enter_network_namespace():
    """Restrict this thread and its children to a private loopback, because the controller binds to all addresses."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net", "rb") as original_namespace:
        if libc.unshare(_CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "unshare(CLONE_NEWNET) failed")
        try:
            with socket.socket() as control_socket:
                fcntl.ioctl(control_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 1))
            yield
        finally:
            if libc.setns(original_namespace.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "setns() failed to restore the original network namespace")


class ArgoCd:
    """Argo CD in namespace argocd, with one application: a ConfigMap in namespace web of cluster prod."""

    def __init__(self, server, directory):
        self._server = server
        self._repository = directory / "repository"
        self._directory = directory
        self._run_git("init", "--initial-branch=main", str(self._repository))

    def install(self):
        create_namespace_with_objects(self._server, "argocd", *map(_build_crd, _KINDS))
        self._run_kubectl("wait", "--for=condition=Established", "crd", "--all")
        labels = {"app.kubernetes.io/part-of": "argocd"}
        settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm", "labels": labels}}
        project = {"sourceRepos": ["*"], "destinations": [{"server": "*", "name": "*", "namespace": "*"}]}
        application = {
            "project": "default",
            "source": {"repoURL": f"file://{self._repository}", "path": ".", "targetRevision": "main"},
            "destination": {"name": "prod", "namespace": "web"},
        }
        items = [settings, build_secret("argocd-secret", labels, **{"server.secretkey": "for-this-test"})]
        items += [
            _build_resource("AppProject", "default", project),
            _build_resource("Application", "shop", application),
        ]
        manifest = write_file(self._directory / "argocd.json", {"apiVersion": "v1", "kind": "List", "items": items})
        self._commit("none")
        self._run_kubectl("create", "--validate=false", "-f", str(manifest))

    def deploy(self, version):
        """Commit `version` and sync it. Return the final phase, and the operation state as JSON."""
        revision = self._commit(version)
        self._run_kubectl(
            "patch",
            "application/shop",
            "--type=merge",
            "-p",
            json.dumps({"operation": {"sync": {"revision": revision}}}),
        )
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            application = json.loads(self._run_kubectl("get", "application/shop", "-o=json").stdout)
            if "operation" not in application:
                state = application["status"]["operationState"]
                return state["phase"], json.dumps(state)
            time.sleep(0.3)
        raise AssertionError(
            f"The sync timed out:\n{(self._directory / 'application-controller.log').read_text()[-3000:]}"
        )

    def _commit(self, version):
        content = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop"}, "data": {"version": version}}
        write_file(self._repository / "shop.json", content)
        repository_flags = ("-C", str(self._repository))
        self._run_git(*repository_flags, "add", ".")
        self._run_git(
            *repository_flags, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", version
        )
        return self._run_git(*repository_flags, "rev-parse", "HEAD").strip()

    def _run_git(self, *arguments):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._directory)}
        return subprocess.run(["git", *arguments], env=environment, check=True, capture_output=True, text=True).stdout

    def _run_kubectl(self, *arguments):
        return run_kubectl(self._server.admin, "--namespace=argocd", *arguments)


@contextlib.contextmanager
def run_argocd(server, directory):
    argocd, (redis_port, repo_server_port, metrics_port) = (
        ArgoCd(server, directory),
        (reserve_port() for _index in range(3)),
    )
    argocd.install()
    with contextlib.ExitStack() as stack:
        temporary_directory = stack.enter_context(tempfile.TemporaryDirectory())  # socket paths have a length limit

        def start_process(name, command, port):
            stack.enter_context(run_server(command, directory / f"{name}.log", lambda: is_listening("127.0.0.1", port)))

        def start_component(name, port, *flags):
            environment = [f"PATH={os.environ['PATH']}", f"HOME={temporary_directory}", f"TMPDIR={temporary_directory}"]
            environment += [f"ARGOCD_BINARY_NAME=argocd-{name}", "ARGOCD_GPG_ENABLED=false"]
            environment += [f"ARGOCD_ASK_PASS_SOCK={temporary_directory}/ask", f"KUBECONFIG={server.admin}"]
            start_process(name, ["env", "-i", *environment, "argocd", f"--redis=127.0.0.1:{redis_port}", *flags], port)

        start_process(
            "redis", ["redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--save", ""], redis_port
        )
        start_component("repo-server", repo_server_port, f"--port={repo_server_port}", "--disable-tls")
        flags = [
            f"--repo-server=127.0.0.1:{repo_server_port}",
            "--repo-server-plaintext",
            f"--metrics-port={metrics_port}",
        ]
        start_component("application-controller", metrics_port, "--namespace=argocd", *flags)
        yield argocd


def _build_resource(kind, name, spec):
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def _build_crd(kind):
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.argoproj.io"},
        "spec": {
            "group": "argoproj.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version],
        },
    }
