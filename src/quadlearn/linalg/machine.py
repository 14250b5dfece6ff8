"""What this machine can afford: memory and threads."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """Bytes of memory in the machine or its container; 16 GB where the system does not say."""
    limit = 16e9
    with suppress(AttributeError, ValueError, OSError):
        limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            limit = min(limit, int(Path(path).read_text()))
    return limit


def blas_threads_for(rows: int, columns: int) -> AbstractContextManager[Any]:
    """One BLAS thread for a table whose products are too small to share out."""
    if columns >= 128 and rows * columns >= 2**21:
        return nullcontext()
    limiter: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limiter


@cache
def _controller() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, as long as a small fit.
    return ThreadpoolController()
