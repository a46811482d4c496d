"""Writes the files that are derived from the commands' declarations. Run it after changing one."""

import ast
import inspect
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path

from backslice.cli.running import Subcommand
from backslice.cli.subcommands import INDEX, every_command
from backslice.commands import Command, Nothing
from backslice.commands.framework.explaining import description, label
from msgspec import inspect as types

ROOT = Path(__file__).resolve().parent.parent
_NOTICE = "Generated from the commands' declarations by scripts/generate.py. Do not edit."
_INTRODUCTION = """\
# Reference

A usage that begins with `backslice` is for the command line. It also takes `--process ID` if it
takes `REC`, and `--json` if it has a result. Any other is for the consoles, and is also the DAP
request `backslice/NAME`. `--name VALUE` and `--name=VALUE` are the same.

"JSON" lists the keys of a result. `backslice schema` prints the full schemas. An option is
explained once in each section, and a key where the page first has it."""

Shape = types.StructType | types.DataclassType


def generated_files() -> dict[Path, str]:
    commands = every_command()
    return {
        ROOT / "engine/backslice/cli" / INDEX.name: _index(commands),
        ROOT / "docs/reference.md": "\n\n".join(_reference(commands)) + "\n",
        ROOT / "vscode-extension/src/debug/results.ts": "\n".join(_typescript(commands)) + "\n",
    }


def _index(commands: list[Command]) -> str:
    listed = (each for each in commands if each.command_line)
    return "".join(f"{c.name}\t{c.function.__module__}\t{c.summary}\n" for c in listed)


def _reference(commands: list[Command]) -> Iterator[str]:
    yield from (f"<!-- {_NOTICE} -->", _INTRODUCTION)
    in_console = {each.name for each in commands if each.in_console}
    described: set[object] = set()
    for group, members in groupby(commands, key=lambda each: each.group):
        yield f"## {group.value}"
        explained: list[str] = []
        for each in members:
            shares_name = not each.in_console and each.name in in_console
            yield f"### {'backslice ' * shares_name}{each.name}"
            usages = [Subcommand(each).usage] if each.command_line else []
            usages += [each.usage] * each.in_console
            aliases = ", ".join(f"`{alias}`" for alias in each.aliases)
            yield "<br>".join(f"`{usage}`" for usage in usages) + f" (also {aliases})" * bool(
                aliases
            )
            yield each.help
            rows = [f"- `{label(p)}`: {description(p)}" for p in each.parameters if description(p)]
            if rows := [row for row in rows if row not in explained]:
                explained += rows
                yield "\n".join(rows)
            if each.results != (Nothing,):
                shapes = types.multi_type_info(each.results)
                yield f"JSON: {'; or '.join(_keys(shape, described) for shape in shapes)}."


def _keys(kind: types.Type, described: set[object]) -> str:
    """A nested record's keys are spelled out where the page first has it."""
    shape = next(_shapes_in(kind))
    keys = []
    for field in shape.fields:
        meaning = _field_notes(shape.cls).get(field.name, "").removesuffix(".")
        notes = [] if (field.name, meaning) in described else [meaning]
        described.add((field.name, meaning))
        for inner in _shapes_in(field.type):
            if inner.cls not in described:
                described.add(inner.cls)
                notes.append(f"with {_keys(inner, described)}")
        note = "; ".join(each[0].lower() + each[1:] for each in notes if each)
        keys.append(f"`{field.encode_name}`" + f" ({note})" * bool(note))
    return ", ".join(keys)


def _typescript(commands: list[Command]) -> Iterator[str]:
    results = {c.name: types.multi_type_info(c.results) for c in commands if c.in_console}
    yield from (f"// {_NOTICE}", "", "/** The `data` of each command's reply. */")
    yield "export interface Results {"
    yield from (f'  "{name}": {_union(kinds)};' for name, kinds in results.items())
    yield "}"
    pending = [shape for kinds in results.values() for kind in kinds for shape in _shapes_in(kind)]
    written: dict[str, type] = {Nothing.__name__: Nothing}
    yield from ("", "export type Nothing = Record<string, never>;")
    for shape in pending:
        name = shape.cls.__name__
        if name in written:
            assert written[name] is shape.cls, f"Two records are named {name}."
            continue
        written[name] = shape.cls
        yield from ("", f"export interface {name} {{")
        omits_defaults = (
            isinstance(shape, types.StructType) and shape.cls.__struct_config__.omit_defaults
        )
        for field in shape.fields:
            if note := _field_notes(shape.cls).get(field.name):
                yield f"  /** {note} */"
            optional = "?" * (omits_defaults and not field.required)
            yield f"  {field.encode_name}{optional}: {_type_name(field.type)};"
            pending += _shapes_in(field.type)
        yield "}"


def _union(kinds: Iterable[types.Type]) -> str:
    return " | ".join(map(_type_name, kinds))


def _type_name(kind: types.Type) -> str:
    match kind:
        case types.StructType() | types.DataclassType():
            return kind.cls.__name__
        case types.UnionType():
            return _union(kind.types)
        case types.ListType() | types.VarTupleType():
            item = _type_name(kind.item_type)
            return f"({item})[]" if "|" in item else f"{item}[]"
        case types.TupleType():
            return f"[{', '.join(map(_type_name, kind.item_types))}]"
        case types.DictType():
            return f"Record<{_type_name(kind.key_type)}, {_type_name(kind.value_type)}>"
        case types.LiteralType():
            return " | ".join(map(json.dumps, kind.values))
        case types.EnumType():
            return " | ".join(json.dumps(member.value) for member in kind.cls)
    plain = {types.IntType: "number", types.FloatType: "number", types.StrType: "string"}
    return {**plain, types.BoolType: "boolean", types.NoneType: "null"}[type(kind)]


def _shapes_in(kind: types.Type) -> Iterator[Shape]:
    """The records that a value of this type is, or is a list of."""
    if isinstance(kind, Shape):
        yield kind
    elif isinstance(kind, types.UnionType):
        for each in kind.types:
            yield from _shapes_in(each)
    elif isinstance(kind, types.ListType | types.VarTupleType):
        yield from _shapes_in(kind.item_type)


@cache
def _field_notes(record: type) -> dict[str, str]:
    """The strings that follow its fields in the source, which Python itself does not keep."""
    notes = {}
    for each in reversed(record.__mro__):
        if each.__module__.startswith("backslice"):
            for first, second in pairwise(_class_bodies(each.__module__)[each.__name__]):
                match first, second:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        notes[name] = " ".join(text.split())
    return notes


@cache
def _class_bodies(module: str) -> dict[str, list[ast.stmt]]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node.body for node in tree.body if isinstance(node, ast.ClassDef)}


if __name__ == "__main__":
    for path, content in generated_files().items():
        path.write_text(content, encoding="utf-8")
