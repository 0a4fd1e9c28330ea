"""Edit YAML text, rewriting only the parts whose values changed, so that comments are preserved.

Keys, items and comments of block YAML are located by indentation. The text is known to be valid, and only the
changed parts are scanned. Rare YAML forms can be mislocated, which the caller detects by parsing the result.
"""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple

from .._kubeconfig.document import get_string, is_strictly_equal
from .._kubeconfig.schema import JsonObject
from .dumper import to_json, to_yaml
from .text import ParseResult

_KEY = re.compile(rb"""(?:"([^"\n]*)"|'([^'\n]*)'|(.*?))[ \t]*:(?!\S)""")
_BEFORE_VALUE = re.compile(rb"(?:\s+|#.*|[&!]\S*)*")
_NO_CONTENT = re.compile(rb"[ \t\r]*(?:#|\n|\Z)")

# Not precompiled: `re` compiles each on first use, and most edits need none.
_QUOTED = rb"""(?s:"(?:[^"\\]|\\.)*")|'(?:[^']|'')*'"""
_FLOW_TOKEN = _QUOTED + rb"|#.*|[\[\]{},:]|[&!]\S*|\S(?:[^\s\[\]{},:]|:(?=\S)|[ \t]+(?=[^\s#]))*"
_BLOCK_SCALAR = rb"\S+([ \t]+#.*)?.*(?:(?:\n[ \r]*)*\n( +)\S.*(?:(?:\n[ \r]*)*\n\2.*)*)?"
_DISABLED_FIELD = rb"\s*#\s\s+[a-z][\w-]*:(?!\S)"
_DISABLED_YAML = _DISABLED_FIELD + rb"|\s*#\s*- +(?:[\w-]+:(?!\S)|[-{]|\S+\s*$)"


class Child(NamedTuple):
    """One key of a mapping or one item of a list, by offsets in the text."""

    start: int  # of the key or the dash
    column: int
    limit: int  # offset of the line break before the next node
    is_item: bool


class Leaf(NamedTuple):
    """A value that is not a block mapping or block list."""

    end: int
    comments: list[bytes]  # those before `end`, each with its leading whitespace


