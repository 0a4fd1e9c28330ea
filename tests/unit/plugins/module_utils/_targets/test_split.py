"""Split targets: a directory with one file for each context."""

from __future__ import annotations

import os
import shutil

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._fs.files import read_file_identity
from ansible_collections.kubeconfig.kit.plugins.module_utils._targets.expansion import (
    build_split_file_name,
    expand_split_job,
)
from ansible_collections.kubeconfig.kit.plugins.module_utils._targets.job import apply_job, resolve_job_path
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SERVER,
    build_kubeconfig,
    get_fingerprint,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl

WRITE_OPTIONS = {"check_mode": False, "diff": True, "backup": False, "lock_timeout": 0}
ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"


def build_split_bundle(*names, **overrides):
    """Build a bundle in which each context has a source of the same name."""
    return {
        kind: {
            name: {"body": build_kubeconfig(name)[f"{kind}s"][0][kind], "origin": "a test", "source": name, **overrides}
            for name in names
        }
        for kind in ("cluster", "user", "context")
    }


class SplitDirectory:
    def __init__(self, path):
        self.path = path

    def build_job(self, **plan):
        plan = {"managed_by": "team", "prune": True, "on_conflict": "fail", **plan}
        return {"target": {"path": str(self.path), "split": True}, "plan": plan}

    def run_jobs(self, bundle, write_options=None, **plan):
        jobs = expand_split_job(self.build_job(**plan), bundle)
        return [apply_job(job, bundle, {**WRITE_OPTIONS, **(write_options or {})}) for job in jobs]

    def deliver(self, bundle, **plan):
        """Run the jobs, and assert that check mode predicts the results and that a rerun changes nothing."""
        before = self.take_snapshot()
        predicted = self.run_jobs(bundle, {"check_mode": True}, **plan)
        assert self.take_snapshot() == before
        results = self.run_jobs(bundle, **plan)
        assert results == predicted
        after = self.take_snapshot()
        assert not any(result["changed"] for result in self.run_jobs(bundle, **plan))
        assert self.take_snapshot() == after
        return {os.path.basename(result["path"]): result for result in results}

    def take_snapshot(self):
        return {path: path.is_file() and get_fingerprint(path) for path in self.path.parent.rglob("*")}

    def list_names(self):
        return sorted(os.listdir(self.path))

    def __truediv__(self, name):
        return self.path / name


@pytest.fixture(name="split_directory")
def split_directory_fixture(tmp_path):
    return SplitDirectory(tmp_path / "clusters")


def test_context_names_map_to_unique_files_inside_directory(split_directory):
    names = [ARN, "..", "../up", "/etc/x", "a..b", "prod", "Prod", "PROD", "-f", ".x", "~", "$HOME", "é", "a*", "a[1]"]
    names += [
        "x" * 300,
        "x" * 301,
        "x" * 100,
        "prod.yaml",
        "a b",
        "a-b",
        "a/b",
        "a\nb",
        build_split_file_name("Prod")[:-5],
    ]
    bundle = build_split_bundle(*names)
    for name in names:
        bundle["cluster"][name]["body"], bundle["user"][name]["body"] = {"server": SERVER}, {"token": "t"}
    split_directory.deliver(bundle)
    assert os.listdir(split_directory.path.parent) == ["clusters"]
    assert len({name.lower() for name in split_directory.list_names()}) == len(names)
    assert not [name for name in split_directory.list_names() if name[0] in ".-" or ".." in name]
    for name in names:
        kubeconfig = get_kubectl_view(split_directory / build_split_file_name(name))
        assert [list(kubeconfig[section]) for section in ("clusters", "users", "contexts")] == [[name]] * 3
        assert kubeconfig["current-context"] == name
    split_directory.run_jobs(bundle, {"backup": True}, select=[])
    assert [name[-1] for name in split_directory.list_names()] == ["~"] * len(names)


def test_file_names_are_readable_and_stable():
    assert build_split_file_name("kubernetes-admin@prod.eu_1") == "kubernetes-admin@prod.eu_1.yaml"
    assert build_split_file_name(ARN) == "arn-aws-eks-eu-west-1-111122223333-cluster-prod+eaa5a32575ca.yaml"


def test_revocation_deletes_only_file_of_revoked_context(split_directory):
    split_directory.deliver(build_split_bundle("a", "b", "c"))
    before = get_fingerprint(split_directory / "a.yaml")
    run_kubectl(split_directory / "b.yaml", "config", "set-context", "b", "--namespace", "web")
    run_kubectl([split_directory / "c.yaml", split_directory / "a.yaml"], "config", "use-context", "a")
    results = split_directory.deliver(build_split_bundle("a", "b"), select=["a*"])
    assert (split_directory.list_names(), get_fingerprint(split_directory / "a.yaml")) == (["a.yaml"], before)
    assert (results["b.yaml"]["deleted"], results["b.yaml"]["removed"]["users"]) == (True, ["b"])
    [diff] = results["b.yaml"]["diff"]
    assert (diff["after"], "name: b" in diff["before"], "token-of-b" in diff["before"]) == ("", True, False)


