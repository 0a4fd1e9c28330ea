"""Runs one set's merge job on one kubeconfig, as the role does, and simulates manual edits to the file."""

from __future__ import annotations

import copy

import yaml

from ...plugins.module_utils._errors import call_and_capture_errors
from ...plugins.module_utils._sources.bundle import merge_bundles
from ...plugins.module_utils._sources.reader import extract_source_entries
from ...plugins.module_utils._targets.job import apply_job
from .documents import build_kubeconfig, write_file
from .pki import encode_base64


def build_source(name, token=None, server=None, authority=None, **context):
    """Return a kubeconfig with one context, whose cluster has a CA."""
    cluster = {
        "server": f"https://{server or name}.test",
        "certificate-authority-data": encode_base64(authority or f"ca-{name}"),
    }
    return build_kubeconfig(name, {"token": token or f"token-of-{name}"}, cluster, **context)


def build_bundle(source, content, **fields):
    """Return a bundle in which every entry has the source id `source` and the keys in `fields`."""
    bundle = extract_source_entries(content, source)
    for entries in bundle.values():
        for source_entry in entries.values():
            source_entry.update(source=source, **fields)
    return bundle


def deliver_sources(files, *sources, **merge_options):
    """Merge `sources` into `files`. Assert that check mode predicts the result, and that a rerun changes nothing.

    `files` is a path, or a list that must also be in KUBECONFIG. A source is a bundle, or a document whose id is
    its current context.
    """
    paths = files if isinstance(files, list) else [files]
    bundles = [source if "cluster" in source else build_bundle(source["current-context"], source) for source in sources]
    job = {
        "target": {} if isinstance(files, list) else {"path": str(files)},
        "plan": {"managed_by": "set", "prune": True, "on_conflict": "fail", "allow_partial": True, **merge_options},
    }

    def run_job(*, check_mode):
        write_options = {"check_mode": check_mode, "diff": True, "backup": False, "lock_timeout": 5}
        return call_and_capture_errors(
            lambda job_copy: apply_job(job_copy, merge_bundles(bundles), write_options), copy.deepcopy(job)
        )

    def read_files():
        return [path.exists() and path.read_bytes() for path in paths]

    before = read_files()
    predicted = run_job(check_mode=True)
    assert read_files() == before
    result = run_job(check_mode=False)
    assert "exception message is omitted" not in result.get("msg", ""), result["msg"]
    assert predicted == result
    after = read_files()
    assert result["changed"] == (after != before)
    rerun = run_job(check_mode=False)
    assert (rerun["changed"], read_files()) == (False, after), rerun["diff"]
    return {"warnings": [], **result}


def copy_entry(path, kind, name, new_name, **fields):
    """Copy the entry `name` to `new_name`, including its ownership marker."""
    content = yaml.safe_load(path.read_text())
    [body] = [item[kind] for item in content[f"{kind}s"] if item["name"] == name]
    content[f"{kind}s"].append({"name": new_name, kind: {**copy.deepcopy(body), **fields}})
    write_file(path, content)
