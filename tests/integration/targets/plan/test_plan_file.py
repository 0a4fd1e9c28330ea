"""The plan file of a run with grants, distribute_reader, and the --diff output."""

from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, write_file
from ansible_collections.kubeconfig.kit.tests.support.example_runner import list_code_blocks
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    build_grant,
    normalize_whitespace,
    read_token,
)

EXPECTED_PLAN = """\
# Kubernetes access plan

**5 losses and 6 other changes on `prod` and in 7 kubeconfigs.** Nothing was applied.

## Losses

- On `prod`: `ben` loses `view in the whole cluster`
- On `prod`: `cat` loses `view in the whole cluster`
- On `prod`: `cat` loses the account and its tokens
- The context `prod` is removed from: `one:/one/cat`, `two:/two/ana`, `two:/two/cat`
- The token for `prod` ends for: `two:/two/ana`

## Other changes

- On `prod`: `ben` gains `edit in the namespace web`
- On `prod`: `ben` gains `edit in the namespace web-shop`
- On `prod`: `dan` gains `view in the whole cluster`
- A new token for `prod` goes to: `one:/one/dan`, `two:/two/dan`
- The context `prod` is added to: `one:/one/dan`, `two:/two/dan`
- The context `prod` is updated in: `one:/one/ben`
"""


def test_reader_plan_matches_issuer_run(environment):
    environment.add_host("one", "ana", "ben", "cat")
    environment.add_host("two", "ana", "cat")
    environment.variables["grants"] = [build_grant("prod", "ana ben cat", "view")]
    environment.run()
    issuer, reader = (
        environment.variables["sources"],
        [environment.create_source("prod", environment.create_reader(environment.name))],
    )
    environment.add_host("one", "ana", "ben", "cat", "dan")
    environment.add_host("two", "ana", "cat", "dan")
    environment.controller.hosts["two"]["distribute_targets"][0]["state"] = "absent"
    environment.variables["grants"] = [
        build_grant("prod", "ana dan", "view"),
        build_grant("prod", "ben", "edit", "web*"),
    ]

    diff_output = environment.run("--check", "--diff", strategy="free").output
    planned = environment.read_plan()
    assert planned.startswith(EXPECTED_PLAN)
    assert diff_output.count("+- name: prod") == 3  # Cluster, user and context appear once for both files.
    assert diff_output.count("\n-- name: prod") == 3
    assert sum(f"{environment.get_kubeconfig_path(host, 'dan')}: as in " in diff_output for host in ("one", "two")) == 1

    environment.variables["sources"] = reader
    assert "set distribute_reader: true" in environment.run("--check", fails=True).failures["one"]
    assert "**Incomplete.**" in environment.read_plan()
    environment.variables["reader"] = True
    with environment.server.record_requests() as requests:
        environment.run("--check", serial=1)
        assert environment.read_plan() == planned
        assert "Run with --check" in environment.run(fails=True).failures["one"]
    non_read_resources = {event["objectRef"]["resource"] for event in requests if event["verb"] not in ("get", "list")}
    assert requests
    assert non_read_resources <= {"selfsubjectreviews"}

    environment.variables |= {"sources": issuer, "reader": False}
    environment.run()
    assert environment.read_plan() == planned.replace("Nothing was applied", "They were applied")
    assert read_token(environment.get_kubeconfig_path("one", "dan")) not in environment.read_plan()
    environment.run("--check")
    assert "**Nothing changes on `prod` and in " in environment.read_plan()


def test_reader_reports_same_errors_as_issuer(environment):
    environment.add_host("one")
    environment.variables["grants"] = [build_grant("prod", "ana", "view")]
    environment.run()
    environment.variables["grants"] += [
        build_grant("prod", "ben", "viewer"),
        build_grant("prod", "cat", "edit", "web", "wbe", "kube-system"),
    ]
    environment.run("--check", fails=True)
    planned = environment.read_plan()
    assert all(
        fragment in planned
        for fragment in ("no ClusterRole 'viewer'", "no such namespace", "act as any other identity")
    )
    environment.variables |= {
        "sources": [environment.create_source("prod", environment.create_reader(environment.name))],
        "reader": True,
    }
    environment.run("--check", fails=True)
    assert environment.read_plan() == planned


