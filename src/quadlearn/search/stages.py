"""Cross-validation in stages: screen on a few folds, try low ranks, score the best on the rest.

This is the plain model's search.

1. For each penalty (nuclear, Frobenius, linear) and whitening, a line search over alpha makes rough
   fits on the first folds, and stops once the validation score has turned.
2. The best nuclear model is refitted at ranks 1, 2, 4 and so on.
3. A few finalists are scored on the remaining folds. `results.choose_winner` picks among them.
"""

import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import resource_tracker

from sklearn.utils.parallel import Parallel, delayed

from quadlearn.search import tuning
from quadlearn.search.candidates import Candidate, Family
from quadlearn.search.folds import screening_count
from quadlearn.search.line_search import search_alphas, search_ranks
from quadlearn.search.results import Results, best_by_penalty, best_kernel_candidate
from quadlearn.search.scoring import Score
from quadlearn.search.trials import OutOfTimeError, Search, Trials, say


@dataclass(frozen=True)
class _Job:
    family: Family
    folds: Sequence[int]
    plan: Callable[[Trials], None]


def run_search(search: Search, families: list[Family], n_jobs: int | None) -> Results[Candidate]:
    """Return every score computed before the deadline. `n_jobs` changes none of them."""
    results = Results[Candidate]()
    screening = range(
        screening_count(search.validation.sample, search.folds, tuning.SEARCH.screening_rows)
    )
    later = range(len(screening), len(search.folds))

    def run(jobs: list[_Job]) -> Results[Candidate]:
        found = Results[Candidate]()
        for part in Parallel(n_jobs)(
            delayed(_carry_out)(search, job, results, needs_result=not (number or results.scores))
            for number, job in enumerate(jobs)
        ):
            found.absorb(part)
        return found

    if n_jobs not in (None, 1) and hasattr(signal, "pthread_sigmask"):
        _start_workers(n_jobs)
    results.absorb(run([_Job(family, screening, _screen) for family in families]))

    refits = [
        _Job(best.family, screening, partial(_refit, best=best, rival=results.mean(best)))
        for penalty, best in best_by_penalty(results).items()
        if search.choices.has_ranks_to_try(penalty)
    ]
    results.scores.update(run(refits).scores)

    finalists = _finalists(results)
    plan, kept = partial(_confirm, candidates=finalists), [each.family for each in finalists]
    scores = run([_Job(family, [k], plan) for k in later for family in dict.fromkeys(kept)]).scores
    # The deadline may cut a fold short, and the finalists must all be judged on the same rows.
    whole = [k for k in later if all(k in scores.get(candidate, ()) for candidate in finalists)]
    for candidate in finalists:
        results.scores[candidate].update({k: scores[candidate][k] for k in whole})
    return results


def _start_workers(n_jobs: int | None) -> None:
    """Start workers with Ctrl-C blocked, or each would print a traceback. joblib stops them."""
    resource_tracker.ensure_running()  # Starting it would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        Parallel(n_jobs)([delayed(say)(0, "started the workers")])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _carry_out(
    search: Search, job: _Job, earlier: Results[Candidate], needs_result: bool
) -> Results[Candidate]:
    trials = Trials(search, job.family, job.folds, earlier.starts, needs_result)
    with suppress(OutOfTimeError):
        job.plan(trials)
    return trials.results


def _screen(trials: Trials) -> None:
    search_alphas(trials, trials.grid(), trials.search.choices.path_rank)


def _refit(trials: Trials, best: Candidate, rival: Score) -> None:
    """Try low ranks at the alpha of `best`."""
    if (ranks := trials.search.choices.ranks) is None:
        search_ranks(partial(trials.score, best.alpha), lambda: trials.full_rank, rival)
    for rank in filter(None, ranks or ()):
        trials.score(best.alpha, rank)


def _finalists(results: Results[Candidate]) -> list[Candidate]:
    """The best of each penalty, with and without a refit, then the next best of any kind."""
    ranking = results.ranking()
    limit = (1 + tuning.SEARCH.finalist_margin) * results.mean(ranking[0]).error
    near = ranking[:2] + [each for each in ranking[2:] if results.mean(each).error <= limit]
    kinds: dict[tuple[str, bool], Candidate] = {}
    for candidate in near:
        penalty = candidate.family.penalty
        if (penalty, True) not in kinds:  # A refit that is behind its convex fit is out.
            kinds.setdefault((penalty, candidate.rank is None), candidate)
    finalists = list(dict.fromkeys([*kinds.values(), *near]))[: tuning.SEARCH.finalists]
    kernel = best_kernel_candidate(results)
    return (
        [*finalists, kernel] if kernel and kernel in near and kernel not in finalists else finalists
    )


def _confirm(trials: Trials, candidates: list[Candidate]) -> None:
    for candidate in sorted(candidates, key=lambda candidate: -candidate.alpha):
        if candidate.family == trials.family:
            trials.score(candidate.alpha, candidate.rank)
