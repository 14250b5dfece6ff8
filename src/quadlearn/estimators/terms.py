"""The methods that explain a fitted model by the columns of its table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.metaestimators import available_if

from quadlearn.compat.methods import FeatureMethods, has_terms
from quadlearn.estimators.notebook import notebook_view
from quadlearn.estimators.offsets import checked_offset
from quadlearn.inspection.reader import TermReader
from quadlearn.inspection.records import Contributions
from quadlearn.inspection.scale import Scale
from quadlearn.inspection.shapley import dense, shapley_values
from quadlearn.inspection.statistics import TermStatistics, measure
from quadlearn.inspection.term_records import Curve, Surface, Term, Terms
from quadlearn.io.wording import option
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.streams import stream
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.background import MOST_COLUMNS, BackgroundSample
from quadlearn.parameters import check_number

_BACKGROUND_ROWS = 3000


class TermsMixin(FeatureMethods):
    """For models of degree 1 or 2, and GAMs of degree 3.

    `background`, wherever it is taken, is rows to measure on in place of the training rows. A model
    from a format 1 file needs it.
    """

    _named_model: Callable[[], TermModel]
    _local_rows: Callable[[Any], Any]

    def _term_names(self) -> list[tuple[str, ...]]:
        """Every term that the model has, by its columns. A date's parts are as in "when (hour)"."""
        model = self._named_model()
        if model.schema.n_columns > MOST_COLUMNS or model.low_rank.features.degree > 2:
            raise AttributeError("This model is read by its directions, and has no term_names_.")
        titles = [column.title for column in model.schema.columns]
        return [tuple(titles[j] for j in columns) for columns in model.term_places()]

    def _feature_importances(self) -> Floats:
        """Each input column's share of the `importances`. An interaction's is split evenly."""
        schema = self._named_model().schema
        totals = dict.fromkeys(schema.input_names, 0.0)
        try:
            terms = term_reader(self).importances()
        except ValueError as refusal:
            raise AttributeError(str(refusal)) from None
        for term in terms:
            for name in term.columns:
                totals[name] += term.importance / len(term.columns)
        shares = np.zeros(schema.n_inputs)
        shares[slice(None) if schema.kept is None else schema.kept] = list(totals.values())
        return shares / float(shares.sum() or 1)

    @available_if(has_terms)
    def importances(self, output: int | None = None, *, background: Any = None) -> list[Term]:
        """Every term, by how far it moves the rows' scores. Of a low-rank block, the top pairs.

        Parameters
        ----------
        output : int, optional
            With over two classes, a place in `classes_`. By default, the mean over the classes.
        background : array or data frame, optional
            Rows to measure on, in place of the training rows.

        Returns
        -------
        list of Term
            Strongest first.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticRegressor
        >>> X = np.random.default_rng(0).normal(size=(500, 4))
        >>> model = QuadraticRegressor().fit(X, 3 * X[:, 0] * X[:, 2] + X[:, 1])
        >>> [term.columns for term in model.importances()[:2]]
        [('x0', 'x2'), ('x1',)]
        """
        return term_reader(self, background).importances(output)

    @available_if(has_terms)
    def curve(
        self, column: Any, output: int | None = None, *, values: Any = None, background: Any = None
    ) -> Curve:
        """What one column adds to the score, at its knots or levels, or at your own `values`.

        `column` is a name or a position. A date's parts go by titles such as "when (hour)". With
        over two classes, `output` is the place in `classes_` of the class to explain.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticRegressor
        >>> X = np.random.default_rng(0).normal(size=(500, 2))
        >>> model = QuadraticRegressor(alpha=1e-4).fit(X, X[:, 0] ** 2)
        >>> np.diff(model.curve("x0", values=[0, 1, 2]).scores).round(2)
        array([1., 3.])
        """
        return term_reader(self, background).curve(column, output, values)

    @available_if(has_terms)
    def surface(
        self,
        first: Any,
        second: Any,
        output: Any = None,
        *,
        background: Any = None,
        third: Any = None,
    ) -> Surface:
        """What two columns add together, beyond their curves. The arguments are as for `curve`.

        `surface("a", "b", "c")` is a triple. To give its column by position, or an output, use
        `third`.
        """
        if isinstance(output, str) and third is None:
            output, third = None, output
        columns = (first, second) if third is None else (first, second, third)
        return term_reader(self, background).surface(columns, output)

    @available_if(has_terms)
    def terms(self, X: Any, output: int | None = None, *, background: Any = None) -> Terms:
        """Every curve and surface at each row of `X`. With the intercept, they sum to its score."""
        return term_reader(self, background).terms(dense(self._local_rows(X)), output)

    @available_if(has_terms)
    def direction_curves(self, component: int = 0, *, background: Any = None) -> list[Curve]:
        """One direction as a curve for each column, largest first.

        Their sum, plus a constant, is the direction's coordinate. The score gains its square times
        `eigenvalues_[component]`.
        """
        return term_reader(self, background).direction(component)

    @available_if(has_terms)
    def direction_ends(self, X: Any, component: int = 0, n: int = 5) -> tuple[Integers, Integers]:
        """The positions in `X` of the `n` rows at each end of a direction: lowest, and highest.

        Each starts from the most extreme. For images or embedded texts, these show what it means.
        """
        model = self._explained_model().quadratic
        check_number("n", n, whole=True)
        check_number(
            "component",
            component,
            whole=True,
            zero=True,
            most=len(model.low_rank.spectral.values) - 1,
        )
        order = np.argsort(model.project(self._local_rows(X))[:, component], kind="stable")
        return order[:n], order[::-1][:n]

    @available_if(has_terms)
    def contributions(
        self, X: Any, output: int | None = None, *, background: Any = None, offset: Any = None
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
        offset : array, optional
            As for `predict`. It is added to the baselines.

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
        model = self._explained_model()
        if model.low_rank.features.matrices:
            raise ValueError(
                "contributions() needs rows of features, not matrices. "
                "transform(X) * eigenvalues_ splits a score among the filters."
            )
        others = None if background is None else self._local_rows(background)
        rows = self._local_rows(X)
        offsets = checked_offset(offset, rows.shape[0], n_outputs=len(model.intercept))
        shares = shapley_values(model, rows, output, others, offsets)
        is_numbers = not issparse(rows) and rows.shape[1] == len(shares.feature_names)
        return replace(shares, cells=self._cells(X) or (tuple(rows.T) if is_numbers else ()))

    def _cells(self, X: Any) -> tuple[Any, ...]:
        """The columns as they were written, unless they were given as numbers."""
        return ()

    def _has_terms(self) -> bool:
        return True

    def _explained_model(self) -> TermModel:
        model = self._named_model()
        if model.low_rank.features.degree > 2 or model.degree > 3:
            raise ValueError(
                f"Explanations need degree 1 or 2, or a GAM's triples; "
                f"this model has {model.degree}. "
                "sklearn.inspection's tools work at any degree."
            )
        if model.moments is None:
            raise ValueError("This model does not hold its training columns' means. Fit it again.")
        return model

    def _term_statistics(self) -> TermStatistics | None:
        """They are measured on first use, so that a fit that nobody reads costs nothing."""
        state = vars(self)
        if "_statistics" not in state and "_sample" in state:
            state["_statistics"] = measure(state["_model"], state["_sample"])
        return state.get("_statistics")

    def _repr_mimebundle_(self, **settings: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**settings)  # type: ignore[misc]
        if "text/html" in bundle:
            bundle["text/html"] = notebook_view(self) + bundle["text/html"]
        return bundle

    @property
    def _repr_html_(self) -> Any:
        diagram = super()._repr_html_  # type: ignore[misc]
        return lambda: notebook_view(self) + diagram()


def explained(estimator: Any) -> TermsMixin:
    """The estimator itself, or an error that says why it cannot be explained."""
    if not (isinstance(estimator, TermsMixin) and estimator._has_terms()):
        kind = type(vars(estimator).get("estimator_", estimator)).__name__
        raise ValueError(
            f"Only quadlearn's fitted models have terms, and can be explained, not a {kind}."
        )
    return estimator


def term_reader(estimator: Any, background: Any = None) -> TermReader:
    model = explained(estimator)._explained_model()
    if model.low_rank.features.matrices or model.schema.n_columns > MOST_COLUMNS:
        raise ValueError(
            f"Terms need rows of at most {MOST_COLUMNS:,} columns. Read this model by its "
            "directions, with top_directions and direction_ends."
        )
    if background is None:
        statistics = estimator._term_statistics()
    else:
        rows = estimator._local_rows(background)
        drawn = np.sort(stream("shown rows").permutation(rows.shape[0])[:_BACKGROUND_ROWS])
        sample = BackgroundSample(dense(rows[drawn]), np.ones(len(drawn)), rows.shape[0])
        statistics = measure(replace(model, background=None), sample)
    if statistics is None or statistics.n_columns != model.schema.n_columns:
        raise ValueError(
            "This model holds no summary of its training rows, as one from a format 1 file does "
            f"not. Give rows like those, with {option('background')}."
        )
    return TermReader(model, statistics)


def scale_of(estimator: Any, place: int | None = None, background: Any = None) -> Scale:
    """`place` is that of a class in `classes_`, and by default the last."""
    reader = term_reader(estimator, background)
    classes = reader.model.classes
    return Scale(reader, 0 if classes is None else len(classes) - 1 if place is None else place)
