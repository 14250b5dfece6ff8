"""Exact Shapley values of a table's columns, against the training rows or other background rows."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from scipy.sparse import issparse

from quadlearn.inspection.expansion import Expansion
from quadlearn.inspection.outputs import outputs_of
from quadlearn.inspection.records import Contributions
from quadlearn.linalg.arrays import Floats, row_slices
from quadlearn.linalg.machine import memory_limit
from quadlearn.linalg.parts import total
from quadlearn.model.interactions import TermTable, contract
from quadlearn.model.term_model import TermModel

# The result, and what a caller makes of it.
_COPIES = 5
_BLOCK_NUMBERS = 2**20


def shapley_values(
    model: TermModel,
    rows: Any,
    output: int | None = None,
    background: Any = None,
    offsets: Any = None,
) -> Contributions:
    """By default, each row's own class is explained. Offsets go into the baselines."""
    schema, allowed = model.schema, outputs_of(model, output)
    names = tuple(schema.used or schema.input_names)
    check_room(n_rows := rows.shape[0], len(names))
    outputs = (
        model.scores(rows, offsets).argmax(axis=1)
        if len(allowed) > 1
        else np.full(n_rows, allowed[0])
    )
    if background is not None:
        sums = (schema.features(block).sum(axis=0) for _, block in _blocks(model, background))
        reference = sum(sums) / background.shape[0]
    else:
        assert model.moments is not None
        reference = (model.background or model.moments).mean
    # In a quadratic, the value of a group that plays as one is the sum of its members' values.
    groups = np.cumsum([0, *(len(source.parts) for source in schema.used.values())])[:-1]
    groups = groups if schema.sources else np.arange(len(names))
    joint = None if model.interactions is None else _Joint(model, background)
    values, baselines = np.empty((n_rows, len(names))), np.empty(n_rows)
    for k in np.unique(outputs).tolist():
        split, own = _Split(model, k, reference), np.flatnonzero(outputs == k)
        if background is None:
            mean = split.training_mean()
        else:
            sums = (split.of(block).sum(axis=0) for _, block in _blocks(model, background))
            mean = sum(sums) / background.shape[0]
        for some, block in _blocks(model, rows[own]):
            values[own[some]] = np.add.reduceat(split.of(block) - mean, groups, axis=1)
            if joint is not None:
                values[own[some]] += joint.shares(block, k)
        baselines[own] = (
            split.expansion.level + mean.sum() + (joint.means[:, k].sum() if joint else 0)
        )
    if offsets is not None:
        baselines += offsets.reshape(n_rows, -1)[np.arange(n_rows), outputs]
    return Contributions(values, baselines, outputs, names, classes=model.classes)


class _Split:
    """One output's score, less its low-rank level at `reference`, as a part for each column.

    A column's Shapley value is its part less the mean of that part over the background rows.
    """

    def __init__(self, model: TermModel, output: int, reference: Floats) -> None:
        self.model, self.output, self.reference = model, output, reference
        self.expansion = Expansion.about(model, output, reference)
        self.starts = [own.start for own in model.schema.slices]

    def of(self, rows: Floats) -> Floats:
        schema = self.model.schema
        by_feature = self.expansion.shapley(schema.features(rows) - self.reference)
        parts = np.add.reduceat(by_feature, self.starts, axis=1)
        for term in self.model.curves:
            (j,) = term.columns
            parts[:, j] += schema.columns[j].lookup(
                rows[:, j], term.coefficients[:, [self.output]]
            )[:, 0]
        return parts

    def training_mean(self) -> Floats:
        schema, stored = self.model.schema, self.model.background
        scatter = 0 * self.reference if stored is None else stored.scatter[self.output]
        mean = np.add.reduceat(scatter, self.starts)
        for term in self.model.curves:
            (j,) = term.columns
            means = schema.columns[j].basis_means(self.reference[schema.slices[j]])
            mean[j] += means @ term.coefficients[:, self.output]
        return mean


class _Joint:
    """The Shapley values of a GAM's terms of two or three columns.

    With some of a term's columns taken from the row, its mean over the background needs only the
    mean products of the other columns' functions.
    """

    def __init__(self, model: TermModel, background: Any) -> None:
        schema, stored = model.schema, model.background
        assert model.interactions is not None
        assert schema.basis is not None
        self.interactions, self.basis = interactions, basis = model.interactions, schema.basis
        # A date's parts are one player.
        self.players = [k for k, source in enumerate(schema.used.values()) for _ in source.parts]
        if background is None:
            assert stored is not None
            self.products, self.means = np.asarray(stored.products), np.asarray(stored.term_means)
        else:
            share, blocks = 1 / len(background), _blocks(model, background)
            sums = (interactions.sums(basis.matrix(b), np.full(len(b), share)) for _, b in blocks)
            self.products, self.means = total(sums)

    def shares(self, rows: Floats, output: int) -> Floats:
        values = self.basis.matrix(rows) @ self.interactions.table
        shares = np.zeros((len(rows), self.players[-1] + 1))
        for term, mean in zip(self.interactions.terms, self.means[:, output], strict=True):
            players = [self.players[j] for j in term.columns]
            count = len(distinct := set(players))
            for size in range(count + 1):
                for known in combinations(distinct, size):
                    worth = (
                        self._worth(term, output, values, np.isin(players, known)) if size else mean
                    )
                    for player in distinct:
                        # A coalition is what a member joined to make, or what an outsider may join.
                        sign, before = (1, size - 1) if player in known else (-1, size)
                        shares[:, player] += sign * worth / (count * comb(count - 1, before))
        return shares

    def _worth(self, term: TermTable, output: int, values: Floats, is_known: Any) -> Floats:
        table, places = term.coefficients[..., output], self.interactions.places(term)
        if len(absent := np.flatnonzero(~is_known)):
            moments = self.products[places[absent[0]], places[absent[1]] if len(absent) > 1 else 0]
            table = np.tensordot(table, moments, (absent, np.arange(len(absent))))
        return contract(table, [values[:, places[axis]] for axis in np.flatnonzero(is_known)])


def _blocks(model: TermModel, rows: Any) -> Iterator[tuple[slice, Floats]]:
    """The rows as dense arrays, few enough at a time for their features to be formed."""
    for some in row_slices(rows.shape[0], _BLOCK_NUMBERS // model.schema.n_features):
        yield some, dense(rows[some])


def dense(rows: Any) -> Floats:
    return np.asarray(rows.toarray() if issparse(rows) else rows, float)


def check_room(n_rows: int, n_columns: int) -> None:
    if (needed := _COPIES * 8 * n_rows * n_columns) > memory_limit():
        raise ValueError(
            f"Explaining {n_rows:,} rows of {n_columns:,} features needs about "
            f"{needed / 1e9:,.0f} GB. Pass fewer rows at a time."
        )
