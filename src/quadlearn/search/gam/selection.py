"""The rounds that choose a GAM's features and their prior variances.

A round looks at every candidate feature, gives the Hessian to those of most signal, and moves the
prior by Fisher scoring. Features are chosen by their prior and not by their fitted weights, which
would pick those that fit noise.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from quadlearn.columns.named_terms import Terms
from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.optim.design.rotated_basis import RotatedBasis
from quadlearn.optim.fitting.targets import Targets
from quadlearn.search.gam import tuning
from quadlearn.search.gam.candidates import Allowed, Candidates, find_candidates
from quadlearn.search.gam.laplace import Laplace
from quadlearn.search.gam.prior import Prior
from quadlearn.search.gam.pruning import interaction_costs
from quadlearn.search.gam.rare_levels import RareLevels
from quadlearn.search.gam.request import Request
from quadlearn.search.gam.rows import Counted

# A curve's features go into the Hessian before a product's of the same signal.
_CURVE_PREFERENCE = 4.0
# If a cap on the interactions costs this many times what pruning may, the rest get another round.
_COSTLY_CAP = 3.0
_NEARLY_EXACT, _MORE_ROUNDS = 1e-3, 2
_ORDER_NAMES = {1: "curves", 2: "pairs", 3: "triples", 4: "terms of four columns"}


@dataclass(frozen=True)
class Chosen:
    """The features are every rotated function, and then the `products`."""

    products: Integers
    variances: Floats  # (F,)
    weights: Floats  # (F, K)
    leading: Integers
    freedom: float
    """About the degrees of freedom of them all."""


class Selection:
    def __init__(
        self, request: Request, rows: Counted, rotated: RotatedBasis, targets: Targets
    ) -> None:
        self.fit, self.prior = (
            Laplace(rows, rotated, targets),
            Prior(rotated, targets.loss.classifies),
        )
        self.rare, self._request = RareLevels(self.fit), request
        self.allowed = Allowed((), np.zeros(len(rotated.tables), bool))

    @property
    def loss_scale(self) -> float:
        """The log likelihood that is worth the whole loss. Squares are judged by their root."""
        fit = self.fit
        total = max(fit.total_loss, fit.n_rows / 2) if fit.is_exact else fit.total_loss
        return total * (2 if fit.loss.has_fixed_curvature else 1)

    @property
    def expected_loss(self) -> float:
        """Akaike's estimate of the summed loss on as many new rows."""
        return (self.fit.total_loss + self.fit.freedom) * self.fit.dispersion

    @property
    def separates(self) -> bool:
        """Whether the classes so nearly separate that Laplace's approximation misleads."""
        fit = self.fit
        return fit.loss.classifies and fit.freedom > tuning.GAM.separating_freedom * fit.total_loss

    def fit_curves(self, rounds: int) -> None:
        for _ in range(rounds):
            self._round()
        # A prior learned under a far larger dispersion leaves errors that pairs would then fit.
        for _ in range(_MORE_ROUNDS):
            if self.fit.is_exact or self.expected_loss > _NEARLY_EXACT * self.fit.null_loss:
                break
            self._round()

    def curve_sizes(self) -> Floats:
        """Each curve's standard deviation."""
        fit, own = self.fit, self.fit.features[:, 1] == 0
        functions = fit.features[own, 0]
        squares = fit.rotated.variances[functions] * (fit.weights[own] ** 2).sum(axis=1)
        return np.sqrt(
            np.bincount(self.prior.owners[functions] + 1, squares, len(fit.rotated.tables) + 1)
        )[1:]

    def fit_interactions(self, orders: tuple[int, ...], columns: Array, most: int | None) -> None:
        """Add each order in turn, and then keep the fewest terms that cost little."""
        limits, additive, additive_freedom = tuning.GAM, self.expected_loss, self.fit.freedom
        for count, order in enumerate(orders, 1):
            is_optional, without = order > 2 and self._request.degree is None, self.expected_loss
            # A step replaces arrays and changes none, so these copies may share them.
            earlier = (
                (copy(self.fit), copy(self.prior), copy(self.rare), self.allowed)
                if is_optional
                else None
            )
            self.allowed = Allowed(orders[:count], columns)
            self._rounds()
            if earlier and self.expected_loss > (1 - limits.triple_gains[0]) * without:
                self.fit, self.prior, self.rare, self.allowed = earlier
        self._solve()
        terms, costs = interaction_costs(self.fit, self.prior, self._candidates())
        worth = int(np.sum(costs > (budget := limits.pruning_cost * self.loss_scale)))
        noise = limits.clear_gain * max(self.fit.freedom - additive_freedom, 0) ** 0.5
        if additive - self.expected_loss < noise * self.fit.dispersion:
            # Together they may be noise, so each must stand out among all the candidates.
            stands_out = -np.diff(costs, append=0) > np.log(1 + columns.sum() ** 2 / 2)
            worth = min(worth, int(np.cumprod(stands_out).sum()))
        kept = worth if most is None else min(worth, most)
        self._request.say(f"keeping {kept:,} of {len(terms):,} interactions")
        if kept < worth and costs[kept] > _COSTLY_CAP * budget:
            # Terms that stood in for each other are told apart once most of them are gone.
            self.allowed = replace(self.allowed, terms=terms[: 2 * kept])
            self._round()
            self._solve()
            terms = interaction_costs(self.fit, self.prior, self._candidates())[0]
            self.allowed = replace(self.allowed, terms=terms[:kept])
            self._round()
        self.allowed = replace(self.allowed, terms=terms[:kept])

    def fit_named(self, terms: Terms) -> None:
        """Exactly these interactions, by their columns."""
        orders, numbers = tuple(sorted(set(map(len, terms)))), self.prior.numbered(terms)
        self.allowed = replace(self.allowed, orders=orders, terms=numbers, are_named=True)
        self._rounds()
        self._solve()

    def gain_of_triples(self, columns: Array) -> float:
        """About the fraction of the loss that they would gain."""
        found = find_candidates(self.fit, self.prior, Allowed((3,), columns))
        if self.fit.is_exact or not len((found := found[found.is_product]).features):
            return 0.0
        self.prior.screen(found.features, found.squares, found.curvatures, self.fit.n_outputs)
        return float(found.gains(self.prior.variances(found.features)).sum()) / (
            self.loss_scale or 1
        )

    def chosen(self) -> Chosen:
        found, limits, rare = self._candidates(), tuning.GAM, self.rare
        variances = self.prior.variances(found.features)
        signals, count = variances * found.curvatures, int(np.sum(~found.is_product))
        strongest = count + np.argsort(-signals[count:])[: limits.most_products]
        kept = np.union1d(np.arange(count), strongest[signals[strongest] > limits.least_signals[1]])
        if self.allowed.are_named:  # However weak a term is, it keeps its strongest product.
            order = np.argsort(-signals, kind="stable")
            firsts = np.unique(self.prior.terms(found.features[order]), return_index=True)[1]
            kept = np.union1d(kept, order[firsts])
        found, variances, signals = found[kept], variances[kept], signals[kept]
        leading, weights = self._leading(found, signals), self.fit.weights_of(found.features)
        outside = signals[self.fit.places_of(found.features) < 0]
        return Chosen(
            products=found.features[count:],
            variances=np.insert(variances, count, rare.variances),
            weights=np.insert(weights, count, rare.weights, axis=0),
            leading=leading + len(rare.variances) * (leading >= count),
            freedom=self.fit.freedom
            + rare.freedom
            + np.sum(outside / (1 + outside)) * self.fit.n_outputs / 2,
        )

    def _rounds(self) -> None:
        for _ in range(tuning.GAM.rounds[1]):
            if self._request.is_late:
                break
            before = self.expected_loss
            self._round()
            if self.expected_loss > (1 - tuning.GAM.round_gain) * before:
                break

    def _round(self) -> None:
        fit, prior, found = self.fit, self.prior, self._candidates()
        new = found.is_product & ~np.isin(prior.terms(found.features), prior.terms(fit.features))
        if new.any() and tuning.GAM.screens:
            prior.screen(
                found.features[new], found.squares[new], found.curvatures[new], fit.n_outputs
            )
        signals = prior.variances(found.features) * found.curvatures
        found = found[self._leading(found, signals)]
        fit.choose(found.features)
        order = max(self.allowed.orders, default=1)
        self._request.say(f"weighing the {_ORDER_NAMES[order]}, on {len(fit.features):,} features")
        for step in range(tuning.GAM.steps[order > 1]):
            self._solve()
            # What more steps would learn from such a fit is mostly the approximation's error.
            if self.separates and step >= (order > 1):
                break
            if len(fit.features) > 1:  # The first is the constant, whose prior is fixed.
                slopes, information, freedom = fit.evidence_derivatives(found.ratios)
                prior.update(fit.features[1:], slopes[1:], information[1:, 1:], freedom[1:])

    def _solve(self) -> None:
        fit = self.fit
        fit.solve(self.prior.variances(fit.features), 4 if fit.n_outputs == 1 else 10)
        if tuning.GAM.learns_rare_levels:
            self.rare.update(fit)
        fit.estimate_dispersion(self.rare.freedom)

    def _candidates(self) -> Candidates:
        return find_candidates(self.fit, self.prior, self.allowed)

    def _leading(self, found: Candidates, signals: Floats) -> Integers:
        """The constant and monotone terms' features always lead."""
        limits, fit = tuning.GAM, self.fit
        fewest, per_row = limits.leading_rows
        count = int(min(limits.leading[fit.n_outputs > 1], max(fewest, per_row * len(fit.rows.y))))
        always = fit.rotated.is_bounded(found.features) | (found.features[:, 0] == 0)
        order = np.argsort(-signals * np.where(found.is_product, 1, _CURVE_PREFERENCE))[:count]
        return np.union1d(order[signals[order] > limits.least_signals[0]], np.flatnonzero(always))
