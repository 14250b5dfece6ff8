"""Fit a table on disk: in memory, or in row blocks if it is large."""

import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from quadlearn.atomic import StrPath
from quadlearn.columns.suspicions import warn_of_target_codes, warn_of_wild_targets
from quadlearn.commands.fit.assess import Request, assess
from quadlearn.commands.fit.estimator import fits_gam
from quadlearn.commands.fit.places import open_place
from quadlearn.commands.fit.result import FitResult
from quadlearn.commands.fit.split import split_table
from quadlearn.commands.fit.streamed import check_streamable, is_large, split_blocks
from quadlearn.io.labelled import LabelledTable, find_origin, label_rows
from quadlearn.io.options import ColumnOptions, ReadOptions
from quadlearn.io.readers.reader import TableReader
from quadlearn.io.readers.source import open_source
from quadlearn.parameters import check_probability


def fit_file(
    path: StrPath,
    target: str | None,
    request: Request,
    *,
    reading: ReadOptions,
    columns: ColumnOptions,
    out_of_core: bool | None = None,
    scheduler: str | None = None,
) -> FitResult:
    started = time.perf_counter()
    check_probability("--delta", request.delta)
    if scheduler is not None and out_of_core is False:
        raise ValueError("--scheduler reads in row blocks, and --no-out-of-core forbids it.")
    if columns.group is not None and columns.time is not None:
        raise ValueError("--group and --time are two ways to hold out rows; give only one.")
    if scheduler is not None and (columns.group is not None or columns.time is not None):
        raise ValueError("--scheduler cannot tune by --group or --time. Use --out-of-core.")
    options, columns = request.options.with_columns(columns)
    request = replace(request, options=options, date_order=reading.date_order)
    with ExitStack() as stack:
        source = stack.enter_context(open_source(path))
        reader = TableReader(source, reading, [target] if target else [])
        streamed = scheduler is not None or (
            is_large(reader) if out_of_core is None else out_of_core
        )
        if options.wants_curves() is False:
            options.searches(streamed=streamed)
        if not streamed:
            result = fit_labelled(label_rows(reader, target, columns), request)
        else:
            check_streamable(reader, scheduler)
            place, first, notes = (
                stack.enter_context(open_place(scheduler)),
                reader.block(range(1)),
                list[str](),
            )
            gam = fits_gam(options, first, len(find_origin(first, target, columns).others), notes)
            split = partial(
                split_blocks,
                reader,
                target,
                columns,
                options,
                place,
                request.seed,
                positive=request.promises.positive,
            )
            result = assess(split, request, notes, gam=gam, streamed=True)
    return replace(result, seconds=time.perf_counter() - started)


def fit_labelled(data: LabelledTable, request: Request) -> FitResult:
    """Fit a table that is already in memory."""
    request.options.check_targets(data.X, data.target, data.y)
    if data.task == "regression":
        warn_of_target_codes(data.y)
        warn_of_wild_targets(data.y, partial(data.X.place, name=data.target))
    data, notes = data.speaking_of(request.promises.positive), list[str]()
    gam = fits_gam(request.options, data.X, 0, notes)
    return assess(partial(split_table, data, request.seed), request, notes, gam=gam, streamed=False)
