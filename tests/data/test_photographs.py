"""Photographs of a mark: on a table, in shadow, on ruled paper, in pencil."""

import numpy as np
import pytest
from forms import enlarged, mixed, saved
from hypothesis import given
from hypothesis import strategies as st
from photographs import SCENES, STROKES, photograph
from scipy import ndimage

from htmlib import read_image
from htmlib.preparing.framing import Framing
from htmlib.preparing.photographs import paper


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 9), st.integers(0, 99))
def test_widening_and_closing_are_scipys(height, width, reach, seed):
    grey, size = np.random.default_rng(seed).random((height, width)), 2 * reach + 1
    assert np.array_equal(paper.widened(grey, reach), ndimage.maximum_filter(grey, size, mode="nearest"))
    expected = ndimage.grey_closing(np.pad(grey, size, "edge"), size)[size:-size, size:-size]
    assert np.array_equal(paper.closed(grey, reach), expected)


@pytest.mark.parametrize("index", range(len(SCENES)), ids=SCENES)
def test_the_mark_comes_out_of_its_scene(index):
    rng = np.random.default_rng([7, index])
    for digit in rng.choice(list(STROKES), 2, replace=False):
        picture, ink = photograph(digit, set(SCENES[index].split()), rng)
        read = read_image(saved(picture, "jpeg", quality=85))
        assert np.corrcoef(read.ravel(), Framing.of_size(16).apply(ink).ravel())[0, 1] > 0.75, digit


@pytest.mark.parametrize("scene", ["pen", "edge", "shadow", "sheet", "ruled"])
def test_scenery_alone_is_blank(scene, rng):
    with pytest.raises(ValueError, match="is blank"):
        read_image(saved(photograph(None, {scene}, rng)[0]))


def page(image):
    return mixed(enlarged(image, 6, 50), (30, 30, 60), (230, 230, 220))


def ruled(image, pitch=17):
    picture = page(image)
    picture[5::pitch] = np.minimum(picture[5::pitch], (120, 150, 200))
    return picture


def squared(image):
    picture = ruled(image)
    picture[:, 3::17] = np.minimum(picture[:, 3::17], (120, 150, 200))
    return picture


def on_a_table(image):
    return np.pad(page(image), ((30, 40), (25, 30), (0, 0)), constant_values=70)


def beside_a_table(image):
    return np.pad(page(image), ((0, 0), (0, 30), (0, 0)), constant_values=70)


@pytest.mark.parametrize("scene", [ruled, squared, on_a_table, beside_a_table])
def test_a_broad_pen_loses_at_most_three_points(usps, usps_model, scene):
    test = usps.test[:100]
    read = np.array([read_image(saved(scene(image)), like=usps_model) for image in test.images])
    assert np.sum(usps_model.predict(read) != test.labels) <= np.sum(usps_model.predict(test.images) != test.labels) + 3