class Outline:
    def __init__(self, text: bytes) -> None:
        self._text = text

    def list_children(self, after: int, limit: int) -> list[Child]:
        """Return the children of the mapping or list after offset `after`, or [] unless it is in block style."""
        text, start = self._text, self._find_value_start(after, limit)
        if text.startswith((b"{", b"[", b"*"), start):
            return []
        column = start - self.find_line_start(start)
        is_item = text[start : start + 2].strip() == b"-"
        sibling = re.compile(rb"\n {%d}%s" % (column, rb"(?=-(?!\S))" if is_item else rb"(?=[^\s#])(?!-(?!\S))"))
        children = []
        for match in sibling.finditer(text, start, limit):
            children.append(Child(start, column, match.start(), is_item))
            start = match.end()
        return [*children, Child(start, column, limit, is_item)]

    def get_key(self, child: Child) -> str | None:
        match = _KEY.match(self._text, child.start)
        return match[match.lastindex or 0].decode() if match else None

    def skip_indicator(self, child: Child) -> int:
        """The offset after the child's colon or dash."""
        match = None if child.is_item else _KEY.match(self._text, child.start)
        return match.end() if match else child.start + 1

    def find_line_start(self, offset: int) -> int:
        return self._text.rfind(b"\n", 0, offset) + 1

    def find_line_end(self, offset: int) -> int:
        end = self._text.find(b"\n", offset)
        return len(self._text) if end < 0 else end

    def is_on_parent_line(self, child: Child) -> bool:
        """Whether the parent's dash precedes `child` on the same line."""
        return bool(self._text[child.start - child.column : child.start].strip())

    def find_end(self, child: Child) -> int:
        """Return the end of the child's last line, including following comments that are indented deeper."""
        text, end = self._text, child.limit
        while (start := self.find_line_start(end)) > child.start and _NO_CONTENT.match(text, start, end):
            end = start - 1
        lines = text[end : child.limit].split(b"\n")[1:]
        last_blank = max((index for index, line in enumerate(lines) if not line.strip()), default=len(lines))
        offset = end
        for index, line in enumerate(lines):
            offset += len(line) + 1
            if not line.strip():
                continue
            if line.index(b"#") <= child.column and not (child.is_item and re.match(_DISABLED_FIELD, line)):
                break
            if index > last_blank and not re.match(rb"\s*#\s*(- |[a-z][\w-]*:)", line):
                break  # after a blank line and directly above the next child, so it belongs to that child
            end = offset
        return end

    def find_item_start(self, item: Child, previous_end: int | None) -> int:
        """Return the start of the comment directly above `item`, or else of the item's own line.

        Commented-out YAML is excluded, and so is a comment above the first item that is indented less than it.
        """
        top = self.find_line_start(item.start)
        while (start := self.find_line_start(top - 1)) > (previous_end or 0):
            line = self._text[start:top]
            if not line.lstrip().startswith(b"#") or (previous_end is None and line.index(b"#") < item.column):
                break
            if re.match(_DISABLED_YAML, line):
                break
            top = start
        return top

    def scan_leaf(self, child: Child) -> Leaf:
        text, after, limit = self._text, self.skip_indicator(child), self.find_end(child)
        start = self._find_value_start(after, limit)
        if start == limit:  # a null, which may have an anchor or a tag
            return Leaf(self.skip_properties(after), [])
        comments = re.findall(rb"[ \t]+#.*", text[after:start]) if b"#" in text[after:start] else []
        if text.startswith((b"|", b">"), start) and (block := re.compile(_BLOCK_SCALAR).match(text, start, limit)):
            return Leaf(block.end(), comments + ([block[1]] if block[1] else []))
        if text.startswith((b"[", b"{", b'"', b"'"), start):
            return self._scan_flow_leaf(start, limit, comments)
        plain = text[start:limit]
        if b"#" in plain:
            plain = re.split(rb"\s#", plain, maxsplit=1)[0]
        return Leaf(start + len(plain.rstrip()), comments)

    def skip_properties(self, offset: int) -> int:
        """Return the offset after any anchor and tag that follow `offset` on its line."""
        match = re.compile(rb"(?:[ \t]+[&!]\S*)*").match(self._text, offset)
        return match.end() if match else offset

    def _find_value_start(self, after: int, limit: int) -> int:
        match = _BEFORE_VALUE.match(self._text, after, limit)
        return match.end() if match else after

    def _scan_flow_leaf(self, start: int, limit: int, comments: list[bytes]) -> Leaf:
        depth = 0
        for match in re.compile(_FLOW_TOKEN).finditer(self._text, start, limit):
            token = match.group()
            depth += (token in (b"[", b"{")) - (token in (b"]", b"}"))
            if token.startswith(b"#"):
                comments.append(b" " + token)
            elif not depth:
                return Leaf(match.end(), comments)
        return Leaf(limit, comments)


def pair_items(old: list[Any], new: list[Any]) -> dict[int, int]:
    """Map each retained item's index in `old` to its index in `new`, so it keeps its comments. Both ascend."""
    pairs = {}
    old_from = new_from = 0
    for old_to, new_to in [
        *_match_indexes(list(map(_get_item_identity, old)), list(map(_get_item_identity, new))),
        (len(old), len(new)),
    ]:
        # New entries are only appended. At any other index, a replaced entry is a rename.
        is_aligned = old_to - old_from == new_to - new_from and old_to < len(old)
        for index in range(old_from, old_to):
            if new_from < new_to and _is_same_item(old[index], new[new_from], is_aligned=is_aligned):
                pairs[index] = new_from
                new_from += 1
        if old_to < len(old):
            pairs[old_to] = new_to
        old_from, new_from = old_to + 1, new_to + 1
    return pairs


