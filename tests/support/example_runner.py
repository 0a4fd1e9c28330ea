"""Runs the examples and the docs' playbooks unmodified, on their own inventories. Only host addresses are overridden.

A test uses the fixture `example_runner`, and also `example_env` if the playbook needs other hosts or a cluster.
"""

from __future__ import annotations

import getpass
import re
import shlex
import shutil
import textwrap

from .documents import ROOT, write_file

EXAMPLES = ROOT / "examples"
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md", "roles/**/*.md")
    for path in ROOT.glob(pattern)
)
_PLAY_PATTERN = re.compile(r"^(- |  )(hosts|(ansible\.builtin\.)?import_playbook):", re.M)
_EXAMPLE_PATH_PATTERN = re.compile(r"# (examples/\S+)\n")
_SSH_ENVIRONMENT = {
    "ANSIBLE_REMOTE_USER": getpass.getuser(),
    "ANSIBLE_SSH_COMMON_ARGS": "-F /dev/null -o ProxyCommand=false",  # no DNS lookup for a host without an address
}


def list_code_blocks(page, language="yaml"):
    blocks = re.findall(rf"^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text(), re.S | re.M)
    return list(map(textwrap.dedent, blocks))


def find_example_blocks(page):
    """Return the blocks that start with a comment such as `# examples/tidy.yml`, by path. Tests run the file itself."""
    return {match[1]: block for block in list_code_blocks(page) if (match := _EXAMPLE_PATH_PATTERN.match(block))}


def list_playbook_blocks(page):
    return [
        block
        for block in list_code_blocks(page)
        if _PLAY_PATTERN.search(block) and not _EXAMPLE_PATH_PATTERN.match(block)
    ]


class ExampleRunner:
    """`directory` is a copy of examples/. A test edits it only as the docs instruct the reader."""

    def __init__(self, controller):
        self.controller = controller
        self.directory = shutil.copytree(EXAMPLES, controller.directory / "examples")
        self.host_variables = {"localhost": {"ansible_remote_tmp": str(controller.directory / "tmp")}}
        self.pending_snippets = set()

    def list_playbooks(self, page):
        """Return the playbooks in `page`. The test fails unless it runs each of them unmodified."""
        playbooks = list_playbook_blocks(page)
        self.pending_snippets.update(playbooks)
        return playbooks

    def list_commands(self, page):
        """Return the `ansible-playbook -i` commands in `page`. The test fails unless each goes to `run_command`."""
        lines = "".join(list_code_blocks(page, "sh")).replace("\\\n", "").splitlines()
        commands = [line for line in lines if line.startswith("ansible-playbook -i ")]
        self.pending_snippets.update(commands)
        return commands

    def run_command(self, command, directory="", **options):
        """`directory` is the subdirectory of examples/ that contains the inventory of `command`."""
        self.pending_snippets.discard(command)
        _program, _flag, inventory, *arguments = shlex.split(command, comments=True)
        return self.run(*arguments, inventory=self.directory / directory / inventory, **options)

    def run(self, playbook, *arguments, inventory="hosts.yml", may_warn=False, environ=None, **options):
        """`playbook` is a file in examples/, a playbook of the collection, or a playbook's text."""
        if "\n" in playbook:
            playbook = self.save_playbook("from-the-docs.yml", playbook)
        elif (self.directory / playbook).is_file():
            playbook = self.directory / playbook
        inventory = self.directory / inventory
        # Written as host_vars, so that only the inventory defines hosts and groups.
        for host, variables in self.host_variables.items():
            write_file(
                (inventory if inventory.is_dir() else inventory.parent) / "host_vars" / host / "address.yml", variables
            )
        run = self.controller.run_playbook(
            playbook, *arguments, inventory=inventory, environ=_SSH_ENVIRONMENT | (environ or {}), **options
        )
        # Ignore the role's loopback warning, because all test addresses are on loopback.
        warnings = [line for line in run.output.splitlines() if "WARNING" in line and "loopback server" not in line]
        assert may_warn or warnings == []
        return run

    def save_playbook(self, name, playbook):
        """Write `playbook` to the file `name`, which the test must then run."""
        self.pending_snippets.discard(playbook)
        return write_file(self.directory / name, playbook)

    def edit_file(self, name, old_text, new_text):
        path = self.directory / name
        assert old_text in path.read_text()
        write_file(path, path.read_text().replace(old_text, new_text))
