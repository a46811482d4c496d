"""Reads a page's data, and its boxes as an outline that a test can spell out."""

import json
from html.parser import HTMLParser


class Document(HTMLParser):
    """A page as a browser's parser sees it."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip():
            self.texts.append((self.tags[-1], data))


def data_of(html):
    texts = Document(html).texts
    return json.loads(next(text for (_, fields), text in texts if fields.get("id") == "page"))


def view_of(page, label):
    (view,) = [view for view in page["views"] if view["label"] == label]
    return view


def walk(boxes, above=()):
    """Each line with its calls, outermost first, as (function, line) pairs."""
    for box in boxes:
        for line in box["lines"]:
            calls = (*above, (box["function"], line["number"]))
            yield calls, line
            yield from walk(line["calls"], calls)


def marked(path):
    """The calls of the lines that are on the path itself."""
    return {calls for calls, line in walk(path["boxes"]) if line["nearness"] is not None}


def values(line):
    return {each["name"]: each["value"] for note in line["notes"] for each in note["values"]}
