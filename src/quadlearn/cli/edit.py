"""`quadlearn edit`: change a saved GAM."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from quadlearn.cli.options import AUTO_READING, Json, ModelFile, Reading, Report, Target
from quadlearn.cli.output import note, print_json, print_notes, printable, say
from quadlearn.cli.saving import check_destinations, note_written


def edit(
    model: ModelFile,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    curves: Path | None = None,
    scale: tuple[str, ...] = (),
    drop: tuple[str, ...] = (),
    keep_mean: bool = True,
    refit: Path | None = None,
    certify: Path | None = None,
    target: Target = None,
    report: Report = None,
    json: Json = False,
    reading: Reading = AUTO_READING,
) -> None:
    """Change a saved GAM's terms, and save the result as a new model.

    Parameters
    ----------
    output
        Save the new model here.
    curves
        The file of `explain -o`, with some scores or factors changed.
    scale
        TERM=FACTOR, such as age=0.5. Repeat it for several.
    drop
        A term to leave out, such as age or age:city. Repeat it for several.
    keep_mean
        Move the intercept so that the training rows' mean score stays as it was.
    refit
        A table with the target. The terms that were not edited are fitted to it.
    certify
        A table with the target, whose rows are new to the model. It gives a new certificate.
    """
    from quadlearn.commands.edit import Changes, edit_model
    from quadlearn.export.file.archive import load, save
    from quadlearn.model.edit import edits_caveat

    if not (curves or scale or drop or refit or certify):
        raise ValueError("Say what to do, with --curves, --scale, --drop, --refit or --certify.")
    check_destinations(output, report, model, curves, refit, certify)
    changes = Changes(
        curves=curves, scale=scale, drop=drop, refit=refit, certify=certify, keep_mean=keep_mean
    )
    notes: list[str] = []
    edited = edit_model(load(model), changes, target, reading, notes)
    save(edited, output)
    if report is not None:
        from quadlearn.report import write_report

        write_report(edited, report)
    print_notes(notes)
    certificate, gap = getattr(edited, "certificate_", None), edited.relative_gap_
    if json:
        record = {"edits": list(map(asdict, edited.edits_)), "terms": edited.term_names_}
        more = {"certificate": certificate and certificate.to_dict(), "relative_gap": gap}
        print_json(record | more | {"output": output, "notes": notes})
    else:
        for each in edited.edits_:
            say(printable(str(each)))
        if edited.edits_:
            say(edits_caveat(gap))
        say(printable(certificate.summary()) if certificate else "The model has no certificate.")
    if certify is not None:
        note(f"That holds only if no row of {certify.name} had a part in making the model.")
    note_written(output, report)
