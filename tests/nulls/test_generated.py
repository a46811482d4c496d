"""The analysis against the truth: programs that are run on all of their inputs."""

import pytest
from backslice.analyses.nulls.analysis import Settings, analyze
from backslice.analyses.nulls.database import Source

from tests.nulls.generator import generate, null_dereferences


@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 30), marks=pytest.mark.full)], ids=["few", "many"]
)
def test_all_that_happens_is_reported_and_all_that_is_confirmed_happens(seeds, tmp_path):
    files = [tmp_path / f"seed_{seed}.c" for seed in seeds]
    for seed, file in zip(seeds, files, strict=True):
        file.write_text(generate(seed))
    happening = confirmed_in_all = 0
    for file, lines in zip(files, null_dereferences(files, tmp_path), strict=True):
        result = analyze([Source(file, tmp_path)], Settings(uses_cache=False), lambda *_: None)
        confirmed = {report.place.line for report in result.confirmed}
        unconfirmed = {report.place.line for report in result.unconfirmed}
        assert not result.problems
        assert confirmed <= lines <= confirmed | unconfirmed, file
        happening += len(lines)
        confirmed_in_all += len(confirmed)
    assert confirmed_in_all >= 0.8 * happening > 0
