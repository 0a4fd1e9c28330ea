"""The action plugins of the cluster, user, context and tidy modules."""

from __future__ import annotations

import time

from ...module_utils._errors import KitError
from ...module_utils._inspect.models import TidyRequest
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._specs.argument_specs import TIDY, build_module_options
from ...module_utils._targets.models import EditRequest
from ...module_utils._tasks import edit as edit_task
from ...module_utils._tasks import tidy as tidy_task
from .._ansible.action import KitAction
from .._ansible.values import mask_users
from .._options.entries import build_edit, build_target
from .._options.validation import format_rejected_value, validate_options


class EntryAction(KitAction):
    kind = ""

    def execute_action(self, arguments: JsonObject) -> JsonObject:
        module_name = f"kubeconfig.kit.{self.kind}"
        options = validate_options(arguments, build_module_options(self.kind), module_name)
        target = build_target(options, module_name)
        edits = [build_edit(self.kind, options)]
        mask_users([(edit["name"], edit["fields"]) for edit in edits])
        request: EditRequest = {**self.build_write_options(options), "target": target, "edits": edits}
        return self.run_function(edit_task.run_edit, request, [target])


_TIDY_MODULE = "kubeconfig.kit.tidy"
_REMOVE_CHOICES = TIDY["remove"]["choices"]


class TidyAction(KitAction):
    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = validate_options(arguments, TIDY, _TIDY_MODULE)
        if "remove" not in options and "matching" not in options:
            raise KitError(
                f"{_TIDY_MODULE}: matching or remove is required. Give matching, or remove: "
                f"[{', '.join(_REMOVE_CHOICES)}]."
            )
        for item in options.get("remove", ()):
            if item not in _REMOVE_CHOICES:
                raise KitError(
                    f"{_TIDY_MODULE}: each item of remove must be one of: {', '.join(_REMOVE_CHOICES)}."
                    + format_rejected_value(item)
                )
        if options["timeout"] < 1:
            raise KitError(
                f"{_TIDY_MODULE}: timeout must be 1 second or more, or a slow server would count as unreachable. "
                f"Got {options['timeout']:g}."
            )
        request: TidyRequest = {
            **self.build_write_options(options),
            "target": build_target(options, _TIDY_MODULE),
            "rules": {
                "remove": options.get("remove", []),
                "matching": options.get("matching", []),
                "keep": options.get("keep", []),
            },
            "now": time.time(),
            "timeout": options["timeout"],
        }
        return self.run_function(tidy_task.run_tidy, request, [request["target"]])
