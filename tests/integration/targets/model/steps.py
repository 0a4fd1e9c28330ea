"""The changes and failures that a seed selects. A change persists in the play, and a failure lasts for one run."""

from __future__ import annotations

from clusters import INTRUDER, get_binding_path
from plays import CLUSTERS, GROUPS, HOSTS, NAMESPACES, PERSON_NAMES, ROLES, SUFFIXES, USERS, Grant, Play

_SCOPES = ((), ("web-1",), ("db",), ("web-2", "db"), ("web-*",), ("*",), ("db", "web-*"))
_CONTEXTS = (("*",), ("*",), ("prod",), ("edge",), CLUSTERS)


class ShuffledSampler:
    """Returns every kind once, in random order, before it repeats any."""

    def __init__(self, rng, kinds):
        self._rng, self._kinds, self._remaining = rng, list(kinds), []

    def take(self, count):
        while len(self._remaining) < count:
            self._remaining += self._rng.sample(self._kinds, len(self._kinds))
        selected, self._remaining = self._remaining[:count], self._remaining[count:]
        return selected


def build_initial_play(rng, hosts):
    """The play has a grant on each cluster."""
    grants = [
        Grant("view", people=PERSON_NAMES[:2], namespaces=("web-*",)),
        _build_person_grant(rng),
        _build_sign_on_grant(rng),
    ]
    targets = {(host, person): "present" for host in hosts for person in PERSON_NAMES}
    return normalize_play(Play([*grants, _build_person_grant(rng)], targets, optional=["edge"]))


def add_missing_grants(rng, play):
    """Keep at least two active grants with `people`, so that there is always access to revoke."""
    while sum(bool(grant.people) and grant.until != "passed" for grant in play.grants) < 2:
        play.grants.append(_build_person_grant(rng))
    normalize_play(play)


def normalize_play(play):
    """Remove the errors that random changes introduce, so that some runs must succeed."""
    untils = {}
    for index, grant in enumerate(play.grants):
        if grant.until != "passed" and not (grant.users or grant.groups):
            grant = grant._replace(until=untils.setdefault(grant.suffix, grant.until))
        play.grants[index] = grant._replace(allow_escalation=grant.role in ("edit", "admin") and not grant.namespaces)
    return play


def _sample_names(rng, names):
    return tuple(rng.sample(names, rng.randint(1, min(3, len(names)))))


def _build_random_grant(rng, **keys):
    return Grant(rng.choice(ROLES), rng.choice(_CONTEXTS), rng.choice(_SCOPES), **keys)


def _build_person_grant(rng):
    return _build_random_grant(rng, people=_sample_names(rng, PERSON_NAMES), suffix=rng.choice(SUFFIXES))


def _build_sign_on_grant(rng):
    return _build_random_grant(rng, users=_sample_names(rng, USERS), groups=rng.choice([(), GROUPS]))


def _has_persons(grant):
    return bool(grant.people)


def _build_edit_step(change, applies=lambda grant: grant.list_subjects()):
    """Return a step that changes the keys of one grant. Every step returns whether it changed anything."""

    def apply_step(rng, play):
        indexes = [index for index, grant in enumerate(play.grants) if applies(grant) and grant.until != "passed"]
        if not indexes:
            return False
        index = rng.choice(indexes)
        old = play.grants[index]
        play.grants[index] = old._replace(**change(rng, old))
        return play.grants[index] != old

    return apply_step


def _choose_other(rng, choices, current):
    return rng.choice([choice for choice in choices if choice != current])


def _toggle_name(names, name):
    return tuple(item for item in names if item != name) if name in names else (*names, name)


def _build_add_step(make):
    return lambda rng, play: play.grants.append(make(rng)) or True


def _drop_grant(rng, play):
    obsolete = [grant for grant in play.grants if grant.until == "passed" or not grant.list_subjects()]
    if len(play.grants) < 3:
        return False
    play.grants.remove(rng.choice(obsolete or play.grants))
    return True


def _drop_all_subjects(_rng, play):
    play.grants = [Grant("view")]
    return True


