"""Channels, from arrays to the model file, and the motions that held-out images allow."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from htmlib import HierarchicalHTM, SingleLevelHTM, load_dataset, load_model, read_image
from htmlib.imaging import Motions, distort
from htmlib.model.motions import choose_motions

QUICK = {"epochs": 2, "random_state": 0}


@pytest.fixture(scope="module")
def tinted(few):
    """The same digits in red and in green, which grey cannot part."""
    colours = np.arange(len(few)) % 2
    return few.images[..., None] * np.eye(3, dtype=np.uint8)[colours][:, None, None], colours


@pytest.fixture(scope="module")
def colour_model(tinted):
    return HierarchicalHTM(**QUICK).fit(*tinted)


def test_colour_is_read_with_its_channels_first_last_or_flat_and_survives_saving(colour_model, tinted, tmp_path):
    images, colours = tinted
    beliefs = colour_model.predict_proba(images)
    assert np.array_equal(beliefs.argmax(1), colours) and colour_model.image_shape_ == (16, 16, 3)
    colour_model.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    for form in (images, np.moveaxis(images, 3, 1), images.reshape(len(images), -1)):
        assert np.array_equal(loaded.predict_proba(form), beliefs)
    assert loaded.predict(read_image(images[1].repeat(5, 0).repeat(5, 1), like=loaded)[None]) == 1
    assert len(loaded.partial_fit(images[:3, ..., ::-1], ["blue"] * 3).classes_) == 3


@pytest.mark.parametrize("kind", [HierarchicalHTM(**QUICK), SingleLevelHTM("16_8_0_2")], ids=["deep", "flat"])
def test_grey_is_grey_in_one_channel_or_three(kind, few):
    expected = kind.fit(few.images, few.labels).transform(few.images)
    for form in (few.images[:, None], few.images[..., None], np.stack([few.images] * 3, axis=3)):
        assert np.array_equal(kind.fit(form, few.labels).transform(form), expected)


def test_each_channel_is_distorted_alike(tinted):
    both = distort(tinted[0], 1, np.random.default_rng(0), Motions(mirror=True))
    green = distort(tinted[0][..., 1], 1, np.random.default_rng(0), Motions(mirror=True))
    assert np.abs(both[..., 1].astype(int) - green).max() <= 1 < np.abs(green.astype(int) - tinted[0][..., 1]).max()


def test_photographs_stay_whole_and_in_colour_are_mirrored_and_beat_nearest_neighbour(cifar_sample):
    data = load_dataset(cifar_sample)
    train, test = data.train, data.test
    assert train.images.shape[1:] == (32, 32, 3)
    model = HierarchicalHTM(**QUICK).fit(train.images, train.labels)
    nearest = KNeighborsClassifier(1).fit(train.images.reshape(len(train), -1), train.labels)
    baseline = nearest.score(test.images.reshape(len(test), -1), test.labels)
    assert model.motions_.mirror and model.score(test.images, test.labels) > baseline + 0.2


def test_digits_may_move_in_every_way_but_not_be_mirrored(usps, rng):
    few = usps.train.per_class(10)
    assert choose_motions(few.images, few.labels, 1, rng) == Motions(mirror=False)


def test_a_class_that_is_a_place_gets_no_saccades_and_no_level_collapses(rng):
    places = np.arange(60) % 6
    images = np.zeros((60, 16, 16), np.uint8)
    images[np.arange(60), 8, 5 + places] = 255
    model = HierarchicalHTM(epochs=40, random_state=0).fit(images, places)
    assert model.score(images, places) == 1 and not model.looks_aside_ and model.motions_.move < 1
    assert [len(level[0].coincidences) for level in model.network_.levels] == [48, 96, 64]


def test_no_margin_is_cropped(few):
    images, is_signed = np.pad(few.images, [(0, 0), (8, 8), (8, 8)]), np.arange(len(few)) % 4 == 0
    images[is_signed, 15:17, :3] = 255
    model = HierarchicalHTM(epochs=10, random_state=0).fit(images[:80], is_signed[:80])
    assert model.score(images[80:], is_signed[80:]) == 1
