"""The methods that read a fitted model by the columns of its table."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.metaestimators import available_if

from quadlearn.estimators.certified import innermost
from quadlearn.estimators.explaining import ExplanationMixin, is_explained
from quadlearn.estimators.notebook import notebook_view
from quadlearn.inspection.columns import Naming
from quadlearn.inspection.profile import Profile, measure
from quadlearn.inspection.reader import TermReader
from quadlearn.inspection.scale import Scale
from quadlearn.inspection.term_records import Curve, Surface, Term, Terms
from quadlearn.io.wording import option
from quadlearn.linalg.arrays import Integers
from quadlearn.linalg.streams import stream
from quadlearn.optim.fitting.background import MOST_COLUMNS, Evidence
from quadlearn.optim.problem.losses import loss_class
from quadlearn.parameters import check_number

_BACKGROUND_ROWS = 3000


class TermsMixin(ExplanationMixin):
    """For models of degree 1 or 2. A wrapper overrides `_namings`.

    `background`, wherever it is taken, is rows to measure on in place of the training rows. A model
    from a format 1 file needs it.
    """

    @available_if(is_explained)
    def importances(self, output: int | None = None, *, background: Any = None) -> list[Term]:
        """Every column's curve and the leading pairs, by how far they move the rows' scores.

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

    @available_if(is_explained)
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

    @available_if(is_explained)
    def surface(
        self, first: Any, second: Any, output: int | None = None, *, background: Any = None
    ) -> Surface:
        """What two columns add together, beyond their curves. The arguments are as for `curve`."""
        return term_reader(self, background).surface(first, second, output)

    @available_if(is_explained)
    def terms(self, X: Any, output: int | None = None, *, background: Any = None) -> Terms:
        """Every curve and surface at each row of `X`. With the intercept, they sum to its score."""
        return term_reader(self, background).terms(_dense(self._samples(X)), output)

    @available_if(is_explained)
    def direction_curves(self, component: int = 0, *, background: Any = None) -> list[Curve]:
        """One direction as a curve for each column, largest first.

        Their sum, plus a constant, is the direction's coordinate. The score gains its square times
        `eigenvalues_[component]`.
        """
        return term_reader(self, background).direction(component)

    @available_if(is_explained)
    def direction_ends(self, X: Any, component: int = 0, n: int = 5) -> tuple[Integers, Integers]:
        """The positions in `X` of the `n` rows at each end of a direction: lowest, and highest.

        Each starts from the most extreme. For images or embedded texts, these show what it means.
        """
        model = self._explainer().model
        check_number("n", n, whole=True)
        check_number(
            "component", component, whole=True, zero=True, most=len(model.spectral.values) - 1
        )
        order = np.argsort(model.project(self._samples(X))[:, component], kind="stable")
        return order[:n], order[::-1][:n]

    def _namings(self) -> list[Naming] | None:
        """None if the features are the columns."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        """No training row leaves with a model."""
        keep_profile(self)
        state: dict[str, Any] = dict(super().__getstate__())  # type: ignore[call-overload]
        state.pop("_evidence", None)
        return state

    def _repr_mimebundle_(self, **settings: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**settings)  # type: ignore[misc]
        if "text/html" in bundle:
            bundle["text/html"] = notebook_view(self) + bundle["text/html"]
        return bundle

    @property
    def _repr_html_(self) -> Any:
        diagram = super()._repr_html_  # type: ignore[misc]
        return lambda: notebook_view(self) + diagram()


def term_reader(estimator: Any, background: Any = None) -> TermReader:
    """The reader of any of the library's fitted models, or an error that says why it has none."""
    if not (isinstance(estimator, TermsMixin) and estimator._explains()):
        raise ValueError(
            f"Only quadlearn's models have terms, not a {type(innermost(estimator)).__name__}."
        )
    explainer, namings = estimator._explainer(), _namings(estimator)
    if explainer.model.features.matrices or len(namings) > MOST_COLUMNS:
        raise ValueError(
            f"Terms need rows of at most {MOST_COLUMNS:,} columns. Read this model by its "
            "directions, with top_directions and direction_ends."
        )
    if background is not None:
        rows = estimator._samples(background)
        drawn = np.sort(stream("shown rows").permutation(rows.shape[0])[:_BACKGROUND_ROWS])
        evidence = Evidence(_dense(rows[drawn]), np.ones(len(drawn)), rows.shape[0])
        profile: Profile | None = measure(
            replace(explainer.model, background=None), namings, evidence
        )
    else:
        profile = keep_profile(estimator)
    if profile is None or profile.importance.shape[1] != len(namings) + len(profile.pairs):
        raise ValueError(
            "This model holds no summary of its training rows, as one from a format 1 file does "
            f"not. Give rows like those, with {option('background')}."
        )
    return TermReader(explainer.model, namings, profile, explainer.labels)


def keep_profile(estimator: Any) -> Profile | None:
    """Summarise the training rows on first use, so that a fit that nobody reads costs nothing."""
    state = vars(innermost(estimator))
    if isinstance(estimator, TermsMixin) and (evidence := state.get("_evidence")) is not None:
        namings, profile = _namings(estimator), state.get("_profile")
        # A table model groups into columns the features that its estimator reads one by one.
        if profile is None or profile.importance.shape[1] - len(profile.pairs) > len(namings):
            state["_profile"] = measure(state["_model"], namings, evidence)
    return cast(Profile | None, state.get("_profile"))


def _namings(estimator: TermsMixin) -> list[Naming]:
    if (namings := estimator._namings()) is not None:
        return namings
    curves = estimator._model.features.curves
    names = estimator._explainer().names
    return list(map(Naming, names if curves is None else names[: len(curves.basis.sizes)]))


def _dense(rows: Any) -> Any:
    return np.asarray(rows.toarray() if issparse(rows) else rows, float)


def scale_of(estimator: Any, place: int | None = None, background: Any = None) -> Scale:
    """`place` is that of a class in `classes_`, and by default the last."""
    reader, loss = term_reader(estimator, background), loss_class(innermost(estimator).loss)
    if not loss.classifies:
        return Scale(reader, loss)
    classes = estimator.classes_.tolist()
    return Scale(reader, loss, classes, len(classes) - 1 if place is None else place)
