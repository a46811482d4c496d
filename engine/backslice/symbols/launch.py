"""Starting a gdb that trusts nothing in a recording and cannot outlive us."""

import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from backslice.errors import SetupError
from backslice.symbols.sysroot import Sysroot

NO_PYTHON = (
    "Backslice needs gdb 12 or later with Python support, and `{gdb}` is not one: "
    "install the full `gdb` package, not `gdb-minimal`."
)
_INSIDE = Path(__file__).with_name("inside")


def find_gdb() -> str:
    path = shutil.which("gdb")
    if path is None:
        raise SetupError(
            "gdb is not on PATH: install it (`sudo apt-get install gdb` on Debian and Ubuntu)."
        )
    return os.path.abspath(path)  # noqa: PTH100 - wrappers go by the name that they are run as


def early_commands(sysroot: Sysroot) -> list[str]:
    """What gdb must be told before it opens a file. The last loads the package `inside`."""
    return [
        "set auto-load off",
        "set debuginfod enabled off",
        f"set sysroot {sysroot.root}",
        f"set debug-file-directory {sysroot.debug}",
        "set remotetimeout 3600",
        # The stub answers at once, so the cost is per request, not per byte.
        "set dcache line-size 1024",
        "set may-call-functions off",
        "python import importlib.util as u, sys; "
        f"s = u.spec_from_file_location('backslice', {str(_INSIDE / '__init__.py')!a}); "
        "sys.modules[s.name] = u.module_from_spec(s); s.loader.exec_module(sys.modules[s.name]); "
        "del u, s",
    ]


class GdbChild:
    """A gdb process, which gets `last_signal` from the kernel if we die, however busy it is."""

    def __init__(
        self,
        commands: list[str],
        arguments: list[str],
        last_signal: signal.Signals,
        environment: dict[str, str],
        **options: Any,
    ) -> None:
        self.path = find_gdb()
        argv = [self.path, "-q", "-nx", *(word for line in commands for word in ("-iex", line))]
        # gdb has a Python of its own, which the settings for ours would mislead.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONHOME", "PYTHONPATH", "DEBUGINFOD_URLS")
        }
        # A parent-death signal would also come when just the thread that started gdb ends.
        watched, self._lifeline = os.pipe()
        try:
            self.process: subprocess.Popen[bytes] = subprocess.Popen(
                argv + arguments, env=inherited | environment, pass_fds=[watched], **options
            )
            fcntl.fcntl(watched, fcntl.F_SETOWN, self.process.pid)
            fcntl.fcntl(watched, fcntl.F_SETSIG, last_signal)
            fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)
        except OSError as error:
            os.close(self._lifeline)
            raise SetupError(f"Cannot run {self.path}: {error.strerror}. Reinstall gdb.") from error
        finally:
            os.close(watched)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in (self.process.stdin, self.process.stdout):
            if stream:
                stream.close()
        os.close(self._lifeline)
