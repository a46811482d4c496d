"""What to record, and the tool's command line for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backslice.record.toolchain import Tool

MAX_THREADS = 2000
MAX_MAIN_STACK = 1 << 30
LINGER_SECONDS = 10.0


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    cwd: Path | None = None
    env: Mapping[str, str] | None = None
    """None to inherit, as with the three descriptors."""
    stdin: int | None = None
    stdout: int | None = None
    stderr: int | None = None
    skip: Sequence[str] = ()
    """Patterns for the names or paths of programs that may be started, but run unrecorded."""
    linger: float = LINGER_SECONDS
    """How long other processes may go on after the first has ended."""
    tool_options: Sequence[str] = ()
    on_warning: Callable[[str], None] | None = None
    """Is told at once, on another thread, of what the recording cannot follow."""


def recording_argv(tool: "Tool", launch: Launch, mode: str, stack_limit: int) -> list[str]:
    """All that comes before the program's own words."""
    # Every command imports this module, and most need neither of these.
    from backslice.format.manifest import FORMAT
    from backslice.record.channel import tool_argv

    stack = stack_limit if 0 <= stack_limit <= MAX_MAIN_STACK else MAX_MAIN_STACK
    return [
        *tool_argv(tool, mode, FORMAT),
        "--show-emwarns=yes",
        f"--max-threads={MAX_THREADS + 1}",
        f"--main-stacksize={stack}",
        "--fair-sched=yes",
        *launch.tool_options,
    ]
