"""Values that are computed on first use, however long the chain of values that they need.

Python's stack holds only a short chain. When one grows longer, the computations under way are
abandoned, and run again from the innermost outward, each now finding what it needs computed.
"""

import threading
from collections.abc import Callable
from types import TracebackType
from typing import Any, Generic, TypeVar

from backslice.errors import Cancelled
from backslice.script.errors import ScriptError

T_co = TypeVar("T_co", covariant=True)

_LONGEST_CHAIN = 48
"""Each link takes a few frames of ours and some of the script's, out of Python's 1000."""


class _Unwind(BaseException):
    """Not an `Exception`, so that a script's own handlers let it pass."""

    def __init__(self, chain: list["Lazy[Any]"]) -> None:
        self.chain = chain


class _Evaluation(threading.local):
    def __init__(self) -> None:
        self.chain: list[Lazy[Any]] = []
        self.waiting: set[Lazy[Any]] = set()
        self.failures: dict[Lazy[Any], tuple[Exception, TracebackType | None]] = {}
        """Kept until the outermost `force` ends, for those that wait to meet when run again."""


_evaluation = _Evaluation()


class Lazy(Generic[T_co]):
    """The result of `compute(*arguments)`, which runs when `force` is first called."""

    __slots__ = ("_compute", "_state")

    def __init__(self, compute: Callable[..., T_co], *arguments: object) -> None:
        self._compute: Callable[..., T_co] | None = compute
        self._state: Any = arguments
        """The arguments, and then the result."""

    def is_forced(self) -> bool:
        return self._compute is None

    def force(self) -> T_co:
        if self._compute is not None:
            if _evaluation.chain:
                self._run_nested()
            else:
                self._run_outermost()
        return self._state  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"Lazy({self._state!r})" if self.is_forced() else "Lazy(...)"

    def _run_nested(self) -> None:
        evaluation = _evaluation
        chain = evaluation.chain
        if self in evaluation.failures:
            error, traceback = evaluation.failures[self]
            raise error.with_traceback(traceback)
        if self in evaluation.waiting:
            raise ScriptError("A lazy value needs its own result.")
        if len(chain) >= _LONGEST_CHAIN:
            raise _Unwind([*chain, self])
        self._run(chain)

    def _run(self, chain: list["Lazy[Any]"]) -> None:
        assert self._compute is not None
        depth = len(chain)
        try:
            chain.append(self)
            self._state, self._compute = self._compute(*self._state), None
        finally:
            del chain[depth:]

    def _run_outermost(self) -> None:
        try:
            self._run(_evaluation.chain)
            return
        except _Unwind as unwind:
            pending = unwind.chain
        try:
            _run_all(pending)
        finally:
            _evaluation.waiting.clear()
            _evaluation.failures.clear()


def _run_all(pending: list[Lazy[Any]]) -> None:
    """Each of them waits for the next."""
    chain, waiting, failures = _evaluation.chain, _evaluation.waiting, _evaluation.failures
    waiting.update(pending)
    latest: tuple[Exception, TracebackType | None] | None = None
    while pending:
        value = pending[-1]
        try:
            if not value.is_forced():
                value._run(chain)
        except _Unwind as unwind:
            pending += unwind.chain[1:]
            waiting.update(unwind.chain)
            continue
        except Exception as error:
            if len(pending) == 1 or isinstance(error, Cancelled):
                raise
            if latest is None or latest[0] is not error:
                latest = (error, error.__traceback__)
            failures[value] = latest
        waiting.discard(pending.pop())


def ready(value: T_co) -> Lazy[T_co]:  # type: ignore[misc]
    """A lazy value that needs no computing."""
    made: Lazy[T_co] = Lazy.__new__(Lazy)
    made._compute, made._state = None, value
    return made
