"""Fitting a GAM whose features and prior variances have been chosen, and making its `TermModel`."""

from dataclasses import dataclass, replace

import numpy as np

from quadlearn.columns.schema import Schema
from quadlearn.io.batches import Batch, is_on_disk
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.parts import Parts
from quadlearn.linalg.threads import threads_for
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.model.interactions import TermTable
from quadlearn.model.low_rank import LowRank
from quadlearn.model.moments import ColumnMoments
from quadlearn.model.term_model import TermModel
from quadlearn.model.unseen import curve_tables
from quadlearn.optim.design.terms import TermDesign, TermRows
from quadlearn.optim.fitting.solve import Fit
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.targets import Targets
from quadlearn.optim.problem.ridge import Ridge, RidgeBlock
from quadlearn.optim.solvers.ridge import RidgeSolution, solve_ridge

_BLOCK_ROWS = 4096
# Rows are kept ready while all of them take less than this: in memory, and on disk.
_CACHE_BYTES = 2**29, 2**27


@dataclass(frozen=True, eq=False)
class TermProblem:
    """All that it takes to pose a GAM's last problem, on any rows. It is in the solver's units."""

    design: TermDesign
    targets: Targets
    precisions: Floats  # (F, K)
    leading: Integers
    """The features that the rows say most about, whose Hessian is formed in full."""
    start: Floats  # (F, K)
    low_rank: LowRank
    """The directions of `design`, in their coordinates. Their values are fitted again."""

    def posed(self, batches: Parts[Batch]) -> Ridge:
        targets, design, encode = self.targets, self.design, self.targets.encode
        batches = batches.expand(targets.weigh).expand(Batch.weighted)
        n_rows, weight, mapped = batches.reduce(
            lambda b: (len(b.y), b.weights.sum(), int(is_on_disk(b.X)))
        )
        row_bytes = 24 * len(design.rotated.tables) + 12 * len(design.functions)
        keeps = n_rows * row_bytes <= _CACHE_BYTES[bool(mapped)]

        def blocks(batch: Batch) -> list[RidgeBlock]:
            return [
                RidgeBlock(
                    TermRows(design, each.X, keeps),
                    encode(each.y).astype(float),
                    each.weights / weight,
                    0.0 if each.offsets is None else np.atleast_2d(each.offsets.T),
                )
                for each in batch.split(_BLOCK_ROWS)
            ]

        return Ridge(
            batches.expand(blocks), design, targets.loss, targets.intercept, self.precisions
        )

    def model(self, weights: Floats) -> TermModel:
        """In the user's units."""
        design, targets, rotated = self.design, self.targets, self.design.rotated
        unit, schema = targets.units.unit, Schema.of(rotated.basis.columns)
        curves, products, values = np.split(
            unit * weights, np.cumsum([design.n_curves, len(design.products)])
        )
        spectral = self.low_rank.spectral
        spectral = replace(spectral, values=values[np.arange(len(values)), spectral.outputs])
        low_rank = replace(self.low_rank, spectral=spectral.canonical(self.low_rank.features.space))
        terms = curve_tables(schema, low_rank, rotated.coefficients(curves), rotated.means)
        bases, interactions = _interaction_terms(design, products)
        return TermModel(
            schema,
            terms + interactions,
            low_rank,
            targets.units.shift + unit * targets.intercept + curves[0],
            targets.loss.link,
            targets.classes,
            moments=ColumnMoments(
                rotated.means, np.sqrt((rotated.squares - rotated.means**2).clip(0))
            ),
            interaction_bases=bases,
        )


def solve_terms(
    problem: TermProblem, batches: Parts[Batch], n_rows: int, spec: Spec
) -> tuple[Fit, RidgeSolution]:
    """The fit's `alpha` and `alpha_max` are left for the caller, who chose the precisions."""
    units = problem.targets.units
    # Far targets add a near constant to a robust objective, which must not loosen the fit.
    tol = max(spec.tol * units.near_share, min(spec.tol, 1e-6))
    with threads_for(
        n_rows, len(problem.design.functions) + 4 * len(problem.design.rotated.tables)
    ):
        ridge = problem.posed(batches)
        solution = solve_ridge(
            ridge, problem.start, problem.leading, tol, spec.max_iter, spec.on_round
        )
    model = problem.model(solution.weights).with_offsets(spec.offset_names)
    fit = Fit(
        model=model,
        spec=spec,
        features=problem,
        alpha=0.0,
        alpha_max=0.0,
        objective=units.objective(solution.objective),
        relative_gap=solution.gaps[-1],
        converged=solution.gaps[-1] <= spec.tol,
        gap_is_exact=True,
        gaps=solution.gaps,
        convex=model.low_rank.spectral,
    )
    return fit, solution


def no_low_rank(n_features: int, n_outputs: int) -> LowRank:
    features = FeatureMap(n_features, homogeneous=True, projection=np.zeros((n_features, 1)))
    return LowRank(features, Spectral.empty(features.space, n_outputs))


def _interaction_terms(
    design: TermDesign, weights: Floats
) -> tuple[tuple[Floats, ...] | None, tuple[TermTable, ...]]:
    """Each column's functions that are in some product, and a table of weights for each term."""
    rotated, functions, products = design.rotated, design.functions, design.products
    if not len(products):
        return None, ()
    ends = functions.searchsorted(rotated.starts)
    bases = tuple(
        table[:, functions[ends[j] : ends[j + 1]] - rotated.starts[j]]
        for j, table in enumerate(rotated.tables)
    )
    owners, terms = rotated.owners[products], []
    places = functions.searchsorted(products) - ends[owners]
    for own in groups_of(owners):
        columns = tuple(j for j in owners[own[0]].tolist() if j >= 0)
        index = places[own, : len(columns)]
        table = np.zeros((*index.max(axis=0) + 1, weights.shape[1]))
        table[tuple(index.T)] = weights[own]
        terms.append(TermTable(columns, table))
    return bases, tuple(sorted(terms, key=lambda term: (len(term.columns), term.columns)))


def groups_of(owners: Integers) -> list[Integers]:
    """The places of each term's features, given their columns (F, factors)."""
    order = np.lexsort(owners.T[::-1])
    return np.split(order, np.flatnonzero(np.diff(owners[order], axis=0).any(axis=1)) + 1)
