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


def planted(
    n_rows: int, n_columns: int, n_classes: int = 2, noise: float = 0.3, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian rows, labelled by a noisy `p1^2 + p2^2 - p3^2 - p4^2` for each output.

    The rule is the same for every `seed`, which draws only the rows and the noise.
    """
    rule, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    X, scores = rng.standard_normal((n_rows, n_columns)), np.zeros((n_classes, n_rows))
    for k in range(n_classes == 2, n_classes):
        directions = np.linalg.qr(rule.normal(size=(n_columns, 4)))[0]
        scores[k] = (X @ directions) ** 2 @ [1, 1, -1, -1] + noise * rng.normal(size=n_rows)
    return X, scores.argmax(axis=0)
