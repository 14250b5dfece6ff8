"""The cells that needed help when rows were encoded, counted and put into sentences."""

from collections import Counter

from quadlearn.io.text import Assumed, counted, listed, quoted

MANY_ROWS = 0.1
DRIFTED = "on rows like these, predictions may be poor and no guarantee is in force."

Tally = Counter[tuple[str, str]]
"""How many cells needed help, by column and by the kind of help."""

_FILLED = "Filled missing cells with the training median in {}"
# The first two are how training rows were read too, and so are no cause for a warning.
_ROUTINE = {"filled": _FILLED, "pooled": "Read rare or new categories as (other) in {}"}
_SENTENCES = _ROUTINE | {
    "newly filled": _FILLED,
    "averaged": "Gave the average score to missing cells or categories that were new in {}",
    "undated": "Read cells that are no dates as missing in {}",
    "unseen": "Ignored categories that the training rows did not have in {}",
    "later": "Kept the trend level beyond the training dates in {}",
    "zoned": "Moved times with a time zone to UTC, where training times had no zone (if those were "
    "local, remove it), in {}",
    "unzoned": "Read times without a time zone as UTC, where training times had a zone (if these "
    "are local, add it), in {}",
    "reordered": "Read day and month the other way round from the training dates, as the cells "
    "prove, in {}",
    "century": "Guessed the century of two-digit years, where training dates span more than one, "
    "in {}",
    "seconds": "Read durations as seconds, where training rows had plain numbers, in {}",
    "plain seconds": "Read plain numbers as seconds, where training rows had durations, in {}",
    "days": "Read a worksheet's plain numbers as days, where training rows had durations, in {}",
}


def describe_tally(tally: Tally, where: str = "") -> list[str]:
    """Sentences that each end in `where`."""
    notes = []
    for event, sentence in _SENTENCES.items():
        counts = {name: n for (name, own), n in tally.items() if own == event and n}
        if counts:
            found = listed(f"{quoted(name)} ({n:,})" for name, n in counts.items())
            note = f"{sentence.format(found)}{where}."
            notes.append(note if event in _ROUTINE else Assumed(note))
    if beyond := tally["", "beyond"]:
        values = counted(beyond, "value")
        notes.append(Assumed(f"Ignored {values} at indices that the model does not have{where}."))
    if tally["", "by position"]:
        note = "Matched columns by position, as the model or the rows have no names."
        notes.append(Assumed(note))
    return notes


def describe_drift(tally: Tally, n_rows: int) -> list[str]:
    """Sentences on the columns in which many of these rows are unlike any training row."""

    def shares(*events: str) -> list[str]:
        counts: Counter[str] = Counter()
        for (name, event), n in tally.items():
            if event in events and n > MANY_ROWS * n_rows:
                counts[name] = max(counts[name], n)
        return [f"{quoted(name)} ({n:,} of {counted(n_rows, 'row')})" for name, n in counts.items()]

    unlike = shares("unseen", "averaged", "undated", "newly filled")
    found = {
        "Values lie well outside the training range in {}. Check their units": shares("outside"),
        "Dates lie beyond the training dates in {}": shares("later", "past"),
        "Cells are unlike any in the training rows in {}. Check their spelling": unlike,
    }
    return [f"{text.format(listed(names))}: {DRIFTED}" for text, names in found.items() if names]
