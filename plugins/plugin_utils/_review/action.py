"""The action behind the review playbook's report."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from typing import cast

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._pki.jwt import format_rfc3339
from ...module_utils._specs.argument_specs import REVIEW
from .._ansible.action import KitAction
from .._ansible.controller_files import resolve_output_path, write_private_file
from .._ansible.role_context import RoleContext
from .._options.validation import validate_options
from .._render.text import format_count, sort_unique
from .analysis import (
    PreviousReview,
    compare_reviews,
    filter_complete_clusters,
    find_everyone_bindings,
    find_expiring_access,
    find_orphaned_tokens,
    read_previous_review,
    unset_ungranted_roles,
)
from .collect import read_clusters, read_inventory_spec
from .models import FORMAT_VERSION, PLAYBOOK_NAME, Review
from .output import format_review_report, render_review_csv, render_review_page

_RENDERERS_BY_SUFFIX: dict[str, Callable[[Review, int], str]] = {
    ".html": render_review_page,
    ".csv": lambda review, _days: render_review_csv(review),
    ".json": lambda review, _days: json.dumps(review) + "\n",
}
_FAILURE_NOUNS = {
    "drift": ("case of drift", "cases of drift"),
    "changes": ("change", "changes"),
    "everyone": ("role bound to everyone", "roles bound to everyone"),
    "left_tokens": ("token of a host or export that is gone", "tokens of hosts or exports that are gone"),
}


class ReviewAction(KitAction):
    _supports_async = False
    _requires_connection = False

    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = _parse_options(arguments)
        previous = read_previous_review(resolve_output_path(options["since"])) if "since" in options else None
        review = self._build_review(options, previous)
        self.display_lines(format_review_report(review))
        paths = list(map(resolve_output_path, options["output"]))
        for path in paths:
            if not self.check_mode:
                write_private_file(path, _RENDERERS_BY_SUFFIX[_get_suffix(path)](review, options["expiry_days"]))
            self.display_lines([f"The review {'would be' if self.check_mode else 'is'} in {path}"])
        result = {"changed": bool(paths), "paths": paths}
        if failures := _list_failures(review, options["fail_on"]):
            return {**result, "failed": True, "msg": f"{' '.join(failures)} The details are listed above."}
        return result

    def _build_review(self, options: JsonObject, previous: PreviousReview | None) -> Review:
        store = RoleContext(self.variables).open_store()
        inventory = read_inventory_spec(map(str, self.variables["ansible_play_hosts_all"]), store)
        clusters, read_errors = read_clusters(inventory.host_options, store, self.files, options["timeout"])
        now = time.time()
        for cluster in clusters:
            unset_ungranted_roles(cluster, inventory.sets, now)
        observed_sets = {set_info["name"] for cluster in clusters for set_info in cluster["sets"]}
        unknown_sets = sort_unique(observed_sets.difference(inventory.sets, options["known_sets"]))
        complete = filter_complete_clusters(clusters, read_errors)
        changes, drift = compare_reviews(complete, previous, unknown_sets)
        return {
            "format": FORMAT_VERSION,
            "time": format_rfc3339(now),
            "not_read": inventory.read_errors + read_errors,
            "passed_over": inventory.non_issuer_labels,
            "unknown_sets": unknown_sets,
            "since": previous.time if previous else "",
            "not_compared": sort_unique({cluster["name"] for cluster in complete} ^ set(previous.clusters))
            if previous
            else [],
            "changes": changes,
            "drift": drift,
            "everyone": find_everyone_bindings(clusters),
            "left_tokens": find_orphaned_tokens(
                clusters, inventory.sets, set(self.variables["groups"]["all"]) | {"localhost"}
            ),
            "ending": find_expiring_access(clusters, now, options["expiry_days"]),
            "clusters": clusters,
        }


def _parse_options(arguments: JsonObject) -> JsonObject:
    """Errors name the playbook's variables."""
    spec = {f"review_{name}": option for name, option in REVIEW.items()}
    validated = validate_options({f"review_{name}": value for name, value in arguments.items()}, spec, PLAYBOOK_NAME)
    options = {name.removeprefix("review_"): value for name, value in validated.items()}
    for path in options["output"]:
        if _get_suffix(path) not in _RENDERERS_BY_SUFFIX:
            raise KitError(
                f"{PLAYBOOK_NAME}: review_output: {path!r} must end in one of: {', '.join(_RENDERERS_BY_SUFFIX)}."
            )
    for name in options["fail_on"]:
        if name not in _FAILURE_NOUNS:
            raise KitError(
                f"{PLAYBOOK_NAME}: review_fail_on has no choice {name!r}. Its choices are: {', '.join(_FAILURE_NOUNS)}."
            )
    if "changes" in options["fail_on"] and "since" not in options:
        raise KitError(f"{PLAYBOOK_NAME}: review_fail_on has changes, which needs an earlier review. Set review_since.")
    if (
        options["fail_on"]
        and "since" in options
        and resolve_output_path(options["since"]) in map(resolve_output_path, options["output"])
    ):
        raise KitError(
            f"{PLAYBOOK_NAME}: review_output would replace review_since, so the next run "
            "would accept what this one fails "
            "on. Write to another file."
        )
    return options


def _get_suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _list_failures(review: Review, fail_on: list[str]) -> list[str]:
    failures = []
    if review["not_read"]:
        failures.append(
            f"The review is incomplete: {format_count(len(review['not_read']), 'cluster')} could not be read."
        )
    for name in fail_on:
        if findings := cast(JsonObject, review)[name]:
            failures.append(f"The review found {format_count(len(findings), *_FAILURE_NOUNS[name])}.")
    if "changes" in fail_on and review["not_compared"]:
        failures.append("The two reviews are not of the same clusters.")
    return failures
