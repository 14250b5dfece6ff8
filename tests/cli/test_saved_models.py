"""Models that `quadlearn fit` wrote in earlier versions give the answers that they gave then."""

import json
from pathlib import Path

import pytest

from tests.fixtures.make_command_models import FITS, answers

FORMATS = sorted((Path(__file__).parents[1] / "fixtures").glob("format_*"))


def assert_still_holds(found, recorded):
    """Keys may have been added since."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_still_holds(found[key], value)
    elif isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_still_holds(*pair)
    else:
        assert found == (pytest.approx(recorded, 1e-8) if isinstance(recorded, float) else recorded)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("version", FORMATS, ids=lambda path: path.name)
def test_commands_answer_as_they_did(version, name):
    folder = version / "command_line"
    recorded = json.loads((folder / f"{name}.json").read_text())
    found = answers(folder / f"{name}.quad", folder / recorded["rows"])
    assert_still_holds(found, recorded["answers"])
