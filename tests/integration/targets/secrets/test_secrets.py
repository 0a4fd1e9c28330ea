"""A marker in every secret field must appear only in the kubeconfig files."""

from __future__ import annotations

import json
import shutil
import time

import pytest
from ansible.release import __version__ as core_version
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    ROOT,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import V1
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.leaks import find_leaks
from ansible_collections.kubeconfig.kit.tests.support.pki import encode_base64
from ansible_collections.kubeconfig.kit.tests.support.playbooks import (
    ROUTES,
    build_failing_task,
    build_role,
    build_task,
)

EXTENSIONS = [{"name": "e", "extension": {"key": "MARKER-extension"}}]
PLUGIN = {"apiVersion": V1, "interactiveMode": "Never", "command": "false"}
PROVIDER = {"name": "oidc", "config": {"client-id": "c", "idp-issuer-url": "i", "client-secret": "MARKER-provider"}}
PROXY = "http://name:MARKER-proxy@127.0.0.1:1"
KEY = encode_base64("MARKER-key-data")
LOOKUP = "lookup('kubeconfig.kit.credentials', {}, kubeconfig='kubeconfigs/source')"


def build_marked_config(api):
    users = {
        "token": {"token": "MARKER-token", "unknown": "MARKER-unknown", "extensions": EXTENSIONS},
        "basic": {"username": "n", "password": "MARKER-password"},
        "key": {"client-certificate-data": encode_base64("certificate"), "client-key-data": KEY},
        "provider": {"auth-provider": PROVIDER},
        "exec": {"exec": {**PLUGIN, "args": ["MARKER-argument"], "env": [{"name": "N", "value": "MARKER-env"}]}},
    }
    clusters = {"c": {**api.cluster, "extensions": EXTENSIONS}, "proxied": {**api.cluster, "proxy-url": PROXY}}
    contexts = {name: {"cluster": "c", "user": name, "extensions": EXTENSIONS} for name in users}
    return {**build_document(clusters, users, contexts, "token"), "extensions": EXTENSIONS}


def build_module_tasks(directory):
    """Pass secrets in variables, because Ansible itself prints the literals of a failing task."""
    file, broken = {"path": f"{directory}/target"}, {"path": f"{directory}/broken"}
    source = {"path": f"{directory}/source"}
    return [
        build_task("merge", "config", sources=[{"content": "{{ marked_config }}"}], backup=True, **file),
        build_task("remote", "config", sources=[{**source, "remote_src": True, "prefix": "r-"}, source], **file),
        build_task("lists", "config", users="{{ listed }}", extensions="{{ extensions }}", **file),
        build_task("proxy", "cluster", name="c", proxy_url="{{ proxy }}", extensions="{{ extensions }}", **file),
        build_task("rotate", "user", name="token", token="{{ token }}2", **file),
        build_task(
            "plugin",
            "user",
            name="basic",
            exec={"command": "c", "args": ["{{ token }}"], "env": {"N": "{{ token }}"}},
            **file,
        ),
        build_task("remove", "context", name="key", state="absent", cascade=True, **file),
        build_task("info", "info", verify=True, timeout=2, **source),
        {**build_task("reveal", "info", reveal=True, **source), "register": "revealed"},
        {"assert": {"that": "revealed.config.users[0].user.token == token", "quiet": True}},
        build_failing_task("misspelt", "user", name="u", tokn="{{ token }}", **file),
        build_failing_task("wrong type", "config", users=["{{ token }}"], **file),
        build_failing_task("wrong choice", "user", name="u", state="{{ token }}", embed="{{ token }}", **file),
        build_failing_task("refused", "user", name="u", token="{{ token }}", password="{{ token }}", **file),
        build_failing_task(
            "bad data", "user", name="u", client_key_data="{{ token }}", client_certificate_data="QQ==", **file
        ),
        build_failing_task("conflict", "config", sources=[{"content": "{{ conflicting }}"}], **source),
        build_failing_task("malformed", "user", name="u", token="{{ token }}", **broken),
        build_failing_task("malformed info", "info", **broken),
        build_failing_task("malformed source", "config", sources=[broken], **file),
    ]


