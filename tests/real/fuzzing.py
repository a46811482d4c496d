"""What the fuzzers share. Each is a program that takes seeds, and runs under caps.

A case may succeed, or be refused with a `BacksliceError`. Anything else is a fault.
"""

import random
import resource
import signal
import subprocess
import sys
import traceback
from collections import Counter

from backslice.errors import BacksliceError

from tests.support.cache import ROOT

MEMORY_CAP = 1 << 30
CPU_SECONDS_FOR_A_CASE = 5
NUMBERS = [0, 1, 2, 255, 4096, 2**31 - 1, 2**31, 2**32 - 1, 2**47, 2**62 - 1, 2**63, 2**64 - 1]
VALUES = [*NUMBERS, -1, 10**30, 1.5, True, None, "", "..", "/", "a\0", "\ud800", "x" * 5000, [], {}]


def damage_bytes(data, chance):
    data, at = bytearray(data), chance.randrange(len(data) + 1)
    match chance.randrange(6):
        case 0:
            del data[at:]
        case 1:
            del data[at : at + chance.randrange(1, 40)]
        case 2:
            data[at:at] = chance.choice([chance.randbytes(9), data[max(at - 40, 0) : at]])
        case 3:
            data[at : at + 1] = chance.randbytes(1)
        case _:
            size = chance.choice([4, 8])
            at -= at % size
            data[at : at + size] = chance.choice(NUMBERS).to_bytes(8, "little")[:size]
    return bytes(data)


def damage_document(document, chance):
    """Replaces, removes or repeats one value, at any depth."""
    slots = list(_slots(document))
    parent, key = chance.choice(slots)
    other_parent, other_key = chance.choice(slots)
    other = other_parent[other_key]
    if chance.random() < 0.15:
        del parent[key]
    elif isinstance(parent, list) and chance.random() < 0.3:
        parent.append(parent[key])
    elif not isinstance(other, dict | list) and chance.random() < 0.3:
        parent[key] = other
    else:
        parent[key] = chance.choice(VALUES)
    return document


def _slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def _too_slow(*_):
    raise SystemError("this case takes too long")


def run_cases(case, seeds):
    """Prints how many cases were accepted and refused, and each fault with its seed."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    signal.signal(signal.SIGPROF, _too_slow)
    outcomes = Counter()
    for seed in seeds:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_FOR_A_CASE)
        try:
            case(random.Random(seed))
            outcomes["accepted"] += 1
        except BacksliceError:
            outcomes["refused"] += 1
        except Exception:
            print(f"Seed {seed}: {traceback.format_exc(limit=-3)}", file=sys.stderr)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(outcomes["accepted"], outcomes["refused"])


def fuzz(module, *arguments):
    command = [sys.executable, "-m", f"tests.real.{module}", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    accepted, refused = map(int, done.stdout.split())
    assert accepted, "no case got past the first checks"
    assert refused, "no case did any harm"
