"""`quadlearn evaluate`: score a saved model on labelled rows and test its certificate."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from quadlearn.cli.options import AUTO_READING, Data, Json, Label, ModelFile, Reading, Target
from quadlearn.cli.output import print_json, print_notes, print_table, printable, say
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
    """
    from quadlearn.commands.evaluate import evaluate_file
    from quadlearn.export.file.archive import load

    result = evaluate_file(
        load(model),
        data,
        target=target,
        delta=delta,
        positive=positive,
        exposure=exposure,
        offset=offset,
        reading=reading,
    )
    print_notes(result.notes)
    if not json:
        _print(result, delta)
        return
    record: dict[str, object] = {"rows": result.rows, **result.scores}
    if result.error_bound is not None:
        record |= {"error_bound": result.error_bound, "positive": result.positive}
    checks = [asdict(check) | {"broken": check.broken} for check in result.checks or ()]
    broken = None if result.checks is None else any(check.broken for check in result.checks)
    record |= {"certificate_broken": broken, "certificate_checks": checks}
    print_json(record | {"delta": delta, "notes": result.notes})


def _print(result: "Evaluation", delta: float) -> None:
    from quadlearn.bounds.wording import at_least, at_most, confidence

    say(f"{result.rows:,} rows")
    print_table(score_rows([result.scores], result.positive, result.positive_share, every=True))
    if result.error_bound is not None:
        scope = " on rows that have a target" * bool(result.skipped)
        scope += ", with each group counting the same," * result.grouped
        say(
            f"If these rows are independent draws that played no part in making the model, its "
            f"error{scope} is at most {at_most(result.error_bound)} with {confidence(delta)} "
            "confidence."
        )
    if result.checks is None:
        return
    for check in (broken := [check for check in result.checks if check.broken]):
        percent = check.loss != "mean squared error"
        say(
            printable(
                f"The model's certificate is NOT in force on rows like these. It allows "
                f"{at_most(check.limit, percent=percent)} ({check.loss}), and they show at least "
                f"{at_least(check.at_least, percent=percent)}, with {confidence(delta)} confidence."
            )
        )
    if not broken:
        say("These rows do not contradict the model's certificate.")
