"""The modules through ansible-playbook, in process and as real module runs."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    SERVER,
    build_kubeconfig,
    get_fingerprint,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.hosts import find_old_python
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import (
    ROUTES,
    build_failing_task,
    build_task,
    read_module_payloads,
)

EDITS = [
    build_task("cluster", "cluster", name="c", server=SERVER),
    build_task("user", "user", name="admin", username="admin", password="admin"),
    build_task("context", "context", name="kubernetes-admin@c", cluster="c", user="admin", current=True),
    build_task("config", "config", sources=[{"path": str(SAMPLES / "k3s.yaml"), "name": "k3s"}], managed_by="test"),
    build_task("relative", "config", path="sub/copy", sources=[{"path": "~/.kube/config", "remote_src": True}]),
]
INVALID_TASKS = [
    build_failing_task("option", "cluster", name="c", sever=SERVER),
    build_failing_task("base64", "cluster", name="c", certificate_authority_data="!"),
    build_failing_task("scheme", "cluster", name="c", server="host:6443"),
    build_failing_task("source", "config", sources=[{"path": "playbook.yml"}]),
    build_failing_task("in use", "user", name="admin", state="absent"),
]


def test_check_mode_write_and_idempotence(controller, route):
    path = controller.home / ".kube" / "config"
    assert len(controller.run_tasks(EDITS[:4], "--check", **route).changed) == 4
    assert not path.parent.exists()
    run = controller.run_tasks(EDITS, "--diff", **route)
    assert len(run.changed) == len(EDITS)
    assert run["context"]["current_context"] == "kubernetes-admin@c"
    assert run.output.count("Basic authentication is deprecated") == 1
    assert get_kubectl_view(path)["users"]["admin"] == {"username": "admin", "password": "admin"}
    assert sorted(get_kubectl_view(controller.directory / "sub" / "copy")["contexts"]) == ["k3s", "kubernetes-admin@c"]

    run_kubectl(path, "config", "set-context", "k3s", "--namespace=chosen")
    before = get_fingerprint(path)
    run = controller.run_tasks(EDITS[:4] + INVALID_TASKS, **route)
    assert run.changed == []
    assert [record["task"] for record in run.records if record["status"] == "failed"] == [
        invalid_task["name"] for invalid_task in INVALID_TASKS
    ]
    assert get_fingerprint(path) == before


def test_results_match_across_routes_and_without_pyyaml(controller):
    outcomes = []
    without_pyyaml = {**ROUTES["module"], "vars": {"ansible_python_interpreter": str(find_old_python())}}
    for keywords in (*ROUTES.values(), without_pyyaml):
        run = controller.run_tasks([*EDITS, *INVALID_TASKS, build_task("info", "info")], "--diff", "-vvv", **keywords)
        assert ("Using module file" in run.output) == bool(keywords)
        results = [{**record["result"], "exception": None, "warnings": None} for record in run.records]
        warnings = [line for line in run.output.splitlines() if line.startswith("[WARNING]")]
        outcomes.append((results, warnings, (controller.home / ".kube" / "config").read_text()))
        for directory in (controller.home / ".kube", controller.directory / "sub"):
            shutil.rmtree(directory)
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_payload_matches_interpreter_and_is_resent_after_mismatch(controller):
    """One interpreter path runs first the controller's Python, and then a different Python without PyYAML."""
    path = write_file(controller.home / ".kube" / "config", build_kubeconfig("a"))
    python = controller.directory / "python"
    tasks = []
    for interpreter in (sys.executable, find_old_python()):
        script = {"dest": str(python), "content": f'#!/bin/sh\nexec {interpreter} "$@"\n', "mode": "0700"}
        tasks.append({"copy": script})
        for number in range(len(tasks), len(tasks) + 2):
            variables = {"ansible_python_interpreter": str(python)}
            tasks.append(
                {**build_task("add", "user", name=f"u{number}", token="t"), "vars": variables, **ROUTES["module"]}
            )
    controller.run_tasks(tasks, environ={"ANSIBLE_KEEP_REMOTE_FILES": "1"})
    assert sorted(get_kubectl_view(path)["users"]) == ["a", "u1", "u2", "u4", "u5"]
    payload_contents = [
        (re.search(r'"name": "(u\d)"', payload)[1], '"bytecode": "' in payload, '"pyyaml": "' in payload)
        for payload in read_module_payloads(controller.directory / "tmp")
        if '"request": "' in payload
    ]
    # The second payload for u4 overwrites the first in its temporary directory.
    assert sorted(payload_contents) == [
        ("u1", False, True),
        ("u2", True, False),
        ("u4", False, True),
        ("u5", False, True),
    ]


