"""The parts that only handle text, tried more widely than the protocol allows in the time."""

import pytest
from backslice.findings.text import SourceText
from backslice_lsp import wording
from backslice_lsp.alignment import Alignment
from backslice_lsp.expressions import expressions_at
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

CURSORS = {
    "x = to‸tal + 1;": ["total"],
    "x = total‸;": ["total"],
    "f(a, p -> next->si‸ze);": ["p->next->size"],
    "f(p->ne‸xt->size);": ["p->next"],
    "return rows[i + 1].cel‸ls[j];": ["rows[i+1].cells[j]", "rows[i+1].cells"],
    "return rows[in‸dex].x;": ["index"],
    "return (*p).‸x;": ["(*p).x"],
    "if (ok) (*p).‸x++;": ["(*p).x"],
    "y = ((struct s *)p)->‸x;": [],
    "y = a[i++].‸x;": [],
    "y = ‸a[i = 2];": ["a"],
    "y = get(p)->‸x;": [],
    "y = get<int>(p)->‸x;": [],
    "y = ‸get(p);": [],
    "y = this->‸n + ns::m;": ["this->n"],
    "y = ns::‸m;": ["ns::m"],
    "y = grö‸ße;": ["größe"],
    "    ->‸next;": [],
    "ret‸urn 0;": [],
    "x = 0x‸ff;": [],
    'puts("a ‸word");': [],
    "c = '\"'; f(‸x);": ["x"],
    "x = 1; // a ‸word": [],
    "/* a\n  ‸word */": [],
    "/* a\n  word */ ‸x = 1;": ["x"],
    "#include <st‸dio.h>": [],
    "y = ‸*p‸ + 1;": ["*p"],
    "y = ‸a + b[2]‸;": ["a+b[2]"],
    "y = p->‸a.b‸;": ["p->a.b"],
    "y = ‸a - -b‸;": [],
    "‸y = 2‸;": [],
    "y = ‸a +‸ b;": [],
}


@pytest.mark.parametrize("marked", CURSORS)
def test_the_expression_at_the_cursor(marked):
    *above, last = marked.split("\n")
    start = last.index("‸")
    end = max(start, last.rindex("‸") - 1)
    lines = [*above, last.replace("‸", "")]
    assert expressions_at(lines, len(above), start, end) == CURSORS[marked]


@given(st.text("ab1 ()[].->*:\"'/", max_size=20), st.integers(0, 20), st.integers(0, 8))
def test_an_expression_is_one_word_of_the_command(line, start, length):
    for expression in expressions_at([line], 0, start, start + length):
        assert not set(expression) & set(" \"'\0")
        assert not expression.startswith("-")


LINES = st.lists(st.sampled_from(["}", "", "i++;", "a", "b", "c", "d", "e"]), min_size=1)


@given(LINES, LINES)
def test_lines_called_unchanged_are_equal_and_in_order(old, new):
    alignment = Alignment(SourceText(old), new)
    places = [alignment.current_line(line) for line in range(len(old))]
    assert all(0 <= now < len(new) for now, _ in places)
    kept = [(then, now) for then, (now, same) in enumerate(places) if same]
    assert all(old[then] == new[now] for then, now in kept)
    assert all(alignment.recorded_line(now) == then for then, now in kept)
    assert [now for _, now in kept] == sorted({now for _, now in kept})


@given(st.lists(st.sampled_from(["keep", "change", "delete", "insert"]), min_size=1, max_size=40))
def test_each_function_keeps_its_own_copy_of_a_common_line(edits):
    old, new, expected = [], ["// top"], {}
    for number, edit in enumerate(edits):
        old += [f"void f{number}() {{", "i++;", f"}} // f{number}"]
        new += [old[-3], *(["log();"] if edit == "insert" else [])]
        expected[len(old) - 2] = (len(new), edit in ("keep", "insert"))
        new += [*{"change": ["i--;"], "delete": []}.get(edit, ["i++;"]), old[-1]]
    alignment = Alignment(SourceText(old), new)
    assert {line: alignment.current_line(line) for line in expected} == expected


def test_a_changed_line_is_placed_at_its_likeliest_successor():
    old, new = ["{", "int seed = 7;", "}"], ["{", "// Luckier:", "int seed = 8;", "log();", "}"]
    assert Alignment(SourceText(old), new).current_line(1) == (2, False)


MARKUP = st.lists(st.sampled_from([*"`*_[]()<>&#!\\-+=|~ a\n", "1.", "amp;", "://"])).map("".join)


def rendered(markdown):
    blocks = MarkdownIt("commonmark").parse(markdown)
    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    return [(token.type, token.content) for block in blocks for token in block.children or ()]


@given(MARKUP.filter(bool))
def test_a_value_is_exactly_one_code_span(text):
    assert rendered(wording.code(text)) == [("code_inline", wording.plain(text))]


@given(MARKUP)
def test_prose_renders_as_itself(text):
    tokens = rendered(wording.prose(text))
    assert {kind for kind, _ in tokens} <= {"text", "code_inline"}
    shown = "".join(f"`{part}`" if kind == "code_inline" else part for kind, part in tokens)
    assert shown == wording.plain(text).strip()
