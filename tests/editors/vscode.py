"""Real VS Code: code-server on loopback, with the packaged extension, shown in Chromium."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

from tests.support import conda, processes
from tests.support.cache import ROOT
from tests.support.processes import descendants

PATIENCE = int(os.environ.get("BACKSLICE_PATIENCE_MS", 120_000))
SETTINGS = {
    "chat.disableAIFeatures": True,
    "breadcrumbs.enabled": False,
    "editor.fontSize": 13,
    "editor.lineHeight": 17,
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "extensions.ignoreRecommendations": True,
    "git.enabled": False,
    "window.autoDetectColorScheme": True,
    "workbench.startupEditor": "none",
    "debug.toolBarLocation": "commandCenter",
}


def wait_until(condition):
    processes.wait_until(condition, PATIENCE / 1000)


def package():
    done = subprocess.run(["make", "-C", ROOT, "vsix"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return ROOT / "vscode-extension" / "dist" / "backslice.vsix"


class Server:
    def __init__(self, process, address):
        self.process = process
        self.address = address

    def children_named(self, name, folder):
        """The ids of the processes that this server started to run a script in a folder."""
        found = []
        for pid in descendants(self.process.pid):
            with suppress(OSError):
                command = Path(f"/proc/{pid}/cmdline").read_text()
                if f"/{name}\0" in command and folder.samefile(f"/proc/{pid}/cwd"):
                    found.append(pid)
        return found


@contextmanager
def code_server(home):
    """Backslice is not on its PATH: a workspace's settings say where it is."""
    prefix = conda.prefix("code-server=4.114.0")
    (home / "data" / "User").mkdir(parents=True)
    (home / "data" / "User" / "settings.json").write_text(json.dumps(SETTINGS))
    (home / "config.yaml").write_text("{}\n")
    command = [prefix / "bin" / "node", prefix / "share/code-server/out/node/entry.js"]
    command += ["--config", home / "config.yaml", "--user-data-dir", home / "data"]
    command += ["--extensions-dir", home / "extensions"]
    path = [f for f in os.get_exec_path() if not shutil.which("backslice-dap", path=f)]
    env = {**os.environ, "EXTENSIONS_GALLERY": "{}", "HOME": str(home), "PATH": ":".join(path)}
    env.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # The tool is built already.
    subprocess.run([*command, "--install-extension", package()], env=env, check=True)

    command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry"]
    command += ["--disable-update-check", "--disable-proxy", "--disable-workspace-trust"]
    log = home / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        address = re.compile(r"http://127\.0\.0\.1:\d+")
        wait_until(lambda: address.search(log.read_text()))
        yield Server(process, address.search(log.read_text())[0])
    finally:
        for pid in [*descendants(process.pid), process.pid]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        expect.set_options(timeout=PATIENCE)
        try:
            yield browser
        finally:
            browser.close()


