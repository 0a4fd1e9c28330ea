"""The audit playbook over loopback ssh. Every inventory host has an ssh connection of its own."""

from __future__ import annotations

import os
import re
import statistics
import time
from typing import Any

import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, write_file
from ansible_collections.kubeconfig.kit.tests.support.hosts import IS_ROOT, run_host
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, encode_base64

from .measure import format_ratio, print_heading, print_row

_ACCOUNT_COUNT = 10
_CLUSTERS = ("prod", "staging", "edge")


def _render_kubeconfig(person: str, authority: Any) -> str:
    """Return a kubeconfig with three contexts: one with an RSA certificate and two with tokens."""
    ca_fields = {"certificate-authority-data": encode_base64(authority.certificate)}
    users = {name: {"token": build_jwt(90 * 86400, f"system:serviceaccount:kit-{name}:{person}")} for name in _CLUSTERS}
    content = build_document(
        {name: {"server": f"https://{name}.example.invalid:6443", **ca_fields} for name in _CLUSTERS},
        users | {"prod": authority.build_certificate_user(person)},
        {name: {"cluster": name, "user": name} for name in _CLUSTERS},
        "prod",
    )
    return yaml.dump(content, Dumper=yaml.CSafeDumper)


def _create_users(host: Any) -> list[str]:
    """Return the playbook's arguments. Without root there are no Unix users, so they set `audit_paths` instead."""
    authority = Authority(use_rsa=True)
    for uid in range(4000, 4000 + _ACCOUNT_COUNT):
        person = f"person{uid}"
        path = write_file(host.get_kubeconfig_path(person), _render_kubeconfig(person, authority))
        if IS_ROOT:
            with host.resolve_path("/etc/passwd").open("a") as passwd_file:
                passwd_file.write(f"{person}:x:{uid}:{uid}::/var/home/{person}:/bin/sh\n")
            for owned_path in (path, path.parent, path.parents[1]):
                os.chown(owned_path, uid, uid)
    return [] if IS_ROOT else ["-e", '{"audit_owners": [], "audit_paths": ["~/*/.kube/config"]}']


def benchmark_audit(controller: Any, host_count: int = 50, round_count: int = 3) -> None:
    """Seconds for the audit playbook on 50 hosts with 10 users of 3 contexts each, compared with pinging the hosts."""
    controller.environment["ANSIBLE_SSH_ARGS"] = "-C -o ControlMaster=auto -o ControlPersist=30m"
    del controller.environment["ANSIBLE_CALLBACK_PLUGINS"]  # the results callback would write every row to a file
    ping = write_file(
        controller.directory / "ping.yml", [{"hosts": "all", "gather_facts": False, "tasks": [{"ping": {}}]}]
    )
    with run_host(controller.directory / "host", "127.0.0.2") as host:
        audit = ["kubeconfig.kit.audit", *_create_users(host)]
        variants = {"ping": [ping], "audit": audit, "audit with its page": [*audit, "-e", "audit_html=audit.html"]}
        names = [f"h{index:02}" for index in range(host_count)]
        controller.hosts = {name: {**host.variables, "ansible_control_path": f"%(directory)s/{name}"} for name in names}
        controller.run_playbook(ping, "--forks=10")  # open the SSH connections before any measurement
        times: dict[str, list[float]] = {name: [] for name in variants}
        for _round in range(round_count):
            for name, arguments in variants.items():
                start = time.monotonic()
                output = controller.run_playbook(*arguments, "--forks=10").output
                times[name].append(time.monotonic() - start)
    if len(re.findall(r"^\d{4}-\d\d-\d\d ", output, re.M)) != host_count * _ACCOUNT_COUNT * len(_CLUSTERS):
        raise RuntimeError("The audit missed some contexts, so the measurement is invalid")
    print_heading("playbook", "seconds", "ping takes")
    for name, seconds in times.items():
        median = statistics.median(seconds)
        print_row(name, f"{median:.1f}", format_ratio(statistics.median(times["ping"]), median))
