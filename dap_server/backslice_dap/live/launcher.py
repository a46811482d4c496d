"""The parent of a live program: a process that calls the adapter back and starts what it is told.

It runs in the editor's terminal, or else as the adapter's child. Either way, when the adapter
hangs up or dies, it ends the program and everything that the program started.

The conversation, in order:

    launcher: its environment
    adapter:  a `Command`, then that command's descriptors
    launcher: the process id, or the error; later, the exit status
    adapter:  KILL, any number of times
"""

import contextlib
import os
import signal
import socket
import struct
import sys
import termios
import threading
from collections.abc import Iterator
from dataclasses import replace
from multiprocessing.connection import Connection

from backslice.descendants import adopt_orphans, end_descendants
from backslice.errors import BacksliceError
from backslice.record.environment import inherited_environment
from backslice.record.spawn import Child, Command, spawn_here

KILL = "kill"


def address(name: str) -> str:
    """An abstract socket, which leaves no file behind. Both ends check who is at the other."""
    return f"\0backslice-launcher-{name}"


def is_same_user(peer: socket.socket) -> bool:
    credentials = struct.Struct("iII")
    raw = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    return bool(credentials.unpack(raw)[1] == os.geteuid())


def descriptors_of(command: Command) -> list[int]:
    return [*command.descriptors, *(number for number in command.stdio if number is not None)]


def main(name: str) -> int:
    # The terminal sends these to the program and to us alike. A handler, unlike SIG_IGN, is not
    # inherited.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    adopt_orphans()
    adapter = socket.socket(socket.AF_UNIX)
    if adapter.connect_ex(address(name)) != 0 or not is_same_user(adapter):
        print("Backslice is no longer waiting for this terminal: start debugging again.")
        return 2
    with _terminal_restored():
        try:
            with contextlib.suppress(EOFError, ConnectionError):
                _serve(adapter)
        finally:
            end_descendants()
    return 0


def _serve(adapter: socket.socket) -> None:
    channel = Connection(os.dup(adapter.fileno()))
    channel.send(inherited_environment())
    command: Command = channel.recv()
    theirs = descriptors_of(command)
    ours = socket.recv_fds(adapter, 1, len(theirs))[1]
    for number in ours:
        os.set_inheritable(number, False)
    try:
        child = spawn_here(_renumbered(command, dict(zip(theirs, ours, strict=True))))
    except (OSError, BacksliceError) as error:
        channel.send(str(error))
        return
    finally:
        for number in ours:
            os.close(number)
    channel.send(child.pid)
    threading.Thread(target=_report_end, args=(child, channel), daemon=True).start()
    threading.Thread(target=_reap_orphans, args=(child,), daemon=True).start()
    while channel.recv() == KILL:
        child.kill()


def _renumbered(command: Command, numbers: dict[int, int]) -> Command:
    stdin, stdout, stderr = (None if old is None else numbers[old] for old in command.stdio)
    descriptors = [numbers[old] for old in command.descriptors]
    return replace(command, descriptors=descriptors, stdio=(stdin, stdout, stderr))


def _report_end(child: Child, channel: Connection) -> None:
    with contextlib.suppress(OSError):
        channel.send(child.wait())


def _reap_orphans(child: Child) -> None:
    with contextlib.suppress(ChildProcessError):
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT):
            if ended.si_pid == child.pid:
                child.wait()  # Reaping it here would lose its status.
            else:
                os.waitpid(ended.si_pid, 0)


@contextlib.contextmanager
def _terminal_restored() -> Iterator[None]:
    """A program that is killed has no chance to leave raw mode."""
    modes = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        yield
    finally:
        if modes:
            with contextlib.suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, modes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
