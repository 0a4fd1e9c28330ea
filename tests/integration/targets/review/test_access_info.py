"""access_info against a real API server, whose authorizer is the reference for permissions."""

from __future__ import annotations

import json
import random
import time

from ansible_collections.kubeconfig.kit.tests.support.apiserver import get_collection_path
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.hosts import find_old_python
from ansible_collections.kubeconfig.kit.tests.support.kubectl import parse_can_i
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task

RBAC = "rbac.authorization.k8s.io"
ADMISSION = "admissionregistration.k8s.io"
CERTIFICATES = "certificates.k8s.io"
# Taken from docs/reference/review.md, independently of the collection's own table.
CLUSTER_WIDE = [
    ("escalate", RBAC, "clusterroles"),
    ("impersonate", "", "users"),
    ("impersonate", "", "groups"),
    ("update", CERTIFICATES, "certificatesigningrequests/approval"),
    ("approve", CERTIFICATES, "signers"),
    ("create", "", "nodes/proxy"),
    ("create", ADMISSION, "mutatingwebhookconfigurations"),
    ("update", ADMISSION, "validatingwebhookconfigurations"),
    ("update", ADMISSION, "mutatingadmissionpolicies"),
    ("create", ADMISSION, "mutatingadmissionpolicybindings"),
]
NAMESPACED = [
    ("bind", RBAC, "clusterroles"),
    ("escalate", RBAC, "roles"),
    ("impersonate", "", "serviceaccounts"),
    ("create", "", "serviceaccounts/token"),
    ("list", "", "secrets"),
    ("update", "", "secrets"),
    ("create", "", "pods"),
    ("create", "", "pods/exec"),
    ("update", "apps", "deployments"),
]
NON_ESCALATING = [
    ("list", "", "pods"),
    ("create", "", "configmaps"),
    ("list", "", "pods/log"),
    ("update", "", "pods/status"),
]


def build_rule(verb, group, resource, *names):
    return {"verbs": [verb], "apiGroups": [group], "resources": [resource], "resourceNames": list(names)}


def read_subjects(kit, cluster):
    subjects = kit.assert_unchanged("access_info", path=cluster.reader_path)["subjects"]
    return {subject["name"]: subject for subject in subjects}


def get_admin_causes(kit, cluster):
    return {
        name: subject["admin_causes"] for name, subject in read_subjects(kit, cluster).items() if name != "reviewer"
    }


def generate_rule(rng):
    """Return a rule for a listed permission, usually with its verb, group or resource widened or replaced."""
    parts = list(rng.choice(CLUSTER_WIDE + NAMESPACED + NON_ESCALATING))
    for index in rng.sample(range(3), rng.choice([0, 1, 1, 1, 2])):
        replacements = [
            ["*", "delete", "deletecollection"],
            ["*", "example.com"],
            ["*", "*/token", "*/exec", "*/proxy", "pods/*", "nodes"],
        ]
        parts[index] = rng.choice(replacements[index])
    return build_rule(*parts)


def can_i(cluster, user, permission, namespace):
    verb, group, resource = permission
    plural, _slash, subresource = resource.partition("/")
    scope_flag = f"--namespace={namespace}" if namespace else "--all-namespaces"
    arguments = [
        verb,
        f"{plural}.{group}" if group else plural,
        f"--subresource={subresource}",
        scope_flag,
        f"--as={user}",
    ]
    process = cluster.run_kubectl(
        "auth", "can-i", *arguments, f"--cache-dir={cluster.server.directory}/cache", check=False
    )
    return parse_can_i(process)


def check_permissions(cluster, queries):
    """Send the SubjectAccessReviews equivalent to `kubectl auth can-i --as`, without one process per query."""
    reviews = []
    for user, (verb, group, resource), namespace in queries:
        plural, _slash, subresource = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
        spec = {
            "user": user,
            "groups": ["system:authenticated"],
            "resourceAttributes": attributes | {"namespace": namespace},
        }
        reviews.append({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec})
    responses = cluster.server.send_admin_requests(("POST", get_collection_path(review), review) for review in reviews)
    return [response["status"]["allowed"] for response in responses]


def test_new_cluster_lists_only_reader(plugin_runner, cluster):
    with cluster.server.record_requests() as requests:
        assert list(read_subjects(plugin_runner, cluster)) == ["reviewer"]
    assert {event["verb"] for event in requests} == {"list"}


