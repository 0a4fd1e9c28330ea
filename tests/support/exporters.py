"""One set with exports, run on localhost. Secrets are written to cluster `hub`; grants also apply to `prod`."""

from __future__ import annotations

import base64
import json
import uuid

from .documents import build_kubeconfig, write_file
from .grants_environment import DELIVER_TASK, build_grant
from .interruptions import get_interruption_environment
from .kubectl import run_kubectl
from .playbooks import build_role
from .processes import reserve_port

HOUR_SECONDS = 3600


class ExportEnvironment:
    """`variables` holds the role variables without the `distribute_` prefix. Tests modify it between runs."""

    def __init__(self, hub, prod, controller):
        self.hub, self.prod, self.controller = hub, prod, controller
        self.name = f"team-{uuid.uuid4().hex[:8]}"
        self.namespace = self.create_namespace()
        self.variables = {
            "managed_by": self.name,
            "sources": [self.write_source("hub", hub), self.write_source("prod", prod)],
            "grants": [build_grant("*", "bot", "view")],
            "token_lifetime": "1d",
        }

    def create_namespace(self):
        name = f"apps-{uuid.uuid4().hex[:8]}"
        run_kubectl(self.hub.admin, "create", "namespace", name)
        return name

    def write_source(self, name, server, user=None, *, is_unavailable=False):
        """The path depends only on `name`, so a second call replaces the source for later runs."""
        cluster = server.cluster | ({"server": f"https://127.0.0.1:{reserve_port()}"} if is_unavailable else {})
        content = build_kubeconfig(name, user or {"token": server.tokens["inline"]}, cluster)
        return {"path": str(write_file(self.controller.directory / "issuers" / name, content)), "name": name}

    def build_secret_export(self, person="bot", secret=None, **options):
        return {
            "person": person,
            "secret": {"context": "hub", "namespace": self.namespace, **(secret or {})},
            **options,
        }

    def build_command_export(self, name, then="", **options):
        """Return an export whose command saves each delivery to a file, and then runs the shell code `then`."""
        directory = self.controller.directory / "deliveries" / name
        directory.mkdir(parents=True, exist_ok=True)
        script = f'cat > "$0/$(ls "$0" | wc -l)"; {then}'
        return {
            "name": name,
            "command": ["sh", "-c", script, str(directory)],
            **({} if "login" in options else {"person": "bot"}),
            **options,
        }

    def list_deliveries(self, name):
        return sorted((self.controller.directory / "deliveries" / name).iterdir())

    def build_play(self, **keywords):
        return {"hosts": "localhost", "gather_facts": False, "roles": [build_role(**self.variables)], **keywords}

    def run(self, *arguments, fails=False, hours_later=0, **changes):
        """Run the role and return its result, with the playbook's `output` added."""
        self.variables |= changes
        clock_environment = (
            get_interruption_environment(self.controller) | {"TEST_SECONDS_AHEAD": str(hours_later * HOUR_SECONDS)}
            if hours_later
            else {}
        )
        run = self.controller.run_plays([self.build_play()], *arguments, fails=fails, environ=clock_environment)
        return run[DELIVER_TASK] | {"output": run.output}

    def get_secrets(self, namespace=None):
        """Return the Secrets in `namespace` by name, with their data decoded."""
        secret_list = json.loads(
            run_kubectl(self.hub.admin, "get", "secrets", "-n", namespace or self.namespace, "-o=json").stdout
        )
        return {
            item["metadata"]["name"]: item
            | {"data": {key: base64.b64decode(value).decode() for key, value in item.get("data", {}).items()}}
            for item in secret_list["items"]
        }

    def write_kubeconfig(self, secret, key="value"):
        return write_file(self.controller.directory / uuid.uuid4().hex, secret["data"][key])

    def list_token_secrets(self, server):
        return json.loads(run_kubectl(server.admin, "get", "secrets", "-n", f"kit-{self.name}", "-o=json").stdout)[
            "items"
        ]

    def list_token_holders(self, server=None):
        """Return the export name of each unrevoked token."""
        secret_annotations = [item["metadata"]["annotations"] for item in self.list_token_secrets(server or self.prod)]
        return sorted(annotations["kubeconfig.kit/host"] for annotations in secret_annotations)

    def get_account_username(self, person="bot"):
        return f"system:serviceaccount:kit-{self.name}:{person}"

    def run_hub_kubectl(self, *arguments):
        return run_kubectl(self.hub.admin, "-n", self.namespace, *arguments)


def get_export_summaries(result):
    """Return the status in each export's `summary` line, by export name."""
    lines = (line.removeprefix("export ").partition(": ") for line in result["summary"] if line.startswith("export "))
    return {name.partition(" (")[0]: status for name, _colon, status in lines}
