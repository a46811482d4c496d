"""What Valgrind had to say, from the file that we give it as its log."""

import os
import re

_MOST = 1 << 20


def read_messages(descriptor: int) -> str:
    text = os.pread(descriptor, _MOST, 0).decode(errors="replace")
    return re.sub(r"(?m)^(==|--|\*\*)\d+\1 ?", "", text).strip()


def last_words(descriptor: int) -> str:
    """Why Valgrind gave up, without the stack traces that follow."""
    text = re.split(r"host stacktrace|sched status", read_messages(descriptor))[0]
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return " ".join(lines[-4:])[-600:]
