"""Models of a table that earlier versions wrote answer as they did then."""

import json
from pathlib import Path

import numpy as np
import pytest

import quadlearn as ql
from tests.fixtures.make_table_models import answers, new_rows
from tests.fixtures.recorded import assert_still_holds

FILES = sorted((Path(__file__).parents[1] / "fixtures").glob("format_*/tables/*.quad"))
PARTED = [file for file in FILES if file.with_suffix(".encoder").exists()]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def name_of(file):
    return f"{file.parents[1].name}/{file.stem}"


@pytest.mark.parametrize("file", FILES, ids=name_of)
def test_answers_and_certificates_survive_opening_and_saving_again(file, tmp_path):
    recorded, model = json.loads(file.with_suffix(".json").read_text()), ql.load(file)
    assert_still_holds(answers(model), recorded)
    ql.save(model, tmp_path / "again")
    assert_still_holds(answers(ql.load(tmp_path / "again")), recorded)


@pytest.mark.parametrize("file", PARTED, ids=name_of)
def test_an_encoder_and_an_estimator_that_were_saved_apart_still_fit_together(file, tmp_path):
    expected = ql.load(file).predict_proba(new_rows())
    encoder, estimator = (ql.load(file.with_suffix(part)) for part in (".encoder", ".estimator"))
    np.testing.assert_allclose(estimator.predict_proba(encoder.transform(new_rows())), expected)
    ql.save(encoder, tmp_path / "encoder")
    ql.save(estimator, tmp_path / "estimator")
    features = ql.load(tmp_path / "encoder").transform(new_rows())
    np.testing.assert_allclose(ql.load(tmp_path / "estimator").predict_proba(features), expected)
