"""Which dropped exports keep their tokens while another item of distribute_exports is invalid."""

from __future__ import annotations


def test_invalid_login_export_does_not_delay_revocation(environment):
    environment.run(exports=[environment.build_command_export("ci")])
    assert environment.list_token_holders() == ["ci"]

    invalid_export = {"login": True, "secret": {"context": "hub", "namespce": environment.namespace}}
    result = environment.run(exports=[invalid_export], fails=True)

    assert "namespce" in result["msg"]
    assert environment.list_token_holders() == []


def test_error_names_exports_retained_by_invalid_item(environment):
    environment.run(exports=[environment.build_command_export("ci")])

    invalid_export = {"persn": "bot", "secret": {"context": "hub", "namespace": environment.namespace}}
    result = environment.run(exports=[invalid_export], fails=True)

    assert "the tokens of 'ci' stay valid" in result["msg"]
    assert environment.list_token_holders() == ["ci"]