def _get_item_identity(item: Any) -> str:
    return _get_item_name(item) or repr(item)


def _get_item_name(item: Any) -> str:
    return get_string(item, "name") if isinstance(item, dict) else ""


def _match_indexes(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    common = set(old) & set(new)
    old_indexes, new_indexes = ([index for index, key in enumerate(keys) if key in common] for keys in (old, new))
    old_common, new_common = [old[index] for index in old_indexes], [new[index] for index in new_indexes]
    if old_common == new_common:
        return list(zip(old_indexes, new_indexes))
    from difflib import SequenceMatcher

    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    shifted = [(first + step, second + step) for first, second, size in blocks for step in range(size)]
    # Where a value occurs twice, as a flag among arguments does, difflib may match it with the other one.
    unmoved = [(index, index) for index, (before, after) in enumerate(zip(old, new)) if before == after]
    return max(unmoved, shifted, key=len)


def _is_same_item(old: Any, new: Any, *, is_aligned: bool) -> bool:
    """A renamed item must be aligned or mostly unchanged; otherwise its comments would describe a different item."""
    if not (_get_item_name(old) and _get_item_name(new)):
        has_compatible_type = not isinstance(old, (dict, list)) or isinstance(new, type(old)) or not old
        return has_compatible_type and not (_get_item_name(old) or _get_item_name(new))
    before, after = _flatten_fields(old), _flatten_fields(new)
    equal_count = sum(after.get(key) == value for key, value in before.items())
    return is_aligned or 2 * equal_count > len(before) or before == after


def _flatten_fields(item: dict[str, Any]) -> dict[str, Any]:
    """Exclude the name, and extensions because all entries of a set have nearly the same marker."""
    fields: dict[str, Any] = {}
    for key, value in item.items():
        if key != "name":
            fields.update(value if isinstance(value, dict) else {key: value})
    return {key: value for key, value in fields.items() if key != "extensions"}


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: bytes


def iter_candidate_edits(parsed: ParseResult, document: JsonObject) -> Iterator[YamlEditor]:
    """Yield edits that produce `document`, smallest first. The caller uses the first that parses back correctly."""
    first = YamlEditor(parsed).patch_document(document)
    yield first
    if anchors := first.list_removed_anchors():
        yield YamlEditor(parsed, anchors).patch_document(document)
    yield YamlEditor(parsed).rewrite_document(document)


class YamlEditor:
    """Aliases of `anchors` are expanded as if their values had changed."""

    def __init__(self, parsed: ParseResult, anchors: list[bytes] | None = None) -> None:
        self.lost_comments = False
        self._text, self._parse_result = parsed.text, parsed
        self._outline = Outline(parsed.text)
        self._aliases = re.compile(rb"\*(?:%s)(?![\w-])" % b"|".join(anchors)) if anchors else None
        self._edits: list[_Edit] = []

    def patch_document(self, document: JsonObject) -> YamlEditor:
        parsed = self._parse_result
        return (
            self
            if self._patch_collection(parsed.value, document, parsed.start, parsed.end)
            else self.rewrite_document(document)
        )

    def rewrite_document(self, document: JsonObject) -> YamlEditor:
        """Regenerate the first document, and preserve the text before and after it."""
        text, old, start, end = self._text, self._parse_result.value, self._parse_result.start, self._parse_result.end
        json_start = text.startswith(b"{", start) and re.compile(rb'\{(?:\s*\n([ \t]*)|\s*)["}]').match(text, start)
        if json_start:
            replacement = to_json(document, None if json_start[1] is None else json_start[1].decode())
        else:
            if old and (children := self._outline.list_children(start, end)):
                end = self._find_value_end(children[-1], old)
            replacement = to_yaml(document)
            replacement = "\n" + replacement if start and not text.endswith(b"\n", 0, start) else replacement
            replacement = replacement[:-1] if text.startswith(b"\n", end) else replacement
        self._detect_lost_comments(old, start, end)
        self._edits = [_Edit(start, end, replacement.encode())]
        return self

    def render_text(self) -> bytes:
        text = memoryview(self._text)
        pieces: list[bytes | memoryview] = []
        position = 0
        for start, end, replacement in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [text[position:start], replacement]
            position = max(position, end)
        return b"".join([*pieces, text[position:]])

    def list_removed_anchors(self) -> list[bytes]:
        return [
            name
            for start, end, _replacement in self._edits
            for name in re.findall(rb"&([\w-]+)", self._text[start:end])
        ]

    def _patch_collection(self, old: Any, new: Any, after: int, limit: int) -> bool:
        """Edit a block collection child by child. Return False if it must be replaced."""
        if not (old and new and any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list))):
            return False
        children = self._outline.list_children(after, limit)
        if not children:
            return False
        patch = self._patch_mapping if isinstance(old, dict) else self._patch_list
        return patch(old, new, children)

    def _patch_mapping(self, old: JsonObject, new: JsonObject, children: list[Child]) -> bool:
        keys = list(map(self._outline.get_key, children))
        children_by_key = dict(zip(keys, children))  # of a repeated key, the last counts
        added = {key: value for key, value in new.items() if key not in old}
        merge = children_by_key.get("<<") if "<<" not in old else None
        # A merged key can be overridden by one after it, but removed only by expanding the other merged keys.
        unmerge = merge and (any(key not in new for key in old) or self._has_alias(merge))
        for key, value in old.items():
            if key in children_by_key or (not unmerge and key in new and is_strictly_equal(value, new[key])):
                continue
            if not merge:
                return False  # a form that only a parser resolves, such as `y` for "true"
            if key in new:
                added[key] = new[key]
        for key_text, child in zip(keys, children):
            if (key_text in old and key_text not in new) or (unmerge and key_text == "<<"):
                self._delete_key(child, old.get(key_text or ""))
            elif key_text in old and children_by_key[key_text] is child:
                self._update_child(child, old[key_text], new[key_text])
        if added:
            self._insert_lines(
                self._find_value_end(children[-1], old.get(keys[-1] or "")), to_yaml(added).encode(), children[0].column
            )
        return True

    def _patch_list(self, old: list[Any], new: list[Any], items: list[Child]) -> bool:
        if len(items) != len(old) or self._outline.is_on_parent_line(items[0]):
            return False
        pairs = pair_items(old, new)
        removed = {}
        for index, item in enumerate(old):
            if index not in pairs:
                removed[repr(item)] = self._delete_item(items, old, index)
        next_index, previous = 0, -1
        for index, new_index in pairs.items():
            self._add_items(new[next_index:new_index], items, old, previous, removed)
            self._update_child(items[index], old[index], new[new_index])
            next_index, previous = new_index + 1, index
        self._add_items(new[next_index:], items, old, len(old) - 1, removed)
        return True

    def _add_items(
        self, added: list[Any], items: list[Child], old: list[Any], previous: int, removed: dict[str, bytes]
    ) -> None:
        """Insert after the old item at index `previous`, or first for -1. A moved item keeps its original text."""
        if not added:
            return
        offset = (
            self._outline.find_item_start(items[0], None) - 1
            if previous < 0
            else self._find_value_end(items[previous], old[previous])
        )
        for item in added:
            if removed and (moved := removed.pop(repr(item), None)):
                self._edits.append(_Edit(offset, offset, b"\n" + moved))
            else:
                self._insert_lines(offset, to_yaml([item]).encode(), items[0].column)

    def _update_child(self, child: Child, old: Any, new: Any) -> None:
        if is_strictly_equal(old, new) and not self._has_alias(child):
            return
        if not self._patch_collection(old, new, self._outline.skip_indicator(child), child.limit):
            self._replace_value(child, old, new)

    def _replace_value(self, child: Child, old: Any, new: Any) -> None:
        """Comments in and after the old value move to the first line of the new value."""
        outline, after = self._outline, self._outline.skip_indicator(child)
        replacement = to_yaml([new])[1:] if child.is_item else to_yaml({"k": new})[2:]
        first, _break, rest = replacement.encode().partition(b"\n")
        children = outline.list_children(after, child.limit) if old and isinstance(old, (dict, list)) else []
        if not children:
            end, comments = outline.scan_leaf(child)
            self._edits.append(_Edit(after, end, first + (b"\n" + b" " * (child.column + 1)).join(comments)))
            self._insert_lines(outline.find_line_end(end), rest, child.column)
            return
        end = after if outline.is_on_parent_line(children[0]) else outline.skip_properties(after)
        self._edits.append(_Edit(after, end, first))
        if new:
            self._detect_lost_comments(old, children[0].start, self._find_value_end(children[-1], old))
        for index, nested_child in enumerate(children):
            if nested_child.is_item and len(children) == len(old) and not outline.is_on_parent_line(nested_child):
                self._delete_item(children, old, index)
            else:
                self._delete_key(nested_child, old if nested_child is children[-1] else None)
        self._insert_lines(self._find_value_end(children[-1], old), rest, child.column)

    def _insert_lines(self, line_end: int, lines: bytes, column: int) -> None:
        """Lines are inserted and deleted with their preceding line break, so a file may lack the final one."""
        if lines:
            self._edits.append(_Edit(line_end, line_end, (b"\n" + lines[:-1]).replace(b"\n", b"\n" + b" " * column)))

    def _delete_key(self, child: Child, old: Any) -> None:
        start, end = child.start - child.column, self._find_value_end(child, old)
        if self._outline.is_on_parent_line(child):
            self._edits.append(_Edit(child.start - 1, end, b""))
        else:
            self._edits.append(_Edit(start - 1, end, b"") if start else _Edit(0, end + 1, b""))

    def _delete_item(self, items: list[Child], old: list[Any], index: int) -> bytes:
        """Delete the item with its leading and trailing comments, and return the deleted text."""
        previous_end = self._find_value_end(items[index - 1], old[index - 1]) if index else None
        top, end = (
            self._outline.find_item_start(items[index], previous_end),
            self._find_value_end(items[index], old[index]),
        )
        has_blank_before = previous_end and previous_end < top - 1 and self._text.endswith(b"\n\n", 0, top)
        # If blank lines surround the item, keep only one.
        has_extra_blank = bool(has_blank_before and not self._text[end : end + 2].strip())
        self._edits.append(_Edit(top - 1 - has_extra_blank, end, b""))
        return self._text[top:end]

    def _find_value_end(self, child: Child, value: Any) -> int:
        """The blank lines after a `|+` scalar are part of it."""
        end = self._outline.find_end(child)
        while value and isinstance(value, (dict, list)):
            value = value[-1] if isinstance(value, list) else next(reversed(value.values()))
        if isinstance(value, str) and (value == "\n" or value.endswith("\n\n")):
            blanks = re.compile(rb"(?:\n[ \r]*(?=\n))*").match(self._text, end)
            return blanks.end() if blanks else end
        return end

    def _has_alias(self, child: Child) -> bool:
        return bool(self._aliases and self._aliases.search(self._text, child.start, child.limit))

    def _detect_lost_comments(self, old: Any, start: int, end: int) -> None:
        """A comment is any # after whitespace that is not part of a value."""
        if self._text.find(b"#", start, end) >= 0:
            in_values = len(re.findall(r"(?: |\\[nt])#", to_json(old, None)))
            self.lost_comments |= len(re.findall(rb"\s#", self._text[start:end])) > in_values
