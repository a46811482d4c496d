"""Builds the Valgrind tool from `native/` into the user's cache, on first use."""

import errno
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from backslice.errors import SetupError
from backslice.format.layout import C
from backslice.record.valgrind import PLATFORM, PRELOAD, Valgrind, find_valgrind
from backslice.scratch import ScratchFolder
from backslice.workspace import cache_folder

NATIVE = Path(__file__).resolve().parent.parent / "native"
TOOL_NAME = "backslice"
"""What to pass as `--tool=`."""

_EXECUTABLE = f"{TOOL_NAME}-{PLATFORM}"
_REPLAYER = f"{TOOL_NAME}-replay-{PLATFORM}"
_STUB_SOURCE = "stub/stub.c"
_COMMON_FLAGS = ("-O2", "-g", "-Wall", "-Wextra", "-fno-stack-protector", "-fno-pie", "-I.")
_TOOL_FLAGS = (
    *_COMMON_FLAGS,
    *("-fno-strict-aliasing", "-fno-builtin", "-U_FORTIFY_SOURCE"),
    *("-DVGA_amd64=1", "-DVGO_linux=1", "-DVGP_amd64_linux=1", "-DVGPV_amd64_linux_vanilla=1"),
)
_LINK_FLAGS = ("-static", "-no-pie", "-nodefaultlibs", "-nostartfiles", "-u", "_start", "-fno-lto")
"""Link-time optimisation would inline the core's calls that the tool has to wrap."""
_MOST_LINES_QUOTED = 20
_STUB_FLAGS = (*_COMMON_FLAGS, "-static", "-nostdlib", "-no-pie")
_VDSO_FLAGS = (
    f"-DCLOCKS={C.VDSO_CLOCKS}",
    *("-shared", "-nostdlib", "-s", "-Wl,-T,vdso/layout.ld,-soname=linux-vdso.so.1"),
    "-Wl,--hash-style=both,--eh-frame-hdr,--build-id=none,-z,norelro",
)
_SOURCE_SUFFIXES = (".c", ".h", ".S", ".ld")


@dataclass(frozen=True)
class Tool:
    executable: Path
    replayer: Path
    """The same, at other addresses. So if the program touched the recorder's memory, where a
    native run would have crashed, its replay faults there."""
    stub: Path
    """Valgrind's client in a replay."""
    sieve: Path
    """A program of its own, which runs many trials quickly."""
    environment: dict[str, str]
    """What `executable` needs in its environment when it is run directly."""
    valgrind_version: str


