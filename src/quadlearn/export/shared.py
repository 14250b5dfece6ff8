"""What the exporters that write tables have in common."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import Column
from quadlearn.columns.dates import DatePart
from quadlearn.columns.numeric import Spline
from quadlearn.columns.steps import Step, bin_names
from quadlearn.estimators.fitted import FittedModel
from quadlearn.inspection.effects import Effects
from quadlearn.inspection.grids import WEEKDAYS, grids_of
from quadlearn.inspection.scale import MINUS, value_text
from quadlearn.io.dates import DAY
from quadlearn.io.spellings import UNKNOWN
from quadlearn.io.text import missing_words
from quadlearn.linalg.arrays import Floats
from quadlearn.model.interactions import TermTable, summed
from quadlearn.model.term_model import TermModel


def model_of(estimator: Any, function: str) -> TermModel:
    """Without any intervals or sets whose certificate has lapsed."""
    if not (isinstance(estimator, FittedModel) and estimator._has_terms()):
        kind = type(getattr(estimator, "estimator", estimator)).__name__
        raise ValueError(f"{function} converts quadlearn's own models, not a {kind}.")
    check_is_fitted(estimator)
    model = estimator._named_model()
    return model if hasattr(estimator, "certificate_") else replace(model, conformal=None)


def as_shown(model: TermModel) -> TermModel:
    """The same scores, from tables that are a GAM's terms as `terms` gives them.

    A low-rank block stays whole, and so keeps its part of its columns' curves.
    """
    if not model.schema.is_gam or model.background is None or model.degree > 3:
        return model
    means, count, slices = model.background.mean, len(model.intercept), model.schema.slices
    grids, intercept = grids_of(model.schema, means), model.intercept.copy()
    tables: dict[tuple[int, ...], Floats] = {}
    for k, own in enumerate(np.eye(count)):
        effects = Effects(model, k, grids, means)
        for columns, table in (
            effects.tables | {(j,): c[:, 0] for j, c in effects.curves.items()}
        ).items():
            table = table[..., None] * own
            if len(columns) == 1:
                intercept += (mean := means[slices[columns[0]]] @ table)
                table = table - mean
            tables[columns] = summed(tables.get(columns, 0 * table), table)
    terms = (TermTable(each, tables[each]) for each in sorted(tables, key=lambda t: (len(t), t)))
    return replace(
        model,
        terms=tuple(term for term in terms if term.columns not in model.dropped_curves),
        intercept=intercept,
        interaction_bases=model.interaction_bases and tuple(effects.bases),
    )


def position_names(column: Column) -> list[str]:
    """What each basis function of a category, a spline or a step function stands for."""
    if isinstance(column, Categorical):
        return [*column.labels, "(unseen)"][: column.size]
    assert isinstance(column, Spline)
    values: Any = column.knots.tolist()
    if isinstance(column, DatePart) and column.kind == "trend":
        values = np.round(column.knots * DAY).astype("datetime64[s]")
    elif isinstance(column, DatePart) and column.kind == "day of week":
        values = [WEEKDAYS[int(day) % 7] for day in column.knots]
    names = [value_text(value, column.title).replace(MINUS, "-") for value in values]
    special = [f"{value:.12g}" for value in column.special or ()]
    return [
        *(bin_names(column.knots) if isinstance(column, Step) else names),
        *special,
        "(missing)",
    ]


def level_spellings(column: Categorical, missing: tuple[str, ...] | None) -> dict[str, int]:
    """The usual ways to write each level and an empty cell, unless they score as any other text."""
    finder, blanks = column.finder, missing_words(missing, among_numbers=False)
    texts = [*column.levels, *(getattr(column, "rare", None) or ()), *(column.spellings or ())]
    for value in finder.by_value:
        if isinstance(value, Decimal):  # As a database prints a number or a boolean.
            texts += [f"{value.normalize():f}", repr(float(value))]
            texts += [str(bool(value))] * (value in (0, 1))
    found = {
        form: finder.find(form, blanks)
        for text in (*texts, *sorted(blanks), "NaN", "NaT")
        for form in (text, text.lower(), text.upper(), text.title())
    }
    positions = {form: int(column.indices[place]) for form, place in found.items()}
    return {form: at for form, at in positions.items() if at != column.indices[UNKNOWN]}


def folded_spellings(spellings: dict[str, int]) -> dict[str, int] | None:
    """The same in lower case, unless case tells levels apart. Some engines lower only A to Z."""
    found: dict[str, int] = {}
    for text, position in spellings.items():
        by_letter = "".join(letter.lower()[0] for letter in text)
        for form in (text.lower(), by_letter, text.encode(errors="replace").lower().decode()):
            if found.setdefault(form, position) != position:
                return None
    return found
