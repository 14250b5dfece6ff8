"""The models that the mixed-table benchmark compares with. Each takes a frame as it is."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, SplineTransformer

MOST_TREES, PATIENCE = 3000, 50


def answers(model, X: pd.DataFrame, regression: bool) -> np.ndarray:
    return model.predict(X) if regression else model.predict_proba(X)


def lightgbm(X, y, X_test, regression, weights=None, **settings):
    """4, 16 or 63 leaves, stopped early on the last fifth, then refitted with 1.1 of the rounds."""
    import lightgbm as lgb

    kinds = {
        name: pd.CategoricalDtype(X[name].dropna().unique())
        for name in X
        if not pd.api.types.is_numeric_dtype(X[name])
    }
    X, X_test = (
        each.assign(**{n: each[n].where(each[n].isin(k.categories)) for n, k in kinds.items()})
        .astype(kinds)
        .set_axis(range(X.shape[1]), axis=1)
        for each in (X, X_test)
    )

    def trees(leaves: int, rounds: int):
        return (lgb.LGBMRegressor if regression else lgb.LGBMClassifier)(
            num_leaves=leaves,
            n_estimators=rounds,
            learning_rate=0.05,
            min_child_samples=10,
            colsample_bytree=0.7,
            subsample=0.8,
            subsample_freq=1,
            n_jobs=1,
            verbose=-1,
            random_state=0,
            **settings,
        )

    cut, trials = len(y) * 4 // 5, []
    first, last = (None, None) if weights is None else (weights[:cut], [weights[cut:]])
    for leaves in (4, 16, 63):
        stop = lgb.early_stopping(PATIENCE, verbose=False)
        model = trees(leaves, MOST_TREES)
        model.fit(
            X[:cut],
            y[:cut],
            first,
            eval_set=[(X[cut:], y[cut:])],
            eval_sample_weight=last,
            callbacks=[stop],
        )
        trials.append((*model.best_score_["valid_0"].values(), leaves, model.best_iteration_))
    _, leaves, rounds = min(trials)
    return answers(trees(leaves, round(1.1 * rounds)).fit(X, y, weights), X_test, regression)


def catboost(X, y, X_test, regression):
    """Its defaults, stopped early on the last fifth, then refitted with 1.1 of the rounds."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    texts = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    X, X_test = (
        each.assign(**{n: each[n].astype(object).fillna("").map(str) for n in texts})
        for each in (X, X_test)
    )
    settings = {
        "cat_features": texts,
        "thread_count": 1,
        "verbose": False,
        "random_seed": 0,
        "allow_writing_files": False,
    }
    kind, cut = CatBoostRegressor if regression else CatBoostClassifier, len(y) * 4 // 5
    first = kind(**settings).fit(
        X[:cut], y[:cut], eval_set=(X[cut:], y[cut:]), early_stopping_rounds=PATIENCE
    )
    rounds = round(1.1 * (first.best_iteration_ + 1))
    model = kind(iterations=rounds, learning_rate=first.learning_rate_, **settings).fit(X, y)
    return answers(model, X_test, regression)


def ebm(X, y, X_test, regression, weights=None, **settings):
    """The Explainable Boosting Machine of `interpret-core`, by default with its 14 bags."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingRegressor if regression else ExplainableBoostingClassifier
    return answers(
        kind(n_jobs=1, random_state=0, **settings).fit(X, y, weights), X_test, regression
    )


def splines():
    """Cubic splines of each number's rank, and one-hot levels."""
    numbers = make_column_selector(dtype_include="number")
    curves = make_pipeline(
        SimpleImputer(strategy="median"),
        QuantileTransformer(n_quantiles=200),
        SplineTransformer(n_knots=10),
    )
    return make_column_transformer(
        (curves, numbers),
        (MissingIndicator(error_on_new=False), numbers),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )


def spline_glm(X, y, X_test, regression):
    """`splines`, with a cross-validated ridge."""
    strengths = np.geomspace(1e-2, 1e3, 6)
    search = GridSearchCV(
        Ridge() if regression else LogisticRegression(max_iter=300),
        {"alpha": strengths} if regression else {"C": 1 / strengths},
        cv=KFold(3),
        scoring="neg_mean_squared_error" if regression else "neg_log_loss",
    )
    return answers(make_pipeline(splines(), search).fit(X, y), X_test, regression)
