"""The role's documented arguments match its validation specs."""

from __future__ import annotations

import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._specs.argument_specs import SOURCE
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.options import VARIABLE_SPECS
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.target_options import TARGET_SPEC
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._options.grants import parse_role_grants
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._source_readers.loader import ROLE_SOURCE
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT

[ENTRY] = yaml.safe_load((ROOT / "roles/distribute/meta/argument_specs.yml").read_text())["argument_specs"].values()
DOCUMENTED = ENTRY["options"]


def summarize_spec(options):
    return {name: [option.get(key) for key in ("default", "choices", "required")] for name, option in options.items()}


def test_documented_variables_and_targets_match_spec():
    assert summarize_spec(DOCUMENTED) == summarize_spec(VARIABLE_SPECS)
    assert summarize_spec(DOCUMENTED["distribute_targets"]["options"]) == summarize_spec(TARGET_SPEC)


def test_documented_sources_and_grants_match_spec():
    described = " ".join(DOCUMENTED["distribute_sources"]["description"])
    assert [key for key in ROLE_SOURCE.keys() - SOURCE.keys() if f"C({key})" not in described] == []
    [grant] = parse_role_grants([{"people": ["ana"], "contexts": ["*"]}], "grants")
    assert DOCUMENTED["distribute_grants"]["options"].keys() == grant.keys()
