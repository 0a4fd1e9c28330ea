"""Grants and revokes access on a temporary API server. kubectl verifies each step, and a failure aborts the demo."""

from __future__ import annotations

import contextlib
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, get_fingerprint, write_file
from ansible_collections.kubeconfig.kit.tests.support.grants import wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import Controller

PLAYBOOK = "examples/access.yml"
CONTEXT = "--context=prod"
READ_COMMAND = "get configmaps -n kube-system"
CREATE_COMMAND = "create configmap hello -n web"
STATUS_BY_MESSAGE = {
    "You must be logged in": "401 Unauthorized",
    "is forbidden": "403 Forbidden",
}  # keyed by kubectl's error text


def require_condition(description: str, is_true: bool) -> None:
    if not is_true:
        sys.exit(f"The demo failed. It expected that {description}.")


def print_heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def print_indented(*lines: str) -> None:
    for line in lines:
        print(f"   {line}", flush=True)


class Demo:
    def __init__(self, controller: Any, server: Any) -> None:
        self._controller = controller
        self._lines: list[str] = (ROOT / PLAYBOOK).read_text().splitlines()
        write_file(controller.directory / "admin", server.build_k3s_kubeconfig(server.build_certificate_user("admin")))
        run_kubectl(server.admin, "create", "namespace", "web")

    def grant_access(self) -> None:
        print_heading(f"1. Run {PLAYBOOK}, which has these grants:")
        print_indented(*(line.strip() for line in self._lines if "people:" in line))
        print()
        self._run_playbook()

    def check_permissions(self) -> None:
        print_heading("2. Each has an identity of their own, and only their own rights:")
        for person in ("ana", "ben"):
            username = (get_user_info(self._get_kubeconfig_path(person), CONTEXT) or {}).get("username")
            self._print_command(person, "auth whoami", str(username))
            require_condition(f"{person} has an account", username == f"system:serviceaccount:kit-demo:{person}")
        self._expect_outcome("ana", READ_COMMAND, "works")
        self._expect_outcome("ben", READ_COMMAND, "403 Forbidden")
        self._expect_outcome("ana", CREATE_COMMAND, "403 Forbidden")
        self._expect_outcome("ben", CREATE_COMMAND, "works")

    def check_idempotence(self) -> None:
        print_heading("3. Run it again:")
        require_condition("a rerun changes nothing", not self._run_playbook()["changed"])

    def revoke_access(self) -> None:
        print_heading("4. Ben leaves. Delete his two lines from the playbook, and run it:")
        before = get_fingerprint(self._get_kubeconfig_path("ben"))
        self._lines = [line for line in self._lines if "[ben]" not in line and "person: ben" not in line]
        self._run_playbook()
        start = time.monotonic()
        require_condition("the server refuses Ben's token", wait_until_unauthorized(self._get_kubeconfig_path("ben")))
        require_condition("Ben's file is unchanged", get_fingerprint(self._get_kubeconfig_path("ben")) == before)
        print_heading(f"5. Ben still has his file, unchanged. {time.monotonic() - start:.0f} seconds later:")
        self._expect_outcome("ben", "get configmaps -n web", "401 Unauthorized")
        self._expect_outcome("ana", "get configmaps -n web", "works")

    def _run_playbook(self) -> Any:
        directory = self._controller.directory
        playbook = write_file(directory / "access.yml", "\n".join(self._lines))
        result = self._controller.run_playbook(playbook, "-e", f"scratch={directory}")["Write the kubeconfigs"]
        print_indented(*(line.replace(f"{directory}/", "") for line in result["access"] + result["summary"]))
        return result

    def _expect_outcome(self, person: str, command: str, expected: str) -> None:
        process = run_kubectl(self._get_kubeconfig_path(person), CONTEXT, *command.split(), check=False)
        error_statuses = [status for message, status in STATUS_BY_MESSAGE.items() if message in process.stderr]
        outcome = next(iter(error_statuses), process.stderr.strip()) if process.returncode else "works"
        self._print_command(person, command, outcome)
        require_condition(f"the result of {command!r} is {expected!r}", outcome == expected)

    def _print_command(self, person: str, command: str, outcome: str) -> None:
        print_indented(f"{person}$ kubectl {command:<32}{outcome}")

    def _get_kubeconfig_path(self, person: str) -> Path:
        return Path(self._controller.directory, person, "config")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that the servers are stopped too
    print("Starting a throw-away Kubernetes API server on 127.0.0.1 ...", flush=True)
    with (
        tempfile.TemporaryDirectory() as directory,
        run_api_server(Path(directory, "server"), controllers=True) as server,
        contextlib.closing(Controller(Path(directory, "work").resolve())) as controller,
    ):
        demo = Demo(controller, server)
        demo.grant_access()
        demo.check_permissions()
        demo.check_idempotence()
        demo.revoke_access()
    print_heading("The server and all of its files are gone again. docs/access.md shows how to set this up for a team.")


if __name__ == "__main__":
    main()
