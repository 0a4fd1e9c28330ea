"""Builders for the records that the role's stages take, for tests that need no cluster and no host."""

from __future__ import annotations

from ...plugins.module_utils._rbac.models import DestinationId, ServiceAccount, TokenSecret
from ...plugins.plugin_utils._distribute.grants import resolve_grants
from ...plugins.plugin_utils._distribute.models import (
    AccountState,
    ClusterToken,
    Issuer,
    LoadedSource,
    ReconciledCluster,
    TokenIndex,
)
from ...plugins.plugin_utils._distribute.selection import build_catalog
from ...plugins.plugin_utils._options.grants import parse_role_grants

NOW = 1_800_000_000
DAY_SECONDS = 86400


def build_loaded_source(name, *, share=False, error="", user=None, **options):
    """A source with one context. With `error`, it is unavailable."""
    source = {
        "id": name,
        "label": name,
        "name": name,
        "share": share,
        "optional": False,
        "remote_src": False,
        **options,
    }
    bodies = {
        "cluster": {"server": f"https://{name}.example.com"},
        "user": {"token": f"secret-of-{name}"} if user is None else user,
        "context": {"cluster": name, "user": name},
    }
    bundle = {kind: {name: {"body": body, "origin": name, "source": name}} for kind, body in bodies.items()}
    return LoadedSource(source, None if error else bundle, error=error)


def build_grant(contexts, person="ana", role="view", **fields):
    [grant] = parse_role_grants([{"people": [person], "contexts": contexts.split()}], "grants")
    return grant | {"role": role, **fields}


def build_granted_catalog(sources, grants, revocations=()):
    return build_catalog(sources, grants, resolve_grants(grants, sources, NOW).active_grants, list(revocations))


def build_account(cluster, suffix="", namespaces=("",), until=0):
    name = f"ana-{suffix}" if suffix else "ana"
    return AccountState(cluster, ServiceAccount("ana", suffix, name, f"uid of {name}"), list(namespaces), until)


def build_token(uid, path="/config", target="ana:/config", *, age=0, replaces="", person="ana", until=0):
    destination, created = DestinationId("file", "laptop", path, target), NOW - age
    secret = TokenSecret(
        uid, uid, person, f"uid of {person}", destination, created, created + DAY_SECONDS, DAY_SECONDS, until, replaces
    )
    return ClusterToken("prod", secret)


class FrozenCluster(ReconciledCluster):
    def get_server_time(self):
        return NOW


def build_token_index(accounts=(), tokens=(), labels=("prod", "edge")):
    clusters = {
        label: FrozenCluster(
            issuers=[Issuer(label, {"optional": False}, {}, {})],
            unavailable_contexts=[],
            token_settings={"key_ids": [], "issuer": "", "audiences": []},
            observed_at=NOW,
            clock_offset=0,
            export_namespaces=[],
            digest="",
        )
        for label in labels
    }
    return TokenIndex(
        kind="file",
        name="laptop",
        clusters=clusters,
        accounts={"ana": list(accounts), "": []},
        tokens=list(tokens),
        known_uids=frozenset(token.secret.uid for token in tokens),
    )
