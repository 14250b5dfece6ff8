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


GRADES = ["low", "fair", "good", "high", "top"]


def loan_table(n=1200, seed=0):
    """Every kind of column, and a score that rises with `debt` and falls with `months`."""
    rng = np.random.default_rng([9, seed])
    months, code = (
        rng.integers(0, 60, n).astype(float),
        rng.choice([0, -7, -8], n, p=[0.8, 0.1, 0.1]),
    )
    frame = pd.DataFrame(
        {
            "debt": np.where(rng.random(n) < 0.05, np.nan, rng.uniform(0, 4, n).round(2)),
            "months": np.where(code, code, months),
            "age": rng.integers(18, 80, n),
            "city": rng.choice(["Oslo", "Rome", "=Köln"], n),
            "grade": pd.Categorical(rng.choice(GRADES, n), GRADES, ordered=True),
            "hour": rng.uniform(0, 24, n).round(1),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, n), "D"),
        }
    )
    score = (
        frame.debt.fillna(2) * np.where(frame.city == "Oslo", 1, 0.1) - frame.grade.cat.codes / 3
    )
    score += np.select([code == -7, code == -8], [-3, 1], -months / 30) + np.cos(frame.hour / 3.82)
    return frame, (score + (frame.age > 40) + 0.4 * rng.normal(size=n)).to_numpy()


@pytest.fixture(scope="session")
def loans():
    return loan_table