def test_deletion_respects_lock_and_creates_backup(split_directory):
    split_directory.deliver(build_split_bundle("a"))
    content = (split_directory / "a.yaml").read_bytes()
    (split_directory / "a.yaml.lock").touch()
    with pytest.raises(KitError, match="held by another program"):
        split_directory.run_jobs(build_split_bundle())
    (split_directory / "a.yaml.lock").unlink()
    [result] = split_directory.run_jobs(build_split_bundle(), {"backup": True})
    assert split_directory.list_names() == [os.path.basename(result["backup_file"])]
    assert (split_directory / split_directory.list_names()[0]).read_bytes() == content


def add_context(path):
    run_kubectl(path, "config", "set-context", "mine", "--namespace", "x")


def add_comment(path):
    path.write_text(f"# ask Ben for the VPN\n{path.read_text()}")


def add_preference(path):
    run_kubectl(path, "config", "set", "preferences.colors", "true")


@pytest.mark.parametrize(
    ("add_user_content", "preserved_text"), [(add_context, "mine"), (add_comment, "VPN"), (add_preference, "colors")]
)
def test_file_with_user_content_loses_only_managed_entries(split_directory, add_user_content, preserved_text):
    split_directory.deliver(build_split_bundle("a"))
    add_user_content(split_directory / "a.yaml")
    split_directory.deliver(build_split_bundle())
    content = (split_directory / "a.yaml").read_text()
    assert (preserved_text in content, "token-of-a" in content, "kubeconfig.kit" in content) == (True, False, False)


def test_foreign_files_are_never_removed(split_directory):
    write_file(split_directory / "a.yaml", build_kubeconfig("a"))
    write_file(split_directory / "empty.yaml", "")
    split_directory.deliver(build_split_bundle("a", "b", "empty"))
    shutil.copy(split_directory / "b.yaml", split_directory / "copy.yaml")
    foreign_files = [
        split_directory / "copy.yaml",
        write_file(split_directory / "own.yaml", build_kubeconfig("own")),
        write_file(split_directory / "broken.yaml", "{["),
    ]
    os.mkfifo(split_directory / "fifo.yaml")
    (split_directory / "folder.yaml").mkdir()
    before = list(map(get_fingerprint, foreign_files))
    assert sorted(split_directory.deliver(build_split_bundle())) == ["a.yaml", "b.yaml", "empty.yaml"]
    assert list(map(get_fingerprint, foreign_files)) == before
    assert [(split_directory / name).exists() for name in ("a.yaml", "b.yaml", "empty.yaml")] == [True, False, True]
    assert not get_kubectl_view(split_directory / "a.yaml")["users"]


def test_credential_is_revoked_after_context_deletion(split_directory):
    split_directory.deliver(build_split_bundle("a"))
    run_kubectl(split_directory / "a.yaml", "config", "delete-context", "a")
    split_directory.deliver(build_split_bundle())
    assert split_directory.list_names() == []


def test_corrupt_managed_file_fails_revocation(split_directory):
    split_directory.deliver(build_split_bundle("a"))
    write_file(split_directory / "a.yaml", (split_directory / "a.yaml").read_text() + "\n{[")
    with pytest.raises(KitError, match=r"a\.yaml"):
        split_directory.run_jobs(build_split_bundle())


def test_symlink_in_directory_is_rejected(split_directory, tmp_path):
    split_directory.deliver(build_split_bundle("a"))
    outside = (split_directory / "a.yaml").rename(tmp_path / "outside")
    (split_directory / "a.yaml").symlink_to(outside)
    before = split_directory.take_snapshot()
    for bundle in (build_split_bundle("a"), build_split_bundle()):
        with pytest.raises(KitError, match="is a symlink"):
            split_directory.run_jobs(bundle)
    assert split_directory.take_snapshot() == before


def test_source_in_directory_is_not_written(split_directory):
    download = write_file(split_directory / "prod.yaml", build_kubeconfig("admin"))
    before = get_fingerprint(download)
    [job] = expand_split_job(split_directory.build_job(), build_split_bundle("prod"))
    job["target"]["source_files"] = [read_file_identity(str(download))]
    with pytest.raises(KitError, match="one of this task's sources"):
        apply_job(job, build_split_bundle("prod"), WRITE_OPTIONS)
    assert get_fingerprint(download) == before


def test_directory_may_be_symlink(split_directory, tmp_path):
    (tmp_path / "real").mkdir()
    split_directory.path.symlink_to("real")
    assert resolve_job_path(split_directory.build_job()) == str(tmp_path / "real")
    split_directory.deliver(build_split_bundle("a"))
    assert os.listdir(tmp_path / "real") == ["a.yaml"]


def test_sets_share_directory(split_directory):
    split_directory.deliver(build_split_bundle("a", "both"))
    split_directory.deliver(build_split_bundle("b", "both"), managed_by="other")
    assert sorted(split_directory.deliver(build_split_bundle())) == ["a.yaml", "both.yaml"]
    assert split_directory.list_names() == ["b.yaml", "both.yaml"]
    split_directory.deliver(build_split_bundle(), managed_by="other", select=[], absent=True)
    assert split_directory.list_names() == []


