import unicodedata

from backslice.terminal import printable, printable_line
from hypothesis import given
from hypothesis import strategies as st


def test_controls_are_spelled_out_and_text_is_kept():
    assert printable("é\t\x1b[2J\r\nok\r\u202e") == "é\t\\x1b[2J\nok\\r\\u202e"
    assert printable_line(b"caf\xe9\n") == "caf\\xe9\\n"


@given(st.binary() | st.text())
def test_nothing_that_a_terminal_obeys_is_left(text):
    assert not {unicodedata.category(each) for each in printable_line(text)} & {"Cc", "Cs"}
