"""Runs a test with each of PyYAML's parsers, since a host may lack libyaml."""

from __future__ import annotations

import pytest

from ...plugins.module_utils._yaml import loader


@pytest.fixture(name="yaml_parser", params=["libyaml", "python"])
def yaml_parser_fixture(request, monkeypatch):
    library = loader.load_yaml_library()
    assert library.Parser.__name__ == "CBaseLoader", "PyYAML was built without libyaml"
    if request.param == "python":
        monkeypatch.setattr(loader, "load_yaml_library", lambda: library._replace(Parser=loader.build_python_parser()))
