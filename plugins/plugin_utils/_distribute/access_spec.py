"""One AccessSpec from all hosts' options. A set's grants are its complete desired state, so all hosts must agree."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._sources.models import Source
from .._ansible.role_context import RoleContext
from .._ansible.run_store import EncryptedRunStore
from .._options.grants import reject_similar_persons
from .._source_readers.loader import call_or_get_error
from .._source_readers.readers import parse_content
from .models import ROLE_NAME, AccessSpec, HostOptions, OptionsResult
from .options import ACCESS_VARIABLE_SPECS, filter_issuing_sources, parse_host_options
from .target_options import collect_target_persons
from .variables import VariableReader

_HOST_SPEC_VARIABLES = [*ACCESS_VARIABLE_SPECS, "distribute_targets", "distribute_token_lifetime", "distribute_resend"]


@dataclass(frozen=True, kw_only=True)
class _HostAccessSpec:
    """The access variables of one host, or of several that have the same values."""

    host: str
    is_in_play: bool  # the play's `hosts` match it, even if --limit excludes it
    is_in_run: bool
    managed_by: str
    digest: str  # empty if the variables are invalid
    source_labels: list[str]
    token_lifetime: int
    resend: list[str]
    name_error: str = ""  # set if a grant's person nearly matches the person of a target or an export


def get_options_key(host: str) -> str:
    """Return the run store's key for the host's OptionsResult."""
    return f"options of {host}"


def validate_host_access(options: HostOptions, run: RoleContext, store: EncryptedRunStore) -> None:
    """Raise if the access spec differs on a host of the play (ignoring --limit) or a host with the same issuer."""
    labels = {source["label"] for source in options.sources}
    issuer_labels = {source["label"] for source in filter_issuing_sources(options.sources)}
    digest = _compute_digest(options) if options.grants else ""
    for other in _load_host_specs(options.managed_by, run, store):
        if not digest and (other.is_in_play or not other.digest or labels.intersection(other.source_labels)):
            raise KitError(
                f"{ROLE_NAME}: {other.host} has distribute_grants for the set {other.managed_by!r} and {run.host} has "
                "none, so it would get the issuers' own credentials. Set distribute_grants for all hosts."
            )
        # A host with invalid variables fails by itself, and changes nothing.
        if other.digest not in ("", digest) and (other.is_in_play or issuer_labels.intersection(other.source_labels)):
            raise _build_mismatch_error(run.host, other.host, other.managed_by)
        if other.name_error and (other.digest == digest or other.host == run.host):
            raise KitError(other.name_error)


def get_access_spec(options: HostOptions, run: RoleContext, store: EncryptedRunStore) -> AccessSpec:
    """Return the spec of the host's set, which the first worker builds for all."""
    spec = store.get_or_compute(f"access spec of {options.managed_by}", lambda: _build_access_spec(options, run, store))
    if spec.digest != _compute_digest(options):
        raise _build_mismatch_error(run.host, spec.host, options.managed_by)
    return spec


def _build_access_spec(worker_options: HostOptions, run: RoleContext, store: EncryptedRunStore) -> AccessSpec:
    digest = _compute_digest(worker_options)
    host, options = _find_first_host(digest, run, store) or (run.host, worker_options)
    host_specs = _load_host_specs(options.managed_by, run, store)
    resend = [*options.resend, *(name for spec in host_specs if spec.is_in_run for name in spec.resend)]
    lifetimes = [spec.token_lifetime for spec in host_specs if spec.is_in_play and spec.token_lifetime]
    return AccessSpec(
        host=host,
        digest=digest,
        managed_by=options.managed_by,
        sources=options.sources,
        grants=options.grants,
        exports=options.exports,
        revocations=options.revocations,
        resend=list(dict.fromkeys(resend)),
        export_token_lifetime=min(lifetimes, default=options.token_lifetime),
        controller=options.controller,
        inventory_hosts=run.get_inventory_hosts(),
        run_hosts=run.get_play_hosts(),
    )


def _find_first_host(digest: str, run: RoleContext, store: EncryptedRunStore) -> tuple[str, HostOptions] | None:
    """Return the first host in the play's order whose gather task ran with this spec."""
    for host in run.get_active_hosts():
        result: OptionsResult = store.get(get_options_key(host)) or OptionsResult()
        if result.has_claimed_sources and result.options and _compute_digest(result.options) == digest:
            return host, result.options
    return None


