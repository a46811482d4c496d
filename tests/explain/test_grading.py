"""Which bytes of an output count as wrong, and which as right."""

from backslice.analyses.explain.stakes import RIGHT, WRONG, graded
from hypothesis import given
from hypothesis import strategies as st

_OUTPUTS = st.text("ab1 \n\0", max_size=30).map(str.encode)


def test_a_word_is_wrong_as_a_whole_and_later_lines_are_right_again():
    actual = b"one 12\ntwo 345\nthree\n"
    spans = list(graded(actual, b"one 12\ntwo 346\nthree\n"))
    assert [actual[start:end] for start, end, weight in spans if weight == WRONG] == [b"345"]
    right = b"".join(actual[start:end] for start, end, weight in spans if weight == RIGHT)
    assert right == b"one 12\ntwo \nthree\n"


@given(_OUTPUTS, _OUTPUTS)
def test_each_byte_is_graded_once_and_a_difference_is_blamed(actual, expected):
    spans = [each for each in graded(actual, expected) if each[0] < each[1]]
    assert [n for start, end, _ in spans for n in range(start, end)] == list(range(len(actual)))
    if not expected.startswith(actual):
        assert [weight for _, _, weight in spans].count(WRONG) == 1
