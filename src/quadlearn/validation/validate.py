"""`validate`: how a fitted model does on labelled rows in memory."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from quadlearn.estimators.fitted import has_term_model
from quadlearn.estimators.inputs import check_targets, check_weights, is_missing
from quadlearn.estimators.offsets import (
    checked_exposure,
    checked_offset,
    exposed_weights,
    require_log_link,
)
from quadlearn.guarantees.certify.plan import Plan, observe
from quadlearn.guarantees.certify.refusals import check_groups
from quadlearn.guarantees.promises import Promises
from quadlearn.guarantees.splitting import count_rows, take_rows
from quadlearn.io.batches import Batch
from quadlearn.io.frames import as_table
from quadlearn.io.labelled import find_column, row_labels
from quadlearn.io.roles import read_exposures, read_offsets, read_scores, read_weights
from quadlearn.io.table import locate
from quadlearn.io.targets import as_classes
from quadlearn.io.text import counted, quoted
from quadlearn.linalg.arrays import to_host
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.validation.observed import (
    Observed,
    Reservoir,
    baseline_order,
    class_places,
    column_bins,
    observe_rows,
)
from quadlearn.validation.records import Validation
from quadlearn.validation.scores import chosen_positive
from quadlearn.validation.summary import summarise


def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    by: Any = None,
    baseline: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
    groups: Any = None,
    positive: Any = None,
) -> Validation:
    """Scores, lift, and actual against expected along every column, with any clear faults.

    Parameters
    ----------
    model : fitted classifier or regressor
        Another library's gets all but the checks of its columns.
    X, y
        Rows that had no part in making the model. Those with no outcome are skipped.
    by : str or array, optional
        A column of `X`, or a value for each row. Each value gets its own scores and rates.
    baseline : fitted model, str or array, optional
        An older model, or a column of its predictions. For classes those are chances of the
        `positive` one, or else any scores that rank the rows. With an exposure they are counts, not
        rates. Rows with no prediction are left out of the comparison.
    sample_weight, exposure, offset : array, optional
        For a model from the command line, each is by default the column that its fit had.
    groups : array, optional
        Rows of one group, such as a customer, are not taken as independent.
    positive : label, optional
        The class of interest. With over two classes and none named, the outcome is a right answer.

    Returns
    -------
    Validation

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticGAMRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 3))
    >>> y = X[:, 0] * X[:, 2] + X[:, 1] + rng.normal(size=2000)
    >>> model = QuadraticGAMRegressor(degree=1).fit(X[:1000], y[:1000])
    >>> print(validate(model, X[1000:], y[1000:]).findings[0])
    'x0' and 'x2' act together in a way that the model misses.
    """
    check_is_fitted(model)
    if positive is not None and not is_classifier(model):
        raise ValueError("A positive class does not suit a regression.")
    if not count_rows(X):
        raise ValueError("X has no rows.")
    y, has_outcome = _filled(y)
    given = _checked(model, Batch(X, y, sample_weight, offset, groups, exposures=exposure))
    weights = has_outcome * (1.0 if given.weights is None else given.weights)
    if given.exposures is not None:
        weights = exposed_weights(weights, given.exposures, given.y)
    if not len(used := np.flatnonzero(weights)):
        raise ValueError("sample_weight is all zero: at least one weight must be positive.")
    labels = None if by is None else row_labels(by, X, len(given.y))[used]
    is_model = hasattr(baseline, "predict")
    scores = (
        None if baseline is None or is_model else _baseline_scores(baseline, X, len(given.y))[used]
    )
    X, rows = X if len(used) == len(given.y) else take_rows(X, used), given[used]
    place, bins, sample = None, column_bins(model), Reservoir()
    if is_classifier(model):
        place = chosen_positive(model, positive, rows.y)
        rows = replace(rows, y=class_places(model.classes_, rows.y))
        if (unknown := rows.y == len(model.classes_)).all():
            raise ValueError(f"None of the labels is one of the model's classes, {model.classes_}.")
        if unknown.any():
            warnings.warn(
                f"Counted {counted(int(unknown.sum()), 'row')} as wrong, for a label the model "
                f"lacks, such as {quoted(given.y[used][unknown][:1].tolist()[0])}.",
                stacklevel=2,
            )
    if has_term_model(model):
        rows = replace(rows, X=model._local_rows(X))
        observed = observe_rows(model._model, bins, rows)
        if bins:
            sample.add(rows.X, *([baseline._local_rows(X)] if has_term_model(baseline) else []))
    else:
        held = observe(model, Plan(Promises()), replace(rows, X=X))
        if is_classifier(model):
            held = replace(held, predictions=class_places(model.classes_, held.predictions))
        observed = Observed(held, rows.weights, rows.exposures)
    if is_model:
        scores = _baseline_answers(baseline, model, X, rows)
    name = by if isinstance(by, str | None) else str(getattr(by, "name", None) or "group")
    return summarise(
        model,
        replace(observed, by=labels, baseline=scores),
        bins,
        sample,
        positive=place,
        by=name,
        baseline=baseline,
    )


def _filled(y: Any) -> tuple[Any, Any]:
    """Another row's outcome in place of each that is missing, and which rows have their own."""
    cells = np.asarray(to_host(y), object).ravel()
    known = np.array([not is_missing(cell) for cell in cells], bool)
    if known.all():
        return y, known
    if not known.any():
        raise ValueError("Every outcome in y is missing.")
    warnings.warn(f"Skipped {counted(int(np.sum(~known)), 'row')} with no outcome.", stacklevel=3)
    return np.where(known, cells, cells[known.argmax()]).tolist(), known


