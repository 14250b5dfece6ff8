from dataclasses import replace
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest

from quadlearn.cli.reproduce import Name
from quadlearn.reproduce import network, suite, whitening
from quadlearn.reproduce.real_tables import read_real_table


@pytest.fixture
def two_small(monkeypatch):
    """Leave only two experiments, with `whitening` on the user's tables alone."""
    sizes = {network: network.Size(20, 1), whitening: whitening.Size(100, 1, 2, bundled=())}
    experiments = {m.EXPERIMENT.name: replace(m.EXPERIMENT, quick=s) for m, s in sizes.items()}
    monkeypatch.setattr(suite, "EXPERIMENTS", experiments)


def test_every_experiment_can_be_named():
    assert get_args(Name) == ("all", *suite.EXPERIMENTS)


def test_quick_gap_reproduces_figure_1(run):
    result = run("reproduce", "gap", "--quick", "--json").json
    slopes = result["slopes"]
    assert set(slopes) == {
        "nuclear_isotropic",
        "nuclear_anisotropic",
        "frobenius_isotropic",
        "frobenius_anisotropic",
    }
    assert slopes["nuclear_isotropic"] < 0.1
    assert slopes["frobenius_isotropic"] >= slopes["nuclear_isotropic"] + 0.25
    assert min(slopes["nuclear_anisotropic"], slopes["frobenius_anisotropic"]) > 0.1
    assert len(pd.read_csv("reproduction/gap.csv")) == 2 * result["trials"]
    assert all(Path(path).is_file() for path in result["files"].values())

    again = run("reproduce", "gap", "--quick")
    assert again.out.count("  held ") == 3
    assert f"{result['trials']} of {result['trials']} trials were resumed" in again.out


@pytest.mark.usefixtures("two_small")
def test_all_runs_on_a_folder_of_tables_and_notices_an_edit(run, customers):
    Path("tables").mkdir()
    Path("tables/README.md").write_text("Not a table.")
    customers.to_csv("tables/=$a^$.csv.gz", index=False)
    command = ("reproduce", "--quick", "--data", "tables", "-o", "a/b", "--json")
    results = run(*command).json["experiments"]
    assert list(results) == ["network", "whitening"]
    (table,) = results["whitening"]["tables"]
    assert (table["table"], table["n"], table["test_rows"]) == ("=$a^$", 100, 300)
    assert table["nuclear"]["standardised"] > 0.9
    assert set(pd.read_csv("a/b/whitening.csv")["table"]) == {"'=$a^$"}

    customers.to_csv("tables/=$a^$.csv.gz", index=False, sep=";", decimal=",")
    assert run(*command).json["experiments"]["whitening"]["tables"] == [table]

    customers.assign(x=-customers.x).to_csv("tables/=$a^$.csv.gz", index=False)
    results = run(*command).json["experiments"]
    assert (results["network"]["resumed"], results["whitening"]["resumed"]) == (1, 0)


@pytest.mark.usefixtures("two_small")
def test_a_failed_claim_is_a_result(run):
    result = run("reproduce", "network", "--quick")
    assert (result.status, result.out.count("DID NOT HOLD")) == (0, 1)


@pytest.mark.parametrize(
    ("columns", "targets", "expected"),
    [
        (["plan", "x", "noise"], [], "plan"),
        (["plan", "x", "city"], [], "city"),
        (["Class", "x", "city"], [], "Class"),
        (["Class", "x", "city"], ["absent", "city"], "city"),
    ],
)
def test_the_target_is_found(tmp_path, customers, columns, targets, expected):
    customers = customers.assign(Class=customers.plan, plan=customers.city)
    customers[columns].to_csv(tmp_path / "wine.csv", index=False)
    table = read_real_table(tmp_path / "wine.csv", targets, taken=["wine"])
    assert (table.name, table.X.origin.target) == ("wine (2)", expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["figure1"], "whitening"),
        (["gap", "--data", "t.csv"], "Only the whitening"),
        (["--target", "plan"], "--data"),
        (["--data", "absent.csv"], "absent.csv"),
        (["--data", "empty"], "holds no table"),
        (["--data", "t.csv", "--target", "absent"], "has no column"),
        (["--data", "t.csv", "--target", "x"], "holds quantities"),
        (["--data", "short.csv"], "needs 50"),
        (["-o", "t.csv"], "is a file"),
        (["--data", "whitening.csv", "-o", "."], "also an input"),
    ],
)
def test_bad_input_is_refused_before_any_work(run, customers, arguments, message):
    Path("empty").mkdir()
    for name, rows in (("t", 400), ("whitening", 400), ("short", 30)):
        customers[:rows].to_csv(f"{name}.csv", index=False)
    before = sorted(Path().iterdir())
    assert message in run("reproduce", *arguments).error
    assert sorted(Path().iterdir()) == before
