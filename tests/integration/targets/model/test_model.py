"""Check the four rules of trust after every step of seeded scenarios, against real API servers.

`make model MODEL_SEEDS=100-120` runs those seeds instead of the default ones.
"""

from __future__ import annotations

import contextlib
import os

import steps
from ansible_collections.kubeconfig.kit.tests.support.playbooks import Controller
from runners import ModuleRunner, RoleRunner
from scenario import INTERRUPTED_RUN_MODES, Scenario

FIRST, _DASH, LAST = os.environ.get("MODEL_SEEDS", "").partition("-")
CUSTOM_SEEDS = range(int(FIRST), int(LAST or FIRST) + 1) if FIRST else None


def test_access_module_satisfies_trust_rules(clusters, plugin_runner):
    changes, failures, covered = steps.GRANT_CHANGES, steps.GRANT_FAILURES, set()
    for seed in CUSTOM_SEEDS or range(6):
        runner = ModuleRunner(plugin_runner, {"prod": clusters["prod"]})
        covered |= Scenario(
            seed, runner, changes, failures, ["valid", "invalid", "invalid", *INTERRUPTED_RUN_MODES]
        ).run_steps(40)
    assert CUSTOM_SEEDS or covered == {*changes, *failures, *steps.CLUSTER_FAILURES, *INTERRUPTED_RUN_MODES}


def test_role_satisfies_trust_rules(clusters, tmp_path, invalid_api_url):
    changes, failures, covered = (
        steps.GRANT_CHANGES | steps.ROLE_CHANGES,
        steps.GRANT_FAILURES | steps.ROLE_FAILURES,
        set(),
    )
    for seed in CUSTOM_SEEDS or range(4):
        with contextlib.closing(Controller(tmp_path / str(seed))) as controller:
            runner = RoleRunner(controller, clusters, invalid_api_url)
            covered |= Scenario(
                seed, runner, changes, failures, ["valid", *["invalid"] * 4, *INTERRUPTED_RUN_MODES]
            ).run_steps(14)
    assert CUSTOM_SEEDS or covered == {*changes, *failures, *steps.CLUSTER_FAILURES, *INTERRUPTED_RUN_MODES}
