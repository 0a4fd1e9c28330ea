"""The action plugins of the read-only modules: access_info, audit_info and info."""

from __future__ import annotations

import hmac
import time

from ...module_utils._errors import KitError
from ...module_utils._inspect.models import AuditRequest, AuditRow, CheckOptions, InfoRequest
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._specs.argument_specs import ACCESS_INFO, AUDIT_INFO, build_module_options
from ...module_utils._tasks import access_info as access_info_task
from ...module_utils._tasks import audit as audit_task
from ...module_utils._tasks import info as info_task
from .._ansible.action import KitAction
from .._ansible.run_store import derive_run_key
from .._ansible.values import mask_users
from .._options.entries import build_context_request, build_target
from .._options.validation import parse_path, validate_read_options


def build_check_options(options: JsonObject) -> CheckOptions:
    return {
        "now": time.time(),
        "expiry_days": options["expiry_days"],
        "verify": options["verify"],
        "allow_exec": options["allow_exec"],
        "timeout": options["timeout"],
    }


_ACCESS_INFO = "kubeconfig.kit.access_info"


class AccessInfoAction(KitAction):
    _supports_async = False  # an async result would remain on the host with mode 0644

    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = validate_read_options(arguments, ACCESS_INFO, _ACCESS_INFO)
        request = build_context_request(self, options, _ACCESS_INFO)
        return self.run_function(access_info_task.run_access_info, request, [request["target"]])


_AUDIT_INFO = "kubeconfig.kit.audit_info"


class AuditInfoAction(KitAction):
    _supports_async = False  # the result is post-processed here, and would remain on the host with mode 0644

    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = validate_read_options(arguments, AUDIT_INFO, _AUDIT_INFO)
        paths = [parse_path(path, f"{_AUDIT_INFO}: each item of paths") for path in options["paths"]]
        if "" in (*options["owners"], *paths):
            raise KitError(f"{_AUDIT_INFO}: an item of owners or paths is empty. Give it a value, or leave it out.")
        if not options["owners"] and not paths:
            raise KitError(
                f"{_AUDIT_INFO}: owners is empty and there are no paths. For every account, leave owners out."
            )
        request: AuditRequest = {**build_check_options(options), "owners": options["owners"], "paths": paths}
        with self.suppress_connection_output():
            result = self.run_function(audit_task.run_audit, request, [])
        _replace_digests_with_hmacs([*result.get("contexts", ()), *result.get("unused_users", ())])
        return result


def _replace_digests_with_hmacs(rows: list[AuditRow]) -> None:
    """An unkeyed digest would allow brute-forcing a weak secret. The HMACs are comparable only within one run."""
    key = derive_run_key("credential ids")
    for row in rows:
        parts = [credential_id.split(":") for credential_id in row["credential_ids"]]
        row["credential_ids"] = [
            f"{method}:{hmac.digest(key, digest.encode(), 'sha256')[:8].hex()}" for method, digest in parts
        ]


_INFO = "kubeconfig.kit.info"


class InfoAction(KitAction):
    _supports_async = False  # an async result would remain on the host with mode 0644

    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = validate_read_options(arguments, build_module_options("info"), _INFO)
        target = build_target(options, _INFO)
        request: InfoRequest = {
            **build_check_options(options),
            "target": target,
            "select": options.get("select"),
            "reveal": options["reveal"],
        }
        with self.suppress_connection_output():
            result = self.run_function(info_task.run_info, request, [target])
        if "config" in result:
            mask_users([(user["name"], user["user"]) for user in result["config"]["users"]])
            result["_ansible_no_log"] = True
        return result
