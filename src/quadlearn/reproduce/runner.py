"""Run one experiment: seed its trials, resume, and write its table, figure and verdict."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from quadlearn import __version__
from quadlearn.atomic import atomic_write
from quadlearn.io.writer import csv_text
from quadlearn.reproduce.drawing import STYLE
from quadlearn.reproduce.experiment import Experiment, Row, Trial, Verdict
from quadlearn.reproduce.journal import Journal

logger = logging.getLogger(__name__)

_SUFFIXES = {"table": ".csv", "figure": ".png", "verdict": ".json", "journal": ".journal.jsonl"}


@dataclass(frozen=True)
class Outcome:
    """A finished experiment. `resumed` of its `trials` came from the journal."""

    name: str
    question: str
    quick: bool
    seed: int
    trials: int
    resumed: int
    verdict: Verdict
    files: dict[str, Path]

    def to_dict(self) -> dict[str, Any]:
        return {
            "experiment": self.name,
            "version": __version__,
            "quick": self.quick,
            "seed": self.seed,
            "trials": self.trials,
            "claims": [asdict(claim) | {"held": bool(claim.held)} for claim in self.verdict.claims],
            **self.verdict.measurements,
        }


def output_files(name: str, folder: Path) -> dict[str, Path]:
    return {kind: folder / f"{name}{suffix}" for kind, suffix in _SUFFIXES.items()}


def run_experiment(
    experiment: Experiment[Any],
    folder: Path,
    *,
    quick: bool = False,
    seed: int = 0,
    restart: bool = False,
) -> Outcome:
    """Run the trials that `folder` has no record of, or all of them with `restart`."""
    name, files = experiment.name, output_files(experiment.name, folder)
    trials = list(experiment.plan(experiment.quick if quick else experiment.full))
    journal = Journal(files["journal"])
    rows: list[Row] = []
    resumed = 0
    # The matrix products are small, so more threads would only wait for each other.
    with threadpool_limits(1, user_api="blas"):
        for number, trial in enumerate(trials, start=1):
            key = json.dumps([__version__, seed, trial.settings, trial.contents])
            if key in journal.finished and not restart:
                resumed += 1
            else:
                logger.info("%s: trial %d of %d", name, number, len(trials))
                journal.record(key, _measure(trial, name, seed))
            rows += [trial.settings | row for row in journal.finished[key]]

    _write_table(rows, files["table"])
    verdict = experiment.judge(rows)
    outcome = Outcome(name, experiment.question, quick, seed, len(trials), resumed, verdict, files)
    with atomic_write(files["verdict"]) as stream:
        stream.write(json.dumps(outcome.to_dict(), indent=2, allow_nan=False).encode() + b"\n")
    with style.context(["default", STYLE]), atomic_write(files["figure"]) as stream:
        figure = Figure(layout="constrained")
        experiment.draw(rows, figure)
        figure.savefig(stream, format="png")
    return outcome


def _measure(trial: Trial, name: str, seed: int) -> list[Row]:
    """Run a trial, seeded from its own settings so that earlier trials cannot affect it."""
    digest = hashlib.sha256(json.dumps([name, seed, trial.settings]).encode()).digest()
    library = logging.getLogger("quadlearn")
    level = library.level
    # Thousands of small fits would otherwise bury the trial count under their progress logs.
    library.setLevel(max(library.getEffectiveLevel(), logging.WARNING))
    try:
        return trial.measure(np.random.default_rng(int.from_bytes(digest)))
    finally:
        library.setLevel(level)


def _write_table(rows: list[Row], path: Path) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = ([row.get(column) for column in columns] for row in rows)
    with atomic_write(path) as stream:
        stream.write(csv_text([columns, *cells]).encode(errors="backslashreplace"))
