import csv
import json
import logging
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import linregress

from quadlearn.reproduce.curves import column, curve
from quadlearn.reproduce.experiment import Claim, Experiment, Verdict, trial
from quadlearn.reproduce.runner import run_experiment


class Dice:
    """An experiment that counts its measurements, and can be interrupted."""

    def __init__(self, stop_at=None):
        self.calls, self.stop_at = 0, stop_at
        self.experiment = Experiment("dice", "?", 3, 6, self.plan, self.judge, self.draw)

    def plan(self, runs):
        return [trial(self.measure, run, text="=1+1") for run in range(runs)]

    def measure(self, rng, text):
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        self.calls += 1
        return [{"value": rng.random(), "roll": rng.integers(6)}]

    def judge(self, rows):
        mean = column(rows, "value").mean()
        return Verdict((Claim("large", "It is over 1.", mean > 1, f"{mean}"),), {"mean": mean})

    def draw(self, rows, figure):
        figure.subplots().plot(column(rows, "value"))


def values(outcome):
    with outcome.files["table"].open() as stream:
        return [float(row["value"]) for row in csv.DictReader(stream)]


def test_it_writes_a_table_a_figure_and_a_verdict_and_shows_progress(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "quadlearn"):
        outcome = run_experiment(Dice().experiment, tmp_path)
    verdict = json.loads(outcome.files["verdict"].read_text())
    assert len(set(values(outcome))) == 6
    assert verdict["mean"] == np.mean(values(outcome))
    assert verdict["claims"][0]["held"] is False
    assert "'=1+1" in outcome.files["table"].read_text()
    assert outcome.files["figure"].read_bytes().startswith(b"\x89PNG")
    assert caplog.messages == [f"dice: trial {k} of 6" for k in range(1, 7)]


def test_an_interrupted_run_resumes_to_the_same_bytes(tmp_path):
    whole = run_experiment(Dice().experiment, tmp_path)
    folder = tmp_path / "second"
    folder.mkdir()
    with pytest.raises(KeyboardInterrupt):
        run_experiment(Dice(stop_at=4).experiment, folder)
    journal = folder / "dice.journal.jsonl"
    journal.write_bytes(b"\xff\n[1]\n" + journal.read_bytes()[:-9])

    dice = Dice()
    resumed = run_experiment(dice.experiment, folder)
    assert (dice.calls, resumed.resumed) == (3, 3)
    for kind in ("table", "verdict", "figure"):
        assert resumed.files[kind].read_bytes() == whole.files[kind].read_bytes()
    assert run_experiment(dice.experiment, folder).resumed == 6


def test_another_seed_or_setting_is_never_resumed_and_restart_measures_again(tmp_path):
    dice = Dice()
    first = values(run_experiment(dice.experiment, tmp_path, quick=True))
    assert not set(first) & set(values(run_experiment(dice.experiment, tmp_path, seed=1)))
    changed = replace(dice.experiment, plan=lambda _: [trial(dice.measure, text="other")])
    assert run_experiment(changed, tmp_path).resumed == 0
    assert values(run_experiment(dice.experiment, tmp_path, quick=True, restart=True)) == first
    assert dice.calls == 3 + 6 + 1 + 3


def test_a_slope_and_its_standard_error_match_a_simulation():
    rng, xs = np.random.default_rng(0), (10, 20, 80)
    curves = [
        curve([{"x": x, "y": x**0.5 * rng.normal(1, 0.2)} for x in xs * 12], "x", "y")
        for _ in range(400)
    ]
    assert curves[0].slope.value == pytest.approx(linregress(*np.log([xs, curves[0].mean])).slope)
    slopes, errors = np.array([(c.slope.value, c.slope.standard_error) for c in curves]).T
    assert slopes.mean() == pytest.approx(0.5, abs=0.01)
    assert errors.mean() == pytest.approx(slopes.std(), rel=0.12)
