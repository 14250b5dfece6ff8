"""The search: screen penalties and whitenings, refit at low ranks, and confirm the finalists."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sklearn.utils.parallel import Parallel, delayed

from quadlearn.search.candidates import Candidate, Family
from quadlearn.search.folds import screening_count
from quadlearn.search.scoring import Mark
from quadlearn.search.trials import Findings, OutOfTimeError, Study, Trials
from quadlearn.search.walks import walk_alphas, walk_ranks

_FINALISTS = 3
# Multiples of the leader's error: too far behind to catch up, and near enough to look further.
_HOPELESS = 1.15
_PROMISING = 1.02


@dataclass(frozen=True)
class _Job:
    family: Family
    folds: Sequence[int]
    plan: Callable[[Trials], None]


def search(study: Study, families: list[Family], n_jobs: int | None) -> Findings:
    """Every mark that was earned before the deadline. `n_jobs` changes none of them."""
    findings = Findings()
    enough = screening_count(study.sample, study.folds)
    screening = range(enough or len(study.folds))
    later = range(len(screening), len(study.folds))

    def run(jobs: list[_Job]) -> Findings:
        found = Findings()
        for part in Parallel(n_jobs)(
            delayed(_carry_out)(study, job, findings, owed=not (number or findings.marks))
            for number, job in enumerate(jobs)
        ):
            found.absorb(part)
        return found

    # With few rows a fit is cheap and a score is noisy, so no family is judged by one trial.
    thorough = enough is None or study.choices.whitenings is not None
    first = [each for each in families if thorough or each.whitening == families[0].whitening]
    findings.absorb(run([_Job(family, screening, _screen) for family in first]))

    leaders = findings.leaders()
    probes = [
        _Job(family, screening, partial(_probe, leader=leader, rival=findings.mean(leader)))
        for family in families
        if family not in first and (leader := leaders.get(family.penalty))
    ]
    findings.absorb(run(probes))

    refits = [
        _Job(leader.family, screening, partial(_refit, leader=leader, rival=findings.mean(leader)))
        for penalty, leader in findings.leaders().items()
        if study.choices.has_ranks_to_try(penalty)
    ]
    findings.marks.update(run(refits).marks)

    finalists = _finalists(findings)
    plan, kept = partial(_confirm, candidates=finalists), [each.family for each in finalists]
    marks = run([_Job(family, [k], plan) for k in later for family in dict.fromkeys(kept)]).marks
    # The deadline may cut a fold short, and the finalists must all be judged on the same rows.
    whole = [k for k in later if all(k in marks.get(candidate, ()) for candidate in finalists)]
    for candidate in finalists:
        findings.marks[candidate].update({k: marks[candidate][k] for k in whole})
    return findings


def _carry_out(study: Study, job: _Job, earlier: Findings, owed: bool) -> Findings:
    trials = Trials(study, job.family, job.folds, earlier.starts, owed)
    with suppress(OutOfTimeError):
        job.plan(trials)
    return trials.findings


def _screen(trials: Trials) -> None:
    walk_alphas(trials, trials.grid(), trials.study.choices.path_rank)


def _probe(trials: Trials, leader: Candidate, rival: Mark) -> None:
    """Try another whitening near the alpha that suited the first, and go on if it keeps up."""
    grid = trials.grid().from_nearest(leader.alpha)
    mark = trials.mark(grid.alphas[grid.start], leader.rank)
    if mark.merit > rival.merit or mark.error < _PROMISING * rival.error:
        walk_alphas(trials, grid, leader.rank)


def _refit(trials: Trials, leader: Candidate, rival: Mark) -> None:
    """Choose a rank at the leader's alpha and, if that helps, the alpha again."""
    ranks, alpha = trials.study.choices.ranks, leader.alpha
    if ranks is None:
        rank = walk_ranks(trials, alpha, rival)
    else:
        rank = max(filter(None, ranks), key=lambda rank: trials.mark(alpha, rank).merit)
    if trials.mark(alpha, rank).merit > rival.merit:
        walk_alphas(trials, trials.grid().from_nearest(alpha), rank)


def _finalists(findings: Findings) -> list[Candidate]:
    """The best of each penalty, with and without a refit, then the next best of any kind."""
    ranking = findings.ranking()
    limit = _HOPELESS * findings.mean(ranking[0]).error
    near = ranking[:2] + [each for each in ranking[2:] if findings.mean(each).error <= limit]
    kinds: dict[tuple[str, bool], Candidate] = {}
    for candidate in near:
        penalty = candidate.family.penalty
        if (penalty, True) not in kinds:  # A refit that is behind its convex fit is out.
            kinds.setdefault((penalty, candidate.rank is None), candidate)
    finalists = list(dict.fromkeys([*kinds.values(), *near]))[:_FINALISTS]
    plain = findings.plain_leader()
    return [*finalists, plain] if plain and plain in near and plain not in finalists else finalists


def _confirm(trials: Trials, candidates: list[Candidate]) -> None:
    for candidate in sorted(candidates, key=lambda candidate: -candidate.alpha):
        if candidate.family == trials.family:
            trials.mark(candidate.alpha, candidate.rank)
