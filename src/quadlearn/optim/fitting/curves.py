"""Preparing a GAM: how much room each curve gets, and which coordinates interact."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.io.batches import Inputs
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.threads import one_blas_thread
from quadlearn.optim.design.interaction_basis import leading_modes, line_modes, no_modes
from quadlearn.optim.design.rotated_basis import RotatedBasis, rotate_basis
from quadlearn.optim.design.spline_features import SplineFeatures
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import Task, prepare
from quadlearn.optim.problem.additive import Additive, BasisCurvature
from quadlearn.optim.problem.passes.values import hold_derivatives
from quadlearn.optim.problem.penalties import Penalty
from quadlearn.optim.solvers.additive import with_curvature

Interactions = int | tuple[int, ...] | None
"""The columns that may be in `z`, or how many of those with the largest curves. None is all."""

COORDINATES = {2: 160, 3: 32, 4: 24}
"""The most in `z` at each degree. Many classes get half as many at degree 2."""
# Few rows support few coordinates: this many for the root of their number, at degree 2 and above.
_PER_ROOT_ROW = (6, 1.1)
# A column without a curve of its own may still interact, so it keeps this share of the usual room.
_LEAST_ROOM = 0.1
# Fine coordinates: powers of each axis's own variance, and of what the evidence did to it.
_FINE_TILT, _FINE_EVIDENCE = -0.2, 0.2
# Beside the constant coordinate of degrees 3 and 4, which sets how dear the higher orders are.
_HIGH_DEGREE_LENGTH = 2.0
# A column's axes share their room in bands that start at these places: the line, then finer detail.
_BANDS = (1, 4, 16)
_EVIDENCE_ROUNDS = 2
# A band's room stays as it is until it has more degrees of freedom than this.
_DOUBT = 2.0
# Batches this small keep the dense copies that some passes make small too.
_BATCH_ROWS = 2**14


@dataclass(frozen=True)
class Coordinates:
    """What `z` holds, for a model of this degree.

    "smooth" is the leading axes of all columns, and "fine" the same with more weight on detail.
    """

    kind: Literal["none", "smooth", "fine", "lines"]
    degree: int = 2


ADDITIVE = Coordinates("none", 1)


class CurveTasks:
    """The tasks of one set of training rows. `additive` is the curves' latest fit on their own."""

    def __init__(
        self, inputs: Inputs, spec: Spec, basis: Basis, interactions: Interactions
    ) -> None:
        self.inputs = replace(inputs, batches=inputs.batches.expand(lambda c: c.split(_BATCH_ROWS)))
        self.spec, self.basis, self.interactions = spec, basis, interactions
        self.rotated = rotate_basis(self.inputs.batches, basis)
        self._alone = self._task(no_modes(basis), 2, self.rotated)
        assert self._alone.additive is not None
        if basis.monotone and self._alone.design.n_outputs > 1:
            raise ValueError("A monotone column needs a quantity or two classes, and y has more.")
        problem, precision = self._alone.problem(Penalty(1.0, nuclear=True)), self._alone.precision
        with one_blas_thread():
            problem = hold_derivatives(problem, self._alone.empty(), precision)[0]
            first = with_curvature(problem, precision).additive
        assert first is not None
        assert first.curvature is not None
        self.additive, self._null_curvatures = first, first.curvature.diagonals

    def fit_alone(self, spec: Spec, start: Additive | None = None) -> Fit:
        """The curves without interactions. They become `additive`."""
        spec = replace(spec, penalty="nuclear", alpha=1.0, rank=None)
        fit = solve(self._alone, spec, None, start or self.additive)
        assert fit.additive is not None
        self.additive = fit.additive
        return fit

    def share_room(self, spec: Spec) -> None:
        """Lengthen the axes whose weights are larger than the ridge expects; shorten the rest."""
        self.fit_alone(spec)
        for _ in range(_EVIDENCE_ROUNDS):
            gains = _evidence_gains(self.additive, self._null_curvatures)
            self._null_curvatures = self._null_curvatures * gains**2
            self.fit_alone(spec, _rescaled(self.additive, gains))

    def task(self, coordinates: Coordinates) -> Task:
        """A new task, whose fits start from `additive`."""
        task = self._task(
            self._modes(coordinates), max(coordinates.degree, 2), self.additive.rotated
        )
        return replace(task, additive=self.additive)

    def _task(self, modes: Floats, degree: int, axes: RotatedBasis) -> Task:
        # At degree 2, a constant coordinate would only repeat the additive block.
        features = SplineFeatures(
            len(modes), None, degree == 2, degree, projection=modes, basis=self.basis, rotated=axes
        )
        return prepare(self.inputs, self.spec, features)

    def _modes(self, coordinates: Coordinates) -> Floats:
        axes, fitted, batches = self.rotated, self.additive, self.inputs.batches
        squares = fitted.rotated.variances * (fitted.weights**2).sum(axis=0)
        sizes = np.sqrt(np.bincount(axes.owners, squares)[:-1])
        ranked = np.argsort(-sizes, kind="stable")
        ranked = ranked[~np.isin(ranked, self.basis.monotone)]
        chosen = (
            self.interactions
            if isinstance(self.interactions, tuple)
            else ranked[: self.interactions]
        )
        allowed = np.isin(np.arange(len(sizes)), chosen) & (coordinates != ADDITIVE)
        if coordinates.kind == "lines":
            return line_modes(batches, self.basis, axes, allowed)
        room = sizes / (np.sqrt(np.mean(sizes**2)) or 1) + _LEAST_ROOM
        gains = np.append(allowed * np.sqrt(room), 0)[axes.owners]
        if coordinates.kind == "fine":
            own, learned = axes.variances[:-1], fitted.rotated.variances[:-1]
            gains[:-1] *= own**_FINE_TILT * (learned / own) ** _FINE_EVIDENCE
        degree = max(coordinates.degree, 2)
        count = COORDINATES[degree] // (2 if degree == 2 and len(fitted.weights) > 1 else 1)
        count = min(count, 2 + int(_PER_ROOT_ROW[degree > 2] * self.inputs.n_rows**0.5))
        modes = leading_modes(batches, self.basis, axes, gains, count)
        return modes if degree == 2 else _HIGH_DEGREE_LENGTH * modes


