"""The programs with a rare bug, for the tests and the benchmark."""

import signal
from dataclasses import dataclass

from tests.support import Program, compile_program

MOST_RUNS = 50


@dataclass(frozen=True)
class Bug:
    file: str
    signal: signal.Signals
    culprit: str | None = None
    """Marks a line that another thread than the failing one ran, and the failure depends on."""

    @property
    def name(self) -> str:
        return self.file.partition(".")[0]

    def build(self, *flags: str) -> Program:
        return compile_program(f"concurrency/{self.file}", flags=flags)

    def build_twin(self) -> Program:
        return self.build("-DFIXED")


LOST_UPDATE = Bug("lost_update.c", signal.SIGABRT, "cheque")
LOCK_ORDER = Bug("lock_order.c", signal.SIGKILL)
BUGS = [
    LOST_UPDATE,
    Bug("atomicity_violation.c", signal.SIGSEGV, "clear"),
    Bug("order_violation.c", signal.SIGSEGV, "close"),
    LOCK_ORDER,
    Bug("early_teardown.c", signal.SIGSEGV),
    Bug("split_section.c", signal.SIGABRT),
    Bug("checked_pop.cpp", signal.SIGABRT),
    Bug("sleepy_start.c", signal.SIGSEGV),
]
