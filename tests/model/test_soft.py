"""Soft coincidences, their fused kernels, and the steering of distortions."""

import copy

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from sklearn.svm import SVC

from htmlib import HierarchicalHTM, load_dataset, plain
from htmlib.imaging import frame
from htmlib.model import hsr, messages
from htmlib.model.contrast import by_contrast
from htmlib.model.levels import fused
from htmlib.model.levels.patches import PatchLevel
from htmlib.model.levels.products import product
from htmlib.model.levels.tuples import TupleLevel

SMALL = {"n_patterns": 10, "max_coincidences": (12, 15, 30), "epochs": 1, "random_state": 0}
GEOMETRIES = {
    "default": {},
    "separate nodes": {"levels": ((4, 4), (2, 1)), "n_shared": 0},
    "three levels, no contrast": {"levels": ((4, 2), (3, 2), (2, 1)), "n_shared": 2, "contrast": None},
}
compiled_product = numba.njit(lambda a, b, out, adding: product(a, b, out, adding))
rngs = st.integers(0, 2**32).map(np.random.default_rng)


@given(rngs, st.integers(1, 20), st.integers(1, 20), st.integers(1, 70), st.booleans(), st.booleans())
def test_products_of_any_shape_touch_nothing_else(rng, height, depth, width, adding, transposed):
    a, b, room = (rng.normal(size=n).astype(np.float32) for n in [(height, depth), (depth, width), (height + 2, width)])
    expected = room.copy()
    expected[1:-1] = a @ b + adding * room[1:-1]
    compiled_product(np.asfortranarray(a) if transposed else a, b, room[1:-1], adding)
    assert np.allclose(room, expected, atol=1e-5)


def test_the_quick_exp_and_log():
    for x in np.linspace(-30, 0, 200, dtype=np.float32):
        assert fused._exp(x) == pytest.approx(np.exp(x), rel=1e-5)
        assert fused._log(np.exp(x)) == pytest.approx(x, abs=1e-5)


def test_contrast_makes_a_faint_edge_like_a_strong_one_and_leaves_noise_weak():
    strong, faint, noise, flat = by_contrast(
        np.array([[0, 0, 255, 255], [90, 90, 150, 150], [99, 99, 101, 101], [99] * 4]), 5
    )
    assert np.linalg.norm(strong - faint) < 0.1 * np.linalg.norm(strong - flat) > 0.3 * np.linalg.norm(noise - flat)


def test_soft_coincidences_start_as_the_tuples(few):
    settings = SMALL | {"epochs": 0, "levels": ((4, 2), (3, 2)), "power": 0.3}
    soft = HierarchicalHTM(**settings).fit(few.images, few.labels).network_
    tuples = copy.deepcopy(soft)
    first, *above = tuples.levels
    tuples.levels = [PatchLevel(first.nodes, first.sigma, first.contrast), *(TupleLevel(x.nodes, 0.3) for x in above)]
    assert np.allclose(messages.posterior(soft, few.images), messages.posterior(tuples, few.images), atol=1e-4)


@pytest.fixture(scope="module", params=GEOMETRIES)
def small(request, few):
    return HierarchicalHTM(**SMALL | GEOMETRIES[request.param]).fit(few.images, few.labels)


def test_every_plain_gradient_matches_finite_differences(small, few, rng):
    network, targets = small.network_.astype(np.float64), np.eye(10)[few.labels[::24]]
    images = frame(few.images[::24], network.shape)
    descents = plain.soft.descents(network, images, targets)
    assert {part for *_, part in descents} == {"table", "coincidences", "exponents"}
    for (depth, index, part), descent in descents.items():
        node, losses = network.levels[depth][index], []
        values = getattr(node, part)
        nudge = 1e-5 * rng.normal(size=values.shape) * values
        for sign in (-1, 1):
            setattr(node, part, values + sign * nudge)
            losses.append(-np.sum(targets * np.log(plain.soft.posterior(network, images))))
        setattr(node, part, values)
        assert np.sum(descent * nudge) == pytest.approx((losses[0] - losses[1]) / 2, rel=1e-3, abs=1e-12)


