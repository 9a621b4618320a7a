"""Strangers, lines of writing, objects in a scene, and the evidence behind an answer."""

import copy
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from htmlib import HierarchicalHTM, find, load_dataset, load_model, plain
from htmlib.cli import main
from htmlib.finding.scenes import as_text
from htmlib.finding.writing import best_path
from htmlib.imaging import frame
from htmlib.model.explaining import pixel_slopes
from htmlib.model.hierarchy.strangers import blots
from htmlib.preparing import cutting
from htmlib.preparing.framing import Framing
from htmlib.study.papers import scenes

rngs = st.integers(0, 2**32).map(np.random.default_rng)


@given(rngs)
def test_the_cutting_kernels_equal_their_plain_twins(rng):
    strip = rng.random((4, 7), np.float32)
    seams, costs = cutting._seams_from_the_top(strip, 0.1)
    assert np.allclose(costs, plain.finding.seams_from_the_top(strip, 0.1))
    assert np.allclose(costs, strip[np.arange(4), seams].sum(1) + 0.1 * np.count_nonzero(np.diff(seams), axis=1))
    lefts, rights, view = rng.integers(0, 3, (1, 4)), rng.integers(4, 8, (1, 4)), rng.uniform(0.5, 3, (1, 3))
    piece = plain.finding.between(strip, lefts[0], rights[0])
    assert np.allclose(cutting._measure(strip, lefts, rights, 0.1), plain.finding.measure(piece, 0.1), atol=1e-4)
    framed = cutting._frame(strip, lefts, rights, view, (5, 6))
    assert np.allclose(framed, plain.finding.frame(piece, *view[0], (5, 6)), atol=1e-4)


@given(rngs)
def test_no_path_gains_more_than_the_best(rng):
    spans = np.array(list(combinations(range(6), 2)))
    gains, skipping = -rng.exponential(2, len(spans)), -rng.exponential(1, 5)
    steps = {tuple(span): max(gain, skipping[slice(*span)].sum()) for span, gain in zip(spans, gains, strict=True)}
    ways = [(0, *inner, 5) for count in range(5) for inner in combinations(range(1, 5), count)]
    found = skipping.sum() + sum(gains[k] - skipping[slice(*spans[k])].sum() for k in best_path(spans, gains, skipping))
    assert found == pytest.approx(max(sum(steps[step] for step in pairwise(way)) for way in ways))


@pytest.fixture(scope="module")
def reader(mnist):
    some = mnist.train[:6000]
    model = HierarchicalHTM(epochs=2, random_state=0).fit(some.images, some.labels)
    model.sentinel()
    return model


@pytest.fixture(scope="module")
def clear(reader, mnist):
    """Test digits that the model is sure of."""
    test = mnist.test[:1000]
    return test[(reader.familiarity(test.images) > 0.5) & (reader.predict(test.images) == test.labels)]


def test_familiarity_refuses_its_share_of_digits_and_most_strangers(reader, mnist, fashion, rng, tmp_path):
    known = reader.familiarity(mnist.test.images[:3000])
    assert (
        0.002 < np.mean(known < 0.01) < 0.03
        and 0.4 < np.mean(known < 0.5) < 0.7
        and 0 <= known.min() < known.max() <= 1
    )
    for strangers in (fashion.test.images[:300], rng.integers(256, size=(99, 28, 28)), 255 - mnist.test.images[:99]):
        assert np.mean(reader.familiarity(strangers) < 0.01) > 0.9
    reader.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert loaded.sentinel_ and np.array_equal(loaded.familiarity(mnist.test.images[:3000]), known)


def test_the_blot_of_a_ring_has_no_hole(rng):
    from_the_middle = np.hypot(*np.indices((28, 28)) - 14)
    ring = (abs(from_the_middle - 9) < 1).astype(np.float32)
    made = blots(ring[None], Framing.of_size(28), 50, rng)
    assert made.shape == (50, 28, 28)
    assert (made[:, 12:17, 12:17] > 0).all()


def test_a_stranger_that_is_taught_becomes_familiar(few, rng):
    boxes = np.full((24, 16, 16), 255, np.uint8)
    for box, wall in zip(boxes, rng.integers(2, 4, (24, 4)), strict=True):
        box[wall[0] : -wall[1], wall[2] : -wall[3]] = 0
    model = HierarchicalHTM(epochs=10, random_state=0).fit(few.images, few.labels)
    before = np.median(model.familiarity(boxes[12:]))
    assert before < 0.05 < np.median(model.partial_fit(boxes[:12], ["box"] * 12).familiarity(boxes[12:]))


@pytest.mark.parametrize(("gaps", "least"), [((2, 7), 0.9), ((-2, 0), 0.6)])
def test_lines_are_read_and_far_better_than_mark_by_mark_when_digits_touch(reader, clear, rng, gaps, least):
    lines = list(scenes.lines(clear, gaps, 40, rng))
    assert np.mean([as_text(find(line, reader)) == [text] for line, text in lines]) >= least
    assert gaps[0] > 0 or np.mean([scenes.marks_read_alone(line, reader) == text for line, text in lines]) < 0.3


