"""`hosts: localhost` with an inventory that does not list it."""

from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.grants_environment import get_username


def test_implicit_localhost_keeps_and_revokes_its_token(environment):
    del environment.controller.hosts["localhost"]
    path = environment.controller.directory / "kubeconfig"
    target = {"path": str(path), "person": "ana"}

    def run_play(**target_keys):
        environment.variables["targets"] = [target | target_keys]
        return environment.controller.run_plays([environment.build_play("localhost", become=False)])

    run_play()
    rerun = run_play()
    assert not rerun.changed
    assert "localhost" not in " ".join(line for line in rerun.output.splitlines() if "WARNING" in line)
    assert get_username(path) == environment.get_account_username("ana")
    assert environment.list_token_holders() == ["ana@localhost"]

    run_play(state="absent")
    assert environment.list_token_holders() == []
