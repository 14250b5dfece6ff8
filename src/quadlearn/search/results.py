"""A search's findings as the table `cv_results_`."""

from typing import Any

import numpy as np

from quadlearn.search.trials import Findings


def results_table(findings: Findings, n_folds: int) -> dict[str, Any]:
    """Columns with one entry for each candidate, in the order in which they were tried."""
    params = [candidate.params() for candidate in findings.marks]
    table: dict[str, Any] = {"params": params}
    for name in ("penalty", "whitening", "alpha", "rank"):
        kind = float if name == "alpha" else object
        table[f"param_{name}"] = np.fromiter((row[name] for row in params), kind)
    scores = np.full((n_folds, len(params)), np.nan)
    for column, marks in enumerate(findings.marks.values()):
        scores[list(marks), column] = [mark.score for mark in marks.values()]
    table |= {f"split{fold}_test_score": row for fold, row in enumerate(scores)}
    places = {candidate: place for place, candidate in enumerate(findings.ranking(), 1)}
    return table | {
        "n_splits": np.array([len(marks) for marks in findings.marks.values()], int),
        "mean_test_score": np.array([findings.mean(c).score for c in findings.marks]),
        "std_test_score": np.array([_spread(column) for column in scores.T]),
        "rank_test_score": np.array([places[candidate] for candidate in findings.marks], int),
    }


def _spread(scores: Any) -> float:
    known = scores[np.isfinite(scores)]
    if not len(known):
        return np.nan
    largest = np.abs(known).max() or 1.0  # A squared error in large units overflows if squared.
    return float(largest * (known / largest).std())
