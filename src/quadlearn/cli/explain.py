"""`quadlearn explain`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from quadlearn.atomic import atomic_write, check_writable
from quadlearn.cli.options import AUTO_READING, Json, ModelFile, Output, Reading
from quadlearn.cli.output import note, print_json, print_notes, print_table, printable, say
from quadlearn.tables.writer import CsvWriter

if TYPE_CHECKING:
    from quadlearn.commands.explain import ExplainedRows

_SHOWN_REASONS = 3


def explain(
    model: ModelFile,
    data: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    top: int = 10,
    label: Annotated[str | None, Parameter(name="--class", allow_leading_hyphen=True)] = None,
    output: Output = None,
    json: Json = False,
    reading: Reading = AUTO_READING,
) -> None:
    """Print a model's main features, interactions and directions, or explain a table's rows.

    Parameters
    ----------
    data
        A table. Each row's score is split among its columns, as exact Shapley values.
    top
        How many terms, or rows, to print.
    label
        Explain only the score of this class.
    output
        Write every row's contributions here, as CSV.
    """
    from quadlearn.commands.explain import explain_file, find_output
    from quadlearn.estimators.explaining import explainer_of
    from quadlearn.store.file import load

    if top < 1:
        raise ValueError(f"--top must be at least 1, not {top}.")
    if output is not None:
        if data is None or str(output) == "-":
            raise ValueError(
                "--output names a file for the contributions of the rows of DATA; give both."
            )
        check_writable(output, inputs=(model, data))
    fitted = load(model)
    k = find_output(fitted, label)
    if data is None:
        terms = {
            "features": fitted.top_features(top, k),
            "interactions": fitted.top_interactions(top, k),
            "directions": fitted.top_directions(top, k),
        }
        if json:
            print_json({kind: list(map(asdict, records)) for kind, records in terms.items()})
        else:
            _print_terms(terms, explainer_of(fitted).labels)
        return
    rows = explain_file(fitted, data, k, reading)
    notes = [*rows.notes, *([] if output is None else _write_csv(rows, output))]
    print_notes(notes)
    if json:
        listing = {"explanations": _records(rows)} if output is None else {"output": output}
        print_json({"rows": len(rows.labels), **listing, "notes": notes})
    else:
        _print_rows(rows, top)
    if output is not None:
        note(f"Wrote {output}.")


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


def _print_rows(rows: "ExplainedRows", top: int) -> None:
    shares, count = rows.contributions, len(rows.labels)
    names, scores, sizes = shares.feature_names, shares.scores, abs(shares.values).mean(axis=0)
    say(f"Mean size of each column's contribution, over {count:,} row{'s' * (count != 1)}")
    print_table((names[j], f"{sizes[j]:.3g}") for j in (-sizes).argsort(kind="stable")[:top])
    say("\nA row's score is its baseline plus its contributions")
    table = []
    for i, values in enumerate(shares.values[:top]):
        main = (-abs(values)).argsort(kind="stable")[:_SHOWN_REASONS]
        reasons = "  ".join(f"{values[j]:+.3g} {names[j]}" for j in main)
        verdict = [] if rows.labels[i] is None else [rows.predictions[i], rows.labels[i]]
        table.append([i + 1, *verdict, f"{scores[i]:.4g}", f"{shares.baselines[i]:.4g}", reasons])
    about = [] if rows.labels[0] is None else ["prediction", "score of"]
    print_table(table, ["row", *about, "score", "baseline", "largest contributions"])


def _records(rows: "ExplainedRows") -> list[dict[str, Any]]:
    shares = rows.contributions
    columns = (rows.predictions, rows.labels, shares.scores, shares.baselines, shares.values)
    return [
        {
            "prediction": prediction,
            "label": label,
            "score": score,
            "baseline": baseline,
            "contributions": dict(zip(shares.feature_names, values.tolist(), strict=True)),
        }
        for prediction, label, score, baseline, values in zip(*columns, strict=True)
    ]


def _write_csv(rows: "ExplainedRows", path: Path) -> list[str]:
    """Returns notes on the cells that were changed."""
    shares = rows.contributions
    names = [f"contribution_{name}" for name in shares.feature_names]
    columns = (rows.predictions, rows.labels, shares.scores.tolist(), shares.baselines.tolist())
    with atomic_write(path) as stream:
        writer = CsvWriter(stream)
        writer.write([["prediction", "label", "score", "baseline", *names]])
        for *cells, values in zip(*columns, shares.values, strict=True):
            writer.write([cells + values.tolist()])
    return writer.notes()
