"""The pages: gather what each shows, and fill its template."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings

from jinja2 import Environment, PackageLoader, StrictUndefined

from quadlearn import __version__
from quadlearn.atomic import StrPath, atomic_write
from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.diagnosis import Diagnosis, stage_name
from quadlearn.bounds.statement import limit_rows, limits_heading
from quadlearn.bounds.wording import at_least
from quadlearn.commands.applying import SHIFTED
from quadlearn.model.edit import edits_caveat
from quadlearn.plot import CertificateDisplay, ConvergenceDisplay, SpectrumDisplay
from quadlearn.printable import printable
from quadlearn.report.holdout import confusion, pictures
from quadlearn.report.model import read_model
from quadlearn.report.rows import stories
from quadlearn.report.svg import inline_svg
from quadlearn.score_names import is_rare, score_rows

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
        and not math.isnan(result.scores.get("recall", math.nan)),
        scores=score_rows(
            [result.scores, *result.baselines.values()],
            result.positive_label,
            result.positive_share,
        ),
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


def write_report(model: Any, path: StrPath) -> None:
    """Write one self-contained HTML page about a fitted model."""
    schema, certificate = model._named_model().schema, getattr(model, "certificate_", None)
    positive = (certificate.details if certificate else {}).get(
        "positive_index", model._model.positive
    )
    _write(
        "model.html",
        path,
        schema.origin.target if schema.origin else type(model).__name__,
        schema.notes,
        origin=schema.origin,
        reading=read_model(model, None if positive is None else int(positive)),
        changes=model._model.edits,
        caveat=edits_caveat(model.relative_gap_),
        **_guarantee(certificate, ()),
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
