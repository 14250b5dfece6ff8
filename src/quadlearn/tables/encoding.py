"""A rule for each column of a table, and the matrix of numbers that they make."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.tables.frames import as_table
from quadlearn.tables.limits import MAX_FEATURES, require_memory
from quadlearn.tables.numbers import read_numbers
from quadlearn.tables.rules import (
    CategoryRule,
    NumberRule,
    Policy,
    Rule,
    SetAside,
    category_rule,
    learn_rule,
    number_rule,
)
from quadlearn.tables.table import Table, locate
from quadlearn.tables.text import counted, listed, quoted

MANY_ROWS = 0.1
DRIFTED = "on rows like these, predictions may be poor and no guarantee is in force."

Tally = Counter[tuple[str, str]]
"""How many cells needed help, by column and by the kind of help."""


@dataclass(frozen=True)
class Encoding:
    """Without `rules`, rows are sparse, and a file's index `first_index` is the first feature."""

    rules: tuple[Rule, ...]
    n_columns: int
    named: bool
    first_index: int = 0
    missing: tuple[str, ...] | None = None

    @property
    def width(self) -> int:
        """The numbers in an encoded row."""
        return sum(rule.width for rule in self.rules) or self.n_columns

    @property
    def feature_sources(self) -> tuple[str, ...]:
        sources = (rule.name for rule in self.rules for _ in rule.feature_names())
        return tuple(sources if self.rules else self.input_names)

    @property
    def input_names(self) -> list[str]:
        indices = range(self.first_index, self.first_index + self.n_columns)
        return [rule.name for rule in self.rules] or [f"x{j}" for j in indices]

    def encode(self, X: Any, tally: Tally | None = None) -> Any:
        """The features of each row. `tally` counts the cells that needed help."""
        table = as_table(X)
        if table.matrix is not None:
            return self._encode_sparse(table, from_file=table is X, tally=tally)
        if table.missing is None:
            table = replace(table, missing=self.missing)
        if not self.rules:
            self._check_width(table.shape[1])
            rules: Sequence[Rule] = [NumberRule(name, np.nan) for name in table.names]
            return _apply(rules, range(len(rules)), table, tally)
        return _apply(self.rules, self._positions(table), table, tally)

    def cells(self, X: Any) -> tuple[Any, ...] | None:
        """The columns that are used, as they were written. Sparse rows have none."""
        table = as_table(X)
        if table.matrix is not None or not self.rules:
            return None
        places = zip(self.rules, self._positions(table), strict=True)
        return tuple(table.columns[j] for rule, j in places if j is not None and rule.width)

    def _encode_sparse(self, table: Table, *, from_file: bool, tally: Tally | None) -> Any:
        if self.rules:
            if from_file or not all(isinstance(rule, NumberRule) for rule in self.rules):
                raise ValueError(
                    "These rows are sparse, but the model was fitted on a dense table."
                )
            self._check_width(table.shape[1])
            return table.matrix
        if not from_file:
            self._check_width(table.shape[1])
            return table.matrix
        matrix = table.matrix.copy()
        matrix.resize((len(table), self.first_index + self.n_columns))
        matrix = matrix[:, self.first_index :]
        if tally is not None:
            tally["", "beyond"] += table.matrix.nnz - matrix.nnz
        return matrix

    def _positions(self, table: Table) -> Sequence[int | None]:
        if not (table.named and self.named):
            self._check_width(table.shape[1])
            return range(table.shape[1])
        needed = [rule.name for rule in self.rules if not isinstance(rule, SetAside)]
        found = dict(zip(needed, locate(table.names, needed), strict=True))
        if absent := [quoted(name) for name, j in found.items() if j is None]:
            raise ValueError(
                f"{table.source or 'X'} lacks {counted(len(absent), 'column')} that the model "
                f"needs: {listed(absent, 20)}. It has {listed(map(quoted, table.names))}."
            )
        return [found.get(rule.name) for rule in self.rules]

    def _check_width(self, width: int) -> None:
        if width != self.n_columns:
            raise ValueError(
                f"X has {width} features, but TableEncoder is expecting "
                f"{self.n_columns} features as input."
            )


