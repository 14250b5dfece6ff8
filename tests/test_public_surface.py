"""The public names and signatures only grow. `python tests/test_public_surface.py` records more."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import quadlearn

RECORD = Path(__file__).parent / "fixtures" / "public_surface.json"
MODULES = (quadlearn, quadlearn.bounds, quadlearn.datasets, quadlearn.plot)
PUBLIC = {f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__}


def parameters(function):
    """Each parameter as `name`, or `name=default`, with a `*` in front if it is keyword-only."""
    return [
        "*" * (each.kind is each.KEYWORD_ONLY) + str(each.replace(annotation=each.empty))
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]


def own_members(cls):
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("quadlearn"):
            for name in vars(base):
                # scikit-learn writes the set_..._request methods into its subclasses.
                if not re.fullmatch(r"_.*|set_\w+_request", name):
                    yield name
    if dataclasses.is_dataclass(cls):
        yield from (f.name for f in dataclasses.fields(cls) if not f.name.startswith("_"))


def surface():
    found = {}
    for name, value in PUBLIC.items():
        found[name] = [] if name.endswith("Warning") else parameters(value)
        for member in own_members(value) if inspect.isclass(value) else ():
            method = getattr(value, member, None)
            found[f"{name}.{member}"] = parameters(method) if callable(method) else []
    return found


def keeps_working(old, new):
    """Whether every call that fits the old parameters means the same under the new ones."""
    positional = [each for each in old if not each.startswith("*")]
    added = set(new) - set(old)
    return (
        new[: len(positional)] == positional
        and set(old) <= set(new)
        and all("=" in each for each in added)
    )


def test_nothing_recorded_is_lost_and_everything_new_is_recorded():
    recorded, current = json.loads(RECORD.read_text()), surface()
    assert [
        n for n in recorded if n not in current or not keeps_working(recorded[n], current[n])
    ] == []
    assert current == recorded, "Run: python tests/test_public_surface.py"


@pytest.mark.parametrize(
    ("new", "works"),
    [
        (["X", "y=None", "z=1", "*tol=0.1", "*more=2"], True),
        (["X", "z=1", "y=None", "*tol=0.1"], False),
        (["X", "y=None", "*tol=0.2"], False),
        (["X", "y=None", "*tol=0.1", "*needed"], False),
        (["X", "y=None"], False),
    ],
)
def test_what_counts_as_a_break(new, works):
    assert keeps_working(["X", "y=None", "*tol=0.1"], new) is works


def test_the_reference_lists_exactly_the_public_names():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text()
    assert sorted(re.findall(r"^::: (\S+)", page, re.MULTILINE)) == sorted(PUBLIC)


def test_help_answers_without_scikit_learn():
    script = (
        "import sys, quadlearn.cli as c; c.main(['--help']); sys.exit('sklearn' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, "certify" in result.stdout) == (0, True)


if __name__ == "__main__":
    current = surface()
    for name, old in json.loads(RECORD.read_text()).items():
        if name not in current or not keeps_working(old, current[name]):
            sys.exit(f"{name} has changed in a way that breaks callers.")
    lines = [f"{json.dumps(name)}: {json.dumps(current[name])}" for name in sorted(current)]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
