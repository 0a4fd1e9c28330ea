from __future__ import annotations

import atexit

from ..plugin_utils._ansible.plugin_loader import import_cached, load_action_class

import_cached("_ansible.preload").warm_up_role()
# Runs only in Ansible's main process, not in workers, and before Ansible removes the run's temporary directory.
atexit.register(import_cached("_distribute.plan_file").finish_plans)
ActionModule = load_action_class("_distribute.gather_action", "GatherAction")
