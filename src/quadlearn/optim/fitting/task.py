"""Training data made ready for any number of fits: its design, loss, intercept and `alpha_max`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from quadlearn.columns.schema import Schema
from quadlearn.io.batches import Batch, Inputs, local_batches
from quadlearn.linalg.arrays import Floats, Precision, is_sparse, like, namespace, weighted_sum
from quadlearn.linalg.machine import memory_limit
from quadlearn.linalg.parts import LocalParts, Parts
from quadlearn.linalg.streams import stream
from quadlearn.linalg.threads import threads_for
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.model.low_rank import LowRank
from quadlearn.model.moments import ColumnMoments
from quadlearn.model.term_model import TermModel
from quadlearn.optim.design.design import Block, CastBlock, Design, build_design, is_wide
from quadlearn.optim.design.moments import measure_columns
from quadlearn.optim.fitting.defaults import default_whitening
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.targets import Targets, learn_targets
from quadlearn.optim.problem import tuning
from quadlearn.optim.problem.gap import GapCheck, check_gap
from quadlearn.optim.problem.gradient import FullGradient, Gradient
from quadlearn.optim.problem.losses.logistic import Softmax
from quadlearn.optim.problem.passes.values import true_objective
from quadlearn.optim.problem.penalties import Penalty, Regulariser
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.kernel import KernelMachine, suits_kernel

# The gradient, its eigenvectors, moments and their copies, for each output.
_FULL_MATRICES = 8
_WIDE_VECTORS = 400


@dataclass(frozen=True)
class Task:
    """All but `features` are in the solver's units and, if there is a `span`, its coordinates."""

    features: FeatureMap
    targets: Targets
    design: Design
    span: Floats | None
    """With fewer rows than columns, an orthonormal basis of the rows. The optimum lies in it."""
    sample_size: float
    """The weighted mean of `||C||_F`, which is `||z||^degree`."""
    largest_size: float
    null_loss: float

    @cached_property
    def _null(self) -> GapCheck:
        problem, gradient = self.problem(Penalty(1.0, nuclear=True)), None
        if (
            isinstance(problem.loss, Softmax)
            and problem.gap_is_exact
            and not self.targets.has_offsets
        ):
            # Every row has the same probabilities, so each class's rows need only be summed once.
            sums = self.design.reduce(
                lambda block: block.rows.adjoint(block.targets * block.weights)
            )
            shares = softmax(self.targets.intercept)
            gradient = FullGradient(
                np.multiply.outer(shares, sums.sum(axis=0)) - sums, self.design.space
            )
        # The derivatives are let go, since they take as much room as the targets.
        return replace(check_gap(problem, self.empty(), gradient=gradient), design=self.design)

    @property
    def null_gradient(self) -> Gradient:
        return self._null.gradient

    @cached_property
    def alpha_max(self) -> float:
        """From this strength on, the empty model is the optimum."""
        problem, gradient = self.problem(Penalty(1.0, nuclear=True)), self.null_gradient
        if (exact := problem.loss.at_null()) is not problem.loss:
            gradient = check_gap(replace(problem, loss=exact), self.empty()).gradient
        norm = gradient.spectral_norm()
        # Anything smaller is the rounding error of a sum that is truly zero.
        return norm if norm > 1e-14 * self.sample_size * self.null_loss**0.5 else 0.0

    @cached_property
    def noise_alpha(self) -> float:
        """`alpha_max` with each row's pull given a random sign: under it, noise enters the model.

        Its mean over the signs is the Rademacher complexity of the nuclear ball.
        """
        problem, seed = self.problem(Penalty(1.0, nuclear=True)), self.design.seed

        def signed(block: Block) -> list[Block]:
            count = block.weights.shape[0]
            signs = stream("noise", seed, count).choice([-1.0, 1.0], count)
            return [replace(block, weights=block.weights * like(signs, block.weights))]

        design = replace(self.design, blocks=self.design.blocks.expand(signed))
        return check_gap(replace(problem, design=design), self.empty(), self.precision).dual_norm

    @cached_property
    def kernel_machine(self) -> KernelMachine | None:
        problem = self.problem(Penalty(1.0, nuclear=False))
        return KernelMachine(problem) if suits_kernel(problem) else None

    @property
    def precision(self) -> Precision:
        large = self.design.n_rows * self.design.row_numbers > tuning.SOLVER.float32_numbers
        return "float32" if large and 1e-6 < self.sample_size < 1e8 else "float64"

    @cached_property
    def columns(self) -> ColumnMoments:
        return measure_columns(self.targets.batches)

    def top_alpha(self, nuclear: bool) -> float:
        """Where a path starts, in the user's units: the model there is empty, or nearly so."""
        top = self.alpha_max if nuclear else self.sample_size**2
        return (top or 1.0) * self.targets.units.strength(nuclear)

    def problem(self, regulariser: Regulariser) -> Problem:
        return Problem(
            self.design,
            self.targets.loss,
            regulariser,
            self.targets.intercept,
        )

    def empty(self) -> Spectral:
        return Spectral.empty(self.design.space, self.design.n_outputs)

    def to_model(self, spectral: Spectral) -> TermModel:
        """A solver's result in the user's units."""
        if self.span is not None:
            spectral = replace(spectral, vectors=spectral.vectors @ self.span)
            spectral = spectral.canonical(self.features.space)
        unit = self.targets.units.unit
        intercept = self.targets.units.shift + unit * self.targets.intercept
        schema, low_rank = (
            Schema((), self.features.n_features),
            LowRank(self.features, spectral.scaled(unit)),
        )
        link, classes = self.targets.loss.link, self.targets.classes
        return TermModel(schema, (), low_rank, intercept, link, classes, moments=self.columns)

    def embed(self, X: Floats) -> Floats:
        """Other rows in the solver's coordinates."""
        Z: Floats = self.features.embed(X)
        return Z if self.span is None else Z @ self.span.T

    def to_start(self, earlier: LowRank | None) -> Spectral:
        """An earlier model as a starting point; the empty model if it scores worse than that."""
        if earlier is None:
            return self.empty()
        space, targets, spectral = self.design.space, self.targets, earlier.spectral
        old, new = earlier.features, self.features
        same = len({(each.n_features, each.homogeneous, each.degree) for each in (old, new)}) == 1
        if same and new.whitening and new.degree <= 2:  # Other rows are whitened otherwise.
            vectors = np.c_[new.whitening.unfold(earlier.affine.loadings), earlier.affine.constants]
            spectral = replace(spectral, vectors=vectors[:, : new.width]).canonical(new.space)
        shape = spectral.n_outputs, spectral.vectors.shape[1]
        if shape != (self.design.n_outputs, self.features.space.dimension):
            return self.empty()
        if self.span is not None:
            spectral = replace(spectral, vectors=spectral.vectors @ self.span.T).canonical(space)
        start = spectral.scaled(1 / targets.units.unit)
        loss = true_objective(self.problem(Penalty(0.0, nuclear=True)), start)
        return start if loss < self.null_loss else self.empty()


