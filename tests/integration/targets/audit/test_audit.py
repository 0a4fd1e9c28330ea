"""audit_info and the audit playbook. Unix users are audited only on test hosts, never on this machine."""

from __future__ import annotations

import hashlib
import json
import os
import re
import unicodedata

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.pages import Page
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, build_oidc_user, encode_base64
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

AUTHORITY = Authority()
BEN = "system:serviceaccount:kit-platform:ben"


def run_audit(controller, *arguments, fails=False, **variables):
    extra_vars = json.dumps({f"audit_{name}": value for name, value in variables.items()})
    return controller.run_playbook("kubeconfig.kit.audit", "-e", extra_vars, *arguments, fails=fails)


def get_report_lines(run):
    return run.output.partition("TASK [Report]")[2].partition("PLAY RECAP")[0].splitlines()[1:]


def audit_users(kit, users, **options):
    contexts = {name: {"cluster": "c", "user": name} for name in users}
    write_file(kit.path, build_document({"c": options.pop("cluster", {"server": SERVER})}, users, contexts))
    result = kit.assert_unchanged("audit_info", owners=[], paths=[str(kit.path)], **options)
    return {row["name"]: row for row in result["contexts"]}


@pytest.fixture(name="two_hosts")
def two_hosts_fixture(controller, tmp_path):
    with run_host(tmp_path / "one") as first_host, run_host(tmp_path / "two") as second_host:
        controller.hosts = {"one": first_host.variables, "two": second_host.without_pyyaml}
        yield first_host, second_host


def write_user_file(host, person, content, name="config"):
    path = write_file(host.get_kubeconfig_path(person).with_name(name), content)
    host.chown_home(person)
    return path


def test_audit_reports_every_credential_type(plugin_runner):
    expected = {
        "admin": (AUTHORITY.build_certificate_user("root"), "certificate", "root", True, True),
        "kubeadm": (
            AUTHORITY.build_certificate_user("adm", group="kubeadm:cluster-admins"),
            "certificate",
            "adm",
            True,
            True,
        ),
        "plain": (AUTHORITY.build_certificate_user("ana", group="dev"), "certificate", "ana", True, False),
        "fallback": ({**AUTHORITY.build_certificate_user("old", -1), "token": "static"}, "token", "", False, False),
        "issued": ({"token": build_jwt(60, BEN)}, "token", BEN, True, False),
        "oidc": (
            build_oidc_user(build_jwt(-60, "1f2e", email="cat@example.com"), "r"),
            "oidc",
            "cat@example.com",
            False,
            False,
        ),
        "plugin": (
            {"exec": install_exec_plugin(plugin_runner.directory, build_exec_credential(token="t"))},
            "exec",
            "",
            False,
            False,
        ),
        "basic": ({"username": "dan", "password": "p"}, "basic", "dan", False, False),
        "surrogate": ({"token": build_jwt(None, "\ud800")}, "token", "\\ud800", False, False),
        "empty": ({}, "none", "", False, False),
    }
    cluster = {"server": "https://name:pa55@host.invalid/?key=s3cret"}
    rows = audit_users(plugin_runner, {name: case[0] for name, case in expected.items()}, cluster=cluster)
    assert {
        name: (row["method"], row["identity"], bool(row["expires"]), row["cluster_admin"]) for name, row in rows.items()
    } == {name: case[1:] for name, case in expected.items()}
    assert {row["server"] for row in rows.values()} == {"https://host.invalid"}
    assert {row["rights"] for row in rows.values()} == {"unknown"}
    assert rows["kubeadm"]["admin_groups"] == ["kubeadm:cluster-admins"]


def test_verify_reports_identity_of_opaque_token(plugin_runner, api):
    users = {
        "static": {"token": api.tokens["inline"]},
        "plugin": {"exec": install_exec_plugin(plugin_runner.directory, build_exec_credential(token="t"))},
    }
    rows = audit_users(plugin_runner, users, cluster=api.cluster, verify=True)
    assert (rows["static"]["identity"], rows["static"]["cluster_admin"]) == ("inline", True)
    assert rows["plugin"]["verify"]["status"] == "skipped"


