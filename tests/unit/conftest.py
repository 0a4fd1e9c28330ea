from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.skips import pytest_runtest_makereport

__all__ = ["pytest_runtest_makereport"]
