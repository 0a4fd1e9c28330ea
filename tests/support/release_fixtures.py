"""Records and loads what a release stores. tests/samples/release-3.0.0/README.md describes the fixtures."""

from __future__ import annotations

import contextlib
import http.client
import json
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from cryptography.hazmat.primitives.asymmetric import ec

from .apiserver import run_api_server
from .documents import build_kubeconfig, write_file
from .hosts import run_host
from .http_servers import HttpProxy, Listener
from .kubectl import run_kubectl
from .pki import Authority, encode_base64
from .playbooks import Controller

SERVER_URL = "https://api.test:6443"  # never resolved: HTTPS_PROXY forwards to the test's server
HOME_PLACEHOLDER = "${HOME}"
PRIVATE_KEY = ec.derive_private_key(300, ec.SECP256R1())
RESOURCES = "namespaces,serviceaccounts,secrets,clusterroles,roles,clusterrolebindings,rolebindings"
RBAC_PATH = "/apis/rbac.authorization.k8s.io/v1"
OUTPUT_DIRECTORIES = (".kube", "output")


class Deployment:
    """A controller, a host and an API server, with the inputs of the playbooks in `fixture_directory`."""

    def __init__(self, fixture_directory, directory, stack):
        self.fixture_directory = fixture_directory
        self.controller = stack.enter_context(contextlib.closing(Controller(directory / "controller")))
        self.host = stack.enter_context(run_host(directory / "host"))
        authority = Authority(shared_key=PRIVATE_KEY)
        self.server = stack.enter_context(run_api_server(directory / "api", authority=authority))
        proxy = stack.enter_context(Listener(HttpProxy, to=self.server, login="", error_status=0))
        self.proxy_environment = {"HTTPS_PROXY": proxy.url}
        self.controller.environment |= self.proxy_environment
        self.controller.hosts = {"workstation": self.host.variables}
        self._write_inputs()
        self._delete_default_rbac()

    def _write_inputs(self):
        shutil.copytree(self.fixture_directory / "input", self.controller.directory, dirs_exist_ok=True)
        shutil.copytree(self.fixture_directory / "input" / "sources", self.host.resolve_path("~/sources"))
        certificate = (self.fixture_directory / "ca.crt").read_text()
        cluster = {"server": SERVER_URL, "certificate-authority-data": encode_base64(certificate)}
        users = {
            "client-key": self.server.build_certificate_user("issuer"),
            "signed-token": {"token": self.server.tokens["signed"]},
            "static-token": {"token": self.server.tokens["inline"]},
        }
        for name, user in users.items():
            write_file(self.controller.directory / "issuers" / f"{name}.json", build_kubeconfig("prod", user, cluster))
        write_file(self.host.resolve_path("~/issuer.json"), build_kubeconfig("prod", users["client-key"], cluster))

    def _delete_default_rbac(self):
        """The review stores a digest of each bound role, which would tie its fixture to one Kubernetes version."""
        selector = "fieldSelector=metadata.name!=system:basic-user,metadata.name!=cluster-admin"
        paths = ["clusterrolebindings", "clusterroles"]
        paths += [
            f"namespaces/kube-{name}/{kind}" for name in ("system", "public") for kind in ("rolebindings", "roles")
        ]
        self.server.send_admin_requests(("DELETE", f"{RBAC_PATH}/{path}?{selector}", {}) for path in paths)

    def run_playbook(self, name, *arguments, **options):
        return self.controller.run_playbook(self.controller.directory / name, *arguments, **options)

    def run_review(self, **variables):
        """Returns the review's JSON."""
        variables = {"review_output": ["review.json"], **variables}
        self.controller.run_playbook("kubeconfig.kit.review", "-e", "@platform.yml", "-e", json.dumps(variables))
        return json.loads((self.controller.directory / "review.json").read_text())

    def list_files(self):
        """The kubeconfigs on the host, by their path relative to its home directory."""
        home = self.host.resolve_path("~")
        paths = [path for name in OUTPUT_DIRECTORIES for path in (home / name).rglob("*") if path.is_file()]
        return {path.relative_to(home): path for path in paths}

    def list_objects(self):
        """The cluster's objects, with HOME_PLACEHOLDER for the host's home directory."""
        output = run_kubectl(self.server.admin, "get", RESOURCES, "--all-namespaces", "-o=json").stdout
        items = json.loads(output.replace(self.host.home, HOME_PLACEHOLDER))["items"]
        for item in items:
            del item["metadata"]["resourceVersion"]
        return items

    def record_fixtures(self):
        manifest = self.controller.directory / "cluster.yaml"
        run_kubectl(self.server.admin, "create", "--validate=false", "-f", str(manifest))
        self.run_playbook("files.yml")
        self.run_playbook("grants.yml")
        self.run_review()
        for relative_path, path in self.list_files().items():
            write_file(self.fixture_directory / "home" / relative_path, path.read_text())
        objects = {"apiVersion": "v1", "kind": "List", "items": self.list_objects()}
        write_file(self.fixture_directory / "cluster-objects.yaml", yaml.safe_dump(objects))
        for name in ("review.json", "plan.md"):
            text = (self.controller.directory / name).read_text()
            write_file(self.fixture_directory / name, text.replace(self.host.home, HOME_PLACEHOLDER))

    def read_fixture(self, name):
        return (self.fixture_directory / name).read_text().replace(HOME_PLACEHOLDER, self.host.home)

    def load_fixtures(self):
        """Replaces the host's kubeconfigs, the plan and the cluster's objects with the recorded ones."""
        for path in self.list_files().values():
            path.unlink()
        home = self.fixture_directory / "home"
        for path in filter(Path.is_file, home.rglob("*")):
            write_file(self.host.resolve_path(f"~/{path.relative_to(home)}"), path.read_text())
        write_file(self.controller.directory / "plan.md", self.read_fixture("plan.md"))
        write_file(self.controller.directory / "commands.log", "")
        for item in self.list_objects():
            self._call_etcd("deleterange", key=_get_etcd_key(item))
        for item in yaml.safe_load(self.read_fixture("cluster-objects.yaml"))["items"]:
            self._call_etcd("put", key=_get_etcd_key(item), value=json.dumps(item))

    def _call_etcd(self, method, **fields):
        """The API server would assign new uids, and the recorded tokens are bound to the recorded ones."""
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.server.etcd_url).netloc)) as connection:
            connection.request(
                "POST", f"/v3/kv/{method}", json.dumps({key: encode_base64(fields[key]) for key in fields})
            )
            response = connection.getresponse()
            if response.status != 200:
                raise AssertionError(f"etcd {method} of {fields['key']} failed: {response.read()}")


def _get_etcd_key(item):
    parts = [f"{item['kind'].lower()}s", item["metadata"].get("namespace"), item["metadata"]["name"]]
    return "/".join(["/registry", *filter(None, parts)])


def record_release(fixture_directory):
    """Runs the playbooks in `fixture_directory`/input, and writes what they store to `fixture_directory`."""
    if (fixture_directory / "cluster-objects.yaml").exists():
        raise SystemExit(f"{fixture_directory} already has fixtures. Copy its input directory to a new directory.")
    write_file(fixture_directory / "ca.crt", Authority(shared_key=PRIVATE_KEY, days=200 * 365).certificate)
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        Deployment(fixture_directory, Path(directory), stack).record_fixtures()


if __name__ == "__main__":
    record_release(Path(sys.argv[1]).resolve())
