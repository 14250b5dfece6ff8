"""Which kinds of term a GAM gets: curves, interactions, a low-rank block, or all of them."""

from dataclasses import replace

import numpy as np

from quadlearn.linalg.arrays import Array, Floats
from quadlearn.optim.design.interaction_basis import line_coordinates, smooth_coordinates
from quadlearn.optim.design.rotated_basis import RotatedBasis
from quadlearn.optim.fitting.targets import Targets
from quadlearn.optim.fitting.terms import no_low_rank
from quadlearn.search.folds import Sample
from quadlearn.search.gam import tuning
from quadlearn.search.gam.low_rank import Block, SpectralTest, find_block, spectral_test
from quadlearn.search.gam.request import Request
from quadlearn.search.gam.rows import Counted
from quadlearn.search.gam.selection import Selection

# A column without a curve of its own may still interact, so it keeps this share of the usual scale.
_LEAST_SCALE = 0.1


class Structure:
    """Making one chooses `block`, and the other terms in `selection`."""

    def __init__(
        self, request: Request, rows: Counted, rotated: RotatedBasis, targets: Targets
    ) -> None:
        self.request, self.rows, self.rotated, self.targets = request, rows, rotated, targets
        self.block = Block(no_low_rank(rotated.basis.size, len(targets.intercept)), np.empty(0))
        self.alpha_max, self.gain_of_triples = 0.0, 0.0
        is_additive = (
            request.penalty == "linear" or request.max_interactions == 0 or request.terms == ()
        )
        orders = () if is_additive else tuple(range(2, (request.degree or 3) + 1))
        self._fit_curves(alone=not orders or request.penalty == "nuclear")
        if request.terms:
            self.selection.fit_named(request.terms)
            return
        if self.selection.fit.is_exact or not (orders and (columns := self._interacting()).any()):
            return
        if request.penalty == "nuclear":
            self._join(self._asked_block(columns), orders[1:], columns)
        elif request.penalty or request.alpha or request.max_interactions:
            self.selection.fit_interactions(orders, columns, request.max_interactions)
        else:
            self._fit_either(orders, columns)
        if orders == (2,) and request.max_interactions is None and not self.block.coordinates:
            self.gain_of_triples = self.selection.gain_of_triples(columns)

    def _fit_curves(self, *, alone: bool) -> None:
        """Beside the block. With no interactions to follow, they get a round more."""
        self.selection = Selection(self.request, self.rows, self.rotated, self.targets)
        if len((low_rank := self.block.low_rank).spectral.values):
            fit = self.selection.fit
            scores = low_rank.scores(fit.matrix @ low_rank.affine.loadings.T).T
            fit.fixed += scores
            fit.scores += scores - np.average(scores, axis=1, weights=self.rows.weights)[:, None]
        self.selection.fit_curves(tuning.GAM.rounds[0] + alone)

    def _interacting(self) -> Array:
        """A mask of the columns that may interact."""
        given, sizes = self.request.interactions, self.selection.curve_sizes()
        ranked = np.argsort(-sizes, kind="stable")
        ranked = ranked[~np.isin(ranked, self.rotated.basis.monotone)]
        return np.isin(np.arange(len(sizes)), given if isinstance(given, tuple) else ranked[:given])

    def _fit_either(self, orders: tuple[int, ...], columns: Array) -> None:
        """The interactions, and then a block if they leave low-rank structure."""
        selection, limits = self.selection, tuning.GAM
        lines = line_coordinates(self.rows.inputs().batches, self.rotated, columns)
        curves, first, before = (
            selection.fit.scores.copy(),
            self._test(lines),
            selection.expected_loss,
        )
        self.alpha_max = first.norm
        selection.fit_interactions(orders, columns, None)
        if lines.shape[1] < limits.low_rank_columns or self.request.is_late:
            return
        least, least_left, clearly_left = limits.low_rank_ratios
        if first.ratio < least or (left := self._test(lines)).ratio < least_left:
            return
        # A few badly fitted rows also give a ratio near 1, so the block must prove itself on folds:
        # in place of the interactions, or else on top of them.
        block, rival = (
            self._search("lines", lines, curves, first),
            1 - selection.expected_loss / before,
        )
        if block.gain < rival + limits.low_rank_gain and left.ratio > clearly_left:
            block, rival = self._search("lines", lines, selection.fit.scores, left), 0
        if block.gain >= rival + limits.low_rank_gain:
            self._join(block, orders, columns)

    def _asked_block(self, columns: Array) -> Block:
        """On the lines or on the leading smooth functions, whichever validates better."""
        batches, sizes = self.rows.inputs().batches, self.selection.curve_sizes()
        gains = columns * np.sqrt(sizes / (np.sqrt(np.mean(sizes**2)) or 1) + _LEAST_SCALE)
        kinds = {
            "smooth": smooth_coordinates(batches, self.rotated, gains),
            "lines": line_coordinates(batches, self.rotated, columns),
        }
        asked = self.request.coordinates or ("smooth" if self.request.alpha else None)
        blocks = []
        for kind, coordinates in kinds.items():
            if asked in (kind, None) and (test := self._test(coordinates)).ratio:
                blocks.append(self._search(kind, coordinates, self.selection.fit.scores, test))
        return max(blocks, key=lambda block: block.gain, default=self.block)

    def _test(self, coordinates: Floats) -> SpectralTest:
        unit = self.targets.units.strength(nuclear=True)
        return spectral_test(self.selection.fit, coordinates, unit, self.request.spec.seed)

    def _search(self, kind: str, coordinates: Floats, scores: Floats, test: SpectralTest) -> Block:
        """`scores` are those of the terms that it is fitted beside."""
        rows, unit = self.rows, self.targets.units.unit
        self.request.say("searching for a low-rank block")
        Z, offsets = self.selection.fit.matrix @ coordinates, scores.T - self.targets.intercept
        sample = Sample(Z, rows.y, rows.weights, unit * offsets, rows.groups)
        return replace(find_block(self.request, sample, coordinates, test, unit), coordinates=kind)

    def _join(self, block: Block, orders: tuple[int, ...], columns: Array) -> None:
        """The other terms are chosen again, beside it."""
        self.block, self.alpha_max = block, block.alpha_max
        self._fit_curves(alone=not orders)
        if orders:
            self.selection.fit_interactions(orders, columns, None)
