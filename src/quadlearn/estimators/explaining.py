"""The methods that explain a fitted model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from quadlearn.estimators.inputs import check_samples
from quadlearn.inspection.curves import CurveExplainer
from quadlearn.inspection.explainer import Explainer
from quadlearn.inspection.records import (
    Contributions,
    Direction,
    Interaction,
    MainEffect,
)
from quadlearn.io.cluster import is_dask
from quadlearn.linalg.arrays import to_host
from quadlearn.model.model import Model


def is_explained(estimator: "ExplanationMixin") -> bool:
    return estimator._explains()


class ExplanationMixin:
    """For models of degree 1 or 2. A wrapper overrides `_explains`, `_explainer` and `_samples`."""

    _model: Model

    @available_if(is_explained)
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
            At most `n` records, strongest first. Squares are in `top_features`.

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
        return self._explainer(feature_names).interactions(n, output)

    @available_if(is_explained)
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
        return self._explainer(feature_names).main_effects(n, output)

    @available_if(is_explained)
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
        return self._explainer(feature_names).directions(n, output, n_loadings)

    @available_if(is_explained)
    def contributions(
        self, X: Any, output: int | None = None, *, background: Any = None
    ) -> Contributions:
        """Split each row's score among its features, as exact Shapley values.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        output : int, optional
            With over two classes, the place in `classes_` of the class whose score is split. By
            default it is each row's predicted class.
        background : array of shape (n_background, n_features), optional
            A feature that is left out takes its values from these rows, and the baseline is their
            mean score. By default they are the training rows, exactly. A model from a format 1
            file lacks their moments, and its baseline is the score at their mean.

        Returns
        -------
        Contributions
            Dense, even for sparse rows. A `TableModel` gives one value for each column of its
            table, however many features that column became.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticRegressor
        >>> X = np.random.default_rng(0).normal(size=(500, 4))
        >>> model = QuadraticRegressor().fit(X, X[:, 0] * X[:, 1])
        >>> shares = model.contributions(X[:3])
        >>> np.allclose(shares.baselines + shares.values.sum(axis=1), model.predict(X[:3]))
        True
        """
        explainer = self._explainer()
        if explainer.model.features.matrices:
            raise ValueError(
                "contributions() needs rows of features, not matrices. "
                "transform(X) * eigenvalues_ splits a score among the filters."
            )
        others = None if background is None else self._samples(background)
        rows = self._samples(X)
        shares = explainer.contributions(rows, output, others)
        cells = self._cells(X) or (
            () if issparse(rows) or rows.shape[1] != len(shares.feature_names) else tuple(rows.T)
        )
        return replace(shares, cells=cells)

    def _cells(self, X: Any) -> tuple[Any, ...] | None:
        """The columns as they were written, if the samples are not those."""
        return None

    def _explains(self) -> bool:
        return True

    def _explainer(self, feature_names: Sequence[str] | None = None) -> Explainer:
        check_is_fitted(self)
        model = self._model
        d, n_outputs = model.features.n_features, model.spectral.n_outputs
        if model.features.degree > 2:
            raise ValueError(
                f"Explanations need degree 1 or 2; this model has {model.features.degree}. "
                "sklearn.inspection's tools work at any degree."
            )
        if model.columns is None:
            raise ValueError("This model does not hold its training columns' means. Fit it again.")
        given = getattr(self, "feature_names_in_", None) if feature_names is None else feature_names
        names = tuple(f"x{j}" for j in range(d)) if given is None else tuple(map(str, given))
        if len(names) != d or isinstance(given, str):
            count = 1 if isinstance(given, str) else len(names)
            raise ValueError(f"feature_names has {count} name(s), but the model has {d} features.")
        labels = tuple(np.asarray(getattr(self, "classes_", [None])).tolist()[-n_outputs:])
        kind = Explainer if model.features.curves is None else CurveExplainer
        return kind(model, model.columns, names, labels, np.arange(d), names)

    def _samples(self, X: Any) -> Any:
        """`X` as `_model` takes it, in this process."""
        X = X.compute() if is_dask(X) else X
        return to_host(self._checked(X))

    def _checked(self, X: Any) -> Any:
        return check_samples(self, X, reset=False, matrices=self._model.features.matrices)


def explainer_of(estimator: Any, feature_names: Sequence[str] | None = None) -> Explainer:
    """The explainer of any of the library's estimators, or an error that says what this is."""
    if not (isinstance(estimator, ExplanationMixin) and estimator._explains()):
        kind = type(getattr(estimator, "estimator_", estimator)).__name__
        raise ValueError(f"Only quadlearn's fitted models can be explained, not a {kind}.")
    return estimator._explainer(feature_names)
