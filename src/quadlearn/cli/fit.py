"""`quadlearn fit`: tune, fit and test a model on a table."""

from typing import Annotated

from cyclopts import Parameter

from quadlearn.cli.fit_summary import fit_record, print_fit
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
    Switch,
    Target,
)
from quadlearn.cli.output import print_json, print_notes
from quadlearn.cli.progress import shown_warnings
from quadlearn.cli.saving import check_destinations, note_written
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.guarantees.promises import Promises

Settings = Annotated[ModelOptions, Parameter(name="*", group="Model")]
AUTO_SETTINGS = ModelOptions()
Promised = Annotated[Promises, Parameter(name="*", group="Guarantees")]
NO_PROMISES = Promises()


def fit(
    data: Data,
    /,
    *,
    target: Target = None,
    output: Output = None,
    report: Report = None,
    refit: Switch = False,
    delta: float = 0.05,
    seed: Seed = 0,
    json: Json = False,
    out_of_core: bool | None = None,
    scheduler: str | None = None,
    promises: Promised = NO_PROMISES,
    settings: Settings = AUTO_SETTINGS,
    columns: Columns = AUTO_COLUMNS,
    reading: Reading = AUTO_READING,
) -> None:
    """Tune and fit a model on four fifths of a table, and test it on the rest.

    Parameters
    ----------
    output
        Save the model here.
    refit
        Afterwards, fit again on all rows. That model has no guarantee.
    delta
        The chance that the guarantee may fail.
    out_of_core
        Read a Parquet or .npy file in row blocks. Large files are, by default.
    scheduler
        The address of a Dask scheduler whose workers can read the file.
    """
    from quadlearn.commands.fit.assess import Request
    from quadlearn.commands.fit.file import fit_file
    from quadlearn.export.file.archive import save

    check_destinations(output, report, data)
    result = fit_file(
        data,
        target,
        Request(options=settings, promises=promises, seed=seed, delta=delta, refit=refit),
        reading=reading,
        columns=columns,
        out_of_core=out_of_core,
        scheduler=scheduler,
    )
    if output is not None:
        save(result.model, output)
    if report is not None:
        from quadlearn.report import write_fit_page

        write_fit_page(result, report, shown_warnings)
    print_notes(result.notes)
    if json:
        print_json(fit_record(result) | {"output": output})
    else:
        print_fit(result)
    note_written(output, report)
