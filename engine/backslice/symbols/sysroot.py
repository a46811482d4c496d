"""A private folder through which gdb sees the recording's modules, and nothing of this machine."""

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from backslice.format.saved_sources import (
    PACKAGE,
    is_system_module,
    saved_debug_file,
    saved_split_files,
)
from backslice.model import Module
from backslice.program import elf
from backslice.scratch import ScratchFolder
from backslice.terminal import printable_line

_SYSTEM_DEBUG_FOLDER = Path("/usr/lib/debug")
# gdb's commands and XML documents take these as they are, with no quoting.
_UNSAFE = re.compile(r"[^A-Za-z0-9_.+/-]")


class Sysroot:
    def __init__(self, recording_folder: Path) -> None:
        self._recording_folder = recording_folder
        # gdb would take a path with a colon for a list.
        self._scratch = ScratchFolder(Path("/tmp") if ":" in tempfile.gettempdir() else None)
        self.folder = self._scratch.path
        self.root = self.folder / "root"
        self.debug = self.folder / "debug"
        self.root.mkdir()
        self.debug.mkdir()
        self._names: dict[Module, str] = {}

    def close(self) -> None:
        self._scratch.close()

    def name_of(self, module: Module) -> str:
        """The module's path within `root`. No two modules get the same one."""
        if module not in self._names:
            name = self._free_name(module.path)
            self._place(module.copy, self.root / name[1:])
            self._offer_debug_file(module, self.root / name[1:])
            self._offer_split_files(module, self.root / name[1:])
            self._names[module] = name
        return self._names[module]

    def path_of(self, module: Module) -> Path:
        return self.root / self.name_of(module)[1:]

    def offer_loader(self, program: Module, modules: list[Module]) -> None:
        """gdb looks for the loader under the name that the program has for it."""
        wanted = elf.elf_facts(program.copy).interpreter
        if wanted is None:
            return
        link = self.root / os.path.normpath(f"/{wanted.lstrip('/')}")[1:]
        for module in modules:
            if Path(module.path).name.startswith(("ld-", "ld.so")):
                loader = self.path_of(module)
                if not os.path.lexists(link):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(loader)

    def _free_name(self, path: str) -> str:
        name = os.path.normpath("/" + _UNSAFE.sub("_", path).lstrip("/"))
        link = self.root / name[1:]
        if os.path.lexists(link) or any(parent.is_file() for parent in link.parents):
            return f"/again-{len(self._names)}{name}"
        return name

    def _place(self, copy: Path, link: Path) -> None:
        link.parent.mkdir(parents=True, exist_ok=True)
        if link.name.startswith(("ld-", "ld.so")) and elf.elf_facts(copy).has_probes:
            # With the loader's probes, gdb would keep a library list of its own that only follows
            # forward execution.
            elf.copy_without(copy, link, ".note.stapsdt")
        else:
            link.symlink_to(copy.absolute())

    def _offer_split_files(self, module: Module, link: Path) -> None:
        saved = saved_split_files(self._recording_folder, module)
        if package := saved.pop(PACKAGE, None):
            Path(f"{link}{PACKAGE}").symlink_to(package.absolute())
        # gdb prefers a `.dwo` in the build folder to one in `debug`, and dies if it has been
        # rebuilt. So it gets a copy of the module with other names for them.
        renamed = {}
        for name, copy in saved.items():
            flat = re.sub(r"[/.]", "_", name)
            with suppress(OSError):  # The name is taken, or too long.
                (self.debug / flat).symlink_to(copy.absolute())
                renamed[name] = flat
        if renamed:
            link.unlink()
            elf.copy_with_strings(module.copy, link, renamed)

    def _offer_debug_file(self, module: Module, link: Path) -> None:
        facts = elf.elf_facts(module.copy)
        saved = saved_debug_file(self._recording_folder, module)
        if not facts.build_id:
            beside = link.with_name(Path(facts.debug_link or link.name).name or link.name)
            if saved and not os.path.lexists(beside):
                beside.symlink_to(saved.absolute())
            return
        name = Path(".build-id", facts.build_id[:2], f"{facts.build_id[2:]}.debug")
        offered, installed = self.debug / name, _SYSTEM_DEBUG_FOLDER / name
        if offered.exists():
            return
        offered.parent.mkdir(parents=True, exist_ok=True)
        if saved:
            offered.symlink_to(saved.absolute())
        elif is_system_module(module) and os.access(installed, os.R_OK):
            # Only the names of its functions are wanted. The rest is slow to load, and would put
            # thousands of the library's private variables in scope.
            elf.copy_without(installed, offered, ".debug_")


def missing_split_file(recording_folder: Path, modules: Iterable[Module]) -> str | None:
    """Says so if a unit's `.dwo` file was not saved. gdb dies when it needs such a unit."""
    from backslice.format.debug_info import split_units

    for module in modules:
        saved = saved_split_files(recording_folder, module)
        for _, name in () if PACKAGE in saved else split_units(module.copy, lambda _: None):
            if name not in saved:
                return printable_line(
                    f"`{Path(module.path).name}` was built with `-gsplit-dwarf`, and `{name}` "
                    "was not found when the run was recorded. Put it beside the program, or "
                    "rebuild without that option, and record again."
                )
    return None
