"""`quadlearn explain`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from quadlearn.atomic import atomic_write
from quadlearn.cli.options import AUTO_READING, Json, Label, ModelFile, Output, Reading, Report
from quadlearn.cli.output import note, print_json, print_notes, print_table, printable, say
from quadlearn.cli.saving import check_destinations
from quadlearn.io.text import counted, quoted
from quadlearn.io.writer import CsvWriter

if TYPE_CHECKING:
    from quadlearn.commands.explain import ExplainedRows
    from quadlearn.inspection.scale import Scale

_TOP, _SHOWN_REASONS = 10, 3
_WRITTEN_CELLS = 1_000_000
Reasons = Callable[[int], list[Any]]


def explain(
    model: ModelFile,
    data: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    top: int | None = None,
    label: Annotated[str | None, Parameter(name="--class", allow_leading_hyphen=True)] = None,
    against: Label = None,
    reasons: int | None = None,
    id_column: Annotated[str | None, Parameter(name="--id")] = None,
    output: Output = None,
    report: Report = None,
    background: Path | None = None,
    offset: str | None = None,
    json: Json = False,
    reading: Reading = AUTO_READING,
) -> None:
    """Print what matters to a model, or explain a table's rows.

    Parameters
    ----------
    data
        A table. Each row's score is split among its columns, as exact Shapley values.
    top
        How many terms, or rows, to print; by default 10. It also limits the interactions that
        --output writes.
    label
        Explain only the score of this class.
    against
        Give only the reasons that push a row away from this class, such as approved.
    reasons
        The most reasons for a row; 3, or 4 with --against.
    id_column
        A column to copy into the result.
    output
        Write CSV here: every row's contributions or, without DATA, every term.
    background
        A table of rows to measure from, in place of the training rows.
    offset
        The column of offsets, if it is not the one that the model was fitted with.
    """
    from quadlearn.commands.explain import (
        against_output,
        explain_file,
        find_output,
        read_background,
    )
    from quadlearn.export.file.archive import load

    if top is not None and top < 1:
        raise ValueError(f"--top must be at least 1, not {top}.")
    check_destinations(output, report, model, data, background)
    fitted = load(model)
    k = find_output(fitted, label)
    if data is None and (against or reasons or id_column):
        raise ValueError("--against, --reasons and --id are for explaining rows. Give a table.")
    if reasons is not None and reasons < 1:
        raise ValueError(f"--reasons must be at least 1, not {reasons}.")
    k = k if against is None else against_output(fitted, against, k)
    others = None if background is None else read_background(fitted, background, reading)
    if report is not None:
        from quadlearn.commands.drift import drift_of_file
        from quadlearn.report import write_model_page

        drifted = drift_of_file(fitted, data, label, others, reading, [])[0] if data else None
        write_model_page(fitted, report, drifted=drifted)
        note(f"Wrote {report}.")
    if data is None:
        _explain_model(fitted, k, others, top, output, json)
        return
    rows = explain_file(fitted, data, k, reading, others, offset, id_column)
    why = partial(
        rows.contributions.reasons, n=reasons or _SHOWN_REASONS + bool(against), against=against
    )
    count = (reasons or _SHOWN_REASONS + 1) * bool(against or reasons)
    notes = [*rows.notes, *([] if output is None else _write_csv(rows, why, count, output))]
    print_notes(notes)
    if json:
        listing = {"explanations": _records(rows, why)} if output is None else {"output": output}
        print_json({"rows": len(rows.labels), **listing, "notes": notes})
    else:
        _print_rows(rows, why, top or _TOP, against)
    if output is not None:
        note(f"Wrote {output}.")


def _explain_model(
    fitted: Any, k: int | None, background: Any, most: int | None, output: Path | None, json: bool
) -> None:
    from quadlearn.commands.explain import read_terms, term_table
    from quadlearn.estimators.terms import explained

    top = most or _TOP
    model, notes, importances = explained(fitted)._explained_model(), [], []
    try:
        scale = read_terms(fitted, k, background)
        importances = scale.reader.importances(k)[:top]
    except ValueError as refusal:
        if output is not None or background is not None:
            raise
        notes.append(str(refusal))
    if output is not None:
        with atomic_write(output) as stream:
            (writer := CsvWriter(stream)).write(list(term_table(scale, k, most, notes)))
        notes += writer.notes()
    if model.positive == 0:
        first, second = map(quoted, model.classes.tolist())
        notes.append(f"Scores are those of {second}. A lower one means more chance of {first}.")
    print_notes([*notes, *(f"Edited: {edit}" for edit in model.edits or ())])
    terms = {
        "features": fitted.top_features(top, k),
        "interactions": fitted.top_interactions(top, k),
        "directions": fitted.top_directions(top, k),
    }
    if json:
        every = terms | {"importances": importances}
        rest = scale.reader.rest(importances, k) if importances else (None, None)
        listed = {kind: list(map(asdict, records)) for kind, records in every.items()}
        print_json(listed | {"other_terms": dict(zip(("count", "share"), rest, strict=True))})
    elif importances:
        _print_importances(importances, scale, k)
    if not json and (not model.schema.is_gam or not importances):
        _print_terms(terms, model.labels)
    if output is not None:
        note(f"Wrote {output}.")


def _print_importances(terms: list[Any], scale: "Scale", output: int | None) -> None:
    from quadlearn.inspection.scale import MINUS, shown_range, signed_number, value_text

    def ends(term: Any) -> str:
        if len(term.titles) > 1:
            return ""
        curve = scale.reader.curve(term.titles[0], term.output).as_levels()
        values, scores = curve.values[shown := shown_range(curve)], curve.scores[shown]
        return ", ".join(
            f"{signed_number(scores[k])} at {value_text(values[k], curve.column)}"
            for k in (scores.argmin(), scores.argmax())
        ).replace(MINUS, "-")

    several, label = len(scale.reader.labels) > 1, scale.reader.labels[0]
    goal = (
        "the prediction"
        if label is None
        else "a class's score"
        if several
        else f"the score of {label!r}"
    )
    unit = ", as a logarithm" * (scale.link == "log") + ", in log odds" * (scale.link == "logit")
    say(printable(f"How far each term moves {goal}{unit}, on average over the rows"))
    steady = {True: "yes", False: "NO", None: "-"}
    rows = [
        [
            " x ".join(t.titles),
            signed_number(t.importance)[1:],
            f"{t.support:,}",
            steady[t.stable],
            "-" if t.edf is None else f"{t.edf:.1f}",
            *[t.label] * several,
            ends(t),
        ]
        for t in terms
    ]
    print_table(
        rows,
        [
            "term",
            "importance",
            "rows",
            "stable",
            "edf",
            *["most for"] * several,
            "lowest and highest",
        ],
    )
    count, share = scale.reader.rest(terms, output)
    if share:
        say(f"  and {counted(count, 'other term')}, with {100 * share:.2g}% of the importance")
    say("rows: how many hold most of the term. edf: how many free numbers it uses.")
    say("stable: whether the rows clearly favour the term over none.")
    say()


def _print_terms(terms: dict[str, list[Any]], labels: tuple[Any, ...]) -> None:
    def section(title: str, header: list[str], rows: list[tuple[Any, list[str]]]) -> None:
        say(f"\n{title}")
        if not rows:
            say("  none")
        elif len(labels) > 1:
            print_table([[label, *cells] for label, cells in rows], ["class", *header])
        else:
            print_table([cells for _, cells in rows], header)

    def blend(direction: Any) -> str:
        pairs = zip(direction.loadings, direction.features, strict=True)
        return "  ".join(f"{loading:+.2f} {name}" for loading, name in pairs)

    goal = "their class" if len(labels) > 1 else printable(labels[0])
    say("Features are in standard deviations from their means.")
    say(f"Positive terms {'raise the prediction' if labels[0] is None else f'favour {goal}'}.")
    section(
        "Features alone: slope * t + curvature * t^2",
        ["feature", "slope", "curvature"],
        [
            (t.label, [t.feature, f"{t.slope:+.3g}", f"{t.curvature:+.3g}"])
            for t in terms["features"]
        ],
    )
    section(
        "Interactions: effect * first * second",
        ["first", "second", "effect"],
        [(t.label, [t.first, t.second, f"{t.effect:+.3g}"]) for t in terms["interactions"]],
    )
    section(
        "Directions: strength * (blend - centre)^2",
        ["strength", "centre", "main loadings of the blend"],
        [
            (t.label, [f"{t.sign * t.strength:+.3g}", f"{t.center:+.3g}", blend(t)])
            for t in terms["directions"]
        ],
    )


def _print_rows(rows: "ExplainedRows", why: Reasons, top: int, against: str | None) -> None:
    from quadlearn.inspection.scale import signed_number

    shares, count = rows.contributions, len(rows.labels)
    names, scores, sizes = shares.feature_names, shares.scores, abs(shares.values).mean(axis=0)
    say(f"Mean size of each column's contribution, over {count:,} row{'s' * (count != 1)}")
    print_table(
        (names[j], signed_number(sizes[j])[1:]) for j in (-sizes).argsort(kind="stable")[:top]
    )
    say("\nA row's score is its baseline plus its contributions")
    table = []
    for i in range(min(top, count)):
        reasons = "  ".join(f"{signed_number(reason.contribution)} {reason}" for reason in why(i))
        verdict = [] if rows.labels[i] is None else [rows.predictions[i], rows.labels[i]]
        name = [own[i] for own in rows.ids.values()] or [str(i + 1)]
        table.append([*name, *verdict, f"{scores[i]:.6g}", f"{shares.baselines[i]:.6g}", reasons])
    about = [] if rows.labels[0] is None else ["prediction", "score of"]
    last = "largest contributions" + f" against {against!r}" * (against is not None)
    print_table(table, [*(rows.ids or ["row"]), *about, "score", "baseline", last])


def _records(rows: "ExplainedRows", why: Reasons) -> list[dict[str, Any]]:
    shares = rows.contributions
    columns = (rows.predictions, rows.labels, shares.scores, shares.baselines, shares.values)
    return [
        {
            **dict(zip(["id"], (own[i] for own in rows.ids.values()), strict=False)),
            "prediction": prediction,
            "label": label,
            "score": score,
            "baseline": baseline,
            "contributions": dict(zip(shares.feature_names, values.tolist(), strict=True)),
            "reasons": list(map(asdict, why(i))),
        }
        for i, (prediction, label, score, baseline, values) in enumerate(zip(*columns, strict=True))
    ]


def _write_csv(rows: "ExplainedRows", why: Reasons, n_reasons: int, path: Path) -> list[str]:
    """Returns notes on the cells that were changed."""
    shares = rows.contributions
    names = [f"contribution_{name}" for name in shares.feature_names]
    header = [
        "prediction",
        "label",
        "score",
        "baseline",
        *(f"reason_{k + 1}" for k in range(n_reasons)),
    ]
    header[:0] = (f"input_{name}" if name in header + names else name for name in rows.ids)
    told = [
        [*map(str, why(i)), *[""] * n_reasons][:n_reasons]
        for i in range(len(rows.labels) * bool(n_reasons))
    ]
    columns = [
        *rows.ids.values(),
        rows.predictions,
        rows.labels,
        shares.scores.tolist(),
        shares.baselines.tolist(),
        *map(list, zip(*told, strict=True)),
    ]
    with atomic_write(path) as stream:
        writer = CsvWriter(stream)
        writer.write([[*header, *names]])
        step = _WRITTEN_CELLS // len(names) + 1
        for own in (slice(start, start + step) for start in range(0, len(rows.labels), step)):
            writer.write_columns(
                [*(column[own] for column in columns), *shares.values[own].T.tolist()]
            )
    return writer.notes()
