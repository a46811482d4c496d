"""IDTHDD beside plain ddmin, on three real parsers that have each been given a fault."""

import json
import resource
import shutil
import signal
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from backslice.analyses.ddmin import ddmin
from backslice.analyses.minimize.tester import Tester

from benchmarks.harness import Argv, Bench, Figure
from tests.support import debian

_FILES = Path(__file__).parent.parent / "programs" / "parsers"


@dataclass(frozen=True)
class Parser:
    package: str
    file: str
    right: str
    wrong: str
    """Replaces the first `right` in `file`, so that one construct crashes if it is nested."""
    driver: str | None
    """In place of the package's own program."""
    input: str
    options: tuple[str, ...] = ()
    """They come before the input's name."""


PARSERS = (
    Parser(
        "cjson",
        "cJSON.c",
        "if (head != NULL) {",
        "if (head != NULL || input_buffer->depth > 3) {",
        "read_json.c",
        "depot.json",
    ),
    Parser(
        "tinyxml2",
        "tinyxml2.cpp",
        '        p = _value.ParseText( p, "]]>",',
        "        if ( _document->_parsingDepth > 4 ) _parent->_firstChild = this;\n"
        '        p = _value.ParseText( p, "]]>",',
        "read_xml.cpp",
        "depot.xml",
    ),
    Parser(
        "lua5.4",
        "src/lparser.c",
        "  check_match(ls, TK_UNTIL,",
        "  if (fs->prev && bl1.previous->previous) fs->prev->prev->needclose = 1;\n"
        "  check_match(ls, TK_UNTIL,",
        None,
        "depot.lua",
    ),
)


def run(bench: Bench) -> Iterator[Figure]:
    return compare(bench, PARSERS, ("idthdd", "idthdd-star"))


def compare(bench: Bench, parsers: Sequence[Parser], algorithms: Sequence[str]) -> Iterator[Figure]:
    ratios = []
    for parser in parsers:
        folder, given = bench.fresh_path(), Path(shutil.copy(_FILES / parser.input, bench.scratch))
        program = build(parser, bench.scratch)
        bench.record([program, *parser.options, given.name], folder, 128 + signal.SIGSEGV)
        yield Figure(f"{parser.package}: input", given.stat().st_size, "bytes")
        command: list[str | Path] = [program, *parser.options]
        plain_runs, plain_size = _plain_ddmin(command, given.read_bytes(), bench.fresh_path())
        yield Figure(f"{parser.package}: ddmin", plain_runs / 1000, "thousand runs")
        yield Figure(f"{parser.package}: ddmin's result", plain_size, "bytes")
        for algorithm in algorithms:
            output = bench.fresh_path()
            options = ["--input", given.name, "--algorithm", algorithm, "--jobs", "1", "--json"]
            found = json.loads(bench.backslice("minimize", folder, "-o", output, *options))
            if found["algorithm"] != algorithm or not _crashes(command, output):
                raise RuntimeError(f"{algorithm} went wrong: {found}")
            name = f"{parser.package}: {algorithm}"
            yield Figure(name, found["runs"], "runs")
            yield Figure(f"{name}'s result", found["size"], "bytes", at_most=plain_size)
            ratios += [plain_runs / found["runs"]] * (algorithm == "idthdd")
    mean = statistics.geometric_mean(ratios)
    yield Figure("runs of ddmin / runs of idthdd, geometric mean", mean, at_least=5)


def build(parser: Parser, folder: Path) -> Path:
    """Compiles only the faulty file anew. `-fno-access-control` lets a fault see private state."""
    recipe, original = debian.RECIPES[parser.package], debian.build(parser.package)
    root, program = original.path.parent, folder / parser.package
    source = root / parser.file
    text = source.read_text()
    if parser.right not in text:
        raise RuntimeError(f"this version of {parser.package} has no {parser.right!r}")
    faulty = folder / source.name
    faulty.write_text(text.replace(parser.right, parser.wrong, 1))
    replaced = {source, original.source} if parser.driver else {source}
    objects = set(source.parent.glob("*.o")) - {each.with_suffix(".o") for each in replaced}
    command: list[str | Path] = [recipe.compiler, "-g", *recipe.flags, f"-I{source.parent}"]
    command += ["-o", program, f"-iquote{folder}", *[faulty] * (source.suffix != ".h")]
    command += ["-fno-access-control"] * (recipe.compiler == "g++")
    command += [_FILES / parser.driver] if parser.driver else []
    subprocess.run([*command, *sorted(objects), *recipe.libraries], check=True)
    return program


def _plain_ddmin(program: Argv, data: bytes, file: Path) -> tuple[int, int]:
    """The code of `--algorithm ddmin`, but with native trials: it needs tens of thousands."""

    def fails(batch: Sequence[bytes]) -> list[bool]:
        (candidate,) = batch
        file.write_bytes(candidate)
        return [_crashes(program, file)]

    tester = Tester(fails, lambda data: None)
    smallest = ddmin(data, tester)
    return tester.runs, len(smallest)


def _crashes(program: Argv, given: Path) -> bool:
    """What is left of a script may loop for ever, so it gets a second of CPU time."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*program, given], stdin=quiet, stdout=quiet, stderr=quiet) as child:
        resource.prlimit(child.pid, resource.RLIMIT_CPU, (1, 1))
        return child.wait() == -signal.SIGSEGV
