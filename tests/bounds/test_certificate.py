import json
from dataclasses import FrozenInstanceError, replace

import pytest

from quadlearn import Certificate, bounds

CERTIFICATE = Certificate(
    bound=0.08301,
    delta=0.05,
    method="holdout",
    loss="error",
    n_rows=200,
    baseline=0.4,
    terms={"holdout_error": 0.05, "sampling": 0.03301},
    details={"errors": 10},
    assumptions=("The rows are independent.",),
)


def test_it_prints_a_sentence_its_terms_and_its_assumptions():
    first, *rest = str(CERTIFICATE).splitlines()
    assert first == "With 95% confidence, this model is wrong on at most 8.31% of new rows."
    assert "  holdout error     5.00%" in rest
    assert "  - The rows are independent." in rest


@pytest.mark.parametrize(
    ("bound", "shown"), [(0.1, "10%"), (0.100001, "10.1%"), (1.0, "100%"), (1.231e-5, "0.00124%")]
)
def test_the_printed_bound_is_never_below_the_bound(bound, shown):
    assert f"at most {shown} of" in replace(CERTIFICATE, bound=bound).summary()


def test_confidence_is_not_rounded_up_to_certainty():
    assert replace(CERTIFICATE, delta=1e-9).summary().startswith("With 99.9999999% confidence")
    assert "100%" not in replace(CERTIFICATE, delta=1e-40).summary()


def test_no_better_than_the_majority_class_is_uninformative():
    assert "uninformative" not in str(CERTIFICATE)
    assert "uninformative" in replace(CERTIFICATE, bound=0.4).summary()


def test_json_round_trip():
    model = object()
    restored = Certificate.from_dict(json.loads(CERTIFICATE.to_json()), model=model)
    assert restored == CERTIFICATE
    assert restored.model is model
    with pytest.raises(ValueError, match="lacks delta"):
        Certificate.from_dict({"bound": 0.1})


def test_it_is_frozen():
    with pytest.raises(FrozenInstanceError):
        CERTIFICATE.bound = 0.0


def test_a_rate_cannot_become_a_guarantee():
    rate = bounds.theorem_1(n=1000, d=5, r=5, top_eigenvalue=1)
    assert "not a guarantee" in str(rate)
    with pytest.raises(TypeError, match="rate hides its constants"):
        replace(CERTIFICATE, bound=rate)
    with pytest.raises(ValueError, match="No guarantee has the method"):
        replace(CERTIFICATE, method="theorem_1")
    with pytest.raises(ValueError, match="complexity must be"):
        bounds.margin_bound([1.0], 1.0, rate)
    with pytest.raises(ValueError, match="complexity must be"):
        bounds.lipschitz_bound(0.1, rate, 1000)
