"""What is made for sharing holds no text of the environment, and no terminal escapes."""

import json
import os
import pty
import subprocess

import pytest
from backslice.analyses.detectors.masking import EnvironmentMask, without_strings

from tests.support import backslice, compile_source, record
from tests.support.commands import script

KEY = "zk9-Qw7Rt2Lm5Xv8Pb3N"

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
char banner[] = "\033]0;title\a\033[2J";
static void drop(char **slots, const char *tail) { free(slots[1]); }
int main(void) {
    char *slots[2], *label = strdup("an ordinary label");
    slots[1] = label;
    free(label);
    const char *key = getenv("DEPLOY_KEY");
    printf("using %.9s\n", key);
    fflush(stdout);
    slots[1] = strcpy(malloc(64), key + 2);
    drop(slots, key + 11);
    drop(slots, key + 11);
}
"""


@pytest.fixture(scope="module")
def recorded():
    return record(compile_source(PROGRAM), env={"DEPLOY_KEY": KEY})


def shows_key(text):
    return any(KEY[start : start + 6] in text for start in range(len(KEY) - 5))


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (f'0x4a0 "{KEY}"', '0x4a0 "$KEY"'),
        (f'"Bearer {KEY[:8]}"...', '"Bearer $KEY"...'),
        (f'"\\000\\001{KEY[3:7]}\\000"', '"\\000\\001$KEY\\000"'),
        (f'{{user = "bob", key = "{KEY[-7:]}', '{user = "bob", key = "$KEY'),
        ('"a\\"b\\303\\251c\\n"', '"$ODD"'),
        (hex(int.from_bytes(KEY[4:12].encode(), "little")), "$KEY"),
        (str(int.from_bytes(KEY[:4].encode(), "little")), "$KEY"),
        (KEY.encode().hex(" "), "$KEY"),
        ("{122 'z', 107 'k', 57 '9', 45 '-'}", "{$KEY}"),
        ('"7MDENGbPx;"', '"$SLASHED;"'),
        ('"/usr/local/share"', '"/usr/local/share"'),
        ('"release"', '"release"'),
        ("0x1fff000fe2", "0x1fff000fe2"),
    ],
)
def test_a_value_shows_the_variables_name(value, shown):
    variables = {"KEY": KEY, "ODD": 'a"béc\n', "PATH": "/usr/local/bin", "MODE": "release"}
    variables["SLASHED"] = "/K7MDENGbPxRfiCY+w"
    mask = EnvironmentMask({name: text.encode() for name, text in variables.items()}, [b"release"])
    assert mask.value(value) == shown


def test_only_numbers_are_left_without_strings():
    values = ['0x4a0 "text"', '"text"', "-12", "1.5", "97 'a'", '{a = "text"}', "74 65 78 74"]
    assert list(map(without_strings, values)) == ["0x4a0", "", "-12", "1.5", "97", "", ""]


def test_check_and_its_log_hide_the_key(recorded, tmp_path):
    (tmp_path / ".git").mkdir()
    done = backslice("check", recorded.folder, "--sarif", "log.sarif", cwd=tmp_path, status=1)
    assert "$DEPLOY_KEY" in done.stdout and not shows_key(done.stdout)
    log = (tmp_path / "log.sarif").read_text()
    flows = json.loads(log)["runs"][0]["results"][0]["codeFlows"]
    steps = [
        each["location"]["message"]["text"] for each in flows[0]["threadFlows"][0]["locations"]
    ]
    assert any(step.startswith("slots[1] = 0x") for step in steps)
    assert not any('"' in step for step in steps) and not shows_key(log)


@pytest.mark.full
def test_the_report_hides_the_key_and_an_explicit_print_shows_it(recorded, tmp_path):
    (tmp_path / ".git").mkdir()
    commands = "break drop\ncontinue\nprint tail\nwhy tail\n"
    assert KEY[11:] in backslice("debug", recorded.folder, stdin=commands, cwd=tmp_path).stdout
    (finding,) = (tmp_path / ".backslice" / "findings").rglob("*.json")
    backslice("report", recorded.folder, cwd=tmp_path)
    backslice("report", "--finding", finding, "-o", "one.html", cwd=tmp_path)
    finding.write_text(finding.read_text().replace(str(recorded.folder), "/gone"))
    backslice("report", "--finding", finding, "-o", "gone.html", cwd=tmp_path)
    pages = [(tmp_path / name).read_text() for name in ("report.html", "one.html", "gone.html")]
    assert "using $DEPLOY_KEY" in pages[0]
    assert not any(map(shows_key, pages))


@pytest.mark.full
def test_gdb_spells_out_the_programs_escapes(recorded):
    commands = ["-ex", "break main", "-ex", "continue", "-ex", 'printf "%s\\n", banner']
    assert (
        r"\x1b]0;title\x07\x1b[2J" in backslice("gdb", recorded.folder, "-batch", *commands).stdout
    )

    ours, theirs = pty.openpty()
    quiet = ["-iex", "set pagination off", "-iex", "set confirm off"]
    command = [script("backslice"), "gdb", recorded.folder, *quiet, *commands, "-ex", "quit"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with (
            os.fdopen(ours, "rb", buffering=0) as terminal,
            pytest.raises(OSError, match="Input/output"),
        ):
            while True:
                shown += terminal.read(4096)
    assert rb"\x1b]0;title" in shown and b"\x1b]" not in shown
