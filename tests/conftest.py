import os
from dataclasses import replace

import pytest

# Set before NumPy loads: test processes run side by side, and their thread pools would fight.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("SCIPY_ARRAY_API", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture
def tune(monkeypatch):
    """Change fields of the solver's tuning, the GAM's or the search's, for one test."""
    from quadlearn.optim.problem import tuning as solver
    from quadlearn.search import tuning as search
    from quadlearn.search.gam import tuning as gam

    def tune(**fields):
        for module, name in ((solver, "SOLVER"), (gam, "GAM"), (search, "SEARCH")):
            held = getattr(module, name)
            own = {key: fields.pop(key) for key in vars(held) if key in fields}
            monkeypatch.setattr(module, name, replace(held, **own))
        assert not fields

    return tune