def build_controller_tasks():
    text, broken = "lookup('file', 'kubeconfigs/source')", "lookup('file', 'kubeconfigs/broken')"
    printable = [
        f"{text} | kubeconfig.kit.{step} | kubeconfig.kit.redact"
        for step in ("parse", "render", "merge", "select('*')", "rename(prefix='p')")
    ]
    printable.append(LOOKUP.format("'token'") + ".sources")
    failing = [
        f"{broken} | kubeconfig.kit.{step}"
        for step in ("parse", "render", "merge", "select('*')", "rename('n')", "redact")
    ]
    failing += [
        LOOKUP.format(arguments) for arguments in ("'key'", "'provider'", "'exec'", "'typo'", "'token', tokn=token")
    ]
    failing += [
        f"[{text}, conflicting] | kubeconfig.kit.merge",
        "lookup('kubeconfig.kit.credentials', kubeconfig='kubeconfigs/broken')",
    ]
    consumers = {
        "ansible.builtin.uri": ("uri", {"status_code": 401}),
        "kubernetes.core.k8s_info": ("k8s", {"kind": "Namespace"}),
    }
    return [
        *({"debug": {"msg": "{{ " + expression + " }}"}} for expression in printable),
        *(
            {"name": "must fail", "debug": {"msg": "{{ " + expression + " }}"}, "ignore_errors": True}
            for expression in failing
        ),
        *(
            {
                "module_defaults": {module: "{{ " + LOOKUP.format(f"'token', format='{output_format}'") + " }}"},
                module: arguments,
                "ignore_errors": True,
            }
            for module, (output_format, arguments) in consumers.items()
        ),
    ]


def build_role_plays(directory, host, keywords):
    source = {"host": host, "path": f"{directory}/source", "allow_exec": True}
    valid_sources = [
        source,
        {"content": "{{ marked_config }}", "prefix": "c-"},
        {"host": host, "path": f"{directory}/broken", "optional": True},
    ]
    source_lists = [
        valid_sources,
        [{**source, "allow_exec": False}],
        [{"host": host, "path": f"{directory}/broken"}],
        ["{{ token }}"],
    ]
    tasks = [
        {
            "block": [
                {
                    "include_role": {"name": "kubeconfig.kit.distribute"},
                    "vars": {
                        key: value
                        for key, value in build_role(
                            managed_by="t", sources=sources, targets=[{"path": f"{directory}/by-role"}]
                        ).items()
                        if key != "role"
                    },
                }
            ],
            "rescue": [{"name": "rescued", "debug": {"var": "ansible_failed_result"}}],
        }
        for sources in source_lists
    ]
    tasks.append({"debug": {"var": "distribute_result"}})
    return [{"hosts": host, "gather_facts": False, "tasks": tasks, **keywords}]


def test_leak_search_detects_secret_in_encoded_request():
    request = json.dumps({"users": [{"client-key-data": KEY}]})
    assert all(find_leaks(f'launch("{"x" * shift}{encode_base64(request)}")') for shift in range(4))


@pytest.fixture(name="spy_environment")
def spy_environment_fixture(controller, api):
    """Write the files that contain markers, and return the environment that instruments every Python process."""
    directory = controller.directory / "kubeconfigs"
    write_file(directory / "source", build_marked_config(api))
    write_file(directory / "broken", 'users:\n- name: u\n  user:\n    token: "MARKER-broken\n  x: @MARKER-broken\n')
    variables = {
        "marked_config": build_marked_config(api),
        "conflicting": build_kubeconfig("token", {"token": "MARKER-conflicting"}),
        "token": "MARKER-token",
        "proxy": PROXY,
    }
    variables |= {"listed": [{"name": "new", "auth_provider": PROVIDER}], "extensions": {"new": "MARKER-new"}}
    write_file(directory / "variables.json", variables)
    (controller.directory / "tmp").mkdir()
    (controller.directory / "spy").mkdir()
    shutil.copy(ROOT / "tests" / "support" / "spy.py", controller.directory / "spy" / "sitecustomize.py")
    environment = {
        "PYTHONPATH": f"{controller.directory}/spy",
        "SPY_LOG": f"{controller.directory}/spy.log",
        "TMPDIR": str(controller.temporary_directory),
    }
    controller.environment |= {
        **environment,
        "ANSIBLE_LOG_PATH": f"{controller.directory}/ansible.log",
        "ANSIBLE_INJECT_INVOCATION": "1",
    }
    controller.environment |= {
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": "facts",
        "ANSIBLE_DISPLAY_TRACEBACK": "always",
    }
    return environment


