import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from quadlearn.cli import main


@dataclass(frozen=True)
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The message of a refusal, which is one line on stderr and nothing on stdout."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def customers():
    """The plan depends on the product of x and the city, which no linear model can see."""
    rng = np.random.default_rng(0)
    x, city = rng.normal(size=400).round(3), rng.choice(["Oslo", "Rome"], 400)
    x += 0.3 * np.sign(x)
    return pd.DataFrame(
        {
            "id": [f"{k:05d}" for k in range(400)],
            "x": x.round(3),
            "city": city,
            "noise": np.where(rng.random(400) < 0.1, np.nan, rng.normal(size=400).round(2)),
            "plan": np.where((x > 0) == (city == "Oslo"), "007", "=gold"),
        }
    )
