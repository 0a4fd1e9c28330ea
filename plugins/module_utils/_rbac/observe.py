"""Read one set's objects from one cluster."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from .._http.client import fetch_server_time
from .._http.errors import ApiError
from .api import list_accounts, list_bindings
from .models import ObservedState
from .names import SetNames, get_owner_label
from .namespaces import get_cluster_uid, read_namespace
from .token_secrets import list_tokens

if TYPE_CHECKING:
    from .._http.client import Client

# OpenShift creates and binds these ServiceAccounts in every new namespace. _OPENSHIFT_BINDING identifies OpenShift.
_OPENSHIFT_ACCOUNTS = {"builder", "deployer"}
_OPENSHIFT_BINDING = "system:deployers"


def read_observed_state(client: Client, names: SetNames) -> ObservedState:
    uid = get_cluster_uid(client)
    now = fetch_server_time(client) or int(time.time())
    return refresh_observed_state(client, names, ObservedState(uid, now, None, [], set(), [], [], []))


def refresh_observed_state(client: Client, names: SetNames, observed_state: ObservedState) -> ObservedState:
    """Return `observed_state` with its objects read again."""
    # Read in reverse order of creation. Otherwise a token that a concurrent run has just issued could be seen without
    # its ServiceAccount, and be deleted as orphaned.
    tokens = list_tokens(client, names)
    try:
        bindings, list_error = list_bindings(client), ""
    except ApiError as error:  # a namespace administrator can inflate this list, which must not block a revocation
        bindings, list_error = [], str(error)
    accounts, taken_names = list_accounts(client, names)
    if any(binding.name == _OPENSHIFT_BINDING for binding in bindings):
        taken_names |= _OPENSHIFT_ACCOUNTS
    return observed_state._replace(
        namespace=read_namespace(client, names),
        accounts=accounts,
        taken_names=taken_names,
        # A terminating binding without subjects only waits for a finalizer, and grants nothing.
        bindings=[
            binding
            for binding in bindings
            if get_owner_label(binding) == names.label and (binding.subjects or not binding.is_terminating)
        ],
        foreign_bindings=[binding for binding in bindings if get_owner_label(binding) != names.label],
        tokens=tokens,
        binding_list_error=list_error,
    )
