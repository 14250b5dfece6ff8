"""The main job, on a real table that comes with the package."""

from dataclasses import replace

from quadlearn.commands.fit.file import FitResult, fit_labelled
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.datasets import diamonds_path
from quadlearn.tables.labelled import read_labelled


def run_demo(seed: int = 0) -> FitResult:
    result = fit_labelled(read_labelled(diamonds_path(), "cut"), ModelOptions(), seed)
    return replace(result, source="Diamonds (ggplot2)")
