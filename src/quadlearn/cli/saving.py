"""Check and announce the model file and HTML report that a command writes."""

from pathlib import Path

from quadlearn.atomic import check_writable
from quadlearn.cli.output import note


def check_destinations(output: Path | None, report: Path | None, *inputs: Path | None) -> None:
    """Before any fitting, refuse outputs that are unwritable, are inputs, or are the same file."""
    for flag, path in (("--output", output), ("--report", report)):
        if str(path) == "-":
            raise ValueError(f"{flag} must name a file: stdout has the results.")
        if path is not None:
            check_writable(path, inputs=inputs)
    if output is not None and report is not None and output.resolve() == report.resolve():
        raise ValueError(f"--output and --report both name {output}.")


def note_written(output: Path | None, report: Path | None) -> None:
    if report is not None:
        note(f"Wrote {report}.")
    note("No model was saved: give -o MODEL to keep it." if output is None else f"Saved {output}.")
