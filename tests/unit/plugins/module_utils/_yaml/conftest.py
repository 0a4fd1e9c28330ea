from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.parsers import yaml_parser_fixture

__all__ = ["yaml_parser_fixture"]
