"""Usage: fuzz_framing FIRST_SEED END_SEED. Feeds damaged streams to the adapter's dispatcher."""

import io
import json
import sys

from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.dispatcher import Dispatcher, Lane, Route
from backslice_dap.protocol.framing import MAX_BODY, read_message

from tests.real.fuzzing import damage_bytes, damage_document, run_cases
from tests.support.dap_client import frame

_LENGTHS = ["-1", "0", "1e3", "0x10", "٣", "9" * 1000, " ", str(MAX_BODY), str(MAX_BODY + 1)]
_VALUES = [b"NaN", b"1e999", b"9" * 5000, b"[" * 5000, b'"\\ud800"', b'"\xff"']


def damaged_message(chance):
    message = {"seq": 1, "type": chance.choice(["request", "response"]), "command": "threads"}
    message |= {"request_seq": 1, "arguments": {"names": ["é"]}}
    body = json.dumps(message).encode()
    match chance.randrange(5):
        case 0:
            return damage_bytes(frame(body), chance)
        case 1:
            return frame(damage_bytes(body, chance))
        case 2:
            return f"Content-Length: {chance.choice(_LENGTHS)}\r\n\r\n".encode() + body
        case 3:
            return frame(body.replace(chance.choice([b"1", b'"threads"']), chance.choice(_VALUES)))
    return frame(json.dumps(damage_document(message, chance)).encode())


def case(chance):
    sent = io.BytesIO()
    connection = Connection(sent)
    connection.ask("runInTerminal", {})
    route = Route(lambda request: {"count": len(request.arguments)}, Lane.READER)
    stream = io.BytesIO(b"".join(damaged_message(chance) for _ in range(chance.randrange(1, 4))))
    try:
        Dispatcher(connection, None, lambda _: route).read_all(stream)
    finally:
        sent.seek(0)
        try:
            while read_message(sent):
                pass
        except Exception as error:
            raise AssertionError("the answer is itself malformed") from error


if __name__ == "__main__":
    run_cases(case, range(*map(int, sys.argv[1:])))
