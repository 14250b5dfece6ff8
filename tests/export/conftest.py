"""Seeded models over the kinds of column, loss and term, with rows that try their edges."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import quadlearn as ql
from tests.gam.conftest import loan_table

NAME = "ci\"ty'; -- /* %s"
LEVELS = {"Oslo": "O'slo'); DROP TABLE t; --", "Rome": "R*me\\ /* ?", "=Köln": "=Köln+1"}
LOSSES = ["squared_error", "poisson", "two", "three", "gamma", "quantile", "hinge", "tweedie"]
TERMS = [
    {"interactions": [("debt", NAME), ("months", "hour"), ("age", "grade", "flag")]},
    {"interactions": [("when", "age"), ("grade", NAME)], "bins": 5},
    {"penalty": "nuclear", "alpha": 0.01},
    {"interactions": [("debt", "months")], "monotonic": {"debt": 1}, "bins": {"age": [30, 41]}},
    None,
]


def rows(n, seed):
    X, score = loan_table(n, seed)
    rng = np.random.default_rng(seed)
    X = X.rename(columns={"city": NAME}).replace(LEVELS)
    X["when"] += pd.to_timedelta(rng.integers(0, 9 * 86400, n) * 50, "s")
    X["flag"], X["code"] = rng.random(n) < 0.4, pd.Categorical(rng.integers(1, 4, n))
    X["exposure"], X["offset"] = rng.uniform(0.5, 2, n), rng.normal(size=n) / 3
    return X, score + X.flag.to_numpy()


def new_rows():
    X = rows(40, seed=1)[0].astype({"grade": object, "code": float, "age": float})
    X.loc[:1, NAME], X.loc[2, NAME], X.loc[3, NAME] = "Lima", None, "  =KÖLN+1 "
    X.loc[4, ["age", "debt", "months", "hour", "code"]], X.loc[5, "when"] = np.nan, pd.NaT
    X.loc[6, ["age", "debt", "months", "hour", "code"]] = [1e9, -50, -7.5, -30.5, 9]
    X.loc[7, ["age", "hour", "grade"]], X.loc[8, "age"] = [30, 48, "NA"], 41
    X.loc[9, "when"], X.loc[10, "when"] = (
        pd.Timestamp("1950-03-04 05:06"),
        pd.Timestamp("2040-01-01"),
    )
    return X


@dataclass(frozen=True)
class Case:
    model: object
    offsets: tuple

    def expected(self, X):
        """By the names of the exported columns."""
        model, more = self.model, {name: X[name] for name in self.offsets}
        found = {"prediction": model.predict(X, **more)}
        if hasattr(model, "predict_proba"):
            chances = model.predict_proba(X, **more).T
            found |= {f"probability_{c}": p for c, p in zip(model.classes_, chances, strict=True)}
        if len(getattr(model, "classes_", ())) == 2:
            found["score"] = model.decision_function(X, **more)
        if hasattr(model, "predict_interval"):
            found["lower"], found["upper"] = model.predict_interval(X, **more).T
        if hasattr(model, "predict_set"):
            sets = model.predict_set(X, **more).T
            found |= {f"in_set_{c}": 1 * own for c, own in zip(model.classes_, sets, strict=True)}
        return found


@cache
def case(seed):
    """Forty seeds pair every loss with every kind of term."""
    loss, terms = LOSSES[seed % len(LOSSES)], TERMS[seed % len(TERMS)]
    X, score = rows(500, seed=0)
    classifies, is_log = loss in ("two", "three", "hinge"), loss in ("poisson", "gamma", "tweedie")
    y = np.exp(score / 3) if is_log else score
    if classifies:
        y = np.array(["no", "ye's", "maybe"])[np.digitize(score, [0, 1.5][: 1 + (loss == "three")])]
        loss = "smooth_hinge" if loss == "hinge" else "logistic"
    offsets = ("exposure",) * is_log + ("offset",) * (seed % 3 == 0 and len(set(y)) != 3)
    if terms is None:
        kind = ql.QuadraticClassifier if classifies else ql.QuadraticRegressor
        estimator = ql.TableModel(kind(loss=loss, tol=0.05, degree=1 + seed % 2))
    else:
        kind = ql.QuadraticGAMClassifier if classifies else ql.QuadraticGAMRegressor
        terms = terms | ({"monotonic": None} if len(set(y)) == 3 else {})
        estimator = kind(
            loss=loss, tol=0.05, special={"months": [-7, -8]}, cyclic={"hour": 24}, **terms
        )
    promises = {} if loss == "smooth_hinge" else {"coverage": 0.8}
    promises |= {"min_recall": 0.8, "positive": y[seed]} if len(set(y)) == 2 else {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        given = {name: X[name] for name in offsets}
        model = ql.certify(estimator, X.iloc[:, :-2], y, test_size=0.3, **promises, **given).model
    return Case(model, offsets)


def assert_equal(found, expected):
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(
                np.array(found[name], float), values, 1e-9, 1e-9, err_msg=name
            )
        else:
            assert list(found[name]) == values.tolist(), name
