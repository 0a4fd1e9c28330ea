# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

"""The documentation is in credentials.yml, because Ansible would parse inline documentation again in every task."""

from __future__ import annotations

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible.plugin_loader import import_cached


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        variables = variables or {}
        arguments = {"allow_exec": self._templar.template(variables.get("kubeconfig_allow_exec", False)), **kwargs}
        return list(import_cached("_lookup.lookup").run_lookup(terms, arguments, self._loader, variables))
