"""The methods that read a model by its encoded features."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from sklearn.utils.metaestimators import available_if

from quadlearn.compat.by_feature import polynomial
from quadlearn.compat.column_ranking import ColumnRanking
from quadlearn.compat.feature_ranking import FeatureRanking
from quadlearn.inspection.records import Direction, Interaction, MainEffect
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.machine import memory_limit
from quadlearn.model.term_model import TermModel


def has_terms(estimator: Any) -> bool:
    return bool(estimator._has_terms())


class FeatureMethods:
    _fitted_model: Callable[[], TermModel]
    _explained_model: Callable[[], TermModel]
    _term_statistics: Callable[[], Any]

    @available_if(has_terms)
    def top_interactions(
        self, n: int = 10, output: int | None = None, *, feature_names: Sequence[str] | None = None
    ) -> list[Interaction]:
        """The pairs of features whose products move the score most, in standardised units.

        Parameters
        ----------
        n : int, default=10
        output : int, optional
            With over two classes, the place in `classes_` of the class to explain. By default the
            terms of all classes are ranked together.
        feature_names : sequence of str, optional
            By default `feature_names_in_`, or "x0", "x1" and so on.

        Returns
        -------
        list of Interaction
            At most `n` records, strongest first. Squares are in `top_features`. A GAM's pairs are
            of columns, in the order of `importances`.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticRegressor
        >>> X = np.random.default_rng(0).normal(size=(500, 4))
        >>> model = QuadraticRegressor(alpha=1e-3).fit(X, 3 * X[:, 0] * X[:, 2] + X[:, 1])
        >>> best = model.top_interactions(1, feature_names=["a", "b", "c", "d"])[0]
        >>> best.first, best.second, round(best.coefficient, 1)
        ('a', 'c', 3.0)
        """
        return self._ranking(feature_names).interactions(n, output)

    @available_if(has_terms)
    def top_features(
        self, n: int = 10, output: int | None = None, *, feature_names: Sequence[str] | None = None
    ) -> list[MainEffect]:
        """The features that move the score most while the others stay at their means.

        The parameters are those of `top_interactions`.

        Returns
        -------
        list of MainEffect
            At most `n` records, by falling `|slope| + |curvature|`.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticRegressor
        >>> X = np.random.default_rng(0).normal(size=(500, 4))
        >>> model = QuadraticRegressor().fit(X, X[:, 3] - 2 * X[:, 1] ** 2)
        >>> [(term.feature, round(term.curvature)) for term in model.top_features(2)]
        [('x1', -2), ('x3', 0)]
        """
        return self._ranking(feature_names).main_effects(n, output)

    @available_if(has_terms)
    def top_directions(
        self,
        n: int = 5,
        output: int | None = None,
        *,
        n_loadings: int = 5,
        feature_names: Sequence[str] | None = None,
    ) -> list[Direction]:
        """The strongest directions, each with its sign and its `n_loadings` main features.

        The other parameters are those of `top_interactions`.

        Returns
        -------
        list of Direction
            At most `n` records, strongest first. A model of degree 1 has none.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticRegressor
        >>> X = np.random.default_rng(0).normal(size=(500, 4))
        >>> model = QuadraticRegressor().fit(X, -((4 * X[:, 1] - 3 * X[:, 3]) ** 2))
        >>> first = model.top_directions(1, n_loadings=2)[0]
        >>> first.sign, first.features, np.round(first.loadings, 1).tolist()
        (-1, ('x1', 'x3'), [0.8, -0.6])
        """
        return self._ranking(feature_names).directions(n, output, n_loadings)

    @available_if(has_terms)
    def polynomial(self, output: int = 0) -> tuple[Floats, Floats, float]:
        """The score of one output as `x'Ax + w'x + b`, in the units of `X`.

        For a model of a table, `x` is `encoder_.transform(X)`.

        Returns
        -------
        A : ndarray of shape (n_features, n_features)
        w : ndarray of shape (n_features,)
        b : float
        """
        model = self._fitted_model()
        features, n_outputs = model.low_rank.features, len(model.intercept)
        if not isinstance(output, Integral) or not 0 <= output < n_outputs:
            raise ValueError(
                f"output must be an integer from 0 to {n_outputs - 1}; got {output!r}."
            )
        if model.degree > 2:
            raise ValueError(f"polynomial() needs degree 1 or 2; this model has {model.degree}.")
        check_matrix_fits(features.n_features)
        return polynomial(model.quadratic, output)

    def _ranking(self, feature_names: Sequence[str] | None = None) -> FeatureRanking:
        model = self._explained_model().quadratic
        assert model.moments is not None
        names = tuple(
            map(str, model.schema.feature_names() if feature_names is None else feature_names)
        )
        if len(names) != (d := model.schema.n_features) or isinstance(feature_names, str):
            count = 1 if isinstance(feature_names, str) else len(names)
            raise ValueError(f"feature_names has {count} name(s), but the model has {d} features.")
        if not model.schema.is_gam:
            return FeatureRanking(model, model.moments, names)

        def importances() -> tuple[Floats, Floats] | None:
            own = self._term_statistics()
            return own and (
                own.pairs,
                own.importance[:, model.schema.n_columns :][:, : len(own.pairs)],
            )

        return ColumnRanking(model, model.moments, names, importances)


def check_matrix_fits(n_features: int) -> None:
    needed = 3 * 8 * n_features**2
    if needed > memory_limit():
        raise ValueError(
            f"A {n_features:,} x {n_features:,} matrix needs about {needed / 1e9:,.0f} GB. "
            "Read components_ and eigenvalues_ instead."
        )
