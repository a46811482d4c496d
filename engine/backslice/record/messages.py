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


def warnings_in(text: str) -> list[str]:
    """The parts that mean that the program ran otherwise than it would have by itself."""
    numbers = dict.fromkeys(re.findall(r"unhandled amd64-linux syscall: (\d+)", text))
    warnings = [
        f"Valgrind does not support system call {number}, so it failed with ENOSYS. If the "
        "program needs it, use a newer Valgrind."
        for number in numbers
    ]
    if "refused io_uring" in text:
        warnings.append(
            "io_uring cannot be recorded, so the program was told that the kernel has none "
            "(ENOSYS). If it has no fallback, make it use epoll or plain reads."
        )
    return warnings
