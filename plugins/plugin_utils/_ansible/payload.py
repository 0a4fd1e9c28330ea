"""Build the module that hosts run and its arguments: the launcher, the packed Python modules and the request.

It is a JSONARGS module, so pipelining, become, async and interpreter discovery work as usual. It does not use
AnsibleModule, which would log its arguments to syslog, mask short secrets inside names, reject Python 3.8 from
ansible-core 2.20, and take most of the task's time to compile.
"""

from __future__ import annotations

import base64
import functools
import json
import marshal
import os
import re
import zlib
from collections.abc import Callable, Container
from importlib import resources
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from ansible.plugins.loader import module_loader

from ...module_utils import _launcher
from ...module_utils._kubeconfig.schema import JsonObject
from .run_store import ensure_run_file

_MODULE_UTILS = os.path.dirname(_launcher.__file__)
_PYYAML_MODULES = ("error", "tokens", "events", "reader", "scanner", "parser")
_IMPORT = r"from (\.+)([\w.]*) import (\([^)]*\)|.*)"
_ANY_IMPORT = re.compile(_IMPORT)
_TOP_LEVEL_IMPORT = re.compile(f"\n{_IMPORT}")
_TYPE_CHECKING = re.compile(r"\nif TYPE_CHECKING:(\n+ .*)+")
_MARSHAL_VERSION = 4  # readable by Python 3.8


def pack_task(task: str, *, compiled: bool) -> str:
    """Pack the module_utils module `task` with its transitive imports.

    Bytecode is larger than source, so the rarely used function-level imports stay source even if `compiled` is set.
    """
    sources = _collect_sources(["_errors", task], _ANY_IMPORT)
    eager_imports = _collect_sources(["_errors", task], _TOP_LEVEL_IMPORT) if compiled else {}
    if "_targets.transaction" in eager_imports:  # it imports the YAML editor lazily, but every write needs it
        eager_imports |= _collect_sources(["_yaml.editor"], _TOP_LEVEL_IMPORT)
    return _pack_modules(_launcher.PACKAGE, _MODULE_UTILS, sources, compiled=eager_imports)


def pack_pyyaml() -> str:
    """Pack the controller's PyYAML parser modules, for hosts without PyYAML."""
    directory = str(resources.files("yaml"))
    return _pack_modules(
        "yaml", directory, {name: _read_source(directory, name) for name in _PYYAML_MODULES}, compiled=()
    )


def _get_module_path(directory: str, name: str) -> str:
    return f"{directory}/{name.replace('.', '/')}.py"


def _read_source(directory: str, name: str) -> str:
    return Path(_get_module_path(directory, name)).read_text(encoding="utf-8")


def _collect_sources(names: list[str], statement: re.Pattern[str]) -> dict[str, str]:
    """Return the sources of `names` and of their transitive imports that match `statement`, by module name."""
    sources: dict[str, str] = {}
    while names:
        name = names.pop()
        if name not in sources:
            sources[name] = _read_source(_MODULE_UTILS, name)
            names += _resolve_imports(name, statement.findall(_TYPE_CHECKING.sub("", sources[name])))
    return sources


def _resolve_imports(importer: str, statements: list[tuple[str, str, str]]) -> list[str]:
    imported = []
    for dots, module, names in statements:
        target = ".".join([*importer.split(".")[: -len(dots)], *filter(None, [module])])
        if os.path.isfile(_get_module_path(_MODULE_UTILS, target)):
            imported.append(target)
        else:  # from a package
            candidates = [f"{target}.{name}" for name in re.findall(r"\w+", names)]
            imported += [name for name in candidates if os.path.isfile(_get_module_path(_MODULE_UTILS, name))]
    return imported


def _pack_modules(package: str, directory: str, sources: dict[str, str], *, compiled: Container[str]) -> str:
    modules: dict[str, str | bytes] = {package: ""}
    for name, source in sources.items():
        full_name = f"{package}.{name}"
        modules[full_name.rpartition(".")[0]] = ""
        if name in compiled:
            modules[full_name] = marshal.dumps(
                _strip_line_tables(SourceFileLoader(full_name, _get_module_path(directory, name)).get_code(full_name))
            )
        else:
            modules[full_name] = source
    return base64.b64encode(zlib.compress(marshal.dumps(modules, _MARSHAL_VERSION))).decode()


def _strip_line_tables(constant: object) -> Any:
    """Remove co_linetable recursively. It is a third of the size, and crash reports use only the function name."""
    if not isinstance(constant, CodeType):
        return constant
    return constant.replace(co_linetable=b"", co_consts=tuple(map(_strip_line_tables, constant.co_consts)))


# Compiles on Python 2.6 and later. The excepthook suppresses the traceback, which would quote the request.
_PROGRAM = """#!/usr/bin/python
import sys
def fail(message):
    sys.stdout.write('\\n{{"changed": false, "failed": true, "msg": "%s"}}\\n' % message)
sys.excepthook = lambda kind, *_: fail("kubeconfig.kit could not run in this host's Python (%s)." % kind.__name__)
if sys.version_info < (3, 8):
    fail("This host's Python is %d.%d and kubeconfig.kit needs 3.8 or later, "
         "so install one and set ansible_python_interpreter to it." % sys.version_info[:2])
    sys.exit(1)
exec({launcher!r})
launch(r'''<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>''')
"""


class HostPython(NamedTuple):
    """The assumed capabilities of a host's Python. The defaults work on every host."""

    is_bytecode_compatible: bool = False
    has_pyyaml: bool = False


@functools.cache
def register_program() -> str:
    """Register the program with Ansible's module loader and return its name. Ansible adds each request in memory."""
    launcher = Path(_launcher.__file__)
    path = ensure_run_file(
        f"{_launcher.PACKAGE}.py", lambda: _PROGRAM.format(launcher=launcher.read_text(encoding="utf-8"))
    )
    module_loader.add_directory(str(path.parent))
    name = f"ansible.legacy.{path.stem}"
    module_loader.find_plugin(name)  # fills the loader's cache, since the search is slow
    return name


def build_module_arguments(function: Callable[[Any], Any], request: Any, python: HostPython) -> dict[str, str]:
    """Payloads are base64-encoded, because Ansible inserts the arguments into the source and then edits that text."""
    task = function.__module__.partition(".module_utils.")[2]
    compiled = python.is_bytecode_compatible
    arguments = {
        "task": task,
        "function": function.__name__,
        "request": base64.b64encode(json.dumps(request).encode()).decode(),
        "code": ensure_run_file(f"{task}-{compiled}", lambda: pack_task(task, compiled=compiled)).read_text(),
    }
    if compiled:
        arguments["bytecode"] = _launcher.get_bytecode_tag()
    if not python.has_pyyaml:
        arguments["pyyaml"] = ensure_run_file("pyyaml", pack_pyyaml).read_text()
    return arguments


def redact_payloads(result: JsonObject) -> JsonObject:
    """Redact the raw output that Ansible returns for invalid JSON. It may contain the request or a partial result."""
    if "module_stdout" not in result:
        return result
    output = f"{result.get('module_stderr', '')}\n{result['module_stdout']}"
    output = re.sub(r'[A-Za-z0-9+/=]{80,}.*|\{\s*".*', "(hidden)", output).strip()
    message = (
        f"{result.get('msg')} The module exited with status {result.get('rc')}, and printed: {output or 'nothing'}"
    )
    return {"changed": False, "failed": True, "msg": message}
