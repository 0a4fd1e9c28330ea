"""Runs the real kubectl as the test oracle, always with explicit kubeconfigs and a temporary home directory."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile

# Without a context kubectl connects to localhost:8080, which the tests do not own. This invalid URL prevents that.
NO_DEFAULT_SERVER = {"KUBERNETES_MASTER": "http://[no-context"}


class KubectlError(AssertionError):
    """kubectl failed with an error that the caller did not expect."""


def run_kubectl(path, *arguments, check=True, wrapper=(), **environment):
    paths = os.pathsep.join(map(str, path)) if isinstance(path, list) else str(path)
    with tempfile.TemporaryDirectory() as home:
        process = subprocess.run(
            [*wrapper, "kubectl", *arguments],
            env={"PATH": os.environ["PATH"], "HOME": home, "KUBECONFIG": paths, **NO_DEFAULT_SERVER, **environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=60,
            check=False,
        )
    if check and process.returncode:
        raise KubectlError(f"kubectl {' '.join(arguments)} failed: {process.stderr}")
    return process


def get_kubectl_view(path):
    """Return the output of `kubectl config view --raw`, with each section as {name: body}."""
    config = json.loads(run_kubectl(path, "config", "view", "--raw", "-o", "json").stdout)
    for kind in ("cluster", "user", "context"):
        config[f"{kind}s"] = {item["name"]: item[kind] for item in config[f"{kind}s"] or ()}
    return config


def get_user_info(path, *arguments, **options):
    """The API server's userInfo, or None if it responds 401 Unauthorized. Any other kubectl error raises."""
    process = run_kubectl(path, "auth", "whoami", "-o", "json", *arguments, check=False, **options)
    if is_unauthorized(process):
        return None
    if process.returncode:
        raise KubectlError(f"kubectl auth whoami failed with an error other than Unauthorized: {process.stderr}")
    return json.loads(process.stdout)["status"]["userInfo"]


def try_get_user_info(path, *arguments, **options):
    """Like `get_user_info`, but None for any kubectl error. Only for tests that compare the collection with kubectl."""
    try:
        return get_user_info(path, *arguments, **options)
    except KubectlError:
        return None


def is_unauthorized(process):
    """Whether the kubectl process failed with 401 Unauthorized."""
    return bool(process.returncode) and "(Unauthorized)" in process.stderr


def parse_can_i(process):
    """The result of a `kubectl auth can-i` process. Raises unless it printed `yes`, `no` or `no - REASON`."""
    decision = process.stdout.partition(" - ")[0].strip()
    if decision not in ("yes", "no"):
        raise KubectlError(f"kubectl auth can-i printed neither yes nor no: {process.stdout}{process.stderr}")
    return decision == "yes"
