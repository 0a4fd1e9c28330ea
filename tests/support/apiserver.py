"""A real kube-apiserver with etcd and an optional controller manager, on loopback."""

from __future__ import annotations

import contextlib
import http.client
import json
import ssl
import subprocess

from .documents import build_kubeconfig, write_file
from .kubectl import run_kubectl
from .pki import Authority, build_jwt, encode_base64
from .processes import is_listening, reserve_port, run_server

USERS = ("inline", "file", "plugin", "other")
CONTROLLERS = "clusterrole-aggregation-controller,garbage-collector-controller,namespace-controller"
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted", "ResponseComplete"],  # log each request before its response is sent
    "rules": [{"level": "None", "users": ["system:apiserver", "controllers"]}, {"level": "Metadata"}],
}


class ApiServer:
    """The server certificate is valid for 127.0.0.1 and api.test, regardless of `address`."""

    def __init__(self, directory, address, flags, authority=None):
        self.directory = directory
        self.address = address
        self.port = reserve_port(address)
        self.url = f"https://{address}:{self.port}"
        self.authority = authority or Authority()
        self.etcd_url = flags["etcd-servers"]
        self.tokens = {name: f"token-for-{name}-user" for name in USERS} | {
            "oidc": build_jwt(86400),
            "signed": build_jwt(None),
        }
        self.cluster = {"server": self.url, "certificate-authority-data": encode_base64(self.authority.certificate)}
        if address != "127.0.0.1":
            self.cluster["tls-server-name"] = "api.test"
        self.admin = write_file(
            directory / "admin", build_kubeconfig("admin", {"token": self.tokens["other"]}, self.cluster)
        )
        self._flags = flags
        self._exit_stack = contextlib.ExitStack()

    def start(self, **flags):
        """Start the server, or restart it on the same port and data. `flags` apply to this start only."""
        flags = {"bind-address": self.address, "secure-port": self.port, **self._flags, **flags}
        self._exit_stack.enter_context(
            run_server(_build_command("kube-apiserver", flags), self.directory / "api.log", self._is_ready)
        )

    def stop(self):
        self._exit_stack.close()

    @contextlib.contextmanager
    def stop_temporarily(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def list_requests(self, agent="kubeconfig.kit"):
        """Return the audit events whose User-Agent starts with `agent`. Each has `verb`, `requestURI` and `user`."""
        complete_lines = (self.directory / "audit.log").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, complete_lines) if event.get("userAgent", "").startswith(agent)]

    @contextlib.contextmanager
    def record_requests(self):
        """Yield a list that, on exit, is filled with the requests that the collection sent inside the block."""
        recorded, initial_count = [], len(self.list_requests())
        yield recorded
        recorded += self.list_requests()[initial_count:]

    def send_admin_requests(self, calls):
        """Send each (method, path, body) in `calls` and return the response bodies. kubectl is too slow in bulk."""
        context = ssl.create_default_context(cafile=self.directory / "ca.crt")
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        headers = {"Authorization": f"Bearer {self.tokens['other']}", "Content-Type": "application/json"}
        responses = []
        with contextlib.closing(http.client.HTTPSConnection(self.address, self.port, context=context)) as connection:
            for method, path, body in calls:
                connection.request(method, path, json.dumps(body), headers)
                response = connection.getresponse()
                responses.append(json.load(response))
                if response.status >= 300:
                    raise AssertionError(f"{method} {path}: {responses[-1]}")
        return responses

    def _is_ready(self):
        if not is_listening(self.address, self.port):
            return False
        return not run_kubectl(self.admin, "get", "--raw=/readyz", check=False).returncode

    def build_certificate_user(self, name, days=365):
        pair = self.authority.issue_client_certificate(name, days)
        return {"client-certificate-data": encode_base64(pair.certificate), "client-key-data": encode_base64(pair.key)}

    def build_k3s_kubeconfig(self, user):
        """Return a kubeconfig in k3s's format: all entries are named default, and the server is 127.0.0.1."""
        authority = self.cluster["certificate-authority-data"]
        return build_kubeconfig(
            "default", user, {"server": f"https://127.0.0.1:{self.port}", "certificate-authority-data": authority}
        )

    def generate_kubeadm_kubeconfig(self):
        """Return the text of an admin.conf that the real kubeadm generates from this server's CA."""
        command = ["kubeadm", "init", "phase", "kubeconfig", "admin", "--kubernetes-version=v1.34.0"]
        command += [f"--cert-dir={self.directory}", f"--kubeconfig-dir={self.directory}"]
        command += [f"--control-plane-endpoint=127.0.0.1:{self.port}", "--apiserver-advertise-address=192.0.2.1"]
        subprocess.run(command, check=True, capture_output=True)
        return (self.directory / "admin.conf").read_text()


