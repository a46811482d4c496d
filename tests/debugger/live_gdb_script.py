"""Runs inside gdb: steps the live program, and writes down each stop."""

import json
import os

import gdb


def describe():
    frame = gdb.newest_frame()
    line = frame.find_sal().line
    values = (
        {"total": str(gdb.parse_and_eval("total"))} if gdb.lookup_global_symbol("total") else {}
    )
    block = frame.block()
    while block is not None:
        for symbol in block:
            is_set = symbol.is_argument or (symbol.is_variable and symbol.line < line)
            if is_set and symbol.type.unqualified().name == "int":
                values.setdefault(symbol.name, str(symbol.value(frame)))
        block = None if block.function else block.superblock
    depth = 0
    while frame is not None:
        frame, depth = frame.older(), depth + 1
    return {"line": line, "depth": depth, "values": values}


def walk(start, commands, last_line):
    for setting in ("confirm off", "print entry-values no", "startup-with-shell off"):
        gdb.execute(f"set {setting}")
    gdb.execute("handle SIGUSR1 nostop noprint pass")
    gdb.execute(f"tbreak {start}")
    gdb.execute("run")
    stops = [describe()]
    for command in commands:
        if (stops[-1]["line"], stops[-1]["depth"]) == (last_line, 1):
            break
        if command == "finish" and stops[-1]["depth"] == 1:
            command = "step"
        gdb.execute(command)
        # gdb loses the program at a longjmp or a throw, unless the libraries have its probes.
        if not gdb.selected_inferior().pid or gdb.newest_frame().find_sal().symtab is None:
            break
        stops.append({"command": command, **describe()})
    return stops


print("STOPS", json.dumps(walk(**json.loads(os.environ["REQUEST"]))))
