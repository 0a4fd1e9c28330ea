"""Entry point of the payload that hosts run: imports the packed modules from memory and handles one request.

This file is sent unmodified and runs before the package is importable, so it can use only the standard library.
"""

from __future__ import annotations

import sys

if __name__ == "__main__" and not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
    del sys.path[0]  # never import from the working directory, which another user may own

import binascii
import gc
import importlib
import json
import marshal
import os
import zlib
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

PACKAGE = "kubeconfig_kit"
PYTHON = "kit_python"  # result key: the interpreter's bytecode tag, and whether it has PyYAML
RESEND = "kit_resend"  # result key: the request was not run, because the payload does not match the interpreter


def get_bytecode_tag() -> str:
    """Only final releases of one minor version are guaranteed to have compatible bytecode."""
    return f"{sys.implementation.cache_tag}-{sys.version_info.releaselevel}"


class _MemoryImporter:
    """Imports from a packed {module name: source text or marshalled code}. A package's value is empty."""

    def __init__(self, package: str, packed: str) -> None:
        self._package = package
        self._packed = packed
        self._modules: dict[str, Any] = {}

    def find_spec(self, name: str, _path: Any = None, _target: Any = None) -> ModuleSpec | None:
        if name == self._package:
            self._modules = marshal.loads(zlib.decompress(binascii.a2b_base64(self._packed)))
        loader: Any = self
        return ModuleSpec(name, loader, is_package=not self._modules[name]) if name in self._modules else None

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = self._modules[module.__name__]
        code = marshal.loads(source) if isinstance(source, bytes) else compile(source, module.__name__, "exec")
        exec(code, module.__dict__)


def launch(arguments_json: str) -> None:
    gc.disable()  # the process is short-lived; for the same reason, os._exit skips finalization
    # The leading newline separates the result from any output of the login shell or become.
    sys.stdout.write(f"\n{json.dumps(_handle_request(json.loads(arguments_json)))}\n")
    sys.stdout.flush()
    os._exit(0)


def _handle_request(arguments: dict[str, str]) -> dict[str, Any]:
    """`arguments` has `task`, `function`, `request` (JSON in base64), `code`, and optionally `bytecode`, `pyyaml`."""
    has_pyyaml = PathFinder.find_spec("yaml") is not None
    interpreter_info = {"bytecode": get_bytecode_tag(), "pyyaml": has_pyyaml}
    if arguments.get("bytecode", get_bytecode_tag()) != get_bytecode_tag() or not (has_pyyaml or "pyyaml" in arguments):
        return {RESEND: True, PYTHON: interpreter_info}
    if not has_pyyaml:
        sys.meta_path.insert(0, _MemoryImporter("yaml", arguments["pyyaml"]))
    sys.meta_path.insert(0, _MemoryImporter(PACKAGE, arguments["code"]))
    call_and_capture_errors = importlib.import_module(f"{PACKAGE}._errors").call_and_capture_errors
    handler = getattr(importlib.import_module(f"{PACKAGE}.{arguments['task']}"), arguments["function"])
    return {
        **call_and_capture_errors(handler, json.loads(binascii.a2b_base64(arguments["request"]))),
        PYTHON: interpreter_info,
    }
