"""Parse bytes into kubeconfig documents, and serialize changed documents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from .._errors import KitError
from .._kubeconfig.document import get_mapping, get_string
from .._kubeconfig.schema import DOCUMENT_SHAPE, HEADER, SECTIONS, JsonObject
from . import diagnostics
from .loader import YamlReader

if TYPE_CHECKING:
    from .editor import YamlEditor


class ParsedKubeconfig:
    """A kubeconfig as kubectl parses it, which can be serialized again with changes."""

    def __init__(self, data: bytes, label: str) -> None:
        self.data = data
        self.label = label
        self._reader = YamlReader(data, label, DOCUMENT_SHAPE)
        self._parse_result = self._reader.parse_result
        self.text = self._parse_result.text  # as UTF-8 with LF, whatever the file has
        self._lost_comments = False
        self.document = self._as_document(self._parse_result.value)

    def check_ambiguity(self) -> str | None:
        """Describe content that kubectl would silently ignore or misread, and that an edit or a copy would lose."""
        if message := diagnostics.check_misread_text(self._parse_result):
            return f"{self.label}, {message}."
        document = self.document
        is_kubeconfig = document.get("kind") or any(
            key in document for key in ("clusters", "contexts", "current-context")
        )
        if not is_kubeconfig and any(key not in DOCUMENT_SHAPE for key in document):
            return f"{self.label} is YAML but not a kubeconfig: it has no kind, clusters or contexts. Check the path."
        return None

    def require_unambiguous(self) -> JsonObject:
        message = self.check_ambiguity()
        if message:
            raise KitError(message)
        return self.document

    def check_second_document(self) -> str | None:
        """Describe a second, non-empty document. An edit preserves it, but kubectl ignores it and a copy loses it."""
        message = diagnostics.check_second_document(self._parse_result)
        return f"{self.label}, {message}." if message else None

    def check_unquoted_scalars(self) -> str | None:
        if not self._parse_result.unquoted_lines:
            return None
        return (
            f"{self.label}, line {self._parse_result.unquoted_lines[0]}: a string field has a number or boolean, "
            "so kubectl rejects the file. Put it in quotes."
        )

    def list_file_errors(self) -> list[str]:
        """Return the reasons for kubectl to reject the entire file, excluding errors in individual entries."""
        errors = list(filter(None, [self.check_unquoted_scalars()]))
        for location, parent in (("", self.document), (" in preferences", get_mapping(self.document, "preferences"))):
            errors += [
                f"{self.label}: the extension {name!r} occurs more than once{location}, so kubectl rejects the file. "
                "Delete one."
                for name in _list_duplicate_extensions(parent)
            ]
        return errors

    def list_warnings(self) -> list[str]:
        """Return a task's warnings for this file. On the result of `apply_document`, these include lost comments."""
        lost_comments_warning = (
            f"{self.label} lost comments, because a part of it could not be edited in place and was regenerated. "
            "With backup: true, the old text is kept."
        )
        return self.list_file_errors() + ([lost_comments_warning] if self._lost_comments else [])

    def apply_document(self, document: JsonObject) -> tuple[bytes, ParsedKubeconfig]:
        """Return the minimally edited bytes and their parsed form, verified to equal `document`."""
        from .editor import YamlEditor, iter_candidate_edits

        reason = "A value has no YAML form that kubectl reads back the same; give it as text."
        try:
            for editor in iter_candidate_edits(self._parse_result, document):
                try:
                    data, result = self._parse_edited_text(editor)
                    if result.document != document:
                        # An edit can change an adjacent value, such as the block scalar before it.
                        data, result = result._parse_edited_text(
                            YamlEditor(result._parse_result).patch_document(document)
                        )
                except KitError as error:
                    reason = f"With the change, {error}"
                    continue
                if result.document == document and not diagnostics.check_trailing_text(result._parse_result):
                    return data, result
        except UnicodeError:
            reason = "It holds text that is not valid Unicode; remove the escaped surrogates."
        raise KitError(f"{self.label} was not changed. {reason}")

    def _parse_edited_text(self, editor: YamlEditor) -> tuple[bytes, ParsedKubeconfig]:
        data = self._reader.encoded.restore_encoding(editor.render_text())
        result = ParsedKubeconfig(data, self.label)
        result._lost_comments = self._lost_comments or editor.lost_comments
        return data, result

    def _as_document(self, value: Any) -> JsonObject:
        """Reject a value whose entries cannot be addressed. validation.py checks the content of entries."""
        if value is None:
            return {}
        if not isinstance(value, dict):
            self._raise_not_kubeconfig(
                "it is a string or a list, not a mapping", "Check the path, and decode the file if it is base64"
            )
        # Check kind first: it identifies the file type better than apiVersion.
        for key in ("kind", "apiVersion"):
            expected = HEADER[key]
            if any(
                name.lower() == key.lower() and actual not in (None, "", expected) for name, actual in value.items()
            ):
                self._raise_not_kubeconfig(
                    f"its {key} is not {expected}", f"Check the path, or write {key}: {expected}"
                )
        for section in SECTIONS.values():
            items = value.get(section)
            if items is not None and not (isinstance(items, list) and all(map(_is_entry, items))):
                self._raise_not_kubeconfig(
                    f"{section} must be a list of entries, each with a name", "For none, write []"
                )
        return value

    def _raise_not_kubeconfig(self, reason: str, default_hint: str) -> NoReturn:
        from .syntax_errors import find_syntax_hint

        syntax_hint = find_syntax_hint(self.text)
        hint = f"See line {syntax_hint.line}: {syntax_hint.message}" if syntax_hint else default_hint
        raise KitError(f"{self.label} is not a kubeconfig: {reason}. {hint}.")


def _is_entry(item: object) -> bool:
    return item is None or (isinstance(item, dict) and isinstance(item.get("name"), (str, type(None))))


def _list_duplicate_extensions(parent: JsonObject) -> list[str]:
    """A null extension does not reserve its name."""
    extensions = parent.get("extensions")
    if not isinstance(extensions, list):
        return []
    seen_names, repeated = set(), []
    for item in extensions:
        name = get_string(item, "name") if isinstance(item, dict) else ""
        if name in seen_names:
            repeated.append(name)
        if isinstance(item, dict) and item.get("extension") is not None:
            seen_names.add(name)
    return list(dict.fromkeys(repeated))
