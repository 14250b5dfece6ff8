"""The main job, on the handwritten digits that come with scikit-learn."""

import numpy as np
from sklearn.datasets import load_digits

from quadlearn.commands.fit.file import FitResult, fit_labelled
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.tables.labelled import label_table
from quadlearn.tables.table import Table


def run_demo(seed: int = 0) -> FitResult:
    digits = load_digits()
    table = Table(
        names=(*digits.feature_names, "digit"),
        columns=(*digits.data.T, digits.target),
        lines=np.arange(len(digits.target)) + 1,
        source="Handwritten digits (UCI)",
    )
    # The search chooses alpha and the rank. Trying the other penalties too would take far longer.
    options = ModelOptions(penalty="nuclear", whitening=0.5)
    return fit_labelled(label_table(table, "digit"), options, seed)
