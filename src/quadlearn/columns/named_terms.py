"""The `interactions` of a GAM, as places among its columns."""

from itertools import product
from typing import Any

import numpy as np

from quadlearn.columns.schema import Schema
from quadlearn.columns.shapes import column_place, column_places
from quadlearn.io.table import locate
from quadlearn.io.text import quoted
from quadlearn.io.wording import worded
from quadlearn.parameters import check_number, contradiction

Terms = tuple[tuple[int, ...], ...]


def read_interactions(
    given: Any, schema: Schema
) -> tuple[int | tuple[int, ...] | None, Terms | None]:
    """The columns that may interact, or how many; or else the terms that were named."""
    if given is None or not np.iterable(given):
        name = "interactions, unless it lists columns,"
        check_number(name, given, whole=True, zero=True, also=[None])
        return None if given is None else int(given), None
    items = [given] if isinstance(given, str) else list(given)
    if any(isinstance(item, bool | np.bool_) for item in items):
        raise ValueError("interactions lists columns, or pairs and triples of them, not a mask.")
    terms = [term for item in items for term in written_terms(item, schema)]
    if all(len(term) == 1 for term in terms):
        return _allowed(items, schema), None
    if odd := [term for term in terms if len(term) not in (2, 3)]:
        raise ValueError(
            "interactions lists either single columns, any of which may interact, or terms of two "
            f"or three columns. {':'.join(map(str, odd[0]))!r} is no such term."
        )
    return None, tuple(sorted({places for term in terms for places in _places(term, schema)}))


def written_terms(item: Any, schema: Schema) -> list[tuple[Any, ...]]:
    """A tuple of columns, or text such as `a:b,c:d`, unless that is a column's own name."""
    if not isinstance(item, str):
        return [tuple(item) if np.iterable(item) else (item,)]
    known = [*schema.input_names, *(column.title for column in schema.columns)]

    def parted(text: str, mark: str) -> list[str]:
        """At each mark that is not inside a column's name."""
        pieces, parts = text.split(mark), []
        while pieces:
            joins = range(len(pieces), 0, -1)
            count = next(
                (k for k in joins if locate(known, [mark.join(pieces[:k])])[0] is not None), 1
            )
            parts.append(mark.join(pieces[:count]))
            pieces = pieces[count:]
        return parts

    whole = parted(item, ":")
    if None not in locate(known, whole):
        return [tuple(whole)]
    return [tuple(parted(term, ":")) for term in parted(item, ",")]


def column_parts(item: Any, schema: Schema, setting: str) -> list[int]:
    """The places of a column of the table, which for a date are several, or of one by its title."""
    titles = [column.title for column in schema.columns]
    if isinstance(item, str) and item in titles:
        return [titles.index(item)]
    source = schema.sources[column_place(schema.input_names, item, setting)]
    if not source.parts:
        why = getattr(source, "reason", "")
        raise ValueError(f"{setting} names {quoted(source.name)}, which was set aside ({why}).")
    return [j for j, column in enumerate(schema.columns) if column.name == source.name]


def _places(term: tuple[Any, ...], schema: Schema) -> list[tuple[int, ...]]:
    found = list(product(*(column_parts(item, schema, "interactions") for item in term)))
    name, monotone = ":".join(map(str, term)), schema.basis.monotone if schema.basis else []
    if any(len(set(places)) < len(term) for places in found):
        raise ValueError(f"The interaction {name!r} names one column twice.")
    if len(term) > 2 and np.isin(found, monotone).any():
        raise ValueError(f"A monotone column may be in pairs, but not in the triple {name!r}.")
    return [tuple(sorted(places)) for places in found]


def _allowed(items: list[Any], schema: Schema) -> tuple[int, ...]:
    names = schema.input_names
    items = [item if np.ndim(item) == 0 else item[0] for item in items]
    chosen = {names[j] for item in items for j in column_places(names, item, "interactions")}
    for column in schema.columns:
        if column.name in chosen and column.axis and column.axis.trend:
            example = worded(f"{column.name}:OTHER", f"[({column.name!r}, other)]")
            reason = (
                f"{quoted(column.name)} is in both, and a monotone column takes no part in them "
                f"unless you name the pair, as in {example}"
            )
            raise contradiction("monotonic", "interactions", reason)
    return tuple(j for j, column in enumerate(schema.columns) if column.name in chosen)
