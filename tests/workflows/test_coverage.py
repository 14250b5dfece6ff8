"""A quick, seeded run of the coverage benchmark."""

import pytest

from benchmarks.coverage import measure, populations

POPULATIONS = populations()
CASES = [(name, method) for name, each in POPULATIONS.items() for method in each.methods]


@pytest.mark.parametrize(("name", "method"), CASES)
def test_every_method_covers_the_true_loss(name, method):
    result = measure(POPULATIONS[name], method, delta=0.05, trials=30 if method == "holdout" else 8)
    assert result["covered"], result
    if name == "random_labels":
        assert result["least_bound"] > 0.35
    if name in ("easy", "matrices") or (name, method) == ("cubic", "pac_bayes"):
        assert result["mean_bound"] < 0.5


@pytest.mark.parametrize("name", ["random_labels", "more_columns_than_rows"])
def test_a_leaky_certificate_fails_the_same_test(name):
    assert not measure(POPULATIONS[name], "leaky", delta=0.05, trials=30)["covered"]
