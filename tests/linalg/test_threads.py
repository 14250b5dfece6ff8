import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from quadlearn import QuadraticClassifier
from quadlearn.linalg.threads import _blas, parallel_map, threads_for


def blas_threads():
    """The most of any loaded BLAS. Some packages bring one that has no threads."""
    counts = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    return max(counts, default=1)


@pytest.fixture
def two_threads():
    with threadpool_limits(2):
        if blas_threads() != 2:
            pytest.skip("This BLAS has no thread count to set.")
        yield


def test_blocks_leave_the_callers_thread_only_for_large_tables(two_threads):
    def threads_used(rows):
        with threads_for(rows, 100):
            assert blas_threads() == 1
            return set(parallel_map(lambda _: threading.get_ident(), range(8)))

    assert threads_used(100) == {threading.get_ident()}
    assert threading.get_ident() not in threads_used(10**6)
    assert blas_threads() == 2


def test_order_errors_and_nesting(two_threads):
    with threads_for(10**6, 100):
        nested = parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(9))
        assert list(nested) == [n * (n - 1) // 2 for n in range(9)]
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            list(parallel_map(np.log, [1.0, 0.0]))


def test_the_count_does_not_change_the_model(two_threads):
    X = np.random.default_rng(0).normal(size=(40_000, 30))
    y = X[:, 0] * X[:, 1] > X[:, 2]
    shared = QuadraticClassifier(tol=1e-2).fit(X, y)
    with threadpool_limits(1):
        alone = QuadraticClassifier(tol=1e-2).fit(X, y)
    np.testing.assert_allclose(shared.components_, alone.components_, atol=1e-9)


def test_overlapping_fits_leave_blas_as_it_was():
    def counts():
        return [each.num_threads for each in _blas().lib_controllers]

    with threadpool_limits(2, "blas"):
        before, first, second = counts(), threads_for(1, 1), threads_for(1, 1)
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert max(counts()) == 1
        second.__exit__(None, None, None)
        assert (counts(), max(before)) == (before, 2)
