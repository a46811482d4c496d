"""Forward steps against live gdb, and backward steps against forward ones."""

import random
import shutil

import pytest
from backslice.session import Cause

from tests.debugger.sessions import live_gdb_stops, skip_if_gdb_steps_otherwise
from tests.support import compile_program, compile_source, debian, record

STEPS = 400


def case(name, options, walk, quick=False):
    marks = [] if quick else pytest.mark.full
    return pytest.param(name, options, walk, id=f"{name} {options} {walk}", marks=marks)


def build(name, options):
    *compiler, level = options.split()
    if compiler and not shutil.which(compiler[0]):
        pytest.skip(f"{compiler[0]} is not installed")
    return compile_program(f"debugger/{name}", flags=[level], compiler="".join(compiler) or None)


def commands_of(walk, count=STEPS):
    if walk == "mixed":
        return random.Random(1).choices(["step", "next", "finish"], [12, 6, 1], k=count)
    return [walk] * count


@pytest.mark.parametrize(
    ("name", "options", "walk"),
    [
        case("calls.c", "-O0", "mixed", quick=True),
        case("calls.c", "-O2", "step", quick=True),
        case("calls.c", "-O2", "mixed"),
        case("calls.c", "clang -O2", "step"),
        case("jumps.c", "-O0", "step"),
        case("objects.cpp", "-O0", "step"),
        case("objects.cpp", "-O2", "step"),
        case("containers.cpp", "-O2", "step"),
        case("containers.cpp", "-O2", "next"),
        case("containers.cpp", "-O2", "mixed"),
    ],
)
def test_forward_steps_give_the_lines_and_values_of_live_gdb(reuse, name, options, walk):
    skip_if_gdb_steps_otherwise(options)
    program, commands = build(name, options), commands_of(walk)
    expected = live_gdb_stops(program, commands)
    assert len(expected) > 8
    session = reuse(record(program))
    debugger = session.debugger
    debugger.run_to_main()
    for index, stop in enumerate(expected):
        if index:
            session.run(stop["command"])
        frame = debugger.frame
        values = {name: debugger.symbols.evaluate(name, frame).text for name in stop["values"]}
        actual = {**stop, "line": session.line, "depth": len(debugger.frames()), "values": values}
        assert actual == stop, [(each.get("command"), each["line"]) for each in expected[:index]]


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_steps_in_lua_s_virtual_machine_are_gdb_s_and_can_be_reversed(debug, tmp_path, level):
    skip_if_gdb_steps_otherwise(level)
    lua, script = debian.build("lua5.4", level), tmp_path / "loop.lua"
    script.write_text("local s = 0 for i = 1, 99 do s = s + i if i % 3 == 0 then s = -s end end")
    expected = live_gdb_stops(lua, commands_of("step", 60), script, start="luaV_execute")
    session = debug(lua, script)
    session.run("tbreak luaV_execute", "continue")
    visited = []
    for stop in expected:
        assert (session.line, len(session.debugger.frames())) == (stop["line"], stop["depth"])
        visited.append(position(session))
        session.run("step")
    for earlier in reversed(visited):
        session.run("reverse-step")
        assert position(session) == earlier


def position(session):
    debugger = session.debugger
    return debugger.clock, debugger.hidden_frames(debugger.thread)


@pytest.mark.parametrize(
    ("name", "options", "command"),
    [
        case("calls.c", "-O0", "next", quick=True),
        case("jumps.c", "-O0", "step"),
        case("calls.c", "-O2", "next"),
        case("calls.c", "-O2", "step"),
        case("objects.cpp", "-O0", "next"),
        case("objects.cpp", "-O2", "step"),
    ],
)
def test_backward_steps_visit_the_forward_stops_in_reverse(reuse, name, options, command):
    session = reuse(record(build(name, options)))
    session.debugger.run_to_main()
    visited = []
    while session.debugger.stopped.cause is not Cause.END:
        visited.append((position(session), session.line))
        session.run(command)
    assert len(visited) > 8
    for expected in reversed(visited):
        session.run(f"reverse-{command}")
        assert (position(session), session.line) == expected


@pytest.fixture
def calls(reuse):
    return reuse(record(build("calls.c", "-O0")))


def test_finish_shows_the_value_and_reverse_finish_goes_to_the_call(calls):
    calls.run("goto {factorial}#2")
    assert calls.value("n") == 3
    assert calls.text("finish").endswith("Value returned: 6")
    assert calls.is_at("recurse") and calls.value("n") == 4

    calls.run("goto {factorial}#4", "up 2", "reverse-finish")
    assert calls.is_at("recurse") and calls.value("n") == 4
    assert "call" in calls.text("x/i $pc")

    calls.run("goto {clamp}#1", "finish")
    assert calls.debugger.frame.function == "clamp_both"
    calls.run("reverse-finish")
    assert calls.debugger.frame.function == "main"


@pytest.mark.full
def test_instruction_steps_are_undone_by_their_reverse(calls):
    calls.run("goto {first}")
    for command, count in (("stepi", 30), ("nexti", 12)):
        calls.run("goto {first}")
        clocks = [calls.debugger.clock] + [calls.stop(command).clock for _ in range(count)]
        assert (clocks[-1] - clocks[0] == count) == (command == "stepi")
        assert [calls.stop(f"reverse-{command}").clock for _ in range(count)] == clocks[-2::-1]


def test_steps_stop_at_breakpoints_in_the_calls_that_they_pass(calls):
    calls.run("goto {second}", "break {unwind} if n == 3")
    assert calls.stop("next").cause is Cause.BREAKPOINT and calls.value("n") == 3
    calls.run("disable", "goto {second}", "next", "enable")
    assert calls.stop("reverse-next").cause is Cause.BREAKPOINT and calls.value("n") == 3


