"""What `validate` and `drift` return. pandas and Polars make a frame of any list of these."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from quadlearn.score_names import number_texts

NO_FINDINGS = "No check found a fault that is both clear and large."


@dataclass(frozen=True)
class Slice:
    """Actual against expected, on some of the rows. Means are weighted, and for a unit of exposure.

    Attributes
    ----------
    name : str
    rows : int
    share : float
        Of the weight, times any exposure.
    actual : float
        The mean outcome. For classes it is the share that are positive, and for a quantile the
        share that are at or under their prediction.
    expected : float
        What the model gives for that.
    lower, upper : float
        A 95% interval for the true mean outcome of these rows.
    """

    name: str
    rows: int
    share: float
    actual: float
    expected: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Group(Slice):
    """A `Slice` with its own `scores`.

    With a positive class, those include "selection_rate", "false_positive_rate" and
    "false_negative_rate".
    """

    scores: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class DoubleLift(Slice):
    """A tenth of the rows by the model's lead over the baseline, with the `baseline`'s mean."""

    baseline: float = float("nan")


@dataclass(frozen=True)
class Difference:
    """A `measure` of the `model`, less that of the `baseline`, with its 95% interval."""

    measure: str
    model: float
    baseline: float
    difference: float
    lower: float
    upper: float

    @property
    def verdict(self) -> str:
        """Whether the model is "better" or "worse", or that is "unclear"."""
        if not (self.lower > 0 or self.upper < 0):
            return "unclear"
        return "better" if (self.lower > 0) == (self.measure == "auc") else "worse"


@dataclass(frozen=True)
class TermChange:
    """The mean size of the `change` in a `term`, from the baseline's to the model's."""

    term: tuple[str, ...]
    change: float


@dataclass(frozen=True)
class Comparison:
    """A model against a baseline, on the same rows.

    Attributes
    ----------
    differences : list of Difference
    double_lift : list of DoubleLift
    terms : list of TermChange
        Largest first. It is empty unless both have terms on one scale.
    cautions : tuple of str
        Rows that were left out, and signs that the baseline is not what it was taken for.
    """

    differences: list[Difference]
    double_lift: list[DoubleLift]
    terms: list[TermChange]
    cautions: tuple[str, ...] = ()


@dataclass(frozen=True)
class ColumnDrift:
    """One column's change since training.

    Attributes
    ----------
    column : str
    psi : float
        The population stability index. Under 0.1 is little, and over 0.25 is much.
    shift : float
        How far this column has moved the mean score.
    """

    column: str
    psi: float
    shift: float


class Drift(list[ColumnDrift]):
    """A list of the columns, by falling `psi`.

    Attributes
    ----------
    score_psi : float
        That of the model's score. It is NaN for an edited model, unless a background was given.
    score_shift : float
        The change in the mean score, which is the sum of the columns' shifts.
    mean_before, mean_after : float
        The mean prediction, without offsets. For classes it is the chance of `label`.
    label : object
    """

    score_psi: float
    score_shift: float
    mean_before: float
    mean_after: float
    label: Any

    def to_dict(self) -> dict[str, Any]:
        return {"columns": list(map(asdict, self)), **vars(self)}


@dataclass(frozen=True)
class Finding:
    """Something that is too large to be chance, and large enough to matter.

    Attributes
    ----------
    kind : {"level", "lift", "column", "pair", "group", "drift", "baseline"}
    columns : tuple of str
    text : str
    strength : float
        About how many standard errors it is.
    """

    kind: str
    columns: tuple[str, ...]
    text: str
    strength: float

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How a model did on labelled rows.

    Attributes
    ----------
    findings : list of Finding
        Strongest first.
    scores : dict
        Weighted if the rows are. Beside the usual ones are "mean_outcome", "mean_prediction" and,
        where they apply, "gini" and "ks".
    unweighted_scores : dict
        The same, with every row counted once.
    overall : Slice
    lift : list of Slice
        Tenths of the rows, from the lowest prediction up.
    columns : dict of str to list of Slice
        Along each of the model's columns.
    by : str or None
    groups : list of Group
    baseline : Comparison or None
    drift : Drift or None
    outcome : str
        What the slices' means are of, in words.
    is_share, is_weighted, has_exposure : bool
        Whether those are shares of the rows, and whether the rows have weights and exposures.
    positive : object
        The class of interest, if there is one.
    """

    findings: list[Finding]
    scores: dict[str, float]
    unweighted_scores: dict[str, float]
    overall: Slice
    lift: list[Slice]
    columns: dict[str, list[Slice]]
    by: str | None
    groups: list[Group]
    baseline: Comparison | None
    drift: Drift | None
    outcome: str
    is_share: bool
    is_weighted: bool
    has_exposure: bool
    positive: Any

    def to_dict(self) -> dict[str, Any]:
        """The same, in plain dictionaries and lists."""
        drift = None if self.drift is None else self.drift.to_dict()
        return asdict(replace(self, drift=None)) | {"drift": drift}

    @property
    def level(self) -> str:
        """The mean outcome against the mean prediction, as a sentence."""
        whole = self.overall
        actual, expected, lower, upper = number_texts(
            [whole.actual, whole.expected, whole.lower, whole.upper], self.is_share
        )
        start = ("Weighted, t" if self.is_weighted else "T") + self.outcome[1:]
        end = f", and the model expected {expected}" * (expected != "-")
        return f"{start} was {actual} (95% interval: {lower} to {upper}){end}."

    def __str__(self) -> str:
        cautions = self.baseline.cautions if self.baseline else ()
        findings = list(map(str, self.findings)) or [NO_FINDINGS]
        return "\n".join([self.level, *findings, *cautions])
