"""Run every benchmark, and rewrite the manual's tables: `make bench`.

    python -m benchmarks.suite --data FOLDER --tables FOLDER [--only tables speed] [--list]

results/commits.csv records the commit and the processor of each job's last run. A job is skipped
if the source has not changed since, so a run that was stopped goes on where it was.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from cpuinfo import get_cpu_info

from benchmarks import growth, layouts, speed
from benchmarks.results_table import RESULTS, write_table

ROOT = Path(__file__).parents[1]
PEERS_ONLY = "accuracy --methods rbf_svm logistic qda lightgbm modern_fm"


def jobs(options: argparse.Namespace) -> dict[str, list]:
    """Each job's module and arguments, under a name that holds no path."""
    data, tables = ["--data", options.data], ["--tables", options.tables]
    sketches = {
        name: ["--sketch", options.sketches / f"{name}.py"] if options.sketches else []
        for name in ("sketch", "evidence")
    }
    curves = ["--methods", "curves"]
    given = {
        "tables": [
            *tables,
            *curves,
            "curves_auto",
            "curves_10_pairs",
            "catboost",
            "curves_link",
            "plain",
            "spline_glm",
        ],
        "tables --methods ebm": tables,
        **{f"tables --methods ebm_2_bags --shuffles {k}": tables for k in "123"},
        **{f"tables --shuffles {k}": [*tables, *curves, "spline_glm"] for k in "123"},
        "tables --all-rows": [*tables, *curves, "spline_glm"],
        "other_tables": [],
        **dict.fromkeys(["counts", "intervals", "predicting", "scorecards", "sql"], tables),
        **{f"speed --only {case}": [*data, *sketches["sketch"]] for case in speed.CASES},
        **{f"growth --only {case}": [] for case in growth.CASES},
        **{f"layouts --only {case}": data for case in layouts.CASES},
        "heuristics": data,
        "accuracy --methods quadlearn quadratic_svm": data,
        "accuracy --methods curves": data,
        PEERS_ONLY: data,
        **dict.fromkeys(["planted", "tightness", "reproduction", "probes"], data),
        **{name: [] for name in ("reading", "streaming", "cluster", "diagnose_cost")},
        **{name: [] for name in ("coverage", "promises", "bands", "curves")},
    }
    if options.sketches:
        given["tables"] += sketches["evidence"]
        given["problems"] = [*tables, *sketches["sketch"]]
    return {name: [*name.split(), *more] for name, more in given.items()}


def git(*arguments: str) -> subprocess.CompletedProcess:
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)


def is_current(job: str, commit: str) -> bool:
    """A job that runs only a peer depends on that peer's version and settings."""
    watched = [["--", "src"]]
    if "ebm" in job:
        settings = ["-GExplainableBoosting|bags", "--", "benchmarks/table_peers.py"]
        watched = [["-G^interpret", "--", "requirements.lock"], settings]
    if job == PEERS_ONLY:
        peers = "-G^(scikit-learn|lightgbm|modern-fm)="
        watched = [[peers, "--", "requirements.lock"], ["--", "benchmarks/accuracy.py"]]
    return all(git("diff", "--quiet", commit, *each).returncode == 0 for each in watched)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of UCI tables")
    parser.add_argument("--tables", type=Path, required=True, help="the folder of mixed tables")
    parser.add_argument("--sketches", type=Path, help="a folder with sketch.py and evidence.py")
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of some jobs' names")
    parser.add_argument("--list", action="store_true", help="only name the jobs that are due")
    options = parser.parse_args()
    record = RESULTS / "commits.csv"
    ran = pd.read_csv(record, dtype=str).set_index("job").commit if record.exists() else {}
    due = {
        name: command
        for name, command in jobs(options).items()
        if name.startswith(tuple(options.only))
        and not (name in ran and is_current(name, ran[name]))
    }
    if options.list:
        print("\n".join(due))
        return
    # These two hold OpenBLAS to slower kernels than the machine has.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    for name, (module, *arguments) in due.items():
        if git("status", "--porcelain", "--", "src").stdout:
            raise SystemExit("Commit the changes in src first, so that each result has a commit.")
        print(f"== {name}", flush=True)
        commit, started = git("rev-parse", "--short", "HEAD").stdout.strip(), time.time()
        command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
        subprocess.run(command, cwd=ROOT, env=environment, check=True)
        row = {"job": name, "commit": commit, "seconds": round(time.time() - started)}
        write_table("commits", [row | {"processor": get_cpu_info()["brand_raw"]}], "job")
    subprocess.run([sys.executable, "-m", "benchmarks.publish"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
