"""Measuring what float32 does to a model's predictions, on rows that are like its training rows."""

import warnings

import numpy as np

from quadlearn.columns.dates import DatePart
from quadlearn.columns.numeric import Spline
from quadlearn.columns.steps import Step
from quadlearn.io.text import listed, quoted
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream
from quadlearn.model.term_model import TermModel

_ROWS, _MOST_NUMBERS, _MOST_NAMED = 1000, 2_000_000, 200
# Of the scores' standard deviation.
_TOLERANCE = 1e-3


def warn_of_rounding(model: TermModel) -> None:
    if model.moments is None or model.low_rank.features.matrices:
        return
    with np.errstate(all="ignore"):
        exact, rounded = _probes(model)
        scores = model.scores(exact)
        spread = scores.std(axis=0).mean()

        def error(rows: Floats) -> float:
            return float(np.sqrt(np.mean((model.scores(rows) - scores) ** 2)))

        # Each addition rounds the running sum.
        of_sum = np.abs(scores.astype("float32") - scores).mean() * (1 + len(model.terms)) ** 0.5
        if not spread or (total := error(rounded) + of_sum) <= _TOLERANCE * spread:
            return
        places = np.arange(exact.shape[1])
        errors = np.array(
            [error(np.where(places == j, rounded, exact)) for j in places[:_MOST_NAMED]]
        )
    names = [quoted(model.schema.columns[j].name) for j in np.flatnonzero(errors > total / 10)]
    cause = f"variation in {listed(names)}" if names else "digits of numbers this far from 0"
    warnings.warn(
        f"float32 would round away {cause}, which changes the scores by about "
        f"{total / spread:.1%} of their spread. Export with the dtype float64.",
        stacklevel=3,
    )


def _probes(model: TermModel) -> tuple[Floats, Floats]:
    """Positions of independent columns, and the same after each number is rounded to float32."""
    assert model.moments is not None
    schema, moments, rng = model.schema, model.moments, stream("probes")
    count = int(np.clip(_MOST_NUMBERS // schema.n_columns, 20, _ROWS))
    exact = np.empty((count, schema.n_columns))
    starts = [own.start for own in schema.slices] if schema.sources else slice(None)
    exact[:] = moments.mean[starts] + moments.spread[starts] * rng.normal(size=exact.shape)
    rounded = np.nan_to_num(exact.astype("float32")).astype(float)
    for j in np.flatnonzero(~schema.is_linear) if schema.sources else ():
        column, shares = schema.columns[j], moments.mean[schema.slices[j]].clip(1e-300)
        exact[:, j] = rounded[:, j] = drawn = rng.choice(
            len(shares), count, p=shares / shares.sum()
        )
        if isinstance(column, Spline) and not isinstance(column, DatePart):
            edges = np.append(column.knots, column.highest if isinstance(column, Step) else [])
            usual = np.flatnonzero(drawn < len(column.knots))
            values = np.interp(drawn[usual] + rng.random(len(usual)), np.arange(len(edges)), edges)
            exact[usual, j] = column.positions_on_axis(values)
            rounded[usual, j] = column.positions_on_axis(values.astype("float32").astype(float))
    return exact, rounded
