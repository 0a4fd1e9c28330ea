from __future__ import annotations

import multiprocessing
import os
import signal
import time

import pytest
from ansible import constants
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.run_store import EncryptedRunStore

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")  # pytest-xdist's thread


@pytest.fixture(name="run_store")
def run_store_fixture(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    return EncryptedRunStore("scope")


def start_forks(count, function):
    forks = [multiprocessing.get_context("fork").Process(target=function) for _number in range(count)]
    for fork in forks:
        fork.start()
    return forks


def test_store_is_encrypted_per_run_and_scope(run_store, tmp_path, monkeypatch):
    run_store.put("SECRET name", {"token": "SECRET"})
    [file] = tmp_path.glob("*/*")
    assert b"SECRET" not in file.read_bytes() + file.name.encode()
    assert (run_store.get("SECRET name"), EncryptedRunStore("other").get("SECRET name")) == ({"token": "SECRET"}, None)
    monkeypatch.setattr(multiprocessing.current_process(), "authkey", b"the key of another run")
    assert EncryptedRunStore("scope").get("SECRET name") is None


def test_compute_and_claim_run_in_single_fork(run_store, tmp_path):
    def log_event(event):
        with (tmp_path / "log").open("a") as log:
            log.write(f"{event} ")
        time.sleep(0.05)
        return event

    def run_worker():
        run_store.get_or_compute("value", lambda: log_event("computed"))
        if run_store.claim("reading"):
            run_store.put("reading", log_event("claimed"))
        log_event(run_store.wait_for("reading").upper())

    for fork in start_forks(6, run_worker):
        fork.join()
    assert sorted((tmp_path / "log").read_text().split()) == ["CLAIMED"] * 6 + ["claimed", "computed"]


def test_killed_fork_does_not_block_waiters(run_store):
    def claim_and_crash():
        run_store.claim("reading")
        run_store.get_or_compute("value", lambda: os.kill(os.getpid(), signal.SIGKILL))

    [fork] = start_forks(1, claim_and_crash)
    fork.join()
    assert (run_store.is_claimed("reading"), run_store.wait_for("reading")) == (True, None)
    assert run_store.get_or_compute("value", lambda: "again") == "again"
