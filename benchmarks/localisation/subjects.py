"""The programs that get faults, their inputs, and the half of the benchmark that each is in."""

import bz2
import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from backslice.record.recorder import Launch, Recorder

from benchmarks.workloads import PROGRAMS
from tests.support import debian

_OWN_FILES = PROGRAMS / "subjects"
_MOST_SECONDS = 100
_MOST_RECORDED_SECONDS = 20

Line = tuple[str, int]
"""A file's name, without its folder, and a line in it."""


@dataclass(frozen=True)
class Input:
    arguments: tuple[str, ...]
    stdin: bytes


@dataclass(frozen=True)
class Subject:
    package: str
    faults: int
    is_held_out: bool = field(repr=False)
    """Nothing in `explain` may be tuned on it. It is not in the `repr`, which keys the faults."""
    recipe: debian.Recipe
    arguments: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    """Sources that get no faults: generated ones, and the benchmark's own."""

    def inputs(self) -> list[Input]:
        """A line of `=====`, with any arguments, starts each. `-d` is given compressed data."""
        parts = re.split(r"(?m)^=====(.*)\n", (_OWN_FILES / f"{self.package}.txt").read_text())
        return [
            Input((*self.arguments, *words.split()), bz2.compress(data) if "-d" in words else data)
            for words, data in zip(parts[1::2], map(str.encode, parts[2::2]), strict=True)
        ]


def _driven(
    driver: str, *sources: str, flags: tuple[str, ...] = (), compiler: str = "gcc"
) -> debian.Recipe:
    files = {driver: (_OWN_FILES / driver).read_text()}
    return debian.Recipe(
        driver,
        (driver, *sources),
        flags=flags,
        libraries=("-lm",),
        extra_files=files,
        compiler=compiler,
    )


_JSON = _driven("json_tool.c", "cJSON.c", "cJSON_Utils.c")
_XML = _driven("xml_tool.cpp", "tinyxml2.cpp", compiler="g++")
_AWK = debian.RECIPES["original-awk"]
_DC = debian.Recipe(
    "dc/dc.c",
    ("dc/*.c", "lib/number.c"),
    flags=(
        *("-I.", "-Ih"),
        *(f"-DHAVE_{name}_H" for name in ("ERRNO", "LIMITS", "STDARG", "STDLIB", "STRING")),
        *(f'-D{name}=""' for name in ("PACKAGE", "VERSION", "DC_VERSION", "DC_COPYRIGHT")),
    ),
    extra_files={"config.h": "#include <unistd.h>\n"},
)
_YAML = _driven(
    "yaml_tool.c", "src/*.c", flags=("-Iinclude", "-Isrc", *debian.RECIPES["libyaml"].flags)
)
_LZ4 = _driven(
    "lz4_tool.c",
    *(f"lib/{name}.c" for name in ("lz4", "lz4hc", "lz4frame", "xxhash")),
    flags=("-Ilib", "-DLZ4_FORCE_INLINE=static"),
)
_XPATH = _driven(
    "xpath_tool.cpp", "src/pugixml.cpp", flags=("-Isrc", "-DPUGIXML_NO_STL"), compiler="g++"
)

SUBJECTS = (
    Subject("cjson", 14, False, _JSON, spared=("json_tool.c",)),
    Subject("ed", 14, False, debian.RECIPES["ed"], ("-s",)),
    Subject("lua5.4", 22, False, debian.RECIPES["lua5.4"], ("-",)),
    Subject("original-awk", 22, False, _AWK, ("-f", "-"), ("awkgram.tab.c", "proctab.c")),
    Subject("bzip2", 14, False, debian.RECIPES["bzip2"]),
    Subject("tinyxml2", 14, False, _XML, spared=("xml_tool.cpp",)),
    Subject("bc", 14, True, _DC),
    Subject("libyaml", 14, True, _YAML, spared=("yaml_tool.c",)),
    Subject("lz4", 11, True, _LZ4, spared=("lz4_tool.c",)),
    Subject("pugixml", 11, True, _XPATH, spared=("xpath_tool.cpp",)),
)


class Build:
    """A subject's sources and objects in a folder."""

    def __init__(self, subject: Subject, folder: Path, *flags: str) -> None:
        self.subject, self.folder = subject, folder
        self._compiler = [subject.recipe.compiler, "-g", *subject.recipe.flags, *flags]

    @property
    def sources(self) -> list[Path]:
        recipe = self.subject.recipe
        found = (file for pattern in recipe.sources for file in sorted(self.folder.glob(pattern)))
        return [file for file in found if file.name not in recipe.exclude]

    def make(self) -> Path:
        recipe = self.subject.recipe
        shutil.copytree(debian.source_tree(self.subject.package), self.folder, dirs_exist_ok=True)
        for name, text in recipe.extra_files.items():
            (self.folder / name).write_text(text)
        if recipe.prepare:
            subprocess.run(recipe.prepare, cwd=self.folder, check=True, capture_output=True)
        for source in self.sources:
            self._run("-c", source, "-o", source.with_suffix(".o"))
        return self.link(self.folder)

    def link(self, folder: Path, changed: Path | None = None) -> Path:
        """Makes the program in `folder`, with `changed` in place of the source of that name."""
        objects: list[Path] = [
            changed if changed and changed.name == each.name else each.with_suffix(".o")
            for each in self.sources
        ]
        program = folder / "program"
        headers = self.sources[0].parent
        self._run("-iquote", headers, *objects, *self.subject.recipe.libraries, "-o", program)
        return program

    def lines_run(self, given: Input) -> list[Line]:
        """By gcov. The build must have been made with `--coverage`."""
        run(self.folder / "program", given)
        counts = sorted(self.folder.rglob("*.gcda"))
        report = subprocess.check_output(["gcov", "--json-format", "--stdout", *counts])
        for file in counts:
            file.unlink()
        files = (file for unit in report.splitlines() for file in json.loads(unit)["files"])
        return [
            (Path(file["file"]).name, line["line_number"])
            for file in files
            for line in file["lines"]
            if line["count"]
        ]

    def _run(self, *arguments: str | Path) -> None:
        command: Sequence[str | Path] = [*self._compiler, *arguments]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)


def run(program: Path, given: Input) -> tuple[int, bytes]:
    """Its status and stdout. A limit on processor time and on output ends a run that goes wild."""
    source, output = program.with_name("input"), program.with_name("output")
    source.write_bytes(given.stdin)
    limits = ["prlimit", "--cpu=1", "--fsize=1000000", "--as=500000000", "--core=0"]
    with source.open("rb") as stdin, output.open("wb") as stdout:
        done = subprocess.run(
            [*limits, program, *given.arguments],
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
            cwd=program.parent,
            timeout=_MOST_SECONDS,
        )
    return done.returncode, output.read_bytes()


def run_recorded(program: Path, given: Input) -> tuple[int | None, bytes]:
    """Like `run`, while Backslice records it. A run that does not end has no status."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, output = folder / "input", folder / "output"
        source.write_bytes(given.stdin)
        with source.open("rb") as stdin, output.open("wb") as stdout:
            launch = Launch(
                [str(program), *given.arguments],
                cwd=folder,
                stdin=stdin.fileno(),
                stdout=stdout.fileno(),
                stderr=subprocess.DEVNULL,
            )
            with Recorder(launch, folder / "recording") as recorder:
                if not recorder.finished.wait(_MOST_RECORDED_SECONDS):
                    return None, b""
                return recorder.status, output.read_bytes()
