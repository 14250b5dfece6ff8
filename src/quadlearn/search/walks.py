"""Walks along one setting that stop once the validation score has turned."""

from collections.abc import Callable, Iterable

from quadlearn.search.candidates import Grid
from quadlearn.search.scoring import Mark
from quadlearn.search.trials import Trials

# Shares of the error: a gain worth another step, and a loss that shows that the walk has turned.
_GAIN = 0.005
_LOSS = 0.02
# A grid this short is tried in full; a long one is walked in about this many strides.
_SHORT_GRID = 5
_STRIDES = 10
# A low rank can gain nothing until it is high enough, so these are all tried.
_LOW_RANKS = (1, 2, 4, 8)
_HIGH_RANKS = (16, 32, 64)


class _Walk:
    """The marks seen along one whole-numbered setting."""

    def __init__(self, mark: Callable[[int], Mark]) -> None:
        self._mark, self.seen = mark, dict[int, Mark]()

    def visit(self, place: int) -> Mark:
        self.seen[place] = self._mark(place)
        return self.seen[place]

    @property
    def best(self) -> int:
        return max(self.seen, key=lambda place: self.seen[place].merit)

    def advance(self, start: int, places: Iterable[int], patience: int) -> bool:
        """Go on until `patience` steps gain nothing or one clearly loses. True if any gained."""
        record, idle, gained = self.visit(start), 0, False
        for place in places:
            new = self.visit(place)
            idle = 0 if new.gains_on(record, _GAIN) else idle + 1
            gained |= not idle
            if idle and (idle == patience or new.error > (1 + _LOSS) * record.error):
                break
            record = Mark(max(record.score, new.score), min(record.error, new.error))
        return gained


def walk_alphas(trials: Trials, grid: Grid, rank: int | None) -> None:
    """Stride from the grid's start towards the better side, then close in on the best alpha."""
    size, start = len(grid.alphas), grid.start
    walk = _Walk(lambda place: trials.mark(grid.alphas[place], rank))
    if size <= _SHORT_GRID:
        for place in sorted(range(size), key=lambda place: abs(place - start)):
            walk.visit(place)
        return
    stride = max(1, size // _STRIDES)
    # A weaker penalty costs more to fit, so one idle step ends that side, unless the model is
    # still so nearly empty that the signal may lie ahead.
    walk.visit(start)
    patience = 3 if trials.nearly_empty else 1
    if not walk.advance(start, range(start + stride, size, stride), patience):
        walk.advance(start, range(start - stride, -1, -stride), patience=2)
    while stride > 1:
        centre = walk.best
        sides = [place for place in (centre - stride, centre + stride) if place in walk.seen]
        errors = {place: walk.seen[place].error for place in sides}
        if max(errors.values(), default=0) <= (1 + _LOSS) * walk.seen[centre].error:
            return
        stride = (stride + 1) // 2
        walk.visit(centre + (stride if min(sides, key=errors.__getitem__) > centre else -stride))


def walk_ranks(trials: Trials, alpha: float, rival: Mark) -> int:
    """Double the rank until it stops paying; close in on the best if it may beat `rival`."""
    walk = _Walk(lambda rank: trials.mark(alpha, rank))
    walk.visit(1)
    full_rank = trials.full_rank
    for rank in _LOW_RANKS[1:]:
        if rank < 2 * full_rank:
            walk.visit(rank)
    if walk.best == _LOW_RANKS[-1]:
        walk.advance(walk.best, [rank for rank in _HIGH_RANKS if rank < full_rank], patience=1)
    step = walk.best // 2
    while step and walk.seen[walk.best].error < (1 + 10 * _LOSS) * rival.error:
        centre = walk.best
        for rank in (centre - (step + 1) // 2, centre + step):
            if 0 < rank <= min(full_rank, 2 * _LOW_RANKS[-1]):
                walk.visit(rank)
        step //= 2
    return walk.best
