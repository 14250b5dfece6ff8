"""The fitted model. Predicting, explaining, saving and exporting read this and nothing else.

    score_k(x) = intercept_k + offset + sum_T f_Tk(x_T) + sum_r value_rk (u_rk' z(x))^2

Its methods take *rows*: the positions that its columns give to a table's cells. For a model of
plain numbers, those are the numbers themselves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from quadlearn.columns.schema import Schema
from quadlearn.linalg.arrays import (
    Array,
    Floats,
    beside,
    cast,
    is_sparse,
    like,
    namespace,
    to_host,
)
from quadlearn.model.conformal import Conformal, Threshold
from quadlearn.model.edit import Edit
from quadlearn.model.interactions import Interactions, TermTable
from quadlearn.model.links import Link, inverse_link, log_softmax, per_class
from quadlearn.model.low_rank import LowRank
from quadlearn.model.moments import Background, ColumnMoments
from quadlearn.model.score_bins import ScoreBins

_BLOCK_NUMBERS = 2**18


@dataclass(frozen=True, eq=False)
class TermModel:
    """It has K outputs: one for a quantity or two classes, and otherwise one for each class."""

    schema: Schema
    terms: tuple[TermTable, ...]
    low_rank: LowRank
    intercept: Floats  # (K,)
    link: Link = "identity"
    classes: Any = None
    has_offset: bool = False
    """Whether the training rows had offsets. Unless `offset_names` says otherwise, exposures."""
    threshold: Threshold | None = None
    conformal: Conformal | None = None
    moments: ColumnMoments | None = field(default=None, compare=False)
    background: Background | None = field(default=None, compare=False)
    interaction_bases: tuple[Floats, ...] | None = None
    """If any term has several columns: the functions of each column that such terms multiply."""
    offset_names: tuple[str, ...] | None = None
    edits: tuple[Edit, ...] | None = None
    score_bins: ScoreBins | None = field(default=None, compare=False)

    @property
    def positive(self) -> int | None:
        """The place of the class that the user named on the command line."""
        return self.schema.origin.positive if self.schema.origin else None

    @property
    def offset_inputs(self) -> tuple[str, ...]:
        """Which of "exposure" and "offset" the fit was given."""
        return self.offset_names or ("exposure",) * self.has_offset

    def with_offsets(self, names: tuple[str, ...]) -> "TermModel":
        return replace(self, has_offset=bool(names), offset_names=names or None)

    @cached_property
    def curves(self) -> tuple[TermTable, ...]:
        return tuple(term for term in self.terms if len(term.columns) == 1)

    @cached_property
    def interactions(self) -> Interactions | None:
        terms = tuple(term for term in self.terms if len(term.columns) > 1)
        return Interactions(self.interaction_bases or (), terms) if terms else None

    @property
    def degree(self) -> int:
        """The most columns, or coordinates, that it multiplies."""
        return max(
            self.low_rank.features.degree, self.interactions.order if self.interactions else 1
        )

    @cached_property
    def quadratic(self) -> "TermModel":
        """The curves, and one low-rank block that holds the pairs too. Triples are left out."""
        if self.interactions is None:
            return self
        block = self.interactions.with_pairs(self.low_rank)
        return replace(self, terms=self.curves, low_rank=block, interaction_bases=None)

    @cached_property
    def block_columns(self) -> list[int]:
        """Those that the low-rank block uses."""
        if not len(self.low_rank.spectral.values):
            return []
        loadings = self.low_rank.affine.loadings
        return [j for j, own in enumerate(self.schema.slices) if loadings[:, own].any()]

    @cached_property
    def edited_places(self) -> dict[tuple[int, ...], Edit]:
        """The last edit of each term that has had one."""
        titles = [column.title for column in self.schema.columns] if self.edits else []
        return {tuple(map(titles.index, e.term)): e for e in self.edits or () if e.term}

    @cached_property
    def dropped_curves(self) -> list[tuple[int, ...]]:
        """A low-rank block leaves a trace of such a curve between knots, so its columns stay."""
        edits = self.edited_places.items()
        curves = [places for places, edit in edits if edit.action == "drop" and len(places) == 1]
        return [places for places in curves if places[0] not in self.block_columns]

    def term_places(self) -> list[tuple[int, ...]]:
        """The columns of every term. A low-rank block joins all the columns that it uses."""
        places: dict[tuple[int, ...], None] = {(j,): None for j in range(self.schema.n_columns)}
        for order in range(2, self.low_rank.features.degree + 1):
            places |= dict.fromkeys(combinations(self.block_columns, order))
        places |= dict.fromkeys(term.columns for term in self.terms)
        return sorted((each for each in places if each not in self.dropped_curves), key=len)

    def table_of(self, term: TermTable, places: Sequence[Any] | None = None) -> Floats:
        """A term's values (..., K) at its columns' whole positions, or at some `places` of each."""
        table = term.coefficients
        for axis, j in enumerate(term.columns if len(term.columns) > 1 else ()):
            assert self.interaction_bases is not None
            basis = self.interaction_bases[j][slice(None) if places is None else places[axis]]
            table = np.moveaxis(
                np.tensordot(basis[:, : table.shape[axis]], table, (1, axis)), 0, axis
            )
        return table

    @property
    def labels(self) -> tuple[Any, ...]:
        """The class that a higher score of each output favours. A quantity has None."""
        return (
            (None,)
            if self.classes is None
            else tuple(self.classes.tolist()[-len(self.intercept) :])
        )

    def predict(self, rows: Array, offsets: Array | None = None) -> Array:
        """Each row's quantity, or its class."""
        scores = self.scores(rows, offsets)
        if self.classes is None:
            return inverse_link(self.link, scores)[:, 0]
        xp = namespace(scores)
        # Scores that differ can round to equal probabilities, and both must name one class.
        ranked = inverse_link("logit", scores) if self.link == "logit" else per_class(scores)
        best = xp.argmax(ranked, axis=1)
        if self.threshold is not None:
            chosen = xp.astype(self.threshold.chosen(scores[:, 0]), best.dtype)
            best = chosen if self.threshold.positive else 1 - chosen
        if isinstance(best, np.ndarray):
            return np.asarray(self.classes[best])
        if self.classes.dtype.kind in "biuf":
            return xp.take(beside(self.classes, scores), best)
        return np.asarray(self.classes[to_host(best)])

    def probabilities(self, rows: Array, offsets: Array | None = None) -> Array:
        return inverse_link(self.link, self.scores(rows, offsets))

    def log_probabilities(self, rows: Array, offsets: Array | None = None) -> Array:
        return log_softmax(self.scores(rows, offsets))

    def decisions(self, rows: Array, offsets: Array | None = None) -> Array:
        """The scores in scikit-learn's shape, which is (n,) for one output."""
        scores = self.scores(rows, offsets)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def scores(self, rows: Array, offsets: Array | None = None) -> Array:
        """Scores (n, K) in float64, in the library and on the device of `rows`."""
        parts = []
        with np.errstate(over="ignore", invalid="ignore"):
            for block, matrix in self._blocks(rows):
                curves, linear = self._joined_curves
                scores: Array = np.zeros(1) if matrix is None or curves is None else matrix @ curves
                if curves is None or len(self.low_rank.spectral.values):
                    own = self.low_rank.scores(self._mapped(block, matrix))
                    scores = own if curves is None else scores + own
                scores = scores + like(self.intercept, scores)
                if self.interactions is not None:
                    scores += self.interactions.scores(matrix)
                if linear:
                    dense = block.toarray() if is_sparse(block) else to_host(block)
                    for (j,), table in linear:
                        scores += like(self.schema.columns[j].lookup(dense[:, j], table), scores)
                parts.append(scores)
        xp = namespace(scores)
        scores = xp.concat(parts) if len(parts) > 1 else scores
        if not xp.all(xp.isfinite(scores)):
            row = int(np.argmin(np.isfinite(to_host(scores)).all(axis=1)))
            raise ValueError(f"Row {row} of X has a value so large that its score overflows.")
        return (
            scores
            if offsets is None
            else scores + like(offsets.reshape(-1, scores.shape[1]), scores)
        )

    def project(self, rows: Array, offsets: None = None) -> Array:
        """Coordinates (n, R): `u_r' z` at degrees 1 and 2, and otherwise `u_r' C u_r`."""
        features, parts = self.low_rank.features, []
        for block, matrix in self._blocks(rows):
            mapped = self._mapped(block, matrix)
            is_direct = features.degree <= 2 and not features.matrices
            parts.append(mapped if is_direct else self.low_rank.forms(mapped))
        return namespace(parts[0]).concat(parts) if len(parts) > 1 else parts[0]

    def _blocks(self, rows: Array) -> Iterator[tuple[Array, csr_array | None]]:
        """Few enough rows at a time to stay in the processor's cache, with their basis matrix."""
        most, basis = 2**14 if is_sparse(rows) else self._block_rows, self.schema.basis
        for start in range(0, max(rows.shape[0], 1), most):
            block = rows[start : min(start + most, rows.shape[0]), ...]
            if basis is None:
                yield block, None
            else:
                is_all = len(basis.columns) == block.shape[1]
                yield block, basis.matrix(block if is_all else block[:, ~self.schema.is_linear])

    @cached_property
    def _block_rows(self) -> int:
        features, rank = self.low_rank.features, len(self.low_rank.spectral.values)
        numbers = features.space.dimension + rank
        if features.matrices:
            numbers *= features.space.dimension
        elif self.schema.basis is not None and features.degree <= 2:
            numbers = (
                rank
                + 4 * self.schema.n_columns
                + (self.interactions.table.shape[1] if self.interactions else 0)
            )
        return max(256, _BLOCK_NUMBERS // numbers)

    def _mapped(self, rows: Array, matrix: csr_array | None) -> Array:
        """The low-rank block's affine map of the rows, at a cost of columns times rank."""
        if self.low_rank.features.matrices:
            return rows
        if matrix is not None:
            table, loadings, origin = self._tabulated
            mapped: Array = matrix @ table
            if len(origin):
                mapped += (rows[:, self.schema.is_linear] - origin) @ loadings
            return mapped
        rows, affine = cast(rows, "float64"), self.low_rank.affine
        constants = affine.constants
        if is_sparse(rows) or self.low_rank.origin_is_near:
            constants = constants - affine.loadings @ affine.origin
        else:
            rows = rows - like(affine.origin, rows)
        return namespace(rows).add(rows @ like(affine.loadings.T, rows), like(constants, rows))

    @cached_property
    def _tabulated(self) -> tuple[Floats, Floats, Floats]:
        """That map as a table on the basis, and the linear columns' loadings and origin."""
        schema, affine, tables, linear = self.schema, self.low_rank.affine, [], []
        for column, own, is_linear in zip(
            schema.columns, schema.slices, schema.is_linear, strict=True
        ):
            if is_linear:
                linear.append(own.start)
            else:
                weights = affine.loadings.T[own]
                tables.append(column.tabulate(weights) - affine.origin[own] @ weights)
        tables[0] += affine.constants  # A column's basis functions sum to 1.
        table = np.ascontiguousarray(np.concatenate(tables))
        return table, affine.loadings.T[linear], affine.origin[linear]

    @cached_property
    def _joined_curves(self) -> tuple[Floats | None, list[tuple[tuple[int, ...], Floats]]]:
        """The curves of the basis's columns as one table, and those of linear columns."""
        schema, tables = self.schema, [(term.columns, term.coefficients) for term in self.curves]
        if schema.basis is None or not tables:
            return None, tables
        joined = np.zeros((schema.basis.size, len(self.intercept)))
        places = np.cumsum(~schema.is_linear) - 1
        for (j,), table in tables:
            if not schema.is_linear[j]:
                joined[schema.basis.slices[places[j]]] += table
        return joined, [each for each in tables if schema.is_linear[each[0]]]
