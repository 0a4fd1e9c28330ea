"""Builds and writes kubeconfigs for tests."""

from __future__ import annotations

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
SERVER = "https://one.example.invalid:6443"


def build_document(clusters=None, users=None, contexts=None, current=""):
    """Return a kubeconfig. `clusters`, `users` and `contexts` each map entry names to bodies."""
    result = {"apiVersion": "v1", "kind": "Config", "current-context": current}
    for kind, entries in (("cluster", clusters), ("user", users), ("context", contexts)):
        result[f"{kind}s"] = [{"name": name, kind: body} for name, body in (entries or {}).items()]
    return result


def build_kubeconfig(name, user=None, cluster=None, **context):
    """Return a kubeconfig with one context, one cluster and one user, all named `name`."""
    return build_document(
        {name: {"server": f"https://{name}.example.invalid"} if cluster is None else cluster},
        {name: {"token": f"token-of-{name}"} if user is None else user},
        {name: {"cluster": name, "user": name, **context}},
        name,
    )


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), encoding="utf-8")
    path.chmod(0o600)
    return path


def get_fingerprint(path):
    return path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_ino