def _compute_digest(options: HostOptions) -> str:
    # An invalid export's error is omitted, since it may name the host that templated it.
    exports = [[export.name, export.person] if export.error else vars(export) for export in options.exports]
    sources = list(map(_remove_inline_users, filter_issuing_sources(options.sources)))
    content = json.dumps([options.managed_by, options.grants, sources, exports], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


def _remove_inline_users(source: Source) -> JsonObject:
    """A lookup in `content` may return a new credential each time that it is templated, for the same issuer."""
    if "content" not in source:
        return dict(source)
    try:
        document = parse_content(source["content"], source["label"]).document
    except KitError:  # load_sources reports it
        document = {}
    return {**source, "content": repr([document.get("clusters"), document.get("contexts")])}


def _build_mismatch_error(host: str, other_host: str, managed_by: str) -> KitError:
    if host == other_host:
        return KitError(
            f"{ROLE_NAME}: the distribute_grants, exports or issuing sources of {host} differ each time that they are "
            "templated, as with now() or random. Compute the value once, with set_fact and run_once."
        )
    return KitError(
        f"{ROLE_NAME}: {host} and {other_host} have different distribute_grants, exports or issuing sources for the "
        f"set {managed_by!r}, and each would revoke what the other grants. Set these variables once, for all hosts, "
        "or give each group of hosts its own distribute_managed_by."
    )


def _load_host_specs(managed_by: str, run: RoleContext, store: EncryptedRunStore) -> list[_HostAccessSpec]:
    return [
        spec
        for spec in store.get_or_compute("host specs", lambda: _read_host_specs(run))
        if spec.managed_by == managed_by
    ]


def _read_host_specs(run: RoleContext) -> list[_HostAccessSpec]:
    """Template the access variables of every host that has grants. No facts are used, so no host can alter them."""
    distinct_specs: dict[tuple[bool, bool, str], tuple[_HostAccessSpec, HostOptions | None]] = {}
    persons_by_set: dict[str, set[str]] = {}
    play_sources = None
    run_hosts = run.get_play_hosts()
    for variables, is_in_play in run.iter_host_variables("distribute_grants"):
        reader = VariableReader(variables)
        values = reader.read_values(_HOST_SPEC_VARIABLES)
        if not is_in_play and "distribute_sources" not in values:  # the play may define them
            play_sources = play_sources or VariableReader(run.get_own_variables()).read_values(["distribute_sources"])
            values |= play_sources
        managed_by = str(values.get("distribute_managed_by", ""))
        persons = collect_target_persons(values.pop("distribute_targets", []))
        persons_by_set.setdefault(managed_by, set()).update(persons)
        is_in_run = variables.host in run_hosts
        key = (is_in_play, is_in_run, repr([values, reader.address_errors]))
        if key not in distinct_specs:
            options = _try_parse_options(values)
            spec = _HostAccessSpec(
                host=variables.host,
                is_in_play=is_in_play,
                is_in_run=is_in_run,
                managed_by=managed_by,
                digest=_compute_digest(options) if options and not reader.address_errors else "",
                source_labels=[source["label"] for source in filter_issuing_sources(options.sources)]
                if options
                else [],
                token_lifetime=options.token_lifetime if options else 0,
                resend=options.resend if options else [],
            )
            distinct_specs[key] = spec, options
    return [
        replace(spec, name_error=_check_person_names(options, persons_by_set[spec.managed_by])) if options else spec
        for spec, options in distinct_specs.values()
    ]


def _try_parse_options(values: JsonObject) -> HostOptions | None:
    options = call_or_get_error(lambda: parse_host_options(values, has_default_target=False))
    return None if isinstance(options, str) else options


def _check_person_names(options: HostOptions, target_persons: set[str]) -> str:
    persons = target_persons | {export.person for export in options.exports if export.person}
    try:
        reject_similar_persons(options.grants, persons, f"{ROLE_NAME}: distribute_grants")
    except KitError as error:
        return f"{error} Nothing was changed."
    return ""
