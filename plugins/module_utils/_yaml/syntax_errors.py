"""Messages for unparsable files, with the line and likely cause. The text is never quoted: it may be a secret."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._limits import MAX_DEPTH
from .diagnostics import TRAILING_PERCENT
from .text import get_line_number

_HINTS_BY_PATTERN = {
    rb"\A\s*\$ANSIBLE_VAULT": "it is vault-encrypted, which works only for files on the controller",
    rb"^ *```\w*\r?$": "it is a Markdown code fence. Remove the fences",
    rb"^[ \t]*(?://|/\*) ": "it is a // or /* comment, which kubectl rejects. Start comments with #",
    rb"^<<<<<<< ": "it starts a merge conflict. Resolve that",
    rb"^(?:\w+ = )?<<-?EO[TF]\r?$|^EO[TF]\r?$": (
        "it is a <<EOT or EOT marker, as Terraform prints. Remove the markers, or use terraform output -raw"
    ),
    rb'\A"[^\n"]*\\n': "it is all one quoted text, as Terraform and jq print. Use terraform output -raw or jq -r",
    rb"^(?:\[sudo\b|Password:)": "it has a sudo prompt. Remove that, or read the file with become",
}
_FIRST_LINE = rb"^[\"']?(?:apiVersion|kind|clusters|contexts|users|current-context|preferences)[\"']?:|^\{"
_NOT_YAML = rb"^(?![\s#%]|---|- |[\w\"'-]+:(?:\s|$)|[}\]])."
_PROMPT = rb"(?:[$%#>]|\xe2\x9d\xaf|\xe2\x9e\x9c)(?: |$)"
_NO_BREAK_SPACE = rb"^[^#\n]*\xc2\xa0"
_CONTROL = rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x84\x86-\x9f]|\xef\xbf[\xbe\xbf]"


class SyntaxHint(NamedTuple):
    line: int
    message: str


def find_syntax_hint(text: bytes, failed_line: int = 0) -> SyntaxHint | None:
    """Detect common artifacts of copying a kubeconfig from a terminal, a web page or another tool."""
    for pattern, message in _HINTS_BY_PATTERN.items():
        if match := re.search(pattern, text, re.MULTILINE):
            return SyntaxHint(get_line_number(text, match.start()), message)
    if match := re.search(rb'\bkind"?: *"?Secret\b', text):
        return SyntaxHint(get_line_number(text, match.start()), _format_manifest_hint(text))
    if hint := _detect_surrounding_text(text, failed_line):
        return hint
    if b"\xc2\xa0" in text and (match := re.search(_NO_BREAK_SPACE, text, re.MULTILINE)):
        message = "it has no-break spaces, as text from a web page does. Replace them with plain spaces"
        return SyntaxHint(get_line_number(text, match.start()), message)
    return None


def _format_manifest_hint(text: bytes) -> str:
    def has_key(key: bytes) -> bool:
        return bool(re.search(rb'(?m)(?:^[ -]*|[{,] *)"?' + key + rb'"?:', text))

    start = "it is a Secret's manifest. A source can read that Secret from its cluster, with secret"
    if has_key(rb"items"):
        return "it is a list of Secrets. A source can read them from their cluster, with secret and a glob for the name"
    if re.search(rb'argocd.argoproj.io/secret-type"?: *"?cluster', text):
        return f"{start}. It is in Argo CD's form, so it holds no kubeconfig to take out"
    if has_key(rb"stringData"):
        return f"{start}. Or give what is under stringData, which is plain text, as content"
    return f"{start}. Or take the kubeconfig from under data and decode it, as with the b64decode filter"


def format_dialect_error(label: str, text: bytes, line: int, reason: str) -> str:
    """For valid YAML that kubectl rejects, such as a shell prompt in brackets."""
    hint = find_syntax_hint(text, line)
    return f"{label}, line {line}: {hint.message if hint and hint.line == line else reason}."


def format_syntax_error(label: str, text: bytes, error: Exception) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{label} {_describe_character_error(text)}."
    line = mark.line + 1
    reason = str(getattr(error, "problem", ""))
    if "escape" in reason:
        return (
            f"{label} has an escape that kubectl rejects at line {line}, such as a Windows path or a surrogate pair "
            "in double quotes. Double each backslash that is meant as one, and write other characters as they are."
        )
    if "nesting depth" in reason:  # libyaml looked further ahead than the loader had read
        return f"{label} exceeds the limit of {MAX_DEPTH} levels at line {line}. Simplify the file."
    if hint := find_syntax_hint(text, line):
        return f"{label} is not valid YAML at line {hint.line}: {hint.message}."
    has_tab = b"\t" in b"".join(text.splitlines()[mark.line : line])
    suggestion = "Use spaces instead of the tab" if has_tab else "Check the indentation and quotes there and above"
    return f"{label} is not valid YAML at line {line}, column {mark.column + 1}. {suggestion}."


def _detect_surrounding_text(text: bytes, failed_line: int) -> SyntaxHint | None:
    """Detect an extraneous line above or below the kubeconfig, if `failed_line` is near it."""
    first = re.search(_FIRST_LINE, text, re.MULTILINE)
    if not first:
        return None
    not_yaml = re.compile(_NOT_YAML, re.MULTILINE)
    if failed_line <= get_line_number(text, first.start()):
        extra_text = not_yaml.search(text, 0, first.start()) or re.compile(rb"(?m)^ *[^\s#%-]").search(
            text, 0, first.start()
        )
        if extra_text and (failed_line or not_yaml.match(text, extra_text.start())):
            description = _describe_extra_text(
                text[extra_text.start() : first.start()], "a tool's message or progress line"
            )
            return SyntaxHint(
                get_line_number(text, extra_text.start()), f"{description} precedes the kubeconfig. Remove it"
            )
    end = len(text.rstrip())
    start = text.rfind(b"\n", 0, end) + 1
    line = get_line_number(text, start)
    if failed_line < line:
        return None
    if text[start:end].strip(b" }") == b"%" or text.endswith((b"}%", b"]%", b'"%'), 0, end):
        return SyntaxHint(line, TRAILING_PERCENT)
    if start > first.start() and not_yaml.match(text, start) and not re.match(rb"[\w-]+:", text[start:end]):
        return SyntaxHint(
            line, f"{_describe_extra_text(text[start:end], 'other text')} follows the kubeconfig. Remove it"
        )
    return None


def _describe_extra_text(lines: bytes, default: str) -> str:
    line = re.sub(rb"\d%", b"", lines.partition(b"\n")[0])
    return "a shell prompt" if re.search(_PROMPT, line) else default


def _describe_character_error(text: bytes) -> str:
    try:
        text.decode()
    except UnicodeDecodeError as error:
        return (
            f"is not UTF-8 text at line {get_line_number(text, error.start)}, as when an "
            "accented letter was saved in Latin-1 "
            "or Windows-1252. Save the file as UTF-8"
        )
    if control := re.search(_CONTROL, text):
        return (
            f"has a control character at line {get_line_number(text, control.start())}, as "
            "from a terminal's colours or from "
            "UTF-16 with no byte order mark. Save the file as UTF-8 without them"
        )
    return "holds an escape or a !!binary value that is not valid. Correct it"
