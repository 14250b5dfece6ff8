"""`quadlearn reproduce`: run the experiments of the paper and the lecture."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from quadlearn.cli.options import Json, Seed, Switch
from quadlearn.cli.output import print_json, print_notes, printable, say

if TYPE_CHECKING:
    from quadlearn.reproduce.runner import Outcome

Name = Literal["all", "gap", "rates", "bounds", "samples", "whitening", "network", "srm"]


def reproduce(
    experiment: Name = "all",
    /,
    *,
    quick: Switch = False,
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("reproduction"),
    data: list[Path] | None = None,
    target: list[str] | None = None,
    restart: Switch = False,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Run the experiments of the paper and the lecture, and say which claims held.

    A claim that does not hold is a result, not an error: the exit status is still 0.

    Parameters
    ----------
    quick
        Use smaller sizes and fewer runs.
    output
        The folder for each experiment's CSV, figure and verdict. A run resumes from it.
    data
        A table, or a folder of tables, to add to the whitening experiment. Repeat it for more.
    target
        The class column of those tables. Repeat it if they differ. By default it is the column
        named class, classes, label or target; or the one column of words; or the last.
    restart
        Measure again the trials that an earlier run finished.
    """
    from quadlearn.reproduce import suite

    outcomes = suite.reproduce(
        list(suite.EXPERIMENTS) if experiment == "all" else [experiment],
        output,
        quick=quick,
        seed=seed,
        restart=restart,
        data=data or (),
        targets=target or (),
        on_notes=print_notes,
    )
    if not json:
        for outcome in outcomes:
            _describe(outcome)
        return
    results = {outcome.name: _to_json(outcome) for outcome in outcomes}
    print_json({"experiments": results} if experiment == "all" else results[experiment])


def _to_json(outcome: "Outcome") -> dict[str, Any]:
    return outcome.to_dict() | {"resumed": outcome.resumed, "files": outcome.files}


def _describe(outcome: "Outcome") -> None:
    say(f"{outcome.name}: {outcome.question}")
    for claim in outcome.verdict.claims:
        say(f"  {'held' if claim.held else 'DID NOT HOLD':<13} {claim.statement}")
        say(f"  {'':<13} {claim.evidence}")
    if outcome.resumed:
        say(f"  {outcome.resumed} of {outcome.trials} trials were resumed (see --restart).")
    written = (printable(outcome.files[kind]) for kind in ("table", "figure", "verdict"))
    say(f"  Wrote {', '.join(written)}\n")
