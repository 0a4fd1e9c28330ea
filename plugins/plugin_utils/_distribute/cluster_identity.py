"""Which contexts are one cluster. The uid is not enough: a clone reports the same one, and any server can. No I/O."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._errors import format_names


@dataclass(frozen=True, kw_only=True)
class ClusterIdentity:
    """What the play and the server report about one context's cluster."""

    context: str
    previous_name: str  # from rename_from, or ""
    cluster_id: str  # the source's option, or ""
    address: tuple[str, ...]  # the server, the proxy and the TLS server name
    certificate_authority: str
    uid: str
    recorded_contexts: tuple[str, ...]  # on the set's Namespace


_Group = list[ClusterIdentity]


def group_contexts(identities: list[ClusterIdentity]) -> tuple[list[list[str]], dict[str, str]]:
    """Return the contexts of each cluster, and an error for each context that is ambiguous."""
    by_uid: dict[str, _Group] = {}
    for identity in identities:
        by_uid.setdefault(identity.uid, []).append(identity)
    clusters: list[_Group] = []
    errors: dict[str, str] = {}
    for same_uid in by_uid.values():
        groups, address_errors = _group_by_cluster_id_and_address(same_uid)
        groups = _resolve_ambiguous_groups(groups)
        clusters += groups
        errors |= address_errors
        accepted_contexts = {identity.context for group in groups for identity in group}
        for identity in same_uid:
            if identity.context not in accepted_contexts:
                other_contexts = [other.context for other in same_uid if other is not identity]
                errors.setdefault(
                    identity.context,
                    f"It reports the same cluster uid as {format_names(other_contexts)}, at "
                    "another address. If they are "
                    "one cluster, give their sources the same cluster_id. If one is a clone, give them different ones.",
                )
    indexes = {identity.context: index for index, identity in enumerate(identities)}
    names = [sorted((identity.context for identity in group), key=indexes.__getitem__) for group in clusters]
    return sorted(names, key=lambda group: indexes[group[0]]), errors


def _group_by_cluster_id_and_address(identities: _Group) -> tuple[list[_Group], dict[str, str]]:
    groups: dict[object, _Group] = {}
    key_by_address: dict[tuple[str, ...], object] = {}
    errors = {}
    for identity in sorted(identities, key=lambda item: (not item.cluster_id, not _is_recorded([item], item))):
        key = key_by_address.setdefault(identity.address, identity.cluster_id or identity.address)
        if identity.cluster_id in ("", key):
            groups.setdefault(key, []).append(identity)
        else:
            errors[identity.context] = (
                f"It has the address of {groups[key][0].context!r}, but its cluster_id is {identity.cluster_id!r}. "
                "Give both the same cluster_id."
            )
    return list(groups.values()), errors


def _resolve_ambiguous_groups(groups: list[_Group]) -> list[_Group]:
    """Of several groups with one uid, accept those with a cluster_id and those that the set's Namespace records."""
    if len(groups) == 1:
        return groups
    accepted = [list(group) for group in groups if group[0].cluster_id]
    recorded = [group for group in groups if not group[0].cluster_id and _is_recorded(group, group[0])]
    # Groups whose Namespace lists the fewest other groups come first, so that no other cluster can displace them.
    for group in sorted(recorded, key=lambda group: sum(_is_recorded(other, group[0]) for other in groups)):
        listed_groups = [other for other in accepted if _is_recorded(other, group[0])]
        equivalent_groups = [
            other
            for other in listed_groups
            if other[0].recorded_contexts == group[0].recorded_contexts
            and other[0].certificate_authority == group[0].certificate_authority
        ]
        if equivalent_groups:
            equivalent_groups[0].extend(group)
        elif not listed_groups:
            accepted.append(list(group))
    return accepted


def _is_recorded(group: _Group, cluster: ClusterIdentity) -> bool:
    recorded = cluster.recorded_contexts
    return any(identity.context in recorded or identity.previous_name in recorded for identity in group)
