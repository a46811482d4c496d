"""Folding and definitions, from source text alone."""

import re

import pytest
from backslice.analyses.projection import views
from backslice.analyses.projection.projecting import project_finding
from backslice.analyses.projection.rendering import render
from backslice.findings.finding import Finding, Mark, Place, Run, Source

from tests.projection.pages import Document
from tests.support import PROGRAMS, find_marks

RUN = Run("recording", "/nowhere", 1)


def page_of(folder, files, *lines, kind="slice"):
    """The page of a finding on some lines of the first file."""
    for name, text in files.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    paths = [str(folder / name) for name in files]
    marks = tuple(Mark(Place(paths[0], line, function=f"f{line // 10}"), "") for line in lines)
    sources = tuple(Source(path, path) for path in paths)
    return project_finding(Finding(RUN, kind, "1", "title", marks, sources=sources))


def text_of(pieces):
    return "".join(piece[1] for piece in pieces)


# With the line @path on the path, exactly the lines that end in `//` stay.
FOLDING = {
    "branches.c": """
int before;
static int                      //
sum(int n,                      //
    int *out)                   //
{                               //
    int total = 0;
    while (n > 0 &&             //
           total < 9) {         //
        if (n == 1) {
            total++;
        }
        if (n % 2)              //
        {                       //
            n--;
        }                       //
        else if (n % 3)         //
            total += f(n,       //
                       1);      /* @path */ //
        n--;
    }                           //
    return total;
}                               //
""",
    "cases.c": """
void run(int code) {            //
    do {                        //
        switch (code) {         //
        case 1:
            one();
            break;
        case 2:                 //
        case 3:                 //
            two();
#ifdef LOUD                     //
            three();            /* @path */ //
#endif                          //
            break;
        default:
            other();
        }                       //
    } while (next(&code));      //
}                               //
""",
    "method.cpp": """
namespace shapes {
template <class T> struct Box {
    T other() { return 1; }
    T sum() const {             //
        T total = 0;
        try {                   //
            for (auto &x : items) {   //
                auto add = [&](T y) { //
                    log(y);
                    total += y; /* @path */ //
                };              //
                add(x);
            }                   //
        } catch (...) {         //
            total = 0;
        }
        return total;
    }                           //
};
}
""",
}


@pytest.mark.parametrize("name", FOLDING)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_encloses_a_line_is_kept(tmp_path, name, line_end):
    text = FOLDING[name]
    line = find_marks(text)["path"]
    blocks = page_of(tmp_path, {name: text.replace("\n", line_end)}, line).excerpts[0].blocks
    kept = {line}.union(*(block.kept for block in blocks if block.first <= line <= block.last))
    assert kept == {n for n, each in enumerate(text.split("\n"), 1) if each.endswith("//")}


def test_a_name_leads_to_the_definition_that_is_in_scope(tmp_path):
    main = """
static int size;                  /* @global */
static int helper(void);
int use(struct box *box, int n) { /* @parameter */
    { int n = 1; }
    if (box) {
        int size = 2;             /* @local */
        n += size;                /* @inner */
    }
    return size + n + box->size + helper() + shared + LIMIT + RED + printf("n"); /* @outer */
}
static int helper(void) { return 0; } /* @helper */
"""
    header = "#define LIMIT 3\nstruct box {\n  int size;\n};\nextern int shared;\nenum { RED };\n"
    other = "static int size;\nint shared = 1;\n"
    at = find_marks(main)
    page = page_of(tmp_path, {"main.c": main, "box.h": header, "other.c": other}, at["outer"])

    def targets(mark):
        excerpt = page.excerpts[0]
        return [
            (piece[1], page.excerpts[found.excerpt].file.rpartition("/")[2], found.line)
            for piece in excerpt.lines[at[mark] - excerpt.first]
            for found in (piece[2] if len(piece) == 3 else ())
        ]

    assert targets("inner") == [("n", "main.c", at["parameter"]), ("size", "main.c", at["local"])]
    assert targets("outer") == [
        ("size", "main.c", at["global"]),
        ("n", "main.c", at["parameter"]),
        ("box", "main.c", at["parameter"]),
        ("size", "box.h", 3),
        ("helper", "main.c", at["helper"]),
        ("shared", "other.c", 2),
        ("LIMIT", "box.h", 1),
        ("RED", "box.h", 6),
    ]


