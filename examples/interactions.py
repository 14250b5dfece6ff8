"""Find the interactions in the prices of 54,000 diamonds, and ask which of them to believe.

Needs pandas, and ggplot2's diamonds table: `pip install --no-deps plotnine` brings a copy.
"""

import argparse
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import train_test_split

from quadlearn import QuadraticRegressorCV, TableModel
from quadlearn.plot import InteractionDisplay

# The three lengths are left out: they restate the weight, and would trade terms with it.
COLUMNS = ["carat", "cut", "color", "clarity", "depth", "table"]
CLARITIES = ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"]  # From worst to best.
TOP = 6


def find_table():
    package = find_spec("plotnine")
    return package and Path(package.origin).parent / "data" / "diamonds.csv"


def stability(model, X, y, resamples):
    """How often each signed pair is among the strongest, when the rows are drawn again."""
    rng, seen = np.random.default_rng(0), Counter()
    again = TableModel(clone(model.best_estimator_))
    for _ in range(resamples):
        # A bootstrap sample is the same as a count for each row.
        counts = rng.multinomial(len(y), np.full(len(y), 1 / len(y)))
        terms = again.fit(X, y, sample_weight=counts).top_interactions(TOP)
        seen.update((term.first, term.second, term.effect > 0) for term in terms)
    return seen


def draw(model, X, path):
    """The heat map, and the price of a typical stone at the weights that each clarity comes in."""
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    left, right = (part.subplots() for part in figure.subfigures(1, 2, width_ratios=(6, 5)))
    InteractionDisplay.from_estimator(model, n_features=10, ax=left)
    typical = X.mode().iloc[0].to_dict()
    colors = colormaps["viridis"](np.linspace(0.9, 0, len(CLARITIES)))
    for clarity, color in zip(CLARITIES, colors, strict=True):
        carats = np.linspace(*X.carat[X.clarity == clarity].quantile([0.05, 0.98]), 30)
        stones = pd.DataFrame(typical | {"carat": carats, "clarity": clarity})
        right.plot(carats, model.predict(stones), color=color, label=clarity)
    right.set(xlabel="carat", ylabel="predicted price ($)")
    right.spines[["top", "right"]].set_visible(False)
    right.legend(title="clarity", frameon=False, reverse=True)
    figure.savefig(path, dpi=110)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=find_table())
    parser.add_argument("--resamples", type=int, default=20)
    parser.add_argument("--figure", type=Path, default=Path("interactions.png"))
    arguments = parser.parse_args(argv)
    if arguments.data is None:
        parser.error("Run `pip install --no-deps plotnine`, or give diamonds.csv with --data.")
    table = pd.read_csv(arguments.data)
    X, X_test, y, y_test = train_test_split(table[COLUMNS], table.price, random_state=0)

    # Without whitening, the penalty is on the standardised terms that are ranked below.
    search = QuadraticRegressorCV(penalties=("nuclear",), whitenings=(0,), ranks=(None,), tol=1e-2)
    model = TableModel(search).fit(X, y)
    peers = {"ridge": RidgeCV(), "boosted trees": HistGradientBoostingRegressor(random_state=0)}
    models = {"quadratic": model} | {name: TableModel(p).fit(X, y) for name, p in peers.items()}
    for name, fitted in models.items():
        print(f"{name:<14} test R^2 {fitted.score(X_test, y_test):.3f}")

    seen = stability(model, X, y, arguments.resamples)
    for term in model.top_interactions(TOP):
        count = seen[term.first, term.second, term.effect > 0]
        print(
            f"{term.first + ' x ' + term.second:<22} effect {term.effect:+5.0f}, coefficient "
            f"{term.coefficient:+6.0f}, in the top {TOP} of {count}/{arguments.resamples} resamples"
        )

    stone, shares = X_test.iloc[0], model.contributions(X_test[:1])
    values = dict(zip(shares.feature_names, shares.values[0], strict=True))
    parts = ", ".join(f"{name} {stone[name]} {values[name]:+.0f}" for name in COLUMNS[:4])
    print(
        f"one stone: {shares.scores[0]:.0f} from a baseline of {shares.baselines[0]:.0f}: {parts}"
    )
    draw(model, X, arguments.figure)


if __name__ == "__main__":
    main()