def test_plan_includes_exports(environment):
    environment.add_host("one")
    environment.variables["grants"] = [build_grant("prod", "ci flux", "view")]
    environment.variables["exports"] = [
        {"person": "flux", "name": "flux", "secret": {"context": "prod", "namespace": "web"}}
    ]
    environment.run()
    assert "- The context `prod` is added to: `export flux`\n" in environment.read_plan()
    issuer, reader = (
        environment.variables["sources"],
        [environment.create_source("prod", environment.create_reader(environment.name))],
    )
    environment.variables |= {"sources": reader, "reader": True}
    environment.run("--check")
    assert "export flux" in environment.read_plan().partition("## Failed or not read")[2].partition("## ")[0]
    environment.variables |= {
        "sources": issuer,
        "reader": False,
        "exports": [{"person": "ci", "name": "ci", "command": ["cat"]}],
    }
    environment.run("--check")
    losses, _title, other_changes = environment.read_plan().partition("## Other changes")
    assert "`Secret web/prod-kubeconfig on prod` is removed from: `export flux`" in losses
    assert "- The command runs with a new kubeconfig for: `export ci`\n" in other_changes


def test_admin_certificate_in_file_with_new_token_is_reported(environment):
    server, authority = environment.server, environment.server.authority
    pair = authority.issue_client_certificate("admin", group="kubeadm:cluster-admins")
    users = {
        "old-admin": authority.build_certificate_user("admin"),
        "in-a-file": {
            "client-certificate": str(write_file(environment.controller.directory / "admin.crt", pair.certificate)),
            "client-key": str(write_file(environment.controller.directory / "admin.key", pair.key)),
        },
        "expired": authority.build_certificate_user("admin", days=-1),
        "limited": authority.build_certificate_user("ana", group="developers"),
        "elsewhere": authority.build_certificate_user("admin"),
    }
    clusters = {"same": server.cluster | {"server": f"{server.url}/"}, "other": {"server": "https://other.invalid"}}
    contexts = {name: {"cluster": "other" if name == "elsewhere" else "same", "user": name} for name in users}
    write_file(environment.get_kubeconfig_path("one", "ana"), build_document(clusters, users, contexts)).chmod(0o600)
    environment.add_host("one", "ana")
    environment.variables["grants"] = [build_grant("prod", "ana", "view")]
    for arguments in (["--check"], []):
        output = normalize_whitespace(environment.run(*arguments).output)
        assert [name for name in users if f"user '{name}' still holds an admin" in output] == ["old-admin", "in-a-file"]
        assert "'old-admin' still holds an administrator's certificate (system:masters)" in environment.read_plan()
    assert "WARNING" not in environment.run().output


def test_merge_request_example(environment, example_runner):
    environment.variables |= {
        "managed_by": "platform",
        "grants": [build_grant("prod", "ana", "view"), build_grant("prod", "ben", "edit", "web")],
    }
    environment.add_host("bastion", "ana", "ben")
    environment.run()
    reader = {"PROD_KUBECONFIG": environment.create_source("prod", environment.create_reader("platform"))["path"]}
    example_runner.edit_file("merge-request/group_vars/all/access.yml", "role: edit", "role: view")
    example_runner.run("merge-request/plan.yml", inventory="merge-request/hosts.yml", environ=reader)
    [documented_plan] = list_code_blocks("docs/reference/plan.md", "markdown")
    assert environment.read_plan() == documented_plan.partition("- Written at")[0]

    example_runner.edit_file(
        "merge-request/group_vars/all/access.yml", "[prod], role: view, n", "[prod], role: edit, n"
    )
    shared = f"  - {{path: {environment.create_source('root')['path']}, share: true}}\ndistribute_grants:\n"
    granted = "  - {people: [eve], contexts: [root]}\n"
    example_runner.edit_file("merge-request/group_vars/all/access.yml", "distribute_grants:\n", shared + granted)
    example_runner.run("merge-request/plan.yml", inventory="merge-request/hosts.yml", environ=reader)
    assert "- `root`, which **holds a secret**, is granted as it is to: `eve`\n" in environment.read_plan()
    assert environment.read_plan().splitlines()[2].startswith("**Check who gets the shared contexts:**")
