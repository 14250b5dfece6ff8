"""Walks along one setting that stop once the validation score has turned."""

from collections.abc import Callable, Iterable

from quadlearn.search import tuning
from quadlearn.search.candidates import Grid
from quadlearn.search.scoring import Score
from quadlearn.search.trials import Trials
from quadlearn.search.tuning import SearchTuning


class Walk:
    """The scores seen along one whole-numbered setting."""

    def __init__(
        self, score: Callable[[int], Score], limits: SearchTuning | None = None, least: float = 0.0
    ) -> None:
        self._limits, self._least = limits or tuning.SEARCH, least
        self._score, self.seen = score, dict[int, Score]()

    def visit(self, place: int) -> Score:
        self.seen[place] = self._score(place)
        return self.seen[place]

    @property
    def best(self) -> int:
        return max(self.seen, key=lambda place: self.seen[place].merit)

    @property
    def vertex(self) -> float:
        """Where a parabola through the best place and its neighbours is least."""
        if not {(best := self.best) - 1, best + 1} <= self.seen.keys():
            return best
        before, least, after = (self.seen[best + step].error for step in (-1, 0, 1))
        bend = before + after - 2 * least
        return best + (before - after) / bend / 2 if bend > 1e-9 * least else best

    def advance(self, start: int, places: Iterable[int], patience: int) -> bool:
        """Go on until `patience` steps gain nothing or one clearly loses. True if any gained."""
        record, idle, gained = self.visit(start), 0, False
        for place in places:
            new = self.visit(place)
            idle = 0 if new.gains_on(record, self._limits.gain, self._least) else idle + 1
            gained |= not idle
            if idle and (idle == patience or new.error > (1 + self._limits.loss) * record.error):
                break
            record = Score(max(record.value, new.value), min(record.error, new.error))
        return gained


def walk_alphas(trials: Trials, grid: Grid, rank: int | None) -> None:
    """Stride from the grid's start towards the better side, then close in on the best alpha."""
    size, start = len(grid.alphas), grid.start
    least = tuning.SEARCH.least_class_gain * trials.search.validation.loss.classifies
    walk = Walk(lambda place: trials.score(grid.alphas[place], rank), least=least)
    if size <= tuning.SEARCH.short_grid:
        for place in sorted(range(size), key=lambda place: abs(place - start)):
            walk.visit(place)
        return
    stride = max(1, size // tuning.SEARCH.strides)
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
        if (
            max(errors.values(), default=0)
            <= (1 + tuning.SEARCH.loss) * walk.seen[centre].error + 3 * least
        ):
            return
        stride = (stride + 1) // 2
        walk.visit(centre + (stride if min(sides, key=errors.__getitem__) > centre else -stride))


def walk_ranks(score: Callable[[int], Score], highest: Callable[[], int], rival: Score) -> None:
    """Double the rank until it stops paying; close in on the best if it may beat `rival`.

    `highest` gives the convex fit's rank, once one has been scored.
    """
    walk = Walk(score)
    walk.visit(1)
    full_rank, low, high = highest(), tuning.SEARCH.low_ranks, tuning.SEARCH.high_ranks
    for rank in low[1:]:
        if rank < 2 * full_rank:
            walk.visit(rank)
    if walk.best == low[-1]:
        walk.advance(walk.best, [rank for rank in high if rank < full_rank], patience=1)
    step = walk.best // 2
    while step and walk.seen[walk.best].error < (1 + tuning.SEARCH.rank_reach) * rival.error:
        centre = walk.best
        for rank in (centre - (step + 1) // 2, centre + step):
            if 0 < rank <= min(full_rank, 2 * low[-1]):
                walk.visit(rank)
        step //= 2
