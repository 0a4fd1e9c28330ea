"""An issuer's credential stays on the controller, and a token is written only to its target file."""

from __future__ import annotations

import base64

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    read_token,
)
from ansible_collections.kubeconfig.kit.tests.support.playbooks import read_module_payloads


def list_encodings(secret):
    """Return a fragment of `secret` as plain text, and in base64 at each of the three byte offsets."""
    fragment = secret[-80:-20] if len(secret) > 100 else secret
    return [fragment, *(base64.b64encode(b"." * shift + fragment.encode())[4:-4].decode() for shift in range(3))]


def find_leaks(secrets, texts):
    return [
        name
        for name, text in texts.items()
        for secret in secrets
        if any(encoding in text for encoding in list_encodings(secret))
    ]


def list_issuer_secrets(environment):
    key = environment.edge_issuer["client-key-data"]
    return [
        environment.prod.tokens["inline"],
        key,
        base64.b64decode(key).decode().splitlines()[2],
        "secret-of-an-extension",
    ]


@pytest.fixture(autouse=True)
def two_issuers(environment):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"key": "secret-of-an-extension"}}
    environment.variables["sources"] = [
        environment.write_source("prod", cluster=environment.prod.cluster | {"extensions": [extension]}),
        environment.edge_source,
    ]


def test_host_receives_only_its_own_tokens(environment):
    hosts = ("bastion", "laptop")
    for name in hosts:
        environment.controller.hosts[name]["ansible_remote_tmp"] = str(environment.controller.directory / "sent" / name)
    environment.run(hosts="bastion,laptop", environ={"ANSIBLE_KEEP_REMOTE_FILES": "1"})
    payloads = {name: "".join(read_module_payloads(environment.controller.directory / "sent" / name)) for name in hosts}
    assert (
        find_leaks(
            list_issuer_secrets(environment),
            payloads | {f"{name}'s file": environment.get_kubeconfig_path("ana", name).read_text() for name in hosts},
        )
        == []
    )
    assert [find_leaks([read_token(environment.get_kubeconfig_path("ana", name))], payloads) for name in hosts] == [
        ["bastion"],
        ["laptop"],
    ]


@pytest.mark.parametrize("pipelining", ["1", "0"])
def test_output_variables_and_disk_contain_no_secret(environment, pipelining):
    controller = environment.controller
    environ = {
        "ANSIBLE_PIPELINING": pipelining,
        "ANSIBLE_LOG_PATH": str(controller.directory / "log"),
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": "facts",
    }
    # Ansible deletes its temporary directory when the run ends, so a task copies it.
    copy_task = {
        "command": f"cp -r {controller.home}/.ansible/tmp {controller.directory}/tmp-copy",
        "delegate_to": "localhost",
        "become": False,
    }
    texts, tokens = {}, []
    for lifetime in ("1d", "2d"):
        environment.variables["token_lifetime"] = lifetime
        play = environment.build_play(post_tasks=[{"debug": {"var": "hostvars"}}, copy_task])
        texts[lifetime] = controller.run_plays([play], "-vvv", "--diff", environ=environ).output
        tokens += [read_token(environment.get_kubeconfig_path("ana"), name) for name in ("prod", "edge")]
    assert "distribute_result" in texts["2d"]
    assert any(path.is_file() for path in (controller.directory / "tmp-copy").rglob("*"))
    for path in [*controller.directory.rglob("*"), *controller.temporary_directory.rglob("*")]:
        if path.is_file() and path.parent.name != "issuers":
            texts[str(path)] = path.read_text(errors="replace")
    assert find_leaks(tokens + list_issuer_secrets(environment), texts) == []
