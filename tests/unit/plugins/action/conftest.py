from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.fixtures import plugin_runner_fixture
from ansible_collections.kubeconfig.kit.tests.support.parsers import yaml_parser_fixture

__all__ = ["plugin_runner_fixture", "yaml_parser_fixture"]
