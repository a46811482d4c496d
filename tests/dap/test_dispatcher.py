"""The protocol layer on its own, with handlers that misbehave on purpose."""

import io
import json
import queue
import threading
import time

import pytest
from backslice.errors import Cancelled
from backslice_dap.protocol import framing
from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.dispatcher import Dispatcher, Lane, Route
from backslice_dap.protocol.worker import Worker
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dap_client import PATIENCE_SECONDS, frame


class Bench(io.RawIOBase):
    """A dispatcher, its worker and its output."""

    def __init__(self):
        self.interrupted = threading.Event()
        self.interrupt, self.clear_interrupt = self.interrupted.set, self.interrupted.clear
        self.messages = queue.Queue()
        self.routes = {}
        self.worker = Worker(self)
        self.connection = Connection(self)
        self.dispatcher = Dispatcher(
            self.connection, self.worker, lambda request: self.routes.get(request.command)
        )

    def write(self, data):
        self.messages.put(json.loads(data.partition(b"\r\n\r\n")[2]))

    def send(self, number, command):
        request = {"seq": number, "type": "request", "command": command}
        self.dispatcher.read_all(io.BytesIO(frame(request)))

    def next(self):
        message = self.messages.get(timeout=PATIENCE_SECONDS)
        if message["type"] == "event":
            return message["event"]
        return message["request_seq"], message.get("message", "ok")

    def work(self, request):
        self.connection.event("working")
        self.interrupted.wait()
        raise Cancelled

    def run(self, request):
        with self.worker.running(resumable=True):
            request.respond()
            while self.interrupted.wait() and self.worker.give_way():
                self.connection.event("resumed")
        self.connection.event("stopped")


@pytest.fixture
def bench():
    bench = Bench()
    bench.routes = {
        "work": Route(bench.work, Lane.STOPPED),
        "run": Route(bench.run, Lane.STOPPED),
        "look": Route(lambda request: None, Lane.STOPPED),
        "change": Route(lambda request: None, Lane.ANY_TIME),
        "crash": Route(lambda request: {}["key"], Lane.STOPPED),
    }
    thread = threading.Thread(target=bench.worker.serve, daemon=True)
    thread.start()
    yield bench
    bench.worker.close()
    thread.join(PATIENCE_SECONDS)
    assert not thread.is_alive()
    assert bench.messages.empty()


def test_a_crash_becomes_an_error_response(bench):
    bench.send(1, "crash")
    assert bench.next()[1].startswith("Internal error in Backslice (KeyError")
    bench.send(2, "look")
    assert bench.next() == (2, "ok")


def test_cancel_reaches_waiting_and_working_requests_but_no_others(bench):
    for number, command in enumerate(["work", "look", "look"], 1):
        bench.send(number, command)
    assert bench.next() == "working"
    bench.worker.cancel(lambda job: job.owes_answer_to(2))
    assert bench.next() == (2, "cancelled")
    bench.worker.cancel(lambda job: job.owes_answer_to(1))
    assert [bench.next(), bench.next()] == [(1, "cancelled"), (3, "ok")]


def test_a_request_counts_as_answered_as_soon_as_the_client_can_tell(bench):
    write = bench.write
    bench.write = lambda data: (write(data), time.sleep(0.05))
    bench.send(1, "run")
    assert bench.next() == (1, "ok")
    assert not bench.worker.owes_answers
    bench.worker.pause()
    assert bench.next() == "stopped"


def test_a_motion_refuses_queries_and_gives_way_to_changes(bench):
    bench.send(1, "run")
    assert bench.next() == (1, "ok")
    bench.send(2, "look")
    assert bench.next() == (2, "notStopped")
    bench.send(3, "change")
    assert [bench.next(), bench.next()] == [(3, "ok"), "resumed"]
    bench.worker.pause()
    assert bench.next() == "stopped"


def test_a_pause_that_overtakes_its_motion_is_not_lost(bench):
    bench.send(1, "work")
    bench.send(2, "run")
    assert bench.next() == "working"
    bench.worker.pause()
    bench.worker.cancel(lambda job: job.owes_answer_to(1))
    assert [bench.next() for _ in range(3)] == [(1, "cancelled"), (2, "ok"), "stopped"]


def test_closing_answers_every_request(bench):
    bench.send(1, "work")
    bench.send(2, "look")
    assert bench.next() == "working"
    bench.worker.close()
    bench.send(3, "look")
    assert {bench.next() for _ in range(3)} == {(number, "cancelled") for number in (1, 2, 3)}


@given(
    st.dictionaries(st.text(), st.text(st.characters(exclude_categories=["Cs"])) | st.integers())
)
def test_a_message_survives_framing(message):
    stream = io.BytesIO(framing.encode(message) * 2)
    assert [framing.read_message(stream) for _ in range(3)] == [message, message, None]


def test_a_file_name_that_is_not_utf8_survives_framing():
    message = {"path": b"caf\xe9.c".decode(errors="surrogateescape")}
    assert framing.read_message(io.BytesIO(framing.encode(message))) == message


@given(st.binary() | st.binary().map(frame))
def test_any_bytes_are_a_message_or_a_named_error(data):
    try:
        assert isinstance(framing.read_message(io.BytesIO(data)), dict | None)
    except (framing.MalformedMessage, framing.BrokenStream) as error:
        assert str(error)
