"""The current code must accept what release 3.0.0 stored, and store the same. Nothing here imports from plugins/."""

from __future__ import annotations

import contextlib
import json

import pytest
import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import SAMPLES, get_fingerprint
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.release_fixtures import Deployment

PER_TOKEN_ANNOTATIONS = ("kubeconfig.kit/expires", "kubeconfig.kit/replaces")


@pytest.fixture(name="module_deployment", scope="module")
def module_deployment_fixture(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Deployment(SAMPLES / "release-3.0.0", tmp_path_factory.mktemp("upgrade"), stack)


@pytest.fixture(name="deployment")
def deployment_fixture(module_deployment):
    module_deployment.load_fixtures()
    return module_deployment


def get_fingerprints(deployment):
    return {name: get_fingerprint(path) for name, path in deployment.list_files().items()}


def list_exports_run(deployment):
    return sorted((deployment.controller.directory / "commands.log").read_text().split())


def list_token_metadata(deployment):
    """The labels and annotations of each token Secret, without those that differ between two issuances."""
    token_metadata = []
    for item in deployment.list_objects():
        metadata = item["metadata"]
        if item["kind"] == "Secret" and metadata["namespace"].startswith("kit-"):
            fields = metadata["labels"] | metadata["annotations"]
            token_metadata.append({key: value for key, value in fields.items() if key not in PER_TOKEN_ANNOTATIONS})
    return sorted(token_metadata, key=lambda fields: json.dumps(fields, sort_keys=True))


@pytest.mark.parametrize("playbook", ["files.yml", "grants.yml"])
def test_rerun_changes_nothing(deployment, playbook):
    expected = get_fingerprints(deployment)
    with deployment.server.record_requests() as requests:
        run = deployment.run_playbook(playbook)
    assert list_exports_run(deployment) == []
    assert requests
    assert filter_write_requests(requests) == []
    assert get_fingerprints(deployment) == expected
    assert run.changed == []


def test_recorded_tokens_authenticate(deployment):
    user = get_user_info(
        deployment.host.resolve_path("~/.kube/config"), "--context=prod", **deployment.proxy_environment
    )
    assert user["username"] == "system:serviceaccount:kit-platform:ana"


def test_review_since_reports_no_drift(deployment):
    since = deployment.controller.directory / "since.json"
    since.write_text(deployment.read_fixture("review.json"))
    review = deployment.run_review(review_since=str(since), review_fail_on=["drift", "changes", "left_tokens"])
    assert [review[key] for key in ("drift", "changes", "not_compared", "not_read")] == [[]] * 4
    assert review.keys() >= json.loads(since.read_text()).keys()


def test_reissued_tokens_and_plan_have_the_recorded_format(deployment):
    """A rerun does not read every annotation. For example, only a revocation or a split target reads `target`."""
    expected = list_token_metadata(deployment)
    for item in yaml.safe_load(deployment.read_fixture("cluster-objects.yaml"))["items"]:
        if item["kind"] == "Namespace" and (name := item["metadata"]["name"]).startswith("kit-"):
            run_kubectl(deployment.server.admin, "delete", "--raw", f"/api/v1/namespaces/{name}/secrets")
    deployment.run_playbook("grants.yml")
    assert list_exports_run(deployment) == ["client-key", "no-secret", "signed-token", "static-token"]
    assert list_token_metadata(deployment) == expected
    plan, recorded_plan = (deployment.controller.directory / "plan.md").read_text(), deployment.read_fixture("plan.md")
    assert plan != recorded_plan
    assert plan.splitlines()[0] == recorded_plan.splitlines()[0]


def test_recorded_tokens_have_the_long_lifetime(deployment):
    """With the default lifetime, a renewal would fail the other tests 45 days after the recording."""
    lifetimes = {int(fields["kubeconfig.kit/lifetime"]) for fields in list_token_metadata(deployment)}
    assert lifetimes == {49000 * 86400}
