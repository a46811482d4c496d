import pytest
from backslice.analyses.slicing.answers import Kind

from tests.slicing.naive import SCALARS, SIZE, Generator, Interpreter, source_of
from tests.slicing.support import lines_of, opened
from tests.support import compile_source, record

SEEDS = [*range(2), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 12))]


@pytest.mark.parametrize("seed", SEEDS)
def test_slices_are_those_of_a_source_level_interpreter(seed):
    generator = Generator(seed)
    helper, main = generator.program()
    program = compile_source(source_of(helper, main, generator.loops))
    cell = seed % SIZE
    criteria = {SCALARS[seed % len(SCALARS)]: SCALARS[seed % len(SCALARS)], f"cell[{cell}]": cell}
    with opened(record(program)) as (_, slicer):
        for kind in Kind:
            naive = Interpreter(helper, addresses=kind is not Kind.VALUE, control=kind is Kind.FULL)
            naive.run(main)
            for text, key in criteria.items():
                value, lines = naive.memory[key]
                criterion = slicer.expression(text)
                assert criterion.value == str(value)
                assert lines_of(slicer.slice(criterion, kind), program) == lines, (text, kind)
