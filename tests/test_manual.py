"""The manual's commands print what it shows, and its links lead somewhere."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support import script
from tests.support.cache import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def steps(text):
    """Each command of the `console` blocks, with the lines that it should print."""
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *promised = step.splitlines()
            yield command, promised


def pattern(promised):
    """Other lines may come between these, and `...` stands for anything within a line."""
    lines = (".*".join(re.escape(part.strip()) for part in p.split("...")) for p in promised)
    return "(?s:.*)".join(lines)


@pytest.mark.full
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(steps(page.read_text()))], ids=lambda page: page.stem
)
def test_each_command_prints_what_the_page_shows(page, tmp_path):
    """A page's examples are built first. "In a recording of" one, it is also recorded."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / ".git").mkdir()
    env = {**os.environ, "PATH": f"{script('backslice').parent}:{os.environ['PATH']}"}

    def run(command):
        return subprocess.run(
            f"{command} 2>&1", shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )

    text = page.read_text()
    for name in set(re.findall(r"/(\w+)", text)):
        if (tmp_path / f"{name}.c").exists():
            assert run(f"gcc -g -pthread -o {name} {name}.c").returncode == 0
    if recorded := re.search(r"In\s+a\s+recording\s+of\s+\[`(\w+)\.c`", text):
        run(f"backslice record -- ./{recorded[1]}")
    for command, promised in steps(text):
        done = run(command)
        statuses = (
            (0, 134, 139)
            if "record" in command
            else (1,)
            if re.search(r" (check|analyze)\b", command)
            else (0,)
        )
        assert done.returncode in statuses, (command, done.stdout)
        assert re.search(pattern(promised), done.stdout), (command, done.stdout)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