def _drop_person(rng, play):
    person, before = rng.choice(PERSON_NAMES), play.grants
    play.grants = [grant._replace(people=tuple(name for name in grant.people if name != person)) for grant in before]
    return play.grants != before


def _move_until(*untils):
    """Return a step that sets `until` on all grants for one suffix, including expired ones."""

    def apply_step(rng, play):
        suffix, until, before = rng.choice(SUFFIXES), rng.choice(untils), play.grants
        play.grants = [
            grant._replace(until=until) if grant.suffix == suffix and not (grant.users or grant.groups) else grant
            for grant in before
        ]
        return play.grants != before

    return apply_step


def _set_target(state):
    def apply_step(rng, play):
        candidates = [target for target, current_state in play.targets.items() if current_state != state]
        play.targets.update(dict.fromkeys(rng.sample(candidates, min(2, len(candidates))), state))
        return bool(candidates)

    return apply_step


def _build_revoke_step(*keys):
    def apply_step(rng, play):
        play.revoke.append({key: rng.choice(PERSON_NAMES if key == "person" else HOSTS) for key in keys})
        return True

    return apply_step


def _toggle_optional(rng, play):
    play.optional = list(_toggle_name(play.optional, rng.choice(CLUSTERS)))
    return True


GRANT_CHANGES = {
    "grant for people": _build_add_step(_build_person_grant),
    "grant for users and groups": _build_add_step(_build_sign_on_grant),
    "grant dropped": _drop_grant,
    "person dropped": _drop_person,
    "people": _build_edit_step(
        lambda rng, _: {"people": _sample_names(rng, PERSON_NAMES)}, lambda grant: not (grant.users or grant.groups)
    ),
    "people: []": _build_edit_step(lambda *_: {"people": ()}, _has_persons),
    "people: [] in the only grant": _drop_all_subjects,
    "users": _build_edit_step(
        lambda rng, old: {"users": _toggle_name(old.users, rng.choice(USERS))}, lambda grant: grant.users
    ),
    "groups": _build_edit_step(
        lambda _, old: {"groups": _toggle_name(old.groups, GROUPS[0])}, lambda grant: grant.users
    ),
    "role": _build_edit_step(lambda rng, old: {"role": _choose_other(rng, ROLES, old.role)}),
    "named namespaces": _build_edit_step(
        lambda rng, _: {"namespaces": _sample_names(rng, NAMESPACES), "except_namespaces": ()}
    ),
    "globbed namespaces": _build_edit_step(
        lambda rng, old: {"namespaces": _choose_other(rng, _SCOPES[4:], old.namespaces)}
    ),
    "except_namespaces": _build_edit_step(
        lambda rng, _: {"except_namespaces": rng.choice([("web-2",), ("d*", "web-1")])},
        lambda grant: "*" in "".join(grant.namespaces),
    ),
    "suffix": _build_edit_step(lambda rng, old: {"suffix": _choose_other(rng, SUFFIXES, old.suffix)}, _has_persons),
    "until set": _move_until("late"),
    "until moved": _move_until("soon", "soon", "near"),
    "until removed": _move_until(""),
    "until passed": _build_edit_step(lambda *_: {"until": "passed"}, _has_persons),
    "person revoked": _build_revoke_step("person"),
}
ROLE_CHANGES = {
    "contexts": _build_edit_step(lambda rng, old: {"contexts": _choose_other(rng, _CONTEXTS, old.contexts)}),
    "optional": _toggle_optional,
    "target absent": _set_target("absent"),
    "target present": _set_target("present"),
    "host revoked": _build_revoke_step("host"),
    "person revoked on a host": _build_revoke_step("person", "host"),
}


def _build_source_failure_step(failure):
    def apply_step(rng, play):
        """Only one source fails at a time: two that impersonate each other would be indistinguishable."""
        play.source_failures = play.source_failures or {rng.choice(CLUSTERS): failure}
        return failure in play.source_failures.values()

    return apply_step