def prepare(inputs: Inputs, spec: Spec, features: FeatureMap | None = None) -> Task:
    """The part of a fit that no strength or rank affects. Given `features`, none are learned."""
    targets = learn_targets(inputs.batches.expand(Batch.weighted), spec)
    if spec.class_weight is not None:
        targets = replace(targets, batches=targets.batches.expand(Batch.weighted))
    inputs = replace(inputs, batches=targets.batches)
    plain = FeatureMap(inputs.n_features, None, spec.homogeneous, spec.degree, spec.matrices)
    rule = default_whitening(inputs, spec.matrices) if spec.whitening == "auto" else spec.whitening
    if features or not (rule and rule.n_components):
        check_size(features or plain, inputs, len(targets.intercept), spec.nuclear)
    with threads_for(inputs.n_rows, 0 if inputs.sparse else inputs.n_features, inputs.foreign):
        if features is None and rule is not None:
            features = replace(plain, whitening=rule.learn(inputs, spec.matrices))
            if rule.n_components:  # Only now is the width known.
                check_size(features, inputs, len(targets.intercept), spec.nuclear)
        return _build_task(features or plain, targets, spec.seed)


def _build_task(features: FeatureMap, targets: Targets, seed: int) -> Task:
    batches, solver_features, span = targets.batches, features, None
    if (table := _few_rows(batches, features)) is not None:
        columns, coordinates = np.linalg.qr(features.embed(table.X).T)
        batches, span = (
            local_batches(coordinates.T, table.y, table.weights, table.offsets),
            columns.T,
        )
        solver_features = FeatureMap(len(span), homogeneous=True, degree=features.degree)
    design = build_design(batches, solver_features, len(targets.intercept), targets.encode)
    loss, intercept = targets.loss, targets.intercept

    def survey(block: CastBlock) -> tuple[float, float, list[float]]:
        xp = namespace(block.weights)
        sizes = xp.sqrt(block.rows.squared_norms())  # `samples.sizes` would keep n numbers.
        null_scores = like(intercept[:, None], block.targets) + 0 * block.targets
        null_scores += 0 if block.offsets is None else block.offsets
        losses = loss.value(null_scores, block.targets)
        largest = float(xp.max(xp.where(block.weights > 0, sizes, xp.zeros_like(sizes))))
        return weighted_sum(sizes, block.weights), weighted_sum(losses, block.weights), [largest]

    with np.errstate(over="ignore", invalid="ignore"):
        sample_size, null_loss, largest = design.reduce(survey)
    underflow = sample_size < 1e-60 and not features.whitening and batches.reduce(_any_value)
    if underflow or not sample_size < 1e60:
        raise ValueError(
            f"The values in X are too {'small' if sample_size < 1 else 'large'} to be raised to "
            f'the power {features.degree} safely. Rescale them, or use preprocess="auto".'
        )
    return Task(
        features, targets, replace(design, seed=seed), span, sample_size, max(largest), null_loss
    )


