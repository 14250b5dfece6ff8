"""What a page says about the model itself."""

from dataclasses import dataclass
from typing import Any

from quadlearn.estimators.explaining import explainer_of
from quadlearn.explain.records import Direction, Interaction, MainEffect
from quadlearn.plot import InteractionDisplay, ProjectionDisplay
from quadlearn.report.svg import inline_svg

_TERMS = 8
_DIRECTIONS = 5


@dataclass(frozen=True, kw_only=True)
class Reading:
    label: Any
    """The class that the one score favours; None for regression and for several scores."""
    several: bool
    has_levels: bool
    features: list[MainEffect]
    interactions: list[Interaction]
    directions: list[Direction]
    heat_map: str | None
    projection: str | None


def read_model(model: Any, X: Any = None, y: Any = None) -> Reading | str:
    """The model's main terms and pictures, or the reason why it has none."""
    try:
        explainer = explainer_of(model)
        interactions = explainer.interactions(_TERMS)
    except ValueError as refusal:
        return str(refusal)
    directions, several = explainer.directions(_DIRECTIONS, n_loadings=4), len(explainer.labels) > 1
    heat_map = projection = None
    if interactions:
        heat_map = inline_svg(
            lambda ax: InteractionDisplay.from_estimator(model, n_features=10, ax=ax), 4.0
        )
    if X is not None and len(directions) > 1:
        projection = inline_svg(
            lambda ax: ProjectionDisplay.from_estimator(model, X, y, ax=ax), 4.0
        )
    return Reading(
        label=None if several else explainer.labels[0],
        several=several,
        has_levels=len(explainer.group_names) < len(explainer.names),
        features=explainer.main_effects(_TERMS),
        interactions=interactions,
        directions=directions,
        heat_map=heat_map,
        projection=projection,
    )
