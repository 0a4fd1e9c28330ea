"""Resolves the context patterns of distribute_grants against the sources. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._errors import format_names
from ...module_utils._kubeconfig.paths import is_glob
from ...module_utils._rbac.models import ContextGrant, Grant, InvalidGrant
from ...module_utils._rbac.plan import format_expired_grant_warnings, is_grant_expired
from ...module_utils._sources.bundle import filter_names
from ...module_utils._sources.models import get_declared_contexts
from .credentials import index_issuing_contexts, list_contexts_with_secrets
from .models import ROLE_NAME, Diagnostics, GrantResolution, LoadedSource, ResolvedGrant, SharedGrant, merge_diagnostics


@dataclass(frozen=True, kw_only=True)
class _SourceContexts:
    issuing: list[str]
    shared: list[str]
    shared_with_secret: set[str]
    known: list[str]  # also those of unread sources, where the source's options name them
    is_complete: bool  # whether `known` has every context
    reserved_names: set[str]  # of contexts and users, which a suffixed context must not take


def resolve_grants(grants: list[ContextGrant], sources: list[LoadedSource], now: float) -> GrantResolution:
    contexts = _index_contexts(sources)
    suffixed_names: dict[str, tuple[str, str]] = {}  # suffixed name -> (context, suffix) that first produced it
    active_grants, diagnostics = [], []
    for number, grant in enumerate(grants, 1):
        if is_grant_expired(grant, now):
            continue
        issuing_contexts = filter_names(contexts.issuing, grant["contexts"])
        new_names = {
            add_suffix(name, grant["suffix"]): (name, grant["suffix"]) for name in issuing_contexts if grant["suffix"]
        }
        conflicts = [
            name
            for name, origin in new_names.items()
            if name in contexts.reserved_names or suffixed_names.get(name, origin) != origin
        ]
        resolved, grant_diagnostics = _resolve_grant(grant, issuing_contexts, conflicts, contexts)
        if resolved.issuing_contexts:
            suffixed_names |= new_names
        active_grants.append(resolved)
        diagnostics.append(_add_prefix(f"{ROLE_NAME}: distribute_grants, item {number}: ", grant_diagnostics))
    notices = [
        f"{', '.join(resolved.shared_contexts)}: shared as it is, "
        f"so the role {resolved.grant['role']} does not apply there"
        for resolved in active_grants
        if resolved.grant["role"] and resolved.shared_contexts
    ]
    return GrantResolution(
        active_grants=active_grants,
        expired_grants=[grant for grant in grants if is_grant_expired(grant, now) and grant["role"]],
        notices=list(dict.fromkeys(notices)) + format_expired_grant_warnings(grants, now),
        diagnostics=merge_diagnostics(diagnostics),
    )


def select_cluster_grants(
    resolution: GrantResolution, contexts: list[str], unavailable_contexts: list[str]
) -> tuple[list[Grant], list[InvalidGrant]]:
    """Return the grants to apply on the cluster of `contexts`, and those that only retain their existing bindings."""
    grants: list[Grant] = [grant for grant in resolution.expired_grants if filter_names(contexts, grant["contexts"])]
    invalid_grants = []
    for resolved in resolution.active_grants:
        grant = resolved.grant
        if not set(contexts).isdisjoint(resolved.issuing_contexts):
            grants.append(grant)
        elif not set(contexts).isdisjoint(resolved.rejected_contexts):
            invalid_grants.append(
                InvalidGrant(
                    grant, resolved.rejection_error, same_role=bool(grant["role"]), severity="error if retained"
                )
            )
        elif filter_names(unavailable_contexts, grant["contexts"]):
            invalid_grants.append(InvalidGrant(grant, "", severity="none"))
        elif resolved.unresolved_error:
            invalid_grants.append(
                InvalidGrant(grant, resolved.unresolved_error, same_scope=False, severity="error if retained")
            )
    return grants, invalid_grants


def list_shared_grants(active_grants: list[ResolvedGrant], sources: list[LoadedSource]) -> list[SharedGrant]:
    secret_contexts = _index_contexts(sources).shared_with_secret
    remote_sources = [loaded.source for loaded in sources if loaded.source["share"] and loaded.source["remote_src"]]
    shared_grants = []
    for resolved in active_grants:
        has_secret: dict[str, bool | None] = {name: name in secret_contexts for name in resolved.shared_contexts}
        patterns = resolved.grant["contexts"]
        for names in () if has_restrictions(resolved.grant) else map(get_declared_contexts, remote_sources):
            has_secret = dict.fromkeys(patterns if names is None else filter_names(names, patterns)) | has_secret
        shared_grants += [
            SharedGrant(name, person, has_secret[name]) for name in has_secret for person in resolved.grant["people"]
        ]
    return shared_grants


def has_restrictions(grant: Grant) -> bool:
    """Whether the grant has an option that a shared credential would not enforce."""
    return bool(grant["role"] or grant["namespaces"] or grant["until"] or grant["suffix"])


def add_suffix(context: str, suffix: str) -> str:
    return f"{context}-{suffix}" if suffix else context


def _index_contexts(sources: list[LoadedSource]) -> _SourceContexts:
    issuing = list(index_issuing_contexts(sources))
    shared_bundles = [loaded.bundle for loaded in sources if loaded.bundle and loaded.source["share"]]
    shared = [name for bundle in shared_bundles for name in bundle["context"]]
    unread = [get_declared_contexts(loaded.source) for loaded in sources if not loaded.bundle]
    known = issuing + shared + [name for names in unread for name in names or ()]
    return _SourceContexts(
        issuing=issuing,
        shared=shared,
        shared_with_secret={name for bundle in shared_bundles for name in list_contexts_with_secrets(bundle)},
        known=known,
        is_complete=None not in unread,
        reserved_names={*known, *(name for loaded in sources if loaded.bundle for name in loaded.bundle["user"])},
    )


def _resolve_grant(
    grant: ContextGrant, issuing_contexts: list[str], conflicting_names: list[str], contexts: _SourceContexts
) -> tuple[ResolvedGrant, Diagnostics]:
    rejection_error = ""
    if issuing_contexts and not grant["role"]:
        rejection_error = (
            f"role is required, since the context {format_names(issuing_contexts)} is not shared. Set role."
        )
    elif conflicting_names:
        rejection_error = (
            f"suffix {grant['suffix']!r} would create the context {conflicting_names[0]!r}, and that name is taken. "
            "Choose another suffix."
        )
    shared_contexts = filter_names(contexts.shared, grant["contexts"])
    rejected_shared, sharing_error = _check_shared_contexts(grant, shared_contexts, contexts)
    unresolved_error, diagnostics = _check_unmatched_patterns(grant, contexts)
    resolved = ResolvedGrant(
        grant=grant,
        issuing_contexts=[] if rejection_error else issuing_contexts,
        shared_contexts=[name for name in shared_contexts if name not in rejected_shared],
        rejected_contexts=(issuing_contexts if rejection_error else []) + rejected_shared,
        rejection_error=rejection_error,
        unresolved_error=unresolved_error,
    )
    return resolved, replace(diagnostics, errors=[*filter(None, [rejection_error, sharing_error]), *diagnostics.errors])


def _check_shared_contexts(grant: ContextGrant, names: list[str], contexts: _SourceContexts) -> tuple[list[str], str]:
    """Return those of `names` on which the grant's restrictions cannot be enforced, with the error."""
    if names and (grant["until"] or grant["suffix"]):
        return names, (
            f"{format_names(names)} has share: true, so until and suffix cannot apply to "
            "it. Remove it from this grant's "
            "contexts."
        )
    secret_names = [name for name in names if name in contexts.shared_with_secret]
    if secret_names and has_restrictions(grant):
        return secret_names, (
            f"{format_names(secret_names)} is shared with its secret, which role and "
            "namespaces cannot restrict. Remove it "
            "from this grant's contexts. To distribute that secret, add a grant with neither."
        )
    return [], ""


def _check_unmatched_patterns(grant: ContextGrant, contexts: _SourceContexts) -> tuple[str, Diagnostics]:
    """Return ResolvedGrant.unresolved_error, and the diagnostics."""
    unmatched_patterns = [pattern for pattern in grant["contexts"] if not filter_names(contexts.known, [pattern])]
    missing_names = [pattern for pattern in unmatched_patterns if not is_glob(pattern)]
    if not contexts.is_complete:
        error = f"The context {format_names(missing_names)} cannot be checked while a source is unavailable."
        return error if missing_names else "", Diagnostics()
    warnings = [
        f"{pattern!r} matches no context. There are: {format_names(contexts.known)}."
        for pattern in filter(is_glob, unmatched_patterns)
    ]
    if not missing_names:
        return "", Diagnostics(warnings=warnings)
    error = f"There is no context {format_names(missing_names)}. Name one of: {format_names(contexts.known)}."
    return f"Correct the context {format_names(missing_names)}.", Diagnostics([error], warnings)


def _add_prefix(prefix: str, diagnostics: Diagnostics) -> Diagnostics:
    return Diagnostics(
        [prefix + error for error in diagnostics.errors], [prefix + warning for warning in diagnostics.warnings]
    )
