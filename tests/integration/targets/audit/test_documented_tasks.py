"""The example tasks in docs/reference/audit.md and docs/reference/tidy.md, run on a host over SSH."""

from __future__ import annotations

import re

import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, SERVER, build_document, write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.hosts import ACCOUNTS, run_host
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority


def load_documented_yaml(page):
    [block] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "reference" / page).read_text(), re.S)
    return yaml.safe_load(block)


@needs_root
def test_audit_fails_until_admin_certificate_is_removed(controller):
    users = {"kind-admin": Authority().build_certificate_user("admin"), "kind-dev": {"token": "t"}}
    contexts = {name: {"cluster": "c", "user": name} for name in users}
    [tidy] = load_documented_yaml("tidy.md")
    tidy["kubeconfig.kit.tidy"]["owner"] = "ana"
    with run_host(controller.directory / "host") as host:
        controller.hosts, controller.groups = {"ws": host.variables}, {"workstations": ["ws"]}
        path = write_file(
            host.get_kubeconfig_path("ana"), build_document({"c": {"server": SERVER}}, users, contexts, "kind-dev")
        )
        host.chown_home("ana")
        controller.run_plays(load_documented_yaml("audit.md"), fails=True)
        controller.run_tasks([{**tidy, "async": 60, "poll": 1}], hosts="ws", environ={"ANSIBLE_PIPELINING": "0"})
        assert list(get_kubectl_view(path)["users"]) == ["kind-dev"]
        assert [file.stat().st_uid for file in path.parent.iterdir()] == [ACCOUNTS["ana"]] * 2  # includes the backup
        controller.run_plays(load_documented_yaml("audit.md"), fails=True)  # the backup still contains the certificate
        next(path.parent.glob("*~")).unlink()
        controller.run_plays(load_documented_yaml("audit.md"))
