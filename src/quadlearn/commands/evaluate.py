"""Score a model on a labelled file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from quadlearn.atomic import StrPath
from quadlearn.bounds.holdout import holdout_bound
from quadlearn.commands.applying import (
    SHIFTED,
    apply,
    has_class_weights,
    matcher_for,
    naming_overflow,
    target_column,
)
from quadlearn.commands.fit.options import check_quantities
from quadlearn.export.file.archive import load
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.guarantees.monitor import Check, check_certificate
from quadlearn.guarantees.splitting import one_of_each
from quadlearn.io.batches import Batch
from quadlearn.io.labelled import find_column, row_labels
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.source import open_source
from quadlearn.io.roles import counted_rows, read_groups, read_scores, read_weights, uncounted_note
from quadlearn.io.table import Table
from quadlearn.io.targets import read_labels, read_quantities
from quadlearn.io.text import counted, listed, quoted
from quadlearn.io.typed import plain_labels
from quadlearn.parameters import check_probability
from quadlearn.validation.observed import (
    Observed,
    Reservoir,
    baseline_order,
    column_bins,
    observe_rows,
)
from quadlearn.validation.records import Validation
from quadlearn.validation.scores import chosen_positive
from quadlearn.validation.summary import summarise


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What the user said of the file's columns. `baseline` may also be a model file."""

    target: str | None = None
    weight: str | None = None
    exposure: str | None = None
    offset: str | None = None
    by: str | None = None
    baseline: str | None = None


@dataclass(frozen=True)
class Evaluation:
    """`error_bound` holds only if the rows are new to the model.

    `checks` test the model's own certificate, and are None if it has none that these rows can test.
    """

    validation: Validation
    skipped: int
    error_bound: float | None
    checks: list[Check] | None
    notes: tuple[str, ...]
    grouped: bool


def evaluate_file(
    model: Any,
    path: StrPath,
    columns: Columns,
    *,
    delta: float = 0.05,
    positive: str | None = None,
    reading: ReadOptions | None = None,
) -> Evaluation:
    """Compare the model's predictions with the file's target, a batch of rows at a time."""
    check_probability("delta", delta)
    if positive is not None and not is_classifier(model):
        raise ValueError("--positive does not suit a regression model.")
    scoring = _Scoring(model, columns)
    with open_source(path) as source:
        reader = scoring.matcher.reader(source, reading)
        parts = [part for batch in reader.batches() if (part := scoring.observe(batch))]
    if not parts:
        raise ValueError(f"{source.name} has no row with a target.")
    observed, notes = Observed.joined(parts), reader.notes + scoring.matcher.notes()
    scoring.matcher.warn_of_drift()
    if scoring.uncounted:
        notes.append(uncounted_note(scoring.uncounted, observed.exposures is not None))
    if scoring.skipped:
        notes.append(f"Skipped {counted(scoring.skipped, 'row')} without a target.")
    held, bound, place = observed.held, None, None
    checks = _checks(model, held, delta, notes)
    if is_classifier(model):
        notes += (
            [_unknown_labels(held.y, model.classes_, scoring.unknown)] if scoring.unknown else []
        )
        notes += [SHIFTED] * has_class_weights(model)
        place = chosen_positive(
            model, positive, model.classes_[held.y[held.y < len(model.classes_)]]
        )
        apart = held[one_of_each(held.groups, len(held.y))]
        bound = holdout_bound(int(np.sum(apart.y != apart.predictions)), len(apart.y), delta).value
    validation = summarise(
        model,
        observed,
        scoring.bins,
        scoring.sample,
        positive=place,
        by=scoring.by,
        baseline=scoring.baseline,
    )
    return Evaluation(
        validation, scoring.skipped, bound, checks, tuple(notes), held.groups is not None
    )


