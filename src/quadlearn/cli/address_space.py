"""Running under `ulimit -v`, where a BLAS that cannot get its buffer may try again for ever."""

import os
import sys

_LEAST_MIB = 640


def prepare_for_limit() -> None:
    """Keep to one thread, and have BLAS take its buffers before the rows take the room."""
    if sys.platform == "win32" or "numpy" in sys.modules:
        return
    import resource

    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) == resource.RLIM_INFINITY:
        return
    if limit < _LEAST_MIB * 2**20:
        raise ValueError(
            f"ulimit -v allows {limit >> 20} MiB of memory, and the program needs {_LEAST_MIB} to "
            "start."
        )
    # Arrow's own allocator reserves far more addresses than it uses.
    os.environ.update(
        OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", ARROW_DEFAULT_MEMORY_POOL="system"
    )
    import numpy as np
    from scipy.linalg.blas import dgemm

    square = np.ones((300, 300))
    dgemm(1.0, square @ square, square)