def check_size(features: FeatureMap, inputs: Inputs, n_outputs: int, nuclear: bool) -> None:
    """Refuse a fit that is not supported or cannot fit in memory, before any work is done."""
    if inputs.sparse and features.degree > 2:
        raise ValueError(
            f"degree={features.degree} is not supported for sparse X. Pass dense rows."
        )
    if (table := _few_rows(inputs.batches, features)) is not None:
        features = FeatureMap(len(table.y), homogeneous=True, degree=features.degree)
    wide, p = is_wide(features, inputs.sparse), features.space.dimension
    if wide and not nuclear and features.degree == 2:
        raise ValueError(
            f'penalty="frobenius" is not supported for {features.n_features:,} columns: it needs '
            'a matrix with an entry for each pair. Use penalty="nuclear" or degree=1.'
        )
    needed = 8 * n_outputs * p * (_WIDE_VECTORS if wide else _FULL_MATRICES * p)
    if needed > memory_limit():
        raise ValueError(
            f"degree={features.degree} on {features.n_features:,} columns, with {n_outputs:,} "
            f"output(s), works in {p:,} dimensions and needs about {needed / 1e9:,.0f} GB of "
            f"memory; this machine has {memory_limit() / 1e9:,.0f} GB. Use fewer columns or "
            "classes, or a lower degree."
        )


def _any_value(batch: Batch) -> int:
    X = batch.X
    return int(X.count_nonzero() if is_sparse(X) else bool(namespace(X).any(X != 0)))


def _few_rows(batches: Parts[Batch], features: FeatureMap) -> Batch | None:
    """The whole table, if it is dense, at hand, quadratic, and has more columns than rows."""
    if not isinstance(batches, LocalParts) or features.degree != 2 or features.matrices:
        return None
    items: Sequence[Batch] = batches.items
    if not isinstance(items[0].X, np.ndarray) or sum(len(c.y) for c in items) >= features.width:
        return None
    return items[0] if len(items) == 1 else Batch.joined(items)
