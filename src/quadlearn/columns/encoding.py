"""A rule for each column of a table, and the matrix of numbers that they make."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from quadlearn.columns.learning import Policy, category_rule, learn_rule, number_rule
from quadlearn.columns.rules import (
    CategoryRule,
    NumberRule,
    Rule,
    SetAside,
)
from quadlearn.columns.tally import Tally
from quadlearn.columns.wide import write_plain_numbers
from quadlearn.io.cells import Text, as_array
from quadlearn.io.decimals import settle_decimals
from quadlearn.io.frames import unsettled_table
from quadlearn.io.limits import MAX_FEATURES, require_memory
from quadlearn.io.numbers import read_numbers
from quadlearn.io.table import Table, locate
from quadlearn.io.text import Assumed, counted, listed, quoted
from quadlearn.io.written import SECONDS
from quadlearn.linalg.coded import CodedRows, Codes

_LEAST_BLOCK_ROWS = 8192
# For fewer, tables of the levels' terms cost more than they save.
_LEAST_CODED_ROWS = 500


@dataclass(frozen=True)
class Encoding:
    """Without `rules`, rows are sparse, and a file's index `first_index` is the first feature.

    If most of their columns were empty, only those `kept` are features. `others` are the training
    table's columns that had no rule, such as its target.
    """

    rules: tuple[Rule, ...]
    n_columns: int
    named: bool
    first_index: int = 0
    missing: tuple[str, ...] | None = None
    kept: NDArray[Any] | None = None
    others: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        """The numbers in an encoded row."""
        if self.kept is not None:
            return len(self.kept)
        return sum(rule.width for rule in self.rules) or self.n_columns

    @property
    def decimals(self) -> dict[str, str]:
        """The marks that training columns were written with."""
        return {rule.name: mark for rule in self.rules if (mark := getattr(rule, "decimal", None))}

    @property
    def feature_sources(self) -> tuple[str, ...]:
        sources = (rule.name for rule in self.rules for _ in rule.feature_names())
        return tuple(sources if self.rules else self.input_names)

    @property
    def input_names(self) -> list[str]:
        indices = range(self.n_columns) if self.kept is None else self.kept.tolist()
        return [rule.name for rule in self.rules] or [f"x{j + self.first_index}" for j in indices]

    def encode(self, X: Any, tally: Tally | None = None, *, coded: bool = False) -> Any:
        """The features of each row. `tally` counts the cells that needed help.

        With `coded`, many rows that have indicators come as `CodedRows`.
        """
        return next(self.blocks(X, tally, math.inf, coded=coded))

    def blocks(
        self, X: Any, tally: Tally | None, most_numbers: float, *, coded: bool = False
    ) -> Iterator[Any]:
        """The same for runs of rows, each with about that many numbers."""
        table = X if isinstance(X, Table) else unsettled_table(X)
        if table.matrix is not None:
            yield self._narrowed(
                self._encode_sparse(table, from_file=table is X, tally=tally), tally
            )
            return
        if table.missing is None and self.missing is not None:
            table = replace(table, missing=self.missing)
        if not self.rules:
            self._check_width(table.shape[1])
            rules: Sequence[Rule] = [NumberRule(name, np.nan) for name in table.names]
            table = table if table is X else settle_decimals(table)
            rows = _apply(rules, range(len(rules)), table, tally)
            yield rows if self.kept is None else rows[:, self.kept]
            return
        positions = self._positions(table, tally)
        if table is not X:
            pairs = [
                (rule, j) for rule, j in zip(self.rules, positions, strict=True) if j is not None
            ]
            numbers = {
                table.names[j]: rule.decimal for rule, j in pairs if isinstance(rule, NumberRule)
            }
            if any(isinstance(table.column(name), Text) for name in numbers):
                trained = {name: mark for name, mark in numbers.items() if mark}
                table = settle_decimals(table, trained=trained)
        coded = coded and len(table) >= _LEAST_CODED_ROWS and any(map(_has_indicators, self.rules))
        width, apply = (len(self.rules), _apply_coded) if coded else (self.width, _apply)
        step = max(most_numbers / width, _LEAST_BLOCK_ROWS)
        if len(table) <= step:
            yield apply(self.rules, positions, table, tally)
            return
        for start in range(0, len(table), int(step)):
            yield apply(self.rules, positions, table[start : start + int(step)], tally)

    def _narrowed(self, matrix: Any, tally: Tally | None) -> Any:
        """The `kept` columns, at a cost that does not grow with the others."""
        if self.kept is None:
            return matrix
        places = np.searchsorted(self.kept, matrix.indices).clip(max=len(self.kept) - 1)
        known = self.kept[places] == matrix.indices
        if tally is not None:
            tally["", "beyond"] += int(np.sum(~known))
        ends = np.r_[0, np.cumsum(known)][matrix.indptr]
        return csr_array(
            (matrix.data[known], places[known], ends), (matrix.shape[0], len(self.kept))
        )

    def cells(self, X: Any) -> tuple[Any, ...] | None:
        """The columns that are used, as they were written. Sparse rows have none."""
        table = X if isinstance(X, Table) else unsettled_table(X)
        if table.matrix is not None or not self.rules:
            return None
        places = zip(self.rules, self._positions(table), strict=True)
        return tuple(
            as_array(table.columns[j]) for rule, j in places if j is not None and rule.width
        )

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

    def by_number(self, table: Table) -> list[int] | None:
        """Where both sides label their columns 0, 1, 2 and so on, each rule's column."""
        numbers = list(map(str, range(len(self.rules))))
        own = self.input_names if self.named else numbers
        given = numbers if table.numbered else table.names
        if len(table.names) != len(numbers) or not set(own) == set(given) == set(numbers):
            return None
        places = {name: j for j, name in enumerate(given)}
        return [places[name] for name in own]

    def _positions(self, table: Table, tally: Tally | None = None) -> Sequence[int | None]:
        if not (table.named and self.named):
            self._check_width(table.shape[1])
            if (numbered := self.by_number(table)) is not None:
                return numbered
            if tally is not None and self.named != table.named:
                tally["", "by position"] = 1
            return range(table.shape[1])
        needed = [rule.name for rule in self.rules if not isinstance(rule, SetAside)]
        places = locate(table.names, needed, (*self.input_names, *self.others))
        found = dict(zip(needed, places, strict=True))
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
        role = roles.get(j, "categorical" if table.kinds.get(name) == "category" else None)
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
    out, stops = np.empty(shape, order="F"), np.cumsum(widths)
    done = write_plain_numbers(rules, positions, stops, table, out, tally)
    for k, (rule, j, width, stop) in enumerate(zip(rules, positions, widths, stops, strict=True)):
        if j is not None and k not in done:
            events = rule.write(table, j, out[:, stop - width : stop])
            if tally is not None:
                for event, count in (*events.items(), *_changed_units(rule, table, j).items()):
                    tally[rule.name, event] += count
    return out