def _build_host_failure_step(failure):
    def apply_step(rng, play):
        play.host_failures = play.host_failures or dict.fromkeys(_sample_names(rng, HOSTS), failure)
        return failure in play.host_failures.values()

    return apply_step


def _make_hosts_unreachable(rng, play):
    """Also set some targets to absent: only on an unreachable host does nothing else revoke their tokens."""
    if not _build_host_failure_step("off")(rng, play):
        return False
    play.targets.update({(host, person): "absent" for host in play.host_failures for person in PERSON_NAMES[:2]})
    return True


def _add_mixed_deadline(rng, play):
    candidates = [grant for grant in play.grants if grant.people and grant.until not in ("soon", "passed")]
    if candidates:
        grant = rng.choice(candidates)
        play.grants.append(Grant("cluster-admin", people=grant.people[:1], suffix=grant.suffix, until="soon"))
    return bool(candidates)


GRANT_FAILURES = {
    "typo in a role": _build_edit_step(lambda _, old: {"role": old.role + "x"}),
    "typo in a namespace": _build_edit_step(lambda _, old: {"namespaces": (*old.namespaces[1:], "wbe")}),
    "escalation": _build_edit_step(
        lambda rng, old: {
            "role": old.role if old.allow_escalation else "edit",
            "namespaces": old.namespaces and (*old.namespaces, "kube-system"),
            "allow_escalation": False,
        }
    ),
    "mixed deadlines": _add_mixed_deadline,
}
ROLE_FAILURES = {
    "typo in a context": _build_edit_step(lambda rng, old: {"contexts": (*old.contexts[1:], "prdo")}),
    "source down": _build_source_failure_step("down"),
    "source unreadable": _build_source_failure_step("unreadable"),
    "source returns an invalid response": _build_source_failure_step("invalid response"),
    "source impersonates the other cluster": _build_source_failure_step("impersonation"),
    "host off": _make_hosts_unreachable,
    "fact for the targets": _build_host_failure_step("distribute_targets"),
    "fact for the grants": _build_host_failure_step("distribute_grants"),
    "fact for a person": _build_host_failure_step("who"),
}


def _edit_binding(edit):
    """Return a step that applies `edit` to bindings, as an administrator of their namespace could."""

    def apply_step(rng, cluster):
        bindings = [binding for binding in cluster.list_bindings() if "deletionTimestamp" not in binding["metadata"]]
        for binding in rng.sample(bindings, min(3, len(bindings))):
            edit(cluster, binding)
        return bool(bindings)

    return apply_step


def _build_patch_step(body):
    return _edit_binding(lambda cluster, binding: cluster.call("PATCH", get_binding_path(binding), body))


def _add_intruder(cluster, binding):
    subjects = [*binding.get("subjects", ()), {"kind": "User", "name": INTRUDER.name}]
    cluster.call("PATCH", get_binding_path(binding), {"subjects": subjects})


def _swap_role(cluster, binding):
    cluster.call("PATCH", get_binding_path(binding), {"metadata": {"finalizers": None}})
    cluster.call("DELETE", get_binding_path(binding))
    binding["roleRef"]["name"] = "view" if binding["roleRef"]["name"] == "admin" else "admin"
    del binding["metadata"]["resourceVersion"]
    cluster.call("POST", get_binding_path(binding).rpartition("/")[0], binding)


def _delete_namespace(rng, cluster):
    cluster.delete_namespace(rng.choice(sorted(cluster.namespaces.intersection(NAMESPACES))))
    return True


CLUSTER_FAILURES = {
    "namespace deleted": _delete_namespace,
    "labels removed": _build_patch_step({"metadata": {"labels": None}}),
    "labels forged": _build_patch_step(
        {"metadata": {"labels": {"kubeconfig.kit/set": "other", "kubeconfig.kit/format": "9"}}}
    ),
    "finalizer added": _build_patch_step({"metadata": {"finalizers": ["roles.test/hold"]}}),
    "subject added": _edit_binding(_add_intruder),
    "role swapped": _edit_binding(_swap_role),
    "binding deleted": _edit_binding(lambda cluster, binding: cluster.call("DELETE", get_binding_path(binding))),
}
