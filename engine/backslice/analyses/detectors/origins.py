"""Where the chain of an uninitialised value really begins.

The backward walk goes on to whatever last wrote those bytes: an earlier call that used the same
stack, or an earlier owner of the block. That write has nothing to do with the bug. A second pass
tells the two apart, since each true hop leaves undefined bits behind.
"""

from collections.abc import Iterable, Sequence

from backslice.analyses.detectors.detection import Detection
from backslice.analyses.detectors.hit_records import Occasion
from backslice.analyses.slicing.answers import Chain, End, Hop, Storage
from backslice.analyses.slicing.chains import joined
from backslice.analyses.slicing.slicer import Slicer
from backslice.model import Time
from backslice.rules.model import RuleSet
from backslice.session import Debugger

_MOST_PASSES = 3
_State = tuple[bool, Occasion | None]


def cut_at_origins(
    debugger: Debugger, rules: RuleSet, chains: Sequence[Chain]
) -> list[tuple[Chain, Occasion | None]]:
    """Each chain without its stale hops, and the allocation whose memory was read, if any."""
    questions = {
        (_moment(hop), storage)
        for chain in chains
        for hop, source in zip(chain.hops, _sources(chain), strict=True)
        for storage in (hop.storage, source)
        if storage and not storage.in_register
    }
    answers = _look_at(debugger, rules, questions)
    return [_cut(chain, answers) for chain in chains]


def through_undefined_operands(
    debugger: Debugger, rules: RuleSet, chains: Sequence[Chain]
) -> list[Chain]:
    """Where a chain ends because several values meet, it goes on with an uninitialised one."""
    slicer, longer = debugger.state(Slicer.of), list(chains)
    pending: Iterable[int] = range(len(longer))
    for _ in range(_MOST_PASSES):
        asked = [
            (index, operand)
            for index in pending
            for operand in longer[index].operands
            if not operand.storage[0].in_register
        ]
        answers = _look_at(debugger, rules, {(each.clock, each.storage[0]) for _, each in asked})
        undefined = {i: each for i, each in asked if not answers[each.clock, each.storage[0]][0]}
        for index, operand in undefined.items():
            longer[index] = joined(longer[index], slicer.chain(operand, through_formulas=True))
        pending = undefined
    return longer


def _look_at(
    debugger: Debugger, rules: RuleSet, questions: set[tuple[Time, Storage]]
) -> dict[tuple[Time, Storage | None], _State]:
    """Whether each piece of memory is initialised at its clock, and which block it is in."""
    answers: dict[tuple[Time, Storage | None], _State] = {}
    if not questions:
        return answers
    timeline = debugger.timeline
    with Detection(debugger.recording, _only_uses(rules)) as detection:
        for clock, storage in sorted(questions, key=lambda question: question[0]):
            detection.advance(
                clock, progress=timeline.progress, check_interrupt=timeline.driver.check_interrupt
            )
            answers[clock, storage] = detection.look_at(storage.start, storage.size)
    return answers


def _only_uses(rules: RuleSet) -> RuleSet:
    return rules.select(sorted({each.rule for each in rules.clauses if each.point == "use"}))


def _moment(hop: Hop) -> Time:
    """When its storage holds the value."""
    return hop.clock if hop.written is None else Time(hop.written + 1)


def _sources(chain: Chain) -> list[Storage | None]:
    """What each hop read."""
    return [*(hop.storage for hop in chain.hops[1:]), chain.origin]


def _cut(
    chain: Chain, answers: dict[tuple[Time, Storage | None], _State]
) -> tuple[Chain, Occasion | None]:
    def state(hop: Hop, storage: Storage | None) -> _State:
        return answers.get((_moment(hop), storage), (False, None))

    hops = chain.hops
    stale = (index for index, hop in enumerate(hops) if index and state(hop, hop.storage)[0])
    kept = next(stale, len(hops))
    if kept == len(hops) and chain.end is not End.NEVER_WRITTEN:
        return chain, None
    _, allocated = state(hops[kept - 1], _sources(chain)[kept - 1])
    return Chain(hops[:kept], End.NEVER_WRITTEN, origin=_sources(chain)[kept - 1]), allocated
