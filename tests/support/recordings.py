"""Records test programs, once in each run of the tests."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.cache import digest, filled_once
from tests.support.programs import Program

SHARED_FOLDER_VARIABLE = "BACKSLICE_TEST_RECORDINGS"


@dataclass(frozen=True)
class Recorded:
    program: Program
    folder: Path
    """The recording."""
    stdout: bytes
    stderr: bytes

    def open(self):
        from backslice.format.recording import Recording

        return Recording.open(self.folder)


def record(program, *args, stdin=b"", env=None, folder=None):
    """Records `program` (a Program or a path). `env` is added to the environment.

    The run is shared, and its files must not be changed. Each caller gets a folder of links to
    them, so that no test sees the slices or the index that another has saved. With `folder`, the
    program runs there instead, and a new recording is made in `folder/recording`.
    """
    path = program.path if isinstance(program, Program) else Path(program)
    argv = [str(path), *map(str, args)]
    if folder is None:
        key = digest(argv, path.stat().st_mtime_ns, stdin, env)
        folder = Path(os.environ[SHARED_FOLDER_VARIABLE]) / f"{path.name}-{key}"
        filled_once(folder, lambda folder: _record(argv, stdin, env, folder))
        recording = Path(tempfile.mkdtemp(prefix=f"{path.name}-", dir=folder.parent), "recording")
        shutil.copytree(folder / "recording", recording, copy_function=os.link)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        _record(argv, stdin, env, folder)
        recording = folder / "recording"
    stdout, stderr = ((folder / name).read_bytes() for name in ("stdout", "stderr"))
    return Recorded(program, recording, stdout, stderr)


def _record(argv, stdin, env, folder):
    from backslice.record.recorder import Launch, Recorder

    # These tell which test and worker came first. They would move every address on the stack.
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("PYTEST_")}
    (folder / "stdin").write_bytes(stdin)
    with (
        (folder / "stdin").open("rb") as source,
        (folder / "stdout").open("wb") as stdout,
        (folder / "stderr").open("wb") as stderr,
    ):
        launch = Launch(
            argv,
            cwd=folder,
            env={**inherited, **(env or {})},
            stdin=source.fileno(),
            stdout=stdout.fileno(),
            stderr=stderr.fileno(),
        )
        with Recorder(launch, folder / "recording") as recorder:
            recorder.wait()
            assert recorder.problem is None, recorder.problem
