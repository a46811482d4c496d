import os
from contextlib import ExitStack

import pytest
from backslice.record.recorder import Launch
from backslice.session import Debugger

from tests.debugger.sessions import Heard, Session
from tests.support import compile_program, record


@pytest.fixture(autouse=True)
def _in_workspace(workspace):
    pass


@pytest.fixture
def debug(workspace):
    """Opens a recording at its end, as the console does."""
    with ExitStack() as stack:

        def start(name, *args, **options):
            program = compile_program(f"altering/{name}", **options)
            folder = record(program, *args).folder
            debugger = stack.enter_context(Debugger.open(folder, listener=Heard()))
            debugger.goto_end()
            return Session(debugger, program)

        yield start


@pytest.fixture
def grades(debug):
    return debug("grades.c")


@pytest.fixture
def live_grades(workspace):
    """Its output goes to the file `stdout`."""
    program = compile_program("altering/grades.c")
    with open(os.devnull) as stdin, (workspace / "stdout").open("wb") as stdout:  # noqa: PTH123
        launch = Launch([str(program.path)], stdin=stdin.fileno(), stdout=stdout.fileno())
        with Debugger.launch(launch, workspace / "live", listener=Heard()) as debugger:
            debugger.run_to_main()
            yield Session(debugger, program)