def _checked(model: Any, given: Batch) -> Batch:
    """Without `X`, whose rows cannot be taken by indexing."""
    n_rows, origin = (
        count_rows(given.X),
        model._model.schema.origin if has_term_model(model) else None,
    )

    def or_column(values: Any, role: str, read: Any) -> Any:
        if values is not None or (name := getattr(origin, role, None)) is None:
            return values
        j = locate((table := as_table(given.X)).names, [name])[0]
        return None if j is None else read(table, table.names[j])

    weights = or_column(given.weights, "weight", read_weights)
    weights = None if weights is None else check_weights(weights, n_rows)
    used = True if weights is None else weights > 0
    y = check_targets(
        as_classes(given.y, model.classes_) if is_classifier(model) else given.y, n_rows
    )
    offsets = or_column(
        given.offsets, "offset", lambda table, name: read_offsets(table, name, origin)
    )
    rows = Batch(
        None,
        y if is_classifier(model) else as_numbers(y),
        weights,
        checked_offset(offsets, n_rows, used),
        check_groups(given.groups, n_rows),
        exposures=checked_exposure(
            or_column(given.exposures, "exposure", read_exposures), n_rows, used
        ),
    )
    needed = model._model.offset_inputs if has_term_model(model) else ()
    if lacking := set(needed) - rows.offset_arguments.keys():
        raise ValueError(f"The model was fitted with an {min(lacking)}, so it needs one here too.")
    if rows.exposures is not None and has_term_model(model):
        require_log_link(model._settings["loss"])
    return rows


def _baseline_scores(baseline: Any, X: Any, n_rows: int) -> Any:
    if isinstance(baseline, str):
        return read_scores(table := as_table(X), find_column(table, baseline, "--baseline"))
    with suppress(TypeError, ValueError):
        cells = np.asarray(to_host(baseline), object)
        scores = np.array([np.nan if is_missing(cell) else cell for cell in cells], float)
        if scores.shape == (n_rows,) and not np.isinf(scores).any():
            return scores
    raise ValueError(
        f"baseline must be a fitted model, a column's name, or {n_rows} finite numbers."
    )


def _baseline_answers(baseline: Any, model: Any, X: Any, rows: Batch) -> Any:
    """It is given only the offsets that it was fitted with."""
    names = baseline._model.offset_inputs if has_term_model(baseline) else ()
    offsets = {name: values for name, values in rows.offset_arguments.items() if name in names}
    if (order := baseline_order(baseline, model)) is not None:
        return np.asarray(baseline.predict_proba(X, **offsets))[:, order]
    return np.asarray(baseline.predict(X, **offsets), float).ravel()
