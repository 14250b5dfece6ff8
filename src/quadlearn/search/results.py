"""What a search has found: every score, the winner, and the table `cv_results_`."""

import math
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from quadlearn.model.low_rank import LowRank
from quadlearn.search import tuning
from quadlearn.search.candidates import Candidate, Family
from quadlearn.search.scoring import Score

Tried = TypeVar("Tried")


@dataclass(frozen=True)
class Results(Generic[Tried]):
    scores: dict[Tried, dict[int, Score]] = field(default_factory=dict)
    """Each candidate's scores, by fold."""
    places: dict[Family, int] = field(default_factory=dict)
    """The place of each family's best alpha in its grid, unless that model was nearly empty."""
    starts: dict[tuple[Family, int], LowRank] = field(default_factory=dict)
    """By family and fold, the best candidate's convex model, from which later fits can start."""

    def mean(self, candidate: Tried) -> Score:
        return Score.mean(list(self.scores[candidate].values()))

    def ranking(self) -> list[Tried]:
        """Best first. Means over different folds do not compare, so more folds come first."""
        return sorted(
            self.scores, key=lambda c: (len(self.scores[c]), self.mean(c).merit), reverse=True
        )

    def absorb(self, other: "Results[Tried]") -> None:
        for candidate, scores in other.scores.items():
            self.scores.setdefault(candidate, {}).update(scores)
        self.starts.update(other.starts)
        self.places.update(other.places)


def best_by_penalty(results: Results[Candidate]) -> dict[str, Candidate]:
    return {candidate.family.penalty: candidate for candidate in results.ranking()[::-1]}


def best_kernel_candidate(results: Results[Candidate]) -> Candidate | None:
    """The best Frobenius fit to standardised rows, which is the quadratic-kernel machine."""
    kernel = {"penalty": "frobenius", "whitening": 0.0, "rank": None}.items()
    return next((c for c in results.ranking() if kernel <= c.params().items()), None)


def choose_winner(results: Results[Candidate], one_standard_error: bool) -> Candidate:
    """The best candidate or, by the one-standard-error rule, `best_kernel_candidate`.

    Among many candidates, a lead of less than a standard error is mostly luck.
    """
    best, kernel = results.ranking()[0], best_kernel_candidate(results)
    if not one_standard_error or kernel is None or best.family.penalty == "linear":
        return best
    ahead, behind = results.scores[best], results.scores[kernel]
    if len(ahead) < tuning.SEARCH.folds_for_an_error or ahead.keys() != behind.keys():
        return best
    differences = np.array([behind[fold].error - ahead[fold].error for fold in ahead])
    return (
        kernel
        if differences.mean() < differences.std(ddof=1) / math.sqrt(len(differences))
        else best
    )


def results_table(
    results: Results[Any], n_folds: int, params: list[dict[str, Any]]
) -> dict[str, Any]:
    """Columns with one entry for each candidate, in the order in which they were tried."""
    table: dict[str, Any] = {"params": params}
    for name in params[0]:
        kind = float if name in ("alpha", "smoothing") else object
        table[f"param_{name}"] = np.fromiter((row[name] for row in params), kind)
    values = np.full((n_folds, len(params)), np.nan)
    for column, scores in enumerate(results.scores.values()):
        values[list(scores), column] = [score.value for score in scores.values()]
    table |= {f"split{fold}_test_score": row for fold, row in enumerate(values)}
    ranks = {candidate: rank for rank, candidate in enumerate(results.ranking(), 1)}
    return table | {
        "n_splits": np.array([len(scores) for scores in results.scores.values()], int),
        "mean_test_score": np.array([results.mean(c).value for c in results.scores]),
        "std_test_score": np.array([_finite_std(column) for column in values.T]),
        "rank_test_score": np.array([ranks[candidate] for candidate in results.scores], int),
    }


def _finite_std(scores: Any) -> float:
    known = scores[np.isfinite(scores)]
    if not len(known):
        return np.nan
    largest = np.abs(known).max() or 1.0  # A squared error in large units overflows if squared.
    return float(largest * (known / largest).std())