def test_interpreter_discovery_and_vault_string_decryption(controller):
    password = ["--vault-password-file", write_file(controller.directory / "password", "word")]
    encrypted = controller.run_command(
        "ansible-vault", "encrypt_string", *password, "from-vault", "--name=token"
    ).stdout
    variables = write_file(controller.directory / "vault.yml", encrypted.replace("Encryption successful", ""))
    controller.hosts["localhost"] |= {
        "ansible_python_interpreter": "auto_silent",
        "ansible_interpreter_python_fallback": ["python3"],  # a versioned name may be a shim with no Python behind it
    }
    run = controller.run_tasks(
        [build_task("add", "user", name="u", token="{{ token }}")], "-e", f"@{variables}", *password, **ROUTES["module"]
    )
    assert run["add"]["ansible_facts"]["discovered_interpreter_python"]
    assert get_kubectl_view(controller.home / ".kube" / "config")["users"] == {"u": {"token": "from-vault"}}


def test_working_directory_is_not_on_import_path(controller):
    write_file(controller.directory / "json.py", "raise SystemExit(1)")
    write_file(controller.directory / "yaml.py", "raise SystemExit(1)")
    assert controller.run_tasks(EDITS[:1], **ROUTES["module"]).changed


def test_async_action_group_and_task_environment(controller):
    paths = [write_file(controller.directory / name, build_kubeconfig(name)) for name in "ab"]
    bare_python = os.path.realpath(sys.executable)  # outside the venv, so without PyYAML
    variables = {"ansible_async_dir": str(controller.directory / "async"), "ansible_python_interpreter": bare_python}
    tasks = [
        {**build_task("async", "user", name="b", username="new"), "async": 60, "poll": 1},
        {
            **build_task("group", "info"),
            "module_defaults": {"group/kubeconfig.kit.all": {"path": str(paths[0]), "backup": True}},
        },
    ]
    run = controller.run_tasks(tasks, environment={"KUBECONFIG": f"{paths[0]}:{paths[1]}"}, vars=variables)
    assert get_kubectl_view(paths[1])["users"] == {"b": {"username": "new"}}
    assert "Basic authentication is deprecated" in run.output
    assert "DEPRECATION" not in run.output
    assert [user["name"] for user in run["group"]["users"]] == ["a"]


def test_template_in_kubeconfig_is_not_evaluated(controller, route):
    text = "{{ 6*7 }}"
    source = write_file(
        controller.directory / "source", build_kubeconfig(text, {"token": text}, {"server": SERVER}, namespace=text)
    )
    loaded = "lookup('file', 'source')"
    expressions = [
        "merged.added.contexts[0]",
        "info.contexts[0].namespace",
        "info.config.users[0].user.token",
        "distribute_result.targets[0].current_context",
        "lookup('kubeconfig.kit.credentials').token",
        "lookup('kubeconfig.kit.credentials', context=merged.current_context).context",
        f"({loaded} | kubeconfig.kit.parse).users[0].user.token",
        f"({loaded} | kubeconfig.kit.render | from_yaml).users[0].name",
        f"([{loaded}] | kubeconfig.kit.merge).users[0].name",
        f"({loaded} | kubeconfig.kit.select('*')).users[0].name",
        f"({loaded} | kubeconfig.kit.rename('n')).contexts[0].context.namespace",
        f"({loaded} | kubeconfig.kit.redact).users[0].name",
    ]
    variables = {"distribute_managed_by": "t", "distribute_sources": [{"host": "localhost", "path": str(source)}]}
    tasks = [
        {**build_task("merge", "config", sources=[{"path": str(source)}]), "register": "merged"},
        {**build_task("info", "info", reveal=True), "register": "info"},
        {"include_role": {"name": "kubeconfig.kit.distribute"}, "vars": variables},
        {"set_fact": {"values": ["{{ " + expression + " }}" for expression in expressions]}},
        {"name": "show", "debug": {"var": "values"}},
    ]
    assert controller.run_tasks(tasks, **route)["show"]["values"] == [text] * len(expressions)


def test_concurrent_writes_through_symlink_and_target_are_not_lost(controller, route):
    target = write_file(controller.directory / "config", build_kubeconfig("old"))
    (controller.directory / "link").symlink_to(target)
    local = controller.hosts["localhost"]
    paths = ["config", "link"]
    controller.hosts = {f"h{number}": {**local, "file": paths[number % 2]} for number in range(50)}
    add = build_task(
        "add", "user", name="{{ inventory_hostname }}-{{ item }}", token="t" * 3000, path="{{ file }}", lock_timeout=300
    )
    stop_event, user_counts = threading.Event(), []

    def poll_user_count():
        while not stop_event.wait(0.005):
            user_counts.append(len(json.loads(target.read_text())["users"]))

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(poll_user_count)
        try:
            controller.run_tasks([{**add, "loop": [1, 2, 3, 4]}], "--forks=50", hosts="all", **route)
        finally:
            stop_event.set()
        reader.result()
    assert len(get_kubectl_view(target)["users"]) == 201
    assert user_counts == sorted(user_counts)
    assert len(set(user_counts)) > 2
