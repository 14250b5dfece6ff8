"""The groups that a column's values make, when a model is validated by it."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from quadlearn.io.text import group_spellings, missing_words, usual_spelling
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.validation.outcomes import tenths

_MOST_GROUPS, _MOST_VALUES = 50, 15


def value_codes(values: Any, sizes: Floats) -> tuple[Integers, list[str]]:
    """A group for each text, or for each tenth of many numbers or dates."""
    texts, codes = _merged_spellings(values)
    known, numbers = texts != "(missing)", None
    for kind in ("float", "datetime64[s]"):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            numbers = texts[known].astype(kind) if numbers is None else numbers
    names, places = texts.tolist(), np.arange(len(texts))
    if numbers is not None and np.isfinite(numbers).all() and len(numbers):
        ranks = np.argsort(np.argsort(numbers))
        if len(numbers) > _MOST_VALUES:
            ranks = np.unique(
                tenths(numbers, np.bincount(codes, sizes)[known]), return_inverse=True
            )[1]
        ends = (numbers[ranks == k] for k in range(ranks.max() + 1))
        names = [" to ".join(dict.fromkeys(map(_end_text, (own.min(), own.max())))) for own in ends]
        places[known], places[~known] = ranks, len(names)
        names.append("(missing)")
    elif len(texts) > _MOST_GROUPS:
        kept = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_GROUPS])
        places = np.where(np.isin(places, kept), kept.searchsorted(places), len(kept))
        names = [*texts[kept].tolist(), "(rarer values)"]
    return places[codes], names


def _merged_spellings(values: Any) -> tuple[Any, Integers]:
    """As a feature's levels are merged."""
    texts, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    counted = dict(zip(texts.tolist(), counts.tolist(), strict=True))
    groups = group_spellings(
        counted, missing_words(None, among_numbers=False), case_sensitive=False
    )
    names = {
        text: "(missing)" if key is None else usual_spelling(spellings)
        for key, spellings in groups.items()
        for text in spellings
    }
    merged, places = np.unique([names.get(text, text) for text in counted], return_inverse=True)
    return merged, places[codes]


def _end_text(value: Any) -> str:
    return str(value).removesuffix("T00:00:00") if value.dtype.kind == "M" else f"{value:.10g}"