def page_of(digits, scene):
    """Two lines of five, with a point and a dash, as a large photograph."""
    ink = np.zeros((150, 240), np.float32)
    for number, digit in enumerate(digits):
        top, left = 35 + 45 * (number // 5), 45 + 28 * (number % 5)
        ink[top : top + 28, left : left + 28] = digit / 255
    ink[57:59, 100:102] = ink[49:51, 188:200] = 1
    ink = np.asarray(Image.fromarray(ink).resize((2400, 1500), Image.Resampling.BICUBIC)).clip(0, 1)
    rows, columns = np.ogrid[:1500, :2400]
    paper = np.linspace(170, 235, 2400) * np.ones((1500, 1))
    if scene == "ruled":
        paper *= 1 - 0.3 * ((rows - 0.02 * columns) % 150 < 5)
    if scene == "table":
        is_sheet = (abs(rows - 750) < 600) & (abs(columns - 1200) < 950)
        paper = np.where(is_sheet, paper, 90 + 25 * np.sin(rows / 11 + 3 * np.sin(columns / 300)))
    page = (paper * (1 - 0.7 * ink) + np.random.default_rng(0).normal(0, 3, ink.shape)).astype(np.uint8)
    return 255 - page if scene == "chalk" else page


@pytest.mark.parametrize("scene", ["plain", "ruled", "table", "chalk"])
def test_a_photograph_is_read_in_order_with_boxes_in_its_own_pixels(reader, clear, scene):
    found = find(page_of(clear.images[:10], scene), reader)
    assert [each.label for each in found] == clear.labels[:10].tolist()
    assert [each.line for each in found] == [0] * 5 + [1] * 5
    for number, (left, top, right, bottom) in enumerate(each.box for each in found):
        assert left < 590 + 280 * (number % 5) < right and top < 490 + 450 * (number // 5) < bottom < top + 260


def test_nothing_is_found_in_a_blank_picture_and_too_many_marks_are_refused(reader, flat_model):
    assert find(np.full((80, 200), 200, np.uint8), reader) == find(np.eye(1), reader) == []
    with pytest.raises(ValueError, match="separate marks, above the limit"):
        find(np.pad(np.tile(np.pad(np.full((2, 2), 255, np.uint8), 2), (80, 80)), 9), reader)
    with pytest.raises(ValueError, match="needs a HierarchicalHTM"):
        find(np.eye(9), flat_model)


def test_scattered_digits_and_objects_are_found(reader, mnist, coil_zip, rng):
    assert scenes.f1(reader, mnist.test, rng, count=12) > 0.8
    data = load_dataset("coil20")
    train, test = data.train[data.train.labels < 8], data.test[data.test.labels < 8]
    assert scenes.f1(HierarchicalHTM(epochs=10, random_state=0).fit(train.images, train.labels), test, rng, 12) > 0.75


def test_the_commands_read_a_number_and_give_no_digit_for_it(reader, clear, tmp_path, capsys):
    reader.save(model := tmp_path / "model.npz")
    Image.fromarray(scenes.line_of(clear.images[:5], [3] * 5)).save(picture := tmp_path / "zip.png")

    def said(*words):
        main(list(map(str, words)))
        return capsys.readouterr()

    for _ in range(2):
        assert said("read", model, picture, "--boxes", tmp_path).out == "".join(map(str, clear.labels[:5])) + "\n"
    assert len(list(tmp_path.glob("zip.png*.boxes.png"))) == 2
    refused = said("predict", model, picture)
    assert refused.out.split("\t")[1] == "?" and "htmlib read" in refused.err
    assert said("predict", model, picture, "--familiarity", 0).out.split("\t")[1].isdigit()


def test_the_slopes_at_the_pixels_match_finite_differences(deep_model, few, rng):
    network = copy.deepcopy(deep_model.network_)
    images, wanted, against = frame(few.images[:4], network.shape), np.arange(4), np.arange(4) + 5
    nudge = 1e-4 * rng.normal(size=images.shape)

    def log_odds(images):
        logs = np.log(plain.soft.posterior(network, images))
        return logs[range(4), wanted] - logs[range(4), against]

    found = np.sum(pixel_slopes(network, images, wanted, against) * nudge, axis=(1, 2))
    assert found == pytest.approx((log_odds(images + nudge) - log_odds(images - nudge)) / 2, rel=0.02, abs=1e-8)


def test_the_ink_that_explains_an_answer_is_the_ink_that_changes_it(reader, mnist, rng):
    explained, random = scenes.answers_changed(reader, mnist.test.images[:400], rng).values()
    assert explained > max(3 * random, 0.05)
    image = mnist.test.images[:1]
    assert np.allclose(reader.explain(image, 7, against=1), -reader.explain(image, "1", against=7))
    with pytest.raises(ValueError, match="no class 'cat'"):
        reader.explain(image, "cat")


def test_plain_tuples_explain_themselves_too(few):
    model = HierarchicalHTM.preset("tuples", epochs=2, n_patterns=20, random_state=0).fit(few.images, few.labels)
    evidence = model.explain(few.images[:20])
    assert evidence.shape == (20, 16, 16) and np.mean(evidence.sum((1, 2)) > 0) > 0.6