@contextlib.contextmanager
def run_api_server(directory, address="127.0.0.1", *, controllers=False, flags=None, authority=None):
    """Without `controllers`, the roles view, edit and admin have no rules, and namespace deletion never completes."""
    client_port = reserve_port()
    client_url, peer_url = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{reserve_port()}"
    etcd_flags = {
        "data-dir": directory / "etcd",
        "unsafe-no-fsync": "true",
        "listen-client-urls": client_url,
        "advertise-client-urls": client_url,
        "listen-peer-urls": peer_url,
        "initial-advertise-peer-urls": peer_url,
        "initial-cluster": f"default={peer_url}",
    }
    default_flags = {
        "etcd-servers": client_url,
        "advertise-address": address,
        "endpoint-reconciler-type": "none",
        "tls-cert-file": directory / "server.crt",
        "tls-private-key-file": directory / "server.key",
        "client-ca-file": directory / "ca.crt",
        "token-auth-file": directory / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-issuer": "https://api.test",
        "service-account-key-file": directory / "server.key",
        "service-account-signing-key-file": directory / "server.key",
        "audit-policy-file": write_file(directory / "audit-policy.json", AUDIT_POLICY),
        "audit-log-path": directory / "audit.log",
    }
    server = ApiServer(directory, address, default_flags | (flags or {}), authority)
    pair = server.authority.issue_server_certificate()
    files = {"ca.crt": server.authority.certificate, "ca.key": server.authority.key}
    files |= {"server.crt": pair.certificate, "server.key": pair.key}
    files["tokens.csv"] = "".join(f"{token},{name},{name},system:masters\n" for name, token in server.tokens.items())
    for name, content in files.items():
        write_file(directory / name, content)
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            run_server(
                _build_command("etcd", etcd_flags),
                directory / "etcd.log",
                lambda: is_listening("127.0.0.1", client_port),
            )
        )
        stack.callback(server.stop)
        server.start()
        if controllers:
            stack.enter_context(_run_controller_manager(server))
        yield server


def get_collection_path(resource):
    """Return the API path to which `resource` is POSTed."""
    version, namespace = resource["apiVersion"], resource.get("metadata", {}).get("namespace")
    namespace_path = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{namespace_path}/{resource['kind'].lower()}s"


def _run_controller_manager(server):
    kubeconfig = build_kubeconfig("controllers", server.build_certificate_user("controllers"), server.cluster)
    flags = {
        "kubeconfig": write_file(server.directory / "controllers", kubeconfig),
        "secure-port": 0,
        "leader-elect": "false",
        "controllers": CONTROLLERS,
    }

    def are_roles_aggregated():
        role_list = json.loads(
            run_kubectl(server.admin, "get", "clusterroles", "view", "edit", "admin", "-o=json").stdout
        )
        view, edit, admin = ({json.dumps(rule) for rule in role["rules"] or ()} for role in role_list["items"])
        return set() < view < edit < admin

    return run_server(
        _build_command("kube-controller-manager", flags), server.directory / "controllers.log", are_roles_aggregated
    )


def _build_command(program, flags):
    return [program, *(f"--{name}={value}" for name, value in flags.items())]
