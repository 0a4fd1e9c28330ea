"""Parses an HTML file into its tags, attributes and text."""

from __future__ import annotations

import html.parser


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs
        self.text += " "

    def handle_data(self, data):
        self.text += data

    def get_text_between(self, start, end):
        return self.text.rpartition(start)[2].partition(end)[0]

    def is_inert(self):
        """Whether the page has no scripts, no external resources and only fragment links."""
        return not self.tags & {"script", "img", "link", "iframe"} and all(
            name != "src" and (name != "href" or value.startswith("#")) for name, value in self.attributes
        )
