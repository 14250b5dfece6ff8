import numpy as np
import pandas as pd
from scipy.special import expit


def applicants(n, seed, *, pair=0.0, region=0.0, shift=0.0):
    """The arguments plant faults that a model of the usual rows knows nothing of."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": rng.normal(size=n),
            "age": rng.uniform(-1, 1, n),
            "income": rng.lognormal(shift, 1, n),
            "home": rng.choice(["owns", "rents", "family"], n),
        }
    )
    regions = rng.choice(["north", "south", "east", "west"], n)
    scores = X.debt - X.age**2 + 0.5 * (X.home == "rents") - 1
    scores += pair * X.debt * X.age + region * (regions == "east")
    return X, np.where(rng.random(n) < expit(scores), "bad", "good"), regions


def policies(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(18, 80, n), "area": rng.choice(list("ABC"), n)})
    exposure = rng.uniform(0.1, 1, n)
    return X, rng.poisson(exposure * np.exp(-X.age / 40 + 0.5 * (X.area == "A"))), exposure
