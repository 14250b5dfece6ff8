"""Edit a saved GAM, fit its other terms again, and certify the result."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier

from quadlearn.commands.applying import read_labelled_for
from quadlearn.commands.curve_file import with_file_curves
from quadlearn.commands.fit.assess import COVERAGE
from quadlearn.estimators.terms import term_reader
from quadlearn.guarantees.certify.issue import certify_fitted
from quadlearn.io.options import ReadOptions
from quadlearn.io.text import listed, quoted


@dataclass(frozen=True, kw_only=True)
class Changes:
    """They are made in this order."""

    curves: Path | None
    scale: tuple[str, ...]
    drop: tuple[str, ...]
    refit: Path | None
    certify: Path | None
    keep_mean: bool


def edit_model(
    model: Any, changes: Changes, target: str | None, reading: ReadOptions, notes: list[str]
) -> Any:
    if not hasattr(model, "drop_terms"):
        raise ValueError("Only a GAM's terms can be edited. Fit the model with --curves.")
    with warnings.catch_warnings():
        if changes.certify is not None:
            warnings.filterwarnings("ignore", "The edited model has no certificate")
        model = _with_terms_changed(model, changes, reading, notes)
        if changes.refit is not None:
            rows = read_labelled_for(model, changes.refit, target, reading, notes)
            model = model.refit(rows.X, rows.y, rows.weights, rows.groups, **rows.offset_arguments)
    if changes.certify is not None:
        if changes.refit is not None and changes.refit.samefile(changes.certify):
            raise ValueError(
                "--certify needs rows that are new to the model, not those of --refit."
            )
        rows = read_labelled_for(model, changes.certify, target, reading, notes)
        coverage = None if is_classifier(model) else COVERAGE
        found = certify_fitted(
            model, rows.X, rows.y, groups=rows.groups, coverage=coverage, **rows.offset_arguments
        )
        model = found.model
    return model


def _with_terms_changed(
    model: Any, changes: Changes, reading: ReadOptions, notes: list[str]
) -> Any:
    if changes.curves is not None:
        before = term_reader(model)
        if (
            after := with_file_curves(before, changes.curves, reading, changes.keep_mean)
        ) is before:
            notes.append(f"{changes.curves.name} has no score that differs from the model's.")
        model = model._with_edits(after)
    for item in changes.scale:
        term, _, factor = item.rpartition("=")
        try:
            number = float(factor if term else "")
        except ValueError:
            raise ValueError(f"--scale takes TERM=FACTOR, such as age=0.5, not {item!r}.") from None
        model = model.scale_term(term, number, keep_mean=changes.keep_mean)
    model = model.drop_terms(list(changes.drop), keep_mean=changes.keep_mean)
    names = model.term_names_
    if left := [":".join(term) for term in names if any((each,) not in names for each in term)]:
        notes.append(f"A column whose curve was dropped still acts in {listed(map(quoted, left))}.")
    return model