def learn_rules(
    table: Table, roles: Mapping[int, str | Rule], policy: Policy, notes: list[str]
) -> tuple[Rule, ...]:
    """A rule for each column. `roles` has what the user said of some, or their rules."""
    rules: list[Rule] = []
    for j, name in enumerate(table.names):
        role = roles.get(j, "categorical" if name in table.categorical else None)
        if not isinstance(role, str | None):
            rules.append(role)
        elif role == "drop":
            rules.append(SetAside(name, "dropped on request"))
        elif role == "categorical":
            rules.append(category_rule(table, j, policy, notes))
        elif role == "numeric":
            rules.append(number_rule(table, j, read_numbers(table, j), policy, notes))
        else:
            rules.append(learn_rule(table, j, policy, notes))
    notes[:0] = _overview(rules, policy)
    width = sum(len(rule.feature_names()) for rule in rules)
    if width == 0:
        raise ValueError(" ".join(["No column is left to learn from.", *notes]))
    if width > MAX_FEATURES:
        raise ValueError(
            f"The columns encode to {width:,} features, and the limit is {MAX_FEATURES:,}. "
            "Drop some text columns, or give sparse rows."
        )
    return tuple(rules)


def rule_slices(rules: Sequence[Rule]) -> list[slice]:
    """Each rule's features."""
    ends = accumulate((len(rule.feature_names()) for rule in rules), initial=0)
    return [slice(*pair) for pair in pairwise(ends)]


def _apply(
    rules: Sequence[Rule],
    positions: Sequence[int | None],
    table: Table,
    tally: Tally | None,
) -> NDArray[np.float64]:
    widths = [rule.width for rule in rules]
    shape = len(table), sum(widths)
    require_memory(8 * shape[0] * shape[1], f"Encoding {shape[0]:,} rows as {shape[1]:,} features")
    out = np.zeros(shape, order="F")
    for rule, j, width, stop in zip(rules, positions, widths, np.cumsum(widths), strict=True):
        if j is not None:
            events = rule.write(table, j, out[:, stop - width : stop])
            if tally is not None:
                tally.update({(rule.name, event): count for event, count in events.items()})
    return out


def _overview(rules: Sequence[Rule], policy: Policy) -> list[str]:
    aside: dict[str, list[str]] = {}
    for rule in rules:
        if isinstance(rule, SetAside):
            aside.setdefault(rule.reason, []).append(quoted(rule.name))
    notes = [f"Set aside {listed(names, 20)}: {reason}." for reason, names in aside.items()]
    if text := [rule for rule in rules if isinstance(rule, CategoryRule)]:
        blanks = " Missing cells are a category." if any(r.has_missing for r in text) else ""
        verb = "One-hot encoded" if policy.fills else "Read categories in"
        notes.append(f"{verb} {listed((quoted(r.name) for r in text), 20)}.{blanks}")
    return notes


def describe_tally(tally: Tally, where: str = "") -> list[str]:
    """Put the encoder's counts of cells that needed help into sentences, each ending in `where`."""
    notes = []
    for event, sentence in (
        ("filled", "Filled missing cells with the training median in {}"),
        ("pooled", "Read rare or new categories as (other) in {}"),
        ("averaged", "Gave the average score to missing cells or categories that were new in {}"),
        ("undated", "Read cells that are no dates as missing in {}"),
        ("unseen", "Ignored categories that the training rows did not have in {}"),
    ):
        found = [
            f"{quoted(name)} ({n:,})" for (name, kind), n in tally.items() if kind == event and n
        ]
        if found:
            notes.append(sentence.format(listed(found)))
    if beyond := tally["", "beyond"]:
        notes.append(f"Ignored {counted(beyond, 'value')} at indices that the model does not have")
    return [f"{note}{where}." for note in notes]


def describe_drift(tally: Tally, n_rows: int) -> list[str]:
    """Sentences on the columns in which many of these rows are unlike any training row."""

    def shares(*events: str) -> list[str]:
        counts = ((name, n) for (name, kind), n in tally.items() if kind in events)
        return [
            f"{quoted(name)} ({n:,} of {counted(n_rows, 'row')})"
            for name, n in counts
            if n > MANY_ROWS * n_rows
        ]

    found = {
        "Values lie well outside the training range in {}. Check their units": shares("outside"),
        "Cells are unlike any in the training rows in {}. Check their spelling": shares(
            "unseen", "averaged", "undated"
        ),
    }
    return [f"{text.format(listed(names))}: {DRIFTED}" for text, names in found.items() if names]
