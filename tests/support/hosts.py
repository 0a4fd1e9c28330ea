"""Managed hosts behind a real sshd on loopback.

As root, each host gets private overlays of /etc and /var, so its Unix users and home directories are isolated from
the machine. Otherwise, a host is the current user with a temporary home directory.
"""

from __future__ import annotations

import contextlib
import getpass
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .documents import write_file
from .processes import is_listening, reserve_port, run_server

IS_ROOT = os.geteuid() == 0
OLD_PYTHON = "python3.8"
ACCOUNTS = {"root": 0, "sshd": 990, "deploy": 2000, "ana": 2001, "ben": 2002, "carl": 2003, "runner": 2004}


def find_program(name):
    path = shutil.which(name)
    if not path:
        raise RuntimeError(f"{name} is not on PATH; run the tests with make")
    return Path(path)


def find_old_python():
    """Return the path of a Python 3.8 without PyYAML."""
    interpreter = find_program(OLD_PYTHON)
    probe = "import importlib.util, sys; sys.exit(importlib.util.find_spec('yaml') is not None)"
    if subprocess.run([interpreter, "-c", probe], check=False).returncode:
        raise RuntimeError(f"{interpreter} has PyYAML; run the tests with make")
    return interpreter


def get_owner_and_mode(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


class Host:
    def __init__(self, directory, address):
        self.directory = directory
        self.address = address
        self.port = reserve_port(address)
        self.root = Path("/")
        self.home = "/var/home/root" if IS_ROOT else str(directory / "home")
        self.variables = {
            "ansible_host": address,
            "ansible_port": self.port,
            "ansible_user": getpass.getuser(),
            "ansible_ssh_private_key_file": str(directory / "key"),
            "ansible_ssh_common_args": "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null",
            "ansible_python_interpreter": sys.executable,
        }
        if not IS_ROOT:
            self.variables["ansible_remote_tmp"] = f"{self.home}/.ansible/tmp"
            self.variables["ansible_ssh_use_tty"] = False  # sshd needs root to allocate a TTY

    @property
    def without_pyyaml(self):
        python = f"/var/python/bin/{OLD_PYTHON}" if IS_ROOT else str(find_old_python())
        return {**self.variables, "ansible_python_interpreter": python}

    @property
    def unprivileged(self):
        """Host variables that log in as deploy, who may su to root."""
        return {**self.without_pyyaml, "ansible_user": "deploy", "ansible_become_method": "su"}

    def configure_root_squash(self):
        """Return host variables for a root without file capabilities, as on an NFS mount with root_squash."""
        dropped_capabilities = "-chown,-dac_override,-dac_read_search,-fowner,-fsetid"
        python = self.without_pyyaml["ansible_python_interpreter"]
        options = f"--bounding-set={dropped_capabilities} --inh-caps={dropped_capabilities}"
        script = f'#!/bin/sh\nexec setpriv {options} {python} "$@"\n'
        write_file(self.resolve_path("/var/squashed/python"), script).chmod(0o755)
        return {**self.variables, "ansible_python_interpreter": "/var/squashed/python"}

    def resolve_path(self, host_path):
        """Return the path through which the test process accesses `host_path`."""
        return self.root / host_path.replace("~", self.home, 1).lstrip("/")

    def build_target(self, person, **options):
        """Return a target with `owner` when running as root, and otherwise with a `path` specific to `person`."""
        return {"owner": person, **options} if IS_ROOT else {"path": f"~/{person}/.kube/config", **options}

    def get_kubeconfig_path(self, person):
        return self.resolve_path(f"/var/home/{person}/.kube/config" if IS_ROOT else f"~/{person}/.kube/config")

    def chown_home(self, person):
        """Make `person` the owner of their home directory, recursively."""
        home = self.get_kubeconfig_path(person).parents[1]
        for path in [home, *home.rglob("*")] if IS_ROOT else ():
            os.chown(path, ACCOUNTS[person], ACCOUNTS[person], follow_symlinks=False)


@contextlib.contextmanager
def run_host(directory, address="127.0.0.1", environment=None):
    host = Host(directory, address)
    (directory / "home").mkdir(parents=True)
    for key in ("key", "host_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / key], check=True)
    environment = {**({} if IS_ROOT else {"HOME": host.home}), "LANG": "C.UTF-8", **(environment or {})}
    settings = {
        "ListenAddress": f"{address}:{host.port}",
        "HostKey": directory / "host_key",
        "AuthorizedKeysFile": "/etc/test_key.pub" if IS_ROOT else directory / "key.pub",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "PermitUserRC": "no",
        "StrictModes": "no",
        "PidFile": "none",
        "MaxStartups": "200",
        "PerSourcePenalties": "no",
        "Subsystem": "sftp internal-sftp",
        "SetEnv": " ".join(f"{name}={value}" for name, value in environment.items()),
    }
    config = write_file(directory / "sshd_config", "".join(f"{name} {value}\n" for name, value in settings.items()))
    command = [str(find_program("sshd")), "-D", "-e", "-f", str(config)]
    if IS_ROOT:
        script = f"{_prepare_overlays(directory)}\nexec {shlex.join(command)}"
        command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", script]
    with run_server(command, directory / "sshd.log", lambda: is_listening(address, host.port)) as process:
        if IS_ROOT:
            host.root = Path(f"/proc/{process.pid}/root")
        yield host


def _prepare_overlays(directory):
    """Create the overlay directories, and return the shell commands that mount them."""
    files = {
        "passwd": "".join(f"{name}:x:{uid}:{uid}::/var/home/{name}:/bin/sh\n" for name, uid in ACCOUNTS.items()),
        "group": "".join(f"{name}:x:{uid}:\n" for name, uid in ACCOUNTS.items()) + "ops:x:3000:ana\n",
        "shadow": "".join(f"{name}:*:20000:0:99999:7:::\n" for name in ACCOUNTS),
        "pam.d/su": "auth sufficient pam_rootok.so\nauth sufficient pam_wheel.so trust use_uid group=deploy\n"
        "auth required pam_deny.so\naccount required pam_permit.so\nsession required pam_permit.so\n",
        "test_key.pub": (directory / "key.pub").read_text(),
    }
    for name, content in files.items():
        write_file(directory / "etc" / name, content).chmod(0o644)
    for name, uid in ACCOUNTS.items():
        (directory / "var" / "home" / name).mkdir(0o700, parents=True)
        os.chown(directory / "var" / "home" / name, uid, uid)
    for name in ("var/empty", "var/python", "etc-work", "var-work"):
        (directory / name).mkdir()
    for name in ("etc", "etc/pam.d", "var", "var/home", "var/empty"):
        (directory / name).chmod(0o755)
    mounts = [
        [
            "-t",
            "overlay",
            "overlay",
            "-o",
            f"lowerdir=/{mount_point},upperdir={directory}/{mount_point},workdir={directory}/{mount_point}-work",
            f"/{mount_point}",
        ]
        for mount_point in ("etc", "var")
    ]
    mounts.append(["--bind", "-o", "ro", str(find_old_python().parents[1]), "/var/python"])
    return "\n".join(shlex.join(["mount", *arguments]) for arguments in mounts)
