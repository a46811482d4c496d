"""Compiles test programs. A program marks its lines with `/* @name */`."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.cache import CACHE, ROOT, digest, filled_once

PROGRAMS = ROOT / "tests" / "programs"
_DEFAULT_FLAGS = ("-g", "-O0", "-pthread")


@dataclass(frozen=True)
class Program:
    path: Path
    source: Path
    """The main source file, as the debug information names it."""

    def line(self, mark):
        return find_marks(self.source.read_text())[mark]

    def location(self, mark):
        """`FILE:LINE`, as commands take it."""
        return f"{self.source.name}:{self.line(mark)}"

    def run(self, *args, stdin=b"", **options):
        """Runs the program natively. The output is bytes."""
        return subprocess.run(
            [self.path, *map(str, args)], input=stdin, capture_output=True, timeout=120, **options
        )


def find_marks(text):
    """Each mark's line. One comment may hold several: `/* @first @second */`."""
    marks = {}
    for number, line in enumerate(text.split("\n"), 1):
        for comment in re.findall(r"/\*((?:\s*@[\w-]+)+)\s*\*/", line):
            for name in re.findall(r"@([\w-]+)", comment):
                assert name not in marks, f"@{name} marks two lines"
                marks[name] = number
    return marks


def compile_program(name, *more, flags=(), compiler=None, folder=None):
    """Builds `tests/programs/NAME` (or an absolute path), and `more` sources with it.

    `flags` come after `-g -O0 -pthread` and the sources, so they may override those and name
    libraries. The result is shared and must not be changed. With `folder`, the sources are copied
    and built there instead, for a test that edits or deletes them.
    """
    sources = [PROGRAMS / each for each in (name, *more)]
    headers = sorted(sources[0].parent.glob("*.h"))
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        copies = [Path(shutil.copy(file, folder)) for file in sources + headers]
        return _build(copies[: len(sources)], flags, compiler, folder)
    contents = [(file, file.read_bytes()) for file in sources + headers]
    stem = sources[0].stem
    shared = CACHE / "programs" / f"{stem}-{digest(contents, list(flags), compiler)}"
    filled_once(shared, lambda folder: _build(sources, flags, compiler, folder))
    return Program(shared / stem, sources[0])


def compile_source(text, name="program.c", *, flags=(), compiler=None, folder=None):
    """Like `compile_program`, for source in a string. The suffix of `name` picks the language."""

    def fill(folder):
        (folder / name).write_text(text)
        return _build([folder / name], flags, compiler, folder)

    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        return fill(folder)
    stem = Path(name).stem
    shared = CACHE / "programs" / f"{stem}-{digest(text, name, list(flags), compiler)}"
    filled_once(shared, fill)
    return Program(shared / stem, shared / name)


def _build(sources, flags, compiler, folder):
    is_cpp = any(source.suffix in (".cpp", ".cc") for source in sources)
    output = folder / sources[0].stem
    command = [compiler or ("g++" if is_cpp else "gcc"), *_DEFAULT_FLAGS, *sources, *flags]
    done = subprocess.run([*command, "-o", output], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return Program(output, sources[0])
