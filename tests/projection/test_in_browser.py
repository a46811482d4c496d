"""The page in real Chromium, used as a person would use it."""

import shutil

import pytest
from backslice.analyses.projection.projecting import project_finding
from backslice.analyses.projection.rendering import render
from backslice.findings.finding import Chain, Finding, Hop, Mark, Place, Run, Source

from tests.support import backslice, compile_source, record

pytestmark = pytest.mark.full

HOST = "window.posted = []; window.acquireVsCodeApi = () => ({postMessage: m => posted.push(m)})"
MARKUP = "</script><img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield started
        started.close()


@pytest.fixture
def visit(browser):
    """Opens a file. An error, a breach of the policy, a dialog or a request fails the test."""
    context = browser.new_context(viewport={"width": 1300, "height": 900}, offline=True)
    problems = []

    def open_page(file, view=None, in_editor=False):
        page = context.new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, problems.append)
        page.on("request", lambda each: each.url == file.as_uri() or problems.append(each))
        if in_editor:
            page.add_init_script(HOST)
        page.goto(file.as_uri())
        if view:
            page.locator(".choice", has=page.locator(f".label:text-is('{view}')")).click()
        return page

    open_page.problems = problems
    yield open_page
    context.close()
    assert problems == []


def box(page, function, path=1):
    header = f"> .header > .function:text-is('{function}')"
    return page.locator(".path").nth(path).locator(f".box:has({header})").first


def shown(box):
    rows = box.locator("> .line").all()
    return {int(row.get_attribute("data-line")) for row in rows if row.is_visible()}


def focused_line(page):
    return int(page.locator(".line:focus").get_attribute("data-line"))


def test_two_paths_stand_side_by_side_folded_and_unfold(visit, twice, twice_report):
    page, line = visit(twice_report, "double-free"), twice.program.line
    left, right = (page.locator(".rows").nth(index).bounding_box() for index in (0, 1))
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    assert page.locator(".checklist input").count() == 3
    assert page.locator(".path").first.locator(".line .value").count() >= 4

    deliver = box(page, "deliver")
    folded = shown(deliver)
    assert {line("guard"), line("first"), line("else")} <= folded
    assert folded.isdisjoint({line("length"), line("count"), line("sent"), line("flush")})
    assert (
        deliver.locator(f"> [data-line='{line('first')}'] + .box .function").inner_text()
        == "release"
    )

    deliver.locator("> .fold button").first.click()
    assert shown(deliver) == folded | {line("length")}
    deliver.locator("> .header .toggle").click()
    assert shown(deliver) == set(range(min(folded), max(folded) + 1))
    deliver.locator("> .header .toggle").click()
    assert shown(deliver) == folded


def test_search_terms_keep_their_colours_and_unfold_their_lines(visit, twice, twice_report):
    page, line = visit(twice_report, "double-free"), twice.program.line
    deliver = box(page, "deliver")
    folded = shown(deliver)
    for term in ("dropped++", "fflush(std", "([*"):
        page.keyboard.press("/")
        page.keyboard.type(term)
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
    assert shown(deliver) == folded | {line("count"), line("flush")}
    marks = deliver.locator("> .line mark")
    assert "".join(marks.all_inner_texts()) == "dropped++fflush(std"
    colours = marks.evaluate_all("all => all.map(m => getComputedStyle(m).backgroundColor)")
    assert len(set(colours)) == 2
    assert "0 lines" in page.locator(".term").last.inner_text()

    page.locator(".term").first.click()
    assert shown(deliver) == folded | {line("flush")}
    assert marks.first.evaluate("m => getComputedStyle(m).backgroundColor") == colours[-1]


def test_search_finds_values_too(visit, twice_report):
    page = visit(twice_report, "double-free")
    value = page.locator(".note .value b").first.inner_text()
    assert value.startswith("0x")
    page.keyboard.press("/")
    page.keyboard.type(value)
    page.keyboard.press("Enter")
    marks = page.locator(".value mark")
    assert marks.count() > 1 and set(marks.all_inner_texts()) == {value}
    assert f"{page.locator('.row', has=page.locator('mark')).count()} lines" in (
        page.locator(".term").inner_text()
    )


def test_a_definition_is_revealed_in_place(visit, twice, twice_report):
    page, guard = visit(twice_report, "double-free"), twice.program.line("guard")
    row = box(page, "deliver").locator(f"> [data-line='{guard}']")
    below = box(page, "deliver").locator(f"> [data-line='{guard}'] + .definition")
    row.get_by_role("button", name="URGENT").click()
    assert "#define URGENT 2" in below.inner_text() and "twice.h" in below.inner_text()
    row.get_by_role("button", name="priority").click()
    assert below.locator(".defining code").inner_text().strip() == "int priority;"
    row.get_by_role("button", name="priority").click()
    assert below.count() == 0


