"""The review playbook and its examples, on sets that the role created."""

from __future__ import annotations

import csv
import datetime
import json
import sys

import pytest
import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.pages import Page
from ansible_collections.kubeconfig.kit.tests.support.pki import encode_base64
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

NEAR_DEADLINE = f"{datetime.date.today() + datetime.timedelta(5)}T08:00:00Z"
OUTPUTS = ["out/review.html", "out/review.csv", "out/review.json"]


def run_review(controller, *arguments, fails=False, **variables):
    extra_vars = json.dumps({f"review_{name}": value for name, value in variables.items()})
    return controller.run_playbook("kubeconfig.kit.review", "-e", extra_vars, *arguments, fails=fails)


def read_review(controller, name="out/review.json"):
    return json.loads((controller.directory / name).read_text())


def format_findings(findings):
    return sorted(
        f"{finding['subject']['person'] or finding['subject']['name']} {finding['text']}" for finding in findings
    )


def write_group_vars(controller, **variables):
    write_file(
        controller.directory / "group_vars/all.json", {f"distribute_{name}": value for name, value in variables.items()}
    )


def build_unreachable_host():
    """Return the variables of a host whose SSH port is closed."""
    return {"ansible_host": "127.0.0.1", "ansible_port": reserve_port()}


def test_gather_task_matches_role():
    files = ("roles/distribute/tasks/distribute.yml", "playbooks/tasks/review.yml")
    role_task, review_task = (yaml.safe_load((ROOT / name).read_text().replace(", 'issuers'", ""))[0] for name in files)
    assert review_task == role_task


def test_review_reports_all_source_types_and_read_errors(controller, cluster):
    names = ["<script>alert(1)</script>", "=1+1", " @SUM(1)", "a;-2", "\x1b[2Jred\nline\u202e", "{{ 6 * 7 }}", "界"]
    cluster.create(cluster.build_binding("odd", "cluster-admin", [f"User:{name}" for name in names]))
    cluster.create(cluster.build_binding("open", "view", ["Group:system:authenticated"], "web"))
    secret = {
        "metadata": {"name": "edge-kubeconfig", "namespace": "db"},
        "data": {"value": encode_base64(json.dumps(cluster.reader))},
    }
    cluster.create({"apiVersion": "v1", "kind": "Secret", **secret})
    unreachable_config = build_kubeconfig(
        "down", {"token": "s3cret-token"}, {**cluster.server.cluster, "server": f"https://127.0.0.1:{reserve_port()}"}
    )
    with run_host(controller.directory / "host") as host:
        controller.hosts = {"laptop": build_unreachable_host(), "off": build_unreachable_host(), "cp": host.variables}
        path = str(write_file(controller.directory / "on-host", cluster.reader))
        sources = [
            {"host": "cp", "path": path, "name": "by-host"},
            {
                "path": str(cluster.server.admin),
                "secret": {"namespace": "db", "name": "*-kubeconfig"},
                "name": "{stem}",
            },
            {"command": [sys.executable, "-c", f"print(open({path!r}).read())"], "name": "by-command"},
            {"content": unreachable_config, "optional": True},
            {"host": "off", "path": "/admin.conf", "name": "on-off"},
            {"path": "/missing/shared.yaml", "share": True},
        ]
        write_group_vars(controller, sources=sources, targets=[{"owner": "{{ undefined }}"}])
        write_file(
            controller.directory / "host_vars/laptop.json", {"distribute_sources": [{"path": path, "name": "own"}]}
        )
        run = run_review(controller, "-vvv", output=OUTPUTS, fail_on=["everyone"], fails=True)

    assert "2 clusters could not be read. The review found 4 roles bound to everyone." in run["Report"]["msg"]
    report = read_review(controller)
    assert [entry["name"] for entry in report["clusters"]] == ["by-command", "by-host", "edge", "own"]
    assert sorted(entry["name"] for entry in report["not_read"]) == ["down", "on-off"]
    assert report["passed_over"] == ["/missing/shared.yaml"]
    assert "<laptop>" not in run.output
    assert {(controller.directory / name).stat().st_mode & 0o777 for name in OUTPUTS} == {0o600}
    all_output = run.output + "".join((controller.directory / name).read_text() for name in OUTPUTS)
    key = cluster.reader["users"][0]["user"]["client-key-data"][:60]
    assert not [
        forbidden_text for forbidden_text in ("s3cret-token", key, "\x1b", "\u202e") if forbidden_text in all_output
    ]

    page = Page(controller.directory / OUTPUTS[0])
    assert page.is_inert()
    assert "Incomplete: on-off, down could not be read" in page.text
    assert "None." not in page.text
    assert all(name.strip() in page.text for name in names if name.isprintable())
    with (controller.directory / OUTPUTS[1]).open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert all(None not in (*row, *row.values()) for row in rows)
    assert {row["name"] for row in rows if row["record"] == "admin"} == {
        *(names[0], "'=1+1", "' @SUM(1)", "a;'-2", "\\x1b[2Jred\\nline\\u202e", *names[-2:])
    }
    assert [row["cluster"] for row in rows if row["record"] == "not_read"] == ["on-off", "down"]


