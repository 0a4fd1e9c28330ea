"""File permissions, locks, symlinks and I/O errors."""

from __future__ import annotations

import ctypes
import itertools
import os
import resource
import signal
import struct
import subprocess
import sys
import threading
import time
import traceback

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import SERVER, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")  # pytest-xdist's thread

UNPRIVILEGED_ID = 65534
ACL = "system.posix_acl_access"
IO_CALLS = {"open", "flock", "read", "write", "flush", "fchown", "fchmod", "fsync", "replace", "unlink", "close"}


def get_mode(path):
    return path.stat().st_mode & 0o7777


def run_in_child(function):
    """Run `function` in a forked process and return its exit code, which is negative for a signal."""
    pid = os.fork()
    if not pid:
        code = 1
        try:
            function()
            code = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_new_files_and_directories_are_private_under_any_umask(plugin_runner):
    before = os.umask(0)
    try:
        plugin_runner.assert_changes(
            "user", name="u", token="t", path=str(plugin_runner.directory / "a" / "b" / "config")
        )
    finally:
        os.umask(before)
    assert [get_mode(plugin_runner.directory / path) for path in ("a", "a/b", "a/b/config")] == [0o700, 0o700, 0o600]


def test_existing_mode_is_preserved_until_secret_is_added(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a")).chmod(0o664)
    plugin_runner.assert_changes("cluster", name="c", server=SERVER)
    assert get_mode(plugin_runner.path) == 0o664
    plugin_runner.assert_changes("user", name="a", token="rotated")
    assert get_mode(plugin_runner.path) == 0o600
    assert "mode 0644" in plugin_runner.assert_changes("user", name="a", mode="0644")["diff"][0]["after"]
    plugin_runner.assert_changes("user", name="a", token="again", mode=0o644)
    assert get_mode(plugin_runner.path) == 0o644


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o666, 0o600), (0o640, 0o640), (0o660, 0o660)])
def test_new_secret_restricts_only_world_accessible_file(plugin_runner, before, after):
    write_file(plugin_runner.path, build_kubeconfig("a")).chmod(before)
    plugin_runner.assert_changes("user", name="a", token="rotated")
    assert get_mode(plugin_runner.path) == after


