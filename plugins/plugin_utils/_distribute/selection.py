"""Selects the contexts and ServiceAccounts of one target or export. Nothing else may be sent to it. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...module_utils._errors import format_names
from ...module_utils._kubeconfig.paths import is_glob
from ...module_utils._merge.edit import MergeOptions
from ...module_utils._rbac.models import ContextGrant, Revocation
from ...module_utils._rbac.plan import is_revoked
from ...module_utils._sources.bundle import (
    check_missing_names,
    check_unmatched_globs,
    create_empty_bundle,
    filter_bundle,
    filter_names,
    merge_bundles,
)
from ...module_utils._sources.models import Bundle, SourcePayload, get_declared_contexts, list_source_ids
from .credentials import build_login_bundle, find_entries_with_secrets, strip_issuer_credentials
from .grants import add_suffix, has_restrictions
from .models import (
    Catalog,
    Diagnostics,
    ExportOptions,
    GrantedAccess,
    LoadedSource,
    Recipient,
    ResolvedGrant,
    Selection,
    TargetOptions,
    TokenIndex,
)
from .token_policy import build_granted_accounts


@dataclass(frozen=True, kw_only=True)
class _GrantedContexts:
    """What the grants allow one recipient, before its `contexts` option applies."""

    catalog_contexts: list[str]
    remote_patterns: list[str]  # for the contexts of remote_src sources, which only the host reads
    patterns: list[str]  # becomes GrantedAccess.granted_patterns
    derived_bundle: Bundle  # contexts with a suffix or a login
    exempt_source_ids: list[str]
    retained_contexts: list[str]  # those that an invalid grant may refer to


def build_catalog_without_grants(sources: list[LoadedSource]) -> Catalog:
    """Without grants, recipients get the sources' own credentials."""
    return Catalog(sources=sources, bundle=merge_bundles(loaded.bundle for loaded in sources if loaded.bundle))


def build_catalog(
    sources: list[LoadedSource],
    grants: list[ContextGrant],
    active_grants: list[ResolvedGrant],
    revocations: list[Revocation],
) -> Catalog:
    catalog = build_catalog_without_grants(list(map(strip_issuer_credentials, sources)))
    grants_by_person: dict[str, list[ResolvedGrant]] = {}
    for resolved in active_grants:
        for person in resolved.grant["people"]:
            grants_by_person.setdefault(person, []).append(resolved)
    suffixed_contexts = [
        add_suffix(name, grant["suffix"])
        for grant in grants
        if grant["suffix"]
        for name in filter_names(catalog.bundle["context"], grant["contexts"])
    ]
    return replace(
        catalog,
        grants=grants,
        active_grants=grants_by_person,
        suffixed_contexts=suffixed_contexts,
        revocations=revocations,
    )


def select_contexts_without_grants(
    target: TargetOptions, target_sources: list[LoadedSource], catalog: Catalog
) -> Selection:
    """Without grants. A target with `owner` gets a secret only from a source with `share: true`."""
    selection = _start_selection(target, target_sources, catalog)
    if target.is_absent:
        return selection
    names, patterns = list(catalog.bundle["context"]), target.contexts
    selection = _apply_patterns(selection, names, None, target_sources, catalog)
    private_sources = [
        loaded
        for loaded in (catalog.sources if "owner" in target.file else ())
        if loaded.bundle
        and not loaded.source["share"]
        and find_entries_with_secrets(filter_bundle(loaded.bundle, patterns))
    ]
    if not private_sources:
        return replace(selection, catalog_contexts=None if patterns is None else filter_names(names, patterns))
    # `private_sources` count as unavailable for this target, so that its file retains their entries.
    allowed_sources = [loaded for loaded in catalog.sources if loaded not in private_sources]
    return replace(
        selection,
        allowed_patterns=[],
        payloads=selection.payloads + build_payloads(allowed_sources, patterns),
        unavailable_source_ids=selection.unavailable_source_ids + _list_source_ids(private_sources),
        error=(
            f"{target.file['owner']} would get the secret in "
            f"{format_names(loaded.source['label'] for loaded in private_sources)}, so nothing from that source was "
            "delivered. To give each person an identity of their own, set distribute_grants. To distribute that "
            "secret, set share: true on the source."
        ),
    )


