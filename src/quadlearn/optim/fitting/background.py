"""One more pass over the training rows, for what explanations need of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from quadlearn.io.batches import BATCH_NUMBERS, Batch, Inputs, read
from quadlearn.linalg.arrays import Floats, cast, like, take_rows, to_host
from quadlearn.linalg.streams import stream
from quadlearn.linalg.threads import threads_for
from quadlearn.model.moments import Background
from quadlearn.model.score_bins import ScoreBins
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.posterior import Posterior

MOST_COLUMNS = 2000
"""A wider model is read by its directions, and not by its terms."""

_SAMPLE_ROWS, _SAMPLE_NUMBERS = 3000, 2**20

LazyPosterior = Callable[[], Posterior | None]
"""It is worked out on first use, so that a fit that nobody reads does not pay for it."""


@dataclass(frozen=True, eq=False)
class BackgroundSample:
    """Some training rows, and a GAM's posterior. It is never saved."""

    rows: Floats
    weights: Floats
    n_rows: int
    posterior: LazyPosterior | None = None


def survey(model: TermModel, inputs: Inputs) -> tuple[TermModel, BackgroundSample | None]:
    """The model with its `background`. Class weights play no part in it."""
    features, spectral, basis = model.low_rank.features, model.low_rank.spectral, model.schema.basis
    if features.degree > 2 or model.degree > 3 or features.matrices or model.moments is None:
        return model, None
    loadings, interactions = model.low_rank.affine.loadings, model.interactions
    combine = spectral.spread(spectral.values) * (features.degree == 2)
    origin = model.moments.mean * (basis is None and not inputs.sparse)
    wanted = min(_SAMPLE_ROWS, _SAMPLE_NUMBERS // inputs.n_features)
    share = wanted / inputs.n_rows * (inputs.n_features <= MOST_COLUMNS)

    def term(batch: Batch) -> tuple[Any, ...]:
        X, weights = read(batch.X), batch.weights
        if not weights.all():
            X, weights = take_rows(X, np.flatnonzero(weights)), weights[weights > 0]
        drawn = np.flatnonzero(stream("shown rows", len(weights)).random(len(weights)) < share)
        rows = to_host(take_rows(X, drawn))
        sample = [(rows.toarray() if issparse(rows) else rows, weights[drawn])]
        X = cast(X, "float64") if basis is None else basis.matrix(X)
        products = () if interactions is None else interactions.sums(X, weights)
        X = X if issparse(X) else X - like(origin, X)
        own = like(weights, X)
        crossed = to_host(X.T @ ((X @ like(loadings.T, X)) * own[:, None])) if combine.any() else 0
        return (
            len(weights),
            weights.sum(),
            to_host(own @ X),
            combine @ (loadings * np.transpose(crossed)),
            sample,
            products,
        )

    most = max(256, BATCH_NUMBERS // (len(loadings) + (1000 if interactions else 1)))
    with threads_for(inputs.n_rows, 0, inputs.foreign):
        count, weight, sums, scatter, drawn, products = inputs.batches.expand(
            lambda c: c.split(most)
        ).reduce(term)
    mean = sums / weight
    scatter = scatter / weight - mean * (combine @ (loadings * (loadings @ mean)[:, None]))
    rows, weights = (np.concatenate(part) for part in zip(*drawn, strict=True))
    sample = BackgroundSample(rows.astype(float), weights, int(count)) if len(rows) else None
    if sample is not None:
        bins = ScoreBins.of(model.link, model.scores(sample.rows), sample.weights)
        model = replace(model, score_bins=bins)
    return replace(
        model, background=Background(origin + mean, scatter, *(each / weight for each in products))
    ), sample
