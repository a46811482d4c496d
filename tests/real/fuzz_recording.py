"""Usage: fuzz_recording read|replay RECORDING FIRST_SEED END_SEED. It changes the folder.

Most damage gets new checksums, since those would otherwise be all that is tested.
"""

import json
import struct
import sys
import zlib
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from backslice.commands.views.recordings import collect_warnings, describe_ending
from backslice.format.chunks import Frontier, encode_chunk, read_chunks
from backslice.format.events import parse_events
from backslice.format.layout import C
from backslice.format.manifest import MANIFEST, load_manifest
from backslice.format.recording import Recording
from backslice.format.saved_sources import saved_debug_file, saved_source, saved_sources
from backslice.replay.timeline.verify import verify

from tests.real.fuzzing import NUMBERS, damage_bytes, damage_document, run_cases

_CHUNK_PREFIX, _CHUNK_HEADER = 8, 56


def sealed(manifest):
    manifest.pop("crc32", None)
    checksum = zlib.crc32(json.dumps(manifest, sort_keys=True).encode())
    return json.dumps({**manifest, "crc32": checksum}).encode()


def any_file(folder, chance):
    file = chance.choice(sorted(each for each in folder.rglob("*") if each.is_file()))
    return {file: damage_bytes(file.read_bytes(), chance)}


def manifest(folder, chance):
    file = folder / MANIFEST
    return {file: sealed(damage_document(json.loads(file.read_bytes()), chance))}


def source_index(folder, chance):
    file = folder / "sources" / "index.json"
    return {file: json.dumps(damage_document(json.loads(file.read_bytes()), chance)).encode()}


def chunk_header(folder, chance):
    log = chance.choice(sorted(folder.glob("*.log")))
    data, ends = log.read_bytes(), [0, *(chunk.end_offset for chunk in read_chunks(log))]
    index = chance.randrange(len(ends) - 1)
    start, end = ends[index] + _CHUNK_PREFIX, ends[index + 1]
    header = damage_bytes(data[start : start + _CHUNK_HEADER], chance)
    body = header + data[start + _CHUNK_HEADER : end]
    return _with_log(
        log, data[: start - 4] + struct.pack("<I", zlib.crc32(body)) + body + data[end:]
    )


def one_record(stream, folder, chance):
    log = chance.choice(sorted(folder.glob("*.log")))
    chunks = list(read_chunks(log))
    streams = [b"".join(chunk.stream(each) for chunk in chunks) for each in range(3)]
    records = list(parse_events(streams[stream]))
    if not records:
        return {}
    index = chance.randrange(len(records))
    record = records[index]
    fields, rest = record.payload[:64], record.payload[64:]
    changes = [
        {"clock": chance.choice([*NUMBERS, record.clock + 1])},
        {"kind": chance.randrange(40)},
        {"thread": chance.choice(NUMBERS) % 2**24},
        *[{"payload": damage_bytes(fields, chance) + rest}] * 4,
    ]
    records[index : index + 1] = [record._replace(**chance.choice(changes))] * chance.choice(
        [0, 1, 1, 1, 1, 2]
    )
    before, streams[stream] = streams[stream], b"".join(each.encode() for each in records)
    clock, sizes = chunks[-1].frontier.clock, list(chunks[-1].frontier.sizes)
    sizes[stream] += len(streams[stream]) - len(before)
    return _with_log(log, encode_chunk(Frontier(clock, tuple(sizes)), streams))


def _with_log(log, data):
    file = log.with_name(MANIFEST)
    document = json.loads(file.read_bytes())
    for process in document["processes"]:
        for segment in process["segments"]:
            if segment["log"] == log.name:
                segment["ending"]["log_size"] = len(data)
    return {log: data, file: sealed(document)}


@contextmanager
def changed(contents):
    originals = {file: file.read_bytes() for file in contents}
    try:
        for file, data in contents.items():
            file.write_bytes(data)
        yield
    finally:
        for file, data in originals.items():
            file.write_bytes(data)


def each_process(folder):
    for process in [None, *load_manifest(folder).segments()]:
        with Recording.open(folder, process) as recording:
            yield recording


def read(folder, chance):
    damages = [any_file, manifest, manifest, source_index, chunk_header]
    damages += [partial(one_record, stream) for stream in (C.STREAM_NOTES, C.STREAM_OUTPUT)]
    with changed(chance.choice(damages)(folder, chance)):
        for recording in each_process(folder):
            describe_ending(recording)
            collect_warnings(recording)
            recording.threads_at(recording.end)
            recording.signals()
            recording.output()
            for module in recording.modules():
                saved_debug_file(folder, module)
            for source in saved_sources(folder):
                saved_source(folder, source.path)
        list(Recording.open(folder).events())


def replay(folder, chance):
    damage = chance.choice([chunk_header, *[partial(one_record, C.STREAM_EVENTS)] * 5])
    with changed(damage(folder, chance)), Recording.open(folder) as recording:
        verify(recording)


if __name__ == "__main__":
    name, folder, first, end = sys.argv[1:]
    case = {"read": read, "replay": replay}[name]
    run_cases(partial(case, Path(folder)), range(int(first), int(end)))
