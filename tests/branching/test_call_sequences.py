"""Generated system calls give the same results in a branch as on the kernel."""

import pytest

from tests.branching.call_sequences import BATCH, compare

# Under root, every other batch runs as nobody.
QUICK = range(BATCH, BATCH + 60)
THOROUGH = [range(first, first + BATCH) for first in range(2 * BATCH, 10 * BATCH, BATCH)]


@pytest.mark.parametrize(
    "seeds", [QUICK, *(pytest.param(each, marks=pytest.mark.full) for each in THOROUGH)], ids=str
)
def test_no_result_differs_and_most_sequences_run_to_their_end(seeds, tmp_path):
    results = list(compare(seeds, tmp_path))
    for seed, _, difference in results:
        assert difference is None, f"Seed {seed}:\n{difference}"
    assert sum(outcome.finished for _, outcome, _ in results) >= 0.95 * len(seeds)


@pytest.mark.parametrize("seed", [306852, 309347])
def test_times_that_are_set_as_recorded_outdate_an_earlier_write(seed, tmp_path):
    [(_, outcome, difference)] = compare(range(seed, seed + 1), tmp_path)
    assert (difference, outcome.finished) == (None, True)


def test_a_branch_stops_at_a_rename_for_which_kernels_give_different_errors(tmp_path):
    [(_, outcome, difference)] = compare(range(205824, 205825), tmp_path)
    assert (difference, outcome.finished) == (None, False)
