"""Self-contained HTML pages about a model, a fit, a diagnosis or a certificate."""

from quadlearn.report.pages import (
    write_certificate_page,
    write_diagnosis_page,
    write_fit_page,
    write_model_page,
    write_report,
)

__all__ = [
    "write_certificate_page",
    "write_diagnosis_page",
    "write_fit_page",
    "write_model_page",
    "write_report",
]
