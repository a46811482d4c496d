"""What the C library's string functions answer on an exact path, and what that tells of a text."""

from backslice.analyses.nulls import ir, library
from backslice.analyses.nulls.symbolic.facts import ZERO, Domain, complement, domain_of, union
from backslice.analyses.nulls.symbolic.machine import key_of, literal_at
from backslice.analyses.nulls.symbolic.path_arguments import PathArguments
from backslice.analyses.nulls.symbolic.path_state import (
    Fill,
    Held,
    Path,
    Reading,
    fill_at,
    root_of,
    text_at,
)
from backslice.analyses.nulls.symbolic.terms import Null, Number, Term, Value, number
from backslice.analyses.nulls.symbolic.texts import COMPARISONS, NUMBERS, READERS, TOKEN, is_pinned

_CHARACTER = ir.Scalar("signed", 8)


def _any_of(characters: bytes) -> Domain:
    return union(*(((c, c),) for c in (each - 256 * (each > 127) for each in characters)))


class PathTexts(PathArguments):
    def is_input(self, path: Path, pointer: Value) -> bool:
        root = root_of(key := key_of(pointer, ir.LONG))
        if root is None or root.symbols & self.terms.guesses:
            return False
        return fill.kind == "input" if (fill := fill_at(path, key)) else not root.is_object

    def holds_input(self, path: Path, text: Value) -> bool:
        """It may have been put together byte by byte."""
        held = path.memory.get(root_of(key_of(text, ir.LONG)), {}).values()
        symbols = (each.value.symbols for each in held if isinstance(each.value, Term))
        return self.is_input(path, text) or any(each & ~self.terms.guesses for each in symbols)

    def was_examined(self, path: Path, text: Term) -> bool:
        """Earlier tests may imply what a search of it finds."""
        return text.root in path.results or any(
            len(domain) == 1 and domain[0][0] == domain[0][1] != 0
            for (_, at), held in path.memory.get(text.root, {}).items()
            if held.bits == 8 and at >= key_of(text, ir.LONG)[1]
            for domain in [domain_of(path.facts, number(held.value))]
        )

    def is_in_class(self, name: str, character: Number) -> Number:
        terms = self.terms
        found: Number = 0
        for first, last in (each.encode() for each in library.CHARACTER_CLASSES[name]):
            is_inside = terms.apply("ult", terms.plus(character, -first), last - first + 1)
            found = terms.apply("or", found, is_inside)
        return found

    def note_reading(self, path: Path, name: str, arguments: list[Value], answer: Value) -> None:
        known = [literal_at(each) if isinstance(each, Term) else number(each) for each in arguments]
        at = int(name in COMPARISONS and known[0] is not None)
        operands = [] if name in NUMBERS else known[:at] + known[at + 1 :]
        constants = tuple(each for each in operands if isinstance(each, bytes | int))
        is_decimal = name not in NUMBERS or known[2:] in ([], [0], [10])
        if name in READERS and len(constants) == len(operands) and is_decimal:
            start = self._start_reading(path, arguments[at], name)
            reading = start._replace(operands=constants, answer=number(answer), sign=1 - 2 * at)
            path.readings += (reading,)

    def _start_reading(self, path: Path, pointer: Value, function: str) -> Reading:
        """Notes the bytes that the path knows, since some may be older than the last change."""
        text = text_at(path, key := key_of(pointer, ir.LONG))
        known = [
            Reading(text, at // 8, "", (), number(held.value))
            for (base, at), held in path.memory.get(root_of(key), {}).items()
            if base is key[0] and held.bits == 8 and at >= key[1]
        ]
        path.readings = tuple(dict.fromkeys((*path.readings, *known)))
        return Reading(text, key[1] // 8, function, (), 0)

    def note_match(
        self, path: Path, name: str, arguments: list[Value], match: Term, cells: ir.Cells
    ) -> None:
        """What a search has found starts with what it sought."""
        self.lies_in[match] = root_of(key_of(arguments[0], ir.LONG))
        sought = (*arguments, 0, 0)[2 if name == "memmem" else 1]
        text = literal_at(sought) if isinstance(sought, Term) else None
        if isinstance(sought, int):
            self._begin_with(path, match, [_any_of(bytes([sought & 0xFF]))], cells)
        elif text and name in ("strstr", "memmem"):
            self._begin_with(path, match, [_any_of(bytes([each])) for each in text], cells)
        elif text and name == "strpbrk":
            self._begin_with(path, match, [_any_of(text)], cells)
        else:
            path.fills[match] = (Fill("guess", match),)

    def _begin_with(self, path: Path, text: Term, domains: list[Domain], cells: ir.Cells) -> None:
        known = {}
        for index, domain in enumerate(domains):
            self.assume(path, byte := self.terms.of_type(_CHARACTER), domain)
            known[key_of(self.terms.plus(text, index), _CHARACTER)] = Held(byte, 8, cells)
        path.memory[text] = known

    def copy_text(
        self, path: Path, to: Value, source: Term, size: int | None, cells: ir.Cells
    ) -> None:
        """A copy of a text that is input holds the same input."""
        text, start = text_at(path, key := key_of(source, ir.LONG)), key_of(to, ir.LONG)
        is_same = key == (root_of(key), 0) and start == (root_of(start), 0)
        if is_examined := self.was_examined(path, source):
            path.results = path.results | {root_of(start): 1}
        self._start_reading(path, source, "")
        self.fill(path, to, size, Fill("guess" if is_examined and not is_same else "input"), cells)
        if is_same:
            path.texts = path.texts | {start[0]: text[0]}

    def next_token(self, path: Path, arguments: list[Value]) -> Reading | bool:
        """Goes on in the text, or else tells whether that is input."""
        text, delimiters, state = (*arguments, 0, 0, 0)[:3]
        last: Reading | bool
        if isinstance(text, Null):
            last = path.tokens.get(number(state), not self.starts_program)
        else:
            last = self.holds_input(path, text) and self._start_reading(path, text, TOKEN)
        if isinstance(last, Reading):
            known = literal_at(delimiters)
            last = known is None or last._replace(operands=(*last.operands, known))
        path.tokens = path.tokens | {number(state): last}
        return last

    def note_token(self, path: Path, reading: Reading, token: Term, cells: ir.Cells) -> None:
        if is_pinned(path, reading.text):
            self.fill(path, token, None, Fill("guess"), cells)
        delimiters = reading.operands[-1]
        assert isinstance(delimiters, bytes)
        self._begin_with(path, token, [complement(union(ZERO, _any_of(delimiters)))], cells)
