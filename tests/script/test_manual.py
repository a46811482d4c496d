"""Every example of docs/scripting.md, on the recording that it names."""

import doctest
import re
from pathlib import Path

import backslice
import pytest
from backslice.commands import execute
from backslice.script.running import namespace_for
from backslice.session import Debugger

from tests.support import compile_program, record

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/scripting.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def rainfall():
    return record(compile_program(ROOT / "examples/rainfall.c")).folder


@pytest.mark.full
def test_the_python_examples(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "rainfall.rec").symlink_to(rainfall())
    monkeypatch.chdir(tmp_path)
    with backslice.open("rainfall.rec") as execution:
        text, names = "\n".join(blocks("python")), namespace_for(execution)
        examples = doctest.DocTestParser().get_doctest(text, names, "scripting.md", None, 0)
        failed, tried = doctest.DocTestRunner(verbose=False).run(examples)
    assert (failed, tried) == (0, PAGE.count("\n>>> "))


def test_the_console_example():
    [block] = blocks("text")
    with Debugger.open(rainfall()) as debugger:
        results = [execute(debugger, line) for line in block.splitlines()]
    assert results[-1].text.plain.endswith("173")
    assert PAGE.count("```") == 2 * (len(blocks("python")) + 1)
