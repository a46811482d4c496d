"""Loads libstdc++'s pretty-printers from this machine, never from a recording."""

from __future__ import annotations

import importlib
import sys
import warnings
from pathlib import Path

import gdb


def load() -> None:
    prefixes = [Path("/usr"), Path(gdb.PYTHONDIR).parent.parent.parent]
    for prefix in prefixes:
        for package in sorted(prefix.glob("share/gcc*/python/libstdcxx"), reverse=True):
            sys.path.append(str(package.parent))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # gdb's Python may be newer than they are
                importlib.import_module("libstdcxx.v6").register_libstdcxx_printers(None)
            return
