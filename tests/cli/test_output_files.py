import stat

import pytest

from tests.support import backslice, compile_program, record


@pytest.mark.parametrize(
    ("words", "name", "status"),
    [
        (["report", "--no-analyze", "-o"], "page.html", 0),
        pytest.param(["check", "--no-chains", "--sarif"], "log.sarif", 1, marks=pytest.mark.full),
        pytest.param(["slice", "--export"], "slice.json", 0, marks=pytest.mark.full),
        pytest.param(["slice", "--export"], "slice.dot", 0, marks=pytest.mark.full),
    ],
)
def test_a_file_is_private_and_replaces_only_its_own_kind(tmp_path, words, name, status):
    folder = record(compile_program("debugger/ledger.c"), stdin=b"hello", folder=tmp_path).folder
    file = tmp_path / name
    file.write_text('{"my": "work"}')
    command = [words[0], folder, *words[1:], name]
    assert "--force" in backslice(*command, cwd=tmp_path, status=2).stderr
    assert file.read_text() == '{"my": "work"}'
    backslice(*command, "--force", cwd=tmp_path, status=status)
    assert "ledger.c" in file.read_text()
    file.chmod(0o644)
    backslice(*command, cwd=tmp_path, status=status)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
