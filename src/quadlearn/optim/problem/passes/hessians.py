"""Passes that give the loss's Hessian by a few coefficients, from a sample of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from quadlearn.linalg.arrays import (
    Array,
    Floats,
    Integers,
    Precision,
    cast,
    like,
    namespace,
    take_rows,
    to_host,
)
from quadlearn.linalg.gram import thinned, weighted_grams
from quadlearn.model.coefficients import Coefficients, Spectral
from quadlearn.optim.design.design import CastBlock
from quadlearn.optim.problem.problem import Problem


def hessian_rows(problem: Problem, side: int) -> int:
    """How many rows to sample for a Hessian of shape (side, side)."""
    wanted = max(problem.tuning.rows_per_unknown * side, problem.tuning.least_hessian_rows)
    return int(min(problem.design.n_rows, wanted))


def output_sizes(model: Spectral, forms: Array) -> Array:
    """The squared length (K, m) of each row's projection on each output's directions."""
    return like(model.spread(np.ones(len(model.values))), forms) @ namespace(forms).abs(forms)


@dataclass(frozen=True)
class PairFeatures:
    """The features `u_a' C u_b`, for pairs of `vectors`. Output k uses the pairs `own[k]`.

    Unless `coupled`, the Hessian's blocks between different outputs are left out.
    """

    vectors: Floats
    first: Integers
    second: Integers
    own: Sequence[slice]
    coupled: bool = True

    def hessians(
        self, problem: Problem, block: CastBlock, derivatives: Array, sizes: Array
    ) -> tuple[Array, ...]:
        """`feature_hessians` on rows sampled in proportion to curvature times `sizes` (K, m)."""
        design, loss, xp = problem.design, problem.loss, namespace(derivatives)
        rows, weights, targets = block.rows, problem.curvature_weights(block), block.targets
        share = hessian_rows(problem, len(self.first)) / design.n_rows
        if share < 1:
            curvature = loss.curvature(derivatives, targets) * weights
            importance = to_host(xp.sum(curvature * sizes, axis=0))
            kept = thinned(importance[None, :], share * len(importance))[0]
            index = np.flatnonzero(kept)
            rows, weights = rows.map(partial(take_rows, index=index)), take_rows(weights, index)
            weights = weights * like(kept[index] / importance[index], weights)
            derivatives, targets = (take_rows(each.T, index).T for each in (derivatives, targets))
        return feature_hessians(
            rows.project(self.vectors).cross_forms(self.first, self.second),
            self.own,
            loss.curvature(derivatives, targets) * weights,
            loss.coupling(derivatives, targets) if self.coupled else None,
            weights,
        )


def pair_hessians(
    problem: Problem, model: Spectral, pairs: PairFeatures, precision: Precision
) -> Sequence[Floats]:
    """One Hessian of all outputs together or, if the pairs are not coupled, one for each."""

    def term(block: CastBlock) -> tuple[Array, ...]:
        forms = block.rows.project(model.vectors).forms()
        _, derivatives = problem.smooth_loss(like(model.spread(model.values), forms) @ forms, block)
        return pairs.hessians(problem, block, derivatives, output_sizes(model, forms))

    hessians = problem.design.reduce(term, precision)
    return [joint_hessian(hessians, model.n_outputs)] if pairs.coupled else hessians


def output_hessians(
    problem: Problem, model: Coefficients, pairs: PairFeatures, precision: Precision
) -> tuple[Floats, ...]:
    """Each output's Hessian by all of `pairs`, from rows sampled for that output."""
    share = problem.tuning.rows_per_unknown * len(pairs.first) / problem.design.n_rows

    def term(block: CastBlock) -> tuple[Array, ...]:
        _, derivatives = problem.smooth_loss(model.scores(block.rows), block)
        features = block.rows.project(pairs.vectors).cross_forms(pairs.first, pairs.second)
        curvature = problem.loss.curvature(derivatives, block.targets)
        curvature *= problem.curvature_weights(block)
        kept = thinned(curvature, share * features.shape[1], cast(block.samples.sizes, precision))
        return tuple(weighted_grams(features.T, kept))

    return problem.design.reduce(term, precision)


def feature_hessians(
    features: Array, own: Sequence[slice], curvature: Array, coupling: Array | None, weights: Array
) -> tuple[Array, ...]:
    """A block's Hessian by coefficients of `features` (D, m), where output k uses `own[k]`.

    Returns one matrix for each output, then, if outputs are coupled, the term to subtract from the
    whole. `curvature` is weighted, and includes the diagonal of that term.
    """
    xp = namespace(features)
    if coupling is not None:
        curvature = curvature + coupling * coupling * weights
    roots = xp.sqrt(curvature)
    scaled = [features[rows, :] * roots[k, :] for k, rows in enumerate(own)]
    hessians = [part @ part.T for part in scaled]
    if coupling is not None:
        outputs = np.repeat(np.arange(len(own)), [rows.stop - rows.start for rows in own])
        coupled = features * take_rows(coupling * xp.sqrt(weights), outputs)
        hessians.append(coupled @ coupled.T)
    return tuple(hessians)


def joint_hessian(hessians: Sequence[Floats], n_outputs: int) -> Floats:
    """Assemble the Hessian of all outputs from the parts that `feature_hessians` returns."""
    joint: Floats = block_diag(*hessians[:n_outputs])
    for coupled in hessians[n_outputs:]:
        joint -= coupled
    return joint
