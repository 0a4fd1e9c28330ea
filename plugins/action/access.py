from __future__ import annotations

from ..module_utils._errors import KitError
from ..module_utils._kubeconfig.schema import JsonObject
from ..module_utils._specs.argument_specs import ACCESS
from ..module_utils._tasks import access as access_task
from ..module_utils._tasks.access import AccessRequest
from ..plugin_utils._ansible.action import KitAction
from ..plugin_utils._options.entries import build_context_request
from ..plugin_utils._options.grants import parse_module_grants, parse_revocations
from ..plugin_utils._options.validation import validate_read_options

_MODULE_NAME = "kubeconfig.kit.access"


class ActionModule(KitAction):
    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = validate_read_options(arguments, ACCESS, _MODULE_NAME)
        _reject_ambiguous_options(arguments, options)
        request: AccessRequest = {
            **build_context_request(self, options, _MODULE_NAME),
            "managed_by": options["managed_by"],
            # Uses the raw arguments, in which null is still distinguishable from an omitted option.
            "grants": parse_module_grants(arguments["grants"], f"{_MODULE_NAME}: grants")
            if "grants" in arguments
            else [],
            "revoke": parse_revocations(arguments.get("revoke") or [], f"{_MODULE_NAME}: revoke"),
            "prune": options["prune"],
            "is_absent": options["state"] == "absent",
            "check_mode": self.check_mode,
            "diff": self.diff_mode,
        }
        return self.run_function(access_task.run_access, request, [request["target"]])


def _reject_ambiguous_options(arguments: JsonObject, options: JsonObject) -> None:
    if "context" in arguments and not options.get("context"):  # the current context could be another cluster
        raise KitError(
            f"{_MODULE_NAME}: context is empty. Give it a value, or leave it out to use the current context."
        )
    if options["state"] == "absent":
        if "grants" in arguments or "revoke" in arguments:
            raise KitError(
                f"{_MODULE_NAME}: state: absent revokes all access in the set, so it takes no grants or revoke. "
                "To revoke only some, list the grants to retain, with prune: true."
            )
    elif options["prune"] and "grants" not in arguments:
        raise KitError(f"{_MODULE_NAME}: prune removes whatever is not in grants. Give grants too.")
