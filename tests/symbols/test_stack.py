import errno
import shutil
from dataclasses import replace

import pytest
from backslice.symbols.descriptions import FrameKind, Symbol
from backslice.symbols.errors import EvaluationError

from tests.support import compile_program, record
from tests.symbols.cursor import cursor_on, plugin


def test_frames(values):
    symbols = values.go("bottom")
    stack = symbols.stack()
    assert [frame.function for frame in stack] == ["descend"] * 4 + ["main"]
    marks = ["bottom", "recurse", "recurse", "recurse", "descend"]
    assert [frame.place for frame in stack] == [values.place(mark) for mark in marks]
    assert [symbols.evaluate("depth", frame).number for frame in stack[:4]] == [0, 1, 2, 3]
    assert all(frame.module.is_program for frame in stack)
    for callee, caller in zip(stack, stack[1:], strict=False):  # noqa: RUF007
        assert values.timeline.read_memory(callee.cfa - 8, 8) == caller.pc.to_bytes(8, "little")
    assert symbols.stack(start=3, count=5) == stack[3:]
    with pytest.raises(EvaluationError, match="no frame 5"):
        symbols.frame(level=5)
    with pytest.raises(EvaluationError, match="no thread 9"):
        symbols.stack(9)


def test_the_start_of_the_run_is_in_the_loader(values):
    values.timeline.seek(0)
    (frame,) = values.symbols.stack()
    assert "ld-" in frame.module.path
    assert values.symbols.locals() == []


def test_a_signal_frame(values):
    stack = values.go("handler").stack()
    assert [frame.kind for frame in stack[:3]] == [
        FrameKind.NORMAL,
        FrameKind.SIGNAL,
        FrameKind.NORMAL,
    ]
    assert "libc" in stack[2].module.path
    assert stack[-1].place == values.place("raise")


def test_inlined_frames(optimised):
    stack = optimised.go("square").stack()
    assert [(frame.function, frame.kind, frame.place) for frame in stack[:3]] == [
        ("square", FrameKind.INLINED, optimised.place("square")),
        ("area", FrameKind.INLINED, optimised.place("area")),
        ("work", FrameKind.NORMAL, optimised.place("work")),
    ]
    assert len({frame.cfa for frame in stack[:3]}) == 1
    assert [frame.entering for frame in stack[:3]] == [True, True, False]


@pytest.mark.parametrize("depth", [2000, pytest.param(29_990, marks=pytest.mark.full)])
def test_a_deep_stack_is_paged(depth):
    with cursor_on(record(compile_program("symbols/values.c"), depth)) as cursor:
        symbols = cursor.go("bottom")
        assert len(symbols.stack(count=20)) == 20
        last = symbols.stack(start=depth, count=20)
        assert [frame.function for frame in last] == ["descend", "main"]
        assert symbols.evaluate("depth", last[0]).number == depth


def test_threads_have_their_own_stacks_and_thread_locals():
    with cursor_on(record(compile_program("symbols/threads.c"))) as cursor:
        symbols = cursor.go("worker")
        main, worker = symbols.stack(1)[-1], symbols.frame()
        assert (main.function, worker.function, worker.thread) == ("main", "worker", 2)
        assert [symbols.evaluate("mine", frame).number for frame in (main, worker)] == [1, 2]
        numbers = [symbols.evaluate("errno", frame).number for frame in (main, worker)]
        assert numbers == [errno.ENOENT, errno.EPERM]


def test_libraries_come_and_go_with_the_cursor():
    one, two = plugin(1), plugin(2)
    host = compile_program("symbols/host.c")
    with cursor_on(record(host, one.path, two.path)) as cursor:
        symbols, clocks = cursor.symbols, {}
        sites = cursor.code.resolve_line("plugin.c", one.line("plugin"))
        assert [site.module.path for site in sites] == [str(one.path), str(two.path)]
        assert [site.module for site in cursor.code.resolve_function("plugin_entry")] == [
            site.module for site in sites
        ]
        for number in (1, 2):
            cursor.run_to(sites)
            clocks[number] = cursor.timeline.clock
        for number, library in ((2, two), (1, one)):
            cursor.timeline.seek(clocks[number])
            assert symbols.frame().module.path == str(library.path)
            assert symbols.evaluate("plugin_global").number == number
            assert symbols.evaluate("plugin_local").number == 100 + number
        for mark in ("closed", "open"):
            with pytest.raises(EvaluationError, match="No symbol"):
                cursor.go(mark).evaluate("plugin_global")


@pytest.mark.parametrize(
    "flags", [("-static",), pytest.param(("-no-pie",), marks=pytest.mark.full)]
)
def test_after_the_program_is_deleted_and_the_folder_moved(tmp_path, flags):
    build = tmp_path / 'a "b" é, $c'
    program = compile_program("symbols/values.c", flags=flags, folder=build)
    line, text = program.line("inspect"), program.source.read_text()
    recorded = record(program, folder=tmp_path / "run")
    shutil.rmtree(build)
    moved = recorded.folder.rename(tmp_path / "moved\n<&>")
    with cursor_on(replace(recorded, folder=moved)) as cursor:
        cursor.run_to(cursor.code.resolve_line(str(program.source), line))
        symbols = cursor.symbols
        assert [symbols.evaluate(name).number for name in ("count", "mine", "errno")] == [-5, 11, 2]
        source = symbols.sources.find(symbols.frame().place.file)
        assert (source.path, source.path.read_text()) == (source.saved, text)
        assert cursor.code.resolve_file(str(source.saved)) == str(program.source)


def test_disassembly_in_both_directions(values):
    symbols = values.go("inspect")
    pc = values.timeline.registers().pc
    entry = values.code.function_at(pc).entry
    forward = symbols.disassemble(entry, 80)
    assert forward[0].symbol == Symbol("inspect", 0)
    index = [each.address for each in forward].index(pc)
    assert symbols.disassemble(pc, 25, -20) == forward[index - 20 : index + 5]
    assert symbols.disassemble(entry, 2, 7) == forward[7:9]
    assert forward[index].place == values.place("inspect")
    assert forward[index].code == values.timeline.read_memory(pc, len(forward[index].code))
    assert symbols.disassemble(entry, 1, -1)[0].text.startswith("ret")
    assert [each.code for each in symbols.disassemble(16, 4, -2)] == [b""] * 4


def test_nearest_symbol(values):
    symbols = values.go("inspect")
    assert symbols.symbol_at(symbols.evaluate("huge[2]").address) == Symbol("huge", 16)
    assert symbols.symbol_at(16) is None
