"""`quadlearn drift`: how a table differs from a model's training rows."""

import math
from pathlib import Path

from quadlearn.cli.options import AUTO_READING, Data, Json, Label, ModelFile, Reading
from quadlearn.cli.output import print_json, print_notes, print_table, printable, say
from quadlearn.score_names import drift_rows, number_texts


def drift(
    model: ModelFile,
    data: Data,
    /,
    *,
    positive: Label = None,
    background: Path | None = None,
    json: Json = False,
    reading: Reading = AUTO_READING,
) -> None:
    """Measure how each column, and the score, has shifted since training. It needs no target.

    Parameters
    ----------
    positive
        The class whose score and chance are followed.
    background
        A table to compare with, in place of the training rows.
    """
    from quadlearn.commands.drift import drift_of_file
    from quadlearn.commands.explain import read_background
    from quadlearn.export.file.archive import load

    fitted, notes = load(model), list[str]()
    others = None if background is None else read_background(fitted, background, reading)
    found, n_rows = drift_of_file(fitted, data, positive, others, reading, notes)
    if math.isnan(found.score_psi):
        notes.append(
            "This model does not hold its training rows' scores. Give them with --background."
        )
    if n_rows < 200:
        notes.append(
            f"On {n_rows:,} rows, chance alone gives an index of about {9 / n_rows:.2f}, or more."
        )
    print_notes(notes)
    if json:
        print_json({"rows": n_rows, **found.to_dict(), "notes": notes})
        return
    what = "prediction" if found.label is None else f"chance of {found.label!r}"
    after, before = number_texts([found.mean_after, found.mean_before], found.label is not None)
    say(printable(f"On {n_rows:,} rows, the mean {what} is {after}. Before, it was {before}."))
    print_table(
        drift_rows(found), ["column", "stability index", "change", "moved the mean score by"]
    )
