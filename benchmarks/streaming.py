"""Time and peak memory of `quadlearn fit --out-of-core` on a planted Parquet file. Linux only."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.results_table import write_table

FEATURES = 100
ROW_GROUP = 500_000


def write_planted(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(FEATURES, 4)))[0].T.astype(np.float32)
    schema = pa.schema([*((f"x{j}", pa.float32()) for j in range(FEATURES)), ("y", pa.string())])
    with pq.ParquetWriter(path, schema, use_dictionary=["y"]) as writer:
        for start in range(0, rows, ROW_GROUP):
            X = rng.standard_normal((FEATURES, min(ROW_GROUP, rows - start)), dtype=np.float32)
            score = [1, 1, -1, -1] @ (directions @ X) ** 2 + 0.3 * rng.normal(size=X.shape[1])
            writer.write_table(pa.table([*X, np.where(score > 0, "above", "below")], schema=schema))


def measure(path: Path) -> dict:
    """Working memory leaves out mapped file pages, which the system can drop at any time."""
    command = [
        sys.executable,
        "-m",
        "quadlearn",
        "fit",
        path,
        "--target=y",
        "--out-of-core",
        "--no-curves",
    ]
    working = resident = 0
    with psutil.Popen([*command, "--json"], stdout=subprocess.PIPE) as process:
        for _ in range(10**6):
            memory = process.memory_info()
            working, resident = max(working, memory.rss - memory.shared), max(resident, memory.rss)
            try:
                process.wait(timeout=0.02)
                break
            except psutil.TimeoutExpired:
                continue
        result = json.load(process.stdout)
    kept = {key: result[key] for key in ("rows", "seconds", "holdout_accuracy", "relative_gap")}
    return kept | {"working_mb": working / 1e6, "resident_mb": resident / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in parser.parse_args().rows:
            write_planted(path := Path(folder) / "planted.parquet", rows)
            results.append(measure(path))
    write_table("streaming", results)


if __name__ == "__main__":
    main()
