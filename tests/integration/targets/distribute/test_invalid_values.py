"""No write makes a usable entry unusable. kubectl and a real API server decide what is usable."""

from __future__ import annotations

import random

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import (
    get_kubectl_view,
    get_user_info,
    run_kubectl,
    try_get_user_info,
)
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, encode_base64
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

CA = "certificate-authority-data"
OTHER_KEYS = [Authority().key, Authority(use_rsa=True).key]


@pytest.fixture(name="token", scope="module")
def create_token(api):
    run_kubectl(api.admin, "create", "serviceaccount", "rotated")
    yield run_kubectl(api.admin, "create", "token", "rotated").stdout.strip()
    run_kubectl(api.admin, "delete", "serviceaccount", "rotated")


def mutate_pem(rng, pem):
    lines = pem.splitlines(keepends=True)
    index = rng.randrange(1, len(lines) - 1)
    return rng.choice(
        [
            encode_base64(pem),
            "dummy",
            "\n",
            pem[: rng.randrange(1, len(pem) - 1)],
            "".join(lines[:index] + lines[index + 1 :]),
            pem.replace("\n", " "),
            rng.choice(OTHER_KEYS),
            pem.replace("\n", "\r\n"),
            f"# comment\n{pem}",
            pem + pem[:100],
        ]
    )


def generate_update(rng, api, token):
    """Return an entry kind and its new fields, of which one may be corrupt."""
    key = rng.choice([CA, "client-certificate-data", "client-key-data", "token"])
    if key == "token":
        truncated = token[: rng.randrange(3, len(token))]
        return "user", {key: rng.choice([token, truncated, truncated, token.partition(".")[2], encode_base64(token)])}
    if key == CA:
        return "cluster", {**api.cluster, key: encode_base64(mutate_pem(rng, api.authority.certificate))}
    pems = dict(
        zip(("client-certificate-data", "client-key-data"), api.authority.issue_client_certificate("new"), strict=True)
    )
    pems[key] = mutate_pem(rng, pems[key])
    return "user", {field: encode_base64(pem) for field, pem in pems.items()}


@pytest.mark.parametrize("seed", range(3))
def test_write_is_rejected_exactly_if_kubectl_cannot_use_result(plugin_runner, api, token, seed):
    rng = random.Random(seed)
    outcomes = set()
    for step in range(20):
        bodies = {"cluster": api.cluster, "user": rng.choice([{"token": token}, api.build_certificate_user("old")])}
        assert get_user_info(write_file(plugin_runner.path, build_kubeconfig("prod", **bodies)))
        kind, fields = generate_update(rng, api, token)
        source = write_file(plugin_runner.directory / "source", build_kubeconfig("prod", **{**bodies, kind: fields}))
        options = {"name": "prod", **{key.replace("-", "_"): value for key, value in fields.items()}}
        module, arguments = rng.choice(
            [
                (kind, options),
                ("config", {f"{kind}s": [options]}),
                ("config", {"sources": [{"path": str(source)}], "on_conflict": "replace"}),
            ]
        )
        result = plugin_runner.run(module, **arguments)
        case = (step, module, list(fields), result.get("msg"))
        assert get_user_info(plugin_runner.path), case
        assert bool(result.get("failed")) == (try_get_user_info(source) is None), case
        outcomes.add(bool(result.get("failed")))
    assert outcomes == {True, False}


@pytest.mark.parametrize("cause", ["base64-encoded twice", "incomplete JWT"])
def test_role_retains_usable_entry_and_still_prunes(controller, api, token, cause):
    path, source = controller.home / ".kube" / "config", controller.directory / "prod.yaml"

    def run_role(sources, **options):
        roles = [build_role(managed_by="team", sources=sources)]
        return controller.run_plays([{"hosts": "localhost", "gather_facts": False, "roles": roles}], **options)

    write_file(source, build_kubeconfig("prod", {"token": token}, api.cluster))
    run_role([{"path": str(source)}, {"content": build_kubeconfig("revoked")}])
    if cause == "incomplete JWT":
        write_file(source, build_kubeconfig("prod", {"token": token[:-40]}, api.cluster))
    else:
        write_file(
            source, build_kubeconfig("prod", {"token": token}, {**api.cluster, CA: encode_base64(api.cluster[CA])})
        )
    run = run_role([{"path": str(source)}], fails=True)
    assert cause in run.failures["localhost"]
    assert str(source) in run.failures["localhost"]
    assert token[:-40] not in run.output
    assert get_user_info(path, "--context=prod")["username"].endswith(":rotated")
    assert list(get_kubectl_view(path)["contexts"]) == ["prod"]
