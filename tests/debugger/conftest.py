import os
from contextlib import ExitStack

import pytest
from backslice.format.manifest import load_manifest
from backslice.record.recorder import Launch
from backslice.session import Debugger

from tests.debugger.sessions import Heard, Session
from tests.support import compile_program, record


@pytest.fixture
def debug():
    """Opens a recording of a program."""
    with ExitStack() as stack:

        def start(program, *args, **options):
            folder = record(program, *args, **options).folder
            return Session(stack.enter_context(Debugger.open(folder, listener=Heard())), program)

        yield start


@pytest.fixture
def debug_live(tmp_path):
    """Starts a program under the debugger."""
    with ExitStack() as stack:

        def start(program, *args):
            null = os.open(os.devnull, os.O_RDWR)
            stack.callback(os.close, null)
            launch = Launch([str(program.path), *map(str, args)], stdin=null, stdout=null)
            debugger = Debugger.launch(launch, tmp_path / "live", listener=Heard())
            return Session(stack.enter_context(debugger), program)

        yield start


@pytest.fixture(scope="session")
def ledger_recording():
    return record(compile_program("debugger/ledger.c"), stdin=b"hello")


@pytest.fixture(scope="module")
def reuse():
    """Like `debug`, with one debugger for a whole module: starting gdb is most of a test's cost."""
    debuggers = {}
    with ExitStack() as stack:

        def start(recorded):
            run = load_manifest(recorded.folder).id
            if run not in debuggers:
                debuggers[run] = stack.enter_context(Debugger.open(recorded.folder))
            debugger = debuggers[run]
            debugger.clear_interrupt()
            debugger.stop_sources.clear()
            for breakpoint in debugger.breakpoints:
                debugger.breakpoints.delete(breakpoint.id)
            debugger.goto_start()
            debugger.listener = Heard()
            return Session(debugger, recorded.program)

        yield start


@pytest.fixture
def ledger(reuse, ledger_recording):
    return reuse(ledger_recording)
