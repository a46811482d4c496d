"""A real program over the adapter: Lua 5.4, built from the distribution's source."""

import pytest

pytestmark = pytest.mark.full

SCRIPT = """\
local sum = 0
for i = 1, 100000 do sum = sum + i end
print(sum)
"""


def test_from_a_printed_value_back_to_the_write_that_made_it(client, lua, tmp_path):
    (tmp_path / "sum.lua").write_text(SCRIPT)
    library = lua.source.with_name("lbaselib.c")
    lines = library.read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if "luaL_tolstring(L, i, &l)" in text)
    launch = {"program": str(lua.path), "args": ["sum.lua"]}
    assert client.start(launch, {library: [line]})["reason"] == "breakpoint"
    assert "luaV_execute" in [frame["name"] for frame in client.frames()]

    client.move("next")
    assert "5000050000" in client.locals()["s"]["value"]
    client.move("stepBack")
    assert (client.top()["name"], client.top()["line"]) == ("luaB_print", line)

    # Lua 5.4.6 made `func` a union.
    is_union = "StkIdRel" in client.inspect("L->ci->func")["type"]
    argument = f"L->ci->func{'.p' if is_union else ''}[1].val.value_.i"
    assert client.evaluate(argument) == "5000050000"
    client.set_breakpoints(library)
    client.watch(argument)
    assert client.move("reverseContinue")["reason"] == "data breakpoint"
    top = client.top()
    assert top["name"] == "luaV_execute"
    interpreter = lua.source.with_name("lvm.c").read_text().splitlines()
    assert "setobjs2s(L, ra, RB(i))" in interpreter[top["line"] - 1]

    client.watch("io2->value_.i")
    client.move("reverseContinue")
    assert "op_arith(L, l_addi" in interpreter[client.top()["line"] - 1]
    assert client.output("console").endswith("from 4999950000 to 5000050000\n")

    client.request("setDataBreakpoints", breakpoints=[])
    assert "exited with status 0" in client.move("continue")["description"]
    assert client.output("stdout") == "5000050000\n"