def select_contexts(
    recipient: Recipient, target_sources: list[LoadedSource], catalog: Catalog, index: TokenIndex
) -> Selection:
    """With grants. `target_sources` are the target's own `sources`, which need no grant."""
    selection = _start_selection(recipient, target_sources, catalog)
    if isinstance(recipient, TargetOptions) and recipient.is_absent:
        return selection
    granted = (
        _collect_login_contexts(catalog) if recipient.login else _collect_granted_contexts(recipient, catalog, index)
    )
    allowed_contexts = granted.catalog_contexts + list(granted.derived_bundle["context"])
    selection = _apply_patterns(selection, allowed_contexts, granted.patterns, target_sources, catalog)
    contexts = _filter_contexts(allowed_contexts, recipient.contexts)
    is_host_revoked = not recipient.login and any(
        "host" in revocation and is_revoked(revocation, recipient.person, index.name)
        for revocation in catalog.revocations
    )
    grants = catalog.active_grants.get(recipient.person, [])
    access = GrantedAccess(
        accounts=build_granted_accounts(recipient, grants, set(contexts), index, is_revoked=is_host_revoked),
        granted_patterns=granted.patterns,
        expired_contexts=_list_expired_contexts(recipient.person, catalog) if selection.unavailable_source_ids else [],
        exempt_source_ids=granted.exempt_source_ids + _list_source_ids(target_sources),
        derived_bundle=filter_bundle(
            granted.derived_bundle, [name for name in contexts if name in granted.derived_bundle["context"]]
        ),
    )
    account_contexts = {name for account in access.accounts.values() for name in account["contexts"]}
    users = catalog.bundle["user"] | granted.derived_bundle["user"]
    retained_contexts = [
        *selection.retained_contexts,
        *(name for name in contexts if name not in account_contexts and name in users and users[name].get("issued")),
        *_filter_contexts(
            [name for name in granted.retained_contexts if name not in allowed_contexts], recipient.contexts
        ),
    ]
    # Removing a grant must not require editing current_context too.
    current = recipient.current_context
    is_known = current in catalog.bundle["context"] or current in [*catalog.suffixed_contexts, *access.expired_contexts]
    is_not_granted = not (granted.patterns or allowed_contexts) or (is_known and current not in allowed_contexts)
    revocation_errors = [
        f"{index.name} is revoked, so {recipient.person} got no token there. It is still listed, so the next run "
        "issues new tokens unless you remove it from the play."
    ]
    return replace(
        selection,
        current_context=None if current and not target_sources and is_not_granted else current,
        allowed_patterns=granted.catalog_contexts + granted.remote_patterns,
        catalog_contexts=[name for name in contexts if name in granted.catalog_contexts],
        payloads=selection.payloads + ([{"bundle": access.derived_bundle}] if access.derived_bundle["context"] else []),
        retained_contexts=retained_contexts,
        access=access,
        error=(_check_login_contexts(recipient, allowed_contexts, catalog) if recipient.login else "")
        or selection.error,
        diagnostics=selection.diagnostics + Diagnostics(revocation_errors if is_host_revoked else []),
    )


def build_merge_options(selection: Selection, managed_by: str, *, prune: bool, on_conflict: str) -> MergeOptions:
    options: MergeOptions = {
        "managed_by": managed_by,
        "prune": prune,
        "on_conflict": on_conflict,
        "allow_partial": True,
    }
    if isinstance(selection.recipient, TargetOptions) and selection.recipient.is_absent:
        return {**options, "prune": True, "select": [], "absent": True}
    options["unavailable_source_ids"] = list(selection.unavailable_source_ids)
    options["retained_contexts"] = list(selection.retained_contexts)
    if selection.patterns is not None:
        options["select"] = selection.patterns
    if selection.current_context is not None:
        options["current_context"] = selection.current_context
    return options


def build_payloads(sources: Sequence[LoadedSource], patterns: list[str] | None) -> list[SourcePayload]:
    payloads: list[SourcePayload] = []
    for loaded in sources:
        if loaded.bundle:
            payloads.append({"bundle": filter_bundle(loaded.bundle, patterns)})
        elif loaded.source["remote_src"]:
            payloads.append({"source": loaded.source})
    return payloads


