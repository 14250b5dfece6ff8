"""`quadlearn demo`: fit a model to the bundled table of diamonds."""

from quadlearn.cli.fit_summary import fit_record, print_fit
from quadlearn.cli.options import Json, Seed
from quadlearn.cli.output import note, print_json, say


def demo(*, seed: Seed = 0, json: Json = False) -> None:
    """Tune, fit and certify a GAM of how diamonds are graded."""
    note("Tuning a GAM that grades a diamond's cut from its size, colour and price...")
    from quadlearn.commands.demo import run_demo

    result = run_demo(seed)
    if json:
        print_json(fit_record(result))
        return
    print_fit(result)
    say("\nOn a table of your own: quadlearn fit DATA.csv --target COLUMN -o model.quad")
