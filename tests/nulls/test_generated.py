"""The analysis against the truth: programs that are run on all of their inputs."""

import pytest
from backslice.analyses.nulls import mixing
from backslice.analyses.nulls.analysis import Settings, analyze
from backslice.analyses.nulls.database import Source

from tests.nulls import command_lines, generator


@pytest.mark.parametrize(
    ("kind", "seeds", "is_large"),
    [
        (generator, range(3), False),
        (command_lines, range(6), False),
        pytest.param(generator, range(3, 30), False, marks=pytest.mark.full),
        pytest.param(generator, range(30, 55), True, marks=pytest.mark.full),
        pytest.param(command_lines, range(6, 60), False, marks=pytest.mark.full),
    ],
    ids=["few", "few command lines", "many", "as if large", "many command lines"],
)
def test_all_that_happens_is_reported_and_all_that_is_confirmed_happens(
    kind, seeds, is_large, tmp_path, monkeypatch
):
    if is_large:  # Most of a large program is left to the cheaper rounds.
        monkeypatch.setattr(mixing, "MOST_THOROUGH_BLOCKS", 0)
    files = [tmp_path / f"seed_{seed}.c" for seed in seeds]
    for seed, file in zip(seeds, files, strict=True):
        file.write_text(kind.generate(seed))
    happening = confirmed_in_all = 0
    for file, lines in zip(files, kind.null_dereferences(files, tmp_path), strict=True):
        result = analyze([Source(file, tmp_path)], Settings(uses_cache=False), lambda *_: None)
        confirmed = {report.place.line for report in result.confirmed}
        unconfirmed = {report.place.line for report in result.unconfirmed}
        assert not result.problems
        assert lines <= confirmed | unconfirmed, file
        # Only the last round can tell that another null always crashes the program first.
        assert confirmed <= lines or is_large, file
        happening += len(lines)
        confirmed_in_all += len(confirmed & lines)
    assert confirmed_in_all >= (0.5 if is_large else 0.8) * happening > 0
