"""What Laplace's approximation to a GAM's posterior says of each curve and term.

The penalty is read as a normal prior, so the weights' covariance is the inverse of the penalised
Hessian. Unlike a spread over refits, it counts what shrinkage has taken from a rare level.

A curve's prior variance is itself an estimate, so its band allows for a larger one. Where some
rows of a quantity are noisier than the rest, bands and Bayes factors use their own dispersion.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.optim.fitting.terms import TermProblem, groups_of
from quadlearn.optim.problem.ridge import Hessian
from quadlearn.optim.solvers.ridge import Preconditioner, RidgeSolution

# On a curve's log prior variance, before any row is seen.
_PRIOR_INFORMATION = 1.0


@dataclass(frozen=True, eq=False)
class Posterior:
    """In the user's units. NaN stands where there is no honest answer."""

    errors: Floats  # (D, K)
    """The standard deviation of each curve, at each of its knots or levels."""
    differences: Floats  # (D, K)
    """That of the curve's difference from its value at the commonest knot or level."""
    terms: dict[tuple[int, ...], Floats]
    """By columns, three rows (3, K): the effective degrees of freedom, the share of the term's
    posterior mean square that is not noise, and its log Bayes factor against 0."""


def posterior_of(problem: TermProblem, solution: RidgeSolution, scale: float) -> Posterior:
    """`scale` is the mean loss over the negative log likelihood."""
    design, rotated, hessian = problem.design, problem.design.rotated, solution.hessian
    change, leading = Preconditioner(hessian, problem.precisions), hessian.leading
    deviations = np.sqrt(scale / problem.precisions)
    roots, variances = [root * scale**0.5 for root in change.roots], change.scale**2 * scale
    outside = np.ones(len(variances), bool)
    outside[leading] = False
    variances[leading] = np.array([(root**2).sum(axis=1) for root in roots]).T
    owners = np.pad(
        rotated.owners[:, None], ((0, 0), (0, design.products.shape[1] - 1)), constant_values=-1
    )
    owners = np.concatenate([owners, rotated.owners[design.products]])
    groups = groups_of(owners)[1:]
    sizes = np.concatenate([rotated.variances, rotated.variances[design.products].prod(axis=1)])
    # In units of the prior's standard deviations.
    weights, spreads = solution.weights / deviations, (variances / deviations**2).clip(1e-300, 1)
    places = [leading.searchsorted(own[~outside[own]]) for own in groups]
    joint = np.array(
        [
            wald_statistics(root / deviations[leading, k, None], weights[leading, k], places)
            for k, root in enumerate(roots)
        ]
    ).transpose(2, 1, 0)
    squares, ratios, terms = (
        weights**2 / spreads,
        _noise_ratios(problem, hessian, hessian.diagonal, hessian.noise),
        {},
    )
    for own, (wald, logs) in zip(groups, joint, strict=True):
        signal, noise = sizes[own] @ solution.weights[own] ** 2, sizes[own] @ variances[own]
        apart = own[outside[own]]
        local = (squares[own] * ratios[own]).sum(axis=0) / (squares[own].sum(axis=0) + 1e-300)
        wald = (wald + squares[apart].sum(axis=0)) / local.clip(1)
        factors = (wald + logs + np.log(spreads[apart]).sum(axis=0)) / 2
        columns = tuple(j for j in owners[own[0]].tolist() if j >= 0)
        terms[columns] = np.array(
            [(1 - spreads[own]).sum(axis=0), signal / (signal + noise), factors]
        )
    errors = _curve_variances(problem, solution, scale, _widening(problem, weights, 1 - spreads))
    if len(roots) > 1:  # Each class's score is measured from the mean over the classes.
        errors = errors * (1 - 2 / len(roots)) + errors.mean(axis=-1, keepdims=True) / len(roots)
    # Part of such a column's curve lies in the block, or in a monotone pair.
    paired = np.intersect1d(rotated.owners[rotated.monotone_products], rotated.basis.monotone)
    for j in np.union1d(rotated.basis.owners[design.directions.any(axis=1)], paired).astype(int):
        errors[:, rotated.basis.slices[j]] = np.nan
        terms = {columns: own for columns, own in terms.items() if j not in columns}
    errors = np.sqrt(errors) * problem.targets.units.unit
    return Posterior(errors[0], errors[1], terms)


