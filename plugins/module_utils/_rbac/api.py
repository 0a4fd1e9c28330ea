"""API requests for ServiceAccounts and bindings, and generic requests that tolerate a concurrent run."""

from __future__ import annotations

import contextlib
from typing import Iterator

from .._errors import KitError
from .._http.client import Client, Json, Resource
from .._http.errors import ApiError
from .models import Binding, ScopedRole, ServiceAccount, Subject
from .names import SET_LABEL, SetNames, build_account_names, get_annotation, get_label, is_terminating

FORBIDDEN = 403
NOT_FOUND = 404
CONFLICT = 409

_ACCESS_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews")


@contextlib.contextmanager
def ignore_status_codes(*codes: int) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.code not in codes:
            raise


def find_object(client: Client, resource: Resource, name: str) -> Json | None:
    with ignore_status_codes(NOT_FOUND):
        return client.call("get", resource, name)
    return None


def list_by_name(client: Client, resource: Resource, name: str) -> list[Json]:
    escaped = name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    return client.list_objects(resource, fieldSelector=f"metadata.name={escaped}")


def create_if_absent(client: Client, resource: Resource, body: Json, **query: str) -> Json | None:
    """Return the new object, or None if its name already exists."""
    try:
        return client.call("create", resource, body=body, **query)
    except ApiError as error:
        if error.reason != "AlreadyExists":
            raise
    return None


def create_owned_object(client: Client, names: SetNames, resource: Resource, body: Json) -> Json:
    """Return the new object, or the one that a concurrent run of this set created. Never adopts a foreign object."""
    name, created = body["metadata"]["name"], create_if_absent(client, resource, body)
    for item in [created] if created else list_by_name(client, resource, name):  # an issuer may list, but not get
        if names.owns_object(item) and not is_terminating(item):
            return item
    namespace_clause = f" in the namespace {resource.namespace!r}" if resource.namespace else ""
    raise KitError(
        f"The {resource.plural[:-1]} {name!r}{namespace_clause} exists without this "
        f"set's label {SET_LABEL}, or is being "
        "deleted. It was not modified: remove it, and run again."
    )


def delete_object(client: Client, resource: Resource, name: str, uid: str) -> None:
    """Delete the object with `uid`. Does nothing if it no longer exists, or if a new object has its name."""
    with ignore_status_codes(NOT_FOUND, CONFLICT):
        client.call("delete", resource, name, {"preconditions": {"uid": uid}})


def is_allowed(client: Client, verb: str, resource: Resource) -> bool:
    attributes = {
        "verb": verb,
        "group": resource.group,
        "resource": resource.plural,
        "subresource": resource.subresource,
        "namespace": resource.namespace,
    }
    if resource.plural == "namespaces" and resource.namespace:  # one namespace, which a Role in it can cover
        attributes["name"] = resource.namespace
    review = client.call("create", _ACCESS_REVIEWS, body={"spec": {"resourceAttributes": attributes}})
    return bool(review["status"].get("allowed")) or any(
        is_allowed(fallback, verb, resource) for fallback in client.fallbacks
    )


def get_accounts_resource(names: SetNames) -> Resource:
    return Resource("v1", "serviceaccounts", names.namespace)


def list_accounts(client: Client, names: SetNames) -> tuple[list[ServiceAccount], set[str]]:
    """Return the set's ServiceAccounts, and the names of the foreign or terminating ones in its namespace."""
    owned_accounts, taken_names = [], set()
    for item in client.list_objects(get_accounts_resource(names), metadata_only=True):
        if names.owns_object(item) and not is_terminating(item):
            owned_accounts.append(parse_account(item))
        else:
            taken_names.add(item["metadata"]["name"])
    return owned_accounts, taken_names


def create_account(client: Client, names: SetNames, account: ServiceAccount) -> ServiceAccount:
    metadata = names.build_metadata(account.name, {"person": account.person, "suffix": account.suffix})
    body = {"metadata": metadata, "automountServiceAccountToken": False}
    return parse_account(create_owned_object(client, names, get_accounts_resource(names), body))


def delete_account(client: Client, names: SetNames, account: ServiceAccount) -> None:
    delete_object(client, get_accounts_resource(names), account.name, account.uid)


