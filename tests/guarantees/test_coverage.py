"""A quick, seeded run of the coverage benchmark."""

from dataclasses import replace

import pytest
from scipy.stats import binom

from benchmarks import coverage, promises
from benchmarks.coverage import measure, most_failures, populations

POPULATIONS = populations()
CASES = [(name, method) for name, each in POPULATIONS.items() for method in each.methods]
TRIALS = 80


@pytest.mark.parametrize(("name", "method"), CASES)
def test_every_method_covers_the_true_loss(name, method):
    result = measure(POPULATIONS[name], method, delta=0.05, trials=TRIALS)
    assert result["covered"], result
    # A bound that failed one time in four would get this far in under one run in thirty.
    assert binom.cdf(most_failures(result["issued"], 0.05), result["issued"], 0.25) < 1 / 30
    if name == "random_labels":
        assert result["least_bound"] > 0.35
    if name in ("easy", "matrices") or (name, method) == ("cubic", "pac_bayes"):
        assert result["mean_bound"] < 0.5


@pytest.mark.parametrize("name", ["random_labels", "more_columns_than_rows"])
def test_a_leaky_certificate_fails_the_same_test(name):
    assert not measure(POPULATIONS[name], "leaky", delta=0.05, trials=TRIALS)["covered"]


def test_a_bound_that_is_wrong_one_time_in_four_fails_the_same_test(monkeypatch):
    honest = coverage.run_trial

    def spoiled(population, method, delta, seed):
        certificate = honest(population, method, delta, seed)
        return certificate if seed % 4 else replace(certificate, bound=0.0)

    monkeypatch.setattr(coverage, "run_trial", spoiled)
    assert not measure(POPULATIONS["easy"], "holdout", delta=0.05, trials=TRIALS)["covered"]


PROMISES = promises.cases()


@pytest.mark.parametrize("name", PROMISES)
def test_each_promise_is_kept_and_its_leaky_twin_is_caught(name):
    slow = name.startswith("intervals")  # Each trial fits a second model, of the errors.
    result = promises.measure(PROMISES[name], False, delta=0.05, trials=12 if slow else 50)
    assert result["covered"], result
    assert result["issued"] >= 10
    assert not promises.measure(PROMISES[name], True, delta=0.05, trials=6)["covered"]
