"""Preload in Ansible's main process what every forked worker would otherwise load again."""

from __future__ import annotations

import contextlib
import functools

from ansible.module_utils.common.json import Direction, get_module_decoder, get_module_encoder
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import connection_loader, lookup_loader
from ansible.template import Templar, trust_as_template

from ...module_utils._kubeconfig.paths import is_likely_content
from ...module_utils._yaml.document import ParsedKubeconfig
from .payload import register_program
from .run_store import EncryptedRunStore

_SAMPLE_KUBECONFIG = (
    b"users:\n- name: a\n  user:\n    token: 0ld\n"  # the token starts with a digit, as base64 often does
)


@functools.cache
def warm_up() -> None:
    """Preload for every action. The sample edit imports the YAML editor and compiles its common patterns."""
    register_program()
    is_likely_content("")
    ParsedKubeconfig(_SAMPLE_KUBECONFIG, "").apply_document(
        {"users": [{"name": "a", "user": {"token": "1", "as": "b"}}]}
    )
    connection_loader.get("local", PlayContext())


def warm_up_role() -> None:
    for name in ("ssh", "ansible.builtin.ssh"):  # delegated tasks use the FQCN, and each name loads separately
        connection_loader.get(name, PlayContext())
    get_module_encoder("legacy", Direction.CONTROLLER_TO_MODULE)
    get_module_decoder("legacy", Direction.MODULE_TO_CONTROLLER)
    with contextlib.suppress(ImportError):  # ansible-test imports plugins without cryptography
        EncryptedRunStore("")  # initializes the cryptography library
    lookup_loader.get("kubeconfig.kit._claim_sources")
    Templar().template(trust_as_template("{{ unset | default(omit) is defined }}"))