class _Scoring:
    """Observes the batches of one file, and counts the rows that it leaves out."""

    def __init__(self, model: Any, columns: Columns) -> None:
        self.model, self.columns = model, columns
        self.matcher = matcher_for(model, columns.exposure, columns.offset)
        self.bins, self.sample, self.by = column_bins(model), Reservoir(), columns.by
        self.skipped, self.uncounted, self.unknown = 0, 0, dict[str, int]()
        is_file = columns.baseline is not None and Path(columns.baseline).is_file()
        self.baseline: Any = load(str(columns.baseline)) if is_file else None
        if self.baseline is not None:
            inputs = self.baseline._model.offset_inputs
            named = (
                getattr(columns, role) if role in inputs else None
                for role in ("exposure", "offset")
            )
            self._older, self._order = (
                matcher_for(self.baseline, *named),
                baseline_order(self.baseline, model),
            )

    def observe(self, table: Table) -> Observed | None:
        columns, matcher, origin = self.columns, self.matcher, self.matcher.schema.origin
        target, exposure = (
            target_column(table, columns.target, matcher),
            matcher.offset_column(table, "exposure"),
        )
        weight, group = (
            matcher.column_in(table, getattr(origin, role, None)) for role in ("weight", "group")
        )
        weight = find_column(table, columns.weight, "--weight") if columns.weight else weight
        if exposure is None and "exposure" in self.model._model.offset_inputs:
            raise ValueError(
                f"The model was fitted with an exposure, so it cannot be scored on "
                f"{table.source} without one. Name its column with --exposure."
            )
        kept = counted_rows(table, target, weight, exposure)
        self.uncounted += int(np.sum(~kept))
        y, present = self._targets(table := table if kept.all() else table[kept], target)
        self.skipped += len(table) - len(y)
        if not len(y):
            return None
        table = table[present]
        self.by = by = columns.by and find_column(table, columns.by, "--by")
        is_column = columns.baseline is not None and self.baseline is None
        scores = find_column(table, str(columns.baseline), "--baseline") if is_column else None
        rows = matcher.encode(table, others := [target, *filter(None, (weight, scores))])
        weights, groups = (
            weight and read_weights(table, weight),
            group and read_groups(table, group),
        )
        with naming_overflow(rows):
            batch = Batch(rows.X, y, weights, rows.offsets, groups, exposures=rows.exposures)
            observed = observe_rows(self.model._model, self.bins, batch)
        positions, baseline = [rows.X], scores and read_scores(table, scores)
        if self.baseline is not None:
            positions.append((older := self._older.encode(table, others)).X)
            baseline = apply(self.baseline, "probabilities" if self._order else "predict", older)
            baseline = baseline[:, self._order] if self._order else baseline
        if self.bins:
            self.sample.add(*positions)
        return replace(observed, by=by and row_labels(by, table, len(y)), baseline=baseline)

    def _targets(self, table: Table, name: str) -> tuple[NDArray[Any], Any]:
        """Those of the rows that have one, and which rows those are."""
        if is_classifier(self.model):
            targets, others = read_labels(table, name, classes := self.model.classes_)
            # The labels that the model lacks get the same numbers in every batch.
            extra = [
                self.unknown.setdefault(each, len(classes) + len(self.unknown)) for each in others
            ]
            return np.array([*range(len(classes)), *extra], np.int32)[
                targets.values
            ], targets.present
        targets, settings = (
            read_quantities(table, name, advice="The model predicts numbers."),
            self.model._settings,
        )
        check_quantities(
            table[targets.present], name, targets.values, settings["loss"], settings.get("power")
        )
        return targets.values, targets.present


def _checks(model: Any, held: HeldOut, delta: float, notes: list[str]) -> list[Check] | None:
    if (certificate := getattr(model, "certificate_", None)) is None:
        return None
    if "n_groups" in certificate.details and held.groups is None:
        notes.append(
            "The certificate is about groups, so it cannot be tested without their column."
        )
        return None
    if held.groups is not None:
        notes.append("Bounds and tests use one random row of each group.")
    return check_certificate(certificate, held[one_of_each(held.groups, len(held.y))], delta)


def _unknown_labels(y: NDArray[Any], classes: NDArray[Any], unknown: dict[str, int]) -> str:
    count, examples = int(np.count_nonzero(y >= len(classes))), listed(map(quoted, unknown))
    if count == len(y):
        raise ValueError(
            f"None of the labels ({examples}) is one of the model's classes "
            f"({listed(map(quoted, plain_labels(classes)))})."
        )
    return f"Counted {counted(count, 'row')} as wrong, for a label the model lacks: {examples}."
