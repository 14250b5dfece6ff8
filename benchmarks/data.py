"""The tables that benchmarks share."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

TARGETS = {
    "spam": "type",
    "dna": "Class",
    "letter": "lettr",
    "satellite": "classes",
    "shuttle": "Class",
    "sonar": "Class",
    "ionosphere": "Class",
    "votes": "Class",
    "glass": "Type",
}
BUNDLED = {"digits": datasets.load_digits, "breast_cancer": datasets.load_breast_cancer}


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, help="folder of the UCI tables, as NAME.csv.gz")
    parser.add_argument(
        "--fashion",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="folder of Fashion-MNIST's four .gz files (default: where Debian installs them)",
    )


def load_table(name: str, folder: Path | None) -> tuple[np.ndarray, np.ndarray]:
    """Numeric rows and labels. Text columns, which only votes has, are one-hot encoded."""
    if name in BUNDLED:
        return BUNDLED[name](return_X_y=True)
    if folder is None:
        raise SystemExit(f"The table {name} needs --data, the folder that holds {name}.csv.gz.")
    frame = pd.read_csv(folder / f"{name}.csv.gz")
    labels = frame.pop(TARGETS[name]).to_numpy().astype(str)
    return np.ascontiguousarray(pd.get_dummies(frame).to_numpy(float)), labels


def load_fashion(folder: Path, part: str = "train") -> tuple[np.ndarray, np.ndarray]:
    """Pixels (n, 784) in [0, 1] as float32, and labels. `part` is "train" or "t10k"."""

    def read(kind: str, header: int) -> np.ndarray:
        raw = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 784) / np.float32(255), read("labels-idx1", 8)


def standardise(X: np.ndarray) -> np.ndarray:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)
