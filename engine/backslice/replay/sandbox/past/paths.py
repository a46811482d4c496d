"""Where system calls have their paths and flags."""

import os
import posixpath
from collections.abc import Callable

from backslice.replay.sandbox.past.calls import AT_FDCWD, Arguments, as_int

_PLAIN = (
    *("open", "creat", "stat", "lstat", "access", "unlink", "rmdir", "mkdir", "rename", "link"),
    *("chdir", "truncate", "readlink", "chmod", "chown", "lchown", "utime", "utimes", "statfs"),
    *("getxattr", "lgetxattr", "symlink"),
)
_RELATIVE = (
    *("openat", "newfstatat", "statx", "faccessat", "faccessat2", "unlinkat", "mkdirat"),
    *("renameat", "renameat2", "linkat", "readlinkat", "fchmodat", "fchownat", "utimensat"),
)
PATH_ARGUMENT = {**dict.fromkeys(_PLAIN, 0), **dict.fromkeys(_RELATIVE, 1)}

STATUS_SIZE = 144

Directories = Callable[[int], str]
"""The path of a descriptor, or for AT_FDCWD the working directory."""


def absolute(directory: str, name: str) -> str:
    return "/" + posixpath.normpath(posixpath.join(directory, name)).lstrip("/")


def path_of(call: Arguments, directories: Directories, second: bool = False) -> str | None:
    """None if the call names no path, and so acts on its descriptor."""
    relative = PATH_ARGUMENT[call.name]
    index = relative + second * (relative + 1)
    name = call.string(call.args[index]) if call.args[index] else ""
    if not name:
        return None
    base = as_int(call.args[index - 1]) if relative else AT_FDCWD
    return absolute("/" if name.startswith("/") else directories(base), name)


def after_path(call: Arguments) -> tuple[int, ...]:
    """The arguments that follow the path."""
    return call.args[PATH_ARGUMENT[call.name] + 1 :]


def open_flags(call: Arguments) -> int:
    if call.name == "creat":
        return os.O_CREAT | os.O_WRONLY | os.O_TRUNC
    return as_int(after_path(call)[0])
