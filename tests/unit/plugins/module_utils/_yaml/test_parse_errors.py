"""A parse error reports the line and the likely cause, and never quotes the file's content."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._yaml import loader
from ansible_collections.kubeconfig.kit.plugins.module_utils._yaml.document import ParsedKubeconfig
from yaml.scanner import ScannerError

pytestmark = pytest.mark.usefixtures("yaml_parser")

BASE = "apiVersion: v1\nkind: Config\nusers:\n- name: u\n  user:\n    client-key-data: HUSH\n"
JSON = '{\n  "kind": "Config",\n  "users": [{"name": "HUSH"}]\n}'
MANIFEST = "apiVersion: v1\ndata:\n  value: HUSH\nkind: Secret\n"

CAUSES = {
    "heredoc": (f"<<EOT\n{BASE}EOT\n", 1, "Terraform"),
    "named output": (f"kubeconfig = <<-EOT\n{BASE}\nEOT\n", 1, "Terraform"),
    "heredoc's end": (BASE + "EOT\n", 7, "Terraform"),
    "quoted output": ('"' + BASE.replace("\n", "\\n") + '"\n', 1, "-raw"),
    "prompt": ("$ cat HUSH\n" + BASE, 1, "shell prompt precedes the kubeconfig"),
    "long prompt": ("\nana@cp1:~$ cat HUSH\n" + BASE, 2, "shell prompt precedes the kubeconfig"),
    "root's prompt": ("[root@cp1 ~]# cat HUSH\n" + BASE, 1, "shell prompt precedes the kubeconfig"),
    "prompt above JSON": ("PS C:\\> cat HUSH\n" + JSON, 1, "shell prompt precedes the kubeconfig"),
    "prompt below": (BASE + "ana@HUSH:~$ \n", 7, "shell prompt follows the kubeconfig"),
    "ssh disconnect message": (BASE + "Connection to HUSH closed.\n", 7, "follows the kubeconfig"),
    "progress": ("Fetching HUSH... 100%\n" + BASE, 1, "progress line"),
    "progress over a marker": ("Fetching HUSH\n---\n" + BASE, 1, "progress line"),
    "curl progress meter": ("  % Total    % Received\n100  HUSH  100\n" + BASE, 2, "progress line"),
    "sudo": ("[sudo] password for HUSH: \n" + BASE, 1, "sudo prompt"),
    "sudo on line 1": ("[sudo] password for HUSH: " + BASE, 1, "sudo prompt"),
    "su": ("Password: " + BASE, 1, "sudo prompt"),
    "percent alone": (BASE + "%\n", 7, "ends with %"),
    "percent after base64": (BASE[:-1] + "%   \n", 6, "ends with %"),
    "percent after JSON": (JSON + "%", 4, "ends with %"),
    "percent after a mapping": (BASE + "preferences: {}%", 7, "ends with %"),
    "Latin-1": ((BASE + "# HUSH café\n").encode("latin-1"), 7, "Latin-1"),
    "colours": (BASE + "\x1b[0mHUSH\n", 7, "control character"),
    "Secret": (MANIFEST, 4, "Secret's manifest"),
    "Secret as JSON": ('{"data": {"value": "HUSH"}, "kind": "Secret"}', 1, "Secret's manifest"),
    "no-break spaces": ("# a\xa0note\n" + BASE.replace(" ", "\xa0"), 2, "no-break spaces"),
    "no-break indent": (BASE.replace("  ", "\xa0\xa0"), 5, "no-break spaces"),
    "comment in JSON": ("// HUSH\n" + JSON, 1, "Start comments with #"),
    "Windows path": (BASE + '    tokenFile: "C:\\HUSH"\n', 7, "Double each backslash"),
    "fence": (f"```yaml\n{BASE}```\n", 1, "code fence"),
    "conflict": ("kind: Config\n<<<<<<< HUSH\na: 1\n=======\na: 2\n>>>>>>> b\n", 2, "merge conflict"),
    "vault": ("$ANSIBLE_VAULT;1.1;AES256\nHUSH\n", 1, "vault-encrypted"),
    "indentation error": (BASE + "   x: ```\n", 7, "Check the indentation"),
}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(("content", "line", "cause"), CAUSES.values(), ids=CAUSES)
def test_error_reports_line_and_likely_cause(content, line, cause, newline):
    data = content if isinstance(content, bytes) else content.encode()
    with pytest.raises(KitError, match=rf"^file\b.* line {line}\b") as exc_info:
        ParsedKubeconfig(data.replace(b"\n", newline), "file").require_unambiguous()
    assert cause in str(exc_info.value)
    assert "HUSH" not in str(exc_info.value)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (BASE + "---\n" + BASE, 8),
        (BASE + "...\n# next\n" + BASE, 9),
        (JSON + "\n--- {}", 5),
        ("---\n---\n" + BASE, 3),
        ("---\n" + BASE + "---\n# nothing\n...\n", None),
        (BASE + "note: |\n  ---\n  text\n", None),
    ],
)
def test_additional_document_is_reported_unless_empty(content, line):
    parsed = ParsedKubeconfig(content.encode(), "file")
    assert parsed.check_ambiguity() is None
    assert (parsed.check_second_document() or "").partition(":")[0] == (f"file, line {line}" if line else "")


@pytest.mark.parametrize(
    "content",
    [
        "x: " + "[" * 200_000,
        "".join(" " * depth + "x:\n" for depth in range(2000)),
        "a0: &0 [x, x, x, x, x, x, x, x, x]\n"
        + "".join(f"a{level + 1}: &{level + 1} [{f'*{level}, ' * 9}]\n" for level in range(11)),
        f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 100}]",
        "a: &a " + "[" * 90 + "]" * 90 + "\nb: " + "[" * 90 + "*a" + "]" * 90,
    ],
    ids=["depth", "block depth", "alias bomb", "text bomb", "depth through an alias"],
)
def test_input_exceeding_limits_is_rejected(content):
    with pytest.raises(KitError, match="exceeds the limit"):
        ParsedKubeconfig(content.encode(), "file")


@pytest.mark.parametrize("value", ["- x\n", "-\n", "-\tx\n", "k: v\r\n", "k:\r", "x,", "? k\n", '"k":1,'])
def test_value_limit_is_checked_before_parsing(value, monkeypatch):
    monkeypatch.delattr(loader, "read_events")
    with pytest.raises(KitError, match="exceeds the limit of 1,000,000 values"):
        ParsedKubeconfig(value.encode() * 1_000_001, "file")


def test_flow_colon_rejected_by_old_libyaml_uses_python_parser(monkeypatch):
    def raise_old_libyaml_error(_text):
        raise ScannerError(problem="found unexpected ':'")

    library = loader.load_yaml_library()._replace(Parser=raise_old_libyaml_error, rejects_flow_colons=True)
    monkeypatch.setattr(loader, "load_yaml_library", lambda: library)
    assert ParsedKubeconfig(b"x: {server: https://h:6443}", "file").document == {"x": {"server": "https://h:6443"}}
