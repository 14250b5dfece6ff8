"""What "auto" means."""

from quadlearn.io.batches import Inputs
from quadlearn.optim.design.whitening import MOST_WHITENED_COLUMNS, WhiteningRule

NUCLEAR_ALPHA = 1e-2
"""As a share of `alpha_max`."""
EUCLIDEAN_ALPHA = 1e-4
"""As a share of the squared mean of `||z||^degree`."""
REFIT_ALPHA = 0.1
"""As a share of the spectral norm of the convex fit's gradient."""
LEADING_SHARE = 0.9
"""The fewest leading axes that a search tries hold this share of the variance."""


def default_whitening(inputs: Inputs, matrices: bool = False) -> WhiteningRule:
    """Full for matrices, and half for rows unless they are sparse or their covariance is huge."""
    if matrices:
        return WhiteningRule(1.0)
    large = min(inputs.n_rows, inputs.n_features) > MOST_WHITENED_COLUMNS
    return whitening_at(0.0 if large else None, inputs.sparse)


def whitening_at(strength: float | None, sparse: bool, penalty: str = "nuclear") -> WhiteningRule:
    """The rule that a bare strength stands for. None is the usual strength."""
    if strength is None:
        strength = 0.0 if sparse else WhiteningRule.strength
    # The Frobenius norm charges for d^2 products, which would drown the linear terms.
    norm = 1.0 if penalty == "frobenius" else None
    return WhiteningRule(strength, center=not sparse, mean_squared_norm=norm)
