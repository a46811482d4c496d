"""Lua 5.4.4 compiles `4 | (8 or 1)` wrongly when it has many constants, and prints 8, not 12."""

import pytest
from backslice.analyses.slicing.answers import Kind
from backslice.session import AtFunction, Direction

from tests.slicing.support import opened
from tests.support import record

pytestmark = pytest.mark.full


def test_the_slice_of_the_wrong_value_reaches_the_compiler(lua, tmp_path):
    constants = ",".join(f"{number}.5" for number in range(300))
    (tmp_path / "wrong.lua").write_text(f"local pad = {{{constants}}}\nprint(4 | (8 or 1))\n")
    recorded = record(lua, "wrong.lua", folder=tmp_path)
    if recorded.stdout != b"8\n":
        pytest.skip("this Lua has the fix")
    with opened(recorded) as (debugger, slicer):
        debugger.breakpoints.add(AtFunction("luaL_tolstring"))
        debugger.resume(Direction.BACKWARD)
        criterion = slicer.expression("L->top[-1].val.value_.i")
        assert criterion.value == "8"
        found = slicer.slice(criterion, Kind.FULL)
    assert "codebitwise" in {line.function for line in found.lines}
    assert len(found.lines) < found.executed_lines
