"""A real OpenID provider, the API server flags that trust it, and kubectl with OIDC authentication."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

from .documents import write_file
from .hosts import find_program
from .kubectl import parse_can_i, run_kubectl
from .pki import Authority
from .processes import is_listening, reserve_port, run_server

_PROGRAM_DIRECTORY = Path(__file__).parent / "sign_on"


class IdentityProvider:
    def __init__(self, directory):
        self.directory = directory
        self.port = reserve_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = Authority("provider-ca")
        script = f'#!/bin/sh\nexec {sys.executable} -I {_PROGRAM_DIRECTORY / "oidc_login.py"} "$@"\n'
        write_file(directory / "bin" / "kubectl-oidc_login", script).chmod(0o755)
        self._environment = {
            "PATH": os.pathsep.join([str(directory / "bin"), os.environ["PATH"]]),
            "PROVIDER_CA": str(write_file(directory / "ca.crt", self.authority.certificate)),
        }

    def set_groups(self, **groups_by_person):
        write_file(self.directory / "groups.json", groups_by_person)

    def build_api_server_flags(self, configuration):
        """Point the AuthenticationConfiguration `configuration` at this provider, and return the flags that load it."""
        configuration["jwt"][0]["issuer"] |= {"url": self.url, "certificateAuthority": self.authority.certificate}
        return {"authentication-config": write_file(self.directory / "authentication.json", configuration)}

    def run_kubectl(self, person, path, *arguments, **options):
        return run_kubectl(path, *arguments, SIGN_IN_AS=person, **self._environment, **options)

    def is_allowed(self, person, path, request):
        """Whether the API server authorizes `request` for `person`. A failed login raises."""
        return parse_can_i(self.run_kubectl(person, path, "auth", "can-i", *request.split(), check=False))


@contextlib.contextmanager
def run_identity_provider(directory):
    provider = IdentityProvider(directory)
    for suffix, content in zip(("crt", "key"), provider.authority.issue_server_certificate(), strict=True):
        write_file(directory / f"server.{suffix}", content)
    provider.set_groups()
    command = [
        find_program("node"),
        _PROGRAM_DIRECTORY / "provider.mjs",
        _find_npm_directory(),
        str(provider.port),
        directory,
    ]
    with run_server(command, directory / "provider.log", lambda: is_listening("127.0.0.1", provider.port)):
        yield provider


def _find_npm_directory():
    for directory in map(Path, os.get_exec_path()):
        if directory.name == ".bin" and (directory.parent / "oidc-provider").is_dir():
            return directory.parents[1]
    raise RuntimeError("No node_modules/.bin with oidc-provider is on PATH; run the tests with make")
