"""One preparation, chosen from the training pictures and applied alike ever after."""

import contextlib
import copy
import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from forms import enlarged, mixed, saved, write_folder
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone
from sklearn.datasets import load_sample_images

from htmlib import HierarchicalHTM, SingleLevelHTM, load_dataset, load_model, read_image
from htmlib.cli import main
from htmlib.imaging import resize
from htmlib.preparing.preparation import preparation_of

TINY = HierarchicalHTM(epochs=1, n_patterns=6, max_coincidences=(20, 30, 40), random_state=0)
TONES = {
    "bright": lambda image: image,
    "dark": np.invert,
    "dim": lambda image: image // 3,
    "pencil": lambda image: 250 - image // 3,
    "twelve bits": lambda image: image.astype(np.uint16) * 16,
    "mask": lambda image: (image > 127).astype(np.uint8),
    "blue on ivory": lambda image: mixed(image, (20, 20, 150), (250, 250, 230)),
}
SIZES = {
    "small": lambda image, rng: image,
    "not square": lambda image, rng: image[:, 2:14],
    "one in ten differs": lambda image, rng: np.pad(image, int(rng.random() < 0.1)),
    "loose in 48": lambda image, rng: np.roll(np.pad(image, 16), rng.integers(-12, 12, 2), (0, 1)),
    "many sizes": lambda image, rng: enlarged(image, 4, rng.integers(0, 30, (2, 2))),
    "on a texture": lambda image, rng: enlarged(image, 5, 0) // 2 + rng.integers(0, 120, (80, 80), np.uint8),
}


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        main(list(map(str, arguments)))
    return [line.split("\t") for line in out.getvalue().splitlines()]


@settings(max_examples=10)
@given(
    st.sampled_from(list(TONES)),
    st.sampled_from(list(SIZES)),
    st.sampled_from(["auto", "mark", "whole"]),
    st.integers(0, 99),
)
def test_predict_on_the_test_files_equals_the_model_on_the_test_set(few, tmp_path_factory, tone, size, framing, seed):
    root, rng, some = tmp_path_factory.mktemp("own"), np.random.default_rng(seed), few[few.labels < 3]
    pictures = [TONES[tone](SIZES[size](image, rng)) for image in some.images]
    write_folder(root / "train", pictures[::2], some.labels[::2])
    paths = sorted(write_folder(root / "test", pictures[1::2], some.labels[1::2]))
    data = load_dataset(root, framing=framing)
    model = clone(TINY).fit(data.train.images, data.train.labels)
    model.save(root / "model.npz")
    for like in (model, load_model(root / "model.npz"), model.examples_, data.train.images):
        assert np.array_equal([read_image(path, like=like) for path in paths], data.test.images)
    beliefs = model.predict_proba(data.test.images)
    expected = [[str(path), str(b.argmax()), f"{b.max():.3f}"] for path, b in zip(paths, beliefs, strict=True)]
    assert printed("predict", root / "model.npz", root / "test", "--familiarity", 0) == expected


def corners(rng, count=48):
    labels, pictures = np.arange(count) % 4, np.full((count, 96, 96), 255, np.uint8)
    for picture, label in zip(pictures, labels, strict=True):
        top, left = 48 * np.array(divmod(label, 2)) + rng.integers(5, 25, 2)
        picture[top : top + 15, left + 6 : left + 9] = picture[top + 6 : top + 9, left : left + 15] = 0
    return pictures, labels


def test_marks_whose_place_is_their_class_stay_whole_and_undistorted(tmp_path, rng):
    write_folder(tmp_path, *corners(rng))
    data = load_dataset(tmp_path)
    assert data.side == 32 and data.distortion == 0 and "place or size tells its class" in data.note
    chosen = load_dataset(tmp_path, size=20, framing="mark", distortion=0.5)
    assert chosen.side == 20 and chosen.distortion == 0.5 and "cropped to its mark" in chosen.note


def test_scenes_stay_whole_and_keep_their_proportions(tmp_path, rng):
    photo, labels = load_sample_images().images[0], np.arange(30) % 3
    places = 110 * labels[:, None] + rng.integers(0, 30, (30, 2))
    write_folder(tmp_path, [photo[top : top + 90, left : left + 120] for top, left in places], labels)
    data = load_dataset(tmp_path)
    assert data.train.images.shape[1:] == (24, 32, 3) and "whole" in data.note


