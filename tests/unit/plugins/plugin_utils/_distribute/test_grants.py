from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.grants import (
    resolve_grants,
    select_cluster_grants,
)
from ansible_collections.kubeconfig.kit.tests.support.stages import NOW, build_grant, build_loaded_source

SOURCES = [
    build_loaded_source("prod"),
    build_loaded_source("prod-oncall"),
    build_loaded_source("legacy", share=True),
    build_loaded_source("sso", share=True, user={}),
]

# The grant; its issuing, shared and rejected contexts; a part of the error.
RESOLUTION_CASES = {
    "name": (build_grant("prod"), (["prod"], [], []), ""),
    "glob": (build_grant("prod*"), (["prod", "prod-oncall"], [], []), ""),
    "shared secret without role": (build_grant("legacy", role=""), ([], ["legacy"], []), ""),
    "shared secret with role": (build_grant("prod legacy"), (["prod"], [], ["legacy"]), "'legacy'"),
    "shared context without secret": (build_grant("sso"), ([], ["sso"], []), ""),
    "shared context with deadline": (build_grant("sso", until=NOW + 1), ([], [], ["sso"]), "until"),
    "issuing context without role": (build_grant("prod", role=""), ([], [], ["prod"]), "role is required"),
    "suffix conflict": (build_grant("prod", suffix="oncall"), ([], [], ["prod"]), "'prod-oncall'"),
    "unknown name": (build_grant("prod prdo"), (["prod"], [], []), "'prdo'"),
}


@pytest.mark.parametrize("case", RESOLUTION_CASES)
def test_resolve_grants(case):
    grant, expected_contexts, expected_error = RESOLUTION_CASES[case]
    resolution = resolve_grants([grant], SOURCES, NOW)
    [resolved] = resolution.active_grants
    assert (resolved.issuing_contexts, resolved.shared_contexts, resolved.rejected_contexts) == expected_contexts
    assert [expected_error in error for error in resolution.diagnostics.errors] == [True] * bool(expected_error)


def test_unmatched_glob_is_warning():
    diagnostics = resolve_grants([build_grant("stage*")], SOURCES, NOW).diagnostics
    assert (diagnostics.errors, ["'stage*'" in warning for warning in diagnostics.warnings]) == ([], [True])


def test_unknown_name_is_no_error_while_source_is_unread():
    unread = build_loaded_source("edge", error="down")
    del unread.source["name"]
    resolution = resolve_grants([build_grant("edge")], [*SOURCES, unread], NOW)
    assert resolution.diagnostics.errors == []
    assert "'edge'" in resolution.active_grants[0].unresolved_error


@pytest.mark.parametrize(
    ("grant", "expected_counts"),
    [
        (build_grant("prod"), (1, 0)),
        (build_grant("prod", until=NOW - 1), (1, 0)),  # so that the reconciler removes its bindings
        (build_grant("prod-oncall"), (0, 0)),
        (build_grant("prod", role=""), (0, 1)),
        (build_grant("prdo"), (0, 1)),
        (build_grant("edge"), (0, 1)),
    ],
)
def test_select_cluster_grants(grant, expected_counts):
    resolution = resolve_grants([grant], [*SOURCES, build_loaded_source("edge", error="down")], NOW)
    assert tuple(map(len, select_cluster_grants(resolution, ["prod"], ["edge"]))) == expected_counts
