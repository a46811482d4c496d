"""Clues from the chain of the value that a program crashed on."""

from collections.abc import Iterator
from contextlib import suppress

from backslice.analyses.explain.clues import Clue
from backslice.analyses.slicing.answers import Criterion, End, Hop
from backslice.analyses.slicing.lvalues import lvalues
from backslice.analyses.slicing.slicer import Slicer
from backslice.model import Range
from backslice.session import Debugger
from backslice.session.cursor import seek
from backslice.session.own_frames import own_frame
from backslice.symbols.errors import EvaluationError

_MOST_HOPS = 12


def clues_of_value(debugger: Debugger, value: Criterion, since: int) -> Iterator[Clue]:
    """It is followed no further back than the clock `since`. Moves the cursor."""
    chain = debugger.state(Slicer.of).chain(
        value,
        through_arithmetic=True,
        through_formulas=True,
        named=False,
        regions=[Range(since, value.clock + 1)],
    )
    hops = [hop for hop in chain.hops[1:] if hop.place]
    for hop in hops[:_MOST_HOPS]:
        if hop.place and (array := _overrun_array(debugger, hop)):
            reason = f"This writes outside `{array}`, over the value that the program crashes on."
            yield Clue(hop.place, hop.function, hop.clock, hop.thread, 2, reason)
            return
    if hops and hops[-1].place and chain.end in (End.CONSTANT, End.COMPUTED):
        origin, reason = hops[-1], "The value that the program crashes on begins here."
        yield Clue(hops[-1].place, origin.function, origin.clock, origin.thread, 0.1, reason)


def _overrun_array(debugger: Debugger, hop: Hop) -> str | None:
    """Within a structure, no detector sees an index go past its array."""
    if hop.written is None or hop.storage is None or hop.storage.in_register:
        return None
    symbols, text = debugger.symbols, debugger.state(Slicer.of).text_of(hop.place)
    seek(debugger.timeline, hop.written)
    frame, names = own_frame(symbols, hop.thread), lvalues(text)
    for array in names:
        for element in (n for n in names if n.startswith(f"{array}[") and n.endswith("]")):
            with suppress(EvaluationError):
                whole, part = symbols.evaluate(array, frame), symbols.evaluate(element, frame)
                # An array of one element, or of none, often stands for a longer one.
                if (
                    whole.type.endswith("]")
                    and whole.address
                    and part.address
                    and whole.size > part.size
                ):
                    is_written = 0 <= hop.storage.start - part.address < part.size
                    if is_written and not 0 <= part.address - whole.address < whole.size:
                        return array
    return None