def test_train_takes_the_size_the_framing_the_distortion_and_the_passes(tmp_path, rng):
    write_folder(tmp_path / "data", *corners(rng, 12))
    options = "--size", 12, "--framing", "whole", "--distortion", 0.25, "--epochs", 3
    printed("train", tmp_path / "data", "--out", tmp_path / "model.npz", *options)
    model = load_model(tmp_path / "model.npz")
    assert (model.image_shape_, model.distortion, model.epochs * model.iterations) == ((12, 12), 0.25, 3)
    assert model.preparation_.framing is None


def test_coil_20_in_class_folders(coil_zip, tmp_path):
    with zipfile.ZipFile(coil_zip) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".png")):
            (folder := tmp_path / Path(name).name.split("__")[0]).mkdir(exist_ok=True)
            (folder / Path(name).name).write_bytes(archive.read(name))
    data = load_dataset(tmp_path)
    model = HierarchicalHTM(epochs=5, random_state=0).fit(data.train.images, data.train.labels)
    assert data.side == 32 and model.score(data.test.images, data.test.labels) >= 0.98


@pytest.mark.parametrize(
    "scale", [lambda x: x, np.invert, lambda x: x / 255, lambda x: 1 - x / 127.5, lambda x: x // 16]
)
def test_a_model_fitted_on_arrays_reads_pictures_of_any_size_and_tone(digits, scale):
    train, test = digits.train, digits.test.per_class(4)
    model = SingleLevelHTM("24_8_4_5", max_dist=300, sigma=900, n_groups=22).fit(scale(train.images), train.labels)
    for form in (
        np.invert,
        lambda image: 170 - image // 3,
        lambda image: ~enlarged(image),
        lambda image: np.pad(resize(image, (10, 10)).astype(np.uint8), (0, 6)),
    ):
        read = np.array([read_image(saved(form(image)), like=model) for image in test.images])
        assert model.score(read, test.labels) >= model.score(scale(test.images), test.labels) - 0.11


def test_an_8_bit_photograph_for_a_model_of_fractions(rng):
    photo, labels = load_sample_images().images[0].mean(2), np.arange(20) % 2
    crops = np.array([photo[top : top + 24, left : left + 24] for top, left in rng.integers(150, 350, (20, 2))]).round()
    model = clone(TINY).fit(crops / 255, labels)
    assert read_image(saved(crops[0].astype(np.uint8)), like=model) == pytest.approx(crops[0] / 255, abs=0.003)


def test_images_remember_their_preparation_until_they_are_changed(few, tmp_path):
    write_folder(tmp_path, few.images // 3, few.labels)
    data = load_dataset(tmp_path)
    images, known = data.train.images, preparation_of(data.train.images)
    assert known.levels == (0, 85)
    for same in (
        data.validation().train.images,
        images.reshape(-1, 256),
        pickle.loads(pickle.dumps(images)),
        copy.deepcopy(images),
    ):
        assert preparation_of(same) == known
    assert not any(preparation_of(other) for other in (255 - images, images / 255, images[:, 1:]))


def test_blank_pictures_are_named_and_left_out(few, tmp_path):
    paths = write_folder(tmp_path, [~enlarged(image, 4) for image in few.images[:40]], few.labels[:40])
    Image.new("L", (90, 90), 255).save(paths[7])
    data = load_dataset(tmp_path)
    assert len(data.train) + len(data.test) == 39 and f"blank: {paths[7].name}" in data.note


@pytest.mark.parametrize("shape", [(64, 64), (64, 5), (2, 2)])
def test_every_shape_within_the_limits_trains(shape, rng):
    images = np.zeros((200, shape[0] * shape[1]), np.uint8)
    images[np.arange(200), rng.integers(0, images.shape[1], 200)] = 255
    model = HierarchicalHTM(epochs=0, max_coincidences=(20,)).fit(images.reshape(-1, *shape), np.arange(200) % 2)
    assert model.predict(images[:3]).shape == (3,)