def build_acl(mask, other_bits):
    """Build the xattr value that Linux stores after `setfacl -m u:nobody:r`."""
    entries = [(0x01, 6, -1), (0x02, 4, UNPRIVILEGED_ID), (0x04, 0, -1), (0x10, mask, -1), (0x20, other_bits, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.parametrize(("other_bits", "after"), [(0, build_acl(4, 0)), (4, build_acl(0, 0))])
def test_acl_is_preserved_without_exposing_new_secret(plugin_runner, monkeypatch, other_bits, after):
    os.setxattr(write_file(plugin_runner.path, build_kubeconfig("a")), ACL, build_acl(4, other_bits))
    modes, fchmod = [], os.fchmod
    monkeypatch.setattr(os, "fchmod", lambda file, bits: (modes.append(os.fstat(file).st_mode), fchmod(file, bits)))
    plugin_runner.assert_changes("user", name="a", token="rotated")
    assert os.getxattr(plugin_runner.path, ACL) == after
    assert [file_mode & 0o007 for file_mode in modes] == [0]


def test_default_acl_is_not_applied_to_existing_file(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a")).chmod(0o640)
    os.setxattr(plugin_runner.path.parent, "system.posix_acl_default", build_acl(4, 4))
    plugin_runner.assert_changes("user", name="a", token="rotated")
    assert (ACL in os.listxattr(plugin_runner.path), get_mode(plugin_runner.path)) == (False, 0o640)


def test_file_created_concurrently_with_directory_is_preserved(plugin_runner, monkeypatch):
    mkdir = os.mkdir

    def write_concurrently_on_mkdir(*_arguments):
        monkeypatch.setattr(os, "mkdir", mkdir)
        write_file(plugin_runner.path, build_kubeconfig("early"))

    monkeypatch.setattr(os, "mkdir", write_concurrently_on_mkdir)
    plugin_runner.assert_succeeds("cluster", name="c", server=SERVER)
    assert sorted(plugin_runner.get_kubectl_view()["clusters"]) == ["c", "early"]


def test_backup_is_private_and_created_only_on_change(plugin_runner):
    original = write_file(plugin_runner.path, build_kubeconfig("a")).read_text()
    plugin_runner.path.chmod(0o644)
    result = plugin_runner.assert_changes("cluster", name="c", server=SERVER, backup=True)
    [backup] = plugin_runner.path.parent.glob("config.*~")
    assert (result["backup_file"], backup.read_text(), get_mode(backup)) == (str(backup), original, 0o600)


def test_dangling_symlink_is_preserved(plugin_runner):
    plugin_runner.path.parent.mkdir()
    plugin_runner.path.symlink_to("../dotfiles/kube/config")
    plugin_runner.assert_changes("cluster", name="c", server=SERVER)
    assert plugin_runner.path.is_symlink()
    assert list(get_kubectl_view(plugin_runner.directory / "home/dotfiles/kube/config")["clusters"]) == ["c"]


@pytest.mark.parametrize("lock_mode", [0o000, 0o600, 0o644])
def test_foreign_lock_blocks_until_release_or_timeout(plugin_runner, lock_mode):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    lock = plugin_runner.path.with_suffix(".lock")
    lock.touch(lock_mode)
    result = plugin_runner.run("cluster", name="c", server=SERVER, lock_timeout=0.1)
    assert f"{lock} is held by another program" in result["msg"]

    def finish_like_kubectl():
        time.sleep(0.2)
        write_file(plugin_runner.path, build_kubeconfig("late"))
        lock.unlink()

    writer = threading.Thread(target=finish_like_kubectl)
    writer.start()
    plugin_runner.assert_succeeds("cluster", name="c", server=SERVER)
    writer.join()
    assert sorted(plugin_runner.get_kubectl_view()["clusters"]) == ["c", "late"]


def test_lock_blocks_kubectl_during_write(plugin_runner, monkeypatch):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    attempts, replace = [], os.replace

    def replace_after_kubectl_tried(*paths):
        attempts.append(run_kubectl(plugin_runner.path, "config", "set-cluster", "k", check=False).stderr)
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_after_kubectl_tried)
    plugin_runner.assert_succeeds("cluster", name="c", server=SERVER)
    assert "config.lock: file exists" in attempts[0]


def test_concurrent_write_without_lock_is_not_overwritten(plugin_runner, monkeypatch):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    monkeypatch.setattr(os, "fsync", lambda _descriptor: write_file(plugin_runner.path, build_kubeconfig("edited")))
    assert "ignores its lock" in plugin_runner.run("cluster", name="c", server=SERVER)["msg"]
    assert list(plugin_runner.get_kubectl_view()["clusters"]) == ["edited"]


def test_sigkill_at_any_step_leaves_complete_private_file(plugin_runner):
    arguments = {"name": "a", "token": "rotated", "backup": True, "lock_timeout": 0}
    old = write_file(plugin_runner.path, build_kubeconfig("a")).read_bytes()
    plugin_runner.assert_succeeds("user", **arguments)
    new = plugin_runner.path.read_bytes()

    def write_until_killed(step):
        calls = itertools.count()

        def count_system_calls(_frame, event, function):
            if event == "c_return" and function.__name__ in IO_CALLS and next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        os.umask(0)
        sys.setprofile(count_system_calls)
        plugin_runner.assert_succeeds("user", **arguments)

    outcomes = set()
    for step in itertools.count():
        plugin_runner.path.write_bytes(old)
        code = run_in_child(lambda step=step: write_until_killed(step))
        outcomes.add((plugin_runner.path.read_bytes(), plugin_runner.path.with_suffix(".lock").exists()))
        assert all(get_mode(path) & 0o077 == 0 for path in plugin_runner.path.parent.iterdir())
        plugin_runner.assert_succeeds("user", **arguments)
        assert [path.name for path in plugin_runner.path.parent.iterdir() if not path.name.endswith("~")] == ["config"]
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert outcomes >= {(old, True), (new, True), (new, False)}
    assert {content for content, _locked in outcomes} == {old, new}
    assert {path.read_bytes() for path in plugin_runner.path.parent.glob("*~")} == {old}


def test_file_size_limit_preserves_old_file(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a"))

    def write_oversized_file():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        assert "ulimit -f" in plugin_runner.assert_fails("user", name="big", token="x" * 10_000)

    assert run_in_child(write_oversized_file) == 0


def test_read_only_directory_fails_only_on_change(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    if os.geteuid() == 0:  # root ignores modes, so make it act as the directory's owner
        for path in (plugin_runner.path, plugin_runner.path.parent):
            os.chown(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
        make_ancestors_searchable(plugin_runner.path)
    plugin_runner.path.parent.chmod(0o500)
    plugin_runner.assert_unchanged("user", name="a", token="token-of-a")
    assert "cannot be written: Permission denied" in plugin_runner.assert_fails("user", name="a", token="new")


def make_ancestors_searchable(path):
    for directory in path.parents:
        if "pytest" in str(directory):
            directory.chmod(get_mode(directory) | 0o011)


def test_special_and_oversized_files_are_rejected_immediately(plugin_runner):
    os.mkfifo(plugin_runner.directory / "fifo")
    (plugin_runner.directory / "device").symlink_to("/dev/zero")
    with (plugin_runner.directory / "huge").open("wb") as stream:
        stream.truncate(2**40)

    def assert_special_files_rejected():
        signal.alarm(20)
        with open("/proc/self/statm", encoding="ascii") as sizes:
            limit_bytes = int(sizes.read().split()[0]) * resource.getpagesize() + 100 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (limit_bytes, limit_bytes))
        for name, expected_message in (
            ("fifo", "a FIFO"),
            ("device", "a device"),
            ("huge", "64 MiB"),
            ("home", "a directory"),
        ):
            path = str(plugin_runner.directory / name)
            assert expected_message in plugin_runner.run("cluster", name="c", server=SERVER, path=path)["msg"]
            assert expected_message in plugin_runner.run("config", sources=[{"path": path}])["msg"]
            assert expected_message in plugin_runner.run("info", path=path)["msg"]

    assert run_in_child(assert_special_files_rejected) == 0
    (plugin_runner.directory / "huge").unlink()


def test_extended_attributes_are_preserved(plugin_runner):
    os.setxattr(write_file(plugin_runner.path, build_kubeconfig("a")), "user.note", b"kept")
    plugin_runner.assert_changes("cluster", name="c", server=SERVER)
    assert os.getxattr(plugin_runner.path, "user.note") == b"kept"


@needs_root
def test_selinux_label_is_preserved_on_file_and_backup(plugin_runner):
    label = b"unconfined_u:object_r:user_tmp_t:s0\0"
    os.setxattr(write_file(plugin_runner.path, build_kubeconfig("a")), "security.selinux", label)
    backup = plugin_runner.assert_changes("cluster", name="c", server=SERVER, backup=True)["backup_file"]
    assert os.getxattr(plugin_runner.path, "security.selinux") == os.getxattr(backup, "security.selinux") == label


def mount_in_private_namespace(*commands):
    clone_newns = 0x20000
    assert ctypes.CDLL(None).unshare(clone_newns) == 0  # Python 3.11 has no os.unshare
    for command in (["--make-rprivate", "/"], *commands):
        subprocess.run(["mount", *map(str, command)], check=True)


@needs_root
def test_full_disk_preserves_old_file(plugin_runner):
    plugin_runner.path.parent.mkdir()

    def fill_then_write():
        mount_in_private_namespace(["-t", "tmpfs", "-o", "size=16k", "tmpfs", plugin_runner.path.parent])
        write_file(plugin_runner.path, build_kubeconfig("a"))
        assert "Free some space" in plugin_runner.assert_fails("user", name="big", token="x" * 20_000, backup=True)

    assert run_in_child(fill_then_write) == 0


@needs_root
def test_bind_mounted_file_fails_with_hint(plugin_runner):
    outside = write_file(plugin_runner.directory / "outside", build_kubeconfig("a"))
    write_file(plugin_runner.path, "")

    def mount_then_write():
        mount_in_private_namespace(["--bind", outside, plugin_runner.path])
        assert "mount its directory instead" in plugin_runner.assert_fails("user", name="a", token="new")

    assert run_in_child(mount_then_write) == 0
