"""The result of `diagnose`: what a table's second moments imply for a quadratic model."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from quadlearn.bounds.statement import bullet
from quadlearn.linalg.arrays import Floats


@dataclass(frozen=True)
class Condition:
    """One of the paper's assumptions, checked on the rows at one stage of a `Diagnosis`.

    Attributes
    ----------
    name : {"row_lengths", "enough_rows", "theorem_3_rows"}
    stage : {"raw", "half_whitened"}
    holds : bool
    detail : str
        The measured figure and the requirement, as a sentence.
    """

    name: str
    stage: str
    holds: bool
    detail: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Diagnosis:
    """The result of `diagnose`. It is advice, and nothing in it is a guarantee.

    The stages are ``"raw"``, ``"centered"``, ``"standardized"``, ``"half_whitened"`` (what the
    estimators do by default) and ``"whitened"``.

    Attributes
    ----------
    n_rows, n_features : int
    spectra : mapping of stage to ndarray of shape (min(n_rows, n_features),)
        The eigenvalues of the second moment, largest first.
    intrinsic_dimensions : mapping of stage to float
    complexities : mapping of stage to mapping
        For ``"raw"`` and ``"half_whitened"``: the Rademacher complexity of the ``"nuclear"`` and
        ``"frobenius"`` unit balls, and the ``"ratio"`` of the first to the second.
    method : {"closed_form", "monte_carlo"}
        How the complexities were found.
    conditions : tuple of Condition
    gap : float
    rows_needed : mapping of str to int
        Rows that would bring a bound within `gap` of the measured loss: ``"holdout"`` rows, or
        training rows for the ``"nuclear"`` or ``"frobenius"`` ball on half-whitened rows.
    warnings, advice : tuple of str

    Examples
    --------
    >>> from quadlearn import diagnose
    >>> diagnose([[1, 0], [-1, 0], [0, 2], [0, -2]]).intrinsic_dimensions["raw"]
    1.25
    """

    n_rows: int
    n_features: int
    spectra: Mapping[str, Floats]
    intrinsic_dimensions: Mapping[str, float]
    complexities: Mapping[str, Mapping[str, float]]
    method: str
    conditions: tuple[Condition, ...]
    gap: float
    rows_needed: Mapping[str, int]
    warnings: tuple[str, ...]
    advice: tuple[str, ...]

    def __str__(self) -> str:
        source = "upper bounds" if self.method == "closed_form" else "Monte Carlo estimates"
        lines = [
            f"{self.n_rows:,} rows, {self.n_features:,} features",
            "",
            f"  {'rows':<14}{'intrinsic dimension':>20}  largest eigenvalues",
        ]
        for stage, dimension in self.intrinsic_dimensions.items():
            largest = ", ".join(f"{value:.3g}" for value in self.spectra[stage][:4])
            lines.append(f"  {stage_name(stage):<14}{dimension:>20.1f}  {largest}")
        lines += ["", f"Rademacher complexity at radius 1 ({source}):"]
        lines += [
            f"  {stage_name(stage):<14}nuclear {of['nuclear']:.3g}, "
            f"Frobenius {of['frobenius']:.3g}, ratio {of['ratio']:.2f}"
            for stage, of in self.complexities.items()
        ]
        conditions = [
            f"{'holds' if c.holds else 'FAILS'}, {stage_name(c.stage)}: {c.detail}"
            for c in self.conditions
        ]
        sections = {
            "The paper's conditions": conditions,
            "Warnings": self.warnings,
            "Advice": self.advice,
        }
        for title, items in sections.items():
            if items:
                lines += ["", f"{title}:", *map(bullet, items)]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Give every field, in JSON's types."""
        stored = asdict(self)
        stored["spectra"] = {stage: values.tolist() for stage, values in self.spectra.items()}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in stored.items()}

    def to_json(self) -> str:
        """Give `to_dict` as JSON text."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)


def stage_name(stage: str) -> str:
    return stage.replace("_", " ").replace("centered", "centred").replace("ized", "ised")