def test_absent_unknown_set_reports_remaining_contexts(split_directory):
    split_directory.deliver(build_split_bundle("a"))
    assert split_directory.deliver(build_split_bundle(), managed_by="taem", select=[], absent=True)["a.yaml"][
        "left"
    ] == {"team": ["a"]}


def test_unmatched_name_is_reported_without_blocking_revocation(split_directory):
    split_directory.deliver(build_split_bundle("a", "b", "c"))
    _unchanged, listed, glob, _unlisted = split_directory.run_jobs(
        build_split_bundle("a"), select=["a", "b", "x*"], allow_partial=True
    )
    assert split_directory.list_names() == ["a.yaml"]
    assert ("no context 'b'" in listed["msg"], "'x*'" in glob["warnings"][0]) == (True, True)


def test_files_are_retained_without_prune(split_directory):
    split_directory.deliver(build_split_bundle("a", "b"))
    split_directory.deliver(build_split_bundle("a"), prune=False)
    assert split_directory.list_names() == ["a.yaml", "b.yaml"]


@pytest.mark.parametrize("reason", [{"unavailable_source_ids": ["b", "c"]}, {"retained_contexts": ["b"]}])
def test_unavailable_context_retains_file_while_selected(split_directory, reason):
    split_directory.deliver(build_split_bundle("a", "b", "c", "dropped"))
    before = get_fingerprint(split_directory / "b.yaml")
    split_directory.deliver(build_split_bundle("a"), select=["a", "b", "drop*"], **reason)
    assert (split_directory.list_names(), get_fingerprint(split_directory / "b.yaml")) == (["a.yaml", "b.yaml"], before)


def test_user_renamed_context_remains_in_original_file(split_directory):
    split_directory.deliver(build_split_bundle("dev"))
    run_kubectl(split_directory / "dev.yaml", "config", "rename-context", "dev", "d")
    rotated = build_split_bundle("dev")
    rotated["user"]["dev"]["body"] = {"token": "new"}
    split_directory.deliver(rotated)
    kubeconfig = get_kubectl_view(split_directory / "dev.yaml")
    assert (list(kubeconfig["contexts"]), kubeconfig["current-context"], kubeconfig["users"]["dev"]["token"]) == (
        ["d"],
        "d",
        "new",
    )
    split_directory.deliver(build_split_bundle())
    assert split_directory.list_names() == []


def test_source_rename_moves_file(split_directory):
    split_directory.deliver(build_split_bundle("old"))
    run_kubectl(split_directory / "old.yaml", "config", "set-context", "old", "--namespace", "web")
    renamed = build_split_bundle("new", previous_name="old")
    renamed["cluster"]["new"]["body"] = build_split_bundle("old")["cluster"]["old"]["body"]
    assert split_directory.deliver(renamed)["new.yaml"]["moved_from"] == str(split_directory / "old.yaml")
    kubeconfig = get_kubectl_view(split_directory / "new.yaml")
    assert (split_directory.list_names(), list(kubeconfig["users"]), kubeconfig["current-context"]) == (
        ["new.yaml"],
        ["new"],
        "new",
    )
    assert kubeconfig["contexts"]["new"]["namespace"] == "web"
    split_directory.deliver(build_split_bundle())
    assert split_directory.list_names() == []


def test_directory_is_not_created_without_write(split_directory):
    def raise_lookup_error(*_arguments):
        raise LookupError

    assert split_directory.run_jobs(build_split_bundle("a"), select=[]) == []
    [job] = expand_split_job(split_directory.build_job(), build_split_bundle("a"))
    with pytest.raises(LookupError):
        apply_job(job, build_split_bundle("a"), WRITE_OPTIONS, raise_lookup_error)
    assert split_directory.take_snapshot() == {}


def test_missing_account_is_reported_once(split_directory):
    job = {
        **split_directory.build_job(select=[]),
        "target": {"owner": "kit-nobody", "path": "~/clusters", "split": True},
    }
    [job] = expand_split_job(job, build_split_bundle("a"))
    assert resolve_job_path(job) == ""
    assert "does not exist on this host" in apply_job(job, build_split_bundle("a"), WRITE_OPTIONS)["warnings"][0]


def test_invalid_requests_are_rejected(split_directory):
    with pytest.raises(KitError, match="needs a path"):
        expand_split_job({**split_directory.build_job(), "target": {"split": True}}, build_split_bundle("a"))
    with pytest.raises(KitError, match="Remove current_context"):
        split_directory.run_jobs(build_split_bundle("a"), current_context="a")
    with pytest.raises(KitError, match="no context 'b'"):
        split_directory.run_jobs(build_split_bundle("a"), select=["b"])
    write_file(split_directory.path, "")
    with pytest.raises(KitError, match="cannot be listed: Not a directory"):
        split_directory.run_jobs(build_split_bundle("a"))
