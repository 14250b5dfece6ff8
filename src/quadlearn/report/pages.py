"""The three pages: gather what each shows, and fill its template."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from quadlearn import __version__
from quadlearn.atomic import StrPath, atomic_write
from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.diagnosis import Diagnosis, stage_name
from quadlearn.plot import CertificateDisplay, ConvergenceDisplay, SpectrumDisplay
from quadlearn.printable import printable
from quadlearn.report.holdout import confusion, draw_calibration, draw_predictions
from quadlearn.report.model import read_model
from quadlearn.report.svg import inline_svg

if TYPE_CHECKING:
    from quadlearn.commands.fit.result import FitResult


def write_fit_page(result: "FitResult", path: StrPath, warnings: Sequence[str] = ()) -> None:
    """How well the model did, what it learned, and what is guaranteed."""
    y, predictions, probabilities = (
        result.shown.y,
        result.shown.predictions,
        result.shown.probabilities,
    )
    classifies, holdout_plot = result.task == "classification", None
    if not classifies:
        holdout_plot = inline_svg(lambda ax: draw_predictions(ax, y, predictions), 3.6)
    elif probabilities is not None:
        confidence = probabilities.max(axis=1)
        holdout_plot = inline_svg(
            lambda ax: draw_calibration(ax, confidence, y == predictions), 3.2
        )
    _write(
        "fit.html",
        path,
        result.source,
        result.notes,
        warnings=warnings,
        result=result,
        classifies=classifies,
        confusion=confusion(y, predictions) if classifies else None,
        holdout_plot=holdout_plot,
        reading=read_model(result.model, result.X_holdout, y),
        convergence=inline_svg(
            lambda ax: ConvergenceDisplay.from_estimator(result.model, ax=ax), 2.8
        ),
        certificate=result.certificate,
        terms=result.certificate and _terms(result.certificate),
    )


def write_certificate_page(
    certificate: Certificate,
    path: StrPath,
    source: StrPath,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> None:
    """The guarantee, its terms and assumptions, and the model that it is about."""
    terms, reading = _terms(certificate), read_model(certificate.model)
    _write(
        "certificate.html",
        path,
        source,
        notes,
        warnings=warnings,
        certificate=certificate,
        terms=terms,
        reading=reading,
    )


def write_diagnosis_page(
    diagnosis: Diagnosis, path: StrPath, source: StrPath, notes: Sequence[str] = ()
) -> None:
    """The advice, and the measurements behind it."""
    spectrum = inline_svg(lambda ax: SpectrumDisplay.from_diagnosis(diagnosis, ax=ax), 3.6)
    _write("diagnosis.html", path, source, notes, diagnosis=diagnosis, spectrum=spectrum)


def _terms(certificate: Certificate) -> str:
    return inline_svg(lambda ax: CertificateDisplay.from_certificate(certificate, ax=ax), 2.3)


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
        number=_number, percent="{:.1%}".format, whole="{:,}".format, stage=stage_name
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


def _visible(value: object) -> object:
    """Spell out control characters and direction overrides, which would reorder the page."""
    return value if hasattr(value, "__html__") else printable(value)
