"""The action behind the audit playbook's report."""

from __future__ import annotations

import time

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._specs.argument_specs import REPORT
from .._ansible.action import KitAction
from .._ansible.controller_files import resolve_output_path, write_private_file
from .._options.validation import validate_options
from .aggregate import AuditAggregate
from .output import Scope, format_audit_report, render_audit_page

_PLAYBOOK_NAME = "kubeconfig.kit.audit"


class ReportAction(KitAction):
    """The audit playbook's last task: one report from what audit_info registered on every host."""

    _supports_async = False
    _requires_connection = False

    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = validate_options(arguments, REPORT, _PLAYBOOK_NAME)
        hostvars = self.variables["hostvars"]
        hosts = map(str, self.variables["ansible_play_hosts_all"])
        results = {host: hostvars.raw_get(host).get(options["variable"]) or {} for host in hosts}
        audit = AuditAggregate(results, time.time(), options["expiry_days"])
        self.display_lines(format_audit_report(audit))
        if not audit.audited:
            raise KitError("No host could be audited. The reasons are listed above.")
        if not options.get("html"):
            return {"changed": False}
        path = resolve_output_path(options["html"])
        if not self.check_mode:
            write_private_file(path, render_audit_page(audit, Scope(options["owners"], options["paths"])))
        self.display_lines([f"The page {'would be' if self.check_mode else 'is'} in {path}"])
        return {"changed": True, "path": path}
