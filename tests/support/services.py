"""Records the services of tests/programs/reduce as they handle many requests, and then fail."""

import os
import socket

from backslice.record.recorder import Launch, Recorder

from tests.support import compile_program, record

_REQUESTS_PER_CLIENT = 100


def requests(count, unlock_at, detach_at):
    verbs = {unlock_at: "unlock", detach_at: "detach", count - 1: "audit"}
    return [f"{verbs.get(n, 'add')} {n}".ljust(15).encode() + b"\n" for n in range(count)]


def record_command_loop(lines, folder):
    program = compile_program("reduce/command_loop.c")
    return record(program, stdin=b"".join(lines), folder=folder).folder


def record_server(lines, folder, source="reduce/server.c"):
    folder.mkdir(exist_ok=True)
    program, recording = compile_program(source), folder / "recording"
    tap, sink = os.pipe()
    with (
        os.fdopen(tap) as announcement,
        Recorder(Launch([str(program.path)], stdout=sink), recording) as recorder,
    ):
        os.close(sink)
        port = int(announcement.readline())
        for first in range(0, len(lines), _REQUESTS_PER_CLIENT):
            with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
                for line in lines[first : first + _REQUESTS_PER_CLIENT]:
                    client.sendall(line)
                    client.recv(64)
        recorder.wait()
    return recording
