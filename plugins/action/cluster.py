from __future__ import annotations

from ..plugin_utils._ansible.cached_import import action_class


class ActionModule(action_class("_actions.entry", "EntryAction")):  # type: ignore[misc]
    kind = "cluster"
