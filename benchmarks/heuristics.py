"""Measure each solver and search heuristic: the CPU time without it over the time with it.

    python -m benchmarks.heuristics --data FOLDER [--only Tempering]

Runs with and without alternate, so that a machine's drift falls on both.
"""

import argparse
import time
import warnings
from dataclasses import replace
from math import inf
from unittest.mock import patch

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks import workloads
from benchmarks.data import add_data_options
from benchmarks.results_table import write_table
from quadlearn.optim.problem import tuning as solver
from quadlearn.search import tuning as search

# For each heuristic, the values that switch it off.
SOLVER = {
    "Passes in float32": {"float32_numbers": inf},
    "Correcting the dual point": {"correction_shares": ()},
    "Longer descents from a warm start": {"warm_steps": solver.SOLVER.cold_steps},
    "Subspace Newton step": {"subspace_newton_share": 0},
    "Gauss-Newton coordinates": {"hessian_passes": 0},
    "Gauss-Newton by output, on matrices": {"matrix_hessian_share": 0},
    "Each output's Hessian": {"entry_hessian_share": 0},
    "Hessians from sampled rows": {"least_hessian_rows": inf},
    "Moments weighted by projections": {"size_power": 0},
    "Reusing moments": {"eigenvector_cost": 0},
    "Lanczos between proofs": {"lanczos_dimension": inf},
    "Leaving out small derivatives": {"cutoff_passes": inf},
    "Starting on a sample": {"sample_rows": (inf, 0)},
    "Extrapolating along a path": {"path_reach": 0},
    "Working rows": {"working_share": 0},
    "A kernel for few rows": {"kernel_rows": (0, 0)},
    "Tempering": {"outlier_size": inf},
}
WIDE = {"Float64 Newton steps on wide fits": {"wide_float32_gap": 0}}
SEARCH = {
    "Screening on the first folds": {"screening_rows": 10**9},
    "Ending a trial on its gain": {"trial_gain": 0},
    "Ignoring gains of a row or two": {"least_class_gain": (0, 0)},
    "Starting at the Rademacher level": {"starts_at_noise": False},
    "Giving up on a slowing path": {"reach": inf},
    "Ending a path when its rank jumps": {"rank_jump": inf},
    "Fewer folds for more rows": {"validation_rows": 10**9},
}
PAIR_SECONDS, MOST_PAIRS = 0.8, 6


def run(work, off: dict) -> tuple[float, float]:
    """Give the CPU seconds, and a checksum that shows whether `off` changed the computation."""
    module, name = (search, "SEARCH") if off in SEARCH.values() else (solver, "SOLVER")
    with patch.object(module, name, replace(getattr(module, name), **off)):
        started = time.process_time()
        result = work()
        seconds = time.process_time() - started
    scores = [fit.cv_results_["mean_test_score"] for fit in result if hasattr(fit, "cv_results_")]
    return seconds, sum(map(np.nansum, [*scores, *(fit.gap_history_ for fit in result)]))


def measure(name: str, off: dict, jobs: dict, usual: dict) -> dict:
    ratios = {}
    for job, work in jobs.items():
        usual[job] = usual.get(job) or run(work, {})[1]
        seconds, result = run(work, off)
        if result == usual[job]:
            continue
        pairs = [(seconds, run(work, {})[0])]
        while len(pairs) < MOST_PAIRS and np.sum(pairs) < PAIR_SECONDS:
            pairs.append((run(work, off)[0], run(work, {})[0]))
        ratios[job] = np.divide(*np.min(pairs, axis=0))
    if not ratios:
        raise SystemExit(f"{name} changes the work of no job. Add one that it is meant for.")
    best = max(ratios, key=ratios.get)
    mean = gmean(list(ratios.values()))
    return {"heuristic": name, "jobs": len(ratios), "mean": mean, "most": ratios[best], "on": best}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_options(parser)
    parser.add_argument("--only", nargs="+", choices=[*SOLVER, *WIDE, *SEARCH])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for heuristics, jobs in (
            (SOLVER, workloads.fits(options.data)),
            (WIDE, workloads.wide()),
            (SEARCH, workloads.searches(options.data)),
        ):
            usual = {}
            for name, off in heuristics.items():
                if name in (options.only or heuristics):
                    write_table("heuristics", [measure(name, off, jobs, usual)], key="heuristic")


if __name__ == "__main__":
    main()
