"""A name in another Unicode normalization form is an error, and the existing person keeps their access."""

from __future__ import annotations

import unicodedata

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants import build_access_grant, is_allowed
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_failing_task


@pytest.mark.parametrize(("name", "stored_form", "input_form"), [("josé", "NFC", "NFD"), ("zoë", "NFD", "NFC")])
def test_name_in_other_unicode_form_is_rejected(controller, environment, name, stored_form, input_form):
    stored_name, input_name = (unicodedata.normalize(form, name) for form in (stored_form, input_form))
    environment.assert_succeeds(grants=[build_access_grant(stored_name, "view")])
    kubeconfig = environment.issue_kubeconfig(stored_name)
    object_names = set(environment.get_objects())
    cases = {
        "replaced": {"grants": [build_access_grant(input_name, "view")], "prune": True},
        "both": {"grants": [build_access_grant(f"{input_name} {stored_name}", "view")]},
        "revoked": {"revoke": [{"person": input_name}]},
    }
    run = controller.run_tasks(
        [build_failing_task(title, "access", **environment.options, **options) for title, options in cases.items()]
    )
    assert set(environment.get_objects()) == object_names
    assert is_allowed(kubeconfig, "list pods")
    for title in cases:
        assert f"Unicode normalization form: {input_name!a} and {stored_name!a}" in run[title]["msg"]
