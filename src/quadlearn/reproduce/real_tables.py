"""Load the tables of the whitening experiment: scikit-learn's bundled ones, and the user's own."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.base import clone

from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.io.cells import Cells, Text, as_array
from quadlearn.io.labelled import label_table
from quadlearn.io.readers.reader import read_table
from quadlearn.io.table import Table, locate
from quadlearn.io.text import listed, quoted
from quadlearn.io.written import is_number
from quadlearn.linalg.arrays import Floats, Integers, is_sparse

FEWEST_ROWS, MOST_COLUMNS = 50, 500
_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", ".libsvm", ".svm", ".svmlight", ".npz"}
_USUAL_TARGETS = ("class", "classes", "label", "target")


@dataclass(frozen=True, eq=False)
class RealTable:
    """Features and class indices. `encoder` is unfitted, and is None if `X` is already numeric."""

    name: str
    X: Any
    y: Integers
    encoder: TableEncoder | None = None
    notes: tuple[str, ...] = ()

    def encoded(self, train: Integers, test: Integers) -> tuple[Floats, Floats]:
        """Encode the training and test rows as arrays, with an encoder fitted on `train`."""
        if self.encoder is None:
            return self.X[train], self.X[test]
        encoder = clone(self.encoder).fit(self.X[train])
        return _dense(encoder.transform(self.X[train])), _dense(encoder.transform(self.X[test]))

    def fingerprint(self) -> str:
        """Hash the contents, so that the results for an old version of a file are not reused."""
        digest = hashlib.sha256(self.y.astype(np.int64).tobytes())
        parts = [self.X] if self.encoder is None else list(map(as_array, self.X.columns))
        if self.encoder is not None and (matrix := self.X.matrix) is not None:
            parts += [matrix.indptr, matrix.indices, matrix.data]
        for part in parts:
            is_text = part.dtype.kind in "OT"
            digest.update(ascii(part.tolist()).encode() if is_text else part.tobytes())
        return digest.hexdigest()[:12]


def bundled_table(name: str) -> RealTable:
    return RealTable(name, *getattr(datasets, f"load_{name}")(return_X_y=True))


def table_files(paths: Sequence[Path]) -> list[Path]:
    """The files themselves, and the tables directly inside the folders, each once."""
    files = []
    for path in paths:
        inside = sorted(filter(_is_table, path.iterdir())) if path.is_dir() else [path]
        if not inside:
            raise ValueError(f"{path} holds no table ({', '.join(sorted(_SUFFIXES))}).")
        files += inside
    return list({file.resolve(): file for file in files}.values())


def _is_table(path: Path) -> bool:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix in _SUFFIXES and path.is_file() and not path.name.startswith((".", "~$"))


def read_real_table(path: Path, targets: Sequence[str], taken: Sequence[str]) -> RealTable:
    """Read a classification table, and name it after its file, avoiding the names in `taken`."""
    table = read_table(path, None, targets)
    labelled = label_table(table, _target_of(table, targets))
    target = quoted(labelled.target)
    if labelled.task != "classification":
        raise ValueError(f"{target} of {path} holds quantities. Name its classes with --target.")
    if len(labelled.y) < FEWEST_ROWS:
        raise ValueError(f"{path} has {len(labelled.y)} labelled rows, and needs {FEWEST_ROWS}.")
    encoder = TableEncoder(**labelled.encoder_settings).fit(labelled.X)
    _check_width(len(encoder.get_feature_names_out()), str(path))
    stem = Path(path.name.removesuffix(".gz")).stem
    names = [stem, *(f"{stem} ({k})" for k in range(2, len(taken) + 2))]
    name = next(name for name in names if name not in taken)
    notes = (f"The target is {target}.", *labelled.notes, *encoder.notes_)
    y = np.unique_inverse(labelled.y).inverse_indices
    return RealTable(name, labelled.X, y, clone(encoder), tuple(f"{name}: {n}" for n in notes))


def _target_of(table: Table, targets: Sequence[str]) -> str:
    """Choose the target: one of `targets`, a usual name, the only column of words, or the last."""
    found = [j for j in locate(table.names, list(targets or _USUAL_TARGETS)) if j is not None]
    if table.default_target is not None and not (targets and found):
        return table.default_target
    if found:
        return table.names[found[0]]
    if targets:
        raise ValueError(
            f"{table.source} has no column {listed(map(quoted, targets))}. Give one --target for "
            f"each name; its columns are {listed(map(quoted, table.names), 20)}."
        )
    words = [name for name in table.names if _holds_words(table.column(name))]
    return words[0] if len(words) == 1 else table.names[-1]


def _holds_words(column: Cells) -> bool:
    if not isinstance(column, Text):
        return False
    cells = [cell for cell in column[:1000].tolist() if cell]
    return sum(map(is_number, cells)) < len(cells) / 2 and len(set(cells)) <= len(cells) / 2


def _check_width(columns: int, source: str) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(
            f"{source} has {columns:,} encoded columns, and the whitening experiment takes at "
            f"most {MOST_COLUMNS}."
        )


def _dense(X: Any) -> Floats:
    _check_width(X.shape[1], "A split")
    return np.asarray(X.toarray() if is_sparse(X) else X, dtype=np.float64)
