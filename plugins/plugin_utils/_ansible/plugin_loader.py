"""Imports the collection's private code with Python's bytecode cache.

Ansible's own loader compiles every file each time, and it loads lookups and filters anew in every task.
The modules keep their usual names, so each is imported only once.
"""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType

_PLUGINS_PACKAGE = __name__.partition(".plugin_utils.")[0]
_PRIVATE_PREFIXES = (f"{_PLUGINS_PACKAGE}.module_utils.", f"{_PLUGINS_PACKAGE}.plugin_utils.")


class _CachingFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, _target: ModuleType | None = None) -> ModuleSpec | None:
        if not (path and name.startswith(_PRIVATE_PREFIXES)):
            return None
        source = os.path.join(path[0], f"{name.rpartition('.')[2]}.py")
        return spec_from_file_location(name, source) if os.path.isfile(source) else None


def use_bytecode_cache() -> None:
    """Install the caching finder in this process, so that it also applies to later function-level imports."""
    if _CachingFinder not in sys.meta_path:
        sys.meta_path.insert(0, _CachingFinder)


def import_cached(name: str) -> ModuleType:
    """Import the plugin_utils module `name`."""
    use_bytecode_cache()
    return importlib.import_module(f"{_PLUGINS_PACKAGE}.plugin_utils.{name}")


def load_action_class(module: str, name: str) -> type:
    """Import an action class and preload its dependencies. Ansible does this once, before it forks the workers."""
    import_cached("_ansible.preload").warm_up()
    action: type = getattr(import_cached(module), name)
    sys.meta_path.remove(_CachingFinder)  # restore the main process's import behaviour
    gc.freeze()  # a worker's garbage collector would trigger copy-on-write for every page that it scans
    return action
