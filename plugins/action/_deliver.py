from __future__ import annotations

from ..plugin_utils._ansible.plugin_loader import action_class

ActionModule = action_class("_distribute.deliver_action", "DeliverAction")
