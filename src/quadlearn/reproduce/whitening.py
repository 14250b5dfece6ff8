"""Experiment: how whitening changes test accuracy and intrinsic dimension on real tables."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import KFold

from quadlearn.bounds.dimension import intrinsic_dimension
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.whitener import Whitener
from quadlearn.guarantees.splitting import split_rows
from quadlearn.linalg.arrays import Floats
from quadlearn.reproduce import drawing
from quadlearn.reproduce.curves import Estimate, average, column, levels, select
from quadlearn.reproduce.experiment import PENALTIES, Claim, Experiment, Row, Trial, Verdict
from quadlearn.reproduce.real_tables import RealTable, bundled_table
from quadlearn.reproduce.tuning import TOLERANCE, best_alpha, unconverged_fits_allowed

STRENGTHS = {"raw": None, "standardised": 0.0, "half": 0.5, "full": 1.0}
BUNDLED = ("wine", "breast_cancer", "digits")
MOST_TEST_ROWS = 3000


@dataclass(frozen=True)
class Size:
    """Each split trains on 80% of a table, or on `most_rows` if that is fewer."""

    most_rows: int
    splits: int
    folds: int
    bundled: tuple[str, ...] = BUNDLED
    tables: tuple[RealTable, ...] = ()


def with_tables(experiment: Experiment[Size], tables: Sequence[RealTable]) -> Experiment[Size]:
    """The experiment on these tables as well as the bundled ones."""
    quick = replace(experiment.quick, tables=tuple(tables))
    return replace(experiment, quick=quick, full=replace(experiment.full, tables=tuple(tables)))


def plan(size: Size) -> Iterator[Trial]:
    for table in (*map(bundled_table, size.bundled), *size.tables):
        n = min(size.most_rows, len(table.y) * 4 // 5)
        settings, contents = {"table": table.name, "n": n}, table.fingerprint()
        for run in range(size.splits):
            work = partial(measure, table=table, n=n, folds=size.folds)
            yield Trial(settings | {"folds": size.folds, "run": run}, work, contents)


def measure(rng: np.random.Generator, table: RealTable, n: int, folds: int) -> list[Row]:
    """Every setting gets the same split and folds, so their differences are paired."""
    train, test = split_rows(len(table.y), len(table.y) - n, rng)
    train, test = rng.permutation(train), rng.permutation(test)[:MOST_TEST_ROWS]
    (X, X_test), y = table.encoded(train, test), table.y[train]
    splits = list(KFold(folds).split(X))
    if any(len(set(y[part].tolist())) < 2 for part, _ in splits):
        raise ValueError(f"{table.name} is so unbalanced that a sample of it had only one class.")
    rows = []
    for (stage, strength), penalty in product(STRENGTHS.items(), PENALTIES):
        whitener = None if strength is None else Whitener(strength)
        model = QuadraticClassifier(penalty, preprocess=whitener, tol=TOLERANCE, max_iter=30)
        with unconverged_fits_allowed():
            model.set_params(alpha=best_alpha(model, X, y, splits)).fit(X, y)
        Z = X if whitener is None else whitener.fit_transform(X)
        rows.append(
            {
                "d": X.shape[1],
                "test_rows": len(test),
                "stage": stage,
                "penalty": penalty,
                "intrinsic_dimension": intrinsic_dimension(Z),
                "alpha": model.alpha_,
                "converged": model.converged_,
                "accuracy": model.score(X_test, table.y[test]),
            }
        )
    return rows


def _mean(rows: list[Row], name: str = "accuracy", **where: str) -> Estimate:
    return average(column(select(rows, **where), name))


def _accuracies(rows: list[Row]) -> Row:
    return {
        penalty: {stage: _mean(rows, stage=stage, penalty=penalty).value for stage in STRENGTHS}
        for penalty in PENALTIES
    }


def _summarise(rows: list[Row]) -> Row:
    """One table's means over its splits."""
    return {
        **{key: rows[0][key] for key in ("table", "n", "d", "test_rows")},
        "intrinsic_dimension": {
            stage: _mean(rows, "intrinsic_dimension", stage=stage).value for stage in STRENGTHS
        },
        **_accuracies(rows),
    }


def judge(rows: list[Row]) -> Verdict:
    tables = [_summarise(select(rows, table=name)) for name in levels(rows, "table")]

    def accuracy(stage: str, penalty: str = "nuclear") -> Floats:
        return np.array([table[penalty][stage] for table in tables])

    def beats(name: str, statement: str, gains: Floats) -> Claim:
        points = 100 * gains
        wins, losses = int(np.sum(points > 1e-9)), int(np.sum(points < -1e-9))
        evidence = (
            f"better on {wins} and worse on {losses} of {len(tables)} tables; "
            f"mean difference {average(points)} points"
        )
        return Claim(name, f"{statement} on most tables.", wins > len(tables) / 2, evidence)

    dimensions = [table["intrinsic_dimension"] for table in tables]
    raised = sum(r["full"] > r["half"] > r["standardised"] for r in dimensions)
    claims = (
        Claim(
            "raises_dimension",
            "Each step of whitening raises the intrinsic dimension, on every table.",
            raised == len(tables),
            f"on {raised} of {len(tables)} tables",
        ),
        beats(
            "standardising_helps",
            "The nuclear model is more accurate on standardised rows than on raw ones",
            accuracy("standardised") - accuracy("raw"),
        ),
        beats(
            "half_whitening_helps",
            "Half whitening makes it more accurate than standardising",
            accuracy("half") - accuracy("standardised"),
        ),
        beats(
            "full_whitening_helps",
            "Full whitening makes it more accurate than standardising",
            accuracy("full") - accuracy("standardised"),
        ),
        beats(
            "nuclear_wins_when_whitened",
            "After full whitening, the nuclear model is more accurate than the Frobenius one",
            accuracy("full") - accuracy("full", "frobenius"),
        ),
    )
    unconverged = len(select(rows, converged=False))
    measurements = {"tables": tables, "mean_accuracy": _accuracies(rows)}
    return Verdict(claims, measurements | {"unconverged_fits": unconverged})


def draw(rows: list[Row], figure: Figure) -> None:
    names, positions = levels(rows, "table"), range(len(STRENGTHS))
    grid = drawing.panels(figure, -(-len(names) // 3), 3, height=2.3)
    for axes, name in zip(grid, names, strict=False):
        own = select(rows, table=name)
        for penalty in PENALTIES:
            means = [_mean(own, stage=stage, penalty=penalty) for stage in STRENGTHS]
            percent, errors = 100 * np.array([astuple(mean) for mean in means]).T
            colour, label = drawing.COLOURS[penalty], drawing.NAMES[penalty]
            axes.errorbar(positions, percent, errors, fmt="o-", color=colour, label=label)
        dimensions = _summarise(own)["intrinsic_dimension"]
        axes.set_xticks(positions, [f"{stage}\nr = {r:.1f}" for stage, r in dimensions.items()])
        axes.tick_params(labelsize=8)
        # The name is the user's text: the font may lack its letters, and a dollar is not maths.
        title = f"{ascii(name)[1:-1][:22]} (n = {own[0]['n']:,}, d = {own[0]['d']})"
        axes.set_title(title, parse_math=False)
    for axes in grid[len(names) :]:
        axes.set_visible(False)
    figure.supylabel("test accuracy (%)", fontsize=9)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


EXPERIMENT = Experiment(
    "whitening",
    "Does whitening help the nuclear norm on real tables?",
    Size(most_rows=200, splits=2, folds=2),
    Size(most_rows=500, splits=3, folds=3),
    plan,
    judge,
    draw,
)