class Window:
    """What a user sees and clicks."""

    def __init__(self, browser, server, folder, file):
        self.page = page = browser.new_page(
            viewport={"width": 1400, "height": 1050}, color_scheme="dark"
        )
        page.set_default_timeout(PATIENCE)
        page.goto(f"{server.address}/?folder={folder}")
        self.editor = page.locator(".editor-instance .monaco-editor").first
        self.lenses = self.editor.locator(".codelens-decoration a")
        self.notifications = page.locator(".notification-toast")
        self.status = page.locator(".statusbar")
        self.clock = self.status.locator("[id$='backslice.clock']")
        self.frame = self.view("Call Stack").locator(".monaco-list-row").first
        page.locator(".explorer-folders-view").get_by_text(file.name, exact=True).dblclick()
        page.get_by_role("button", name="Debug This File with Backslice").wait_for()
        # Until VS Code's extension host is up, F5 only opens the Run view.
        self.command("Backslice: Show Log")
        page.locator(".part.panel .output-view").wait_for()
        page.keyboard.press("Control+j")

    def command(self, title):
        """While the window starts, the palette may lack the command, or lose the focus."""

        def run():
            self.page.keyboard.press("F1")
            try:
                self.page.locator(".quick-input-box input").fill(f">{title}", timeout=5000)
                self.pick(title, timeout=5000)
            except PlaywrightTimeout:
                self.page.keyboard.press("Escape")
                return False
            return True

        wait_until(run)

    def open(self, name):
        self.page.keyboard.press("Control+p")
        self.page.locator(".quick-input-box input").fill(name)
        self.pick(name)

    def press_f5(self):
        self.editor.click()
        self.page.keyboard.press("F5")

    def answer(self, text):
        self.page.locator(".quick-input-box input").fill(text)
        self.page.keyboard.press("Enter")

    def pick(self, text, timeout=None):
        rows = self.page.locator(".quick-input-list .monaco-list-row", has_text=text)
        self.page.mouse.move(0, 500)  # A tooltip may cover the list.
        rows.first.click(timeout=timeout)

    def toolbar(self, title):
        self.page.locator(f".action-label[aria-label^='{title}']:not(.disabled)").first.click()

    def menu(self, target, title):
        target.click(button="right")
        item = self.page.get_by_role("menuitem", name=title).first
        item.hover()
        self.page.wait_for_timeout(200)  # A menu ignores the mouse for its first 100 ms.
        item.click()

    def word(self, line, text):
        """A token of the source, on the line that holds the text `line`."""
        row = self.editor.locator(".view-line", has_text=line)
        return row.locator("span > span", has_text=text).last

    def view(self, title):
        header = self.page.locator(".pane-header h3.title", has_text=re.compile(f"^{title}", re.I))
        return self.page.locator(".pane", has=header)

    def row(self, view, text):
        return self.view(view).locator(".monaco-list-row", has_text=text).first

    def row_action(self, view, text, title):
        self.row(view, text).hover()
        self.row(view, text).get_by_label(title).click()

    def expect_stop(self, function, line):
        expect(self.frame).to_contain_text(re.compile(rf"{function}.*\.c(pp)?{line}:"))

    def step_back_to(self, function, line):
        """From a crash, the first step back is to the start of its own line."""
        for _ in range(2):
            before = self.clock.inner_text()
            self.page.get_by_role("button", name="Step Back", exact=True).click()
            expect(self.clock).not_to_have_text(before)
            if f"{line}:" in self.frame.inner_text():
                break
        self.expect_stop(function, line)

    def variable(self, name):
        if self.row("Variables", "Locals").get_attribute("aria-expanded") == "false":
            self.row("Variables", "Locals").click()
        return self.row("Variables", re.compile(rf"^\s*{name}\s*="))

    def expect_message(self, text, button, click=False):
        expect(self.notifications.filter(has_text=text)).to_be_visible()
        expect(self.notifications).to_have_count(1)
        expect(self.page.locator(".monaco-dialog-box")).to_have_count(0)
        remedy = self.notifications.get_by_role("button", name=button)
        expect(remedy).to_be_visible()
        if click:
            remedy.click()
        else:
            self.command("Notifications: Clear All Notifications")
        expect(self.notifications.filter(has_text=text)).to_have_count(0)

    def open_timeline(self):
        """In a low panel, as the editor renders only the lines that it has room for."""
        self.clock.click()
        panel, mouse = self.page.locator(".part.panel").bounding_box(), self.page.mouse
        mouse.move(panel["x"] + 500, panel["y"])
        mouse.down()
        mouse.move(panel["x"] + 500, panel["y"] + panel["height"] - 190)
        mouse.up()
        return self.webview(".tracks")

    def webview(self, selector):
        """The page of the webview that has such an element."""

        def find():
            self.page.wait_for_timeout(50)  # Lets Playwright learn of new frames.
            return next((f for f in self.page.frames[1:] if f.locator(selector).count()), None)

        wait_until(find)
        return find()

    def counts(self):
        """For each line that has a count beside it, that count."""
        return {int(line): count for line, count in self.editor.evaluate(_COUNTS).items()}

    def rewrite(self, file, text):
        """Changes the file that the editor shows."""
        file.write_text(text)
        self.command("File: Revert File")

    def tints(self):
        """For each highlighted line, the opacity of its background."""
        return {int(line): alpha for line, alpha in self.editor.evaluate(_TINTS).items()}

    def screenshot(self, name):
        """Only when BACKSLICE_SCREENSHOTS names a folder. It is taken in both themes."""
        if folder := os.environ.get("BACKSLICE_SCREENSHOTS"):
            self.page.mouse.move(0, 500)
            for scheme in ("light", "dark"):
                self.page.emulate_media(color_scheme=scheme)
                self.page.wait_for_timeout(2000)
                self.page.screenshot(path=f"{folder}/{name}-{scheme}.png")


_TINTS = """editor => {
    const numbers = [...editor.querySelectorAll(".margin-view-overlays .line-numbers")];
    const top = element => element.getBoundingClientRect().top;
    const tints = [...editor.querySelectorAll(".view-overlays [class*=TextEditorDecorationType]")];
    return Object.fromEntries(
        tints.map(tint => [
            numbers.find(number => Math.abs(top(number) - top(tint)) < 4)?.textContent ?? 0,
            Number(getComputedStyle(tint).backgroundColor.match(/[\\d.]+/g)[3]),
        ]));
}"""


_COUNTS = """editor => {
    const numbers = [...editor.querySelectorAll(".margin-view-overlays .line-numbers")];
    const middle = element => (box => (box.top + box.bottom) / 2)(element.getBoundingClientRect());
    const marks = [...editor.querySelectorAll(".view-line [class*=TextEditorDecorationType]")];
    return Object.fromEntries(
        marks
            .map(mark => [
                numbers.find(number => Math.abs(middle(number) - middle(mark)) < 5)?.textContent,
                getComputedStyle(mark, "::before").content.match(/\\d+/)?.[0],
            ])
            .filter(([line, count]) => line && count)
            .map(([line, count]) => [line, Number(count)]));
}"""
