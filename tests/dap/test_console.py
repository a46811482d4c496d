"""The engine's commands: typed in the debug console, as custom requests, and through the link."""

import pytest
from backslice.commands import all_commands
from backslice.errors import BacksliceError
from backslice.findings.link import find_adapter

from tests.dap.editing import refused
from tests.support.dap_client import Refused


def jumps(tour, since):
    return [name for name in tour.story(since) if name in ("continued", "evaluate", "stopped")]


def completions(tour, text):
    column = len(text.encode("utf-16-le")) // 2 + 1
    body = tour.request("completions", text=text, column=column, frameId=tour.top()["id"])
    return {target["label"]: (target["start"], target["length"]) for target in body["targets"]}


def test_a_line_is_a_command_or_else_an_expression(tour):
    tour.go("print")
    since = len(tour.received)
    assert "main" in tour.console("bt")
    assert "0x37" in tour.console("p/x total")
    assert tour.console("total * 2") == "110"
    assert tour.children(tour.inspect("box.corner", "repl"))["x"]["value"] == "3"
    assert tour.console("") == ""
    assert set(jumps(tour, since)) == {"evaluate"}


def test_a_variable_in_scope_wins_and_a_colon_forces_the_command(tour):
    tour.go("squared", 3)
    assert (tour.console("n"), tour.console("next"), tour.console("n + 1")) == ("3", "9", "4")
    with refused("type `:next 2`"):
        tour.console("next 2")
    assert tour.is_at("squared")
    tour.console(":next")
    tour.stop()
    assert not tour.is_at("squared")


def test_a_hover_or_a_watch_never_runs_a_command(tour):
    tour.go("aim")
    for context in ("hover", "watch"):
        with pytest.raises(Refused):
            tour.inspect("next", context)
    assert tour.is_at("aim")


@pytest.mark.parametrize("line", ["next", "reverse-next", "goto tour.c:{add}#2", "rc"])
def test_a_typed_jump_is_announced_as_continued_then_stopped(tour, line):
    tour.go("aim")
    since = len(tour.received)
    tour.console(line.format(add=tour.program.line("add")))
    tour.stop()
    assert jumps(tour, since) == ["continued", "evaluate", "stopped"]
    assert not tour.is_at("aim")


def test_a_jump_that_fails_leaves_the_editor_stopped_where_it_was(tour):
    tour.go("aim")
    with refused("5"):
        tour.console(f"goto {tour.program.location('add')}#6")
    tour.stop()
    assert tour.is_at("aim")


def test_function_and_data_breakpoints_can_be_typed(tour):
    tour.go("aim")
    tour.console("break descend")
    assert tour.move("continue")["reason"] == "function breakpoint"
    tour.console("delete")
    tour.console("watch total")
    assert tour.move("reverseContinue")["reason"] == "data breakpoint"
    assert tour.is_at("add")


def test_commands_follow_the_editors_frame_until_one_picks_another(tour):
    tour.go("square", 4)
    assert "14" in tour.console("print total + i - 4", tour.frames()[1])
    assert tour.console("n * 2") == "8"
    tour.console("frame 1")
    assert tour.console("i") == "4"


def test_completion_of_commands_their_arguments_and_expressions(tour):
    tour.go("aim")
    assert completions(tour, "reverse-c") == {"reverse-continue": (0, 9)}
    assert completions(tour, ":rollb") == {"rollback": (1, 5)}
    assert completions(tour, "info checkp") == {"checkpoints": (5, 6)}
    assert completions(tour, "box.cor") == {"corner": (4, 3)}
    assert {"thread", "total"} <= completions(tour, "t").keys()


def test_completion_counts_utf16_units(tour):
    tour.go("aim")
    assert completions(tour, 'sizeof("😀") + tota')["total"] == (15, 4)


def test_every_command_is_a_custom_request_under_its_full_name(tour):
    tour.go("aim")
    stale_frame = 10**6
    for command in all_commands():
        with refused("no frame"):
            tour.request(f"backslice/{command.name}", frameId=stale_frame)
    with refused("does not support"):
        tour.command("bt")


def test_a_custom_request_returns_text_and_data(tour):
    tour.go("add", 2)
    when = tour.command("when")
    tour.go("last")
    since = len(tour.received)
    moved = tour.command("goto", str(when["data"]["clock"]))
    assert tour.stop()["reason"] == "goto"
    story = [name for name in tour.story(since) if not name.startswith("progress")]  # If slow.
    assert story == ["continued", "backslice/goto", "stopped"]
    assert moved["data"]["stop"]["place"]["line"] == tour.program.line("add")
    assert tour.command("when") == when


def test_the_language_server_drives_the_adapter_through_the_link(tour):
    tour.go("last")
    adapter = find_adapter(tour.workspace)
    since = len(tour.received)
    text = adapter.execute(f"goto {tour.program.location('aim')}")
    tour.stop()
    assert jumps(tour, since) == ["continued", "stopped"]
    assert tour.is_at("aim")
    assert text.strip() in tour.output("console")
    with pytest.raises(BacksliceError, match="nonesuch"):
        adapter.execute("nonesuch")
    source = tour.program.source
    assert adapter.recorded_copy(str(source)).read_bytes() == source.read_bytes()


def test_questions_about_the_whole_run_leave_the_cursor_alone(tour):
    tour.go("print")
    since = len(tour.received)
    assert "55" in tour.console("history total").splitlines()[-2]
    listed = tour.command("calls")["data"]
    assert listed["function"] == "main" and listed["count"] == len(listed["calls"]) > 0
    assert "lines ran" in tour.console("coverage --frame")
    assert set(jumps(tour, since)) == {"evaluate"} and tour.is_at("print")
