"""Models that `quadlearn fit` wrote in earlier versions give the answers that they gave then."""

import json
from pathlib import Path

import pytest

from tests.fixtures.make_command_models import FITS, answers
from tests.fixtures.recorded import assert_still_holds

FORMATS = sorted((Path(__file__).parents[1] / "fixtures").glob("format_*"))


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("version", FORMATS, ids=lambda path: path.name)
def test_commands_answer_as_they_did(version, name):
    folder = version / "command_line"
    recorded = json.loads((folder / f"{name}.json").read_text())
    found = answers(folder / f"{name}.quad", folder / recorded["rows"])
    assert_still_holds(found, recorded["answers"])