def test_every_line_of_every_test_program_is_quoted_exactly(tmp_path):
    for source in sorted([*PROGRAMS.glob("[ds]*/*.c"), *PROGRAMS.glob("*/*.cpp")])[:40]:
        lines = source.read_text().split("\n")[: views.MAX_DRAWN_LINES]
        page = page_of(tmp_path, {source.name: "\n".join(lines)}, *range(1, len(lines) + 1))
        quoted = [
            (e.first + n, text_of(line)) for e in page.excerpts for n, line in enumerate(e.lines)
        ]
        assert set(quoted) == set(enumerate(lines, 1)), source


@pytest.mark.parametrize(
    "text",
    [
        b"int f(void) {\n" + b"{" * 3000 + b"\nx;\n" + b"}" * 3000 + b"}\n",
        b"int f(void) {\nif (((\nx;\n#if\n",
        b"\xef\xbb\xbfint f(void) {\r/* \x0c */\rx;\r}",
        b"int f(void) {\n/* caf\xe9 \x00 */\nx;\n}",
        b"int f(void) {\n\nx;\n" + b"y;\n" * 6000 + b"}\n",
    ],
    ids=["deep", "broken", "old line ends", "not utf-8", "long"],
)
def test_odd_source_still_shows_its_line(tmp_path, text):
    excerpt = page_of(tmp_path, {"odd.c": text}, 3).excerpts[0]
    assert text_of(excerpt.lines[3 - excerpt.first]) == "x;"
    assert len(excerpt.lines) < 30 and max(len(text_of(line)) for line in excerpt.lines) < 500


def test_a_missing_file_is_named_once_and_its_recorded_lines_remain():
    marks = tuple(Mark(Place("/gone/a.c", line, text=f"x = {line};"), "") for line in (4, 9))
    page = project_finding(Finding(RUN, "new kind", "1", "title", marks))
    assert [text_of(excerpt.lines[0]) for excerpt in page.excerpts] == ["x = 4;", "x = 9;"]
    (notice,) = page.notices
    assert "/gone/a.c is missing. Put it back" in notice
    assert page.views[0].checklist


def test_a_large_slice_is_summed_up(tmp_path):
    function = "void f(void) {\n" + "    x++;\n" * 8 + "}\n"
    page = page_of(tmp_path, {"large.c": function * 2000}, *range(1, 20_001))
    (path,) = page.views[0].paths
    drawn = sum(len(box.lines) for box in path.loose)
    assert drawn == views.MAX_DRAWN_LINES and len(path.totals) <= views.MAX_TOTALS + 1
    assert drawn + sum(total.lines for total in path.totals) == 20_000
    assert len(render(page)) < 500_000


def test_no_text_can_add_an_element_and_the_policy_allows_nothing_else(tmp_path):
    hostile = "</script><script>alert(1)</script><!--<img src=x onerror=alert(1)>{style}"
    plain = Document(render(page_of(tmp_path, {"a.c": "int x;\n"}, 1)))
    attacked = Document(render(page_of(tmp_path, {"<b>.c": f'char *x = "{hostile}";\n'}, 1)))
    assert attacked.tags == plain.tags
    (policy,) = [fields["content"] for _, fields in plain.tags if "http-equiv" in fields]
    assert policy.startswith("default-src 'none'")
    assert set(re.findall(r" ([^ ;]+)(?=;|$)", re.sub(r"sha256-[^']+", "hash", policy))) == {
        "'none'",
        "'hash'",
    }
