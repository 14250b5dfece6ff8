"""scikit-learn's own checks. A smaller search keeps them quick, and still has every stage."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from quadlearn import QuadraticClassifierCV, QuadraticRegressorCV

SMALL = {"cv": 2, "alphas": 1, "whitenings": 0, "ranks": (None, 2)}


@parametrize_with_checks([QuadraticClassifierCV(**SMALL), QuadraticRegressorCV(**SMALL)])
def test_estimator_checks(estimator, check):
    check(estimator)
