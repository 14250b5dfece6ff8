"""Plot the eigenvalue spectrum of the rows before and after whitening."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from quadlearn.bounds.diagnosis import Diagnosis, stage_name
from quadlearn.linalg.arrays import Floats
from quadlearn.plot.display import BLUE, GREY, ORANGE, PALETTE, Display

_COLORS = {"raw": GREY, "standardized": ORANGE, "half_whitened": BLUE, "whitened": PALETTE[2]}
_LEAST_SHARE = 1e-9


@dataclass(eq=False)
class SpectrumDisplay(Display):
    """Eigenvalues as shares of the largest. The legend has their sum, the intrinsic dimension.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from quadlearn import diagnose
    >>> list(SpectrumDisplay.from_diagnosis(diagnose(load_wine().data)).spectra)
    ['raw', 'standardized', 'half_whitened', 'whitened']
    """

    spectra: Mapping[str, Floats]

    @classmethod
    def from_diagnosis(cls, diagnosis: Diagnosis, *, ax: Axes | None = None) -> Self:
        """Draw the result of `diagnose`."""
        return cls({stage: diagnosis.spectra[stage] for stage in _COLORS}).plot(ax)

    def _draw(self, ax: Axes) -> None:
        for stage, values in self.spectra.items():
            shares = values / values[0]
            shown = shares[shares > _LEAST_SHARE]
            ranks, style = np.arange(1, len(shown) + 1), ".-" if len(shown) <= 30 else "-"
            label = f"{stage_name(stage)}: {shares.sum():.1f}"
            ax.semilogy(ranks, shown, style, color=_COLORS.get(stage), label=label)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="direction", ylabel="eigenvalue / largest")
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
