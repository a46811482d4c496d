"""Where the chain of an uninitialised value really begins.

The backward walk goes on to whatever last wrote those bytes: an earlier call that used the same
stack, or an earlier owner of the block. That write has nothing to do with the bug. A second pass
tells the two apart, since each true hop leaves undefined bits behind.
"""

from collections.abc import Sequence
from dataclasses import replace

from backslice.debugger import Debugger
from backslice.detectors.detection import Detection
from backslice.detectors.records import Occasion
from backslice.model import Time
from backslice.rules.records import RuleSet
from backslice.slicing.records import Chain, End, Hop, Storage

_State = tuple[bool, Occasion | None]


def cut_at_origins(
    debugger: Debugger, rules: RuleSet, chains: Sequence[Chain]
) -> list[tuple[Chain, Occasion | None]]:
    """Each chain without its stale hops, and the allocation whose memory was read, if any."""
    questions = {
        (_moment(hop), other.storage)
        for chain in chains
        for index, hop in enumerate(chain.hops)
        for other in chain.hops[index : index + 2]
        if other.storage and not other.storage.in_register
    }
    answers: dict[tuple[Time, Storage | None], _State] = {}
    timeline = debugger.timeline
    with Detection(debugger.recording, _only_uses(rules)) as detection:
        for clock, storage in sorted(questions, key=lambda question: question[0]):
            detection.advance(
                clock, progress=timeline.progress, check_interrupt=timeline.driver.check_interrupt
            )
            answers[clock, storage] = detection.look_at(storage.start, storage.size)
    return [_cut(chain, answers) for chain in chains]


def _only_uses(rules: RuleSet) -> RuleSet:
    return rules.select(sorted({each.rule for each in rules.clauses if each.point == "use"}))


def _moment(hop: Hop) -> Time:
    """When its storage holds the value."""
    return hop.clock if hop.written is None else Time(hop.written + 1)


def _cut(
    chain: Chain, answers: dict[tuple[Time, Storage | None], _State]
) -> tuple[Chain, Occasion | None]:
    def state(when: Hop, where: Hop) -> _State:
        return answers.get((_moment(when), where.storage), (False, None))

    hops = chain.hops
    for index, hop in enumerate(hops[1:], 1):
        if state(hop, hop)[0]:
            return Chain(hops[:index], End.NEVER_WRITTEN), state(hops[index - 1], hop)[1]
    if chain.end is not End.NEVER_WRITTEN:
        return chain, None
    return replace(chain, detail=""), state(hops[0], hops[0])[1] if len(hops) == 1 else None
