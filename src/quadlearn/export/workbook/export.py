"""Write a fitted GAM as a workbook."""

from contextlib import suppress
from typing import Any

import numpy as np

from quadlearn.atomic import StrPath, atomic_write
from quadlearn.estimators.terms import term_reader
from quadlearn.export.shared import as_shown, model_of
from quadlearn.export.workbook.predicting import write_predicting
from quadlearn.export.workbook.sheets import Book, Formula, Sheet
from quadlearn.export.workbook.terms import Evidence, Workings, curve_sheet, interaction_sheet
from quadlearn.inspection.scale import TIMES
from quadlearn.linalg.arrays import Floats
from quadlearn.model.term_model import TermModel

_SCORES = {
    "identity": "The score is the prediction.",
    "log": "The prediction is exp(score), so the terms' factors multiply.",
    "logit": "The score is in log odds, so the terms' factors multiply the odds.",
    "margin": "The class with the highest score is predicted.",
}


def to_excel(model: Any, path: StrPath) -> None:
    """Write a GAM as an .xlsx workbook, with a sheet for each term and one that predicts.

    Type a row into the sheet Predict, and its formulas look the terms up in their sheets. Each
    curve is measured from its commonest value, with that difference's standard error.

    Parameters
    ----------
    model : fitted GAM
    path : path

    Examples
    --------
    >>> import tempfile
    >>> from quadlearn import QuadraticGAMRegressor
    >>> model = QuadraticGAMRegressor(loss="poisson").fit([["Oslo"], ["Rome"]] * 50, [1, 3] * 50)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     to_excel(model, f"{folder}/tariff.xlsx")
    """
    fitted = as_shown(_checked(model_of(model, "to_excel")))
    book = Book()
    predict, about, workings = book.sheet("Predict"), book.sheet("About"), Workings(book, fitted)
    columns, evidence, intercept, terms = (
        fitted.schema.columns,
        _evidence(model, fitted),
        fitted.intercept,
        {},
    )
    for term in fitted.terms:
        title = f" {TIMES} ".join(columns[j].title for j in term.columns)
        if len(term.columns) > 1:
            terms[title] = interaction_sheet(book, fitted, term, workings)
            continue
        own = evidence[j := term.columns[0]]
        intercept = intercept + (base := term.coefficients[own.shares.argmax()])
        terms[title] = curve_sheet(book, fitted, j, term.coefficients - base, own)
    if fitted.block_columns:
        terms["low-rank block"] = workings.of_block()
    intercepts = _write_about(about, fitted, intercept, getattr(model, "certificate_", None))
    write_predicting(predict, fitted, intercepts, terms, workings)
    book.workbook.move_sheet("Workings", len(book.workbook.sheetnames))
    with atomic_write(path) as file:
        book.workbook.save(file)


def _checked(model: TermModel) -> TermModel:
    if not model.schema.is_gam or (model.block_columns and model.low_rank.features.degree > 2):
        raise ValueError(
            "A workbook holds a GAM's tables, and this model is a polynomial. Fit a GAM, or export "
            "this one as SQL or ONNX."
        )
    if "offset" in model.offset_inputs and len(model.intercept) > 1:
        raise ValueError(
            "A workbook takes one offset, and this model has one for each class. Use ONNX."
        )
    return model


def _evidence(estimator: Any, model: TermModel) -> list[Evidence]:
    assert model.moments is not None
    errors, n_rows = np.full((model.schema.n_features, len(model.intercept)), np.nan), None
    with suppress(ValueError):  # Terms of four columns have no statistics.
        reader = term_reader(estimator)
        n_rows, grids = (
            reader.statistics.n_rows,
            zip(model.schema.slices, reader.grids, strict=True),
        )
        if (differences := reader.statistics.differences) is not None:
            errors[np.concatenate([own.start + g.positions.astype(int) for own, g in grids])] = (
                differences.T
            )
    return [Evidence(model.moments.mean[own], errors[own], n_rows) for own in model.schema.slices]


def _write_about(sheet: Sheet, model: TermModel, intercept: Floats, certificate: Any) -> list[str]:
    """Gives the cells that hold the outputs' intercepts."""
    origin = model.schema.origin
    sheet.heading(
        f"A model of {origin.target}" if origin else "The model",
        "Type a row into the yellow cells of the sheet Predict. Copy a line down for more.",
    )
    sheet.set_widths(range(3), 24)
    sheet.put_column(
        3, 0, "score of", ["the target" if each is None else str(each) for each in model.labels]
    )
    scores = sheet.put_column(3, 1, "base score", intercept, "score")
    cells = [sheet.range(4 + k, 1, 1, 1) for k in range(len(intercept))]
    if model.link == "log":
        sheet.put_column(3, 2, "base rate", [Formula(f"EXP({scores})")], "rate")
    lines = ["A row's score is the base score plus its terms.", _SCORES[model.link]]
    lines += ["The curves leave out their part of the low-rank block."] * bool(model.block_columns)
    lines += [f"{certificate.summary()} Changing a cell voids that."] if certificate else []
    for row, line in enumerate(
        [*lines, *(f"Edited: {edit}" for edit in model.edits or ())], 5 + len(cells)
    ):
        sheet.put(row, 0, line)
    return cells
