"""Settings for an interpreter that runs nothing but Backslice."""

import gc


def collect_garbage_rarely() -> None:
    """Imports and large results make many objects and few cycles. At Python's usual pace, looking
    for those takes a sixth of a slice's time in Python.
    """
    gc.set_threshold(100_000, 10, 10)
