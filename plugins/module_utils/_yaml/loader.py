"""Parse the first YAML document into plain data as kubectl does, within the input limits.

This is the only module that imports PyYAML. It uses the event parser, from libyaml if available.
"""

from __future__ import annotations

import binascii
import functools
import gc
import itertools
import re
from typing import Any, NamedTuple, NoReturn

from .._errors import KitError
from .._kubeconfig.schema import JsonObject
from .._limits import MAX_BYTES, MAX_DEPTH, MAX_MIB, MAX_VALUES
from .text import NOT_FINITE, EncodedText, ParseResult, resolve_scalar


class YamlLibrary(NamedTuple):
    events: Any
    Error: type[Exception]
    Parser: type
    rejects_flow_colons: bool = False  # as in {server: https://host:6443}, which the Python parser accepts


@functools.lru_cache(maxsize=None)
def load_yaml_library() -> YamlLibrary:
    try:
        from yaml import error, events
    except (ImportError, SyntaxError):
        raise KitError(
            "PyYAML cannot be imported on this host, nor can the controller's copy. "
            "Install it for the host's Python (the package is often python3-yaml)."
        ) from None
    try:
        from yaml import cyaml
    except ImportError:
        return YamlLibrary(events, error.YAMLError, build_python_parser())
    return YamlLibrary(
        events, error.YAMLError, cyaml.CBaseLoader, _is_rejected(cyaml.CBaseLoader, error.YAMLError, b"[a:b]")
    )


def _is_rejected(parser: type, error: type[Exception], text: bytes) -> bool:
    """libyaml 0.1, which RHEL 8 has, rejects some YAML that kubectl reads."""
    try:
        parser(text).raw_parse()
    except error:
        return True
    return False


@functools.lru_cache(maxsize=None)
def build_python_parser() -> type:
    """PyYAML's Python parser, extended to accept the tabs that libyaml and kubectl accept."""
    from yaml import parser, reader, scanner, tokens

    # A word, and then perhaps a key's colon or the next line's indentation.
    word_pattern = re.compile(r"([\w+/=.-]*)(:[ \n]|\n( *)[\w-])?", re.ASCII)
    whitespace_pattern = re.compile(r"[ \t]*")

    class Parser(reader.Reader, scanner.Scanner, parser.Parser):
        buffer: str
        allow_simple_key: bool

        def __init__(self, data: bytes) -> None:
            reader.Reader.__init__(self, data)
            scanner.Scanner.__init__(self)
            parser.Parser.__init__(self)

        def need_more_tokens(self) -> Any:
            # Called ten times for each token, and mostly with no key pending.
            return super().need_more_tokens() if self.possible_simple_keys else not (self.done or self.tokens)

        def check_token(self, *kinds: Any) -> Any:
            if self.tokens and kinds and not self.possible_simple_keys:
                return isinstance(self.tokens[0], kinds)
            return super().check_token(*kinds)

        def scan_to_next_token(self) -> None:
            super().scan_to_next_token()
            while self.peek() == "\t" and (self.flow_level or not self.allow_simple_key):
                self.forward()
                super().scan_to_next_token()

        def scan_plain_spaces(self, indent: int, start_mark: Any) -> Any:
            whitespace = whitespace_pattern.match(self.buffer, self.pointer)
            if whitespace and "\t" in whitespace.group():
                self.forward(len(whitespace.group()))
                if self.peek() not in "\r\n":
                    return [whitespace.group()]
            return super().scan_plain_spaces(indent, start_mark)

        def scan_plain(self) -> Any:
            # Most scalars are one word, often of base64, and PyYAML would walk it one character at a time.
            match: Any = word_pattern.match(self.buffer, self.pointer)
            word, ending, indentation = match.groups("")
            is_complete = word and ending and not self.flow_level and len(indentation) <= self.indent
            head = word if is_complete else word[:-1]
            start = self.get_mark()
            self.pointer += len(head)
            self.index += len(head)
            self.column += len(head)
            if is_complete:
                self.allow_simple_key = False
                return tokens.ScalarToken(word, True, start, self.get_mark())
            token = super().scan_plain()
            token.value, token.start_mark = head + token.value, start
            return token

    return Parser


_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = {_TAG + name for name in ("null", "bool", "int", "float")}
_INCOMPLETE = object()  # an anchor whose value is still being read
_LINE_BREAK = rb"\r\n|\r|\n|\xc2\x85|\xe2\x80[\xa8\xa9]"
_FALSE_INDENT = "-?[\xa0\u2000-\u200b\u202f\u3000\ufeff]"


