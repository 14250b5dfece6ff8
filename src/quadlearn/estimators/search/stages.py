"""The search: screen each family, refit the best at low ranks, and confirm the finalists."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sklearn.utils.parallel import Parallel, delayed

from quadlearn.estimators.search.candidates import Candidate, Family
from quadlearn.estimators.search.folds import screening_count
from quadlearn.estimators.search.trials import Findings, OutOfTimeError, Study, Trials
from quadlearn.estimators.search.walks import walk_alphas, walk_ranks

_FINALISTS = 6
_FINALISTS_OF_A_KIND = 2
# A candidate whose error is this many times the leader's will not catch up.
_HOPELESS = 1.15

_Plan = Callable[[Trials], None]


def search(study: Study, families: list[Family], n_jobs: int | None) -> Findings:
    """Every mark that was earned before the deadline. `n_jobs` changes none of them."""
    findings, n_folds = Findings(), len(study.folds)
    screening = range(screening_count(study.sample, study.folds))

    def run(jobs: list[tuple[Family, Sequence[int], _Plan]]) -> list[Findings]:
        results: list[Findings] = Parallel(n_jobs)(
            delayed(_carry_out)(study, *job, owed=not (number or findings.marks))
            for number, job in enumerate(jobs)
        )
        return results

    for found in run([(family, screening, _screen) for family in families]):
        findings.absorb(found)
    leaders = _refit_leaders(study, findings)
    refits = [partial(_refit, leader=leader, findings=findings) for leader in leaders]
    for found in run(
        [(c.family, screening, plan) for c, plan in zip(leaders, refits, strict=True)]
    ):
        findings.absorb(Findings(found.marks))
    finalists = _finalists(findings)
    later = range(len(screening), n_folds)
    jobs: list[tuple[Family, Sequence[int], _Plan]] = [
        (family, [fold], partial(_confirm, candidates=finalists))
        for fold in later
        for family in dict.fromkeys(candidate.family for candidate in finalists)
    ]
    confirmed = Findings()
    for found in run(jobs):
        confirmed.absorb(found)
    # The deadline may cut a fold short, and the finalists must all be judged on the same rows.
    whole = [k for k in later if all(k in confirmed.marks.get(c, ()) for c in finalists)]
    for candidate in finalists:
        findings.marks[candidate].update({k: confirmed.marks[candidate][k] for k in whole})
    return findings


def _carry_out(
    study: Study, family: Family, folds: Sequence[int], plan: _Plan, owed: bool
) -> Findings:
    trials = Trials(study, family, folds, owed)
    with suppress(OutOfTimeError):
        plan(trials)
    return trials.findings


def _screen(trials: Trials) -> None:
    choices = trials.study.choices
    walk_alphas(trials, choices.grid(trials.family, trials.top_alpha()), choices.path_rank)


def _refit_leaders(study: Study, findings: Findings) -> list[Candidate]:
    """The best candidate of each penalty that has ranks left to try."""
    ranks = study.choices.ranks
    penalties = ("nuclear",) if ranks is None else ("nuclear", "frobenius") * (len(ranks) > 1)
    best = {candidate.family.penalty: candidate for candidate in findings.ranking()[::-1]}
    return [best[penalty] for penalty in penalties if penalty in best]


def _refit(trials: Trials, leader: Candidate, findings: Findings) -> None:
    """Choose a rank at the leader's alpha and, if that helps, the alpha again."""
    choices, alpha = trials.study.choices, leader.alpha
    if choices.ranks is None:
        rank = walk_ranks(trials, alpha)
    else:
        ranks = [rank for rank in choices.ranks if rank is not None]
        rank = max(ranks, key=lambda rank: trials.mark(alpha, rank).merit)
    if trials.mark(alpha, rank).merit > findings.mean(leader).merit:
        grid = choices.grid(trials.family, trials.top_alpha())
        start = min(range(len(grid.alphas)), key=lambda place: abs(grid.alphas[place] - alpha))
        walk_alphas(trials, replace(grid, start=start), rank)


def _finalists(findings: Findings) -> list[Candidate]:
    ranking, kinds, chosen = findings.ranking(), Counter[tuple[Family, bool]](), []
    limit = _HOPELESS * findings.mean(ranking[0]).error
    for place, candidate in enumerate(ranking):
        kind = candidate.family, candidate.rank is None
        if kinds[kind] < _FINALISTS_OF_A_KIND and (
            place < 2 or findings.mean(candidate).error <= limit
        ):
            kinds[kind] += 1
            chosen.append(candidate)
    return chosen[:_FINALISTS]


def _confirm(trials: Trials, candidates: list[Candidate]) -> None:
    for candidate in sorted(candidates, key=lambda candidate: -candidate.alpha):
        if candidate.family == trials.family:
            trials.mark(candidate.alpha, candidate.rank)