def test_verify_determines_admin_status_from_server(controller, api, route):
    run_kubectl(
        api.admin, "create", "role", "audited", "-n=kube-system", "--verb=get", "--resource=secrets", check=False
    )
    for arguments in (
        "clusterrolebinding bound --clusterrole=cluster-admin --user=bound",
        "rolebinding reads -n=kube-system --role=audited --user=reads",
    ):
        run_kubectl(api.admin, "create", *arguments.split(), check=False)  # they may exist from the other `route`
    users = {name: api.authority.build_certificate_user(name, group="dev") for name in ("bound", "reads", "plain")}
    users |= {
        "unbound": api.authority.build_certificate_user("unbound", group="kubeadm:cluster-admins"),
        "dead": {"token": "t"},
    }
    contexts = {name: {"cluster": "c", "user": name} for name in users}
    path = write_file(controller.directory / "config", build_document({"c": api.cluster}, users, contexts))
    rows = controller.run_tasks(
        [build_task("audit", "audit_info", owners=[], paths=[str(path)], verify=True)], **route
    )["audit"]
    assert {
        row["name"]: (row["rights"], row["cluster_admin"], row["verify"].get("admin_cause")) for row in rows["contexts"]
    } == {
        "bound": ("admin", True, "can do anything"),
        "reads": ("admin", True, "can read or write Secrets in kube-system"),
        "plain": ("limited", False, ""),
        "unbound": ("limited", False, ""),
        "dead": ("unknown", False, None),
    }


def test_result_size_is_linear_in_file_size(plugin_runner):
    content = build_document(
        {"c": {"server": "https://" + "x" * 20000}}, {}, {f"c{n}": {"cluster": "c"} for n in range(300)}
    )
    content["users"] = [{"name": f"u{number // 2}", "user": {}} for number in range(600)]
    path = write_file(plugin_runner.path, content)
    result = plugin_runner.assert_succeeds("audit_info", owners=[], paths=[str(path)])
    assert len(result["contexts"]) == 300
    assert len(json.dumps(result)) < 20 * path.stat().st_size


@pytest.mark.parametrize("layout", ["named file", "hard links", "one user"])
def test_read_budget_limits_total_bytes(plugin_runner, layout):
    large_file = write_file(plugin_runner.directory / "large", "x" * 30_000_000)
    names = [f"n{number}" for number in range(1000)]
    if layout == "hard links":
        write_file(plugin_runner.path, build_kubeconfig("a", {"token": "x" * 30_000_000}))
        for name in names:
            os.link(plugin_runner.path, plugin_runner.path.with_name(name))
    else:
        users = {name: {"tokenFile": str(large_file)} for name in names}
        contexts = {name: {"cluster": "c", "user": name if layout == "named file" else "n0"} for name in names}
        write_file(plugin_runner.path, build_document({"c": {"server": SERVER}}, users, contexts))
    rows = plugin_runner.assert_succeeds("audit_info", owners=[], paths=[f"{plugin_runner.path.parent}/*"])["contexts"]
    assert len(rows) < 5
    assert "more than 256 MiB" in rows[-1]["problems"][0]["message"]


@needs_root
def test_audit_reads_all_kubeconfigs_under_kube_directory(controller, two_hosts):
    first_host, _second_host = two_hosts
    directory = first_host.get_kubeconfig_path("ana").parent
    for name in ("config.1.2027-01-01@10:00:00~", "clusters/deep/prod.yaml", "cache/http/answer"):
        write_file(directory / name, build_kubeconfig("a"))
    (directory / "windows").write_bytes(json.dumps(build_kubeconfig("a")).encode("utf-16"))
    for name, content in {
        "ca.crt": AUTHORITY.certificate,
        "kubectx": "prod",
        "config.lock": "",
        "cut": "users: [",
    }.items():
        write_file(directory / name, content)
    os.mkfifo(directory / "fifo")
    for name, target in {"z-same": "windows", "loop": "loop", "up": "/", "gone": "nothing"}.items():
        (directory / name).symlink_to(target)
    write_user_file(first_host, "ben", "prod", "kubectx")
    first_host.chown_home("ana")
    (directory / "roots").mkdir(0o700)
    result = controller.run_tasks([build_task("all", "audit_info", owners=["a*", "ben"])], hosts="one")["all"]
    assert [(row["file"].partition(".kube/")[2], row["name"]) for row in result["contexts"]] == [
        ("clusters/deep/prod.yaml", "a"),
        ("config.1.2027-01-01@10:00:00~", "a"),
        ("cut", ""),
        ("roots", ""),
        ("windows", "a"),
    ]
    assert result["unmatched"] == ["ben"]


