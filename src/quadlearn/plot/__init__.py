"""Matplotlib displays, in the manner of scikit-learn's.

A `from_...` method computes and draws, on `ax` or on a new figure. The display keeps its numbers,
`ax_` and `figure_`, and `plot(ax)` draws it again.
"""

from quadlearn.plot.certificate import CertificateDisplay
from quadlearn.plot.directions import DirectionImagesDisplay, ProjectionDisplay
from quadlearn.plot.fitting import ConvergenceDisplay, PathDisplay
from quadlearn.plot.interactions import InteractionDisplay
from quadlearn.plot.spectrum import SpectrumDisplay
from quadlearn.plot.terms import (
    ContributionDisplay,
    CurveDisplay,
    DirectionCurvesDisplay,
    ImportanceDisplay,
    SurfaceDisplay,
)

__all__ = [
    "CertificateDisplay",
    "ContributionDisplay",
    "ConvergenceDisplay",
    "CurveDisplay",
    "DirectionCurvesDisplay",
    "DirectionImagesDisplay",
    "ImportanceDisplay",
    "InteractionDisplay",
    "PathDisplay",
    "ProjectionDisplay",
    "SpectrumDisplay",
    "SurfaceDisplay",
]
