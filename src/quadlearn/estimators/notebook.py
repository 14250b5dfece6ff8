"""What a fitted model shows of itself in a notebook, above scikit-learn's diagram."""

from html import escape
from typing import Any

from quadlearn.bounds.wording import at_most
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
        remark = "unstable" * (term.stable is False)
        rows.append(
            "".join(f'<td style="text-align:left">{cell}</td>' for cell in (*cells, remark))
        )
    scope = (
        " for these terms"
        if model._model.schema.is_gam
        else " in its directions' span" * bool(model._settings.get("rank"))
    )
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


def _text(text: str) -> str:
    return escape(printable(text)).replace("$", "<span>$</span>")