def parse_account(item: Json) -> ServiceAccount:
    name, person, suffix = item["metadata"]["name"], get_annotation(item, "person"), get_annotation(item, "suffix")
    # The name is authoritative, so that an edited annotation cannot assign a ServiceAccount to another person.
    if name not in build_account_names(person, suffix):
        person, suffix = name, ""
    return ServiceAccount(person, suffix, name, item["metadata"]["uid"])


_RBAC = "rbac.authorization.k8s.io"
_INVALID = 422

ALL_ROLE_BINDINGS = Resource(f"{_RBAC}/v1", "rolebindings")
ALL_ROLES = Resource(f"{_RBAC}/v1", "roles")
CLUSTER_ROLES = Resource(f"{_RBAC}/v1", "clusterroles")


def get_bindings_resource(namespace: str) -> Resource:
    return Resource(f"{_RBAC}/v1", "rolebindings" if namespace else "clusterrolebindings", namespace)


def get_roles_resource(role: ScopedRole) -> Resource:
    return ALL_ROLES._replace(namespace=role.namespace) if role.kind == "Role" else CLUSTER_ROLES


def list_bindings(client: Client) -> list[Binding]:
    """Return all of the cluster's bindings. A label selector could miss one of the set's, as labels can be edited."""
    return [
        parse_binding(item)
        for resource in (get_bindings_resource(""), ALL_ROLE_BINDINGS)
        for item in client.list_objects(resource)
    ]


def write_binding(client: Client, names: SetNames, existing: Binding | None, desired: Binding) -> None:
    """Uses no preconditions: a subject who keeps editing the binding could make them fail indefinitely."""
    resource, body = get_bindings_resource(desired.role.namespace), _build_binding_body(names, desired)
    if existing and (existing.role != desired.role or not desired.subjects):  # a binding's role cannot be changed
        _delete_binding(client, resource, existing.name)
    elif existing:
        with ignore_status_codes(NOT_FOUND):
            client.call("patch", resource, desired.name, body)
            return
    if not desired.subjects or create_if_absent(client, resource, body):
        return
    with ignore_status_codes(NOT_FOUND, _INVALID):
        client.call("patch", resource, desired.name, body)
        return
    # A binding with another role has this name, and a finalizer could block its deletion indefinitely.
    with ignore_status_codes(NOT_FOUND):
        client.call("patch", resource, desired.name, {"metadata": {"finalizers": None}})
    _delete_binding(client, resource, desired.name)
    client.call("create", resource, body=body)


def patch_binding_dry_run(client: Client, names: SetNames, binding: Binding) -> None:
    """Even removing a subject requires permission to bind the role, which only a dry run checks."""
    client.call(
        "patch",
        get_bindings_resource(binding.role.namespace),
        binding.name,
        _build_binding_body(names, binding),
        dryRun="All",
    )


def create_binding_dry_run(client: Client, names: SetNames, binding: Binding) -> None:
    create_if_absent(
        client, get_bindings_resource(binding.role.namespace), _build_binding_body(names, binding), dryRun="All"
    )


def parse_binding(item: Json) -> Binding:
    metadata, role = item["metadata"], item["roleRef"]
    namespace = metadata.get("namespace", "")
    subjects = frozenset(
        # In a RoleBinding, a ServiceAccount's namespace defaults to the binding's.
        Subject(subject["kind"], subject["name"], subject.get("namespace") or namespace)
        if subject["kind"] == "ServiceAccount"
        else Subject(subject["kind"], subject["name"])
        for subject in item.get("subjects") or ()
    )
    scoped_role = ScopedRole(role["name"], role["kind"], namespace)
    return Binding(metadata["name"], scoped_role, subjects, get_label(item, SET_LABEL), is_terminating(item))


def _delete_binding(client: Client, resource: Resource, name: str) -> None:
    with ignore_status_codes(NOT_FOUND):
        response = client.call("delete", resource, name, {})
        if response.get("subjects"):  # it has finalizers, and would stay in effect until they are removed
            client.call("patch", resource, name, {"subjects": None})


def _build_binding_body(names: SetNames, binding: Binding) -> Json:
    return {
        "metadata": names.build_metadata(binding.name, {}),
        "roleRef": {"apiGroup": _RBAC, "kind": binding.role.kind, "name": binding.role.role},
        "subjects": [subject._asdict() for subject in sorted(binding.subjects)],
    }
