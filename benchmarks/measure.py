"""Measuring time and memory."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

_MOST_REPEATS = 15


def timed(
    work: Callable[[], Any], budget: float = 3.0, clock=time.perf_counter
) -> tuple[float, Any]:
    """The median seconds of as many runs as fit in `budget`, and the last result."""
    times = []
    for _ in range(_MOST_REPEATS):
        started = clock()
        result = work()
        times.append(clock() - started)
        if sum(times) > budget:
            break
    return float(np.median(times)), result


def traced(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """The seconds of one run, the peak megabytes that it allocated, and its result.

    The count covers NumPy's and SciPy's arrays, but neither the input nor BLAS's own buffers.
    """
    tracemalloc.start()
    try:
        seconds, result = timed(work, budget=0)
        return seconds, tracemalloc.get_traced_memory()[1] / 1e6, result
    finally:
        tracemalloc.stop()