def test_is_admin_matches_server_authorization(plugin_runner, cluster):
    rng, items, users = random.Random(1), [], [f"u{number}" for number in range(120)]
    namespace = "kit-random"
    metadata = {"name": namespace, "labels": {"kubeconfig.kit/set": "random"}}
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, persistent=True)
    cluster.allow_reader("random")
    for user in users:
        binding_namespace = rng.choice(["", "", "kube-system", namespace, "web"])
        rules = [generate_rule(rng) for _index in range(rng.randint(1, 2))]
        role_kind = rng.choice(["ClusterRole", "aggregated", "Role" if binding_namespace else "ClusterRole"])
        if role_kind == "aggregated":
            selector = {"clusterRoleSelectors": [{"matchLabels": {"part-of": user}}]}
            items.append(cluster.build_role(f"{user}-part", rules, metadata={"labels": {"part-of": user}}))
            items.append(cluster.build_role(user, [], aggregationRule=selector))
        else:
            items.append(cluster.build_role(user, rules, binding_namespace if role_kind == "Role" else ""))
        items.append(
            cluster.build_binding(
                user, user, [f"User:{user}"], binding_namespace, "Role" if role_kind == "Role" else "ClusterRole"
            )
        )
    cluster.create(*items)
    deadline = time.monotonic() + 60
    while not all(
        role["rules"] for role in json.loads(cluster.run_kubectl("get", "clusterroles", "-o=json").stdout)["items"]
    ):
        assert time.monotonic() < deadline
        time.sleep(0.2)

    admins = {name for name, causes in get_admin_causes(plugin_runner, cluster).items() if causes}
    permissions = [(permission, "") for permission in CLUSTER_WIDE]
    permissions += [(permission, scope) for permission in NAMESPACED for scope in ("kube-system", namespace)]
    queries = [(user, *permission) for user in users for permission in permissions]
    allowed_queries = {
        query[0]: query
        for query, is_allowed in zip(queries, check_permissions(cluster, queries), strict=True)
        if is_allowed
    }
    assert admins == set(allowed_queries)
    assert 30 < len(admins) < 90
    # kubectl cannot query signers or mutating admission policies: this server's discovery does not list them.
    discoverable_queries = [
        query for query in allowed_queries.values() if not query[1][2].startswith(("signers", "mutatingadmission"))
    ]
    assert [query for query in discoverable_queries if not can_i(cluster, *query)] == []
    assert not any(can_i(cluster, user, *rng.choice(permissions)) for user in users[::4] if user not in admins)


def test_admin_status_follows_escalation_paths_not_role_names(plugin_runner, cluster):
    roles = {
        "super-admin": build_rule("get", "", "configmaps"),
        "harmless": build_rule("*", "*", "*"),
        "binds-view": build_rule("bind", RBAC, "clusterroles", "view"),
        "binds-edit": build_rule("bind", RBAC, "clusterroles", "edit"),
        "as-plain": build_rule("impersonate", "", "users", "super-admin"),
        "as-admin": build_rule("impersonate", "", "users", "edits-tools"),
        "as-masters": build_rule("impersonate", "", "groups", "system:masters"),
        "kubelet": build_rule("get", "", "nodes/proxy"),
        "one-pod": build_rule("create", "", "pods", "never-matches"),
    }
    cluster.create(
        *(cluster.build_role(name, [role_rule]) for name, role_rule in roles.items()),
        *(cluster.build_binding(name, name, [f"User:{name}"]) for name in [*roles, "no-such-role"]),
        cluster.build_binding("deployer", "cluster-admin", ["User:system:serviceaccount:tools:deployer"]),
        *(
            cluster.build_binding("edits", "edit", [f"User:edits-{namespace}"], namespace)
            for namespace in ("tools", "web", "kube-system")
        ),
        cluster.build_binding("owns", "cluster-admin", ["Group:owns-web"], "web"),
    )
    assert {
        name: admin_causes for name, admin_causes in get_admin_causes(plugin_runner, cluster).items() if admin_causes
    } == {
        "harmless": ["harmless can do anything"],
        "binds-edit": ["binds-edit can bind roles (only edit)"],
        "as-admin": ["as-admin can impersonate users or groups (only edits-tools)"],
        "as-masters": ["as-masters can impersonate users or groups (only system:masters)"],
        "kubelet": ["kubelet can enter Pods through their nodes"],
        "deployer": ["cluster-admin can do anything"],
        "edits-kube-system": ["edit can impersonate ServiceAccounts in kube-system"],
        "edits-tools": [
            "edit can impersonate ServiceAccounts in tools, where the account deployer is an administrator"
        ],
    }


