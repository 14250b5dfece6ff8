"""`quadlearn diagnose`: measure a table's features and give advice before fitting."""

from typing import Literal

from quadlearn.cli.options import (
    AUTO_COLUMNS,
    AUTO_READING,
    Columns,
    Data,
    Json,
    Reading,
    Report,
    Seed,
    Switch,
)
from quadlearn.cli.output import print_json, print_notes, say
from quadlearn.cli.saving import check_destinations


def diagnose(
    data: Data,
    /,
    *,
    target: str | None = None,
    gap: float = 0.05,
    radius: float = 1.0,
    delta: float = 0.05,
    method: Literal["closed_form", "monte_carlo"] = "closed_form",
    curves: Switch = False,
    report: Report = None,
    seed: Seed = 0,
    json: Json = False,
    columns: Columns = AUTO_COLUMNS,
    reading: Reading = AUTO_READING,
) -> None:
    """Measure a table's spectrum, intrinsic dimension and complexity, and give advice.

    Parameters
    ----------
    target
        A column to leave out, because it is the one to predict.
    gap
        Say how many rows would bring a bound this close to the measured error.
    radius
        The norm of the models that this count is for.
    delta
        The chance that such a bound may fail.
    method
        Upper bounds on the complexities, or slower estimates of their true values.
    curves
        Diagnose the GAM's coordinates, not the encoded columns.
    """
    from quadlearn.commands.diagnose import read_features
    from quadlearn.guarantees.diagnose.measure import diagnose as diagnose_rows

    if columns.weight is not None:
        raise ValueError("A diagnosis counts each row once. Leave the weights out with --drop.")
    check_destinations(None, report, data)
    X, notes = read_features(data, target, reading=reading, columns=columns, curves=curves)
    print_notes(notes)
    diagnosis = diagnose_rows(
        X, gap=gap, radius=radius, delta=delta, method=method, random_state=seed
    )
    if report is not None:
        from quadlearn.report import write_diagnosis_page

        write_diagnosis_page(diagnosis, report, source=data.name, notes=notes)
    if json:
        print_json(diagnosis.to_dict() | {"notes": notes})
    else:
        say(diagnosis)
