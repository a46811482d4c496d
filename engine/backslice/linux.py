"""Parts of Linux that Python lacks when it was built for an old glibc, as conda-forge's is."""

import ctypes
import os

F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW = 36, 37, 38
MADV_FREE = 8
MFD_CLOEXEC = 1
O_TMPFILE = 0o20200000
_SYS_MEMFD_CREATE = 319


def memory_file(name: str) -> int:
    """The descriptor of a new, unnamed file in memory, as from `memfd_create`."""
    libc = ctypes.CDLL(None, use_errno=True)
    number, flags = ctypes.c_long(_SYS_MEMFD_CREATE), ctypes.c_long(MFD_CLOEXEC)
    descriptor: int = libc.syscall(number, name.encode(), flags)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