@pytest.mark.parametrize("command", ["next", "finish", "nexti 4"])
def test_a_step_keeps_its_frame_across_hits_that_do_not_stop(calls, command):
    plain = calls.stop("goto {recurse}#1", command).clock
    back = calls.stop(f"reverse-{command}").clock
    # Floating point is beyond the tool's bytecode, so each of these hits is judged by gdb.
    calls.run("break {factorial} if n * 1.5 < 0", "break {unwind} if n * 1.5 < 0")
    assert calls.stop("goto {recurse}#1", command).clock == plain
    assert calls.stop(f"reverse-{command}").clock == back


def test_steps_from_the_edges_of_history_land_in_the_project(calls):
    assert calls.stop("next").cause is Cause.STEP and calls.is_at("first")
    assert calls.stop("reverse-next").cause is Cause.START
    calls.run("goto end", "reverse-next")
    assert calls.line == calls.program.line("last") + 1
    assert calls.stop("next").cause is Cause.END


@pytest.mark.parametrize("command", ["reverse-next", "reverse-step"])
def test_a_step_back_from_a_crash_in_libc_lands_on_the_calling_line(ledger, command):
    assert ledger.stop("goto end").cause is Cause.SIGNAL and ledger.line is None
    ledger.run(command)
    assert ledger.is_at("crash")
    ledger.run(command)
    assert ledger.is_at("nowhere")
    assert ledger.stop("next 2").cause is Cause.SIGNAL


WILD = """
void (*volatile nowhere)(void);
void smash(void)
{
    ((long *)__builtin_frame_address(0))[1] = 0x414141;
} /* @return */
int main(int argc, char **argv)
{
    if (argc > 1)
        smash();
    nowhere(); /* @call */
}
"""


@pytest.mark.parametrize(("args", "mark"), [((), "call"), (("smash",), "return")])
@pytest.mark.full
def test_a_step_back_from_a_wild_jump_lands_where_it_was_made(debug, args, mark):
    session = debug(compile_source(WILD), *args)
    session.run("goto end", "reverse-next")
    assert session.is_at(mark)


@pytest.mark.full
def test_a_step_back_does_not_replay_the_call_before_its_line(debug):
    session = debug(compile_program("debugger/spin.c"), 30_000_000)
    timeline = session.debugger.timeline
    session.run("goto {last}", "reverse-next", "next")
    before = timeline.replayed
    session.run("reverse-next")
    assert session.is_at("after")
    assert timeline.replayed - before < session.debugger.recording.end / 4
    session.run("reverse-next")
    assert session.is_at("spin")


@pytest.mark.full
def test_a_step_out_of_a_signal_handler_returns_to_the_project(reuse):
    session = reuse(record(build("jumps.c", "-O0")))
    session.run("break {handler}", "continue")
    assert "<signal handler called>" in session.text("backtrace")
    session.run("next 2")
    assert session.is_at("raised")
    session.run("delete", "goto {handler}", "reverse-next")
    assert session.is_at("raise")


@pytest.mark.parametrize(
    ("name", "start", "landing"),
    [("jumps.c", "{longjmp}", "escaped"), ("objects.cpp", "{throw}", "caught")],
)
@pytest.mark.full
def test_next_follows_a_longjmp_or_an_exception(reuse, name, start, landing):
    session = reuse(record(build(name, "-O0")))
    session.run(f"goto {start}")
    assert session.run("finish").stopped.returned is None
    session.run(f"goto {start}", "next")
    while session.debugger.frame.function != "main":
        session.run("next")
    session.run("next")
    assert session.is_at(landing)


def test_steps_follow_their_thread(reuse):
    session = reuse(record(compile_program("debugger/workers.c")))
    thread = session.stop("goto {begin}#1").thread
    visited = []
    while not session.is_at("done"):
        visited.append((session.debugger.clock, session.line))
        assert session.stop("next").thread == thread == session.value("id")
    assert len(visited) == 14
    for expected in reversed(visited):
        assert session.stop("reverse-next").thread == thread
        assert (session.debugger.clock, session.line) == expected
    assert session.stop("reverse-next").description == f"Thread {thread} begins here."
    assert session.stop("goto {done}#1", "next 2").description.endswith("has ended.")


@pytest.mark.full
def test_a_waiting_thread_can_be_selected_and_stepped(reuse):
    session = reuse(record(compile_program("debugger/workers.c")))
    running = session.stop("goto {count}#1").thread
    threads = session.run("info threads").data["threads"]
    assert [each["id"] for each in threads] == [1, 2, 3, 4]
    waiting = next(each["id"] for each in threads[1:] if each["id"] != running)
    assert session.stop(f"thread {waiting}", "next").thread == waiting
    assert session.is_at("count") and session.value("id") == waiting
    assert session.stop("goto {count}#1", f"thread {waiting}", "reverse-next").thread == waiting
    assert session.is_at("wait")


@pytest.mark.full
@pytest.mark.parametrize("command", ["next", "reverse-nexti"])
def test_a_step_keeps_its_thread_across_hits_in_others_that_do_not_stop(reuse, command):
    session = reuse(record(compile_program("debugger/workers.c")))

    def walk():
        session.run("goto {wait}#5")
        return [session.stop(command) for _ in range(6)]

    plain = walk()
    session.run("break {count} if id * 1.5 < 0", "break {write} if id * 1.5 < 0")
    assert walk() == plain