def test_the_keyboard_does_it_all(visit, twice, twice_report):
    page, line = visit(twice_report, "double-free"), twice.program.line
    press = page.keyboard.press
    for _ in range(20):
        if not page.locator(".rows:focus").count():
            press("Tab")
    press("n")
    assert focused_line(page) == line("allocation")
    press("p")
    assert focused_line(page) == line("free")
    press("ArrowRight")
    press("Enter")
    assert "Definition of message" in page.locator(".definition").inner_text()
    assert focused_line(page) == line("free")

    while not page.locator(".fold:focus").count():
        press("ArrowUp")
    press("Enter")
    assert "off" in page.locator(".line:focus").get_attribute("class")
    press("Tab")
    assert page.locator(".rows").nth(1).evaluate("rows => rows === document.activeElement")


def test_in_an_editor_it_posts_messages_and_takes_the_theme(visit, twice, twice_report):
    assert visit(twice_report).locator("button.number, button.moment").count() == 0
    page = visit(twice_report, "double-free", in_editor=True)
    use = page.locator(".line.near-0").first
    use.locator(".number").click()
    use.locator(".moment").last.click()
    opened, moved = page.evaluate("posted")
    place = {"file": str(twice.program.source), "line": twice.program.line("free")}
    assert opened == {"type": "open", **place}
    assert moved == {"type": "goto", "clock": moved["clock"], "thread": 1, **place}
    assert 0 < moved["clock"] < twice.open().end

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.evaluate("document.body.classList.add('vscode-light')")
    assert background() == light
    page.evaluate("document.documentElement.style.setProperty('--vscode-editor-background', 'red')")
    assert background() == "rgb(255, 0, 0)"


def test_hostile_source_and_strings_stay_text(visit, workspace):
    text = f"""#include <stdio.h>
static void crash(const char *text)
{{
    puts(text), fflush(stdout);
    *(volatile char *)0 = *text; /* {MARKUP} \u202e */
}}
int main(int argc, char **argv) {{ crash(argv[argc - 1]); }}
"""
    program = compile_source(text, "<i>.c", flags=("-w",), folder=workspace)
    recorded = record(program, f"{MARKUP}\x1b[31m\udcff", folder=workspace)
    backslice("report", recorded.folder, "--no-analyze", cwd=workspace)
    page = visit(workspace / "report.html")
    page.locator(".run summary").click()
    page.fill("[type=search]", "<b>")
    page.keyboard.press("Enter")

    assert f"{MARKUP} \\u202e" in page.locator(".near-0 code").inner_text()
    assert MARKUP in page.locator(".value", has_text="text =").first.inner_text()
    assert page.locator(".run pre").inner_text().strip() == f"{MARKUP}\\x1b[31m\\xff"
    assert page.locator(".header .file").first.inner_text() == "<i>.c"
    assert page.locator("img, i, b:text-is('bold')").count() == 0

    # Were an element to get in after all, the policy would not let it run.
    with page.expect_console_message():
        page.evaluate("""() => document.body.append(
            Object.assign(document.createElement("script"), {textContent: "window.ran = true"}))""")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in visit.problems.pop().text


def test_large_findings_make_a_small_document(visit, tmp_path):
    file = tmp_path / "large.c"
    file.write_text(("void f(void) {\n" + "    x++;\n" * 8 + "}\n") * 2000)
    places = [Place(str(file), line, function=f"f{(line - 1) // 10}") for line in range(1, 20_001)]

    def page_of(kind, marks):
        sources = (Source(str(file), str(file)),)
        finding = Finding(Run("id", "/nowhere", 1), kind, "1", "Large", marks, sources=sources)
        (tmp_path / "large.html").write_text(render(project_finding(finding)))
        return visit(tmp_path / "large.html")

    page = page_of("slice", tuple(Mark(place, "", count=50) for place in places))
    assert page.locator(".line").count() == 250 and page.locator("*").count() < 5000
    page.locator(".next button").click()
    assert page.locator(".line").count() == 500
    executions = page.locator(".totals td:last-child").all_inner_texts()
    assert sum(int(each.replace(",", "")) for each in executions) == 950_000

    loop = Chain(tuple(Hop(places[1], "x", str(value)) for value in range(200)))
    page = page_of("chain", (Mark(places[1], "", chains=(loop,)),))
    assert page.locator(".hop").all_inner_texts() == ["1", "199", "200"]
    page.locator(".more").click()
    assert page.locator(".hop").count() == 200
