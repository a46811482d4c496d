"""Makes a command's result fit for an agent: masked, printable, and a few kilobytes to the page.

The lists at the top of a result are paged. Its other keys are on every page.
"""

import json
from typing import Any

from backslice.analyses.detectors.masking import EnvironmentMask
from backslice.errors import BacksliceError
from backslice.terminal import printable

Json = dict[str, Any]

PAGE_CHARACTERS = 4000
_LONGEST_TEXT = 1600
_LONGEST_INNER_LIST = 12

_NAMES = {"file", "function", "module", "path", "recording", "cwd", "output", "type", "expression"}
"""Keys whose text comes from the code or from the agent. It must stay usable as it is."""
_RAW_TEXT = {"argv", "text", "context", "stdout", "stderr", "stdout_diff", "stderr_diff"}
"""Keys whose text is the program's own, with no quotes around it."""


class Answer:
    def __init__(self, data: Json, mask: EnvironmentMask | None = None) -> None:
        self._mask = mask
        self._lists = {
            key: value
            for key, value in data.items()
            if isinstance(value, list | tuple) and key not in _RAW_TEXT
        }
        self._data = data
        self._pages: list[dict[str, list[Any]]] = [{}]
        room = PAGE_CHARACTERS
        # A short list, such as the warnings, must not wait behind a long one.
        for key, items in sorted(self._lists.items(), key=lambda entry: len(entry[1])):
            for item in items:
                size = len(as_text(_shown(key, item, None)))
                if size > room and self._pages[-1]:
                    self._pages.append({})
                    room = PAGE_CHARACTERS
                self._pages[-1].setdefault(key, []).append(item)
                room -= size + 1

    def page(self, number: int) -> Json:
        if number > len(self._pages):
            raise BacksliceError(f"There is no page {number}: the last is {len(self._pages)}.")
        items = self._pages[number - 1]
        shown = {
            key: [_shown(key, item, self._mask) for item in items.get(key, ())]
            if key in self._lists
            else _shown(key, value, self._mask)
            for key, value in self._data.items()
        }
        if len(self._pages) > 1:
            totals = {key: len(value) for key, value in self._lists.items()}
            shown |= {"page": number, "pages": len(self._pages), "on_all_pages": totals}
        return shown

    def whole(self) -> Json:
        """For a call that must not be repeated. Its long lists lose their middle."""
        return {key: _shown(key, value, self._mask) for key, value in self._data.items()}


def as_text(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _shown(key: str, value: Any, mask: EnvironmentMask | None) -> Any:
    if isinstance(value, dict):
        return {name: _shown(_meaning(name, key), each, mask) for name, each in value.items()}
    if isinstance(value, list | tuple):
        # A chain ends with the origin, so the cut is in the middle.
        half, omitted = _LONGEST_INNER_LIST // 2, len(value) - _LONGEST_INNER_LIST
        if omitted > 1:
            value = [*value[:half], {"omitted": omitted}, *value[-half:]]
        return [_shown(key, each, mask) for each in value]
    if not isinstance(value, str):
        return value
    text = _shortened(value, keep_end=key in _RAW_TEXT)
    if mask and key not in _NAMES:
        text = mask.text(text) if key in _RAW_TEXT else mask.sentence(text)
    return printable(text)


def _meaning(key: str, parent: str) -> str:
    """The keys of a call's arguments are the program's names. A suspect's text is its source."""
    is_source = key == "text" and parent == "suspects"
    return "value" if parent == "arguments" or is_source else key


def _shortened(text: str, keep_end: bool) -> str:
    """A value loses its end, since a cut in its middle could hide from the mask what is quoted."""
    if (omitted := len(text) - _LONGEST_TEXT) <= 0:
        return text
    start = _LONGEST_TEXT // 4 if keep_end else _LONGEST_TEXT
    return f"{text[:start]}[... {omitted:,} characters omitted ...]{text[start + omitted :]}"
