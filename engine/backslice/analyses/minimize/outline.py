"""A tree of a text by its own looks: lines, brackets, tags, lists and words.

A flat scanner or a table-driven parser keeps its nesting in data, where no dependence shows it.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from backslice.model import Range

_TOKEN = re.compile(
    rb"""(?P<word>[\w\x80-\xff]+)|(?:[^\S\n]*+\n)++|\s+"""
    rb"""|(?P<quoted>"(?:\\.|[^"\\\n])*+"|(?<!\w)'(?:\\.|[^'\\\n]){0,200}+'(?!\w))"""
    rb"""|(?P<close>[)\]}]|</(?P<ended>[\w:.-]+)\s*>)"""
    rb"""|(?P<open>[(\[{]|<(?P<begun>[A-Za-z][\w:.-]*+)(?:[\s/][^<>]*+)?>)|.""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rb"""\s+[\w:.-]+(?:=("[^"]*"|'[^']*'))?""")
_OPENERS = {b")": b"(", b"]": b"[", b"}": b"{"}
_SEPARATORS = (b"\n", b";", b",", b"")
"""The loosest first. The empty one stands for any other sign or blank."""
_DEEPEST = 100
MAX_BYTES = 1 << 20


@dataclass(eq=False)
class Item:
    span: Range
    parts: "list[Item]" = field(default_factory=list)
    """Those of a list. For a tag, its attributes."""
    inside: "Item | None" = None
    """What its brackets, tags or quotes hold."""
    ending: int = 0
    """So many of its last bytes only part it from the next item."""
    pairs: list[list[Range]] = field(default_factory=list)
    """Bytes that can only go together, such as its two brackets."""
    is_word: bool = False

    @property
    def is_sign(self) -> bool:
        return not (self.is_word or self.inside or self.pairs)


def has_outline(data: bytes) -> bool:
    return len(data) <= MAX_BYTES and not re.search(rb"[\0-\x08\x0e-\x1a]", data)


def outline(data: bytes, span: Range, *, in_quotes: bool = False) -> Item:
    """A bracket that is never closed holds all that follows it."""
    tags = set(re.findall(rb"</([\w:.-]+)", data[slice(*span)]))
    opened: list[tuple[bytes, re.Match[bytes], list[Item]]] = []
    outermost: list[Item] = []

    def add(item: Item) -> None:
        (opened[-1][2] if opened else outermost).append(item)

    def close(end: int, closer: re.Match[bytes] | None = None) -> None:
        _, opener, items = opened.pop()
        group = _bracketed(data, opener, closer, end)
        group.inside = _list(data, items, Range(opener.end(), closer.start() if closer else end))
        add(group)

    for token in _TOKEN.finditer(data, *span):
        here = Range(*token.span())
        name = token["begun"] or token["ended"] or _OPENERS.get(token[0], token[0])
        if token["begun"] and (name not in tags or token[0].endswith(b"/>")):
            add(_bracketed(data, token, None, here.end))
        elif token["open"] and len(opened) < _DEEPEST:
            opened.append((name, token, []))
        elif token["close"] and any(name == each[0] for each in opened):
            while opened[-1][0] != name:
                close(here.start)
            close(here.end, token)
        elif token["quoted"] and not in_quotes:
            add(_quoted(data, here, here))
        else:
            add(Item(here, is_word=bool(token["word"])))
    while opened:
        close(span.end)
    return _list(data, outermost, span)


def _bracketed(
    data: bytes, opener: re.Match[bytes], closer: re.Match[bytes] | None, end: int
) -> Item:
    tokens = [opener, *filter(None, [closer])]
    item = Item(Range(opener.start(), end), pairs=[[Range(*each.span()) for each in tokens]])
    if opener["begun"]:
        names = [each.span("begun" if each is opener else "ended") for each in tokens]
        item.pairs.append([Range(start + 1, end) for start, end in names])
        for found in _ATTRIBUTE.finditer(data, *opener.span()):
            whole = Range(*found.span())
            item.parts.append(
                _quoted(data, whole, Range(*found.span(1))) if found[1] else Item(whole)
            )
    return item


def _quoted(data: bytes, whole: Range, quotes: Range) -> Item:
    return Item(
        whole, inside=outline(data, Range(quotes.start + 1, quotes.end - 1), in_quotes=True)
    )


def _list(data: bytes, items: list[Item], span: Range, level: int = 0) -> Item:
    """Divides the items at the loosest separator that they have."""
    if len(items) == 1:
        return items[0]
    if level == len(_SEPARATORS) or not items:
        return Item(span, items)
    separator, texts = _SEPARATORS[level], [data[slice(*each.span)][-64:] for each in items]
    separates = [
        each.is_sign and separator in text for each, text in zip(items, texts, strict=True)
    ]
    edges, has_ended = [0], False
    for index, (each, text) in enumerate(zip(items, texts, strict=True)):
        is_indent = separator == b"\n" and separator not in text
        if has_ended and (is_indent or not text.isspace()) and (separator or not each.is_sign):
            edges.append(index)
            has_ended = False
        has_ended |= separates[index] or (separator == b";" and text.endswith(b"}"))
    if len(edges) == 1:
        return _list(data, items, span, level + 1)
    pieces = []
    for first, end in pairwise([*edges, len(items)]):
        last = end
        while last > first + 1 and (separates[last - 1] or texts[last - 1].isspace()):
            last -= 1
        body = Range(items[first].span.start, items[last - 1].span.end)
        whole = Range(body.start, items[end - 1].span.end)
        inner = _list(data, items[first:last], body, level + 1)
        pieces.append(Item(whole, [inner], ending=whole.end - body.end))
    return Item(span, pieces)
