"""Real programs for tests and benchmarks: Debian source packages, built with `-g` into a cache.

apt runs with lists and sources of its own, so this needs no root and changes nothing on the
machine. The `deb-src` lines are derived from the machine's own `deb` sources.
"""

import platform
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from tests.support.cache import digest, filled_once
from tests.support.programs import Program

_CACHE = platformdirs.user_cache_path("backslice-tests") / "debian"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class Recipe:
    main: str
    """The source file with `main`. The program is named after it."""
    sources: tuple[str, ...]
    """Glob patterns."""
    exclude: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    extra_files: dict[str, str] = field(default_factory=dict)
    prepare: tuple[str, ...] = ()
    """A command that generates sources."""
    compiler: str = "gcc"


RECIPES = {
    "lua5.4": Recipe(
        main="src/lua.c",
        sources=("src/*.c",),
        exclude=("luac.c",),
        flags=("-DLUA_USE_LINUX", "-DLUA_COMPAT_5_3"),
        libraries=("-lm", "-ldl"),
        extra_files={
            "src/lua5.4-deb-multiarch.h": '#define DEB_HOST_MULTIARCH "x86_64-linux-gnu"\n'
        },
    ),
    "bzip2": Recipe(
        main="bzip2.c",
        sources=("*.c",),
        exclude=("bzip2recover.c", "dlltest.c", "mk251.c", "spewG.c", "unzcrash.c"),
    ),
    "pbzip2": Recipe(
        main="pbzip2.cpp",
        sources=("*.cpp",),
        flags=("-pthread", "-D_FILE_OFFSET_BITS=64", "-DUSE_STACKSIZE_CUSTOMIZATION"),
        libraries=("-pthread", "-lbz2"),
        compiler="g++",
    ),
    "original-awk": Recipe(
        main="main.c",
        sources=("*.c",),
        exclude=("maketab.c",),
        libraries=("-lm",),
        prepare=(
            *("sh", "-c"),
            "bison -d awkgram.y && gcc maketab.c -o maketab && ./maketab awkgram.tab.h > proctab.c",
        ),
    ),
    "sqlite3": Recipe(
        main="shell.c",
        sources=("shell.c", "sqlite3.c"),
        libraries=("-lm",),
        prepare=("sh", "-c", "sh configure --disable-tcl && make sqlite3.c shell.c"),
    ),
    "ed": Recipe(main="main.c", sources=("*.c",), flags=('-DPROGVERSION="1"',)),
    "cjson": Recipe(main="test.c", sources=("cJSON.c", "test.c"), libraries=("-lm",)),
    "expat": Recipe(
        main="expat/examples/elements.c",
        sources=("expat/lib/xml*.c", "expat/examples/elements.c"),
        exclude=("xmltok_impl.c", "xmltok_ns.c"),
        flags=("-I../lib", "-DXML_POOR_ENTROPY", "-DBYTEORDER=1234"),
        extra_files={"expat/lib/expat_config.h": ""},
    ),
    "http-parser": Recipe(
        main="contrib/parsertrace.c",
        sources=("http_parser.c", "contrib/parsertrace.c"),
        flags=("-I..",),
    ),
    "libyaml": Recipe(
        main="tests/run-parser.c",
        sources=("src/*.c", "tests/run-parser.c"),
        flags=(
            *("-I../src", '-DYAML_VERSION_STRING="0"'),
            *(f"-DYAML_VERSION_{part}=0" for part in ("MAJOR", "MINOR", "PATCH")),
        ),
        extra_files={"src/yaml.h": '#include "../include/yaml.h"\n'},
    ),
    "jsmn": Recipe(main="example/simple.c", sources=("example/simple.c",)),
    "libcsv": Recipe(main="test_csv.c", sources=("libcsv.c", "test_csv.c")),
    "tinyxml2": Recipe(main="xmltest.cpp", sources=("*.cpp",), compiler="g++"),
}


def build(package, optimize="-O0"):
    """The package's program. Its other source files are beside `Program.source`."""
    recipe = RECIPES[package]
    folder = _CACHE / f"{package}{optimize}-{digest(recipe)}"
    filled_once(folder, lambda folder: _build(package, recipe, optimize, folder))
    return Program(folder / Path(recipe.main).stem, folder / recipe.main)


def source_tree(package):
    """The unpacked source, with the distribution's patches."""

    def fetch(folder):
        _run(["apt-get", *_apt_options(), "source", "--download-only", package], folder)
        (description,) = folder.glob("*.dsc")
        _run(["dpkg-source", "--no-check", "-x", description, "tree"], folder)

    return filled_once(_CACHE / f"{package}-source", fetch) / "tree"


def newest_glibc():
    """The folder with the C library and the loader of Debian's testing suite."""

    def lines():
        return f"deb [signed-by={_KEYRING}] http://deb.debian.org/debian testing main\n"

    def fetch(folder):
        _run(["apt-get", *_apt_options("apt-testing", lines), "download", "libc6/testing"], folder)
        _run(["dpkg-deb", "-x", *folder.glob("*.deb"), "tree"], folder)

    return filled_once(_CACHE / "newest-glibc", fetch) / "tree/usr/lib/x86_64-linux-gnu"


def prepare_sources(package, folder):
    """Copies the package to the folder, and returns the files that its program is built from."""
    recipe = RECIPES[package]
    shutil.copytree(source_tree(package), folder, dirs_exist_ok=True, symlinks=True)
    for name, text in recipe.extra_files.items():
        (folder / name).write_text(text)
    if recipe.prepare:
        _run(recipe.prepare, folder)
    found = [file for pattern in recipe.sources for file in sorted(folder.glob(pattern))]
    return [file for file in found if file.name not in recipe.exclude]


def _build(package, recipe, optimize, folder):
    sources = prepare_sources(package, folder)
    compiler = [recipe.compiler, "-g", optimize, *recipe.flags]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda file: _run([*compiler, "-c", file.name], file.parent), sources))
    objects = [file.with_suffix(".o") for file in sources]
    _run([*compiler, *objects, *recipe.libraries, "-o", Path(recipe.main).stem], folder)


def _apt_options(name="apt", lines=None):
    def options(folder):
        settings = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": folder / "parts",
            "Dir::State::Lists": folder / "lists",
            "Dir::Cache": folder / "cache",
        }
        return [f"-o{name}={value}" for name, value in settings.items()]

    def update(folder):
        for name in ("parts", "lists/partial", "cache/archives/partial"):
            (folder / name).mkdir(parents=True)
        (folder / "sources.list").write_text((lines or _source_lines)())
        _run(["apt-get", *options(folder), "update", "--error-on=any"], folder)

    return options(filled_once(_CACHE / name, update))


def _source_lines():
    """A `deb-src` line for each component of the release itself, whose versions stay put."""
    release = platform.freedesktop_os_release()
    codename = release.get("UBUNTU_CODENAME") or release["VERSION_CODENAME"]
    fields = "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    query = ["apt-get", "indextargets", "--no-release-info", "--format", fields]
    targets = _run([*query, "Identifier: Packages"], None).splitlines()
    wanted = {line for line in targets if re.fullmatch(rf"\S+ {codename} (main|universe)", line)}
    # Other vendors name their suites after the release too, but seldom offer source.
    official = {line for line in wanted if re.search(r"/(debian|ubuntu)/ ", line)}
    assert wanted, f"apt has no source for {codename} to derive a deb-src line from"
    return "".join(f"deb-src {line}\n" for line in sorted(official or wanted))


def _run(command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout
