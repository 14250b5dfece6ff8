"""What a fitted model shows of itself in a notebook, above scikit-learn's diagram."""

from html import escape
from typing import Any

import numpy as np

from quadlearn.bounds.wording import at_most
from quadlearn.inspection.scale import shown_levels, value_text
from quadlearn.inspection.term_records import Curve
from quadlearn.model.edit import edits_caveat
from quadlearn.printable import printable

_TERMS = 10
_BAR = '<span style="display:inline-block;height:.7em;width:{:.1f}em;background:{}"></span>'


def notebook_view(model: Any) -> str:
    """Empty for a model that is not fitted, or has no terms."""
    try:
        terms = model.importances()[:_TERMS]
    except (ValueError, AttributeError):
        return ""
    top, rows = max((term.importance for term in terms), default=0) or 1, []
    for term in terms:
        bar = _BAR.format(
            12 * term.importance / top, "#b4bbc5" if term.stable is False else "#1f5fa8"
        )
        cells = _text(" \N{MULTIPLICATION SIGN} ".join(term.titles)), f"{term.importance:.3g}", bar
        shape = _sketch(model.curve(term.titles[0], term.output)) if len(term.titles) == 1 else ""
        remark = "unstable" * (term.stable is False)
        rows.append(
            "".join(f'<td style="text-align:left">{cell}</td>' for cell in (*cells, shape, remark))
        )
    scope = (
        " for these terms"
        if model._model.schema.is_gam
        else " in its directions' span" * bool(model._settings.get("rank"))
    )
    if axes := model._model.low_rank.features.n_axes:
        scope += f" on the leading {axes} axes"
    proof = "proved" if model.gap_is_exact_ else "estimated"
    if edits := model._model.edits:
        lines = [*map(str, edits), edits_caveat(model.relative_gap_)]
    else:
        gap = at_most(model.relative_gap_)
        lines = [f"The fit is {proof} to be within {gap} of its optimum{scope}."]
    if (certificate := getattr(model, "certificate_", None)) is not None:
        lines.insert(0, certificate.summary())
    # MathJax would read two dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        + "".join(f"<p>{_text(line)}</p>" for line in lines)
        + "<table><caption>How far each term moves a row's score, on average</caption>"
        + "".join(f"<tr>{row}</tr>" for row in rows)
        + "</table></div>"
    )


def _sketch(curve: Curve) -> str:
    """The curve and its band, by the rows' ranks, between the names of its ends."""
    curve = curve.as_levels()
    curve = curve.at(shown_levels(curve, _TERMS)) if curve.values.dtype == object else curve
    x = np.cumsum(shares := curve.shares + 0.2 / len(curve.shares)) - shares / 2
    heights = np.where(
        np.isnan(curve.lower), curve.scores, [curve.scores, curve.lower, curve.upper]
    )
    x, y = 160 * x / shares.sum(), 38 - 36 * (heights - heights.min()) / (np.ptp(heights) or 1)

    def points(xs: Any, ys: Any) -> str:
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(xs, ys, strict=True))

    first, last = (_text(value_text(value, curve.column)[:20]) for value in curve.values[[0, -1]])
    return (
        f'{first} <svg width="160" height="40" style="vertical-align:middle">'
        f'<polygon points="{points([*x, *x[::-1]], [*y[1], *y[2][::-1]])}" fill="#b4bbc580"/>'
        f'<polyline points="{points(x, y[0])}" fill="none" stroke="#1f5fa8" stroke-width="2"/>'
        f"</svg> {last}"
    )


def _text(text: str) -> str:
    return escape(printable(text)).replace("$", "<span>$</span>")
