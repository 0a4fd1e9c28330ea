from __future__ import annotations

from ..plugin_utils._ansible.plugin_loader import load_action_class

ActionModule = load_action_class("_actions.edit", "TidyAction")
