"""docs/sources.md leads to functions and tests that exist."""

import inspect
import re
from operator import attrgetter
from pathlib import Path

import quadlearn
from quadlearn import bounds
from quadlearn.reproduce.suite import EXPERIMENTS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "sources.md").read_text(encoding="utf-8")
ROWS = [line.split("|")[1:-1] for line in re.findall(r"^\| (?!result ).*", PAGE, re.MULTILINE)]


def named(column):
    cells = [re.findall(r"`(.*?)`", row[column]) for row in ROWS]
    assert cells
    assert all(cells)
    return {name for cell in cells for name in cell}


def test_every_function_and_experiment_named_exists():
    commands = {name for name in named(1) if " " in name}
    assert commands == {f"quadlearn reproduce {name}" for name in EXPERIMENTS}
    for name in named(1) - commands:
        assert callable(attrgetter(name)(quadlearn)), name


def test_every_test_named_exists():
    code = "\n".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert named(2) - set(re.findall(r"^def (test_\w+)", code, re.MULTILINE)) == set()


def test_every_public_formula_is_listed_and_documents_its_arguments():
    formulas = [name for name in bounds.__all__ if inspect.isfunction(getattr(bounds, name))]
    assert {f"bounds.{name}" for name in formulas} - named(1) == set()
    for name in formulas:
        function = getattr(bounds, name)
        section = inspect.getdoc(function).partition("Parameters\n")[2]
        documented = re.findall(r"\w+", " ".join(re.findall(r"^\w[\w, ]*", section, re.MULTILINE)))
        assert set(inspect.signature(function).parameters) <= set(documented), name
