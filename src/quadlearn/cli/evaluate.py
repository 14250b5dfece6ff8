"""`quadlearn evaluate`."""

from quadlearn.cli.options import AUTO_READING, Data, Json, ModelFile, Reading, Target
from quadlearn.cli.output import print_json, print_notes, print_table, say


def evaluate(
    model: ModelFile,
    data: Data,
    /,
    *,
    target: Target = None,
    delta: float = 0.05,
    json: Json = False,
    reading: Reading = AUTO_READING,
) -> None:
    """Score a saved model on a table that has the target column.

    Parameters
    ----------
    delta
        The chance that the error bound may fail.
    """
    from quadlearn.commands.evaluate import evaluate_file
    from quadlearn.store.file import load

    result = evaluate_file(load(model), data, target=target, delta=delta, reading=reading)
    print_notes(result.notes)
    scores = result.scores
    if json:
        bound = {} if result.error_bound is None else {"error_bound": result.error_bound}
        print_json({"rows": result.rows, **scores, **bound, "delta": delta, "notes": result.notes})
        return
    say(f"{result.rows:,} rows")
    print_table((name.replace("_", " "), f"{value:.4g}") for name, value in scores.items())
    if result.error_bound is not None:
        say(
            f"If these rows are independent draws that played no part in making the model, its "
            f"error is at most {result.error_bound:.2%} with {100 * (1 - delta):g}% confidence."
        )
