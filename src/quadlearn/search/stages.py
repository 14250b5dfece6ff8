"""The plain model's search: cross-validation in stages.

1. `screening` makes rough fits of each family on the first folds.
2. The best nuclear model, if it is still in, is refitted at ranks 1, 2, 4 and so on.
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
from quadlearn.search.line_search import search_ranks
from quadlearn.search.results import Results, best_by_penalty, best_kernel_candidate
from quadlearn.search.scoring import Score
from quadlearn.search.screening import Entry, screen, waves
from quadlearn.search.trials import OutOfTimeError, Search, Trials, say


@dataclass(frozen=True)
class _Job:
    family: Family
    folds: Sequence[int]
    plan: Callable[[Trials], None]
    after: Family | None = None
    """The family whose models start its fits, if not its own."""


def run_search(search: Search, families: list[Family], n_jobs: int | None) -> Results[Candidate]:
    """Return every score computed before the deadline. `n_jobs` changes none of them."""
    results = Results[Candidate]()
    screening = range(search.screening[0])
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
    dropped = set[Family]()
    for wave in waves(families, search.choices, results):
        results.absorb(run([_screening_job(entry, screening, results) for entry in wave]))
        dropped |= {e.family for e in wave if e.races and e.family != results.ranking()[0].family}

    refits = [
        _Job(best.family, screening, partial(_refit, best=best, rival=results.mean(best)))
        for penalty, best in best_by_penalty(results).items()
        if search.choices.has_ranks_to_try(penalty)
        and (best.family not in dropped or search.choices.ranks)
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


def _screening_job(entry: Entry, folds: range, results: Results[Candidate]) -> _Job:
    rival = results.scores[results.ranking()[0]] if entry.races and results.scores else None
    place = results.places.get(entry.after) if entry.after else None
    alike = entry.after if entry.after and entry.after.penalty == entry.family.penalty else None
    return _Job(entry.family, folds, partial(screen, place=place, rival=rival), alike)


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
    source = job.after or job.family
    starts = {fold: start for (family, fold), start in earlier.starts.items() if family == source}
    trials = Trials(search, job.family, job.folds, starts, needs_result)
    with suppress(OutOfTimeError):
        job.plan(trials)
    trials.keep_starts()
    return trials.results


def _refit(trials: Trials, best: Candidate, rival: Score) -> None:
    """Try low ranks at the alpha of `best`."""
    trials.start_alpha = best.alpha
    if (ranks := trials.search.choices.ranks) is None:
        search_ranks(partial(trials.score, best.alpha), lambda: trials.full_rank, rival)
    for rank in filter(None, ranks or ()):
        trials.score(best.alpha, rank)


def _finalists(results: Results[Candidate]) -> list[Candidate]:
    """The best of each penalty, with and without a refit, then the next best of any kind."""
    ranking = results.ranking()
    ranking = [
        each for each in ranking if len(results.scores[each]) == len(results.scores[ranking[0]])
    ]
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
