import pytest
from backslice.findings.finding import Chain, Dependence, Hop, Mark, Place, Stack, Value
from lsprotocol import types
from markdown_it import MarkdownIt

from tests.lsp.editor import LINE, PROGRAM

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_hover_lists_the_lines_dependences_and_values(editor):
    path = editor.record()
    editor.open(path)
    edge = Dependence("copy", Place(str(path), LINE["copy"]), "p->size", "7", clock=20, thread=2)
    editor.publish(
        Mark(
            Place(str(path), LINE["use"]),
            "Reads `p->size`",
            distance=0,
            count=100_000_000,
            clock=30,
            thread=1,
            values=(Value("p", "0x1000"),),
            dependences=(edge,),
        )
    )
    await editor.diagnostics(path)
    hover = await editor.hover(path, LINE["use"])
    assert hover.kind == types.MarkupKind.Markdown
    link = f"[main.c:{LINE['copy']}]({path.as_uri()}#L{LINE['copy']})"
    assert hover.value.split("\n\n") == [
        "#### Slice 1",
        "Reads `p->size`",
        "100,000,000 times, distance 0, thread 1, clock 30",
        "Values:",
        "- `p = 0x1000`",
        "Depends on:",
        f"- copy: `p->size = 7` at {link} (thread 2, clock 20)",
        "Recording `recording`",
    ]
    assert await editor.hover(path, LINE["unused"]) is None


async def test_the_programs_text_stays_text(editor):
    evil = "` <img src=x> ![a](http://a.example) **b**\n\n# c \x1b[31m ``` [d](command:e)"
    path = editor.record("a](b) *c*.c")
    editor.open(path)
    place = Place(str(path), 1)
    mark = Mark(
        place,
        evil,
        values=(Value(evil, evil),),
        dependences=(Dependence(evil, Place(evil, 3), evil, evil),),
        chains=(Chain((Hop(place, evil, evil, note=evil),), evil, evil),),
        stacks=(Stack(evil, (Place("", 0, function=evil),)),),
    )
    editor.publish(mark, title=evil)
    [diagnostic] = await editor.diagnostics(path)
    hover = (await editor.hover(path, 1)).value
    parser = MarkdownIt("commonmark", {"html": True})
    parser.validateLink = lambda address: True  # As in an editor, `file:` and `command:` count.
    blocks = parser.parse(hover)
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline", "link_open", "link_close"}
    assert not {"html_block", "fence"} & {block.type for block in blocks}
    assert "\x1b" not in hover
    assert hover.count("](file:") == len([token for token in inline if token.type == "link_open"])
    titles = [title for _, title in await editor.lenses(path)]
    labels = [hint.label for hint in await editor.hints(path)]
    related = [row.message for row in diagnostic.related_information]
    assert all(text.isprintable() for text in (diagnostic.message, *titles, *labels, *related))


async def test_hints_show_the_values_along_a_chain(editor):
    path = editor.record()
    editor.open(path)
    editor.publish_slice(path)
    editor.publish_chain(path)
    await editor.diagnostics(path, lambda found: len(found) == 6)
    hints = await editor.hints(path)
    assert [(hint.position.line + 1, hint.label) for hint in hints] == [
        (LINE["use"], "p->size = 7"),
        (LINE["copy"], "p->size = 7"),
        (LINE["origin"], "seed = 7 (origin: constant)"),
    ]
    assert hints[0].position.character == len(PROGRAM.split("\n")[LINE["use"] - 1])
    assert await editor.hints(path, LINE["unused"], LINE["copy"]) == [hints[1]]


async def test_a_hint_has_no_backquotes_but_those_of_a_value(editor):
    path = editor.record()
    editor.open(path)
    use, copy = (Place(str(path), LINE[name]) for name in ("use", "copy"))
    hops = (Hop(use, note="`p` is dereferenced"), Hop(copy, "s", '"`ls`"'))
    editor.publish(Mark(use, "why", chains=(Chain(hops, "input"),)), kind="chain")
    await editor.diagnostics(path)
    labels = {hint.label for hint in await editor.hints(path)}
    assert labels == {"p is dereferenced", 's = "`ls`" (origin: input)'}


async def test_a_loop_makes_one_short_hint(editor):
    path = editor.record()
    editor.open(path)
    place = Place(str(path), LINE["copy"])
    hops = tuple(Hop(place, f"a[{n}]", "7") for n in range(1000))
    editor.publish(Mark(place, "why", chains=(Chain(hops, "input"),)), kind="chain")
    await editor.diagnostics(path)
    [hint] = await editor.hints(path)
    assert hint.label == (
        "a[0] = 7 ← a[1] = 7 ← 197 more ← a[999] = 7 (after 800 more hops; origin: input)"
    )
