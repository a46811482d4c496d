"""Log reduction, on the example of Zhang, Tallam and Gupta (their figure 5 and table 1)."""

from backslice.analyses.shrinking.event_graph import Log, meta_slice

# Each event is a line of their program, and which of its executions.
EVENTS = (
    "5.1 20.1 31.1 20.2 80.1 20.3 31.2 20.4 51.1 20.5 91.1 20.6 51.2 20.7 51.3 20.8 91.2 93.1 94.1"
)
DEPENDENCES = {
    "94.1": ["91.2", "93.1"],
    "91.2": ["20.8", "91.1", "80.1"],
    "91.1": ["20.5", "80.1"],
    "80.1": ["20.2"],
}


def test_the_reduced_log_is_that_of_table_1():
    events = EVENTS.split()
    marked = meta_slice(
        [events.index("94.1")], lambda event: map(events.index, DEPENDENCES.get(events[event], []))
    )
    runs = Log([event.partition(".")[0] for event in events]).removable(marked)
    kept = [event for n, event in enumerate(events) if not any(a <= n < b for a, b in runs)]
    assert " ".join(kept) == "5.1 20.2 80.1 20.5 91.1 20.8 91.2 93.1 94.1"
