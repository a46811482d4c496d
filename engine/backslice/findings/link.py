"""The link by which a language server runs a console line in a debug adapter.

Each adapter listens on a Unix socket of its own in `.backslice/link/`. A connection carries one
request and one reply, each a line of JSON. Both ends check that the other is the same user.
"""

import os
import secrets
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from backslice.errors import BacksliceError
from backslice.findings.finding import Run
from backslice.findings.store import RecordedCopy, private_folder
from backslice.model import Closing
from backslice.workspace import STATE_FOLDER

_VERSION = 1
_MAX_MESSAGE_BYTES = 1 << 20
_MAX_OUTPUT = 1 << 16
_PATIENCE = 5.0
"""Seconds to wait for anything but a command's result."""

_M = TypeVar("_M")


class LinkError(BacksliceError):
    """The link failed, or the adapter refused the command."""


class NoAdapter(LinkError):
    """No debug adapter in the workspace has the recording open."""


class _Request(msgspec.Struct):
    """Without a command, it asks what the adapter has open, and for its copy of `file`."""

    version: int
    command: str | None = None
    run: Run | None = None
    file: str | None = None


class _Reply(msgspec.Struct):
    output: str = ""
    error: str | None = None
    run: Run | None = None
    copy: str | None = None


class LinkServer(Closing):
    """The adapter's end. The callbacks are called on threads of the link's, several at a time.

    `current` says what is being debugged, if anything yet; it and `recorded` must answer at once.
    `execute` runs a console line and returns its output, or raises `BacksliceError`. A line meant
    for another process or branch of the recording is refused, unless `enter` can go there first.
    """

    def __init__(
        self,
        workspace: Path,
        *,
        current: Callable[[], Run | None],
        execute: Callable[[str], str],
        recorded: RecordedCopy | None = None,
        enter: Callable[[Run], None] | None = None,
    ) -> None:
        self._current = current
        self._execute = execute
        self._recorded = recorded
        self._enter = enter
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            folder = private_folder(workspace, "link").absolute()
            self._path = folder / f"{os.getpid()}-{secrets.token_hex(4)}.sock"
            # Clients delete a socket that refuses them, so it gets its name once it listens.
            draft = self._path.with_suffix(".new")
            with _short_address(draft) as address:
                self._listener.bind(address)
            draft.chmod(0o600)
            self._listener.listen()
            draft.rename(self._path)
        except BacksliceError as error:
            self._listener.close()
            raise LinkError(str(error)) from None
        except OSError as error:
            self._listener.close()
            raise LinkError(
                f"Cannot make a socket in {workspace / STATE_FOLDER} ({error.strerror}), so code "
                "lenses cannot drive the debugger. Type their commands in the debug console."
            ) from None
        self._acceptor = threading.Thread(target=self._accept, name="link", daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # This wakes `accept`.
        self._acceptor.join(_PATIENCE)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, ValueError, msgspec.DecodeError):
            _check_user(connection)
            connection.settimeout(_PATIENCE)
            request = _receive(connection, _Request)
            try:
                reply = self._answer(request)
            except BacksliceError as error:
                reply = _Reply(error=_sendable(str(error)))
            except Exception as error:  # A bug in one command must not leave the editor waiting.
                reply = _Reply(error=_sendable(f"Internal error in the debugger: {error!r}"))
            _send(connection, reply)

    def _answer(self, request: _Request) -> _Reply:
        if request.version > _VERSION:
            raise LinkError("The debugger is older than the language server. Restart both.")
        run = self._current()
        if request.command is None:
            copy = self._recorded(request.file) if run and self._recorded and request.file else None
            return _Reply(run=run, copy=_sendable(str(copy.absolute())) if copy else None)
        wanted = request.run
        if run is None or wanted is None or run.recording != wanted.recording:
            raise LinkError("The debugger has closed that recording. Open it again.")
        if not run.same_history(wanted):
            if self._enter is None:
                raise LinkError(
                    f"This result is about {_history_name(wanted)}, but the debugger is in "
                    f"{_history_name(run)}. Go there first."
                )
            self._enter(wanted)
        return _Reply(output=_sendable(self._execute(request.command)))


