"""Walks along one setting that stop once the validation score has turned."""

from collections.abc import Callable, Iterable

from quadlearn.estimators.search.candidates import Grid
from quadlearn.estimators.search.judges import Mark
from quadlearn.estimators.search.trials import Trials

# A walk ends after two steps that gain less than the first share, or one that loses the second.
_GAIN = 0.003
_LOSS = 0.02
# A grid this short is tried in full; a long one is walked in about this many strides.
_SHORT_GRID = 5
_STRIDES = 10
_RANKS = (1, 2, 4, 8, 16, 32, 64)


def walk_alphas(trials: Trials, grid: Grid, rank: int | None) -> None:
    """Stride from the grid's start towards the better side, then close in on the best alpha."""
    size, start, seen = len(grid.alphas), grid.start, dict[int, Mark]()

    def mark(place: int) -> Mark:
        seen[place] = trials.mark(grid.alphas[place], rank)
        return seen[place]

    def best() -> int:
        return max(seen, key=lambda place: seen[place].merit)

    stride, first, whole = max(1, size // _STRIDES), mark(start), size <= _SHORT_GRID
    _walk(mark, first, range(start + stride, size, stride), whole)
    if whole or best() == start or not any(_gains(other, first) for other in seen.values()):
        _walk(mark, first, range(start - stride, -1, -stride), whole)
    while stride > 1:
        stride, centre = (stride + 1) // 2, best()
        for place in (centre - stride, centre + stride):
            if 0 <= place < size:
                mark(place)


def walk_ranks(trials: Trials, alpha: float) -> int:
    """Double the rank until it stops paying, and give the best one."""
    seen = {1: trials.mark(alpha, 1)}
    full_rank = trials.full_rank

    def mark(rank: int) -> Mark:
        seen[rank] = trials.mark(alpha, rank)
        return seen[rank]

    def best() -> int:
        return max(seen, key=lambda rank: seen[rank].merit)

    _walk(mark, seen[1], [rank for rank in _RANKS[1:] if rank < 2 * full_rank], whole=False)
    step = best() // 2
    while step and best() < full_rank:
        centre = best()
        for rank in (centre - (step + 1) // 2, centre + step):
            if 0 < rank <= full_rank:
                mark(rank)
        step = step // 2 if centre <= 8 else 0
    return best()


def _walk(mark: Callable[[int], Mark], first: Mark, places: Iterable[int], whole: bool) -> None:
    record, idle = first, 0
    for place in places:
        new = mark(place)
        idle = 0 if _gains(new, record) else idle + 1
        if idle and not whole and (idle == 2 or new.error > (1 + _LOSS) * record.error):
            return
        record = Mark(max(record.score, new.score), min(record.error, new.error))


def _gains(new: Mark, record: Mark) -> bool:
    """Whether the error fell by enough, or the user's score rose."""
    own_score = new.score != 1 - new.error
    return new.error < record.error * (1 - _GAIN) or (own_score and new.merit[0] > record.merit[0])
