"""Plot the terms that add up to a certificate's bound."""

from dataclasses import dataclass
from typing import Self

from matplotlib.axes import Axes

from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.statement import term_text
from quadlearn.plot.display import PALE, PALETTE, Display, add_legend, literal

_LOSS_NAMES = {
    "error": "error",
    "clipped_squared_error": "mean squared error",
    "miscoverage": "targets outside their intervals",
}


@dataclass(eq=False)
class CertificateDisplay(Display):
    """The terms of a bound, stacked, beside the loss of guessing.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from quadlearn import QuadraticClassifier, certify
    >>> certificate = certify(QuadraticClassifier(), *load_wine(return_X_y=True))
    >>> CertificateDisplay.from_certificate(certificate).ax_.get_xlabel()
    'error on new rows'
    """

    certificate: Certificate

    @classmethod
    def from_certificate(cls, certificate: Certificate, *, ax: Axes | None = None) -> Self:
        """Draw the result of `certify` or `certify_fitted`."""
        return cls(certificate).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 5.6, 2.6

    def _draw(self, ax: Axes) -> None:
        certificate, is_error = self.certificate, self.certificate.loss != "clipped_squared_error"
        if certificate.void:
            raise ValueError(certificate.summary())
        left, bars, labels = 0.0, [], []
        for (name, value), color in zip(certificate.terms.items(), PALETTE, strict=False):
            bars.append(ax.barh(0, value, 0.6, left=left, color=color))
            labels.append(f"{literal(name.replace('_', ' '), 30)} {term_text(certificate, value)}")
            left += value
        guess = 0.0 if certificate.loss == "miscoverage" else certificate.baseline
        ax.barh(1, guess, 0.6, color=PALE)
        ax.set_yticks([0, 1], ["the bound", "guessing" * bool(guess)])
        ax.tick_params(axis="y", length=0)
        ax.set(ylim=(1.6, -0.6), xlim=(0, 1.05 * max(left, guess) or 1))
        ax.set_xlabel(f"{_LOSS_NAMES[certificate.loss]} on new rows")
        ax.locator_params(axis="x", nbins=5)
        if is_error:
            ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        add_legend(ax, bars, labels, loc="lower left", bbox_to_anchor=(0, 1), borderpad=0)
