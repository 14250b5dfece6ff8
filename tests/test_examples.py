"""Each worked example, from its files to its picture, on a small input with a planted answer."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from examples import displays, fashion, interactions, probe


@pytest.fixture
def run(tmp_path, capsys):
    """Run an example, check that it drew something, and return what it printed."""

    def run(example, *flags):
        example.main([*map(str, flags), "--figure", str(tmp_path / "figure.png")])
        assert imread(tmp_path / "figure.png").std() > 0.05
        return capsys.readouterr().out

    return run


def test_interactions(run, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(size=(300, 3)), columns=["carat", "depth", "table"])
    levels = {"cut": ["Fair", "Ideal"], "color": ["D", "E"], "clarity": interactions.CLARITIES}
    table = table.assign(**{name: rng.choice(choices, 300) for name, choices in levels.items()})
    table["price"] = 1000 * table.carat * (1 + 3 * (table.clarity == "IF")) + rng.normal(0, 30, 300)
    table.to_csv(tmp_path / "stones.csv", index=False)
    printed = run(interactions, "--data", tmp_path / "stones.csv", "--resamples", 2)
    assert re.match(r"carat x clarity=IF +effect +\+.* 2/2 resamples", printed.splitlines()[3])


def test_fashion(run, tmp_path):
    rng = np.random.default_rng(0)
    for part, rows in (("train", 60), ("t10k", 30)):
        labels = np.arange(rows, dtype=np.uint8) % 3
        images = rng.integers(0, 40, (rows, 28, 28), np.uint8)
        for label in range(3):
            images[labels == label, 9 * label : 9 * label + 9] += 200
        for kind, header, data in (("images-idx3", 16, images), ("labels-idx1", 8, labels)):
            packed = gzip.compress(bytes(header) + data.tobytes())
            (tmp_path / f"{part}-{kind}-ubyte.gz").write_bytes(packed)
    assert "test accuracy 100.00%" in run(fashion, "--data", tmp_path)


def test_probe(run, tmp_path, monkeypatch):
    """The stand-in encoder gives each category an axis, so only a product can compare two."""
    lines = [
        f"0 {k:02d} n 01 word | kind {k} no {j}; x" for k in probe.CATEGORIES for j in range(60)
    ]
    (tmp_path / "data.noun").write_text("\n".join(["  1 licence", *lines]))

    def embed(texts):
        axes = [list(probe.CATEGORIES).index(int(text.split()[1])) for text in texts]
        return np.eye(6)[axes] + np.random.default_rng(0).normal(0, 0.05, (len(texts), 6))

    monkeypatch.setattr(probe, "embed", embed)
    printed = run(probe, "--wordnet", tmp_path, "--definitions", 360)
    pairs = re.search(r"share a category\? quadratic (.*)%, linear (.*)%,", printed)
    assert float(pairs[1]) > 95
    assert float(pairs[2]) < 70


def test_displays(run):
    assert run(displays) == ""


@pytest.mark.parametrize(("example", "flag"), [(fashion, "--data"), (probe, "--wordnet")])
def test_missing_data_says_what_to_do(example, flag, tmp_path, capsys):
    with pytest.raises(SystemExit):
        example.main([flag, str(tmp_path)])
    assert f"folder with {flag}" in capsys.readouterr().err
