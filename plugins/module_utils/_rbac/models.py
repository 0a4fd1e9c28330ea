"""Records that describe access to a cluster. Times are Unix seconds by the server's clock."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Iterable, NamedTuple, TypedDict

if TYPE_CHECKING:
    from .._http.client import Client


class Grant(TypedDict):
    people: list[str]
    users: list[str]  # as the server sees them, including any prefix
    groups: list[str]
    role: str  # may be empty in distribute_grants, for a grant of shared contexts
    kind: str  # ClusterRole or Role
    namespaces: list[str]  # names or globs; empty for the whole cluster
    except_namespaces: list[str]  # names or globs; requires `namespaces`
    allow_escalation: bool
    until: int  # 0 for no deadline
    suffix: str  # empty for the person's default ServiceAccount
    reason: str


class ContextGrant(Grant):
    """A grant as the distribute role accepts it."""

    contexts: list[str]


class Revocation(TypedDict, total=False):
    """The tokens of a person, those on a host, or with both keys those of the person on the host."""

    person: str
    host: str


class Subject(NamedTuple):
    """A subject of a binding."""

    kind: str  # ServiceAccount, User or Group
    name: str
    namespace: str = ""  # of a ServiceAccount


class ScopedRole(NamedTuple):
    role: str
    kind: str  # ClusterRole or Role
    namespace: str  # empty for the whole cluster


class RoleAssignment(NamedTuple):
    subject: Subject
    role: ScopedRole


class AssignmentMetadata(NamedTuple):
    """The deadline and reason that a grant attaches to a role assignment."""

    until: int = 0
    reason: str = ""


class ServiceAccount(NamedTuple):
    """A person's ServiceAccount. Each `suffix` among their grants has a separate one."""

    person: str
    suffix: str
    name: str
    uid: str = ""  # empty while it does not exist


class Binding(NamedTuple):
    """A RoleBinding or a ClusterRoleBinding."""

    name: str
    role: ScopedRole
    subjects: frozenset[Subject]
    set_label: str = ""  # the value of SET_LABEL, which an administrator of its namespace can change
    is_terminating: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.role.namespace, self.name


def collect_assignments(bindings: Iterable[Binding]) -> set[RoleAssignment]:
    return {RoleAssignment(subject, binding.role) for binding in bindings for subject in binding.subjects}


class DestinationId(NamedTuple):
    """The destination that a token was issued for."""

    kind: str  # file, secret or command
    host: str  # the inventory host, or the export's name
    path: str  # the file, as its host reports it
    target: str = ""  # Recipient.target_annotation ("owner:path"), which is known even if the host is unreachable


class TokenSpec(NamedTuple):
    account: ServiceAccount
    destination: DestinationId
    lifetime: int
    until: int = 0
    replaces: str = ""


class TokenSecret(NamedTuple):
    """The Secret that a token is bound to. It does not contain the token."""

    name: str
    uid: str
    person: str
    account_uid: str
    destination: DestinationId
    created: int
    expires: int  # the actual expiry, even if the server or a deadline shortened the lifetime
    lifetime: int  # in seconds, as the play requested
    until: int = 0  # the deadline that it was issued under
    replaces: str = ""  # the Secret uid of the installed token that this one replaces
    delivered: str = ""  # a command export's record of the delivery


class SetNamespace(NamedTuple):
    uid: str
    is_owned: bool  # it has the set's label
    was_created: bool  # by the set, and not beforehand by an administrator
    is_terminating: bool
    has_current_format: bool
    contexts: list[str]  # the issuing contexts that pointed to this cluster in the previous run
    assignment_metadata: dict[RoleAssignment, AssignmentMetadata]
    export_namespaces: tuple[str, ...] = ()  # namespaces that may contain exported Secrets


class ObservedState(NamedTuple):
    """One set's objects on one cluster."""

    cluster_uid: str  # the same at every address of the cluster, and on its clones
    now: int
    namespace: SetNamespace | None
    accounts: list[ServiceAccount]
    taken_names: set[str]  # in the set's namespace: foreign and terminating ServiceAccounts
    bindings: list[Binding]
    foreign_bindings: list[Binding]
    tokens: list[TokenSecret]  # including expired tokens and those of deleted ServiceAccounts
    binding_list_error: str = ""  # empty if the bindings were listed


class InvalidGrant(NamedTuple):
    """A grant that creates no binding. Its subjects retain their existing bindings that match it."""

    grant: Grant
    error: str
    same_role: bool = True  # if false, also retains the subjects' assignments of other roles
    same_scope: bool = True  # if false, also retains the subjects' assignments in other namespaces
    severity: str = "error"  # or "error if retained" (only if it retains an assignment), or "none" (never reported)


class DesiredAccess(NamedTuple):
    """The desired state of one set on one cluster."""

    grants: list[Grant]
    prune: bool = True
    invalid_grants: tuple[InvalidGrant, ...] = ()
    revoke: tuple[Revocation, ...] = ()
    contexts: list[str] | None = None  # to record on the set's Namespace; None retains the recorded ones
    reserved_namespaces: tuple[str, ...] = ()  # that no glob matches
    exports: frozenset[tuple[str, str]] | None = None  # the kind and name of each; None retains all export tokens
    # If several contexts point to the cluster: the clients, by context, of which one must be allowed to bind a
    # grant's role. Empty where the reconciling client's own permissions decide.
    get_authorizers: Callable[[Grant], dict[str, Client]] = lambda _grant: {}


class AccessChange(NamedTuple):
    subject_name: str  # a person's name, or the description of another subject
    action: str  # a key of messages.CHANGE_TEMPLATES
    detail: str = ""


class ReconcileResult(NamedTuple):
    """The cluster's state after reconciliation, or the predicted state in check mode."""

    changed: bool  # also for writes that `changes` omits, such as deleting the Secrets of expired tokens
    changes: list[AccessChange]
    accounts: list[ServiceAccount]
    assignments: set[RoleAssignment]
    assignment_metadata: dict[RoleAssignment, AssignmentMetadata]
    deadlines: dict[str, int]  # by the name of each account that has one
    tokens: list[TokenSecret]  # only valid tokens
    errors: list[str]
    warnings: list[str]
    lacks_write_permission: bool = False
