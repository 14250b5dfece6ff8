"""`quadlearn evaluate`: score a saved model on labelled rows and test its certificate."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from quadlearn.cli.options import (
    AUTO_READING,
    Data,
    Json,
    Label,
    ModelFile,
    Reading,
    Report,
    Target,
)
from quadlearn.cli.output import note, print_json, print_notes, print_table, printable, say
from quadlearn.cli.progress import shown_warnings
from quadlearn.cli.saving import check_destinations
from quadlearn.cli.validation_summary import print_findings, print_tables
from quadlearn.score_names import score_rows

if TYPE_CHECKING:
    from quadlearn.commands.evaluate import Evaluation


def evaluate(
    model: ModelFile,
    data: Data,
    /,
    *,
    target: Target = None,
    delta: float = 0.05,
    positive: Label = None,
    exposure: str | None = None,
    offset: str | None = None,
    weight: str | None = None,
    by: str | None = None,
    baseline: str | None = None,
    report: Report = None,
    json: Json = False,
    reading: Reading = AUTO_READING,
) -> None:
    """Score a saved model on a table that has the target column, and test its certificate.

    Parameters
    ----------
    delta
        The chance that the error bound may fail, or that a true certificate is called broken.
    positive
        The class whose precision and recall are given.
    exposure
        The column of exposures, if it is not the one that the model was fitted with.
    offset
        The column of offsets, likewise.
    weight
        The column of row weights, likewise.
    by
        A column for each of whose values to give scores and rates. It need not be a feature.
    baseline
        An older model's file, or a column of its predictions, to compare with.
    """
    from quadlearn.commands.evaluate import Columns, evaluate_file
    from quadlearn.export.file.archive import load

    check_destinations(None, report, model, data)
    columns = Columns(
        target=target, weight=weight, exposure=exposure, offset=offset, by=by, baseline=baseline
    )
    result = evaluate_file(
        fitted := load(model), data, columns, delta=delta, positive=positive, reading=reading
    )
    validation, broken = result.validation, _broken(result, delta)
    if report is not None:
        from quadlearn.report import write_model_page

        write_model_page(
            fitted,
            report,
            validation,
            rows_source=data.name,
            notes=result.notes,
            warnings=[*broken, *shown_warnings],
        )
    print_notes(result.notes)
    if json:
        print_json(_record(result) | {"delta": delta, "notes": result.notes})
    else:
        _print(result, delta, broken)
    if report is not None:
        note(f"Wrote {report}.")


def _record(result: "Evaluation") -> dict[str, object]:
    validation = result.validation
    record: dict[str, object] = {"rows": validation.overall.rows, **validation.unweighted_scores}
    if validation.is_weighted:
        record |= {f"weighted_{name}": value for name, value in validation.scores.items()}
    if result.error_bound is not None:
        record |= {"error_bound": result.error_bound, "positive": validation.positive}
    checks = [asdict(check) | {"broken": check.broken} for check in result.checks or ()]
    broken = None if result.checks is None else any(check.broken for check in result.checks)
    tables = validation.to_dict()
    record |= {
        name: tables[name]
        for name in ("findings", "overall", "lift", "columns", "groups", "baseline", "drift")
    }
    return record | {"certificate_broken": broken, "certificate_checks": checks}


def _broken(result: "Evaluation", delta: float) -> list[str]:
    from quadlearn.bounds.wording import at_least, at_most, confidence

    sentences = []
    for check in (check for check in result.checks or () if check.broken):
        percent = check.loss != "mean squared error"
        sentences.append(
            f"The model's certificate is NOT in force on rows like these. It allows "
            f"{at_most(check.limit, percent=percent)} ({check.loss}), and they show at least "
            f"{at_least(check.at_least, percent=percent)}, with {confidence(delta)} confidence."
        )
    return sentences


def _print(result: "Evaluation", delta: float, broken: list[str]) -> None:
    from quadlearn.bounds.wording import at_most, confidence

    v = result.validation
    say(f"{v.overall.rows:,} rows")
    models, share = (
        [v.scores, v.unweighted_scores][: 1 + v.is_weighted],
        v.scores.get("mean_outcome"),
    )
    rows = score_rows(models, v.positive, share if v.is_share else None, every=True)
    print_table(rows, ["", "weighted", "each row once"] * v.is_weighted)
    print_findings(v)
    print_tables(v)
    say()
    if result.error_bound is not None:
        scope = " on rows that have a target" * bool(result.skipped)
        scope += ", with each group counting the same," * result.grouped
        scope += ", with weights ignored," * v.is_weighted
        say(
            f"If these rows are independent draws that played no part in making the model, its "
            f"error{scope} is at most {at_most(result.error_bound)} with {confidence(delta)} "
            "confidence."
        )
    for sentence in broken:
        say(printable(sentence))
    if result.checks is not None and not broken:
        say("These rows do not contradict the model's certificate.")
