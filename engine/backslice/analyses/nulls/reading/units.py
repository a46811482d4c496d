"""Parses one C file, and translates all that it defines."""

import hashlib
import os
import re
from pathlib import Path

from clang import cindex

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.database import HEADERS, Source, digest_of
from backslice.analyses.nulls.reading.clang_api import Node, Unsupported, describe
from backslice.analyses.nulls.reading.declarations import Declarations
from backslice.analyses.nulls.reading.statements import Translator

_KEEP_NULLABILITY = 0x1000
_FLAGS = (
    *("-x", "c", "-Wno-everything", "-ferror-limit=0", "-fbracket-depth=1000"),
    "-D__NO_CTYPE",  # `isdigit` is then a call, and not a look into glibc's table.
    *("-idirafter", str(HEADERS), "-idirafter", str(Path(__file__).with_name("include"))),
)
_UNTRANSLATABLE = (Unsupported, RecursionError, ValueError, IndexError, OverflowError)
"""The last three are how a tree of an unexpected shape shows."""
_MISSING_HEADER = re.compile(r"'(.*)' file not found")


def read_unit(source: Source, compiler_headers: str) -> ir.Unit | str:
    """The unit, or why there is none and what to do about it."""
    flags = [*source.flags, *_FLAGS, "-idirafter", compiler_headers]
    flags += ["-working-directory", str(source.directory)]
    try:
        parsed = cindex.Index.create().parse(
            os.fsencode(source.path), list(map(os.fsencode, flags)), options=_KEEP_NULLABILITY
        )
    except cindex.TranslationUnitLoadError:
        return f"clang cannot read it with the flags `{' '.join(source.flags)}`. Correct them."
    root = Node.root(parsed)
    if problem := _first_error(parsed, source):
        return problem
    files = {source.path, *((source.directory / name).resolve() for name in root.included_files())}
    texts = {str(file): file.read_bytes() for file in files}
    name = hashlib.blake2b(bytes(source.path), digest_size=5).hexdigest()
    unit = _translate(Declarations(root, name, source.directory, texts))
    unit.inputs = {file: digest_of(text) for file, text in texts.items()}
    return unit


def _first_error(parsed: cindex.TranslationUnit, source: Source) -> str | None:
    """clang rejects parts of gcc's own headers, such as its intrinsics, but reads on."""
    for each in parsed.diagnostics:
        is_fatal = each.severity == cindex.Diagnostic.Fatal
        if not is_fatal and (each.severity < each.Error or each.location.is_in_system_header):
            continue
        file, line, text = describe(each)
        where = f"line {line}" if line else "its flags"
        if file and Path(file).name != source.path.name:
            where += f" of {file}"
        if "byte order mark" in text:
            return "its encoding is not one that compilers read. Save it as UTF-8."
        if missing := _MISSING_HEADER.fullmatch(text):
            return (
                f"the header {missing[1]} is missing ({where}). Install or generate it, or name "
                "its folder with `-I`, or the build folder with `-p`."
            )
        return (
            f"it does not parse ({where}: {text}). Correct that, or give the flags that "
            "it is built with: `-p BUILD_DIR`, `-I` or `-D`."
        )
    return None


def _translate(declarations: Declarations) -> ir.Unit:
    marks, overlaps = declarations.marked_functions(), declarations.types.overlaps
    unit = ir.Unit([], [], declarations.system_functions, marks, {}, [], overlaps)

    def left_out(node: Node, error: Exception) -> None:
        causes = {RecursionError: "it nests too deeply", Unsupported: str(error)}
        cause = causes.get(type(error), "it has a construct that is not understood")
        unit.problems.append(f"`{node.name}` is left out: {cause}. Simplify it.")

    for node in declarations.variables.values():
        name = declarations.variable_name(node)
        translator = Translator(declarations, f"={name}@{declarations.unit}", "")
        try:
            unit.globals.append(translator.translate_global(node, name))
        except _UNTRANSLATABLE as error:
            left_out(node, error)
    definitions = dict(declarations.definitions)
    declarations.named += [
        name for name, node in definitions.items() if not node.is_static or node.in_main_file
    ]
    for name in declarations.named:
        if name not in definitions:
            continue
        node = definitions.pop(name)
        translator = Translator(declarations, f"{name}@{declarations.unit}", name)
        try:
            unit.functions.append(translator.translate_function(node))
            unit.globals += translator.statics
        except _UNTRANSLATABLE as error:
            if not node.in_system_header:
                left_out(node, error)
    return unit
