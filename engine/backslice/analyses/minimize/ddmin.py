"""Zeller and Hildebrandt's delta debugging, over single bytes."""

from itertools import pairwise

from backslice.analyses.minimize.tester import Tester


def chunks(size: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(size * index // count for index in range(count + 1)))


def ddmin(data: bytes, tester: Tester) -> bytes:
    """No one byte can be taken from the result."""
    count = 2
    while len(data) >= 2:
        count = min(count, len(data))
        parts = chunks(len(data), count)
        found = tester.first_failing(data[start:end] for start, end in parts)
        if found is not None:
            data, count = data[slice(*parts[found])], 2
            continue
        found = tester.first_failing(data[:start] + data[end:] for start, end in parts)
        if found is not None:
            data, count = data[: parts[found][0]] + data[parts[found][1] :], max(count - 1, 2)
        elif count == len(data):
            return data
        else:
            count *= 2
    return b"" if data and tester.first_failing([b""]) == 0 else data
