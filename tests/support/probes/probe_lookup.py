"""A lookup that reports the task details that it reads through ansible-core's private API."""

from __future__ import annotations

import multiprocessing

from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **_options):
        worker = vars(multiprocessing.current_process())
        task_details = {
            "host": worker["_host"].name,
            "task": worker["_task"].name,
            "import": worker["_task"].get_first_parent_include()._uuid,
            "play": worker["_task"].get_play()._uuid,
            "directory": self._loader.get_basedir(),
            "templated": self._templar.template(variables["sum"]),
        }
        return [task_details]
