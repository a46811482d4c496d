"""Trials at the processor's own speed, with a rough model of the kernel. They only sort out what
is worth a trial in the sandbox."""

from backslice.replay.sandbox.sieve.inputs import OtherInputs
from backslice.replay.sandbox.sieve.pool import Sieve

__all__ = ["OtherInputs", "Sieve"]