def _noise_ratios(
    problem: TermProblem, hessian: Hessian, masses: Floats, squares: Floats
) -> Floats:
    """How many times the usual dispersion some rows have, if more. Classes have only one."""
    usual = hessian.noise[0] / hessian.diagonal[0]
    if problem.targets.loss.classifies or not usual.all():
        return np.ones(masses.shape)
    return np.asarray(squares / (usual * masses + 1e-300)).clip(1)


def _widening(problem: TermProblem, weights: Floats, freedom: Floats) -> Floats:
    """For each feature, a factor (F, K) on its prior variance that the rows would not rule out.

    A curve's is one standard error in logs above MacKay's estimate from that output alone.
    """
    owners, factors = problem.design.rotated.owners, np.ones(weights.shape)
    for own in groups_of(owners[:, None])[1:]:
        estimate = ((weights[own] ** 2).sum(axis=0) + 1) / (freedom[own].sum(axis=0) + 1)
        information = (freedom[own] ** 2).sum(axis=0) / 2 + _PRIOR_INFORMATION
        factors[own] = np.maximum(estimate, 1) * np.exp(information**-0.5)
    return factors


def _curve_variances(
    problem: TermProblem, solution: RidgeSolution, scale: float, widening: Floats
) -> Floats:
    """The curves' mean squared errors, and their differences' from the base, (2, D, K).

    Under the wider prior, that is the variance plus the square of how far the curve would move.
    """
    rotated, leading, n_curves = problem.design.rotated, problem.leading, problem.design.n_curves
    change = Preconditioner(solution.hessian, problem.precisions / widening)
    released = problem.precisions * (1 - 1 / widening) * solution.weights
    moves = rotated.coefficients(change.to_weights(change.from_weights(released))[:n_curves])
    outside = change.scale**2
    outside[leading] = 0
    found = np.zeros((2, *moves.shape))
    found[:, rotated.rare] = outside[rotated.starts[-1] : n_curves]
    for j, (table, own) in enumerate(zip(rotated.tables, rotated.basis.slices, strict=True)):
        (start, stop), base = rotated.starts[j : j + 2], rotated.means[own].argmax()
        places = slice(*leading.searchsorted([start, stop]))
        covariances = [root[places] @ root[places].T for root in change.roots]
        sums = [each[own] for each in solution.hessian.by_basis]
        if j in rotated.basis.splines:  # One knot has too few rows to tell their noise.
            sums = [uniform_filter1d(each, 1 + len(each) // 8, axis=0) for each in sums]
        ratios = _noise_ratios(problem, solution.hessian, *sums)
        for kind, functions in enumerate([table, table - table[base]]):
            found[kind, own] += functions**2 @ outside[start:stop]
            found[kind, own] += (moves[own] - kind * moves[own][base]) ** 2 / scale
            functions = functions[:, leading[places] - start]
            for k, covariance in enumerate(covariances):
                found[kind, own, k] += ((functions @ covariance) * functions).sum(axis=1).clip(0)
            found[kind, own] *= np.maximum(ratios, kind * ratios[base])
    return found * scale


def wald_statistics(
    root: Floats, weights: Floats, groups: Sequence[Integers]
) -> tuple[Floats, Floats]:
    """`w' C^-1 w` and `log det C` for each group of weights, whose covariance is `root @ root.T`.

    In units of the prior's deviations, half their sum is the Savage-Dickey log Bayes factor.
    """
    squares, logs = np.zeros((2, len(groups)))
    by_size = defaultdict(list)
    for place, own in enumerate(groups):
        by_size[len(own)].append(place)
    for size, places in by_size.items():
        index = np.array([groups[place] for place in places], np.intp).reshape(len(places), size)
        rows, values = root[index].astype(float), weights[index]
        covariances = rows @ rows.mT * (1 + 1e-9 * np.eye(size))
        squares[places] = (values * np.linalg.solve(covariances, values[..., None])[..., 0]).sum(
            axis=1
        )
        logs[places] = np.linalg.slogdet(covariances)[1]
    return squares, logs