def _start_selection(recipient: Recipient, target_sources: list[LoadedSource], catalog: Catalog) -> Selection:
    sources = catalog.sources + target_sources
    return Selection(
        recipient=recipient,
        current_context=recipient.current_context,
        payloads=build_payloads(target_sources, recipient.contexts),
        source_files=[identity for loaded in sources for identity in loaded.source_files],
        unavailable_source_ids=_list_source_ids([loaded for loaded in sources if loaded.error]),
    )


def _apply_patterns(
    selection: Selection,
    allowed_contexts: list[str],
    granted_patterns: list[str] | None,
    target_sources: list[LoadedSource],
    catalog: Catalog,
) -> Selection:
    """Apply the recipient's `contexts`. A name that is not granted is ignored. One that no source has is an error."""
    patterns = selection.recipient.contexts
    retained_contexts = _list_previous_names(catalog.sources, [patterns, granted_patterns])
    retained_contexts += _list_previous_names(target_sources, [patterns])
    if patterns is None:
        return replace(selection, retained_contexts=retained_contexts)
    available = allowed_contexts + [
        name for loaded in target_sources if loaded.bundle for name in loaded.bundle["context"]
    ]
    known_names = {*catalog.bundle["context"], *catalog.suffixed_contexts, *available}
    denied_names = known_names.difference(available)
    patterns = [pattern for pattern in patterns if pattern not in denied_names]
    if not all(loaded.bundle for loaded in catalog.sources + target_sources):  # only the host knows all the names
        return replace(selection, patterns=patterns, retained_contexts=retained_contexts)
    diagnostics = Diagnostics(warnings=check_unmatched_globs(sorted(known_names), patterns, "the sources"))
    if error := check_missing_names(available, patterns, "the sources"):
        # Removed grants are still pruned. Every allowed context is retained, since the name may be a typo for any.
        patterns = filter_names(available, patterns)
        retained_contexts += [name for name in available if name not in patterns]
    return replace(
        selection, patterns=patterns, retained_contexts=retained_contexts, error=error, diagnostics=diagnostics
    )


def _collect_login_contexts(catalog: Catalog) -> _GrantedContexts:
    sources = [loaded for loaded in catalog.sources if "login" in loaded.source]
    return _GrantedContexts(
        catalog_contexts=[],
        remote_patterns=[],
        patterns=[],
        derived_bundle=merge_bundles(
            build_login_bundle(loaded.bundle, loaded.source) for loaded in sources if loaded.bundle
        ),
        exempt_source_ids=_list_source_ids(sources),
        retained_contexts=[],
    )


def _collect_granted_contexts(recipient: Recipient, catalog: Catalog, index: TokenIndex) -> _GrantedContexts:
    names, remote_patterns, patterns, retained_contexts, suffixed_bundles = [], [], [], [], []
    for resolved in catalog.active_grants.get(recipient.person, []):
        grant, suffix = resolved.grant, resolved.grant["suffix"]
        names += resolved.shared_contexts if suffix else resolved.issuing_contexts + resolved.shared_contexts
        remote_patterns += [] if has_restrictions(grant) else grant["contexts"]
        # A suffixed context is for interactive use, so an export gets one only by its exact name.
        exact_names = (recipient.contexts or []) if suffix and isinstance(recipient, ExportOptions) else None
        grant_patterns = [add_suffix(pattern, suffix) for pattern in grant["contexts"]]
        if exact_names is not None:
            grant_patterns = filter_names([name for name in exact_names if not is_glob(name)], grant_patterns)
        patterns += grant_patterns
        suffixed_bundles += [
            _build_suffixed_bundle(catalog.bundle, name, suffix)
            for name in (resolved.issuing_contexts if suffix else ())
            if exact_names is None or add_suffix(name, suffix) in exact_names
        ]
        unresolved = (
            _list_possible_contexts(recipient.person, grant, catalog, index) if resolved.unresolved_error else []
        )
        candidates = [add_suffix(name, suffix) for name in resolved.rejected_contexts + unresolved]
        retained_contexts += [name for name in candidates if exact_names is None or name in exact_names]
    return _GrantedContexts(
        catalog_contexts=list(dict.fromkeys(names)),
        remote_patterns=remote_patterns,
        patterns=patterns,
        derived_bundle=merge_bundles(suffixed_bundles),
        exempt_source_ids=[],
        retained_contexts=retained_contexts,
    )


