"""Render a Matplotlib drawing as SVG to embed in an HTML page."""

import io
import re
import warnings
from collections.abc import Callable

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Narrow enough that text keeps its size on a phone.
_WIDTH = 4.6
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "quadlearn",
    "font.size": 10,
    "text.color": "#1c2430",
    "axes.edgecolor": "#aab1bb",
    "axes.labelcolor": "#4a5462",
    "xtick.color": "#4a5462",
    "ytick.color": "#4a5462",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def inline_svg(draw: Callable[[Axes], object], height: float) -> str:
    """Return the SVG of what `draw` plots. Matplotlib escapes its text, so it is safe in HTML."""
    text = io.StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # Missing glyphs do not matter, because the browser renders the text with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(text, format="svg", transparent=True, metadata=_NO_METADATA)
    svg = text.getvalue()
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    # Every drawing numbers its groups from 1, but ids must be unique within a page.
    return re.sub(r'<g id="[^"]*"', "<g", svg)