def _evidence_gains(additive: Additive, diagonals: Floats) -> Floats:
    """MacKay's update: a band's prior variance is its squared weights over their freedom.

    Freedom is counted at the empty model's curvature: where classes separate, a fit's own vanishes.
    The ramps of a monotone curve overlap too much for that count, and keep their room.
    """
    owners = additive.rotated.owners
    bands, bounded = (
        np.searchsorted(_BANDS, additive.rotated.places, "right"),
        additive.rotated.bounded,
    )
    groups = np.unique(owners * (len(_BANDS) + 1) + bands, return_inverse=True)[1]
    freedom = np.bincount(
        groups, (diagonals / (diagonals + additive.smoothing)).sum(axis=0) * ~bounded
    )
    squares = np.bincount(groups, (additive.weights**2).sum(axis=0) * ~bounded)
    if not squares[:-1].any():
        return np.ones(len(owners))
    usual = squares[:-1].sum() / freedom[:-1].sum()
    gains = np.sqrt((squares / usual + _DOUBT) / (freedom + _DOUBT))
    return np.append(gains[groups[:-1]], 1.0)


def _rescaled(additive: Additive, gains: Floats) -> Additive:
    """The same curves, on axes that are this many times longer."""
    old = additive.curvature
    assert old is not None
    among = np.outer(gains[old.leading], gains[old.leading])
    curvature = BasisCurvature(old.leading, old.hessians * among, old.diagonals * gains**2)
    return Additive(
        additive.rotated.scaled(gains), additive.smoothing, additive.weights / gains, curvature
    )
