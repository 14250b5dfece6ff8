"""Seeded generators of the synthetic data in the paper's experiments, and one real table."""

from quadlearn.datasets.diamonds import diamonds_path
from quadlearn.datasets.labels import (
    Teacher,
    make_coin_labels,
    make_gaussian_teacher,
    make_low_rank_teacher,
)
from quadlearn.datasets.rows import anisotropic_scales, make_anisotropic, make_sphere

__all__ = [
    "Teacher",
    "anisotropic_scales",
    "diamonds_path",
    "make_anisotropic",
    "make_coin_labels",
    "make_gaussian_teacher",
    "make_low_rank_teacher",
    "make_sphere",
]
