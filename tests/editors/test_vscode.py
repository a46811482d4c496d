"""The packaged extension in real VS Code, worked by clicks."""

import json
import os
import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from tests.editors.vscode import Window, chromium, code_server, wait_until
from tests.support import backslice, compile_program, find_marks, script
from tests.support.cache import ROOT

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]

MARKED = (ROOT / "examples" / "checkout.c").read_text()
LINE = find_marks(MARKED)
SOURCE = re.sub(r" /\* @\w+ \*/", "", MARKED)
TEXT = {mark: SOURCE.splitlines()[line - 1].strip() for mark, line in LINE.items()}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with code_server(tmp_path_factory.mktemp("vscode")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my shop"
    (folder / ".vscode").mkdir(parents=True)
    (folder / "checkout.c").write_text(SOURCE)
    install(folder)
    return folder


@pytest.fixture
def open_window(browser, server, folder, request):
    windows = []

    def start(name):
        windows.append(Window(browser, server, folder, folder / name))
        return windows[-1]

    yield start
    for window in windows:
        window.screenshot(request.node.name)
        window.page.close()


def install(folder, where=None):
    settings = {"backslice.path": str(where or script("backslice").parent)}
    (folder / ".vscode" / "settings.json").write_text(json.dumps(settings))


def test_from_a_crash_to_its_cause_and_its_cure(open_window):
    window = open_window("checkout.c")
    page = window.page
    window.press_f5()
    window.expect_stop("price", LINE["crash"])
    expect(window.editor).to_contain_text("SIGSEGV")

    window.toolbar("Step Back Out")
    window.expect_stop("main", LINE["call"])
    timeline = window.open_timeline()
    timeline.locator(".point.hit").click()
    window.expect_stop("price", LINE["crash"])
    window.word(TEXT["stored"], "name").click()
    page.keyboard.press("F9")
    expect(timeline.locator(".point.breakpoint")).to_have_count(2)
    timeline.locator(".point.breakpoint").last.click()
    window.expect_stop("add", LINE["stored"])
    expect(window.variable("name")).to_contain_text("honey")
    window.command("Remove All Breakpoints")
    expect(timeline.locator(".point.breakpoint")).to_have_count(0)
    timeline.locator(".tracks").press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(timeline.locator(".pointer")).to_contain_text("Errors, SIGSEGV")
    page.keyboard.press("Enter")
    window.expect_stop("price", LINE["crash"])
    window.step_back_to("price", LINE["loaded"])
    window.toolbar("Step Over")
    window.expect_stop("price", LINE["crash"])

    window.menu(window.word(TEXT["crash"], "product"), "Why This Value?")
    expect(window.row("Findings", "origin: constant")).to_contain_text(f":{LINE['origin']}")
    wait_until(lambda: {LINE["origin"], LINE["stored"], LINE["crash"]} <= window.tints().keys())
    assert window.tints()[LINE["loaded"]] > window.tints()[LINE["origin"]]
    expect(window.lenses.first).to_have_text(f"Why product at checkout.c:{LINE['crash']}#2")
    window.screenshot("why")
    window.lenses.filter(has_text="Go to origin").first.click()
    window.expect_stop("find", LINE["origin"])

    window.menu(window.word(TEXT["bound"], "last"), "Checkpoint This Moment")
    window.answer("not found yet")
    window.row("Findings", "product = 0x0").click()
    window.expect_stop("price", LINE["crash"])
    window.menu(window.variable("product"), "Slice")
    wait_until(lambda: LINE["call"] in window.tints())
    assert LINE["unrelated"] not in window.tints()
    assert len(set(window.tints().values())) > 2
    window.toolbar("Toggle Dimming")
    expect(window.word(TEXT["unrelated"], "quantity")).to_have_css("opacity", "0.4")
    expect(window.word(TEXT["stored"], "name")).to_have_css("opacity", "1")
    window.screenshot("slice")
    window.toolbar("Toggle Dimming")

    window.menu(window.word(TEXT["bound"], "last"), "Switch This Condition")
    window.pick("The last time")
    expect(window.notifications).to_contain_text("the program exited with status 0")
    expect(window.status).to_contain_text("Branch 1: exited with status 0")
    expect(timeline.locator(".point.branch")).to_have_count(1)
    window.screenshot("switch")
    window.command("Notifications: Clear All Notifications")
    window.row("Branches", "Original").click()
    expect(window.status).not_to_contain_text("Branch 1")
    window.row("Checkpoints", "not found yet").click()
    window.expect_stop("find", LINE["origin"])

    window.row("Findings", "Why").hover()
    window.row("Findings", "Why").get_by_label("Open Path Projection").click()
    projection = window.webview(".path")
    stored = projection.locator(".line.on", has_text=TEXT["stored"]).first
    expect(stored).to_be_visible()
    window.screenshot("projection")
    stored.hover()
    stored.locator("button.moment").first.click()
    window.expect_stop("add", LINE["stored"])
    expect(window.notifications).to_have_count(0)
    page.keyboard.press("Shift+F5")
    expect(window.status).not_to_contain_text(" of ")


def test_explaining_asking_about_the_run_and_mending(open_window, folder):
    shelf = compile_program("editors/shelf.cpp", folder=folder)
    window = open_window("checkout.c")
    page = window.page
    window.press_f5()
    window.expect_stop("price", LINE["crash"])

    # The suspects, their moments and their alterations.
    window.view("Findings").get_by_role("button", name="Explain", exact=True).click()
    bound = window.row("Findings", TEXT["bound"])
    expect(bound).to_contain_text("confirmed")
    expect(window.lenses.filter(has_text="Try it").first).to_be_visible()
    window.screenshot("explain")
    bound.click()
    window.expect_stop("find", LINE["bound"])
    window.lenses.filter(has_text="Try it").first.click()
    expect(window.status).to_contain_text("Branch 1: exited with status 0")
    expect(window.row("Symptoms", "line 2")).to_be_visible()
    window.row("Branches", "Original").click()
    expect(window.row("Symptoms", "line 2")).to_have_count(0)

    # Away from the crash, its slice is still meant.
    window.row("Symptoms", "line 1: 700 cents").click()
    window.expect_stop("main", LINE["call"] + 1)
    window.command("Backslice: Slice the Crash")
    expect(window.row("Slices", "Slice 1")).to_contain_text("the SIGSEGV")
    window.command("Backslice: Clear All Results")
    window.row_action("Symptoms", "line 1: 700 cents", "Why This Value?")
    expect(window.row("Findings", "total = 700")).to_be_visible()

    window.command("Backslice: Show Line Counts of the Run")
    wait_until(lambda: window.counts().get(LINE["call"]) == 2)
    window.menu(window.variable("total"), "Show Value History")
    expect(window.row("Value History", "2 writes to total")).to_be_visible()
    window.command("Backslice: Show the Call Tree")
    window.row("Calls", '"honey"').locator(".monaco-tl-twistie").click()
    window.row("Calls", re.compile(r'find\(name="honey"\) = 0x0')).click()
    window.expect_stop("find", LINE["origin"])
    window.command("Backslice: Show Line Counts of This Call")
    wait_until(lambda: window.counts().get(LINE["origin"]) == 1)
    assert window.counts()[LINE["bound"] + 2] == 0 and LINE["stored"] not in window.counts()
    window.screenshot("views")
    window.command("Backslice: Hide Line Counts")
    wait_until(lambda: not window.counts())

    # After an edit, the recording's copy has the marks. Restart builds the new text.
    window.rewrite(folder / "checkout.c", SOURCE.replace("i < last", "i <= last"))
    window.row("Value History", "700").click()
    expect(page.locator(".tab.active")).to_contain_text("as recorded")
    wait_until(lambda: LINE["call"] + 1 in window.tints())
    crashed = (folder / ".backslice" / "latest").resolve()
    window.toolbar("Restart")
    expect(window.view("Call Stack")).to_contain_text("exited with status 0")
    expect(window.frame).to_contain_text("exit")
    expect(window.row("Findings", "Why")).to_contain_text("(earlier run)")
    expect(window.view("Calls")).to_have_count(0)
    wait_until(lambda: not window.tints())

    window.command("Backslice: Compare with Another Run")
    window.pick(crashed.name)
    window.row_action("Comparison", f"checkout.c:{LINE['bound']}", "Show Both Runs")
    for side in ("original", "modified"):
        expect(page.locator(f".monaco-diff-editor .editor.{side}")).to_contain_text("find (name=")
    window.screenshot("compare")
    page.keyboard.press("Shift+F5")
    expect(window.status).not_to_contain_text(" of ")

    # A crash in a system header, without debugging.
    window.open("shelf.cpp")
    window.editor.click()
    page.keyboard.press("Control+F5")
    window.expect_message(shelf.location("own"), "Debug This Crash", click=True)
    expect(window.editor).to_contain_text("SIGSEGV")
    expect(page.locator(".tab.active")).to_contain_text("shelf.cpp")
    expect(window.row("Symptoms", "so far")).to_be_visible()


def test_each_failure_is_one_message_with_a_remedy(open_window, folder, server):
    install(folder, folder / "nowhere")
    window = open_window("checkout.c")
    window.press_f5()
    window.expect_message("Backslice is not installed in", "How to Install")

    install(folder)
    wait_until(lambda: server.children_named("backslice-lsp", folder))
    window.press_f5()
    window.expect_stop("price", LINE["crash"])
    for pid in server.children_named("backslice-dap", folder):
        os.kill(pid, signal.SIGKILL)
    window.expect_message("ended unexpectedly (SIGKILL)", "Start Again")

    for pid in server.children_named("backslice-lsp", folder):
        os.kill(pid, signal.SIGKILL)
    window.expect_message("language server has stopped", "Restart", click=True)

    window.editor.locator(".view-line", has_text=TEXT["crash"]).click()
    window.page.keyboard.type("oops")
    window.press_f5()
    window.expect_message("does not compile", "Go to Error")

    (folder / "own.rules").write_text('[zero] detect <free r>: r == 0 say "no"  # Why.\n')
    window.open("own.rules")
    expect(window.status).to_contain_text("Backslice Rules")
    tokens = window.editor.locator(".view-line span > span")
    colours = "tokens => new Set(tokens.map(token => getComputedStyle(token).color)).size"
    wait_until(lambda: tokens.evaluate_all(colours) >= 6)


def test_a_lens_opens_its_recording_and_another_process_can_be_chosen(open_window, folder):
    subprocess.run(["gcc", "-g", "checkout.c", "-o", "checkout"], cwd=folder, check=True)
    backslice("record", "-o", "tree.rec", "--", "sh", "-c", "./checkout; exit 0", cwd=folder)
    backslice("check", cwd=folder, status=1)
    window = open_window("checkout.c")
    window.lenses.filter(has_text="Go to origin").first.click()
    window.expect_message("open the recording", "Open Recording", click=True)
    window.expect_stop("find", LINE["origin"])

    window.command("Backslice: Open Recording")
    window.pick("tree.rec")
    offered = window.page.locator(".quick-input-list .monaco-list-row")
    endings = ["killed by SIGSEGV", "exited with status 0", "before it became process"]
    expect(offered).to_contain_text(endings)
    window.pick("exited with status 0")
    expect(window.view("Call Stack")).to_contain_text("exited with status 0")
    expect(window.view("Call Stack")).not_to_contain_text("find")


def test_a_slice_of_a_million_instances_from_the_command_line(open_window, folder):
    program = compile_program("editors/million.c", "editors/million_step.c", folder=folder)
    backslice("record", "--", program.path, cwd=folder, status=None)
    backslice("slice", "total", "--at", program.location("use"), cwd=folder, timeout=600)
    (folder / "million_step.c").unlink()
    window = open_window("million.c")
    wait_until(lambda: program.line("use") in window.tints())

    window.command("Focus on Slices View")
    window.row("Slices", "file missing").click()
    window.expect_message("million_step.c has been moved or deleted", "Open Recording", click=True)
    expect(window.editor).to_contain_text("return total + i;")

    window.row("Slices", "every execution").click()
    rows = window.view("Slices").locator(".monaco-list-row[aria-level='3']")
    expect(rows.first).to_have_attribute("aria-setsize", "101")
    rows.first.click()
    window.page.keyboard.press("End")
    window.row("Slices", "Show more").click()
    expect(rows.first).to_have_attribute("aria-setsize", "201")

    window.command("Backslice: List the Calls of a Function")
    window.answer("step")
    expect(window.row("Calls", "400,000 calls of step")).to_be_visible()
    calls = window.view("Calls").locator(".monaco-list-row[aria-level='2']")
    expect(calls.first).to_have_attribute("aria-setsize", "101")
    calls.first.click()
    expect(window.variable("i")).to_have_attribute("aria-label", "i, value 0")
    window.command("Focus on Calls View")
    window.page.keyboard.press("End")
    window.row("Calls", "399,900 left").click()
    expect(calls.first).to_have_attribute("aria-setsize", "201")


def test_the_extension_runs_where_the_program_does():
    manifest = json.loads((ROOT / "vscode-extension" / "package.json").read_text())
    assert manifest["extensionKind"] == ["workspace"]