def test_unreadable_file_is_reported_as_row(plugin_runner):
    directory = plugin_runner.directory / "files"
    write_file(directory / "good", build_kubeconfig("good"))
    write_file(directory / "broken", "token: [s3cret")
    write_file(directory / "other", "settings: {}")
    write_file(directory / "folder" / "inner", build_kubeconfig("inner"))
    os.mkfifo(directory / "fifo")
    result = plugin_runner.assert_succeeds(
        "audit_info", owners=[], paths=[f"{directory}/*", f"{directory}/good", f"{directory}/missing"]
    )
    codes_by_file = [
        (os.path.basename(row["file"]), [error["code"] for error in row["problems"]]) for row in result["contexts"]
    ]
    assert codes_by_file == [
        ("broken", ["unreadable"]),
        ("fifo", ["unreadable"]),
        ("good", []),
        ("other", ["ambiguous"]),
    ]
    assert result["unmatched"] == [f"{directory}/missing"]
    assert "s3cret" not in json.dumps(result)


def test_empty_options_fail(plugin_runner):
    for empty_owners in ("", None, []):
        assert "leave owners out" in plugin_runner.assert_fails("audit_info", owners=empty_owners)
    assert "is empty" in plugin_runner.assert_fails("audit_info", owners=[], paths=[""])


def test_credential_ids_are_stable_only_within_run(controller, route):
    files = [str(write_file(controller.directory / name, build_kubeconfig(name, {"token": "weak"}))) for name in "ab"]
    tasks = [build_task(file, "audit_info", owners=[], paths=[file]) for file in files]
    runs = [controller.run_tasks(tasks, **route) for _run_index in range(2)]
    first, second = ([run[file]["contexts"][0]["credential_ids"] for file in files] for run in runs)
    assert first[0] == first[1] != second[0] == second[1]


def test_report_escapes_names_and_limits_table_width(controller):
    names = [
        "<script>alert(1)</script>",
        '"><img src=x>',
        "\x1b[2Jred\nline\u202e",
        "{{ 6 * 7 }}",
        "界" * 90,
        "x" * 300,
    ]
    clusters = {name: {"server": f"https://c{number}.invalid/<b>"} for number, name in enumerate(names)}
    users = {
        name: {"token": build_jwt(86400.5 * number - 100, name), "username": "n"} for number, name in enumerate(names)
    }
    contexts = {name: {"cluster": name, "user": name} for name in reversed(names)}
    path = write_file(controller.directory / "config", build_document(clusters, users, contexts))
    run = run_audit(controller, owners=[], paths=[str(path)], html="out/audit.html")
    lines = get_report_lines(run)
    assert (
        max(len(line) + sum(unicodedata.east_asian_width(char) == "W" for char in line) for line in lines[:-4]) <= 120
    )
    assert [int(line.split()[1]) for line in lines if re.match(r"\d{4}-", line)] == [-1, 0, 1, 2, 3, 4]
    assert all(line.isprintable() for line in lines)
    assert any("\\x1b[2J" in line for line in lines)

    html_path = controller.directory / "out/audit.html"
    assert html_path.stat().st_mode & 0o777 == 0o600
    page = Page(html_path)
    assert all(name in page.text for name in (*names[:2], "\\x1b[2Jred\\nline\\u202e", *names[3:]))
    assert page.is_inert()
    assert not re.search(r"url\(|@import", html_path.read_text(encoding="utf-8"))


def test_check_mode_writes_no_page(controller):
    path = write_file(controller.directory / "config", build_kubeconfig("a"))
    run = run_audit(controller, "--check", owners=[], paths=[str(path)], html="audit.html")
    assert "would be in" in run.output
    assert not (controller.directory / "audit.html").exists()


def test_audit_fails_if_no_host_is_audited(controller):
    assert "leave owners out" in "".join(get_report_lines(run_audit(controller, owners=[], fails=True)))


