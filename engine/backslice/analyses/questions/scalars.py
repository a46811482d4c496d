"""Shows a scalar as gdb does without asking it each time, which would take milliseconds."""

from contextlib import suppress

from backslice.model import Module
from backslice.program.ranges import holds
from backslice.session import Debugger
from backslice.symbols.descriptions import Bytecode
from backslice.symbols.errors import EvaluationError


class ScalarText:
    """For the values of one variable. It writes a number itself once gdb has agreed on one."""

    def __init__(self, kind: Bytecode | None, modules: list[Module], prefix: str = "") -> None:
        self.kind = kind
        self._modules, self._prefix = modules, prefix
        self._seen: dict[int, str] = {}
        self._agrees = False

    def of(self, word: int | None) -> str | None:
        """None if gdb must be asked, and its answer be given to `learn`."""
        if word is None or self.kind is None:
            return None
        known = self._seen.get(self.kind.number(word))
        return known or (self._plain(self.kind, word) if self._agrees else None)

    def learn(self, word: int | None, text: str) -> None:
        if word is None or self.kind is None or (word and self.kind.kind == "string"):
            return
        if '"' not in text:  # Other pointers show their text too.
            self._seen[self.kind.number(word)] = text
        self._agrees |= self.kind.number(word) != 0 and text == self._plain(self.kind, word)

    def _plain(self, kind: Bytecode, word: int) -> str | None:
        is_number = kind.kind in ("signed", "unsigned")
        is_nameless = kind.kind == "pointer" and not any(holds(m.span, word) for m in self._modules)
        return self._prefix + kind.show(word) if is_number or is_nameless else None


def scalar_text(
    debugger: Debugger, expression: str, pc: int, module: Module | None = None, prefix: str = ""
) -> ScalarText:
    """For the expression at that instruction. Its `kind` has the code that collects it."""
    kind = None
    with suppress(EvaluationError):
        kind = debugger.symbols.code.compile(expression, pc, module)
    return ScalarText(kind, debugger.recording.modules(), prefix)
