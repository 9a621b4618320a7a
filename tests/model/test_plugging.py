"""Stages that a researcher replaces, switches off or edits."""

import ast
import re
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import htmlib
from htmlib import HierarchicalHTM, SingleLevelHTM, load_model, plain
from htmlib.model.movies import make_movie

FLAT = SingleLevelHTM("24_8_4_5", max_dist=300, sigma=900, n_groups=6)
DEEP = HierarchicalHTM(epochs=0, n_patterns=10, max_coincidences=(30, 40, 50), random_state=0)
both = pytest.mark.parametrize("model", [FLAT, DEEP], ids=["single", "hierarchy"])


def fit(model, split, **changes):
    return clone(model).set_params(**changes).fit(split.images, split.labels)


def in_threes(transitions):
    assert issparse(transitions) and (transitions != transitions.T).nnz == 0
    return 10 * (np.arange(transitions.shape[0]) % 3)


def rolling(image, rng):
    return [np.roll(image, step, axis=rng.integers(2)) for step in range(-2, 3)]


@both
def test_a_grouping_rule_makes_every_nodes_groups_and_the_model_saves(model, few, tmp_path):
    model = fit(model, few, grouping=lambda transitions: in_threes(transitions))
    assert max(node.n_groups for level in model.network_.levels[:-1] for node in level) == 3
    model.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert np.array_equal(loaded.transform(few.images), model.transform(few.images))
    loaded.save(tmp_path / "again.npz")
    with pytest.raises(ValueError, match="holds no code"):
        load_model(tmp_path / "again.npz").fit(few.images, few.labels)


@both
def test_each_named_rule_gives_other_groups(model, few):
    found = [fit(model, few, grouping=name).transform(few.images[:2]) for name in ("nupic", "maxstab", "george")]
    assert len({beliefs.tobytes() for beliefs in found}) == 3


@both
@pytest.mark.parametrize(
    ("rule", "cause"),
    [(lambda t: [0, 1], "one group for each"), (lambda t: np.full(t.shape[0], -1), "from 0 up"), ("typo", "grouping")],
)
def test_a_faulty_rule_is_explained(model, few, rule, cause):
    with pytest.raises(ValueError, match=cause):
        fit(model, few, grouping=rule)


def test_an_ordering_function_sees_the_labels_and_makes_the_movie(few):
    def greedy(images, labels):
        assert set(labels) == set("abcdefghij")
        return make_movie(images, labels).sources

    named = type(few)(few.images, np.array(list("abcdefghij"))[few.labels])
    backwards = fit(FLAT, named, ordering=lambda *both: greedy(*both)[::-1]).class_scores(few.images)
    scores = fit(FLAT, named, ordering=greedy).class_scores(few.images)
    assert np.array_equal(scores, fit(FLAT, named).class_scores(few.images)) and not np.array_equal(scores, backwards)
    for order, cause in [([0.5], "indices"), ([len(few)], "indices"), ([0, 1], "left out")]:
        with pytest.raises(ValueError, match=cause):
            fit(FLAT, few, ordering=lambda images, labels, order=order: order)


@pytest.mark.parametrize("n_shared", [0, 1])
def test_a_movie_function_teaches_every_level(few, n_shared):
    assert fit(DEEP, few, movie=rolling, n_shared=n_shared, epochs=10).score(few.images, few.labels) > 0.8
    blank = fit(DEEP, few, movie=lambda image, rng: 0 * image[None], n_shared=n_shared, soft=False)
    assert {len(node.coincidences) for level in blank.network_.levels[:-1] for node in level} == {1}
    with pytest.raises(ValueError, match="frames, height, width"):
        fit(DEEP, few, movie=lambda image, rng: image)


def test_the_walk_and_the_zigzag_teach_different_things(few):
    zigzag, walk = (fit(DEEP, few, movie=name).network_.levels[1][0].coincidences for name in ("zigzag", "walk"))
    assert not np.array_equal(zigzag, walk)


def test_fuzzy_groups_share_coincidences_and_crisp_ones_do_not(few):
    crisp, fuzzy = (fit(DEEP, few, fuzzy=fuzzy).network_.levels[0][0] for fuzzy in (False, True))
    assert crisp.n_links == len(crisp.coincidences) < fuzzy.n_links / 1.5


def test_random_groups_are_the_temporal_ones_dealt_anew(few):
    temporal, dealt = (
        fit(DEEP, few, grouping=name).network_.levels[0][0].dense_table() for name in ("maxstab", "random")
    )
    assert np.allclose(np.sort(temporal, axis=0), np.sort(dealt, axis=0))
    assert np.mean(temporal.argmax(1) == dealt.argmax(1)) < 0.4


@pytest.mark.parametrize("model", [FLAT, clone(DEEP).set_params(soft=False)], ids=["single", "hierarchy"])
def test_an_edited_network_forgets_what_it_derived(model, few, tmp_path):
    scores = attrgetter("class_scores" if model is FLAT else "predict_proba")
    model = fit(model, few)
    for node in (model.network_.levels[0][len(model.network_.levels[0]) // 2], model.network_.top):
        before = scores(model)(few.images)
        node.coincidences[:] = np.roll(node.coincidences, 1, axis=0)
        model.save(tmp_path / "model.npz")
        assert np.array_equal(scores(model)(few.images), scores(load_model(tmp_path / "model.npz"))(few.images))
        assert not np.array_equal(scores(model)(few.images), before)


@both
def test_beliefs_are_features_in_a_pipeline(model, few, digits):
    pipeline = make_pipeline(clone(model), StandardScaler(), LogisticRegression(max_iter=500))
    assert pipeline.fit(few.images, few.labels).score(digits.test.images, digits.test.labels) > 0.8
    features = pipeline[0].set_output(transform="pandas").transform(few.images)
    assert features.shape[1] == len(pipeline[0].get_feature_names_out()) and features.min().min() >= 0
    assert features.max().max() <= 1


def test_a_hierarchys_beliefs_sum_to_one_at_each_position(deep_model, few):
    node = deep_model.network_.levels[-2][0]
    assert np.allclose(deep_model.transform(few.images)[:, : node.n_groups].sum(1), 1)


def test_class_weights_favour_a_class_and_survive_saving(few, rng, tmp_path):
    noisy = type(few)(few.images, rng.integers(0, 2, len(few)))
    for favoured in (0, 1):
        model = fit(DEEP, noisy, epochs=2, class_weight={favoured: 50})
        assert np.mean(model.predict(few.images) == favoured) > 0.8
    model.save(tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz").partial_fit(few.images[:1], [0]).class_weight == {1: 50}
    assert fit(DEEP, few[:40], class_weight="balanced").network_.priors == pytest.approx(1 / len(set(few.labels[:40])))
    with pytest.raises(ValueError, match="not among the classes"):
        fit(DEEP, few, class_weight={"one": 2})


def test_every_kernel_names_a_plain_twin_that_exists():
    sources = [path.read_text() for path in Path(htmlib.__file__).parent.rglob("*.py")]
    functions = [node for source in sources for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    kernels = [f for f in functions if any(ast.unparse(mark).startswith("kernel") for mark in f.decorator_list)]
    assert len(kernels) > 20
    assert [f.name for f in kernels if "Plain twin: `" not in (ast.get_docstring(f) or "")] == []
    for name in re.findall(r"`plain\.(\w+\.[\w.]+)`", "".join(sources)):
        assert callable(attrgetter(name)(plain))
