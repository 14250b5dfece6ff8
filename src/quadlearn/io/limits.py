"""Size limits for input tables, which stop a damaged or huge file before it exhausts memory."""

from quadlearn.io.wording import worded
from quadlearn.linalg.machine import memory_limit

GIB = 2**30
MAX_COLUMNS = 100_000
MAX_FEATURES = 100_000
MAX_SPARSE_INDEX = 100_000_000
MAX_CLASSES = 1_000
MAX_LINE_CHARACTERS = 2**24
MAX_UNPACKED_BYTES = 256 * GIB
MAX_WORKBOOK_BYTES = 2 * GIB
MAX_SHEET_CELLS = 100_000_000
# Deflate reaches about 1,030 on one repeated byte; real tables stay well under 100.
MAX_COMPRESSION_RATIO = 500
RATIO_APPLIES_FROM = 2**25


def require_memory(size: float, job: str) -> None:
    """Refuse a `job` that would need `size` bytes at once, if there are not that many."""
    if size > 2**27 and size > (memory := memory_limit()):
        raise ValueError(
            f"{job} needs about {size / GIB:,.1f} GiB of memory, and there are {memory / GIB:,.1f} "
            f"GiB. Use fewer rows or columns, or {worded('fit --out-of-core', 'fit_out_of_core')}."
        )


def check_column_count(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise ValueError(f"{name} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_unpacked_size(name: str, packed: int, unpacked: int, limit: int) -> None:
    """Refuse compressed data that unpacks past `limit`, or to an implausible multiple."""
    if unpacked > limit:
        raise ValueError(f"{name} unpacks to more than the limit of {limit / GIB:g} GiB.")
    if unpacked > max(RATIO_APPLIES_FROM, MAX_COMPRESSION_RATIO * packed):
        raise ValueError(
            f"{name} unpacks to over {MAX_COMPRESSION_RATIO} times its size, which is the limit. "
            "If it is what you expect, store it without compression."
        )
