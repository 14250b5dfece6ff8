"""Escape a user's text so that it is safe to show in a terminal, a plot or a page."""

import re

# Control characters and text-direction overrides, which a display would obey, and surrogates.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """Return `text` on one line, with control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], str(text))