def test_modified_default_bindings_are_reported(plugin_runner, cluster):
    forged = cluster.build_binding("system:controller:x", "cluster-admin", ["ServiceAccount:kube-system:x"])
    forged["metadata"]["labels"] = {"kubernetes.io/bootstrapping": "rbac-defaults"}
    cluster.create(forged, cluster.build_binding("plain", "view", ["User:plain"]))
    cluster.add_subject("User:added", "clusterrolebinding", "cluster-admin")
    widened = [{"op": "add", "path": "/rules/0", "value": build_rule("list", "", "secrets")}]
    cluster.run_kubectl("patch", "clusterrole", "system:basic-user", "--type=json", f"--patch={json.dumps(widened)}")
    try:
        subjects = read_subjects(plugin_runner, cluster)
    finally:
        for *target, path in (
            ("clusterrole", "system:basic-user", "rules/0"),
            ("clusterrolebinding", "cluster-admin", "subjects/1"),
        ):
            cluster.run_kubectl("patch", *target, "--type=json", f'--patch=[{{"op": "remove", "path": "/{path}"}}]')
    assert set(subjects) == {"x", "added", "plain", "system:authenticated", "reviewer"}
    assert all(subject["is_admin"] for subject in subjects.values())
    assert [name for name, subject in subjects.items() if subject["is_everyone"]] == ["system:authenticated"]
    assert subjects["plain"]["admin_causes"] == ["is in the group system:authenticated"]


def test_format_1_set_is_read(plugin_runner, cluster):
    def build_stored_object(kind, name, **annotations):
        metadata = {
            "name": name,
            "labels": {"kubeconfig.kit/set": "old", "kubeconfig.kit/format": "1"},
            "annotations": {f"kubeconfig.kit/{key.replace('_', '-')}": value for key, value in annotations.items()},
            **({} if kind == "Namespace" else {"namespace": "kit-old"}),
        }
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata}

    account, subject = "ana-b--27c6544d275e8b3a", "ServiceAccount:kit-old:ana-b--27c6544d275e8b3a"
    cluster.create(build_stored_object("Namespace", "kit-old", set_name="old"), persistent=True)
    cluster.allow_reader("old")
    cluster.create(build_stored_object("ServiceAccount", account, person="Ana_B"))
    uid = cluster.run_kubectl("get", "serviceaccount", account, "-n=kit-old", "-o=jsonpath={.metadata.uid}").stdout
    cluster.create(
        build_stored_object("Secret", "works", account_uid=uid, host="laptop", lifetime="3600"),
        build_stored_object(
            "Secret", "expired", account_uid=uid, host="a", lifetime="3600", expires="2020-01-01T00:00:00Z"
        ),
        build_stored_object("Secret", "of-a-former-account", account_uid="other", host="b", lifetime="3600"),
        cluster.build_binding(f"kit-old:{account}:clusterrole:view", "view", [subject, "User:added"]),
        cluster.build_binding(f"kit-old:{account}:clusterrole:view", "admin", [subject], "web"),
    )
    subjects = read_subjects(plugin_runner, cluster)
    assert subjects[account]["person"] == "Ana_B"
    assert [(role["role"], role["set"]) for role in subjects[account]["roles"]] == [("view", "old"), ("admin", "")]
    assert [(token["destination"], token["host"]) for token in subjects[account]["tokens"]] == [("file", "laptop")]
    assert [role["set"] for role in subjects["added"]["roles"]] == [""]


def test_missing_permission_and_empty_context_fail(plugin_runner, cluster):
    unprivileged_config = write_file(
        plugin_runner.path,
        build_kubeconfig(
            "prod", cluster.server.authority.build_certificate_user("nobody", group="x"), cluster.server.cluster
        ),
    )
    assert "lacks permission to list clusterrolebindings" in plugin_runner.assert_fails(
        "access_info", path=str(unprivileged_config)
    )
    assert "context is empty" in plugin_runner.assert_fails("access_info", path=cluster.reader_path, context="")


def test_access_info_runs_on_old_python(controller, cluster):
    cluster.create(cluster.build_binding("b", "cluster-admin", ["Group:{{ 6 * 7 }}"]))
    tasks = [build_task("read", "access_info", path=str(cluster.server.admin))]
    play = {"environment": {"ROUTE": "module"}, "vars": {"ansible_python_interpreter": str(find_old_python())}}
    subjects = controller.run_tasks(tasks, "--check", **play)["read"]["subjects"]
    assert [subject["name"] for subject in subjects if subject["is_admin"] and subject["kind"] == "Group"] == [
        "{{ 6 * 7 }}"
    ]