def test_clusters_with_same_name_are_distinguished(controller, cluster):
    other = build_kubeconfig("prod", {"token": "t"}, {"server": f"https://127.0.0.1:{reserve_port()}"})
    paths = {
        "a": cluster.reader_path,
        "b": cluster.reader_path,
        "c": str(write_file(controller.directory / "other", other)),
    }
    controller.hosts = {
        host: {**build_unreachable_host(), "distribute_sources": [{"path": path}]} for host, path in paths.items()
    }
    run_review(controller, output=OUTPUTS, fails=True)
    report = read_review(controller)
    assert [entry["name"] for entry in report["clusters"] + report["not_read"]] == ["prod", f"prod of {paths['c']}"]


def test_invalid_options_are_reported(controller, cluster):
    write_file(controller.directory / "other.json", {"format": 1, "time": "", "clusters": [{"name": "prod"}]})
    write_file(controller.directory / "later.json", {"format": 2})
    sources = {"distribute_sources": [{"path": cluster.reader_path}]}
    cases = {
        "must end in one of": {**sources, "review_output": "review.pdf"},
        "has no choice 'drfit'": {**sources, "review_fail_on": "drfit"},
        "Set review_since": {**sources, "review_fail_on": "changes"},
        "review_since is empty": {**sources, "review_since": ""},
        "missing.json cannot be read": {**sources, "review_since": "missing.json"},
        "other.json is not a review": {**sources, "review_since": "other.json"},
        "a later release": {**sources, "review_since": "later.json"},
        "Write to another file": {"review_since": "a.json", "review_output": "a.json", "review_fail_on": "drift"},
        "nothing to review": {},
        "could not be read": {"distribute_sources": "{{ undefined }}"},
    }
    tasks = str(ROOT / "playbooks/tasks/review.yml")
    run = controller.run_tasks(
        [{"import_tasks": tasks, "vars": variables, "ignore_errors": True} for variables in cases.values()]
    )
    messages = [record["result"]["msg"] for record in run.records if record["task"] == "Report"]
    assert [expected for expected, message in zip(cases, messages, strict=True) if expected not in message] == []


@pytest.mark.parametrize("name", ["review", "audit"])
def test_unmatched_host_pattern_fails(controller, name):
    run = controller.run_playbook(f"kubeconfig.kit.{name}", "-e", f"{name}_hosts=wbe", fails=True)
    assert f"{name}_hosts matches no host" in " ".join(run.output.split())


