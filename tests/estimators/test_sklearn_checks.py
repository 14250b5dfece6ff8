from sklearn.utils.estimator_checks import parametrize_with_checks

from quadlearn import (
    MatrixClassifier,
    QuadraticBoostingClassifier,
    QuadraticClassifier,
    QuadraticRegressor,
    Whitener,
)


@parametrize_with_checks(
    [
        QuadraticClassifier(),
        QuadraticClassifier("frobenius", loss="smooth_hinge"),
        QuadraticClassifier(degree=1),
        QuadraticRegressor(),
        QuadraticRegressor(loss="huber", rank=2),
        QuadraticBoostingClassifier(),
        MatrixClassifier(),
        Whitener(),
        Whitener(0, center=False),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