def _has_indicators(rule: Rule) -> TypeGuard[CategoryRule]:
    return type(rule) is CategoryRule


def _apply_coded(
    rules: Sequence[Rule], positions: Sequence[int | None], table: Table, tally: Tally | None
) -> CodedRows:
    codes, others, places = [], list[int](), list[int]()
    for k, (rule, j, own) in enumerate(zip(rules, positions, rule_slices(rules), strict=True)):
        if j is None or not _has_indicators(rule):
            others.append(k)
            places += range(own.start, own.stop)
            continue
        slots, events = rule.coded(table, j)
        codes.append(Codes(own, slots, np.array(rule.shares or [0.0] * rule.width)))
        if tally is not None:
            tally.update({(rule.name, event): count for event, count in events.items()})
    numbers = _apply([rules[k] for k in others], [positions[k] for k in others], table, tally)
    return CodedRows(numbers, np.array(places, np.intp), codes)


def _changed_units(rule: Rule, table: Table, j: int) -> dict[str, int]:
    """Where a number's meaning had to be assumed."""
    if not isinstance(rule, NumberRule):
        return {}
    name, is_text = table.names[j], isinstance(table.columns[j], Text)
    if table.kinds.get(name) == "duration":
        return {"seconds": len(table) * (not rule.unit)}
    if rule.unit == SECONDS and not is_text:
        return {"days" if table.counts_days else "plain seconds": len(table)}
    return {}


def _overview(rules: Sequence[Rule], policy: Policy) -> list[str]:
    aside: dict[str, list[str]] = {}
    for rule in rules:
        if isinstance(rule, SetAside):
            aside.setdefault(rule.reason, []).append(quoted(rule.name))
    notes = [
        (Assumed if "keeps" in reason else str)(f"Set aside {listed(names, 20)}: {reason}.")
        for reason, names in aside.items()
    ]
    if text := [rule for rule in rules if isinstance(rule, CategoryRule)]:
        blanks = " Missing cells are a category." if any(r.has_missing for r in text) else ""
        verb = "One-hot encoded" if policy.fills else "Read categories in"
        notes.append(f"{verb} {listed((quoted(r.name) for r in text), 20)}.{blanks}")
    return notes
