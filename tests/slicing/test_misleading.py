"""Ordinary code in which the machine's view and the programmer's differ."""

from pathlib import Path

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError

from tests.slicing.support import opened
from tests.support import compile_program, compile_source, record


class Asker:
    def __init__(self, program, debugger):
        self.line, self._program, self._debugger = program.line, program, debugger

    def __call__(self, question, mark=None):
        at = f" --at {self._program.location(mark)}" if mark else ""
        return execute(self._debugger, question + at).data

    def lines(self, question, mark=None):
        found = self(question, mark)["lines"]
        assert {Path(each["file"]).name for each in found} == {self._program.source.name}
        return [each["line"] for each in found]


def asking(program, folder):
    with opened(record(program, folder=folder)) as (debugger, _):
        yield Asker(program, debugger)


@pytest.fixture(scope="module")
def c(module_workspace, tmp_path_factory):
    yield from asking(compile_program("slicing/misleading.c"), tmp_path_factory.mktemp("c"))


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def cpp(request, module_workspace, tmp_path_factory):
    program = compile_program("slicing/library.cpp", flags=(request.param,))
    yield from asking(program, tmp_path_factory.mktemp("cpp"))


@pytest.mark.parametrize(
    ("expression", "at", "origin"),
    [("caught", "end", "code"), ("kept", "smashed", "kept"), ("seen", "end", "cell")],
)
def test_a_written_value_is_not_called_uninitialised(c, expression, at, origin):
    found = c(f"why {expression}", at)
    assert (found["chain"][-1]["line"], found["end"]) == (c.line(origin), "computed")


@pytest.mark.parametrize(
    ("expression", "origin", "doubt"),
    [("bits.low", "high", "neighbour"), ("digits[0]", "digits", "looked up in libc")],
)
def test_a_doubtful_origin_says_so(c, expression, origin, doubt):
    found = c(f"why {expression}", "end")
    assert found["chain"][-1]["line"] == c.line(origin)
    assert doubt in found["detail"]


def test_a_call_in_the_criterion_is_refused(c):
    with pytest.raises(BacksliceError, match="calls a function"):
        c("why current()", "end")


@pytest.mark.full
def test_a_container_stands_for_its_elements(cpp):
    letter, element = cpp.line("letter"), cpp.line("element")
    name, both = (
        {letter, element}.intersection(cpp.lines(f"slice {each} --kind value", "after"))
        for each in ("order.name", "order")
    )
    assert (name, both) == ({letter}, {letter, element})
    assert cpp("why order.name", "throw")["chain"][1]["line"] == letter


@pytest.mark.full
def test_a_crash_in_a_system_header_is_of_the_calling_line(cpp):
    lines = cpp.lines("slice")
    assert lines[0] == cpp.line("throw")
    assert cpp.line("index") in lines
    assert cpp("why order.sizes[0]")["chain"][1]["line"] == cpp.line("element")


@pytest.mark.full
def test_code_after_an_empty_inlined_call_keeps_its_line(cpp):
    assert {hop["line"] for hop in cpp("why sink")["chain"][1:2]} == {cpp.line("measured")}
    assert cpp.line("measured") - 1 not in cpp.lines("slice sink --kind value")


RESTORED_EARLY = r"""
__asm__("early: push %rbx; pop %rbx; call 1f; ret; 1: ret");
int main(void)
{
    register long kept __asm__("rbx") = 5; /* @set */
    __asm__ volatile("" : "+r"(kept));
    __asm__ volatile("call early" ::: "memory");
    __asm__ volatile("" : "+r"(kept));
    return kept - 5; /* @use */
}
"""


def test_a_register_that_is_restored_before_a_call_adds_no_line(module_workspace, tmp_path):
    """As when a library's tail call goes through the loader."""
    for ask in asking(compile_source(RESTORED_EARLY), tmp_path):
        assert ask.lines("slice $rbx --kind value", "use") == [ask.line("use"), ask.line("set")]


@pytest.mark.full
def test_hops_through_casts_and_temporaries_have_names(module_workspace, tmp_path):
    for ask in asking(compile_program("slicing/casts.cc"), tmp_path):
        names = {hop["line"]: hop["variable"] for hop in ask("why listed", "end")["chain"]}
        assert not [each for each in names.values() if "0x" in each]
        expected = {
            "deref": "*(int *)raw",
            "element": "((Node *)raw)[1].value",
            "member": "((Node *)raw + 2)->value",
            "offset": "*(int *)(bytes + 8)",
            "static": "static_cast<Node *>(raw)->value",
            "call": "node_of(bytes + 16)->value",
        }
        assert {mark: names[ask.line(mark)] for mark in expected} == expected
