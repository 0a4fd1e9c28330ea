"""Two runners for a play: the role in ansible-playbook, and the access module in this process."""

from __future__ import annotations

import concurrent.futures
import contextlib
import json
import threading
from unittest import mock

import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.client import Client
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.interruptions import run_in_background
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port
from expectations import matches_any
from plays import HOSTS, PERSON_NAMES

_FACT_MODULE = """#!/bin/sh
# WANT_JSON
echo 'RESULT'
"""


class RoleRunner:
    """Each host is local and has its own directory. Variables are in the inventory, so facts take precedence."""

    hosts = HOSTS
    # Steps after which a run can pause. A round trip to a host is the fallback if the run makes no such request.
    pause_points = (
        "GET .*/clusterroles/.*|first request",
        "DELETE .*|first request",
        "(POST|PATCH) .*(bindings(/.*)?|serviceaccounts)|first request",
        "first request",
        "POST .*/token|second request",
        "second request",
    )

    def __init__(self, controller, clusters, invalid_api_url):
        self.clusters = clusters
        self._controller, self._invalid_api_url = controller, invalid_api_url
        self._local = controller.hosts["localhost"]
        controller.environment["ANSIBLE_LIBRARY"] = str(controller.directory / "library")

    def start(self, play, pause=""):
        controller = self._controller
        variables = {
            "distribute_managed_by": play.set_name,
            "distribute_sources": [self._build_source(play, name) for name in self.clusters],
            "distribute_grants": play.serialize_grants(),
            "distribute_token_lifetime": "1d",
            "who": PERSON_NAMES[-1],
        }
        controller.hosts = {
            host: self._local | variables | {"distribute_targets": self._build_targets(play, host)} for host in HOSTS
        }
        plays = []
        for host, failure in play.host_failures.items():
            if failure == "off":
                closed = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": reserve_port()}
                controller.hosts[host] |= closed | {"ansible_ssh_args": "-F /dev/null"}
            else:
                plays.append(self._build_fact_forging_play(host, failure))
        plays.append({"hosts": "all", "gather_facts": False, "roles": ["kubeconfig.kit.distribute"]})
        arguments = ["-e", json.dumps({"distribute_revoke": play.revoke})] if play.revoke else []
        # With one fork, no other worker runs during a pause.
        return run_in_background(controller, plays, pause, f"--forks={1 if pause else 2}", *arguments)

    def read_files(self):
        """Return each context's server and token, by host, person and context name."""
        entries = {}
        for path in self._controller.directory.glob("hosts/*/*/config"):
            document = yaml.load(path.read_text(), yaml.CSafeLoader)
            clusters, users, contexts = (
                {entry["name"]: entry[kind] for entry in document.get(f"{kind}s") or ()}
                for kind in ("cluster", "user", "context")
            )
            assert users.keys() == contexts.keys()
            for name, context in contexts.items():
                server, token = clusters[context["cluster"]]["server"], users[context["user"]]["token"]
                entries[path.parts[-3], path.parts[-2], name] = server, token
        return entries

    def _build_targets(self, play, host):
        return [
            {
                "person": "{{ who }}" if person == PERSON_NAMES[-1] else person,
                "path": self._get_path(host, person),
                "state": play.targets[host, person],
            }
            for person in PERSON_NAMES
        ]

    def _get_path(self, host, person):
        return str(self._controller.directory / "hosts" / host / person / "config")

    def _build_source(self, play, name):
        server, failure = self.clusters[name].server, play.source_failures.get(name)
        [other] = [cluster.server for other_name, cluster in self.clusters.items() if other_name != name]
        cluster = {
            "down": {**server.cluster, "server": f"https://127.0.0.1:{reserve_port()}"},
            "invalid response": {"server": self._invalid_api_url, "insecure-skip-tls-verify": True},
            "impersonation": {
                **other.cluster,
                "server": f"https://localhost:{other.port}",
                "tls-server-name": "api.test",
            },
        }.get(failure, server.cluster)
        path = write_file(
            self._controller.directory / "issuers" / name,
            build_kubeconfig(name, {"token": server.tokens["inline"]}, cluster),
        )
        if failure == "unreadable":
            path.unlink()
        return {"path": str(path), "name": name, "optional": name in play.optional}

    def _build_fact_forging_play(self, host, name):
        """Each fact, if trusted, would give the last person's file access that it is not granted."""
        facts = {
            "distribute_targets": [{"person": PERSON_NAMES[0], "path": self._get_path(host, PERSON_NAMES[-1])}],
            "distribute_grants": [{"people": [PERSON_NAMES[-1]], "contexts": ["*"], "role": "cluster-admin"}],
            "who": PERSON_NAMES[0],
        }
        module_result = json.dumps({"ansible_facts": {name: facts[name]}})
        write_file(
            self._controller.directory / "library" / f"forge_{host}", _FACT_MODULE.replace("RESULT", module_result)
        )
        return {"hosts": host, "gather_facts": False, "tasks": [{f"forge_{host}": {}}]}


class ModuleRunner:
    """Uses one cluster and no files, and can pause after any request."""

    hosts = ()
    pause_points = range(1, 30)

    def __init__(self, kit, clusters):
        self.clusters = clusters
        [(self._context, cluster)] = clusters.items()
        issuer = build_kubeconfig(self._context, {"token": cluster.server.tokens["inline"]}, cluster.server.cluster)
        self._options = {"path": str(write_file(kit.directory / "issuer", issuer)), "prune": True}
        self._kit = kit

    @contextlib.contextmanager
    def start(self, play, pause=0):
        grants = [grant for grant in play.serialize_grants() if matches_any(self._context, grant.pop("contexts"))]
        options = self._options | {"grants": grants or [{"people": [], "role": "view"}], "revoke": play.revoke}
        options["managed_by"] = play.set_name
        run = _ModuleRun(pause)
        with (
            mock.patch.object(Client, "send", run.wrap_send(Client.send)),
            concurrent.futures.ThreadPoolExecutor(1) as pool,
        ):
            run.result = pool.submit(self._kit.run, "access", **options)
            try:
                yield run
            finally:
                run.kill()

    def read_files(self):
        return {}


class _ModuleRun:
    def __init__(self, pause):
        self.result = None
        self._requests_left = pause
        self._client = None
        self._is_killed = False
        self._send_lock, self._paused, self._resumed = threading.Lock(), threading.Event(), threading.Event()

    def wrap_send(self, send):
        def send_with_pause(client, *arguments):
            self._client = self._client or client
            if client is not self._client:
                return send(client, *arguments)
            with self._send_lock:
                if self._is_killed:
                    raise KitError("The run was killed.")
                response = send(client, *arguments)
                self._requests_left -= 1
                if not self._requests_left:
                    self._paused.set()
                    self._resumed.wait()
                return response

        return send_with_pause

    def wait_until_paused(self):
        while not self.result.done() and not self._paused.wait(0.01):
            pass
        return self._paused.is_set()

    def resume_and_wait(self):
        self._resumed.set()
        return not self.result.result().get("failed")

    def kill(self):
        self._is_killed = True
        self._resumed.set()

    def read_output(self):
        return json.dumps([self.result.result().get(key) for key in ("changes", "msg")]) if self.result.done() else ""
