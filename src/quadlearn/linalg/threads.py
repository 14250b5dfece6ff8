"""The thread pool of a fit: blocks of rows run in parallel, each with one BLAS thread.

Sharing out whole blocks also shares the elementwise work between products, which BLAS's own
threads would leave to one core. The count is BLAS's, so `threadpool_limits` and `OMP_NUM_THREADS`
limit it. Results are added in the order of the blocks, whatever the count.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Under this many numbers, handing out a block takes as long as working on it.
_SHARED_NUMBERS = 2**20
# Past this many columns, eigenvalues outweigh the passes, and only BLAS can share those out.
_BLAS_COLUMNS = 1500
# Each thread holds a copy of its block, so this bounds the working memory.
_MOST_THREADS = 8

_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


@contextmanager
def threads_for(rows: int, columns: int, foreign: bool = False) -> Iterator[None]:
    """Use the threads that suit a table with this many numbers in a row.

    A `foreign` library has its own threads, and its current device may belong to the caller's.
    """
    if foreign or columns > _BLAS_COLUMNS:
        yield
        return
    with one_blas_thread() as threads:
        count = min(threads, _MOST_THREADS) if rows * columns >= _SHARED_NUMBERS else 1
        if count == 1:
            yield
            return
        with ThreadPoolExecutor(count) as executor:
            token = _pool.set((executor, count))
            try:
                yield
            finally:
                _pool.reset(token)


class _SharedLimit:
    """BLAS's limit is the whole process's, so the first fit sets it and the last restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._threads = Lock(), 0, 1

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Yields the number of threads that BLAS had, or 1 if another fit is using them."""
        with self._lock:
            if not self._users:
                blas = _blas()
                self._threads = max((each.num_threads for each in blas.lib_controllers), default=1)
                self._limit = blas.limit(limits=1)
            self._users += 1
            threads = self._threads if self._users == 1 else 1
        try:
            yield threads
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


one_blas_thread = _SharedLimit()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, on the threads of `threads_for`, with few results waiting at a time."""
    if (pool := _pool.get()) is None or len(items) < 2:
        yield from map(function, items)
        return
    executor, count = pool

    def alone(item: Item) -> Result:
        _pool.set(None)
        return function(item)

    waiting = deque[Future[Result]]()
    for item in items:
        # The context carries NumPy's error state.
        waiting.append(executor.submit(copy_context().run, alone, item))
        if len(waiting) > count:
            yield waiting.popleft().result()
    for _ in range(len(waiting)):
        yield waiting.popleft().result()


@cache
def _blas() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, as long as a small fit.
    return ThreadpoolController().select(user_api="blas")
