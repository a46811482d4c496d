"""The detector pass's requests (native/detectors/wire.h)."""

from backslice.format.layout import Headers
from backslice.rules.model import Clause, Placeholder, Term

D = Headers("detectors/wire.h")

HISTORY_SIZE = 2 << 30
"""The bytes that the tool may spend on earlier accesses, to find races."""

_BUDGETS = {
    "enough_lanes": 256,  # each access costs time for every lane
    "kept_of_each": 1000,
    "kept_of_all": 50000,
    "many_groups": 5000,  # recursion can give each hit a stack of its own
    "short_depth": 4,
}

_POINTS = {
    "deref": D.POINT_DEREF_R | D.POINT_DEREF_W,
    "deref_r": D.POINT_DEREF_R,
    "deref_w": D.POINT_DEREF_W,
    "free": D.POINT_FREE,
    "call": D.POINT_CALL,
    "ret": D.POINT_RET,
    "use": D.POINT_USE,
    "exit": D.POINT_EXIT,
    "race": D.POINT_RACE,
}


def named_functions(clauses: list[Clause]) -> list[str]:
    """The tool knows each by its index here."""
    names = [clause.function for clause in clauses]
    values = [term.value for clause in clauses for term in clause.terms()]
    return sorted({name for name in (*names, *values) if isinstance(name, str)})


def encode_setup(clauses: list[Clause], trackers: int, *, midway: bool) -> bytes:
    functions = {name: index for index, name in enumerate(named_functions(clauses))}
    nodes = {D["Node"].pack(): 0}

    def node(term: Term | None) -> int:
        if term is None:
            return 0
        value = functions[term.value] if isinstance(term.value, str) else term.value % 2**64
        op = getattr(D, f"OP_{term.op}")
        packed = D["Node"].pack(op=op, left=node(term.left), right=node(term.right), value=value)
        return nodes.setdefault(packed, len(nodes))

    specs = [
        D["ClauseSpec"].pack(
            points=_POINTS[clause.point],
            function=0 if clause.function is None else functions[clause.function],
            condition=node(clause.condition),
            each=node(clause.each),
            block=node(clause.block),
            values=[node(part.term) for part in clause.message if isinstance(part, Placeholder)],
        )
        for clause in clauses
    ]
    setup = D["DetectSetup"].pack(
        trackers=trackers,
        midway=midway,
        function_count=len(functions),
        clause_count=len(specs),
        node_count=len(nodes),
        history_size=HISTORY_SIZE,
        **_BUDGETS,
    )
    return b"".join([setup, *specs, *nodes])
