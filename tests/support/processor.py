"""For tests that need instructions which an older processor lacks."""

from pathlib import Path

import pytest

needs_avx2 = pytest.mark.skipif(
    not {"avx2", "fma", "bmi2"} <= set(Path("/proc/cpuinfo").read_text().split()),
    reason="the processor lacks AVX2",
)
