"""Sets gdb up to be asked, and adds the machine-interface commands that do the asking."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import Any

import gdb

from . import code, compiler, disassembly, frames, lines, printers, variables

_SETTINGS = (
    "set confirm off",
    "set width 0",
    "set height 0",
    "set charset UTF-8",
    "set style enabled off",
    "set breakpoint pending off",
    "set unwindonsignal on",
    "set print static-members off",
    "set print frame-arguments none",
    "set filename-display basename",
    "set max-completions 200",
    "set max-value-size 1048576",
    # Nothing changes between flushes, so all memory may be cached.
    "set mem inaccessible-by-default off",
    "mem 0 0 cache",
    "maint set internal-error quit yes",
    "maint set internal-error corefile no",
    "maint set internal-warning quit no",
    "maint set internal-warning corefile no",
)
_CALL_REFUSED = (
    "That needs memory or a call in the program, which an assignment cannot have. "
    "Assign a number, or the address of something that exists."
)


def _reload_libraries() -> None:
    gdb.execute("sharedlibrary", to_string=True)


_QUERIES: dict[str, Callable[..., Any]] = {
    "reload_libraries": _reload_libraries,
    "stack": frames.stack,
    "variables": variables.variables,
    "children": variables.children,
    "describe": variables.describe,
    "format": variables.format_expression,
    "assign": variables.assign,
    "is_variable": variables.is_variable,
    "location": variables.location,
    "scopes_holding": variables.scopes_holding,
    "offset_within": variables.offset_within,
    "complete": variables.complete,
    "disassemble": disassembly.disassemble,
    "addresses_taken": disassembly.addresses_taken,
    "symbol_at": code.symbol_at,
    "demangle": code.demangle,
    "section_at": code.section_at,
    "type_definition": variables.type_definition,
    "describe_frame": frames.describe,
    "scopes_at": code.scopes_at,
    "depth": frames.depth,
    "function_at": code.function_at,
    "line_tables": lines.line_tables,
    "functions_at": lines.functions_at,
    "parameters_at": code.parameters_at,
    "locals_at": code.locals_at,
    "complete_name": variables.complete_name,
    "complete_function": code.complete_function,
    "static_span": variables.static_span,
    "compile_float": compiler.compile_float,
    "compile": compiler.compile_expression,
}


def _answer(query: str, arguments: dict[str, Any], stale: bool) -> dict[str, Any]:
    if stale:
        variables.forget()
        frames.forget()
    try:
        return {"result": _QUERIES[query](**arguments)}
    except Exception as error:  # a pretty-printer may raise anything
        message = str(error) or type(error).__name__
        return {"error": _CALL_REFUSED if "may-call-functions" in message else message}


class _Ask(gdb.MICommand):
    def invoke(self, arguments: list[str]) -> dict[str, object]:
        answer = _answer(*json.loads(base64.b64decode(arguments[0])))
        return {"answer": base64.b64encode(json.dumps(answer).encode()).decode()}


class _Settle(gdb.MICommand):
    """Runs a little of both gdb and Python, so that an interrupt still pending is spent here."""

    def invoke(self, arguments: list[str]) -> None:
        str(gdb.parse_and_eval("{1, 2}"))


class _NoShell(gdb.Function):
    """Takes the place of `$_shell`, which a macro in the debug information could also name."""

    def invoke(self, *arguments: gdb.Value) -> int:
        raise gdb.GdbError("`$_shell` is not available in expressions.")


for _setting in _SETTINGS:
    gdb.execute(_setting, to_string=True)
printers.load()
_NoShell("_shell")
_Ask("-backslice")
_Settle("-backslice-settle")
