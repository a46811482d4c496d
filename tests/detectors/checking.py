"""Runs rules over test programs, and names each report by the mark of its line."""

import re
import subprocess

from backslice.analyses.detectors.detection import Detection
from backslice.analyses.detectors.reports import summarize
from backslice.record.valgrind import find_valgrind
from backslice.rules import load_rules
from backslice.symbols.code import Code

from tests.support import compile_program, find_marks


def build(name, optimize="-O0", *flags, compiler=None):
    flags = [optimize, "-w", "-fno-stack-protector", "-U_FORTIFY_SOURCE", *flags, "-lm"]
    return compile_program(f"detectors/{name}", flags=flags, compiler=compiler)


def reports_of(recorded, *files, only=()):
    rules = load_rules(files).select(only)
    with recorded.open() as recording, Detection(recording, rules) as detection:
        detection.advance()
        if not detection.groups:
            return []
        with Code(recording) as code:
            return summarize(detection.groups, rules, code)[0]


def marked(program, reports):
    """{(mark, rule)}. A line without a mark appears as its number."""
    marks = {line: name for name, line in find_marks(program.source.read_text()).items()}
    return {(marks.get(each.place.line, each.place.line), each.rule) for each in reports}


def memcheck(argv, cwd=None, stdin=b""):
    """Memcheck's errors and definite leaks: for each, its heading and the lines of its stack."""
    return errors_in(memcheck_output(argv, cwd, stdin))


def memcheck_output(argv, cwd=None, stdin=b""):
    return _output(["--leak-check=full", "--show-leak-kinds=definite", *argv], cwd, stdin)


def helgrind(argv):
    """Likewise for the later access of each of Helgrind's races."""
    errors = errors_in(
        _output(["--tool=helgrind", "--fair-sched=yes", "--history-level=none", *argv])
    )
    return [(heading, stack) for heading, stack in errors if heading.startswith("Locks held")]


def _output(arguments, cwd=None, stdin=b""):
    command = [find_valgrind().launcher, "-q", "--fullpath-after=", "--error-limit=no", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, timeout=250)
    return re.sub(r"(?m)^==\d+== ?", "", done.stderr.decode(errors="replace"))


def errors_in(text):
    return [
        (heading, [(file, int(line)) for file, line in re.findall(r"\((\S+):(\d+)\)", stack)])
        for heading, stack in re.findall(r"(?m)^(\S.*)\n((?:   (?:at|by) .*\n)+)", text)
        if not heading.startswith("Process terminating")
    ]
