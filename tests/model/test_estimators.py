"""What both estimators owe their users: scikit-learn's contract, sound input checks and lasting files."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from htmlib import HierarchicalHTM, SingleLevelHTM, UnsupervisedHTM, load_model
from htmlib.data import sdigit
from htmlib.model.geometry import Architecture

FIXTURES = Path(__file__).parent / "fixtures"
QUICK = {
    "single": SingleLevelHTM(max_dist=400, sigma=1000),
    "hierarchical": HierarchicalHTM(epochs=4, n_patterns=20, max_coincidences=(40, 60, 100), random_state=0),
}


@pytest.fixture(params=QUICK)
def model(request):
    return clone(QUICK[request.param])


@pytest.fixture(params=["flat_model", "deep_model"])
def fitted(request):
    return request.getfixturevalue(request.param)


@parametrize_with_checks(  # the checks' rows of a few features are read as images one pixel high
    [
        SingleLevelHTM(image_shape=(1, -1)),
        UnsupervisedHTM(3, image_shape=(1, -1), epochs=200, random_state=0),
        HierarchicalHTM(
            image_shape=(1, -1),
            epochs=25,
            n_patterns=20,
            max_coincidences=(30,),
            distortion=0,
            saccades=0,
            random_state=0,
        ),
    ],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_a_grid_search_and_a_pickle(model, few):
    words = np.array(list("abcdefghij"))[few.labels]
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), model)
    grid = {f"{pipeline.steps[1][0]}__sigma": [120, 900]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(few.images.astype(float), words)
    assert search.best_score_ > 0.4
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(few.images), search.predict(few.images))


def test_pixel_scale_and_flattening_change_nothing(model, few):
    expected = clone(model).fit(few.images, few.labels).predict(few.images)
    rows = few.images.reshape(len(few), -1) / 127.5 - 1
    assert np.array_equal(model.fit(rows, few.labels).predict(rows), expected)


def test_one_image_a_class_and_images_that_are_not_square(model, digits):
    one = digits.train.per_class(1)
    images = one.images[:, :, 2:13]
    model.set_params(**{"epochs": 30} if isinstance(model, HierarchicalHTM) else {})
    assert model.fit(images, one.labels).score(images, one.labels) >= 0.9


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X, y: (np.where(X == 0, np.nan, X), y), "NaN"),
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: (X, 0 * y), "one class"),
        (lambda X, y: (0 * X + 7, y), "constant"),
        (lambda X, y: (X, y[1:]), "inconsistent"),
        (lambda X, y: (X.reshape(len(X), -1)[:, 1:], y), "not square"),
        (lambda X, y: (np.stack([X] * 2, 3), y), "1 or 3 channels"),
        (lambda X, y: (np.tile(X, (1, 5, 5)), y), "exceed 64"),
    ],
)
def test_bad_training_data_is_explained(model, few, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(*spoil(few.images, few.labels))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X: X / 255, "sliver"),
        (lambda X: X / 127.5 - 1, "sliver"),
        (lambda X: X * 257.0, "far outside"),
        (lambda X: X[:, 1:], "fitted on 16×16"),
        (lambda X: X.reshape(-1, 8, 32), "fitted on 16×16"),
        (lambda X: X[0], r"image\[None\]"),
        (lambda X: X[:0], "0 sample"),
        (lambda X: X * np.nan, "NaN"),
    ],
)
def test_bad_images_at_predict_are_explained(fitted, few, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        fitted.predict(spoil(few.images))


@pytest.mark.parametrize("fade", [lambda image: image // 64, lambda image: image / 255, lambda image: image * 300.0])
def test_an_images_fate_does_not_depend_on_its_batch(fitted, few, fade):
    def fate(images):
        try:
            return fitted.predict(np.array(images))[0]
        except ValueError as error:
            return str(error)

    assert fate([fade(few.images[0])]) == fate([fade(few.images[0]), *few.images[1:]])


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
def test_after_a_scaler_that_blows_up_rare_pixels(mnist, scaler):
    train, test = mnist.train[:600], mnist.test[:1000]
    pipeline = make_pipeline(scaler, HierarchicalHTM(epochs=4, n_patterns=20, random_state=0))
    pipeline.fit(train.images.reshape(-1, 784), train.labels)
    assert pipeline.score(test.images.reshape(-1, 784), test.labels) > 0.85


class Contrary(SingleLevelHTM):
    def __init__(self, offset=1):
        super().__init__(Architecture.parse("16_8_0_2"), max_dist=400, sigma=1000)
        self.offset = offset

    def predict(self, X):
        return super().predict(X) + self.offset


def test_a_subclass_with_an_architecture_survives_saving(few, tmp_path, monkeypatch):
    model = Contrary(5).fit(few.images, few.labels)
    model.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert type(loaded) is Contrary and loaded.architecture == model.architecture
    assert np.array_equal(loaded.predict(few.images), model.predict(few.images))
    monkeypatch.setattr(Contrary, "__module__", "elsewhere")
    with pytest.warns(UserWarning, match="Contrary, which is not defined here"):
        assert np.array_equal(load_model(tmp_path / "model.npz").predict(few.images) + 5, model.predict(few.images))


def test_a_failed_fit_leaves_the_fitted_model_as_it_was(model, few):
    expected = model.fit(few.images, few.labels).predict(few.images)
    with pytest.raises(ValueError, match="constant"):
        model.fit(np.zeros((4, 8, 8)), ["a", "b", "a", "b"])
    assert np.array_equal(model.predict(few.images), expected)


def test_a_saved_model_is_whole_and_has_no_pickle(model, few, tmp_path):
    table = pd.DataFrame(few.images.reshape(len(few), -1)).add_prefix("pixel")
    model.fit(table, pd.Series(few.labels).map("digit {} é".format)).save(tmp_path / "model")
    with np.load(tmp_path / "model", allow_pickle=False) as arrays:
        assert all(arrays[name].dtype != object for name in arrays)
    loaded = load_model(tmp_path / "model")
    assert loaded.get_params() == model.get_params() and vars(loaded).keys() == vars(model).keys()
    assert np.array_equal(loaded.predict(table), model.predict(table))


def test_bad_model_files_are_explained(flat_model, tmp_path):
    path = tmp_path / "model.npz"
    flat_model.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for content in (whole[:-100], whole[:5000] + bytes(200) + whole[5200:], b"", b"hello"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="model.npz is not a whole model file"):
            load_model(path)
    np.savez(path, x_train=np.zeros(3))
    with pytest.raises(ValueError, match="not an htmlib model"):
        load_model(path)
    np.savez(path, **arrays | {"header": json.dumps(json.loads(str(arrays["header"])) | {"version": 4})})
    with pytest.raises(ValueError, match="newer"):
        load_model(path)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_broken_save_leaves_the_old_file(flat_model, tmp_path, monkeypatch, fault):
    path = tmp_path / "model.npz"
    path.write_bytes(b"earlier work")

    def fail(*_):
        raise fault

    monkeypatch.setattr(zipfile.ZipFile, "_write_end_record", fail)
    with pytest.raises(type(fault), match="Cannot write .*model.npz: No space" if fault.args else None):
        flat_model.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"earlier work"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.npz")), ids=lambda path: path.stem)
def test_files_of_every_format_open_and_predict_as_when_saved(path):
    model, test = load_model(path), sdigit.moved_set(62)
    assert "".join(map(str, model.predict(test.images))) == path.with_suffix(".txt").read_text().strip()


def test_the_keys_of_a_file_are_those_of_its_format(tmp_path):
    """If this fails, the format has changed: raise its version, and add a migration and a fixture."""

    def keys(path):
        with np.load(path) as arrays:
            header = json.loads(str(arrays["header"]))
            return sorted(arrays), header["version"], sorted(header), header["network"], header["learned"]

    load_model(latest := FIXTURES / "sdigit-hierarchical-3.npz").save(tmp_path / "again.npz")
    assert keys(tmp_path / "again.npz") == keys(latest)
