"""Reading and predicting, over the time of `pandas.read_csv` on the same file.

    python -m benchmarks.predicting --tables FOLDER

FOLDER is that of `benchmarks.tables`, of which adult is used ten times over.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

import quadlearn as ql
from benchmarks import measure
from benchmarks.results_table import write_table
from quadlearn.cli import main as command
from quadlearn.io.readers.reader import read_table

# CPU time, since pandas reads with every core.
timed = partial(measure.timed, clock=time.process_time)


def on_adult(path: Path, folder: Path) -> list[tuple]:
    X = pd.read_csv(path).sample(frac=1, random_state=0)
    pd.concat([X] * 10).to_csv(many := folder / "many.csv", index=False)
    X[:2].to_csv(two := folder / "two.csv", index=False)
    reading, frame = timed(lambda: pd.read_csv(many))
    X, y = X[:6000].drop(columns="income"), X.income[:6000]
    coded = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    trees, one, coded_one = LGBMClassifier(verbose=-1, n_jobs=1).fit(coded, y), X[:1], coded[:1]
    models = {
        "plain": ql.TableModel(ql.QuadraticClassifier()),
        "curved": ql.QuadraticGAMClassifier(),
    }
    rows = []
    for name, model in models.items():
        ql.save(model.fit(X, y), saved := folder / "model")
        flags = ["predict", str(saved), "-o", str(folder / "out.csv")]
        started = [sys.executable, "-m", "quadlearn", *flags, two]
        works = {
            "`quadlearn predict` on 488,420 rows, less start-up": lambda f=flags: command(
                [*f, str(many)]
            ),
            "`predict_proba` on the same rows as a frame": lambda m=model: m.predict_proba(frame),
        }
        rows += [
            (work, name, timed(run)[0], "pandas.read_csv", reading) for work, run in works.items()
        ]
        own = timed(lambda m=model: [m.predict_proba(one) for _ in range(50)])[0] / 50
        peer = timed(lambda: [trees.predict_proba(coded_one) for _ in range(50)])[0] / 50
        rows.append(("`predict_proba` on a frame of one row", name, own, "LightGBM", peer))
    importing = [sys.executable, "-c", "import sklearn.base"]
    own, peer = (
        measure.timed(lambda c=c: subprocess.run(c, check=True, capture_output=True), 5)[0]
        for c in (started, importing)
    )
    return [
        *rows,
        ("`quadlearn predict` on two rows", "curved", own, "importing scikit-learn", peer),
    ]


def on_wide(folder: Path) -> tuple:
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3000)).round(4)).add_prefix("x")
    X.to_csv(path := folder / "wide.csv", index=False)
    encoder = ql.TableEncoder().fit(X)
    own, peer = (
        timed(lambda: encoder.transform(read_table(path)))[0],
        timed(lambda: pd.read_csv(path))[0],
    )
    return "reading and encoding 200 x 3,000 decimals", "plain", own, "pandas.read_csv", peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, required=True, help="the folder of mixed tables")
    adult = parser.parse_args().tables / "adult.csv.gz"
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        rows = [*on_adult(adult, Path(folder)), on_wide(Path(folder))]
    names = ("work", "model", "seconds", "peer", "peer_seconds")
    write_table(
        "predicting",
        [dict(zip(names, row, strict=True)) | {"ratio": row[2] / row[4]} for row in rows],
    )


if __name__ == "__main__":
    main()
