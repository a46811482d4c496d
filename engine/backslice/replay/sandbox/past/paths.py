"""Where system calls have their paths and flags."""

import os
import posixpath
from typing import NamedTuple

from backslice.replay.sandbox.past.calls import AT_FDCWD, Arguments, as_int

NO_FOLLOW, REMOVE_DIRECTORY, FOLLOW, EMPTY_PATH = 0x100, 0x200, 0x400, 0x1000
NO_REPLACE, EXCHANGE = 1, 2


class _Form(NamedTuple):
    operation: str
    is_relative: bool = False
    """A directory's descriptor comes before each path."""
    flags_at: int | None = None
    flags: int = 0


FORMS = {
    **{
        name: _Form(name)
        for name in (
            *("open", "stat", "access", "readlink", "unlink", "mkdir", "mknod", "rename", "link"),
            *("symlink", "chdir", "truncate", "chmod", "chown", "utime", "statfs", "getxattr"),
        )
    },
    **{
        f"{name}at": _Form(name, True)
        for name in ("open", "readlink", "mkdir", "mknod", "rename", "symlink")
    },
    "openat2": _Form("open", True),
    "creat": _Form("open"),
    "utimes": _Form("utime"),
    "lstat": _Form("stat", flags=NO_FOLLOW),
    "lchown": _Form("chown", flags=NO_FOLLOW),
    "lgetxattr": _Form("getxattr", flags=NO_FOLLOW),
    "rmdir": _Form("unlink", flags=REMOVE_DIRECTORY),
    "newfstatat": _Form("stat", True, 3),
    "statx": _Form("stat", True, 2),
    "faccessat": _Form("access", True),
    "faccessat2": _Form("access", True, 3),
    "unlinkat": _Form("unlink", True, 2),
    "renameat2": _Form("rename", True, 4),
    "linkat": _Form("link", True, 4),
    "fchmodat": _Form("chmod", True),
    "fchownat": _Form("chown", True, 4),
    "utimensat": _Form("utime", True, 3),
}
"""The calls that take a path. Most operations have several."""


class PathCall(NamedTuple):
    """Such a call, in the same form whichever of its variants it is."""

    operation: str
    paths: tuple[tuple[int, str], ...]
    """Each with the descriptor that it starts from."""
    rest: tuple[int, ...]
    """The arguments that follow the paths. To open: the mode, and `openat2`'s restrictions."""
    flags: int
    target: str
    """Of a new symbolic link."""

    @property
    def follows(self) -> bool:
        """Whether it acts on what a link leads to, rather than on the link."""
        if self.operation == "open":
            is_exclusive = self.flags & os.O_CREAT and self.flags & os.O_EXCL
            return not (self.flags & os.O_NOFOLLOW or is_exclusive)
        if self.operation in ("readlink", "unlink", "mkdir", "mknod", "rename", "symlink"):
            return False
        return bool(self.flags & FOLLOW if self.operation == "link" else ~self.flags & NO_FOLLOW)


def path_call(call: Arguments) -> PathCall:
    operation, is_relative, flags_at, flags = FORMS[call.name]
    args, target, paths = call.args, "", []
    if flags_at is not None:
        flags = as_int(args[flags_at])
    if operation == "symlink":
        target, args = call.string(args[0]), args[1:]
    for _ in range(2 if operation in ("rename", "link") else 1):
        base, address = as_int(args[0]) if is_relative else AT_FDCWD, args[is_relative]
        if not address and (call.name == "utimensat" or flags & EMPTY_PATH):
            paths.append((base, ""))
            flags |= EMPTY_PATH
        else:
            paths.append((base, call.string(address)))
        args = args[1 + is_relative :]
    if call.name == "creat":
        flags, args = os.O_CREAT | os.O_WRONLY | os.O_TRUNC, (args[0], 0)
    elif operation == "open":
        how = call.unpack("<3Q", args[0]) if call.name == "openat2" else (*args[:2], 0)
        flags, args = as_int(how[0]), how[1:]
        if flags & os.O_PATH:
            flags &= os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW | os.O_CLOEXEC
    return PathCall(operation, tuple(paths), args, flags, target)


def absolute(directory: str, name: str) -> str:
    return "/" + posixpath.normpath(posixpath.join(directory, name)).lstrip("/")