@dataclass(frozen=True)
class Adapter:
    """The language server's end: a running adapter, and the run that commands are meant for."""

    path: Path
    run: Run

    def execute(self, command: str) -> str:
        """Runs a console line, for as long as it takes, and returns its output."""
        return self._ask(_Request(_VERSION, command, self.run), None).output

    def recorded_copy(self, file: str) -> Path | None:
        copy = self._ask(_Request(_VERSION, file=file), _PATIENCE).copy
        return Path(copy) if copy else None

    def _ask(self, request: _Request, timeout: float | None) -> _Reply:
        try:
            reply = _exchange(self.path, request, timeout)
        except (OSError, ValueError, msgspec.DecodeError):
            raise LinkError("The debugger went away without an answer. Start it again.") from None
        if reply.error is not None:
            raise LinkError(reply.error)
        return reply


def find_adapter(workspace: Path, run: Run | None = None) -> Adapter:
    """The adapter that has `run`'s recording open; without `run`, the one started last."""
    fallback = None
    for adapter in _adapters(workspace):
        if run is None:
            return adapter
        if run.same_history(adapter.run):
            return Adapter(adapter.path, run)
        if adapter.run.recording == run.recording:
            fallback = fallback or Adapter(adapter.path, run)
    if fallback:
        return fallback
    if run is None:
        raise NoAdapter("No Backslice debugger is running in this workspace. Start one first.")
    raise NoAdapter(f"No debugger has this recording open. Start debugging {run.folder} first.")


def has_adapter(workspace: Path) -> bool:
    """Whether an adapter seems to be running. This asks none, and so never waits."""
    return bool(_sockets(workspace))


def _sockets(workspace: Path) -> list[Path]:
    """Newest first."""
    sockets = []
    with suppress(OSError):
        for path in (workspace / STATE_FOLDER / "link").glob("*.sock"):
            with suppress(OSError):
                sockets.append((path.lstat().st_mtime_ns, path))
    return [path for _, path in sorted(sockets, reverse=True)]


def _adapters(workspace: Path) -> Iterator[Adapter]:
    for path in _sockets(workspace):
        try:
            reply = _exchange(path, _Request(_VERSION), _PATIENCE)
        except ConnectionRefusedError:  # Its adapter was killed.
            with suppress(OSError):
                path.unlink()
        except (OSError, ValueError, msgspec.DecodeError):
            continue
        else:
            if reply.run:
                yield Adapter(path, reply.run)


def _history_name(run: Run) -> str:
    branch = "the original run" if run.branch is None else f"branch {run.branch}"
    return f"{branch} of process {run.process}"


def _exchange(path: Path, request: _Request, timeout: float | None) -> _Reply:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE)
        with _short_address(path) as address:
            connection.connect(address)
        _check_user(connection)
        _send(connection, request)
        connection.settimeout(timeout)
        return _receive(connection, _Reply)


@contextmanager
def _short_address(path: Path) -> Iterator[str]:
    """A socket's address holds 107 bytes, so its folder is named through a descriptor."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _check_user(connection: socket.socket) -> None:
    layout = struct.Struct("iII")
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size)
    if layout.unpack(peer)[1] != os.geteuid():
        raise PermissionError("the other end belongs to another user")


def _sendable(text: str) -> str:
    return text[:_MAX_OUTPUT].encode(errors="backslashreplace").decode()


def _send(connection: socket.socket, message: msgspec.Struct) -> None:
    connection.sendall(msgspec.json.encode(message) + b"\n", socket.MSG_NOSIGNAL)


def _receive(connection: socket.socket, kind: type[_M]) -> _M:
    with connection.makefile("rb") as stream:
        return msgspec.json.decode(stream.readline(_MAX_MESSAGE_BYTES), type=kind)
