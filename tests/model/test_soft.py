"""Soft coincidences, their fused kernels, and the steering of distortions."""

import copy
import os
import subprocess
import sys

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
from htmlib.model.network import Purpose
from htmlib.model.optimisers import WARM_UP

SMALL = {"n_patterns": 10, "max_coincidences": (12, 15, 30), "epochs": 1, "random_state": 0}
GEOMETRIES = {
    "default": {},
    "ragged pools, in colour": {"levels": ((4, 2, 2), (3, 1, 3))},
    "not standardised": {"standardise": False},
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
    settings = SMALL | {"epochs": 0, "levels": ((4, 2), (3, 2)), "power": 0.3, "standardise": False}
    settings["max_coincidences"] = (40, 40, 30)  # so that no tuple comes twice
    soft = HierarchicalHTM(**settings).fit(few.images, few.labels).network_
    soft.levels[0].tint = 1.0
    tuples = copy.deepcopy(soft)
    first, *above = tuples.levels
    tuples.levels = [PatchLevel(first.nodes, first.sigma, first.contrast), *(TupleLevel(x.nodes, 0.3) for x in above)]
    assert np.allclose(messages.posterior(soft, few.images), messages.posterior(tuples, few.images), atol=1e-4)


@pytest.fixture(scope="module", params=GEOMETRIES)
def small(request, few):
    images = np.stack([few.images, few.images[::-1], few.images // 2], 3) if "colour" in request.param else few.images
    model = HierarchicalHTM(**SMALL | GEOMETRIES[request.param]).fit(images, few.labels)
    return model, frame(images, model.network_.shape)


@pytest.mark.parametrize("training", [False, True])
def test_every_plain_gradient_matches_finite_differences(small, few, rng, training):
    network, images, targets = small[0].network_.astype(np.float64), small[1][::24], np.eye(10)[few.labels[::24]]
    descents = plain.soft.descents(network, images, targets, training)
    assert {part for *_, part in descents} == {"table", "coincidences", "exponents"}
    for (depth, index, part), descent in descents.items():
        node, losses = network.levels[depth][index], []
        values = getattr(node, part)
        nudge = 1e-5 * rng.normal(size=values.shape) * values
        for sign in (-1, 1):
            setattr(node, part, values + sign * nudge)
            losses.append(-np.sum(targets * np.log(plain.soft.posterior(network, images, training))))
        setattr(node, part, values)
        assert np.sum(descent * nudge) == pytest.approx((losses[0] - losses[1]) / 2, rel=1e-3, abs=1e-12)


@pytest.mark.parametrize(("count", "purpose"), [(1, Purpose.TUNING), (7, Purpose.TUNING), (64, Purpose.TRAINING)])
def test_the_fused_kernels_equal_the_plain_network(small, few, count, purpose):
    network, settings = small[0].network_, small[0].refinement()
    images, labels = small[1][:count], few.labels[:count]
    assert np.allclose(messages.posterior(network, images), plain.soft.posterior(network, images), atol=1e-4)
    targets = (1 - settings.smoothing) * np.eye(10)[labels] + settings.smoothing / 10
    expected = plain.soft.descents(network, images, targets, purpose is Purpose.TRAINING)
    parameters = hsr.free_parameters(network, settings)
    assert len(parameters) == len(expected)
    found = hsr.descents(network, images, labels, parameters, settings, purpose)
    for parameter, ours in zip(parameters, found, strict=True):
        theirs = expected[parameter.depth, parameter.index, parameter.kind]
        assert np.abs(ours - theirs).max() <= 2e-3 * np.abs(theirs).max()


def test_a_step_of_adam_equals_the_plain_one(deep_model, few):
    network, settings = copy.deepcopy(deep_model.network_), deep_model.refinement()
    targets = np.eye(10)[few.labels[::4]]
    descents = plain.soft.descents(network, few.images[::4], targets, training=True)
    learner = hsr.Learner(network, settings, Purpose.TRAINING, map)
    before = [getattr(each.node, each.kind).copy() for each in learner.parameters]
    learner.step([lambda: hsr.Shard(few.images[::4], targets.T, np.ones(len(targets)))], 1, done=WARM_UP)
    for each, values in zip(learner.parameters, before, strict=True):
        expected = plain.soft.first_step(
            values, each.kind, descents[each.depth, 0, each.kind], each.rate, settings.decay
        )
        assert np.abs(getattr(each.node, each.kind) - expected).mean() < 0.05 * np.abs(expected - values).mean()


def test_a_student_can_step_through_the_kernels(tmp_path, few):
    model = HierarchicalHTM(**SMALL).fit(few.images, few.labels)
    model.save(tmp_path / "model.npz")
    code = "import htmlib; m = htmlib.load_model('model.npz').set_params(saccades=0, rehearse=False, iterations=1)\n"
    code += "print(m.predict_proba(m.examples_[:1]).max()); m.partial_fit(m.examples_[:1], [0])"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    assert float(printed) == pytest.approx(
        model.set_params(saccades=0).predict_proba(model.examples_[:1]).max(), abs=1e-3
    )


@pytest.mark.parametrize(
    "change", [{"optimizer": "sgd"}, {"soft": False}, {"optimizer": "sgd", "soft": False}], ids=str
)
def test_the_rates_follow_the_recipe(digits, change):
    model = HierarchicalHTM(**change, epochs=8, random_state=0).fit(digits.train.images, digits.train.labels)
    assert model.score(digits.test.images, digits.test.labels) > 0.95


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
    assert steered.distortion_ * steered.motions_.turn < 0.5 < fixed.distortion_ * fixed.motions_.turn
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