@needs_root
def test_playbook_reports_multiple_hosts_without_secrets(controller, two_hosts):
    first_host, second_host = two_hosts
    admin = AUTHORITY.build_certificate_user("kubernetes-admin", 200)
    pair = AUTHORITY.issue_client_certificate("on-disk", 100, "dev")
    prod = {"server": "https://prod.invalid"}
    write_user_file(first_host, "ana", build_kubeconfig("prod", admin, prod))
    write_user_file(first_host, "ben", build_kubeconfig("prod", {"token": build_jwt(5.5 * 86400, BEN)}, prod))
    write_user_file(first_host, "carl", build_kubeconfig("lab", {"token": "hunter2"}))
    write_user_file(first_host, "runner", build_kubeconfig("prod", {"token": build_jwt(-86000, "ci")}, prod))
    write_user_file(second_host, "carl", build_kubeconfig("renamed", admin, prod))
    write_user_file(second_host, "ben", build_kubeconfig("prod", {"token": build_jwt(9.5 * 86400, BEN)}, prod))
    write_user_file(second_host, "ana", "hunter2\n", "token")
    write_user_file(second_host, "ana", build_document(users={"left over": {"tokenFile": "token"}}))
    write_user_file(
        second_host,
        "runner",
        build_kubeconfig("extra", {"client-certificate-data": encode_base64(pair.certificate)}),
        "extra.yaml",
    )
    controller.hosts = {"off": {**first_host.variables, "ansible_port": reserve_port()}, **controller.hosts}

    run = run_audit(controller, "-vvv", paths=["~/.kube/*.yaml", "/etc/misspelt"], html="audit.html")
    lines = get_report_lines(run)
    rows = [line.split()[1:6] for line in lines if re.match(r"\d{4}-", line)]
    assert rows == [
        ["-1", "one", "runner", "prod", "ci"],
        ["5", "one", "ben", "prod", "sa:kit-platform:ben"],
        ["9", "two", "ben", "prod", "sa:kit-platform:ben"],
        ["99", "two", "runner", "extra.yaml:extra", "on-disk"],
        ["199", "one", "ana", "prod", "kubernetes-admin"],
        ["199", "two", "carl", "renamed", "kubernetes-admin"],
    ]
    assert [line.strip() for line in lines if line.startswith("  The ")] == [
        "The certificate of kubernetes-admin (system:masters) for prod: ana (one), carl (two)",
        "The token for lab: ana (two), carl (one)",
    ]
    assert any(line.startswith("  off: ") for line in lines)
    assert "  /etc/misspelt" in lines
    assert len(re.findall("Using module file", run.output)) == len(controller.hosts)

    page = Page(controller.directory / "audit.html")
    assert "ana one carl two" in page.get_text_between("2 Shared credentials", "3 What")
    assert "off The whole host" in page.get_text_between("5 Coverage", "6 Every")
    all_output = run.output + json.dumps(run.records) + page.text
    secrets = ["hunter2", admin["client-key-data"][:60], admin["client-certificate-data"][:60]]
    assert not [secret for secret in [*secrets, hashlib.sha256(b"hunter2").hexdigest()[:12]] if secret in all_output]
    assert not re.search("(certificate|token):[0-9a-f]{16}", "".join(lines) + page.text)


@needs_root
def test_root_reads_with_owner_privileges(controller, two_hosts):
    first_host, _second_host = two_hosts
    write_file(
        first_host.resolve_path("/etc/root.conf"),
        build_kubeconfig("roots", AUTHORITY.build_certificate_user("root-only")),
    )
    write_file(first_host.resolve_path("/etc/root.crt"), AUTHORITY.issue_client_certificate("root-only").certificate)
    first_host.get_kubeconfig_path("ana").parent.mkdir()
    first_host.get_kubeconfig_path("ana").symlink_to("/etc/root.conf")
    first_host.chown_home("ana")
    write_user_file(
        first_host,
        "ben",
        build_kubeconfig("mine", {"client-certificate": "/etc/root.crt", "client-key": "/etc/root.crt"}),
    )
    write_user_file(first_host, "carl", build_kubeconfig("fine"))
    tasks = [build_task("all", "audit_info"), build_task("some", "audit_info", owners=["b*", "carl", "nobody"])]
    tasks.append(build_task("path", "audit_info", owners=[], paths=["/var/home/*/.kube/config"]))
    run = controller.run_tasks(tasks, hosts="one")
    for name in ("all", "path"):
        codes_by_owner = {row["owner"]: {error["code"] for error in row["problems"]} for row in run[name]["contexts"]}
        assert codes_by_owner == {"ana": {"unreadable"}, "ben": {"unreadable"}, "carl": set()}
    assert "root-only" not in json.dumps(run.records)
    assert ([row["owner"] for row in run["some"]["contexts"]], run["some"]["unmatched"]) == (
        ["ben", "carl"],
        ["nobody"],
    )

    controller.hosts = {"off": {**first_host.variables, "ansible_port": reserve_port()}, "one": first_host.unprivileged}
    report = "".join(get_report_lines(run_audit(controller)))
    assert "Read without root" in report
    assert re.search("off: .*Connection +refused", report)
    assert any(" carl " in line for line in get_report_lines(run_audit(controller, "--become")))
