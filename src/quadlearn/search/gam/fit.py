"""A GAM's fit from start to end.

1. On a sample of the rows, the curves' prior is learned by marginal likelihood (`selection`).
2. So is that of the interactions, and the weakest of them are dropped (`pruning`).
3. If low-rank structure is left, or the nuclear norm is asked for, a search finds its directions
   (`structure`, `low_rank`).
4. Folds validate the overall strengths, where the user asks or Laplace's approximation is unsure
   (`plan`, `strengths`).
5. All rows are fitted, by a weighted ridge that ends on a duality gap (`optim.fitting.terms`).
"""

import time
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from quadlearn.io.batches import Inputs
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.threads import one_blas_thread
from quadlearn.optim.design.rotated_basis import rotate_basis
from quadlearn.optim.fitting.background import LazyPosterior
from quadlearn.optim.fitting.posterior import posterior_of
from quadlearn.optim.fitting.solve import Fit
from quadlearn.optim.fitting.terms import TermProblem, solve_terms
from quadlearn.optim.solvers.ridge import RidgeSolution
from quadlearn.search.folds import Sample
from quadlearn.search.gam import tuning
from quadlearn.search.gam.links import LOG_LOSS, may_suit_log_link, root_squared_error
from quadlearn.search.gam.plan import Plan
from quadlearn.search.gam.request import Request


@dataclass(frozen=True)
class GAMFit:
    fit: Fit
    plan: Plan
    posterior: LazyPosterior | None
    link_errors: dict[str, float] | None
    """If two links were tried, each loss's root mean squared error on the validation rows."""
    flattened: list[int]
    """The monotone columns whose constraint took away most of an effect."""


def fit_gam(
    request: Request,
    inputs: Inputs,
    sample: Sample,
    given: Floats,
    centred_on: Inputs,
    *,
    any_link: bool,
) -> GAMFit:
    """`given` are the sample's weights as the user gave them. The terms average 0 over the rows
    that they are `centred_on`, which differ from the `inputs` in their weights at most.

    With `any_link`, a log link is tried too where it may suit, and the better link wins.
    """
    requests, errors, merits, plans = [request], {}, [], list[Plan]()
    # A pinned strength is in the units of one loss.
    if any_link and not (request.alpha or request.smoothing) and may_suit_log_link(sample):
        halved = replace(request, deadline=(time.time() + request.deadline) / 2)
        requests = [halved, replace(request, spec=replace(request.spec, loss=LOG_LOSS))]
    with one_blas_thread():
        rotated = rotate_basis(centred_on.batches, request.basis, request.terms or (), request.held)
        for own in requests:
            if plans:
                request.say("trying a log link")
            plans.append(plan := Plan(own, inputs, sample, given, rotated))
            plan.validate(always=len(requests) > 1)
            if plan.trials is not None and len(requests) > 1:
                errors[own.spec.loss] = error = root_squared_error(plan.trials)
                best = plan.results.mean(plan.results.ranking()[0])
                merits.append(-error if request.scorer is None else best.merit[0])
    plan = plans[bool(merits and merits[1] > merits[0])]
    request.say(f"fitting all {inputs.n_rows:,} rows")
    fit, solution = solve_terms(
        problem := plan.problem, inputs.batches, inputs.n_rows, plan.request.spec
    )
    fit = replace(fit, alpha=plan.params(plan.strengths)["alpha"], alpha_max=plan.alpha_max)
    posterior = cache(partial(posterior_of, problem, solution, plan.scale))
    honest = posterior if plan.has_honest_posterior else None
    return GAMFit(fit, plan, honest, errors or None, _flattened(problem, solution, plan.scale))


def _flattened(problem: TermProblem, solution: RidgeSolution, scale: float) -> list[int]:
    """The problem's start was fitted without the constraints, so it shows what they cost."""
    design, leading, found = problem.design, problem.leading, []
    rotated, (share, statistic, of_loss) = design.rotated, tuning.GAM.flattening
    for j in rotated.basis.monotone:
        of_curve = (rotated.owners == j) & rotated.bounded
        of_pairs = (rotated.owners[design.products] == j).any(axis=1)
        own = np.isin(leading, np.flatnonzero(np.append(of_curve, of_pairs)))
        free, hessian = problem.start[leading[own], 0], solution.hessian.matrices[0][own][:, own]
        lost = (change := free - solution.weights[leading[own], 0]) @ hessian @ change
        if lost > max(
            share * free @ hessian @ free, statistic * scale, of_loss * solution.objective
        ):
            found.append(j)
    return found
