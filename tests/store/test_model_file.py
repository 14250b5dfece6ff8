import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

import quadlearn as ql
from quadlearn import load, save
from quadlearn.export.file.types import TAGS, TYPES
from tests.fixtures.make_models import fitted_models, outputs

FIXTURES = Path(__file__).parents[1] / "fixtures"
X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.where(X[:, 0] * X[:, 1] > 0, "a", "b")
OPTIONAL_SETTINGS = [
    "n_components",
    "cv",
    "scoring",
    "random_state",
    "power",
    "quantile",
    "monotonic",
    "cyclic",
    "date_order",
    "special",
    "bins",
    "ordered",
    "max_interactions",
    "rank",
    "coordinates",
]


@pytest.fixture
def path(tmp_path):
    save(ql.QuadraticClassifier().fit(X, Y), tmp_path / "m.quad")
    return tmp_path / "m.quad"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = json.loads(members["model.json"])
    change(members)
    members["model.json"] = json.dumps(members["model.json"])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_every_kind_of_model_comes_back_identical(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for name, model, rows in fitted_models():
        save(model, first)
        loaded = load(first)
        assert repr(loaded) == repr(model), name
        assert outputs(loaded, rows) == outputs(model, rows), name
        assert getattr(loaded, "certificate_", None) == getattr(model, "certificate_", None)
        save(loaded, second)
        assert second.read_bytes() == first.read_bytes(), name


def test_files_of_every_format_version_still_open():
    files = sorted(FIXTURES.glob("format_*/*.quad"))
    assert len(files) >= 13
    for file in files:
        expected, model = json.loads(file.with_suffix(".json").read_text()), load(file)
        assert type(model).__name__ == expected["class"]
        found = outputs(model, expected["rows"])
        for method, values in expected["outputs"].items():
            if np.asarray(values).dtype.kind == "f":
                np.testing.assert_allclose(found[method], values, rtol=1e-9, atol=1e-12)
            else:
                assert found[method] == values, file


def test_names_object_labels_sparse_rows_and_a_warm_start(path):
    frame = pd.DataFrame(X, columns=["<script>", "é", "c"])
    model = ql.QuadraticClassifier(warm_start=True).fit(frame, pd.Series(Y))
    save(model, path)
    loaded = load(path)
    assert loaded.feature_names_in_.tolist() == list(frame)
    assert loaded.predict(frame).dtype == model.predict(frame).dtype
    assert loaded.fit(frame, Y).objective_ == pytest.approx(model.objective_, rel=1e-4)
    rows = sparse.csr_array(X)
    save(model := ql.TableModel(ql.QuadraticClassifier()).fit(rows, Y), path)
    assert outputs(load(path), rows) == outputs(model, rows)


def test_a_certificate_is_saved_with_its_model_until_a_refit(path):
    certificate = ql.certify(ql.QuadraticClassifier(), X, Y)
    save(certificate, path)
    loaded = load(path)
    assert loaded.certificate_ == certificate
    assert loaded.certificate_.model is loaded
    certificate.model.fit(X, Y)
    with pytest.raises(ValueError, match="refitted"):
        save(certificate, path)


def test_a_splitter_is_left_out_with_a_warning(path):
    model = ql.QuadraticClassifierCV(cv=KFold(2), alphas=2, whitenings=(0,)).fit(X, Y)
    with pytest.warns(UserWarning, match="model.cv"):
        save(model, path)
    assert outputs(load(path), X) == outputs(model, X)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(TypeError, match="LogisticRegression"):
        save(ql.TableModel(LogisticRegression()).fit(X, Y), path)
    with pytest.raises(NotFittedError):
        save(clone(load(path)), path)
    assert path.read_bytes() == before


def test_a_damaged_file_is_refused_or_unchanged_in_effect(path):
    content, expected = path.read_bytes(), outputs(load(path), X)
    for size in range(0, len(content), 97):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"m\.quad is"):
            load(path)
    refused = 0
    for position in range(0, len(content), 13):
        path.write_bytes(
            content[:position] + bytes([content[position] ^ 0x55]) + content[position + 1 :]
        )
        try:
            found = outputs(load(path), X)
        except ValueError:
            refused += 1
        else:
            assert found == expected
    assert refused > len(content) / 20


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def model_of(members):
    return members["model.json"]["model"]


