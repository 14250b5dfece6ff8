"""Ranking a GAM's interactions, by what dropping them would cost on new rows.

Under the posterior, the expected cost of moving the weights away from their mean is the quadratic
form of the move in the loss's Hessian. With the terms in order, one Cholesky factor gives that cost
for dropping any number of the last ones while the rest adapt.
"""

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.eigen import factorise
from quadlearn.optim.fitting.posterior import wald_statistics
from quadlearn.optim.fitting.terms import groups_of
from quadlearn.search.gam.candidates import Candidates
from quadlearn.search.gam.laplace import Laplace
from quadlearn.search.gam.prior import Prior


def interaction_costs(
    fit: Laplace, prior: Prior, candidates: Candidates
) -> tuple[Integers, Floats]:
    """The fit's interactions, strongest first, and the log likelihood lost from each one on."""
    products = np.flatnonzero(fit.features[:, 1])
    if not len(products):
        return products, np.empty(0)
    groups = [products[own] for own in groups_of(prior.owners[fit.features[products]])]
    scale = fit.variances**-0.5
    alone = sum(
        wald_statistics(root * scale[:, None], weights * scale, groups)[0]
        for root, weights in zip(fit.roots, fit.weights.T, strict=True)
    )
    alone -= np.array([np.sum((fit.weights[own].T * scale[own]) ** 2) for own in groups])
    groups = [groups[t] for t in np.argsort(-alone, kind="stable")]
    order, gains = (
        np.concatenate([np.flatnonzero(fit.features[:, 1] == 0), *groups]),
        np.zeros(len(scale)),
    )
    ridge = fit.dispersion / fit.variances[order]
    for gram, weights in zip(fit.grams, fit.weights.T, strict=True):
        factor = factorise(gram[order][:, order], ridge, 10 * float(np.finfo(gram.dtype).eps))
        # Only the rows' share of each step counts, and not the prior's.
        gains[order] += (factor @ weights[order]) ** 2 * (1 - ridge / np.diag(factor) ** 2)
    terms = prior.terms(fit.features[[own[0] for own in groups]])
    costs = np.array([gains[own].sum() for own in groups]) / fit.dispersion / 2
    outside = candidates[np.isin(prior.terms(candidates.features), terms)]
    outside = outside[fit.places_of(outside.features) < 0]
    sorter = np.argsort(terms)
    places = sorter[np.searchsorted(terms, prior.terms(outside.features), sorter=sorter)]
    costs += np.bincount(places, outside.gains(prior.variances(outside.features)), len(terms))
    return terms, np.cumsum(costs[::-1])[::-1]
