"""A GAM's low-rank block: testing whether one is worth a fit, and finding its directions.

For the loss's derivatives `r`, the block is empty at any nuclear penalty above
`||sum_i r_i z_i z_i'||_2`. With the signs of `r` drawn at random, the mean of that norm is the
nuclear ball's Rademacher complexity, which is what noise alone would give.
"""

from dataclasses import dataclass, replace

import numpy as np

from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.eigen import largest_norm
from quadlearn.linalg.streams import stream
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.model.low_rank import LowRank
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.task import prepare
from quadlearn.search import tuning
from quadlearn.search.candidates import Choices, Family
from quadlearn.search.folds import Sample, make_folds, screening_folds
from quadlearn.search.gam.laplace import Laplace
from quadlearn.search.gam.request import Request
from quadlearn.search.scoring import Score, Validation
from quadlearn.search.stages import run_search
from quadlearn.search.trials import Search

_DRAWS = 3
# The alphas that are tried, as multiples of the norm for random signs.
_ALPHAS = (1.0, 0.6, 0.35, 0.2, 0.1)
_TRIAL_TOL = 1e-3


@dataclass(frozen=True)
class SpectralTest:
    """Both norms are of the mean loss's gradient, in the units of the user's alpha."""

    norm: float
    noise: float

    @property
    def ratio(self) -> float:
        return self.norm / self.noise if self.noise else 0.0


@dataclass(frozen=True)
class Block:
    """`low_rank` is in the solver's units, and `alpha` in the user's."""

    low_rank: LowRank
    precisions: Floats
    """The ridge on each direction's value that shrinks it as the nuclear norm did."""
    alpha: float = 0.0
    alpha_max: float = 0.0
    rank: int | None = None
    gain: float = np.inf
    """The fraction of the validation error that it saved."""
    coordinates: str | None = None
    """Their kind, if there is a block."""


def spectral_test(fit: Laplace, coordinates: Floats, unit: float, seed: int) -> SpectralTest:
    """`unit` is a nuclear penalty in the user's units, over the solver's."""
    Z = (fit.matrix @ coordinates).astype(np.float32)
    pulls = (fit.derivatives()[0] * fit.row_weights).astype(np.float32)
    # The largest norm over many outputs is steady enough after one draw.
    signs = stream("low rank", seed).choice(
        np.array([-1, 1], np.float32), (-(-_DRAWS // len(pulls)), len(Z))
    )
    norms = np.array([largest_norm([(Z.T * own) @ Z for own in pulls * s]) for s in (1, *signs)])
    norms *= unit / fit.row_weights.sum()
    return SpectralTest(float(norms[0]), float(norms[1:].mean()))


def find_block(
    request: Request, sample: Sample, coordinates: Floats, test: SpectralTest, unit: float
) -> Block:
    """Search the plain model on `sample`, which holds `z`, and the curves' scores as offsets."""
    family, gain, start = Family("nuclear", None, None), np.inf, None
    spec = replace(family.spec(request.spec), tol=_TRIAL_TOL, least_gain=_TRIAL_TOL)
    # The rows' weights already hold the classes'.
    spec = replace(spec, alpha=request.alpha, on_round=None, class_weight=None)
    task = prepare(sample.inputs(), spec)
    if request.alpha:
        spec = replace(spec, rank=request.ranks[0] if request.ranks else None)
    else:
        validation = Validation(sample, spec, None, is_gam=task.targets.loss.classifies)
        folds = make_folds(None, validation.sample, validation.used, sample.groups, spec.seed)
        folds = folds[: screening_folds(sample, folds, tuning.SEARCH.screening_rows)[0]]
        choices = Choices(
            ("nuclear",), None, [test.noise * each for each in _ALPHAS], request.ranks
        )
        search = Search(spec, choices, validation, folds, lambda *_: None, request.deadline, 0)
        results, empty = run_search(search, [family], None), task.to_model(task.empty())
        best, start = results.ranking()[0], task.to_start(results.starts.get((family, 0)))
        spec = replace(spec, alpha=best.alpha, rank=best.rank)
        without = [validation.score(empty, validation.sample[f.test], None) for f in folds]
        gain = 1 - results.mean(best).error / (Score.mean(without).error or 1)
    return _block(solve(task, spec, start), coordinates, unit, task.targets.units.ridge, gain)


def _block(fit: Fit, coordinates: Floats, unit: float, ridge: float, gain: float) -> Block:
    """Without the constant coordinate, whose products are the curves' business."""
    features = FeatureMap(len(coordinates), homogeneous=True, projection=coordinates)
    found = fit.model.low_rank.spectral
    spectral = Spectral(found.vectors[:, :-1], found.values, found.outputs, found.n_outputs)
    spectral = spectral.canonical(features.space)
    # |v| is the least of v^2 / (2 s) + s / 2, which it takes at s = |v|.
    precisions = (fit.refit_alpha or fit.alpha) / np.abs(spectral.values) / ridge
    return Block(
        LowRank(features, spectral.scaled(1 / unit)),
        precisions,
        fit.alpha,
        fit.alpha_max,
        fit.spec.rank,
        gain,
    )
