"""A pytest hook that reports every skipped test as a failure in CI."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

# ansible-test removes CI from the environment but keeps HOME, so `make stage` creates this file there if CI is set.
IS_CI = bool(os.environ.get("CI")) or (Path.home() / ".kubeconfig-kit-ci").exists()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if IS_CI and report.skipped and not hasattr(report, "wasxfail"):
        _path, _line_number, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"CI is set, so no test may be skipped. {reason}"
    return report
