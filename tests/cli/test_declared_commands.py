"""What is derived from a command's declaration: parsing, front ends, schemas and files."""

import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
from backslice import commands
from backslice.cli.subcommands import every_command
from backslice.commands.framework.schemas import arguments_schema, result_schema
from backslice.errors import BacksliceError
from backslice.session import Debugger
from msgspec.structs import asdict

from tests.support import backslice, compile_program, record
from tests.support.cache import ROOT
from tests.support.dap_client import DapClient, Refused


@pytest.fixture(scope="module")
def crash():
    return record(compile_program("debugger/ledger.c"), stdin=b"hello")


def parsed(line):
    command, text = commands.resolve(line)
    return asdict(command.parse(text))


def test_generated_files_are_current():
    files = runpy.run_path(str(ROOT / "scripts" / "generate.py"))["generated_files"]()
    stale = [path.name for path, content in files.items() if path.read_text() != content]
    assert not stale, "Run `make generate`, or `python scripts/generate.py`."


def test_every_option_takes_its_value_either_way():
    for command in commands.all_commands(with_subcommands=True):
        for each in command.parameters:
            if each.spellings and each.type is not bool:
                value = (each.choices or ["7" if each.type in (int, float) else "a.json"])[0]
                needed = {
                    "compare": "x",
                    "cut": "--from 1 -o x",
                    "find": "x",
                    "history": "x",
                    "minimize": "-o x",
                }.get(command.name, "")
                needed = "-o x" if (command.name, each.key) == ("cut", "slice") else needed
                apart = command.parse(f"{needed} {each.option} {value}")
                assert apart == command.parse(f"{needed} {each.option}={value}")
                assert value in str(getattr(apart, each.field))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            """why s[i]  ==  '"' --at='my file.c:3'""",
            {"expression": """s[i]  ==  '"'""", "at": "my file.c:3"},
        ),
        ("why --at a.c:1 n - -m", {"expression": "n - -m", "at": "a.c:1"}),
        ("slice n --prune a --prune=b", {"prune": ("a", "b")}),
        ("print/x --n", {"format": "x", "expression": "--n"}),
        ("bt -2", {"count": -2}),
        ("prune total", {"id": None, "names": ("total",)}),
        ("prune 2 a b", {"id": 2, "names": ("a", "b")}),
        ("sexport 2 my slice.dot", {"id": 2, "file": Path("my slice.dot")}),
        ("branch save 'a b'", {"id": None, "folder": Path("a b")}),
        ("cut --slice -oout", {"slice": 0, "output": Path("out")}),
        ("list main,", {"where": "main", "onward": True, "last": None}),
        ("snapshot 3", {"count": 3}),
        ("watch -l *p hits 2 if x > 1", {"location": True, "expression": "*p", "hits": "2"}),
        ("set var a[i == 1] = b == 2", {"expression": "a[i == 1]", "value": "b == 2"}),
        ("set *p++ = 1", {"expression": "*p++", "value": "1"}),
    ],
)
def test_console_lines(line, expected):
    assert expected.items() <= parsed(line).items()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("why n --at=", "needs a value"),
        ("slice --force=yes", "takes no value"),
        ("frame 1 2", "one word too many"),
        ("sexport ~nobody-has-this-name/a.dot", "home folder"),
        ("cut -o 'a\0b' --slice", "null character"),
        ("set a <<= 1", "EXPR = VALUE"),
    ],
)
def test_mistakes(line, message):
    with pytest.raises(BacksliceError, match=message):
        parsed(line)


def test_results_and_arguments_fit_their_schemas(crash):
    for command in every_command():
        for schema in (arguments_schema(command), result_schema(command)):
            jsonschema.Draft202012Validator.check_schema(schema)
    with Debugger.open(crash.folder) as debugger:
        for line in ("goto end", "bt", "break deposit", "info timeline", "branch", "help"):
            data = json.loads(json.dumps(commands.execute(debugger, line).data))
            jsonschema.validate(data, result_schema(commands.find(line)))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"kind": "thin"}, arguments_schema(commands.find("slice")))


def test_the_manual_s_new_command_works_in_every_front_end(crash, tmp_path, monkeypatch):
    section = (ROOT / "docs" / "development.md").read_text().partition("## Adding a command")[2]
    added = tmp_path / "added"
    added.mkdir()
    (added / "depth.py").write_text(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1])
    # As if the file were in the package's own folder, which other tests are using.
    (tmp_path / "sitecustomize.py").write_text(
        f"import backslice.commands\nbackslice.commands.__path__.append({str(added)!r})\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    expected, sentence = {"thread": 1, "frames": 2}, "Thread 1 is 2 frames deep."
    assert json.loads(backslice("depth", crash.folder, "--thread", 1, "--json").stdout) == expected
    said = backslice("debug", crash.folder, "-c", "depth --thread=1", "-c", "help depth").stdout
    assert sentence in said and "depth [--thread N]\nShow how many frames" in said
    with DapClient(cwd=tmp_path) as editor:
        editor.initialize()
        editor.start({"recording": str(crash.folder), "startAt": "end"})
        assert editor.request("backslice/depth", thread=1) == {"text": sentence, "data": expected}
        assert editor.command("depth", "--thread 1")["data"] == expected
        assert editor.command("info args")["data"] == editor.command("info", "args")["data"]
        offered = editor.request("completions", text="depth --t", column=10)["targets"]
        assert [each["label"] for each in offered] == ["--thread"]
        for wrong, message in (({"thread": 0}, "1 or more"), ({"threat": 1}, "takes no `threat`")):
            with pytest.raises(Refused, match=message):
                editor.request("backslice/depth", **wrong)