def test_sources_from_facts_are_rejected(controller, cluster):
    marker = controller.directory / "ran"
    injected_facts = {"distribute_sources": [{"command": ["touch", str(marker)]}]}
    module = f"#!/bin/sh\n# WANT_JSON\necho '{json.dumps({'ansible_facts': injected_facts})}'\n"
    write_file(controller.directory / "library/inject_facts", module)
    plays = [
        {"hosts": "all", "gather_facts": False, "tasks": [{"inject_facts": {}}]},
        {"import_playbook": "kubeconfig.kit.review"},
    ]
    run = controller.run_plays(plays, fails=True)
    assert "which is a fact of localhost" in " ".join(run.output.split())
    assert not marker.exists()


def test_check_mode_writes_nothing_and_needs_no_inventory(controller, cluster):
    controller.hosts = {}
    sources = json.dumps({"distribute_sources": [{"path": cluster.reader_path}]})
    assert "1 cluster read, 0 not read" in run_review(controller, "--check", "-e", sources, output=OUTPUTS).output
    assert not (controller.directory / "out").exists()


@pytest.fixture(name="platform")
def platform_fixture(controller, cluster):
    """A function that applies `grants` as the issuer. The inventory has only the reader's credential."""
    local = controller.hosts["localhost"]
    controller.hosts = {"bastion": local, "laptop": local}

    def apply_grants(grants):
        targets = [{"person": "ben", "path": f"{controller.directory}/{{{{ inventory_hostname }}}}"}]
        sources = [{"path": str(cluster.server.admin), "name": "prod"}]
        write_group_vars(controller, managed_by="platform", grants=grants, sources=[{"path": cluster.reader_path}])
        controller.run_plays(
            [{"hosts": "all", "gather_facts": False, "roles": [build_role(sources=sources, targets=targets)]}]
        )

    return apply_grants


def test_examples_report_changes_and_drift_between_quarters(controller, cluster, platform):
    def run_example(name, *arguments, **options):
        return controller.run_playbook(ROOT / "examples/review" / name, *arguments, **options)

    prod = {"contexts": ["prod"]}
    grants = [
        {**prod, "people": ["ben", "Cat@example.com"], "role": "view"},
        {**prod, "people": ["ben"], "groups": ["oidc:web"], "role": "edit", "namespaces": ["w*"]},
        {
            **prod,
            "people": ["ana"],
            "role": "cluster-admin",
            "suffix": "oncall",
            "until": NEAR_DEADLINE,
            "reason": "INC-42",
        },
    ]
    platform(grants)
    run = run_review(controller, output=OUTPUTS, fails=True)
    assert "The set 'platform' was not read in full" in run.output
    assert read_review(controller)["drift"] == []
    cluster.allow_reader("platform")

    run_example("quarterly.yml", "-e", "quarter=Q1")
    first = read_review(controller, "reviews/Q1.json")
    subjects = {subject["person"] or subject["name"]: subject for subject in first["clusters"][0]["subjects"]}
    assert {
        name: sorted((assignment["role"], assignment["set"]) for assignment in subject["roles"])
        for name, subject in subjects.items()
    } == {
        "ana": [("cluster-admin", "platform")],
        "ben": [("edit", "platform"), ("view", "platform")],
        "Cat@example.com": [("view", "platform")],
        "oidc:web": [("edit", "platform")],
        "reviewer": [("reviewer", ""), ("reviewer", "")],
    }
    assert sorted(token["host"] for token in subjects["ben"]["tokens"]) == ["bastion", "laptop"]
    assert format_findings(first["ending"]) == [
        f"ana cluster-admin in the whole cluster ends {NEAR_DEADLINE[:10]} 08:00 UTC (INC-42)"
    ]

    platform([{**grants[0], "people": ["ben"]}, *grants[1:], {**prod, "people": ["dan"], "role": "cluster-admin"}])
    run_example("nightly.yml")  # changes made through grants are not drift

    ben = "ServiceAccount:kit-platform:ben"
    cluster.add_subject("User:eve", "rolebinding", "-n=web", "kit-platform:_shared:clusterrole:edit")
    cluster.add_subject(ben, "clusterrolebinding", "kit-platform:dan:clusterrole:cluster-admin")
    cluster.create(cluster.build_binding("kit-platform:ben:clusterrole:admin", "admin", [ben], "db"))
    del controller.hosts["laptop"]
    run = run_example("nightly.yml", fails=True)
    assert "found 4 cases of drift. The review found 1 token of a host" in run["Report"]["msg"]
    assert "laptop, valid until" in Page(controller.directory / "reviews/last-night.html").get_text_between(
        "that are gone", "Changes"
    )

    run_example("quarterly.yml", "-e", "quarter=Q2", "-e", "review_since=reviews/Q1.json")
    second = read_review(controller, "reviews/Q2.json")
    assert format_findings(second["drift"]) == [
        "ben becomes an administrator: cluster-admin can do anything",
        "ben gains admin in the namespace db, from no set (binding kit-platform:ben:clusterrole:admin)",
        "ben gains cluster-admin in the whole cluster, from no set "
        "(binding kit-platform:dan:clusterrole:cluster-admin)",
        "eve gains edit in the namespace web, from no set (binding kit-platform:_shared:clusterrole:edit)",
    ]
    assert format_findings(change for change in second["changes"] if change not in second["drift"]) == [
        "Cat@example.com loses view in the whole cluster, from the set platform",
        "dan becomes an administrator: cluster-admin can do anything",
        "dan gains cluster-admin in the whole cluster, from the set platform",
    ]
    assert "Cat@example.com loses view" in Page(controller.directory / "reviews/Q2.html").get_text_between(
        "Changes since", "People"
    )

    write_group_vars(controller, sources=[{"path": "/missing", "name": "prod"}])
    run_review(controller, since="reviews/Q2.json", output=OUTPUTS, fails=True)
    assert (read_review(controller)["changes"], read_review(controller)["not_compared"]) == (
        [],
        ["prod"],
    )  # an unread cluster is not reported as lost roles


