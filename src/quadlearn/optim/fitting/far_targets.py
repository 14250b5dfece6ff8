"""Telling a far group of targets from outliers, for the losses that move far targets in."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from quadlearn.io.batches import Batch, Inputs
from quadlearn.linalg.arrays import Floats, to_host
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.quantities import BatchQuantities, as_numbers
from quadlearn.optim.fitting.solve import solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare
from quadlearn.optim.problem.losses import loss_class
from quadlearn.optim.problem.losses.units import FARTHEST, Units

# A fit that goes this many units towards far targets is following them.
_FOLLOWING = 0.3 * FARTHEST
_GROWTH, _MOST_TRIALS = 10, 16


def reaching_far_groups(
    spec: Spec, inputs: Inputs, fit: Callable[[Spec], TermModel] | None = None
) -> Spec:
    """With a unit so large that no target is moved in, if a trial `fit` follows it.

    Moving a target in changes nothing while its prediction stays short of it.
    """
    if not loss_class(spec.loss).moves_targets_in:
        return spec
    batches = inputs.batches.expand(Batch.weighted)
    quantities = BatchQuantities(batches)
    for _ in range(_MOST_TRIALS):
        units = spec.make_loss().units(quantities, spec.homogeneous, spec.least_unit)
        if not quantities.mean_of(partial(_is_far, units)):
            break
        model = _plain_fit(spec, inputs) if fit is None else fit(spec)
        if not batches.reduce(partial(_count_followed, model, units)):
            break
        spec = replace(spec, least_unit=_GROWTH * units.unit)
    return spec


def _plain_fit(spec: Spec, inputs: Inputs) -> TermModel:
    spec = replace(spec, tol=1e-2, staged=False, on_round=None)
    return solve(prepare(inputs, spec), spec, None).model


def _is_far(units: Units, y: Floats) -> Floats:
    return np.asarray(1.0 * (np.abs(y - units.shift) > FARTHEST * units.unit))


def _count_followed(model: TermModel, units: Units, batch: Batch) -> int:
    y, scores = as_numbers(batch.y), to_host(model.scores(batch.X))[:, 0]
    moves = np.sign(y - units.shift) * (scores - units.shift) / units.unit
    return int(np.sum(_is_far(units, y) * moves > _FOLLOWING))
