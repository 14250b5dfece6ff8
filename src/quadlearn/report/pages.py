"""The pages: gather what each shows, and fill its template."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings

from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.utils.validation import check_is_fitted

from quadlearn import __version__
from quadlearn.atomic import StrPath, atomic_write, check_writable
from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.diagnosis import Diagnosis, stage_name
from quadlearn.bounds.statement import limit_rows, limits_heading
from quadlearn.bounds.wording import at_least
from quadlearn.commands.applying import SHIFTED
from quadlearn.estimators.fitted import has_term_model
from quadlearn.model.edit import edits_caveat
from quadlearn.plot import CertificateDisplay, ConvergenceDisplay, SpectrumDisplay
from quadlearn.printable import printable
from quadlearn.report.evidence import evidence
from quadlearn.report.holdout import confusion, pictures
from quadlearn.report.model import read_model
from quadlearn.report.rows import stories
from quadlearn.report.svg import inline_svg
from quadlearn.score_names import drift_rows, is_rare, score_rows
from quadlearn.validation.drift import drift
from quadlearn.validation.records import Drift, Validation
from quadlearn.validation.scores import chosen_positive
from quadlearn.validation.validate import validate

if TYPE_CHECKING:
    from quadlearn.commands.fit.result import FitResult


def write_fit_page(result: "FitResult", path: StrPath, warnings: Sequence[str] = ()) -> None:
    """How well the model did, what it learned, and what is guaranteed."""
    classifies, held = result.task == "classification", result.shown
    # Reading the model predicts rows that it has predicted before, and has warned of then.
    with catch_warnings(action="ignore", category=UserWarning):
        reading = read_model(result.model, result.positive)
        told = (
            []
            if isinstance(reading, str) or result.refitted
            else stories(result, reading.scale, reading.several)
        )
        drawn = pictures(result)
    _write(
        "fit.html",
        path,
        result.source,
        result.notes,
        result=result,
        classifies=classifies,
        rare=is_rare(result.positive_share)
        and not math.isnan(result.leading_scores[0].get("recall", math.nan)),
        scores=score_rows(
            result.leading_scores,
            result.positive_label,
            result.positive_share,
            is_frequency=result.validation.has_exposure,
        ),
        evidence=evidence(result.validation),
        # A frequency's intervals say little, so they and the caution about them are folded away.
        folded=[
            text for text in warnings if result.validation.has_exposure and "intervals held" in text
        ],
        confusion=confusion(held.y, held.predictions) if classifies else None,
        pictures=drawn,
        reading=reading,
        stories=told,
        shifted=SHIFTED in result.notes and SHIFTED,
        origin=result.model._table_schema.origin,
        convergence=inline_svg(
            lambda ax: ConvergenceDisplay.from_estimator(result.model, ax=ax), 2.8
        ),
        **_guarantee(result.certificate, warnings),
    )


def write_certificate_page(
    certificate: Certificate,
    path: StrPath,
    source: StrPath,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> None:
    """The guarantee, its terms and assumptions, and the model that it is about."""
    positive = certificate.details.get("positive_index")
    reading = read_model(certificate.model, None if positive is None else int(positive))
    _write(
        "certificate.html",
        path,
        source,
        notes,
        reading=reading,
        **_guarantee(certificate, warnings),
    )


def write_report(model: Any, path: StrPath, X: Any = None, y: Any = None, **more: Any) -> None:
    """Write one self-contained HTML page about a fitted model.

    It shows the model's terms, edits and certificate. With `X` it also shows the rows' `drift`, and
    with `y` too it leads with what `validate` finds.

    Parameters
    ----------
    model : fitted estimator of this library
    path : path
    X, y : optional
        Rows that had no part in making the model.
    **more
        Further arguments of `validate` or, without `y`, of `drift`.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_diabetes
    >>> from quadlearn import QuadraticGAMRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = QuadraticGAMRegressor().fit(X[:300], y[:300])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(model, f"{folder}/page.html", X[300:], y[300:], by="sex")
    """
    check_is_fitted(model)
    if not has_term_model(model):
        raise ValueError(
            f"write_report takes quadlearn's own models, not a {type(model).__name__}."
        )
    if X is None and (y is not None or more):
        raise ValueError(f"{'y' if y is not None else min(more)} is about rows, so it needs X.")
    check_writable(path)
    validation = None if y is None else validate(model, X, y, **more)
    drifted = drift(model, X, **more) if X is not None and y is None else None
    write_model_page(model, path, validation, drifted)


def write_model_page(
    model: Any,
    path: StrPath,
    validation: Validation | None = None,
    drifted: Drift | None = None,
    *,
    rows_source: str | None = None,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> None:
    fitted, certificate = model._named_model(), getattr(model, "certificate_", None)
    origin, positive = fitted.schema.origin, None
    if fitted.classes is not None:
        label = validation.positive if validation else None
        positive = chosen_positive(model, label, fitted.classes)
    drifted = validation.drift if validation else drifted
    _write(
        "model.html",
        path,
        origin.target if origin else type(model).__name__,
        [*fitted.schema.notes, *notes],
        origin=origin,
        evidence=validation and evidence(validation),
        rows_source=rows_source,
        drifted=drifted and drift_rows(drifted),
        reading=read_model(model, positive),
        changes=fitted.edits,
        caveat=edits_caveat(model.relative_gap_),
        **_guarantee(certificate, warnings),
    )


def write_diagnosis_page(
    diagnosis: Diagnosis, path: StrPath, source: StrPath, notes: Sequence[str] = ()
) -> None:
    """The advice, and the measurements behind it."""
    spectrum = inline_svg(lambda ax: SpectrumDisplay.from_diagnosis(diagnosis, ax=ax), 3.6)
    _write("diagnosis.html", path, source, notes, diagnosis=diagnosis, spectrum=spectrum)


def _guarantee(certificate: Certificate | None, warnings: Sequence[str]) -> dict[str, Any]:
    """A warning that the certificate's own sentence repeats is shown once."""
    if certificate is None:
        return {"certificate": None, "warnings": warnings}
    return {
        "certificate": certificate,
        "warnings": [text for text in warnings if text not in certificate.caveats],
        "terms": inline_svg(
            lambda ax: CertificateDisplay.from_certificate(certificate, ax=ax), 2.3
        ),
        "limits": limit_rows(certificate),
        "limits_heading": limits_heading(certificate),
    }


def _write(
    template: str, path: StrPath, source: StrPath, notes: Sequence[str], **values: Any
) -> None:
    environment = Environment(
        loader=PackageLoader("quadlearn.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number,
        at_least=at_least,
        share=_share,
        percent="{:.1%}".format,
        whole="{:,}".format,
        stage=stage_name,
    )
    # The page is for showing to others, who have no use for the folders of this machine.
    name = "standard input" if str(source) == "-" else Path(source).name
    page = environment.get_template(template).render(
        source=name, notes=notes, version=__version__, **values
    )
    with atomic_write(path) as stream:
        stream.write(page.encode())


def _number(value: float, signed: bool = False) -> str:
    if math.isnan(value):
        return "undefined"
    sign = "+" if signed and value else ""
    whole = isinstance(value, int) or value == 0 or 99.95 <= abs(value) < 1e9
    return format(value + 0, f"{sign},.0f" if whole else f"{sign}#.3g").replace(
        "-", "\N{MINUS SIGN}"
    )


def _share(value: float) -> str:
    return f"{value:.0%}" if value >= 0.0095 else f"{100 * value:.1g}%"


def _visible(value: object) -> object:
    """Spell out control characters and direction overrides, which would reorder the page."""
    return value if hasattr(value, "__html__") else printable(value)
