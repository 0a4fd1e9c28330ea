"""Check which grants can be applied, and report an error for each of the others. These requests persist nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._errors import KitError, format_names
from .._http.errors import ApiError, MissingPermissionError
from .._kubeconfig.paths import is_glob
from .._threads import map_in_threads
from . import api
from .api import ALL_ROLES, create_binding_dry_run, get_accounts_resource, get_bindings_resource, get_roles_resource
from .messages import describe_role, join_truncated
from .models import Binding, InvalidGrant, RoleAssignment, ScopedRole, Subject
from .names import NAMESPACE_PREFIX, SET_LABEL, SetNames, get_label
from .namespaces import NAMESPACES, list_namespaces
from .plan import allows_implicit_escalation, expand_scoped_roles, has_glob
from .token_secrets import get_secrets_resource, get_token_requests_resource

if TYPE_CHECKING:
    from .._http.client import Client
    from .models import DesiredAccess, Grant, ObservedState
    from .plan import AccessPlan
    from .writer import RequestBatch


class _UnresolvedRoleError(KitError):
    """The role does not exist, or the issuer lacks `bind` on it.

    Existing bindings to other roles are retained, because a subject cannot cause this error.
    """


class Preflight:
    def __init__(
        self,
        client: Client,
        names: SetNames,
        observed_state: ObservedState,
        desired_access: DesiredAccess,
        batch: RequestBatch,
    ) -> None:
        self.warnings: list[str] = []
        self._client = client
        self._names = names
        self._observed_state = observed_state
        self._reserved_namespaces = desired_access.reserved_namespaces
        self._get_authorizers = desired_access.get_authorizers
        self._batch = batch
        self._namespaces: list[str] | KitError = []

    def validate_grants(self, plan: AccessPlan, existing_assignments: set[RoleAssignment]) -> None:
        """Allow or reject each grant of `plan`, separately for each namespace."""
        grants = [grant for grant in plan.grants if plan.list_subjects(grant)]
        if any(map(has_glob, grants)) or self._batch.mode == "read":
            [self._namespaces] = map_in_threads(list_namespaces, [self._client])
        grant_roles = [(grant, role) for grant in grants for role in self._resolve_roles(grant, plan)]
        new_roles = {
            role
            for grant, role in grant_roles
            if any(RoleAssignment(subject, role) not in existing_assignments for subject in plan.list_subjects(grant))
        }
        role_errors = self._check_roles(list(dict.fromkeys(role for _grant, role in grant_roles)), new_roles)
        precondition_error = (
            self._check_cluster_preconditions(has_new=bool(new_roles - set(role_errors))) if grant_roles else ""
        )
        for (grant, role), denial in zip(grant_roles, self._check_authorizers(grant_roles)):
            if denial and isinstance(denial, str):
                plan.deny_grant(_restrict_to_scope(grant, role), denial)
            elif role in role_errors:
                is_unresolved = isinstance(role_errors[role], _UnresolvedRoleError)
                plan.retain_existing_assignments(
                    InvalidGrant(_restrict_to_scope(grant, role), str(role_errors[role]), same_role=not is_unresolved)
                )
            elif denial:
                plan.retain_existing_assignments(
                    InvalidGrant(_restrict_to_scope(grant, role), f"Cannot grant {describe_role(role)}. {denial}")
                )
            elif precondition_error:
                plan.retain_existing_assignments(
                    InvalidGrant(_restrict_to_scope(grant, role), precondition_error, same_role=role not in new_roles)
                )
            else:
                plan.allow_grant(grant, role)

    def _check_authorizers(self, grant_roles: list[tuple[Grant, ScopedRole]]) -> list[str | KitError]:
        """For each item: "" if a context of the grant may bind the role, a message if none may, or a KitError.

        Whoever controls one context's source can point it at this cluster. That must neither use another context's
        credential nor retain a binding, so existing bindings are checked too.
        """
        clients = [{} if self._batch.mode == "read" else self._get_authorizers(grant) for grant, _role in grant_roles]
        keys = [(tuple(by_context.items()), role) for by_context, (_grant, role) in zip(clients, grant_roles)]
        distinct_keys = [key for key in dict.fromkeys(keys) if key[0]]
        results = dict(zip(distinct_keys, map_in_threads(lambda key: self._check_bind(*key), distinct_keys, 8)))
        return [results.get(key, "") for key in keys]

    def _check_bind(self, clients: tuple[tuple[str, Client], ...], role: ScopedRole) -> str:
        for _context, client in clients:
            with api.ignore_status_codes(api.FORBIDDEN):
                create_binding_dry_run(client, self._names, self._build_sample_binding(role))
                return ""
        return (
            f"Cannot grant {describe_role(role)} through the context "
            f"{format_names(dict(clients))}: its credential may not "
            "bind that role, and the credentials of this cluster's other contexts are not used for it. "
            "Check that its source has the intended server, or name another context in the grant."
        )

    def _build_sample_binding(self, role: ScopedRole) -> Binding:
        return Binding(self._names.build_binding_name(role, None), role, frozenset([Subject("User", "kubeconfig.kit")]))

    def _resolve_roles(self, grant: Grant, plan: AccessPlan) -> list[ScopedRole]:
        existing = self._namespaces
        if isinstance(existing, KitError) and has_glob(grant):  # a failed list request is not an empty match
            globs = list(filter(is_glob, grant["namespaces"]))
            plan.retain_existing_assignments(
                InvalidGrant(grant, f"The namespaces {join_truncated(globs)} cannot be matched. {existing}")
            )
        roles = expand_scoped_roles(
            grant, [] if isinstance(existing, KitError) else existing, self._reserved_namespaces
        )
        if has_glob(grant):
            self._warn_about_glob_matches(grant, roles)
        allowed = []
        for role in roles:
            if error := self._check_escalation(grant, role):
                plan.retain_existing_assignments(
                    InvalidGrant(_restrict_to_scope(grant, role), f"Cannot grant {describe_role(role)}. {error}")
                )
            else:
                allowed.append(role)
        return allowed

    def _check_escalation(self, grant: Grant, role: ScopedRole) -> str:
        if role.namespace == self._names.namespace:
            return (
                f"namespaces must not contain {role.namespace!r}: it stores the ServiceAccounts of the set "
                f"{self._names.managed_by!r}, so a role there gives access to all of them. Name another namespace."
            )
        if (
            allows_implicit_escalation(role)
            and not grant["allow_escalation"]
            and self._has_privileged_accounts(role.namespace)
        ):
            return (
                'Its subjects could act as any other identity. Set namespaces: ["*"], which excludes system '
                "namespaces, or grant cluster-admin in the whole cluster, or set allow_escalation: true on the grant."
            )
        return ""

    def _has_privileged_accounts(self, namespace: str) -> bool:
        if not namespace.startswith(NAMESPACE_PREFIX):
            return namespace in ("", "kube-system")
        [item] = map_in_threads(lambda name: api.find_object(self._client, NAMESPACES, name), [namespace])
        return isinstance(item, KitError) or bool(item and get_label(item, SET_LABEL))

    def _warn_about_glob_matches(self, grant: Grant, roles: list[ScopedRole]) -> None:
        if not roles and not isinstance(self._namespaces, KitError):
            self.warnings.append(f"No namespace matches {join_truncated(grant['namespaces'])}. Check the pattern.")
        if not isinstance(self._namespaces, KitError):
            self.warnings += [
                f"except_namespaces has {name}, and there is no such namespace. Check its spelling."
                for name in grant["except_namespaces"]
                if not is_glob(name) and name not in self._namespaces
            ]
        matched = {role.namespace for role in roles}.difference(grant["namespaces"])
        privileged_accounts = {
            f"{subject.namespace}/{subject.name}"
            for binding in self._observed_state.foreign_bindings
            for subject in (() if binding.role.namespace else binding.subjects)
            if subject.namespace in matched
        }
        if privileged_accounts and grant["role"] != "view":
            self.warnings.append(
                f"The namespaces {join_truncated(grant['namespaces'])} contain "
                "ServiceAccounts with cluster-wide permissions, "
                f"which {grant['role']} may give access to: {join_truncated(sorted(privileged_accounts))}. "
                "Exclude their namespaces with except_namespaces."
            )

    def _check_roles(self, roles: list[ScopedRole], new_roles: set[ScopedRole]) -> dict[ScopedRole, KitError]:
        role_groups: dict[tuple[str, str], list[ScopedRole]] = {}
        for role in roles:
            role_groups.setdefault((role.kind, role.role), []).append(role)
        role_errors: dict[ScopedRole, KitError] = {}
        for role_group, missing in zip(
            role_groups.values(), map_in_threads(self._find_missing_roles, role_groups.values(), 8)
        ):
            if isinstance(missing, KitError):  # a role that is already bound need not be readable
                role_errors.update({role: _UnresolvedRoleError(missing) for role in role_group if role in new_roles})
            else:
                role_errors.update({role: _UnresolvedRoleError(_format_missing_role_error(role)) for role in missing})
        unchecked_roles = [role for role in roles if role in new_roles and role not in role_errors]
        results = zip(unchecked_roles, map_in_threads(self._check_role_binding, unchecked_roles, 8))
        return {**role_errors, **{role: result for role, result in results if isinstance(result, KitError)}}

    def _find_missing_roles(self, role_group: list[ScopedRole]) -> list[ScopedRole]:
        """The server accepts a binding to a role that does not exist, so the role is looked up."""
        name = role_group[0].role
        if role_group[0].kind == "ClusterRole":
            return [] if api.find_object(self._client, get_roles_resource(role_group[0]), name) else role_group
        if len(role_group) > 1:
            with api.ignore_status_codes(api.FORBIDDEN):  # permission to list Roles saves requests, and is not required
                role_namespaces = {
                    item["metadata"]["namespace"] for item in api.list_by_name(self._client, ALL_ROLES, name)
                }
                return [role for role in role_group if role.namespace not in role_namespaces]
        return [role for role in role_group if not api.find_object(self._client, get_roles_resource(role), name)]

    def _check_role_binding(self, role: ScopedRole) -> None:
        error_prefix = f"Cannot grant {describe_role(role)}."
        missing_namespace_error = KitError(
            f"{error_prefix} There is no such namespace. Check its spelling, or create it."
        )
        if self._batch.mode == "read":
            if role.namespace and not isinstance(self._namespaces, KitError) and role.namespace not in self._namespaces:
                raise missing_namespace_error
            return
        try:
            # Never create a binding that the issuer could not delete.
            self._batch.require_permissions([("delete", get_bindings_resource(role.namespace))])
            create_binding_dry_run(self._client, self._names, self._build_sample_binding(role))
        except KitError as error:
            is_not_found = isinstance(error, ApiError) and error.code == api.NOT_FOUND
            if is_not_found or "is being terminated" in str(error):
                raise missing_namespace_error from None
            if "not currently held" in str(error):
                error = MissingPermissionError([get_roles_resource(role).format_permission("bind", role.role)])
            error_type = _UnresolvedRoleError if isinstance(error, MissingPermissionError) else KitError
            raise error_type(f"{error_prefix} {error}") from None

    def _check_cluster_preconditions(self, *, has_new: bool) -> str:
        """Return the error that prevents every grant on this cluster, or ""."""
        names, namespace = self._names, self._observed_state.namespace
        if namespace and not namespace.is_owned:
            return (
                f"The namespace {names.namespace!r} exists and is not owned by this set. Rename the set, "
                f"or assign the namespace to it with the label {SET_LABEL}={names.label}."
            )
        if namespace and namespace.is_terminating:
            return f"The namespace {names.namespace!r} is still being deleted. Run again after the deletion."
        if not has_new:
            return ""
        permissions = [
            ("create", get_token_requests_resource(names)),
            ("create", get_accounts_resource(names)),
            ("delete", get_accounts_resource(names)),
        ]
        permissions += [(verb, get_secrets_resource(names)) for verb in ("create", "patch", "delete")]
        permissions += [] if namespace else [("create", NAMESPACES)]
        return str(map_in_threads(self._batch.require_permissions, [permissions])[0] or "")


def _restrict_to_scope(grant: Grant, role: ScopedRole) -> Grant:
    return {**grant, "namespaces": [role.namespace] if role.namespace else [], "except_namespaces": []}


def _format_missing_role_error(role: ScopedRole) -> str:
    namespace_clause = f" in the namespace {role.namespace!r}" if role.kind == "Role" else ""
    return (
        f"There is no {role.kind} {role.role!r}{namespace_clause}, so it grants nothing. "
        "Check its spelling, or create it."
    )
