"""docs/cli.md against the program: its commands, their flags, and the keys of their JSON."""

import re
from pathlib import Path

import pytest

from quadlearn.cli.app import app

PAGE = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
GENERAL, *_PARTS = re.split(r"^## ([a-z]+)$", PAGE, flags=re.MULTILINE)
SECTIONS = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
COMMANDS = [name for name in app if not name.startswith("-")]
# These commands' sections say that they share the flags or the keys of fit.
LIKE_FIT = ("certify", "demo")


def flags_of(command):
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    return {name for one in arguments if one.show for name in one.names if name.startswith("-")}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][a-z-]*|-[oh]\b)", text))


def text_about(command):
    return SECTIONS.get(command, "") + SECTIONS["fit"] * (command in LIKE_FIT)


def test_the_page_lists_the_commands():
    assert sorted(re.findall(r"^\| `quadlearn (\w+)", PAGE, re.MULTILINE)) == sorted(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_described_under_its_command(command):
    assert "--json" in flags_of(command)
    assert flags_of(command) - flags_in(GENERAL + text_about(command)) == set()


def test_every_flag_on_the_page_exists():
    existing = set(app).union(*map(flags_of, COMMANDS))
    assert flags_in(PAGE) - existing == set()


def test_every_json_key_is_described_under_its_command(run, customers):
    customers.to_csv("t.csv", index=False)
    quick = ("t.csv", "--no-search", "--tol", 0.01, "--target")
    for command, *arguments in [
        ("fit", *quick, "plan", "-o", "classes"),
        ("fit", *quick, "x", "-o", "numbers"),
        ("fit", "t.csv", "--target", "x", "-o", "gam"),
        ("edit", "gam", "--drop", "city", "-o", "edited"),
        ("certify", *quick, "plan"),
        ("diagnose", "t.csv"),
        ("predict", "classes", "t.csv"),
        ("predict", "classes", "t.csv", "-o", "out.csv"),
        ("evaluate", "classes", "t.csv"),
        ("evaluate", "numbers", "t.csv"),
        ("explain", "classes"),
        ("explain", "classes", "t.csv"),
        ("export", "classes", "-o", "out.onnx"),
        ("export", "classes", "-o", "out.sql"),
    ]:
        keys = run(command, *arguments, "--json").json
        assert [key for key in keys if f"`{key}`" not in SECTIONS[command]] == [], command