@pytest.mark.parametrize("count", [1, 7, 64])
def test_the_fused_kernels_equal_the_plain_network(small, few, count):
    network, settings = small.network_, small.refinement()
    images, labels = frame(few.images[:count], network.shape), few.labels[:count]
    assert np.allclose(messages.posterior(network, images), plain.soft.posterior(network, images), atol=1e-4)
    targets = (1 - settings.smoothing) * np.eye(10)[labels] + settings.smoothing / 10
    expected = plain.soft.descents(network, images, targets)
    parameters = hsr.free_parameters(network, settings)
    assert len(parameters) == len(expected)
    for parameter, ours in zip(parameters, hsr.descents(network, images, labels, parameters, settings), strict=True):
        theirs = expected[parameter.depth, parameter.index, parameter.kind]
        assert np.abs(ours - theirs).max() <= 2e-3 * np.abs(theirs).max()


def test_a_random_start_keeps_the_sizes_and_forgets_the_rest(few):
    pretrained, scrambled = (
        HierarchicalHTM(epochs=0, start=start, random_state=0).fit(few.images, few.labels)
        for start in ("pretrained", "random")
    )
    assert pretrained.network_.size() == scrambled.network_.size()
    assert scrambled.score(few.images, few.labels) < 0.3 < pretrained.score(few.images, few.labels)


def arrows(count, rng):
    """Twelve directions, 10° apart."""
    labels, images = np.arange(count) % 12, []
    for angle in np.radians(10 * labels):
        page, middle = Image.new("L", (80, 80)), 40 + rng.uniform(-4, 4, 2)
        reach = rng.uniform(22, 30) * np.array([np.cos(angle), np.sin(angle)])
        ImageDraw.Draw(page).line([tuple(middle - reach), tuple(middle + reach)], 255, int(rng.integers(5, 9)))
        images.append(np.asarray(page.reduce(4)))
    return np.array(images), labels


def test_distortions_that_change_the_class_are_turned_down(rng):
    train, test = arrows(360, rng), arrows(360, rng)
    steered, fixed = (HierarchicalHTM(epochs=50, tolerated_errors=t, random_state=0).fit(*train) for t in (0.05, None))
    assert steered.distortion_ < 0.5 < fixed.distortion_
    assert steered.score(*test) > 0.98 and steered.predict_proba(test[0]).max(1).mean() > 0.8
    assert fixed.predict_proba(test[0]).max(1).mean() < 0.6


def test_distortions_that_help_stay(few):
    assert HierarchicalHTM(epochs=100, random_state=0).fit(few.images, few.labels).distortion_ > 0.9


def test_more_classes_than_top_coincidences(rng):
    shapes = (255 * rng.integers(0, 2, (90, 4, 4))).repeat(3, 1).repeat(3, 2)
    model = HierarchicalHTM(epochs=20, distortion=0, random_state=0).fit(np.r_[shapes, shapes], np.arange(180) % 90)
    assert model.score(shapes, np.arange(90)) > 0.95


def test_classes_that_share_every_winner_are_still_told_apart(rng):
    labels = np.arange(200) % 2
    points = rng.normal(np.c_[4 * labels, 0 * labels])
    model = HierarchicalHTM(epochs=50, max_coincidences=(30,), image_shape=(1, 2), random_state=0)
    model.set_params(distortion=0, saccades=0)
    assert model.fit(points, labels).score(points, labels) > 0.85
    assert len(np.unique(model.network_.top.coincidences, axis=0)) < len(model.network_.top.coincidences)


def test_an_image_is_read_alike_alone_and_in_company(deep_model, few):
    together = deep_model.predict_proba(few.images[:30])
    assert np.array_equal([deep_model.predict_proba(image[None])[0] for image in few.images[:30]], together)


def test_the_default_beats_an_svm_on_clothes(fashion):
    train, test = fashion.train[:2000], fashion.train[-2000:]
    svm = SVC(C=10).fit(train.images.reshape(-1, 784) / 255, train.labels)
    model = HierarchicalHTM(epochs=8, random_state=0).fit(train.images, train.labels)
    assert model.score(test.images, test.labels) > svm.score(test.images.reshape(-1, 784) / 255, test.labels)


def test_coil_20_is_split_into_even_and_odd_steps(coil_zip):
    data = load_dataset("coil20")
    assert data.train.images.shape == data.test.images.shape == (720, 32, 32) and len(data.classes) == 20
    assert np.corrcoef(data.train.images.ravel(), data.test.images.ravel())[0, 1] > 0.95


def test_a_soft_network_refuses_to_imagine(deep_model, few):
    with pytest.raises(ValueError, match="tuples"):
        messages.imagine(deep_model.network_, few.images[:1], np.ones((1, 10)), few.images[:1] > 0)
