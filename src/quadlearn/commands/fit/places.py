"""Where the blocks of a large file are worked on and kept: a local disk, or a Dask cluster."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from operator import itemgetter
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from quadlearn.commands.fit.blocks import BlockPlan, Counts
from quadlearn.io.batches import Batch
from quadlearn.io.limits import GIB

Result = TypeVar("Result")
CONNECT_SECONDS = 10
logger = logging.getLogger("quadlearn")


class Place(Protocol):
    def map(self, function: Callable[[range], Result], blocks: Sequence[range]) -> list[Result]:
        """Bring back a small result for each block."""

    def keep(
        self, plan: BlockPlan, blocks: Sequence[range], width: int
    ) -> tuple[Batch, list[Counts]]:
        """Encode the training rows, and leave them where an estimator can pass over them."""


@dataclass(frozen=True)
class Disk:
    folder: Path

    def map(self, function: Callable[[range], Result], blocks: Sequence[range]) -> list[Result]:
        return [function(rows) for rows in _logged(blocks, "Reading")]

    def keep(
        self, plan: BlockPlan, blocks: Sequence[range], width: int
    ) -> tuple[Batch, list[Counts]]:
        size = blocks[-1].stop * (1 - plan.test_size) * width * np.dtype(plan.dtype).itemsize
        if size > (free := shutil.disk_usage(self.folder).free):
            raise ValueError(
                f"The encoded rows need {size / GIB:,.1f} GiB in {self.folder.parent}, which has "
                f"{free / GIB:,.1f} GiB free. Set TMPDIR to a larger disk."
            )
        # Each call has a file of its own: an earlier one may still be mapped.
        path = Path(tempfile.mkdtemp(dir=self.folder)) / "rows"
        rest, counts = [], []
        with path.open("wb") as spool:
            for rows in _logged(blocks, "Encoding"):
                encoded, count = plan.encode(rows)
                encoded.X.tofile(spool)
                rest.append(replace(encoded, X=None))
                counts.append(count)
        whole = Batch.joined(rest)
        X = np.memmap(path, dtype=plan.dtype, mode="r", shape=(len(whole.y), width))
        return replace(whole, X=X), counts


@dataclass(frozen=True)
class Cluster:
    """Workers read the file themselves. Dask can remake a lost worker's blocks from it."""

    client: Any

    def map(self, function: Callable[[range], Result], blocks: Sequence[range]) -> list[Result]:
        return list(self.client.gather(self.client.map(function, blocks, pure=False)))

    def keep(
        self, plan: BlockPlan, blocks: Sequence[range], width: int
    ) -> tuple[Batch, list[Counts]]:
        dask, arrays = import_module("dask"), import_module("dask.array")
        encoded = self.client.map(plan.encode, blocks, pure=False)
        counts = self.client.gather(self.client.map(itemgetter(1), encoded))

        def stacked(part: str, shape: tuple[int, ...], dtype: Any) -> Any:
            chunks = [
                arrays.from_delayed(dask.delayed(_part)(future, part), (n, *shape), dtype)
                for future, count in zip(encoded, counts, strict=True)
                if (n := count.training)
            ]
            return arrays.concatenate(chunks)

        X = stacked("X", (width,), plan.dtype)
        y = stacked("y", (), float if plan.classes is None else plan.classes.dtype)
        weights = plan.origin.weight and stacked("weights", (), float)
        offsets = plan.origin.offset and stacked("offsets", (), float)
        exposures = plan.origin.exposure and stacked("exposures", (), float)
        return Batch(X, y, weights, offsets, exposures=exposures), counts


def _part(block: tuple[Batch, Counts], name: str) -> Any:
    return getattr(block[0], name)


def _logged(blocks: Sequence[range], doing: str) -> Iterator[range]:
    for rows in blocks:
        logger.info("%s row %s of %s", doing, f"{rows.start + 1:,}", f"{blocks[-1].stop:,}")
        yield rows


@contextmanager
def open_place(scheduler: str | None) -> Iterator[Place]:
    """A temporary folder, or a connection to the Dask scheduler at that address."""
    if scheduler is None:
        with tempfile.TemporaryDirectory(prefix="quadlearn-", ignore_cleanup_errors=True) as folder:
            yield Disk(Path(folder))
        return
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise ImportError('A cluster needs the dask extra: pip install ".[dask]"') from error
    with distributed.Client(scheduler, timeout=CONNECT_SECONDS) as client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise ValueError(f"The scheduler at {scheduler} has no workers.") from error
        yield Cluster(client)
