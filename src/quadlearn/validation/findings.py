"""Deciding which of many differences between a model and its rows to raise as faults.

A difference must be significant after Bonferroni's correction, and large enough to matter. Its
variance is widened for the noise that the model took from its own, finite training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from quadlearn.columns.dates import DatePart
from quadlearn.inspection.bins import Bins
from quadlearn.io.text import quoted
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.score_names import number_texts
from quadlearn.validation.outcomes import Outcomes, SliceMeans
from quadlearn.validation.records import Comparison, Drift, Finding

# Each of the six kinds of check may raise a false alarm this often.
_ALPHA = 0.005
# A difference matters from this fraction of the expected outcome, or of the errors' spread.
_MATERIAL = 0.1
_FEWEST_ROWS, _NOTABLE_INDEX = 30, 0.1
_PAIRED_COLUMNS, _PAIRED_ROWS = 60, 50_000


@dataclass(frozen=True)
class Checks:
    outcomes: Outcomes
    outcome: str
    """What its mean is, in words."""
    training_rows: int | None

    @property
    def _widening(self) -> float:
        return 1 + len(self.outcomes.actual) / (self.training_rows or np.inf)

    def of_slices(
        self, kind: str, column: str | None, codes: Integers, names: Sequence[str], rivals: int = 1
    ) -> list[Finding]:
        """The worst slice, if any is at fault. `rivals` such sets of slices are being checked."""
        means, alpha = SliceMeans(self.outcomes, codes, len(names)), _ALPHA / rivals / len(names)
        at_fault = self._are_off(means, alpha)
        if kind != "level":  # An error that all rows share is no fault of one slice.
            at_fault &= self._are_off(
                SliceMeans(self.outcomes.rebalanced, codes, len(names)), alpha, 0.5
            ).any()
        if not at_fault.any():
            return []
        with np.errstate(all="ignore"):
            lower, upper = means.interval(0.05)
            errors = (
                np.where(means.expected < means.actual, means.actual - lower, upper - means.actual)
                / 1.96
            )
            strengths = np.where(
                at_fault, np.abs(means.actual - means.expected) / (errors + 1e-150), 0
            )
        k = int(strengths.argmax())
        where = {"level": "Over all rows", "lift": f"In tenth {names[k]} of the predictions"}.get(
            kind, f"Where {quoted(column)} is {names[k]}"
        )
        actual, expected = number_texts(
            [means.actual[k], means.expected[k]], self.outcomes.kind == "share"
        )
        text = f"{where}, {self.outcome} is {actual}, and the model expects {expected}."
        return [Finding(kind, () if column is None else (column,), text, float(strengths[k]))]

    def _are_off(self, means: SliceMeans, alpha: float, least: float = 1.0) -> np.ndarray:
        more = (means.model_variances / np.where(means.variances, means.variances, np.inf)).clip(1)
        o, (lower, upper) = self.outcomes, means.interval(alpha, self._widening * more)
        spread = (
            np.sqrt(np.average((o.actual - o.expected) ** 2, weights=o.weights))
            / o.exposures.mean()
        )
        size = (
            np.minimum(means.expected, 1 - means.expected) if o.kind == "share" else means.expected
        )
        matters = least * _MATERIAL * (spread if o.kind == "number" else np.minimum(size, spread))
        is_large = np.abs(means.actual - means.expected) > np.maximum(
            matters, 1e-6 * np.abs(means.expected)
        )
        return np.asarray(
            is_large
            & (means.rows >= _FEWEST_ROWS)
            & ((means.expected < lower) | (means.expected > upper))
        )

    def of_pairs(self, bins: list[Bins], codes: Integers) -> list[Finding]:
        """The pair of columns whose product the errors follow most, by a score test."""
        some = slice(None, None, len(codes) // _PAIRED_ROWS + 1)
        o = self.outcomes[some].rebalanced
        parts = [
            _contrasts(own, column, o.weights)
            for own, column in zip(bins[:_PAIRED_COLUMNS], codes[some].T, strict=False)
        ]
        owners, F = np.repeat(range(len(parts)), list(map(len, parts))), np.concatenate(parts)
        errors = o.weights * (o.actual - o.expected)
        if (
            not (tested := owners[:, None] < owners).any()
            or not errors.any()
            or len(errors) < 4 * _FEWEST_ROWS
        ):
            return []
        # With few events, their squares understate the noise. The model's variance does not.
        usual = o.weights**2 * {"share": o.expected * (1 - o.expected), "amount": o.expected}.get(
            o.kind, 1
        )
        usual *= (errors @ errors) / (usual.sum() or 1)
        variances = np.maximum(*((F**2 * own) @ (F**2).T for own in (errors**2, usual)))
        if o.clusters is not None:
            variances *= np.bincount(o.clusters).max()
        sums = (F * errors) @ F.T
        strengths = np.abs(sums) / np.sqrt(variances + 1e-300) * tested
        a, b = np.unravel_index(strengths.argmax(), strengths.shape)
        limit = stats.norm.isf(_ALPHA / 2 / tested.sum()) * self._widening**0.5
        if strengths[a, b] < max(limit, _MATERIAL / 4 * len(errors) ** 0.5):
            return []
        titles = tuple(bins[owners[k]].grid.column.title for k in (a, b))
        text = f"{' and '.join(map(quoted, titles))} act together in a way that the model misses."
        return [Finding("pair", titles, text, float(strengths[a, b]))]

    def of_drift(self, drift: Drift, bins: list[Bins]) -> list[Finding]:
        """Later rows have later dates, so those are no fault."""
        counts = {
            each.grid.column.name: len(each.names)
            for each in bins
            if not isinstance(each.grid.column, DatePart)
        }
        sizes, found = self.outcomes.sizes, []
        # Training shares come from at most about 3,000 rows, whose weights are taken to be alike.
        noise = (sizes @ sizes) / sizes.sum() ** 2
        noise *= 1 + len(sizes) / min(self.training_rows or 3000, 3000)
        if self.outcomes.clusters is not None:
            noise *= np.bincount(self.outcomes.clusters).max()
        for each in (each for each in drift if each.column in counts):
            # A bin with no row counts for more in the index than in the chi-squared statistic.
            by_chance = noise * (stats.chi2.isf(_ALPHA / len(counts), counts[each.column]) + 20)
            if each.psi > max(_NOTABLE_INDEX, by_chance):
                text = (
                    f"{quoted(each.column)} has shifted since training, with a stability index of "
                    f"{each.psi:.2f}."
                )
                found.append(
                    Finding("drift", (each.column,), text, float((each.psi / noise) ** 0.5))
                )
        return found


def of_baseline(comparison: Comparison) -> list[Finding]:
    for each in comparison.differences:
        strength = 1.96 * abs(each.difference) / (each.upper - each.difference + 1e-300)
        if each.verdict == "worse" and strength > stats.norm.isf(_ALPHA / 2):
            ours, theirs = number_texts([each.model, each.baseline])
            name = "AUC" if each.measure == "auc" else each.measure.replace("_", " ")
            text = f"The model is worse than the baseline: its {name} is {ours}, against {theirs}."
            return [Finding("baseline", (), text, strength)]
    return []


def _contrasts(bins: Bins, codes: Integers, weights: Floats) -> Floats:
    """A few centred functions of a column: its rank and its distance from the middle, or levels."""
    shares, count = np.bincount(codes, weights, len(bins.names)) / weights.sum(), bins.n_ordered
    common = count + np.argsort(-shares[count:], kind="stable")[:4]
    tables = [np.arange(len(shares)) == k for k in common if 0.05 < shares[k] < 0.95]
    if count > 1:
        ranks = np.r_[
            np.cumsum(shares[:count]) - shares[:count] / 2 - shares[:count].sum() / 2,
            0 * shares[count:],
        ]
        tables += [ranks, np.abs(ranks)][: 1 + (count > 2)]
    return np.reshape([(table - shares @ table)[codes] for table in tables], (-1, len(codes)))
