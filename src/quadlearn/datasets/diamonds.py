"""A real table of numbers and text, for the demo and the manual."""

from pathlib import Path


def diamonds_path() -> Path:
    """The path of a gzipped CSV of 3,000 diamonds, with their cut, size, grades and price.

    They are a random sample of the `diamonds` table of ggplot2 (Hadley Wickham and others, MIT
    licence), as plotnine ships it. Its columns x, y and z are here `length`, `width` and `height`,
    in millimetres. `depth` and `table` are percentages of the width, and `price` is in dollars.

    Examples
    --------
    >>> import pandas as pd
    >>> pd.read_csv(diamonds_path()).shape
    (3000, 10)
    """
    return Path(__file__).with_name("diamonds.csv.gz")
