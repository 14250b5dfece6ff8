"""The report's examples: a few held-out rows, with the cells that most affect each prediction."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from quadlearn.inspection.scale import Scale, plain_number

if TYPE_CHECKING:
    from quadlearn.commands.fit.result import FitResult

_REASONS = 5
_QUANTILES = {"A high one": 0.98, "A middling one": 0.5, "A low one": 0.02}


@dataclass(frozen=True)
class ExplainedRow:
    """One example. A reason is a cell, its effect in words, and that effect over the largest."""

    title: str
    predicted: str
    true: str
    reasons: list[tuple[str, str, float]]


def stories(result: "FitResult", scale: Scale, several: bool) -> list[ExplainedRow]:
    """Explain a high, a middling and a low prediction among the held-out rows.

    `several` means many classes and no positive one. Rows are then ranked by the model's
    confidence.
    """
    held, found = result.shown, []
    values = held.predictions
    if result.task == "classification":
        values = (
            result.model.decision_function(
                result.X_holdout, offset=0 if held.offsets is None else held.offsets
            )
            * scale.sign
        )
        if values.ndim > 1:
            values = values if held.probabilities is None else held.probabilities
            values = values.max(axis=1) if several else values[:, scale.place]
    order = np.argsort(values, kind="stable")
    rows = {int(order[round(q * (len(order) - 1))]): title for title, q in _QUANTILES.items()}
    output = None if several else scale.output
    shares = result.model.contributions(result.X_holdout[list(rows)], output)
    largest = np.abs(shares.values).max() or 1
    for k, (row, title) in enumerate(rows.items()):
        if scale.classes is None:
            predicted, true = plain_number(held.predictions[row]), plain_number(held.y[row])
        else:
            place = int(shares.outputs[k]) if several else scale.place
            predicted, true = f"“{held.predictions[row]}”", f"“{held.y[row]}”"
            if held.probabilities is not None:
                chance = scale.text(held.probabilities[row, place])
                predicted = f"{chance} for “{scale.classes[place]}”"
        reasons = [
            (str(each), scale.change(each.contribution), scale.sign * each.contribution / largest)
            for each in shares.reasons(k, _REASONS)
        ]
        if held.offsets is not None:
            change = float(held.offsets[row])
            cause = f"an exposure of {plain_number(np.exp(min(change, 700)))}"
            cause = "the offset" if "offset" in scale.reader.model.offset_inputs else cause
            share = max(-1, min(scale.sign * change / largest, 1))
            reasons.append((cause, scale.change(change), share))
        line = f"{result.X_holdout.line_word} {result.X_holdout.lines[row]}"
        found.append(ExplainedRow(f"{title} ({line})", predicted, true, reasons))
    return found
