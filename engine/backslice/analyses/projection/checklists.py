"""What to check for each kind of finding, as questions that the page's paths can answer."""

_FREED_ELSEWHERE = "Which code owns the block, and so is the one that should free it?"

_CHECKLISTS = {
    "stack": (
        "Which is the innermost line of your own code, and which of its values is wrong?",
        "Was it already wrong in the caller? Follow the arguments outward.",
        "Ask `why` of the outermost wrong value.",
    ),
    "chain": (
        "Is the value already wrong at hop 1, its origin?",
        "If not, at which hop is it first put in the wrong place, or kept for too long?",
        "If the origin computes it, take a `slice` there to see what went in.",
    ),
    "slice": (
        "Begin at the underlined line and work outward: which is the first wrong value?",
        "Did each enclosing condition go the way that you expect?",
        "`prune` the variables that are right, to leave fewer lines.",
        "If nothing here is wrong, a statement that should have run did not: try `search`.",
    ),
    "double-free": (
        "Do the two paths come from the same allocation? Find the hop at which they part.",
        _FREED_ELSEWHERE,
        "Should a copy of the pointer have been cleared after the first free?",
    ),
    "unmatched-free": (
        "Where does the pointer come from: the stack, static data, or the middle of a block?",
        "Was it moved by arithmetic on the way?",
        "Does the way of freeing match the way of allocating (`free`, `delete`, `delete[]`)?",
    ),
    "dangling-pointer": (
        "Which copy of the pointer outlived the free?",
        "Is the free too early, or the use too late?",
        _FREED_ELSEWHERE,
    ),
    "null-pointer": (
        "Where does the null come from: an initial value, a failed call, or an assignment?",
        "May it be null there? If so, which hop should have tested it?",
        "If not, which assignment should have run before the use?",
    ),
    "possible-null": (
        "Can the outermost function be called so that all the conditions hold together?",
        "Is the null meant to be possible at hop 1? If so, which hop should have tested it?",
        "If not, which assignment should have run before the use?",
    ),
    "unconfirmed": (
        "No feasible path is known. Can these lines run in this order, on one object?",
        "Does a condition, or an assignment between them, keep the null from the use?",
    ),
    "heap-overflow": (
        "Is the allocation's size right? Look for a missing `sizeof`, or room for a terminator.",
        "Is the index or length right? Look at the bound of the enclosing loop.",
        "Does the pointer belong to this block at all?",
    ),
    **dict.fromkeys(
        ("local-overflow", "global-overflow"),
        (
            "Is the variable large enough? Look for room for a terminator.",
            "Is the index or length right? Look at the bound of the enclosing loop.",
        ),
    ),
    "container-overflow": (
        "Was the container emptied or shrunk, or only reserved and never resized?",
        "Is the index right? Look at the bound of the enclosing loop.",
    ),
    "dangling-local": (
        "Which pointer, reference, view or capture outlived the variable?",
        "Should it be a copy, or should the variable live longer?",
    ),
    "invalid-access": (
        "Was the pointer ever valid? Find the hop at which it went wrong.",
        "If it was, who unmapped or protected its memory?",
    ),
    "uninitialized-read": (
        "Where was the memory obtained, and which line should have written it?",
        "Which condition kept that line from running?",
    ),
    "stack-smash": (
        "Which local buffer does the write begin in?",
        "What bounds the write's length, and does that depend on input?",
    ),
    "definite-leak": (
        "Which variable held the last pointer to the block, and where was it lost?",
        "Does an early return or an error path skip the free?",
        _FREED_ELSEWHERE,
    ),
    "possible-leak": (
        "Is a pointer into the middle of the block kept on purpose?",
        "Can the block's start be recovered from it, and is it ever freed?",
    ),
    "data-race": (
        "Which lock should guard the data? Search for its name.",
        "Is that same lock held on both paths?",
        "If the data needs no lock, what orders the accesses? Should it be atomic?",
    ),
    "search": (
        "Is the condition itself wrong, or a value that it reads?",
        "`switch` it: does the run then pass for the right reason?",
        "Take a `slice` at the condition to see what decided it.",
    ),
    "alteration": (
        "Did the change remove the failure, or only hide it? See `branch compare`.",
        "Which change to the source would have the same effect?",
    ),
    "inputs": (
        "Are the marked bytes valid input?",
        "If not, which code should have refused them?",
    ),
}
_GENERAL = (
    "Are the values beside the marked lines what you expect?",
    "Did each enclosing condition go the way that you expect?",
    "Ask `why` of the first value that is wrong.",
)


def checklist(*kinds: str) -> tuple[str, ...]:
    """That of the first kind that has one."""
    return next((_CHECKLISTS[kind] for kind in kinds if kind in _CHECKLISTS), _GENERAL)
