"""`quadlearn certify`: fit a model and prove a bound on its error."""

from pathlib import Path
from typing import Literal

from quadlearn.cli.fit import AUTO_SETTINGS, NO_PROMISES, Promised, Settings
from quadlearn.cli.options import (
    AUTO_COLUMNS,
    AUTO_READING,
    Columns,
    Data,
    Json,
    Output,
    Reading,
    Report,
    Seed,
    Target,
)
from quadlearn.cli.output import print_json, print_notes, say
from quadlearn.cli.progress import shown_warnings
from quadlearn.cli.saving import check_destinations, note_written


def certify(
    data: Data,
    /,
    *,
    target: Target = None,
    method: Literal["holdout", "disagreement", "pac_bayes", "margin"] = "holdout",
    delta: float = 0.05,
    test_size: float | None = None,
    unlabeled: Path | None = None,
    y_range: tuple[float, float] | None = None,
    output: Output = None,
    report: Report = None,
    seed: Seed = 0,
    json: Json = False,
    promises: Promised = NO_PROMISES,
    settings: Settings = AUTO_SETTINGS,
    columns: Columns = AUTO_COLUMNS,
    reading: Reading = AUTO_READING,
) -> None:
    """Fit a model, and prove a bound on its error on new rows.

    Parameters
    ----------
    method
        holdout is the tightest. The others are about a model fitted on all rows.
    delta
        The chance that the bound may fail.
    test_size
        The share or number of rows to certify on: 0.2, but 0.5 for pac_bayes and 0.8 for margin.
    unlabeled
        A table of fresh rows, which needs no target, for the disagreement method.
    y_range
        For a regression's squared error: LOW HIGH, known in advance, to clip values to.
    output
        Save the model here, with its certificate.
    """
    from quadlearn.commands.certify import certify_file
    from quadlearn.export.file.archive import save

    check_destinations(output, report, data, unlabeled)
    certificate, notes = certify_file(
        data,
        target,
        method=method,
        delta=delta,
        test_size=test_size,
        unlabeled=unlabeled,
        y_range=y_range,
        seed=seed,
        promises=promises,
        options=settings,
        reading=reading,
        columns=columns,
    )
    if output is not None:
        save(certificate.model, output)
    if report is not None:
        from quadlearn.report import write_certificate_page

        write_certificate_page(certificate, report, data.name, notes, shown_warnings)
    print_notes(notes)
    if json:
        print_json(certificate.to_dict() | {"notes": notes, "output": output})
    else:
        say(certificate)
    note_written(output, report)
