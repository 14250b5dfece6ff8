"""The main job, on a real table that comes with the package."""

from dataclasses import replace

from quadlearn.commands.fit.assess import Request
from quadlearn.commands.fit.file import fit_labelled
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.commands.fit.result import FitResult
from quadlearn.datasets import diamonds_path
from quadlearn.guarantees.promises import Promises
from quadlearn.io.labelled import read_labelled


def run_demo(seed: int = 0) -> FitResult:
    result = fit_labelled(
        read_labelled(diamonds_path(), "cut"),
        Request(options=ModelOptions(), promises=Promises(), seed=seed),
    )
    return replace(result, source="Diamonds (ggplot2)")