def build_tool(native: Path = NATIVE) -> Tool:
    """The built tool. Once it is in the cache, this only reads the sources to find it."""
    valgrind = find_valgrind()
    sources, contents = _installed_sources() if native == NATIVE else _read_sources(native)
    flags = _LINK_FLAGS, _STUB_FLAGS, _TOOL_FLAGS, _VDSO_FLAGS
    key = _digest(_fingerprint(valgrind), flags, contents)
    folder = cache_folder() / "tool" / f"{valgrind.version}-{key}"
    try:
        if not folder.exists():
            _build_once(folder, native, sources, valgrind)
    except OSError as error:
        raise SetupError(
            f"Cannot build the tool in {cache_folder()} ({error.strerror}): "
            "make room there, or set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    # The core names its preload library in LD_PRELOAD, where spaces and colons separate paths.
    library = valgrind.runtime if re.search(r"[\s:]", str(folder)) else folder
    return Tool(
        executable=folder / _EXECUTABLE,
        replayer=folder / _REPLAYER,
        stub=folder / "stub",
        sieve=folder / "sieve",
        environment={"VALGRIND_LAUNCHER": str(valgrind.launcher), "VALGRIND_LIB": str(library)},
        valgrind_version=valgrind.version,
    )


def find_compiler() -> str:
    for name in ("gcc", "cc", "clang"):
        if path := shutil.which(name):
            return path
    raise SetupError(
        "No C compiler is on PATH, and Backslice needs one to build its tool on first use: "
        "install gcc (`sudo apt-get install gcc libc6-dev` on Debian and Ubuntu)."
    )


def compile_flags(valgrind: Valgrind) -> list[str]:
    """The flags for a source of the tool, when the compiler runs in `native/`."""
    return [*_TOOL_FLAGS, "-isystem", str(valgrind.headers)]


def _read_sources(native: Path) -> tuple[dict[str, bytes], str]:
    """Each file by name, and a hash of them all."""
    files = sorted(each for each in native.rglob("*") if each.suffix in _SOURCE_SUFFIXES)
    sources = {str(file.relative_to(native)): file.read_bytes() for file in files}
    whole = b"\0".join(os.fsencode(name) + b"\0" + text for name, text in sources.items())
    return sources, hashlib.sha256(whole).hexdigest()


@cache
def _installed_sources() -> tuple[dict[str, bytes], str]:
    return _read_sources(NATIVE)


def _fingerprint(valgrind: Valgrind) -> tuple[object, ...]:
    """Changes when a distribution patches Valgrind without changing its version."""
    core = valgrind.libraries[0].stat()
    return (valgrind, core.st_size, core.st_mtime_ns)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _build_once(
    folder: Path, native: Path, sources: Mapping[str, bytes], valgrind: Valgrind
) -> None:
    compiler = find_compiler()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            return
        # Results appear by renaming, so an interrupted build leaves nothing that looks whole.
        with ScratchFolder(folder.parent) as scratch:
            build = _Build(compiler, native, sources, valgrind, scratch.path)
            build.assemble().rename(folder)


@dataclass(frozen=True)
class _Build:
    compiler: str
    native: Path
    sources: Mapping[str, bytes]
    valgrind: Valgrind
    scratch: Path

    def assemble(self) -> Path:
        from concurrent.futures import ThreadPoolExecutor

        result = self.scratch / "result"
        result.mkdir()
        self._run(*_STUB_FLAGS, _STUB_SOURCE, "-o", result / "stub")
        self._check_libraries()
        units = [name for name in self.sources if name.endswith(".c") and name != _STUB_SOURCE]
        if sieve := [name for name in units if name.startswith("sieve/")]:
            address = f"-Wl,-Ttext-segment={C.TOOL_START:#x}"
            self._run(*_STUB_FLAGS, address, *sieve, "-o", result / "sieve")
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            others = (name for name in units if name not in sieve)
            objects = [*pool.map(self._compile, others), self._vdso()]
            outputs, addresses = (_EXECUTABLE, _REPLAYER), (C.TOOL_START, C.REPLAYER_START)
            list(pool.map(partial(self._link, objects), map(result.joinpath, outputs), addresses))
        for name in (PRELOAD, "default.supp"):
            (result / name).symlink_to(self.valgrind.runtime / name)
        return result

    def _vdso(self) -> Path:
        """An object that holds the whole library."""
        self._run(*_VDSO_FLAGS, "vdso/functions.S", "-o", self.scratch / "vdso.so")
        self._run("-c", "-I", self.scratch, "vdso/image.S", "-o", self.scratch / "vdso.o")
        return self.scratch / "vdso.o"

    def _check_libraries(self) -> None:
        """Some distributions ship static libraries that no tool can be linked with. Call this once
        the compiler has linked something else, so that a failure is the library's."""
        for library in self.valgrind.libraries[:2]:
            symbol = "LibVEX_Init" if "libvex" in library.name else "vgPlain_printf"
            wanted = f"-Wl,--require-defined={symbol}"
            try:
                self._run(
                    "-r", "-nostdlib", "-fno-lto", wanted, library, "-o", self.scratch / "probe"
                )
            except SetupError:
                is_bytecode = b".gnu.lto_" in library.read_bytes()
                fault = "was built with LTO" if is_bytecode else "has been stripped"
                raise SetupError(
                    f"Valgrind's {library} {fault}, so Backslice cannot build its tool from it. "
                    "Use conda-forge's Valgrind: `micromamba create -p ~/valgrind -c conda-forge "
                    "valgrind`, then `export PATH=~/valgrind/bin:$PATH`."
                ) from None

    def _compile(self, name: str) -> Path:
        headers = {other: self.sources[other] for other in self._included_by(name)}
        flags = compile_flags(self.valgrind)
        key = _digest(
            _fingerprint(self.valgrind), self.compiler, flags, headers, name, self.sources[name]
        )
        cached = cache_folder() / "objects" / f"{Path(name).stem}-{key}.o"
        if not cached.exists():
            draft = self.scratch / cached.name
            self._run(*flags, "-c", name, "-o", draft)
            cached.parent.mkdir(exist_ok=True)
            draft.rename(cached)
        return cached

    def _included_by(self, name: str) -> list[str]:
        """Our own headers that it includes, directly or not."""
        found = [name]
        for each in found:
            for spelled in re.findall(rb'#\s*include\s*"([^"]+)"', self.sources[each]):
                paths = (os.path.normpath(Path(each).parent / spelled.decode()), spelled.decode())
                found += [p for p in dict.fromkeys(paths) if p in self.sources and p not in found]
        return found[1:]

    def _link(self, objects: Iterable[Path], output: Path, address: int) -> None:
        text = b"\n".join(self.sources.values())
        wrapped = sorted(set(re.findall(rb"\b__wrap_(\w+)\s*\(", text)))
        self._run(
            *_LINK_FLAGS,
            f"-Wl,-Ttext-segment={address:#x}",
            *(f"-Wl,--wrap={name.decode()}" for name in wrapped),
            *objects,
            *("-Wl,--start-group", *map(str, self.valgrind.libraries), "-lgcc", "-Wl,--end-group"),
            *("-o", str(output)),
        )

    def _run(self, *arguments: str | Path) -> None:
        done = subprocess.run(
            [self.compiler, *arguments],
            cwd=self.native,
            env={**os.environ, "LC_ALL": "C", "TMPDIR": str(self.scratch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            for number in (errno.ENOSPC, errno.EDQUOT):
                if os.strerror(number) in done.stdout:
                    raise OSError(number, os.strerror(number))
            lines = done.stdout.strip().splitlines()
            if (left_out := len(lines) - _MOST_LINES_QUOTED) > 1:
                lines[_MOST_LINES_QUOTED:] = [f"... and {left_out:,} more lines."]
            raise SetupError(
                f"{self.compiler} could not build the tool against Valgrind "
                f"{self.valgrind.version}. Check that the C library's headers and the linker are "
                f"installed (`libc6-dev` and `binutils`). It said:\n" + "\n".join(lines)
            )
