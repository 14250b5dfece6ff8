"""Complexities, risk bounds with every constant, and the paper's rates.

These are formulas on numbers. `quadlearn.certify` applies them so that their conditions hold.
Only the names listed here are public; the modules that hold them are not.
"""

from quadlearn.bounds.betting import betting_bound
from quadlearn.bounds.claims import Claim
from quadlearn.bounds.clipped_loss import clipped_loss_bound
from quadlearn.bounds.closed_form import intrinsic_dimension_bound, kakade_bound, worst_case_bound
from quadlearn.bounds.diagnosis import Condition
from quadlearn.bounds.disagreement import disagreement_bound
from quadlearn.bounds.finite_class import finite_class_complexity
from quadlearn.bounds.holdout import holdout_bound, holdout_loss_bound
from quadlearn.bounds.lipschitz import lipschitz_bound
from quadlearn.bounds.margin import margin_bound
from quadlearn.bounds.pac_bayes import pac_bayes_bound
from quadlearn.bounds.rates import (
    Rate,
    corollary_1,
    corollary_2,
    lemma_3,
    lemma_4,
    theorem_1,
    theorem_2,
    theorem_3,
    theorem_3_rows,
)
from quadlearn.bounds.result import RiskBound
from quadlearn.bounds.signs import Complexity
from quadlearn.bounds.srm import srm_share

__all__ = [
    "Claim",
    "Complexity",
    "Condition",
    "Rate",
    "RiskBound",
    "betting_bound",
    "clipped_loss_bound",
    "corollary_1",
    "corollary_2",
    "disagreement_bound",
    "finite_class_complexity",
    "holdout_bound",
    "holdout_loss_bound",
    "intrinsic_dimension_bound",
    "kakade_bound",
    "lemma_3",
    "lemma_4",
    "lipschitz_bound",
    "margin_bound",
    "pac_bayes_bound",
    "srm_share",
    "theorem_1",
    "theorem_2",
    "theorem_3",
    "theorem_3_rows",
    "worst_case_bound",
]
