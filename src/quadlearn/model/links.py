"""From a model's scores to what it predicts: a quantity, or each class's probability."""

from typing import Literal

import numpy as np
from scipy.special import expit

from quadlearn.io.batches import NO_EXPOSURE
from quadlearn.linalg.arrays import Array, clip, namespace

Link = Literal["identity", "log", "logit", "margin"]
"""A model with a hinge loss has no probabilities, and its scores are margins."""

LARGEST_SCORE = {"float32": 80.0, "float64": 690.0}
"""Under the log link, scores are clipped to this size, so that a mean is finite and above zero."""


def inverse_link(link: Link, scores: Array) -> Array:
    """Map scores (n, K) to a column of means, or to a column for each class.

    Margins are mapped from [-1, 1] to [0, 1], where they stand in for probabilities.
    """
    if link == "identity":
        return scores
    if link == "log":
        largest = LARGEST_SCORE["float64"]
        xp = namespace(scores)
        means = xp.exp(clip(scores, -largest, largest))
        return xp.where(scores < NO_EXPOSURE / 2, xp.zeros_like(means), means)
    if link == "margin":
        shares = (scores.clip(-1, 1) + 1) / 2
        return np.column_stack([1 - shares, shares]) if scores.shape[1] == 1 else shares
    if isinstance(scores, np.ndarray) and scores.shape[1] == 1:
        return np.asarray(expit(np.column_stack([-scores, scores])))
    return namespace(scores).exp(log_softmax(scores))


def log_softmax(scores: Array) -> Array:
    xp, scores = namespace(scores), per_class(scores)
    shifted: Array = scores - xp.max(scores, axis=1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))


def per_class(scores: Array) -> Array:
    """Give scores (n, K) a column for each class. Of two classes, the first scores 0."""
    xp = namespace(scores)
    return xp.concat([xp.zeros_like(scores), scores], axis=1) if scores.shape[1] == 1 else scores
