"""A gdb that holds modules side by side, whether or not they were ever mapped together."""

import os
from typing import TYPE_CHECKING, Any

from backslice.model import Module
from backslice.program.ranges import overlap
from backslice.symbols.descriptions import Place
from backslice.symbols.errors import LocationError
from backslice.symbols.inspector import Inspector
from backslice.symbols.machine import Files
from backslice.symbols.mi import quote

if TYPE_CHECKING:
    from backslice.format.recording import Recording

_MAX_RUNNING = 3
_MAX_ANSWERS = 100_000


class Layout:
    """Modules whose addresses do not overlap. Answers are kept until one is added."""

    def __init__(
        self, recording: "Recording", modules: list[Module], running: list["Layout"]
    ) -> None:
        self.modules = modules
        self._files = Files(modules)
        self._running = running
        self.inspector = Inspector(self._files, recording)
        self._answers: dict[object, Any] = {}

    def try_add(self, module: Module) -> bool:
        if any(
            overlap(module.span, other.span) or (module.is_program and other.is_program)
            for other in self.modules
        ):
            return False
        self.modules.append(module)
        self._answers.clear()
        return True

    def ask(self, query: str, pc: int = 0, **arguments: object) -> Any:
        key = (query, pc, *arguments.values())
        if key not in self._answers:
            if len(self._answers) > _MAX_ANSWERS:
                self._answers.clear()
            self._files.pc = pc
            self._answers[key] = self._use().ask(pc, query, **arguments)
        return self._answers[key]

    def ask_once(self, query: str, **arguments: object) -> Any:
        return self._use().ask(self._files.pc, query, **arguments)

    def files(self) -> dict[str, set[str]]:
        """Each source file, with the ways in which gdb spells it."""
        if "files" not in self._answers:
            found: dict[str, set[str]] = {}
            for entry in self._use().run("-file-list-exec-source-files", LocationError)["files"]:
                name = entry.get("fullname", entry["file"])
                if not name.endswith(">"):  # <built-in>, <artificial>
                    found.setdefault(os.path.normpath(name), set()).add(name)
            self._answers["files"] = found
        files: dict[str, set[str]] = self._answers["files"]
        return files

    def line_breakpoints(self, place: Place) -> list[tuple[int, Place | None]]:
        return [
            location
            for spelling in sorted(self.files().get(place.file, ()))
            for location in self._line_breakpoints(quote(spelling), place.line)
        ]

    def _line_breakpoints(self, file: str, line: int) -> list[tuple[int, Place | None]]:
        if found := self._breakpoints(f"--source {file} --line {line}"):
            return found
        # Newer versions of gdb do not move on from a line that lies between functions.
        try:
            rows = self._use().run(f"-symbol-list-lines {file}", LocationError)["lines"]
        except LocationError:
            return []
        later = [number for row in rows if (number := int(row["line"])) > line]
        return self._breakpoints(f"--source {file} --line {min(later)}") if later else []

    def function_breakpoints(self, name: str) -> list[tuple[int, Place | None]]:
        return self._breakpoints(f"--function {quote(name)}")

    def _breakpoints(self, location: str) -> list[tuple[int, Place | None]]:
        if location not in self._answers:
            inspector = self._use()
            try:
                made = inspector.run(f"-break-insert -d {location}", LocationError)["bkpt"]
            except LocationError:
                self._answers[location] = []
            else:
                inspector.run("-break-delete", LocationError)
                self._answers[location] = [
                    (int(each["addr"], 16), _place(each)) for each in made.get("locations", [made])
                ]
        found: list[tuple[int, Place | None]] = self._answers[location]
        return found

    def _use(self) -> Inspector:
        """A program that loads plug-in after plug-in at one address must not cost a gdb each."""
        self._running[:] = [*(other for other in self._running if other is not self), self]
        if len(self._running) > _MAX_RUNNING:
            self._running.pop(0).inspector.close()
        return self.inspector


def _place(location: dict[str, str]) -> Place | None:
    if "fullname" not in location:
        return None
    return Place(os.path.normpath(location["fullname"]), int(location["line"]))


class Layouts:
    """Most runs need one layout. Another begins with each module that reused some addresses."""

    def __init__(self, recording: "Recording") -> None:
        self._recording = self.recording = recording
        """`recording` is the current branch, which may be deleted before gdb is done."""
        self._layouts: list[Layout] = []
        self._running: list[Layout] = []
        self._homes: dict[Module, Layout] = {}

    def close(self) -> None:
        for layout in self._layouts:
            layout.inspector.close()

    def interrupt(self) -> None:
        for layout in list(self._running):
            layout.inspector.interrupt()

    def prepare(self) -> None:
        if self.all() and not self._running:
            self._layouts[0].inspector.prepare()

    def all(self) -> list[Layout]:
        for module in self.recording.modules():
            if module not in self._homes:
                self._homes[module] = self._admit(module)
        return self._layouts

    def holding(self, module: Module) -> Layout:
        self.all()
        return self._homes[module]

    def _admit(self, module: Module) -> Layout:
        for layout in self._layouts:
            if layout.try_add(module):
                return layout
        layout = Layout(self._recording, [module], self._running)
        for earlier in reversed(self._homes):
            layout.try_add(earlier)
        layout.modules.reverse()  # the loader's order decides which definition of a name wins
        self._layouts.append(layout)
        return layout