def test_widened_rules_and_unknown_set_are_drift(controller, cluster):
    """The namespaces of the unknown sets are not deleted, so this test must run last."""

    def create_unknown_set(name):
        metadata = {"name": f"kit-{name}", "labels": {"kubeconfig.kit/set": name}}
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, persistent=True)
        cluster.allow_reader(name)
        cluster.create(
            cluster.build_binding(f"kit-{name}:_shared:clusterrole:cluster-admin", "cluster-admin", [f"User:{name}"])
        )

    def patch_basic_user_role(**operation):
        patched = json.dumps([{"path": "/rules/0", **operation}])
        cluster.run_kubectl("patch", "clusterrole", "system:basic-user", "--type=json", f"--patch={patched}")

    write_group_vars(controller, sources=[{"path": str(cluster.server.admin), "name": "prod"}])
    create_unknown_set("accepted")
    run_review(controller, output=["before.json"], hosts=["localhost"])
    assert "accepted has cluster-admin in the whole cluster, from the unknown set accepted" in format_findings(
        read_review(controller, "before.json")["drift"]
    )
    create_unknown_set("known")
    create_unknown_set("other")
    patch_basic_user_role(op="add", value={"verbs": ["delete"], "apiGroups": [""], "resources": ["pods"]})
    try:
        run_review(controller, since="before.json", known_sets=["known"], output=OUTPUTS, fail_on=["drift"], fails=True)
    finally:
        patch_basic_user_role(op="remove")
    report = read_review(controller)
    assert [finding for finding in format_findings(report["drift"]) if not finding.startswith("reviewer ")] == [
        "other becomes an administrator: cluster-admin can do anything",
        "other gains cluster-admin in the whole cluster, from the unknown set other",
        "system:authenticated gains system:basic-user in the whole cluster, from no set (binding system:basic-user)",
        "system:basic-user has other rules than before",
    ]
    assert format_findings(report["everyone"]) == [
        "system:authenticated has system:basic-user in the whole cluster (binding system:basic-user)"
    ]
    page = Page(controller.directory / OUTPUTS[0])
    assert "has other rules" in page.text
    assert "of the unknown set other" in page.text
