from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.plugin_loader import import_cached


class FilterModule:
    def filters(self) -> dict[str, Any]:
        filters = import_cached("_filters")
        return {name: getattr(filters, name) for name in ("parse", "render", "merge", "select", "rename", "redact")}
