import numpy as np
import pytest

import htmlib
from htmlib import SingleLevelHTM, plain
from htmlib.model.merging import cut, merge_order, safe_count
from htmlib.model.transitions import count_transitions
from htmlib.study.papers.single import BEST


@pytest.mark.parametrize("pooling", ["max", "sum"])
@pytest.mark.parametrize("top_score", ["dot", "product"])
def test_scores_equal_the_plain_network(digits, pooling, top_score):
    train, test = digits.train.per_class(4), digits.test.images[:6]
    model = SingleLevelHTM("20_8_2_3", max_dist=330, sigma=700, transition_memory=3, n_groups=4, pixel_range=(0, 255))
    model.set_params(pooling=pooling, top_score=top_score).fit(train.images, train.labels)
    settings = {"max_dist": 330, "sigma": 700, "memory": 3, "n_groups": 4, "pooling": pooling}
    network = plain.single.Network(train.images, train.labels, "20_8_2_3", **settings)
    expected = [network.scores(image, top_score) for image in test]
    assert np.allclose(model.decision_function(test), expected, rtol=1e-5)


def test_a_tie_goes_to_the_class_that_saw_the_tuple_more_often():
    images = np.repeat(np.array([np.eye(4), np.ones((4, 4))]), [3, 1], axis=0)
    for labels in (["a", "b", "b", "a"], ["b", "a", "a", "b"]):
        model = SingleLevelHTM("4_2_0_2", max_dist=1, sigma=100).fit(images, labels)
        assert model.predict(images[:1]) == labels[1]


def test_scores_do_not_depend_on_the_batch(digits, flat_model):
    together = flat_model.decision_function(digits.test.images[:150])
    assert np.array_equal(together[140:141], flat_model.decision_function(digits.test.images[140:141]))


@pytest.mark.parametrize(
    ("architecture", "cause"), [("28_8_6", "retina_patch"), ("28_8_6_10", "does not tile"), ("8_4_0_2", "do not fit")]
)
def test_a_bad_architecture_is_explained(few, architecture, cause):
    with pytest.raises(ValueError, match=cause):
        SingleLevelHTM(architecture).fit(few.images, few.labels)


def test_the_papers_best_network(usps, tmp_path):
    train, test = usps.train.without_defects(), usps.test
    one, two = (SingleLevelHTM(**BEST, n_jobs=n).fit(train.images, train.labels) for n in (1, 2))
    scores = one.decision_function(test.images)
    assert np.mean(scores.argmax(1) == test.labels) == pytest.approx(0.9636, abs=0.0015)
    assert np.array_equal(scores, two.decision_function(test.images))
    two.save(tmp_path / "best.npz")
    assert np.array_equal(scores, htmlib.load_model(tmp_path / "best.npz").decision_function(test.images))


def test_estimated_scales_match_table_2(usps):
    train = usps.train.without_defects()
    model = SingleLevelHTM("24_8_0_3").fit(train.images, train.labels)
    assert (model.max_dist_, model.sigma_) == pytest.approx((370.52, 1275.40), rel=0.02)


@pytest.mark.parametrize("fewest", [1, 5, 40])
def test_the_safe_count_is_the_last_before_a_group_holds_a_third(rng, fewest):
    merges = merge_order(count_transitions(rng.integers(0, 90, 400), 90, 3))
    safe = [count for count in range(fewest, 91) if np.bincount(cut(merges, count)).max() <= 30]
    assert safe_count(merges, fewest) == min(safe)


@pytest.mark.parametrize(("architecture", "max_dist", "memory"), [("28_8_6_11", 310, 1), ("16_4_0_4", 100, 64)])
def test_the_default_groups_serve_where_the_papers_count_fails(usps, architecture, max_dist, memory):
    train, held = usps.train.divide(0.2)
    model = SingleLevelHTM(architecture, max_dist=max_dist, sigma=4 * max_dist, transition_memory=memory)
    chosen = model.fit(train.images, train.labels).score(held.images, held.labels)
    fixed = model.set_params(n_groups=11).fit(train.images, train.labels).score(held.images, held.labels)
    assert chosen > 0.95 and 1 - chosen < 0.75 * (1 - fixed)
