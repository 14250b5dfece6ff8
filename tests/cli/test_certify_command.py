import pytest

from quadlearn import load

PLAN = ("customers.csv", "--target", "plan", "--no-search")


@pytest.fixture(autouse=True)
def files(customers, tmp_path):
    customers[:300].to_csv(tmp_path / "customers.csv", index=False)
    customers[300:].drop(columns="plan").to_csv(tmp_path / "fresh.csv", index=False)


def test_it_prints_the_sentence(run):
    result = run("certify", *PLAN, "--delta", 0.1, "--test-size", 100)
    assert result.out.startswith("With 90% confidence, this model is wrong on at most")
    assert "on 100 rows" in result.out


@pytest.mark.parametrize("method", ["holdout", "disagreement", "pac_bayes", "margin"])
def test_the_saved_model_carries_the_printed_certificate(run, method):
    fresh = ["--unlabeled", "fresh.csv"] * (method == "disagreement")
    record = run("certify", *PLAN, "--method", method, *fresh, "-o", "m.quad", "--json").json
    assert record["method"] == method
    assert load("m.quad").certificate_.to_dict().items() <= record.items()


def test_regression_with_a_negative_range(run):
    arguments = ("customers.csv", "--target", "x", "--no-search")
    assert "--y-range" in run("certify", *arguments).error
    record = run("certify", *arguments, "--y-range", -3, 3, "--json").json
    assert (record["loss"], record["details"]["y_min"]) == ("clipped_squared_error", -3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "disagreement"], "--unlabeled"),
        (["--method", "disagreement", "--unlabeled", "customers.csv"], "also labelled rows"),
        (["--weight", "noise"], "--weight cannot"),
        (["--delta", "95"], "delta must be"),
        (["--seed", "-1"], "--seed must be"),
        (["-o", "customers.csv"], "also an input"),
    ],
)
def test_refusals(run, flags, message):
    assert message in run("certify", *PLAN, *flags).error


def test_the_labelled_rows_with_decimal_commas_are_not_fresh(run, customers, tmp_path):
    customers[:300].to_csv(tmp_path / "copy.csv", index=False, sep=";", decimal=",")
    flags = ("--method", "disagreement", "--unlabeled", "copy.csv")
    assert "also labelled rows" in run("certify", *PLAN, *flags).error
