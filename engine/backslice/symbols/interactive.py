"""Plain gdb, on the user's terminal, attached to a timeline."""

import os
import queue
import select
import signal
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from backslice.format.saved_sources import saved_source, saved_sources
from backslice.symbols.filtered_output import filtered_outputs
from backslice.symbols.launch import GdbChild, early_commands
from backslice.symbols.machine import program_among
from backslice.symbols.motion import MovingStub
from backslice.symbols.remote import INTERRUPT, Connection, Listener
from backslice.symbols.sysroot import Sysroot

if TYPE_CHECKING:
    from backslice.replay.timeline.timeline import Timeline

_SETTINGS = (
    "set print thread-events off",
    "set may-write-memory off",
    "set may-write-registers off",
)


def run_gdb(timeline: "Timeline", arguments: Sequence[str] = ()) -> int:
    """Runs gdb until the user leaves it, and returns its exit status. Needs the main thread."""
    with ExitStack() as stack:
        sysroot = stack.enter_context(closing(Sysroot(timeline.recording.folder)))
        listener = stack.enter_context(closing(Listener(sysroot.folder)))
        modules = timeline.modules()
        program = program_among(modules)
        sysroot.offer_loader(program, modules)
        commands = [*early_commands(sysroot), "python import backslice.console"]
        setup = [
            *_SETTINGS,
            f"target remote {listener.address}",
            "set scheduler-locking step",  # only then does gdb say which thread steps backward
            *_source_commands(timeline, sysroot),
        ]
        argv = [f"--se={sysroot.path_of(program)}", *(f"--eval-command={each}" for each in setup)]
        stub: MovingStub | None = None

        def on_ctrl_c(*_: object) -> None:
            # gdb passes Ctrl-C on while the program runs, but not during a `monitor` command.
            if stub and stub.seeking:
                timeline.interrupt()

        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, on_ctrl_c))
        is_batch = any(each.lstrip("-").startswith("batch") for each in arguments)
        outputs = stack.enter_context(filtered_outputs(interactive=not is_batch))
        child = GdbChild(commands, [*argv, *arguments], signal.SIGTERM, {}, **outputs)
        stack.callback(child.close)
        while child.process.poll() is None:
            if select.select([listener], [], [], 0.1)[0]:
                with closing(listener.accept()) as connection:
                    stub = MovingStub(timeline, sysroot, connection.send)
                    _serve(connection, stub, timeline)
                break
        status = child.process.wait()
        return status if status >= 0 else 128 - status


def _source_commands(timeline: "Timeline", sysroot: Sysroot) -> list[str]:
    """Lets gdb list the recording's copy of each source file that is no longer on disk."""
    folder, root = timeline.recording.folder, sysroot.folder / "sources"
    for source in saved_sources(folder):
        copy = saved_source(folder, source.path)
        link = root / os.path.normpath(f"/{source.path.lstrip('/')}")[1:]
        if copy and not os.access(source.path, os.F_OK):
            with suppress(OSError):  # two names that lead to one link
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(copy.absolute())
    return [f"set directories {root}"] if root.exists() else []


def _serve(connection: Connection, stub: MovingStub, timeline: "Timeline") -> None:
    """Answers on this thread, while another listens for the interrupt."""
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def listen() -> None:
        while (packets := connection.receive()) is not None:
            for packet in packets:
                if packet == INTERRUPT:
                    timeline.interrupt()
                else:
                    requests.put(packet)
        timeline.interrupt()
        requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    while (request := requests.get()) is not None:
        connection.send(stub.answer(request))
