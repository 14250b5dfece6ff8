"""Which model the command line fits, and that a curved one is a `TableModel` like any other."""

import numpy as np
import pandas as pd
import pytest

from quadlearn import TableEncoder, TableModel, load

FIT = ("fit", "t.csv", "--target", "plan")


@pytest.fixture(autouse=True)
def saved(run, customers):
    customers.to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    ("flags", "curves"),
    [
        ("--max-time 1e-9", True),
        ("--max-time 1e-9 --tol 0.01 --class-weight balanced --loss logistic", True),
        ("--curves --penalty frobenius --alpha 0.01 --smoothing 0.01", True),
        ("--interactions x --interactions x,city --max-time 1e-9", True),
        ("--no-curves --max-time 1e-9", False),
        *(
            (f"{f} --max-time 1e-9", False)
            for f in (
                "--penalty nuclear",
                "--whitening 0",
                "--rank 2",
                "--degree 1",
                "--loss smooth_hinge",
            )
        ),
        *((f, False) for f in ("--alpha 0.1", "--radius 2", "--no-search")),
    ],
)
def test_a_flag_of_the_plain_model_chooses_it(run, flags, curves):
    assert run(*FIT, *flags.split(), "--json").json["settings"]["curves"] is curves


@pytest.mark.parametrize(
    "flags", ["--curves --rank 2", "--no-curves --smoothing 1", "--degree auto --loss hinge"]
)
def test_flags_of_both_models_are_refused(run, flags):
    assert "is for the GAM, and" in run(*FIT, *flags.split()).error


def test_sparse_rows_get_the_plain_model_with_a_note(run, tmp_path):
    (tmp_path / "t.svm").write_text("".join(f"{k % 2} {1 + k % 2}:{k + 1}\n" for k in range(30)))
    result = run("fit", "t.svm", "--max-time", 1e-9, "--json").json
    assert "GAM does not take sparse rows" in result["notes"][-1]
    assert "--no-curves" in run("fit", "t.svm", "--curves").error


def test_the_default_model_has_all_that_a_table_model_has(run, customers, tmp_path):
    result = run(*FIT, "-o", "m.quad", "--report", "m.html", "--json").json
    assert result["holdout_accuracy"] > 0.97 > 0.7 > result["linear_accuracy"]
    model = load("m.quad")
    assert (type(model), isinstance(model.encoder_, TableEncoder)) == (TableModel, True)
    bases, (A, w, b) = model.encoder_.transform(customers), model.polynomial()
    assert bases.shape[1] == result["encoded_features"] == len(model.encoder_.feature_sources_)
    np.testing.assert_allclose(
        ((bases @ A) * bases).sum(axis=1) + bases @ w + b, model.decision_function(customers)
    )
    assert model.best_params_.keys() >= {"penalty", "whitening", "alpha", "rank"}
    assert model.best_estimator_.relative_gap_ == result["relative_gap"] <= 1e-4
    assert pd.DataFrame(model.cv_results_).mean_test_score[model.best_index_] == model.best_score_
    assert model.certificate_.bound == result["error_bound"]
    pair = run("explain", "m.quad", "--json").json["interactions"][0]
    assert (pair["first"], pair["second"][:5]) == ("x", "city=")
    assert run("explain", "m.quad", "t.csv", "--json").json["rows"] == 400
    assert run("export", "m.quad", "-o", "m.onnx", "--json").json["columns"]["X"] == ["x", "noise"]
    assert "<td>GAM</td>" in (tmp_path / "m.html").read_text("utf-8")
    customers.assign(city="Lima").to_csv("new.csv", index=False)
    assert "average score" in run("predict", "m.quad", "new.csv").err


@pytest.mark.parametrize(
    ("flags", "curves"),
    [("", True), ("--method margin", False), ("--method margin --curves", True)],
)
def test_certify_takes_curves_for_a_uniform_bound_only_on_request(run, flags, curves):
    run("certify", *FIT[1:], *flags.split(), "--max-time", 1e-9, "-o", "m.quad")
    assert hasattr(load("m.quad"), "smoothing_") is curves
