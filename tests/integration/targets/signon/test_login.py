"""Login at a real identity provider with the kubeconfig that the role delivered."""

from __future__ import annotations

import json

from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.example_runner import list_code_blocks
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests, is_allowed
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import DELIVER_TASK
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info
from ansible_collections.kubeconfig.kit.tests.support.leaks import find_leaks
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role


@needs_root
def test_example_grants_users_by_sign_on_and_ci_by_token(example_runner, provider, host, prod):
    issuer, published = f"--extra-vars=issuer_url={provider.url}", example_runner.directory / "public" / "kubeconfig"
    example_runner.run("sign-on.yml", issuer)
    ana = json.loads(provider.run_kubectl("ana", published, "auth", "whoami", "-o=json").stdout)["status"]["userInfo"]
    assert (ana["username"], ana["groups"][0]) == ("oidc:ana@example.com", "oidc:web")
    assert provider.is_allowed("ana", published, "create deployments -n=web-shop")
    assert not provider.is_allowed("ana", published, "list pods -n=default")
    assert all(provider.is_allowed(person, published, "list pods -A") for person in ("ben", "cat"))
    assert not provider.is_allowed("carl", published, "list pods -n=web")
    assert [path.stat().st_mode & 0o777 for path in (published, published.parent)] == [0o644, 0o755]
    runner = host.get_kubeconfig_path("runner")
    assert get_user_info(runner)["username"] == "system:serviceaccount:kit-sign-on:ci"
    with prod.record_requests() as requests:
        assert example_runner.run("sign-on.yml", issuer).changed == []
    assert requests and filter_write_requests(requests) == []

    example_runner.edit_file("sign-on.yml", '- {groups: ["oidc:web"]', '# {groups: ["oidc:web"]')
    example_runner.edit_file("sign-on.yml", ' users: ["oidc:cat@example.com"],', "")
    example_runner.run("sign-on.yml", issuer)
    assert not provider.is_allowed("ana", published, "create deployments -n=web-shop")
    assert not provider.is_allowed("cat", published, "list pods -A")
    assert provider.is_allowed("ben", published, "list pods -A")
    assert is_allowed(runner, "create deployments -n=web")


@needs_root
def test_sign_on_guide(example_runner, provider, host, prod):
    [playbook] = example_runner.list_playbooks("docs/sign-on.md")
    issuer, published = f"--extra-vars=issuer_url={provider.url}", example_runner.directory / "public" / "kubeconfig"
    assert list_code_blocks("docs/sign-on.md", "text")[0] in example_runner.run(playbook, issuer, "--check").output
    example_runner.run(playbook, issuer)
    assert published.parent.stat().st_mode & 0o777 == 0o755
    assert provider.is_allowed("ana", published, "create deployments -n=web")

    # Removal from a group applies from the next ID token. Removal of the grant applies immediately.
    arguments = get_kubectl_view(published)["users"]["prod"]["exec"]["args"]
    info = json.dumps({"apiVersion": "client.authentication.k8s.io/v1"})
    token = json.loads(provider.run_kubectl("ana", published, *arguments, KUBERNETES_EXEC_INFO=info).stdout)["status"]
    signed_in = write_file(example_runner.directory / "signed-in", build_kubeconfig("prod", token, prod.cluster))
    provider.set_groups()
    assert not provider.is_allowed("ana", published, "create deployments -n=web")
    assert is_allowed(signed_in, "create deployments -n=web")
    playbook = playbook[: playbook.index("  pre_tasks:")] + playbook[playbook.index("  roles:") :]
    own_files = playbook.replace("path: public/kubeconfig", "owners: [ana, ben]").replace("localhost", "runners")
    example_runner.run(own_files.replace('["oidc:web"]', "[]"), issuer)
    assert provider.is_allowed("cat", host.get_kubeconfig_path("ben"), "list pods -A")
    assert get_user_info(signed_in)
    assert not is_allowed(signed_in, "create deployments -n=web")


def test_login_file_contains_no_secret(controller, provider, prod):
    def create_source(name, **keys):
        cluster = prod.cluster | {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": "MARKER"}]}
        content = build_kubeconfig(name, prod.build_certificate_user("MARKER"), cluster)
        return {"path": str(write_file(controller.directory / name, content)), **keys}

    def run_role(**options):
        distribute = build_role(managed_by="people", sources=sources, grants=grants, targets=targets)
        return controller.run_plays([{"hosts": "localhost", "gather_facts": False, "roles": [distribute]}], **options)

    oidc = {"issuer_url": provider.url, "client_id": "kubernetes", "scopes": ["email", "groups"]}
    cloud = {"exec": {"command": "aws", "args": ["eks", "get-token"]}}
    shared = {"content": build_kubeconfig("lab", {"token": "MARKER"}, prod.cluster), "share": True, "login": cloud}
    sources = [create_source("prod", login={"oidc": oidc}, optional=True), create_source("tokens-only"), shared]
    grants = [{"groups": ["oidc:web"], "people": ["ci"], "contexts": ["prod", "tokens-only"], "role": "view"}]
    published, directory, ana_kubeconfig = (controller.home / name for name in ("published", "split", "ana"))
    targets = [
        {"path": str(published), "login": True},
        {"path": str(directory), "login": True, "split": True},
        {"path": str(ana_kubeconfig), "login": True, "contexts": ["prod"]},
    ]
    assert run_role()[DELIVER_TASK]["run_again_by"] == ""
    users = {name: user.keys() - {"extensions"} for name, user in get_kubectl_view(published)["users"].items()}
    assert users == {"lab": {"exec"}, "prod": {"exec"}}
    assert list(get_kubectl_view(ana_kubeconfig)["contexts"]) == ["prod"]
    assert provider.is_allowed("ana", directory / "prod.yaml", "list pods -A")
    for text in (path.read_text() for path in (published, ana_kubeconfig, *directory.iterdir())):
        assert find_leaks(text) == []
        assert "client-key" not in text

    # An unavailable source retains its context. Selecting a context without a login is an error.
    (controller.directory / "prod").unlink()
    targets.append({"path": str(controller.home / "invalid"), "login": True, "contexts": ["tokens-only"]})
    assert "'tokens-only' has no login" in run_role(fails=True)[DELIVER_TASK]["msg"]
    assert sorted(get_kubectl_view(published)["contexts"]) == ["lab", "prod"]
    assert provider.is_allowed("ana", directory / "prod.yaml", "list pods -A")

    sources, targets = [create_source("prod"), create_source("tokens-only")], targets[:1]
    assert "no source has a login" in run_role(fails=True)[DELIVER_TASK]["msg"]
