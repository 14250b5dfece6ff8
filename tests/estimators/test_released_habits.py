"""What programs did with released models' parts and subclasses still works."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

import quadlearn as ql

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": RNG.normal(size=300), "b": RNG.choice(list("xyz"), 300)})
Y = FRAME.a * (FRAME.b == "x") + RNG.normal(size=300) / 10
UNSEEN = pd.DataFrame({"a": [1.0], "b": ["new"]})


def with_own_fit(base):
    class Subclass(base):
        def fit(self, X, y):
            self.mean_ = y.mean()
            return super().fit(X, y)

    return Subclass


@pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
@pytest.mark.parametrize(
    ("base", "wrap"), [(ql.QuadraticGAMRegressor, clone), (ql.QuadraticRegressor, ql.TableModel)]
)
def test_a_subclass_with_its_own_fit_is_the_same_model_and_keeps_its_attributes(base, wrap):
    own, usual = (wrap(kind()).fit(FRAME, Y) for kind in (with_own_fit(base), base))
    assert own.mean_ == Y.mean()
    assert own.predict(UNSEEN) == usual.predict(UNSEEN)
    assert own.importances() == usual.importances()


def test_another_librarys_model_pickles_with_its_intervals():
    model = ql.certify(Ridge(), FRAME[["a"]], Y, coverage=0.8).model
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(*(m.predict_interval(FRAME[["a"]]) for m in (model, again)))


def test_a_part_that_is_assigned_predicts():
    model = ql.TableModel(ql.QuadraticRegressor()).fit(FRAME, Y)
    features = model.encoder_.transform(FRAME)
    for part in (ql.QuadraticRegressor(degree=1), Ridge()):
        model.estimator_ = part.fit(features, Y)
        np.testing.assert_allclose(model.predict(FRAME), part.predict(features), atol=1e-12)


def test_refitting_an_earlier_fits_part_leaves_the_new_fit_alone():
    model = ql.TableModel(ql.QuadraticRegressor()).fit(FRAME, Y)
    earlier, expected = model.estimator_, model.fit(FRAME, -Y).predict(FRAME)
    earlier.fit(model.encoder_.transform(FRAME), Y)
    np.testing.assert_array_equal(model.predict(FRAME), expected)


def test_parameters_that_are_set_after_a_fit_do_not_change_it():
    model = ql.TableModel(ql.QuadraticClassifier()).fit(FRAME, Y > 0)
    model.set_params(estimator__alpha=0.5, estimator__loss="hinge")
    assert (model.estimator_.alpha, model.predict_proba(FRAME).shape) == ("auto", (300, 2))


def test_a_gams_inner_estimator_reads_by_column_and_its_encoder_keeps_its_settings():
    encoder = ql.TableEncoder().set_output(transform="pandas")
    model = ql.QuadraticGAMRegressor(encoder=encoder, cyclic={"a": 20}).fit(FRAME, Y)
    assert model.estimator_.top_features(2) == model.top_features(2)
    assert isinstance(model.encoder_.transform(FRAME), pd.DataFrame)
    assert model.encoder_.cyclic == {"a": 20}


@pytest.mark.parametrize("settings", [{"estimator": None}, {"estimator": Ridge(), "encoder": "x"}])
def test_a_part_that_is_no_estimator_is_named(settings):
    with pytest.raises(TypeError, match="Cannot clone"):
        ql.TableModel(**settings).fit(FRAME, Y)
