"""Checks that links between the Markdown files, and references to pages in the code, resolve."""

from __future__ import annotations

import re

from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT
from ansible_collections.kubeconfig.kit.tests.support.example_runner import PAGES


def read_prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def list_anchors(page):
    """Return the anchors that GitHub and GitLab generate from the headings of `page`."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def iter_links(page):
    """Yield the target path and the anchor of each relative link in `page`."""
    for link in re.findall(r"\]\(([^)\s]+)\)", read_prose(page)):
        if not re.match(r"[a-z]+:", link):
            path, _hash, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_and_anchors_resolve():
    links = [(page, path, anchor) for page in PAGES for path, anchor in iter_links(ROOT / page)]
    assert links
    broken = [
        f"{page}: {path}#{anchor}"
        for page, path, anchor in links
        if not path.exists() or (anchor and anchor not in list_anchors(path))
    ]
    assert not broken, "\n".join(broken)


def test_readme_links_to_every_page():
    linked = {path for path, _anchor in iter_links(ROOT / "README.md")}
    assert [page for page in PAGES if page.startswith("docs/") and (ROOT / page).resolve() not in linked] == []


def test_pages_referenced_in_code_exist():
    referenced_pages = {
        page
        for directory in ("plugins", "roles", "playbooks", "examples", "tools", "changelogs/fragments")
        for path in (ROOT / directory).rglob("*")
        if path.suffix in (".py", ".yml", ".j2")
        for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())
    }
    assert referenced_pages
    assert referenced_pages - set(PAGES) == set()