def _build_suffixed_bundle(bundle: Bundle, context_name: str, suffix: str) -> Bundle:
    name = add_suffix(context_name, suffix)
    context, user = bundle["context"][context_name].copy(), bundle["user"][context_name].copy()
    context["body"] = {**context["body"], "user": name}
    context.pop("current", None)
    for entry in (context, user):
        if "previous_name" in entry:
            entry["previous_name"] = add_suffix(entry["previous_name"], suffix)
    suffixed_bundle = create_empty_bundle() | {"context": {name: context}, "user": {name: user}}
    if (cluster_name := context["body"]["cluster"]) in bundle["cluster"]:
        suffixed_bundle["cluster"][cluster_name] = bundle["cluster"][cluster_name]
    return suffixed_bundle


def _list_possible_contexts(person: str, grant: ContextGrant, catalog: Catalog, index: TokenIndex) -> list[str]:
    """Return the contexts that a grant with an unknown context name may have provided in a previous run."""
    labels = {state.cluster for state in index.accounts[person] if state.account.suffix == grant["suffix"]}
    excluded = {name for label, cluster in index.clusters.items() if label not in labels for name in cluster.contexts}
    users = catalog.bundle["user"]
    return [
        name
        for name in catalog.bundle["context"]
        if name not in excluded and (not grant["role"] or (name in users and users[name].get("issued")))
    ]


def _list_expired_contexts(person: str, catalog: Catalog) -> list[str]:
    """Return the suffixed contexts of the person's expired grants, as far as they are known without every source."""
    all_grants = [grant for grant in catalog.grants if grant["suffix"] and person in grant["people"]]
    active_grants = [resolved.grant for resolved in catalog.active_grants.get(person, []) if resolved.grant["suffix"]]
    names = [name for loaded in catalog.sources for name in get_declared_contexts(loaded.source) or ()]
    names += [
        *catalog.bundle["context"],
        *(name for grant in all_grants for name in grant["contexts"] if not is_glob(name)),
    ]

    def expand_grants(grants: list[ContextGrant]) -> set[str]:
        return {
            add_suffix(name, grant["suffix"]) for grant in grants for name in filter_names(names, grant["contexts"])
        }

    return sorted(expand_grants(all_grants).difference(expand_grants(active_grants), names))


def _check_login_contexts(recipient: Recipient, allowed_contexts: list[str], catalog: Catalog) -> str:
    if not any("login" in loaded.source for loaded in catalog.sources):
        return (
            "login is true, but no source has a login, so this target gets nothing. Add login to the sources "
            "that use single sign-on."
        )
    names = [
        name for name in recipient.contexts or () if name in catalog.bundle["context"] and name not in allowed_contexts
    ]
    return f"The context {format_names(names)} has no login. Add one to its source." if names else ""


def _list_previous_names(sources: list[LoadedSource], filters: list[list[str] | None]) -> list[str]:
    """An unavailable source with rename_from retains its context under that name, if `filters` match the new name."""
    previous_names = []
    for source in (loaded.source for loaded in sources if loaded.error):
        prefix, name = source.get("prefix") or "", source.get("name")
        # Without `name`, only the source's content has the new name.
        is_selected = all(
            patterns is None or (filter_names([prefix + name], patterns) if name else patterns) for patterns in filters
        )
        if is_selected and source.get("rename_from"):
            previous_names.append(prefix + source["rename_from"])
    return previous_names


def _filter_contexts(names: list[str], patterns: list[str] | None) -> list[str]:
    return names if patterns is None else filter_names(names, patterns)


def _list_source_ids(sources: list[LoadedSource]) -> list[str]:
    return [source_id for loaded in sources for source_id in list_source_ids(loaded.source)]
