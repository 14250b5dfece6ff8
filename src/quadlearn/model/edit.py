"""The record of one change that was made to a fitted model."""

import math
from dataclasses import dataclass
from typing import Literal

Action = Literal["drop", "scale", "set", "shift", "refit"]


@dataclass(frozen=True)
class Edit:
    """One entry of a model's `edits_`. `str` gives it as a sentence.

    Attributes
    ----------
    action : {"drop", "scale", "set", "shift", "refit"}
    term : tuple of str
        As in `term_names_`. It is empty for a shift of the intercept, and for a refit.
    detail : str
        The factor, or the values that were set.
    keeps_mean : bool
        Whether the intercept moved so that the training rows' mean score stayed.
    """

    action: Action
    term: tuple[str, ...] = ()
    detail: str = ""
    keeps_mean: bool = True

    def __str__(self) -> str:
        name = repr(":".join(self.term))
        done = {
            "drop": f"Dropped {name}",
            "scale": f"Scaled {name} by {self.detail}",
            "set": f"Set the curve of {name} {self.detail}",
            "shift": f"Moved the intercept by {self.detail}",
            "refit": f"Fitted the other terms again, on {self.detail}",
        }
        return done[self.action] + ", and let the mean score move" * (not self.keeps_mean) + "."


def edits_caveat(relative_gap: float) -> str:
    """What an edited model must say of itself. Its gap is NaN unless it was fitted again."""
    if math.isnan(relative_gap):
        return "Edited terms have no bands, and the model has no proof of optimality."
    return f"Edited terms have no bands. The others were fitted to a gap of {relative_gap:.1e}."
