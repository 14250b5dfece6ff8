"""Line searches over one hyperparameter, which stop once the validation score gets worse."""

import math
from collections.abc import Callable, Iterable
from itertools import takewhile

from quadlearn.search import tuning
from quadlearn.search.candidates import Grid
from quadlearn.search.scoring import Score
from quadlearn.search.trials import Trials
from quadlearn.search.tuning import SearchTuning


class LineSearch:
    """The validation scores seen at integer positions along one hyperparameter."""

    def __init__(
        self, score: Callable[[int], Score], limits: SearchTuning | None = None, least: float = 0.0
    ) -> None:
        self._limits, self._least = limits or tuning.SEARCH, least
        self._score, self.seen = score, dict[int, Score]()

    def visit(self, position: int) -> Score:
        self.seen[position] = self._score(position)
        return self.seen[position]

    @property
    def best(self) -> int:
        return max(self.seen, key=lambda position: self.seen[position].merit)

    @property
    def vertex(self) -> float:
        """The minimum of the parabola through the best position and its two neighbours."""
        if not {(best := self.best) - 1, best + 1} <= self.seen.keys():
            return best
        before, least, after = (self.seen[best + step].error for step in (-1, 0, 1))
        curvature = before + after - 2 * least
        return best + (before - after) / curvature / 2 if curvature > 1e-9 * least else best

    def advance(
        self, start: int, positions: Iterable[int], patience: int, goal: float = math.inf
    ) -> bool:
        """Step until `patience` steps in a row fail or one is clearly worse. True if any gained.

        It also stops once its gains slow down too far from the error `goal`.
        """
        best, idle, gained, last = self.visit(start), 0, False, 0.0
        for position in positions:
            new = self.visit(position)
            idle = 0 if new.gains_on(best, self._limits.gain, self._least) else idle + 1
            gained |= not idle
            if idle and (idle == patience or new.error > (1 + self._limits.loss) * best.error):
                break
            ratio = new.error / (best.error or 1)
            if ratio > last > 0 and new.error * ratio**self._limits.reach > goal:
                break
            last, best = ratio, Score(max(best.value, new.value), min(best.error, new.error))
        return gained


def search_alphas(trials: Trials, grid: Grid, rank: int | None, rival: Score | None = None) -> int:
    """Cross the grid in strides towards the better side, then bisect. Gives the best place.

    With a `rival`, it is only a first look at whether that can be beaten.
    """
    size, start, least = len(grid.alphas), grid.start, trials.search.least_gain
    line = LineSearch(lambda position: trials.score(grid.alphas[position], rank), least=least)
    if size <= tuning.SEARCH.short_grid:
        for position in sorted(range(size), key=lambda position: abs(position - start)):
            line.visit(position)
        return line.best
    stride = max(1, size // tuning.SEARCH.strides)
    # A weaker penalty costs more to fit, so one step without gain ends that side, unless the
    # model is still nearly empty and the signal may appear only at a weaker penalty.
    line.visit(start)
    patience = 3 if trials.nearly_empty else 1
    goal = math.inf if rival is None or trials.nearly_empty else rival.error
    weaker = range(start + stride, size, stride)
    quiet = takewhile(lambda place: not trials.is_noisy(grid.alphas[place]), weaker)
    if not line.advance(start, quiet, patience, goal):
        line.advance(start, range(start - stride, -1, -stride), 2, goal)
    while stride > 1 and rival is None:
        centre = line.best
        sides = [
            position for position in (centre - stride, centre + stride) if position in line.seen
        ]
        errors = {position: line.seen[position].error for position in sides}
        if (
            max(errors.values(), default=0)
            <= (1 + tuning.SEARCH.loss) * line.seen[centre].error + 3 * least
        ):
            break
        stride = (stride + 1) // 2
        line.visit(centre + (stride if min(sides, key=errors.__getitem__) > centre else -stride))
    return line.best


def search_ranks(score: Callable[[int], Score], highest: Callable[[], int], rival: Score) -> None:
    """Double the rank while the score improves, then bisect if the best is close to `rival`.

    `highest` gives the rank of the convex fit, and is called after rank 1 has been scored.
    """
    line = LineSearch(score)
    line.visit(1)
    full_rank, low, high = highest(), tuning.SEARCH.low_ranks, tuning.SEARCH.high_ranks
    for rank in low[1:]:
        if rank < 2 * full_rank:
            line.visit(rank)
    if line.best == low[-1]:
        line.advance(line.best, [rank for rank in high if rank < full_rank], patience=1)
    step = line.best // 2
    while step and line.seen[line.best].error < (1 + tuning.SEARCH.rank_reach) * rival.error:
        centre = line.best
        for rank in (centre - (step + 1) // 2, centre + step):
            if 0 < rank <= min(full_rank, 2 * low[-1]):
                line.visit(rank)
        step //= 2
