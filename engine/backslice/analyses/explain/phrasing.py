"""Says what an experiment did, as the edit of the source that it stands for."""

import re
from collections.abc import Iterable
from contextlib import suppress

from iced_x86 import Register

from backslice.analyses.explain.code import Code, Variable, signed
from backslice.analyses.explain.edits import Edit
from backslice.analyses.explain.experiments import Experiment
from backslice.symbols.descriptions import Frame, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols

_FRAME_RECORD = 16
"""Bytes between a frame's address and its frame pointer."""
_MOST_FIELDS = 200
_EDITS = {
    Edit.SWITCH: "Taking this condition the other way, just this once,",
    Edit.NEGATE: "Negating a test on this line",
    Edit.BOUND: "Moving the bound of a comparison on this line by one",
    Edit.FORCE: "Never letting a test on this line go this way",
    Edit.CONSTANT: "Changing a constant on this line",
    Edit.OPERATOR: "Changing an operator on this line",
    Edit.SIGN: "Changing whether a number on this line is signed",
    Edit.VARIABLE: "Reading another variable on this line",
    Edit.SKIP: "Skipping this write, just this once,",
    Edit.JOIN: "Joining the tests of this condition in another way, as with `||` for `&&`,",
    Edit.OFFSET: "Moving a number or a pointer that this line reads",
    Edit.DROP: "Leaving out a write or a call on this line",
    Edit.ADDITION: "Changing a variable just before this line",
    Edit.RETURN: "Returning 0 or nothing before this line, just this once,",
}


class EditPhraser:
    def __init__(self, symbols: Symbols, code: Code) -> None:
        self._symbols, self._code = symbols, code

    def phrase(self, tried: Experiment, text: str, frame: Frame | None) -> str:
        """The subject of a sentence. `text` is the line, and `frame` is about to run it."""
        match tried.edit, tried.change:
            case Edit.OPERATOR, str(operator):
                return f"Using `{operator}` in place of an operator on this line"
            case Edit.RETURN, int(value) if value:
                return f"Returning {value} before this line, just this once,"
            case Edit.OFFSET, 1:
                return "Adding 1 to a value that this line reads"
            case Edit.OFFSET, -1:
                return "Taking 1 from a value that this line reads"
            case Edit.CONSTANT, (int(old), int(new)) if self._is_in_source(old, tried, text):
                return f"Changing {old} to {new} on this line"
            case Edit.VARIABLE, (int(old), int(new)) if frame:
                one, other = self._local(old, frame), self._local(new, frame)
                if one and other:
                    return f"Reading `{other.name}` in place of `{one.name}`"
            case Edit.VARIABLE, (Variable() as field, Variable() as sibling) if frame:
                if (was := self._name(field, frame)) and (now := self._name(sibling, frame)):
                    return f"Reading `{now}` in place of `{was}`"
            case Edit.ADDITION, (Variable() as target, Variable() | str() as rest) if frame:
                source = rest if isinstance(rest, str) else self._name(rest, frame)
                if (name := self._name(target, frame)) and source:
                    assigned = " = " * isinstance(rest, Variable)
                    return f"Adding `{name}{assigned}{source};` before this line"
        return _EDITS[tried.edit]

    def _is_in_source(self, number: int, tried: Experiment, text: str) -> bool:
        """A compiler writes `x >= 10` as `x > 9`, so the number of a comparison is not named."""
        sets_flags = self._code.at(tried.tally.address).rflags_modified
        is_compared = sets_flags and re.search(r"<|(?<!-)>", text)
        return len(re.findall(rf"(?<![\w.]){number}\b", text)) == 1 and not is_compared

    def _local(self, displacement: int, frame: Frame) -> Value | None:
        known = [*self._symbols.arguments(frame), *self._symbols.locals(frame)]
        return _scalar_at((frame.cfa or 0) - _FRAME_RECORD + signed(displacement), known)

    def _name(self, variable: Variable, frame: Frame) -> str | None:
        if variable.base == Register.RBP:
            local = self._local(variable.displacement, frame)
            return local.name if local else None
        with suppress(EvaluationError):
            if variable.holder is None:
                symbol = self._symbols.symbol_at(variable.displacement)
                name = symbol.name.partition(".")[0] if symbol else "0"
                value = self._symbols.evaluate(name, frame)
                return name if _scalar_at(variable.displacement, [value]) else None
            if holder := self._local(variable.holder, frame):
                whole = self._symbols.evaluate(f"*{holder.name}", frame)
                address = (whole.address or 0) + signed(variable.displacement)
                if _scalar_at(address, [whole]):
                    return f"(*{holder.name})"
                field = _scalar_at(address, self._symbols.children(whole, 0, _MOST_FIELDS))
                return f"{holder.name}->{field.name}" if field else None
        return None


def _scalar_at(address: int, values: Iterable[Value]) -> Value | None:
    scalars = (each for each in values if each.is_pointer or not each.expandable)
    return next((each for each in scalars if each.address == address), None)