class _DialectError(Exception):
    """Valid YAML that kubectl rejects. The arguments are the line number and the reason."""


def read_events(text: bytes, label: str, shape: Any) -> ParseResult:
    yaml = load_yaml_library()
    try:
        try:
            return _Builder(yaml.Parser(text), text, label).read(shape)
        except yaml.Error as error:
            if not (yaml.rejects_flow_colons and getattr(error, "problem", "") == "found unexpected ':'"):
                raise
        return _Builder(build_python_parser()(text), text, label).read(shape)
    except (_DialectError, yaml.Error, ValueError, OverflowError) as error:
        from .syntax_errors import format_dialect_error, format_syntax_error

        if isinstance(error, _DialectError):
            raise KitError(format_dialect_error(label, text, *error.args)) from None
        # PyYAML's own message quotes the line, which may be a secret.
        raise KitError(format_syntax_error(label, text, error)) from None


class _Builder:
    def __init__(self, parser: Any, text: bytes, label: str) -> None:
        self._get_event = parser.get_event
        self._result = ParseResult(text)
        self._label = label
        self._events = load_yaml_library().events
        self._end_mark: Any = None  # the mark after the last node
        self._anchors: JsonObject = {}
        self._remaining_values = MAX_VALUES
        self._remaining_bytes = MAX_BYTES - len(text)

    def read(self, shape: Any) -> ParseResult:
        """Like kubectl, this never parses what follows the first node."""
        self._get_event()
        event = self._get_event()
        if not isinstance(event, self._events.DocumentStartEvent):
            return self._result
        if event.version not in (None, (1, 1)):
            self._raise_dialect_error(event, "kubectl accepts no %YAML version but 1.1. Remove that line")
        event = self._get_event()
        self._result.value = self._read_node(event, shape, 0)
        self._result.start, self._result.end = self._get_offset(event.start_mark), self._get_offset(self._end_mark)
        return self._result

    def _get_offset(self, mark: Any) -> int:
        """From the line and column, since the parsers disagree on what a mark's index counts."""
        text, start = self._result.text, 0
        if mark.line:
            pattern = b"\n" if text.isascii() and b"\r" not in text else _LINE_BREAK  # the first is much faster
            line_break = next(itertools.islice(re.finditer(pattern, text), mark.line - 1, None), None)
            start = line_break.end() if line_break else len(text)
        before = text[start : start + 4 * mark.column].decode(errors="ignore")[: mark.column]
        return start + len(before.encode())

    def _raise_dialect_error(self, event: Any, reason: str) -> NoReturn:
        raise _DialectError(event.start_mark.line + 1, reason)

    def _raise_limit_error(self, event: Any) -> NoReturn:
        raise KitError(
            f"{self._label}, line {event.start_mark.line + 1}: with aliases expanded, it exceeds the limit of "
            f"{MAX_VALUES:,} values, {MAX_DEPTH} levels or {MAX_MIB} MiB. Split or simplify the file."
        )

    def _read_node(self, event: Any, shape: Any, depth: int) -> Any:
        self._remaining_values -= 1
        if self._remaining_values < 0 or depth > MAX_DEPTH:
            self._raise_limit_error(event)
        kind, anchor = type(event), event.anchor
        if kind is self._events.ScalarEvent:
            self._end_mark = event.end_mark
            value = self._read_scalar(event, shape)
        elif kind is self._events.AliasEvent:
            if self._anchors.get(anchor, _INCOMPLETE) is _INCOMPLETE:
                self._raise_dialect_error(
                    event, "an alias has no anchor before it, or holds itself. Quote text that starts with *"
                )
            self._end_mark = event.end_mark
            return self._expand_alias(event, self._anchors[anchor], depth)
        else:
            if anchor:
                self._anchors[anchor] = _INCOMPLETE
            read = self._read_mapping if kind is self._events.MappingStartEvent else self._read_sequence
            value = read(shape, depth + 1)
        if anchor:
            self._anchors[anchor] = value
        return value

    def _read_scalar(self, event: Any, shape: Any) -> Any:
        text = event.value
        if event.tag is None:
            if event.style:
                return text
        elif event.tag == _TAG + "binary":
            return binascii.a2b_base64(text).decode(errors="replace")
        elif event.tag not in _TYPED_TAGS:
            return text
        value = resolve_scalar(text)
        if value is text or value is None:
            return value
        if shape is str:
            self._result.unquoted_lines.append(event.start_mark.line + 1)
            return text
        if value is NOT_FINITE:
            self._raise_dialect_error(event, "kubectl accepts neither .inf nor .nan. Put the value in quotes")
        return value

    def _read_mapping(self, shape: Any, depth: int) -> JsonObject:
        shapes = shape if isinstance(shape, dict) else {}
        other_shape = shapes.get("*")
        result: JsonObject = {}
        has_merge_key = False
        next_event, read_node, end_event_type = self._get_event, self._read_node, self._events.MappingEndEvent
        while not isinstance(event := next_event(), end_event_type):
            self._remaining_values += 1  # keys do not count toward the limit
            key = read_node(event, None, depth)
            if not isinstance(key, str):
                key = self._format_key(event, key)
            elif not (key.isascii() or getattr(event, "style", None)) and re.match(_FALSE_INDENT, key):
                self._result.false_indent_lines.append(event.start_mark.line + 1)
            if key == "<<" and (getattr(event, "implicit", (False,))[0] or getattr(event, "tag", "") == _TAG + "merge"):
                self._merge_mappings(event, result, read_node(next_event(), shape, depth))
                has_merge_key = True
                continue
            value = read_node(next_event(), shapes.get(key, other_shape), depth)
            if depth == 1 and not has_merge_key and result.get(key) not in (value, None, []):
                self._result.repeated_lines.append(event.start_mark.line + 1)
            result[key] = value
        self._end_mark = event.end_mark
        return result

    def _read_sequence(self, shape: Any, depth: int) -> list[Any]:
        item_shape = shape[0] if isinstance(shape, list) else None
        result = []
        while not isinstance(event := self._get_event(), self._events.SequenceEndEvent):
            result.append(self._read_node(event, item_shape, depth))
        self._end_mark = event.end_mark
        return result

    def _format_key(self, event: Any, key: Any) -> str:
        """kubectl converts YAML to JSON, where every key is a string."""
        if not isinstance(key, (int, float)):
            self._raise_dialect_error(
                event, "a key is null, a list or a mapping. Put it in quotes, and fill in any {{ template }}"
            )
        return format(key, ".7g") if isinstance(key, float) else str(key).lower()

    def _merge_mappings(self, event: Any, result: JsonObject, merged: Any) -> None:
        """Unlike in the YAML standard, merged keys override those that came before them."""
        for mapping in reversed(merged) if isinstance(merged, list) else [merged]:
            if not isinstance(mapping, dict):
                self._raise_dialect_error(
                    event, "<< takes a mapping or a list of mappings. Put it in quotes if it is a key"
                )
            result.update(mapping)

    def _expand_alias(self, event: Any, value: Any, depth: int) -> Any:
        """Copy an anchor's value, and count the copy toward the limits."""
        self._remaining_values -= 1
        self._remaining_bytes -= len(value) if isinstance(value, str) else 0
        if self._remaining_values < 0 or self._remaining_bytes < 0 or depth > MAX_DEPTH:
            self._raise_limit_error(event)
        if isinstance(value, dict):
            self._remaining_bytes -= sum(map(len, value))
            return {key: self._expand_alias(event, item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._expand_alias(event, item, depth + 1) for item in value]
        return value


_NON_INDICATOR_BYTES = bytes(range(256)).translate(None, b":-?,[{")  # every value but the first follows an indicator


class YamlReader:
    """`shape` identifies the string fields."""

    def __init__(self, data: bytes, label: str, shape: Any = None) -> None:
        if len(data) > MAX_BYTES:
            raise KitError(f"{label} is larger than {MAX_MIB} MiB. Split it into several files.")
        self.encoded = EncodedText(data, label)
        # Counted before parsing, since PyYAML without libyaml would take many seconds to get that far.
        if _has_too_many_values(self.encoded.text):
            raise KitError(f"{label} exceeds the limit of {MAX_VALUES:,} values. Split it into several files.")
        was_gc_enabled = gc.isenabled()
        gc.disable()  # a large file makes many objects and no cycles
        try:
            self.parse_result = read_events(self.encoded.text, label, shape)
        finally:
            if was_gc_enabled:
                gc.enable()
        self.value = self.parse_result.value


def _has_too_many_values(text: bytes) -> bool:
    """A colon, dash or question mark starts a value only before whitespace."""
    if len(text) <= MAX_VALUES or len(text.translate(None, _NON_INDICATOR_BYTES)) <= MAX_VALUES:
        return False
    in_blocks = sum(text.count(bytes([indicator, blank])) for indicator in b":-?" for blank in b" \n\t\r")
    return in_blocks + sum(map(text.count, b",[{")) > MAX_VALUES
