"""The phrases that the console and the editors share."""

from collections.abc import Sequence

from backslice.analyses.inputs.labels import Role, roles_in
from backslice.analyses.inputs.relevance import Relevance
from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Hop

ROLES = {
    Role.DERIVED: "derived",
    Role.CONTROL: "control-influenced",
    Role.ADDRESS: "address-influenced",
}


def title(found: Relevance) -> str:
    subject = wording.subject(found.criterion)
    size = sum(each.end - each.start for each in found.stretches)
    if found.partial:
        return f"Inputs of {subject} (partial): {wording.counted(size, 'byte')}"
    if not size:
        return f"No byte of input reaches {subject}"
    return f"Inputs of {subject}: {wording.counted(size, 'byte')}"


def roles(labels: int) -> str:
    return ", ".join(ROLES[role] + " (exact)" * exact for role, exact in roles_in(labels))


def mapping(hops: Sequence[Hop]) -> str:
    def constant(hop: Hop) -> str:
        where = hop.place.short if hop.place else "a library"
        return (
            f"{hop.value or 'a constant'} ({f'{hop.variable} ' if hop.variable else ''}at {where})"
        )

    return " -> ".join(map(constant, hops))