def run_and_assert_no_leaks(controller, plays, *arguments):
    run = controller.run_plays(plays, "-e", "@kubeconfigs/variables.json", "-vvv", "--diff", *arguments)
    assert find_leaks(run.output) == []
    deadline = time.monotonic() + 30  # Ansible's async wrapper cleans up a few seconds after the task
    while any(controller.directory.glob("tmp/ansible-tmp-*")) and time.monotonic() < deadline:
        time.sleep(0.2)
    for path in [*controller.directory.rglob("*"), *controller.temporary_directory.rglob("*")]:
        if path.is_file() and "kubeconfigs" not in path.parts:
            assert find_leaks(path.read_text(errors="replace")) == [], path
    return run


@pytest.mark.parametrize("transport", ["in-process", "module", "ssh", "ssh without pipelining"])
def test_modules_and_role_leak_no_secret(controller, spy_environment, transport):
    directory, keywords = controller.directory / "kubeconfigs", ROUTES.get(transport, {})
    with run_host(controller.directory / "host", environment=spy_environment) as host:
        controller.hosts["remote"] = {**host.variables, "ansible_remote_tmp": f"{controller.directory}/tmp"}
        controller.environment["ANSIBLE_PIPELINING"] = str("without" not in transport)
        name = "remote" if "ssh" in transport else "localhost"
        tasks = build_module_tasks(directory)
        plays = [
            {"hosts": name, "gather_facts": False, "tasks": tasks, **keywords},
            *build_role_plays(directory, name, keywords),
        ]
        shutil.copy(directory / "source", directory / "target")
        for arguments in (["--check"], []):
            run = run_and_assert_no_leaks(controller, plays, *arguments)
            failed = [record["task"] for record in run.records if record["status"] == "failed"]
            assert failed[:-3] == [module_task["name"] for module_task in tasks if "ignore_errors" in module_task]
            assert "token: (redacted, changed)" in run.output
    assert "MARKER-argument" in (directory / "by-role").read_text()
    spy_log = (controller.directory / "spy.log").read_text()
    assert "process: " in spy_log
    assert "syslog: " not in spy_log


@pytest.mark.usefixtures("spy_environment")
def test_lookup_consumers_and_filters_leak_no_secret(controller):
    tasks = build_controller_tasks()
    run = run_and_assert_no_leaks(controller, [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    assert [record["status"] for record in run.records if record["task"] == "must fail"] == ["failed"] * 13
    assert (controller.directory / "spy.log").read_text().count("Invoked with") == 2


@pytest.mark.usefixtures("spy_environment")
def test_async_result_contains_no_secret(controller):
    edit = build_task("async", "user", name="u", token="{{ token }}", path="kubeconfigs/target")
    variables = {"ansible_async_dir": f"{controller.directory}/async"}
    tasks = [
        {**edit, "async": 60, "poll": 0, "register": "job"},
        {
            "async_status": {"jid": "{{ job.ansible_job_id }}"},
            "register": "job_now",
            "until": "job_now.finished",
            "retries": 60,
            "delay": 1,
        },
    ]
    run_and_assert_no_leaks(
        controller, [{"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}]
    )
    [result] = (controller.directory / "async").iterdir()
    assert json.loads(result.read_text())["added"]["users"] == ["u"]


@pytest.mark.usefixtures("spy_environment")
def test_printed_lookup_result_is_masked_if_core_supports_it(controller):
    tasks = [{"debug": {"msg": "{{ " + LOOKUP.format("'token'") + " }}"}}]
    run = controller.run_tasks(tasks)
    assert bool(find_leaks(run.output)) == (tuple(map(int, core_version.split(".")[:2])) < (2, 22))
