"""Shows a scalar as gdb does without asking it each time, which would take milliseconds."""

import re
from collections.abc import Sequence
from contextlib import suppress

from backslice.model import Module
from backslice.program.ranges import holds
from backslice.session import Debugger
from backslice.symbols.agent import terminated, words_at
from backslice.symbols.descriptions import Bytecode
from backslice.symbols.errors import EvaluationError

_TEXT_WORDS = 8
_NEEDS_GDB = re.compile(rb'[^ -~]|["\\]|(.)\1{9}')
"""It escapes characters, and folds repeated ones."""

Words = Sequence[int | None]
"""A value, and for a string perhaps the words that it points to."""
_Known = tuple[int, bytes | None]


class ScalarText:
    """For the values of one variable. It writes one itself once gdb has agreed on another."""

    def __init__(self, kind: Bytecode, modules: list[Module], prefix: str) -> None:
        self._kind, self._modules, self._prefix = kind, modules, prefix
        self._seen: dict[_Known, str] = {}
        self._agrees = False
        self.collect = [kind.code, *words_at(kind.code, _TEXT_WORDS * (kind.kind == "string"))]
        """The code for its `Words`."""

    def of(self, words: Words) -> str | None:
        """None if gdb must be asked, and its answer be given to `learn`."""
        known = self._known(words)
        return known and (self._seen.get(known) or (self._plain(*known) if self._agrees else None))

    def learn(self, words: Words, text: str) -> None:
        known = self._known(words)
        if known and (known[1] is not None or '"' not in text):  # A `wchar_t *` shows its text too.
            self._seen[known] = text
            self._agrees |= known[0] != 0 and text == self._plain(*known)

    def _known(self, words: Words) -> _Known | None:
        """All that the text depends on, if the words have it."""
        word, *rest = words
        if word is None:
            return None
        if not word or self._kind.kind != "string":
            return self._kind.number(word), None
        text = terminated(rest)
        return None if text is None else (word, text)

    def _plain(self, number: int, text: bytes | None) -> str | None:
        kind = self._kind.kind
        if kind in ("signed", "unsigned"):
            return str(number)
        if kind not in ("pointer", "string") or any(holds(m.span, number) for m in self._modules):
            return None  # It may have a name.
        if text is None:
            return f"{self._prefix}{number:#x}"
        return None if _NEEDS_GDB.search(text) else f'{self._prefix}{number:#x} "{text.decode()}"'


def scalar_text(
    debugger: Debugger, expression: str, pc: int, module: Module | None = None, prefix: str = ""
) -> ScalarText | None:
    """For the expression at that instruction. None unless the tool can collect it."""
    with suppress(EvaluationError):
        if kind := debugger.symbols.code.compile(expression, pc, module):
            return ScalarText(kind, debugger.recording.modules(), prefix)
    return None
