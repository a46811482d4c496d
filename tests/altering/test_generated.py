"""Each switch or suppression gives the output of the same edit in the source, or is refused."""

import pytest

from tests.altering import idioms
from tests.altering.generator import from_marked
from tests.altering.oracle import compare, compare_all

FULL = pytest.mark.full

AWKWARD = """\
#define GIVE_UP(value) return value
#define REQUIRE(test) do { if (!(test)) return -1; } while (0)
static void quiet(int a) {
    if (<C1>a > 3</C>)
        <S2>return;</S>
    while (<C3>a++ < 2</C>)
        <S4>tick();</S>
    <S5>show(1, a);</S>
}
int f0(int a, int b, int c, int d) {
    <S6>quiet(a);</S>
    switch (b) {
    case 0:
        <S7>c += 2;</S>
        <S8>break;</S>
    case 1:
    case 2:
        <S9>show(2, d);</S>
    case 3:
        if (<C10>a && d > 1</C>) <S11>break;</S>
        c++;
        <S12>break;</S>
    case 4: c--; break;
    case 5: c *= 2; break;
    default:
        <S13>d = 9;</S>
    }
    if (a == 1)
        <S14>GIVE_UP(7);</S>
    <S15>REQUIRE(a != 2);</S>
    if (<C16>a == 3</C>)
        <S17>goto done;</S>
    while (1) {
        tick();
        if (<C18>++c > 4</C>)
            <S19>break;</S>
    }
    for (d = 0; <C20>tick(), d < 2</C>; d++)
        ;
    do
        <S21>d++;</S>
    while (<C22>tick(), d < 4</C>);
    if (a == 4)
        <S23>return 5;</S>
    while (d > 2) d--;
done:
    <S24>show(3, <C25>c > 4</C> ? c : d);</S>
    if (a < 5)
        <S26>total++;</S>
    else
        <S27>exit(total % 7);</S>
    return c + d;
}
"""


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=FULL)])
def test_jumps_labels_and_macros(compiler):
    tally = compare(from_marked(AWKWARD, 1), compiler, "-O0")
    assert tally.wrong == []
    # clang gives the jump of `do ... while` to a body that has no braces.
    assert [text for _, text in tally.refused if "`d++;`" not in text] == []


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang++", marks=FULL)])
def test_unoptimised_code(compiler):
    tally = compare_all(1, compiler, "-O0")
    assert tally.wrong == []
    assert min(tally.agreed["switch"], tally.agreed["suppress"]) >= 10


@FULL
def test_optimised_code():
    tally = compare_all(2, "clang", "-O2")
    assert tally.wrong == []
    assert tally.agreed.total() > 0
    assert any("-O0" in message for _, message in tally.refused)


@pytest.mark.parametrize(
    ("compiler", "beyond"),
    [("gcc", set()), pytest.param("clang", {"count", "filter", "walk", "largest"}, marks=FULL)],
)
@pytest.mark.full
def test_everyday_conditions_in_optimised_code(compiler, beyond):
    every = idioms.EVERYDAY | idioms.TREACHEROUS
    generated = idioms.program(every)
    tally = compare(generated, compiler, "-O2")
    assert tally.wrong == []
    lines = {int(where.split(":")[1]) for where, _ in tally.refused}
    refused = {list(every)[site.id - 1] for site in generated.sites if site.line in lines}
    assert refused & idioms.EVERYDAY.keys() <= {"both", "either", *beyond}