def directions(members):
    spectral = model_of(members)["state"]["_model"]["fields"]["low_rank"]["fields"]["spectral"]
    return f"arrays/{spectral['fields']['vectors']['index']}.npy"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["model.json"].update(version=4), "format version 4, from a newer"),
        (lambda m: m["model.json"].update(format="other"), "not a quadlearn model"),
        (lambda m: model_of(m).update(type="collections.Counter"), "does not know"),
        (lambda m: model_of(m)["state"].update(predict=1), "not a fitted attribute"),
        (lambda m: model_of(m).update(state={}), "no fitted model"),
        (lambda m: m.pop(directions(m)), "damaged"),
        (lambda m: m.update({directions(m): npy(np.array([{}]))}), "pickled"),
        (lambda m: m.update({directions(m): npy(np.zeros((1, 1)))}), "shape is wrong"),
        (lambda m: m.update({directions(m): npy(np.zeros(10**5))[:200]}), "truncated"),
        (lambda m: m.update(padding=bytes(2**26)), "times its size"),
    ],
)
def test_refusals_name_the_file_and_the_cause(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=rf"m\.quad .*{message}"):
        load(path)


def entries(tree):
    """Each section of fields, fitted attributes or settings, with each of its names."""
    if isinstance(tree, dict):
        for section in ("fields", "state", "params"):
            yield from ((tree[section], name, section) for name in list(tree.get(section, ())))
    for child in tree.values() if isinstance(tree, dict) else tree if type(tree) is list else ():
        yield from entries(child)


@pytest.mark.parametrize(
    "name",
    [
        *(
            f"1/{n}"
            for n in ("command_line/mixed", "command_line/libsvm", "boosting", "matrix", "whitener")
        ),
        "2/curved",
    ],
)
def test_any_missing_or_ill_typed_field_is_refused_at_load(path, name):
    original = (FIXTURES / f"format_{name}.quad").read_bytes()
    with zipfile.ZipFile(io.BytesIO(original)) as archive:
        fields = list(entries(json.loads(archive.read("model.json"))))
    optional = {
        "slopes",
        "curves",
        "feature_names_in_",
        "refit_alpha_",
        "cv",
        "scoring",
        "random_state",
    }
    assert len(fields) > 10
    for place, (_, key, section) in enumerate(fields):
        changes = [] if key in optional else [dict.pop]
        if section != "params":
            changes.append(lambda held, key: held.update({key: [held[key]]}))
        for change in changes:
            path.write_bytes(original)
            rewrite(path, lambda m, f=change, k=place: f(*list(entries(m["model.json"]))[k][:2]))
            with pytest.raises(ValueError, match=rf"damaged.* {key}\b"):
                load(path)


def test_a_fit_sets_no_attribute_that_the_format_does_not_declare():
    for name, model, _ in fitted_models():
        saved = TYPES[TAGS[type(model)]]
        held = vars(model).keys() - model.get_params() - {"certificate_", "_sample", "_problem"}
        assert saved.fields.keys() <= held <= {*saved.fields, *saved.optional}, name
        assert {*saved.params.split(), *OPTIONAL_SETTINGS} >= set(model.get_params(deep=False))


def test_attributes_that_a_user_added_and_the_output_setting_are_kept(path):
    model = load(path).set_output(transform="pandas")
    model.trained_on_ = "March"
    save(model, path)
    assert load(path).trained_on_ == "March"
    assert isinstance(load(path).transform(X), pd.DataFrame)


def test_odd_estimators_that_format_1_held_still_open(path):
    whitener = ql.Whitener()
    with pytest.raises(ValueError, match="sparse"):
        whitener.fit(sparse.csr_array(X))
    model = ql.QuadraticClassifier(preprocess=whitener).fit(X, Y).set_params(loss="other")
    model.feature_names_in_ = list("abc")
    save(model, path)
    assert load(path).score(pd.DataFrame(X, columns=list("abc")), Y) > 0.9


def test_another_zip_is_not_a_model(tmp_path):
    np.savez(tmp_path / "a.npz", X=X)
    with pytest.raises(ValueError, match="not a quadlearn model"):
        load(tmp_path / "a.npz")
