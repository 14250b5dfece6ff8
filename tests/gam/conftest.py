import numpy as np
import pandas as pd
import pytest


def mixed_table(n=400, seed=0):
    """A frame with text and empty cells, and a score with a bend, a step and an interaction."""
    rng = np.random.default_rng([7, seed])
    hour, income = rng.uniform(0, 24, n).round(1), rng.lognormal(0, 1.2, n).round(2)
    city, unknown = rng.choice(["Oslo", "Rome", "Köln"], n), rng.random(n) < 0.15
    score = np.sin(hour / 4) * np.where(city == "Oslo", 2, -1) + np.where(unknown, 2, income > 1)
    frame = pd.DataFrame({"hour": hour, "income": np.where(unknown, np.nan, income), "city": city})
    return frame, score + 0.2 * rng.normal(size=n)


@pytest.fixture(scope="session")
def table():
    return mixed_table
