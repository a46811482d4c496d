"""Copies of real programs with compilation databases, as they are or with seeded null faults."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.null_faults import FAULTS, HELD_OUT, PREPARATIONS, Fault
from tests.support import debian

Line = tuple[str, int]
"""A file's name, without its folder, and a line in it."""


@dataclass(frozen=True)
class Project:
    package: str
    folder: Path
    sources: list[Path]
    flags: tuple[str, ...]

    @classmethod
    def copy(cls, package: str, folder: Path, *more_flags: str) -> "Project":
        sources = debian.prepare_sources(package, folder)
        project = cls(package, folder, sources, (*debian.RECIPES[package].flags, *more_flags))
        write_database(folder, [project])
        return project

    @property
    def lines(self) -> int:
        return sum(each.read_bytes().count(b"\n") for each in self.sources)

    def build(self, *more: str | Path) -> Path:
        program, libraries = self.folder / "program", debian.RECIPES[self.package].libraries
        command = ["gcc", "-w", "-g", "-no-pie", *self.flags, *self.sources, *more, *libraries]
        subprocess.run([*command, "-o", program], check=True)
        return program

    def seed(self) -> dict[Line, Fault]:
        """Edits the sources, and runs each fault's trigger to learn at which line it crashes."""
        faults = (FAULTS | HELD_OUT)[self.package]
        edits = [*PREPARATIONS.get(self.package, ()), *(e for f in faults for e in f.edits)]
        for name, pattern, replacement in edits:
            file = self.folder / name
            text, count = re.subn(pattern, replacement, file.read_text("latin-1"), count=1)
            assert count, f"{pattern} is not in this version of {file}"
            file.write_text(text, "latin-1")
        program = self.build(Path(__file__).with_name("programs") / "print_crash.c")
        found = {self._crash_line(program, fault): fault for fault in faults}
        assert len(found) == len(faults), "Two faults crash at one line."
        return found

    def _crash_line(self, program: Path, fault: Fault) -> Line:
        done = subprocess.run(
            ["sh", "-c", fault.trigger],
            env={"P": str(program), "PATH": os.environ["PATH"]},
            cwd=self.folder,
            input=b"",
            capture_output=True,
        )
        addresses = re.findall(r"^crash (\w+)", done.stderr.decode("latin-1"), re.MULTILINE)
        assert addresses, f"{fault.trigger} does not crash: {done.stderr!r}"
        places = subprocess.check_output(["addr2line", "-se", program, *addresses], text=True)
        file, line = re.findall(r"^(\w+\.c):(\d+)", places, re.MULTILINE)[0]
        return file, int(line)


def write_database(folder: Path, projects: list[Project]) -> None:
    entries = [
        {"directory": str(file.parent), "file": file.name, "arguments": ["gcc", *project.flags]}
        for project in projects
        for file in project.sources
    ]
    (folder / "compile_commands.json").write_text(json.dumps(entries))


def multiplied(package: str, folder: Path, copies: int) -> None:
    """One project of several copies, whose functions and globals are all renamed."""
    first = Project.copy(package, folder / "plain")
    symbols = subprocess.check_output(["nm", "-g", "--defined-only", first.build()], text=True)
    names = set(re.findall(r" [TDBR] ([A-Za-z]\w*)$", symbols, re.MULTILINE))
    shutil.rmtree(first.folder)
    projects = [
        Project.copy(package, folder / str(n), *(f"-D{name}={name}_{n}" for name in sorted(names)))
        for n in range(copies)
    ]
    write_database(folder, projects)
