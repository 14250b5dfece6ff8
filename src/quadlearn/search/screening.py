"""The first stage of the plain model's search: which families are tried, in what order, how far.

The kernel machine, or whatever the user named, gets a full line search over alpha. Every other
family races the leader at one alpha, a fold at a time, and gets a search if it stays ahead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from quadlearn.search.candidates import Candidate, Choices, Family, Grid
from quadlearn.search.line_search import search_alphas
from quadlearn.search.results import Results
from quadlearn.search.scoring import Score
from quadlearn.search.trials import Trials

# The other whitening seldom puts these penalties ahead, so it is tried only if they lead.
_UNUSUAL_WHITENINGS = {"nuclear": 0.0, "linear": 0.5}


@dataclass(frozen=True)
class Entry:
    family: Family
    races: bool
    after: Family | None = None
    """A family that was tried before, and whose best alpha should suit this one too."""


def waves(
    families: list[Family], choices: Choices, results: Results[Candidate]
) -> Iterator[list[Entry]]:
    """Families to screen side by side. `results` must gain each wave's before the next."""
    ladders: dict[object, list[Family]] = {}  # One penalty and whitening, on more and more axes.
    last = [family for family in families if family.whitening == 1 and not choices.whitenings]
    for family in (family for family in families if family not in last):
        key = family if choices.components else (family.penalty, family.whitening)
        ladders.setdefault(key, []).append(family)
    usual = [ladder[0] for ladder in ladders.values()]
    later = []
    if not choices.whitenings and len({family.whitening for family in usual}) > 1:
        later = [f for f in usual if _UNUSUAL_WHITENINGS.get(f.penalty) == f.whitening]
    usual = [family for family in usual if family not in later]
    nuclear = [f for f in usual if f.penalty == "nuclear" and not choices.penalties]
    named = [family for family in usual if family not in nuclear]
    rivals = []
    if not (choices.penalties or choices.whitenings or len(choices.components or ()) > 1):
        named.sort(key=lambda family: (family.penalty, family.whitening))
        named, rivals = named[:1], named[1:]

    yield [Entry(family, races=False) for family in named]
    yield [Entry(family, True, named[0]) for family in rivals]
    yield [Entry(family, races=True) for family in nuclear]
    leader = results.ranking()[0].family
    yield [Entry(family, True, leader) for family in later if family.penalty == leader.penalty]
    yield from _widening(list(ladders.values()), results)
    yield [Entry(family, races=True) for family in last]


def _widening(ladders: list[list[Family]], results: Results[Candidate]) -> Iterator[list[Entry]]:
    """More axes while that gains, and then all of them: a target may live in the small ones.

    It is tried for the best quadratic family, and for the nuclear norm, which finds one soonest.
    """
    tried = [each.family for each in results.ranking() if each.family.penalty != "linear"]
    chosen = tried[:1] + [family for family in tried if family.penalty == "nuclear"][:1]
    for narrower, *wider in ladders:
        gains = True
        for family in wider if narrower in chosen else ():
            if gains or family is wider[-1]:
                yield [Entry(family, True, narrower)]
                gains = results.ranking()[0].family == family
                narrower = family if gains else narrower


def screen(trials: Trials, place: int | None, rival: dict[int, Score] | None) -> None:
    """`place` is where to start in the grid, if that is known. `rival` has its scores by fold."""
    folds = trials.folds
    grid = trials.grid(rival[folds[0]] if rival else None)
    if place is not None:
        grid = replace(grid, start=place)
    elif rival:
        trials.folds = folds[:1]
        grid = _searched(trials, grid, rival[folds[0]])
    if rival and not _wins_race(trials, grid, rival, folds):
        return
    _searched(trials, grid, None)


def _searched(trials: Trials, grid: Grid, rival: Score | None) -> Grid:
    best = search_alphas(trials, grid, trials.search.choices.path_rank, rival)
    if not trials.nearly_empty:
        trials.results.places[trials.family] = best
    return replace(grid, start=best)


def _wins_race(trials: Trials, grid: Grid, rival: dict[int, Score], folds: Sequence[int]) -> bool:
    """Whether the family is ahead after each fold in turn."""
    for count in range(1, len(folds) + 1):
        trials.folds = folds[:count]
        own = trials.score(grid.alphas[grid.start], trials.search.choices.path_rank)
        theirs = Score.mean([rival[fold] for fold in trials.folds])
        if not own.gains_on(theirs, 0.0, trials.search.least_gain):
            return False
    return True
