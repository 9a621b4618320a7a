import copy

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.special import softmax
from sklearn.svm import SVC

import htmlib
from htmlib import HierarchicalHTM, load_model, plain
from htmlib.data import sdigit
from htmlib.model import hsr, messages, optimisers
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.model.network import Node, Parameter

SMALL = PRESETS["tuples"] | {
    "n_patterns": 10,
    "max_coincidences": (12, 15, 20),
    "epochs": 0,
    "sigma": 300,
    "random_state": 0,
}
GEOMETRIES = {
    "shared": {"levels": ((4, 4), (2, 2)), "power": 1},
    "separate": {"levels": ((4, 4), (2, 2)), "n_shared": 0},
    "overlapped": {"levels": ((4, 2), (3, 2))},
    "overlapped and shared twice": {"levels": ((4, 2), (3, 2)), "n_shared": 2},
    "five levels": {"levels": ((4, 2), (3, 2), (2, 1), (2, 1)), "n_shared": 2},
    "one level": {"levels": ((8, 4),)},
}
LOSSES = {
    "squared": lambda truth, believed: 0.5 * np.sum((truth - believed) ** 2),
    "cross-entropy": lambda truth, believed: -np.sum(truth * np.log(believed)),
}


@pytest.fixture(scope="module", params=GEOMETRIES)
def network(request, few):
    return HierarchicalHTM(**SMALL | GEOMETRIES[request.param]).fit(few.images, few.labels).network_.astype(np.float64)


@pytest.fixture(scope="module")
def paper_model():
    train = sdigit.training_set(20)
    return HierarchicalHTM.preset("sdigit-paper", random_state=0, max_dist=250).fit(train.images, train.labels)


def test_the_posterior_equals_the_plain_equations(network, few):
    expected = [plain.messages.posterior(network, image) for image in few.images[:3]]
    assert np.allclose(messages.posterior(network, few.images[:3]), expected)


def test_a_pass_of_hsr_equals_the_plain_one(network, few):
    ours, plains, batch = copy.deepcopy(network), copy.deepcopy(network), few[::20]
    for node in (node for both in (ours, plains) for level in both.levels for node in level):
        node.table = node.dense_table() + 0.01
    settings = hsr.Refinement(output_rate=0.5, group_rate=(0.5,))
    hsr.refine(ours, batch.images, batch.labels, settings, 1, np.random.default_rng(0))
    plain.hsr.refine(plains, batch.images, batch.labels, 0.5)
    for level, plain_level in zip(ours.levels, plains.levels, strict=True):
        assert np.allclose(level[-1].table, plain_level[-1].table)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_gradient_matches_finite_differences(network, few, rng, loss):
    network, batch = copy.deepcopy(network), few[:5]
    for node in (node for level in network.levels for node in level):
        node.table = node.dense_table() + 0.01
    settings = hsr.Refinement(loss=loss, coincidence_rate=1)
    parameters = hsr.free_parameters(network, settings)
    assert len(parameters) == sum(map(len, network.levels)) + len(network.levels[0])
    descents = hsr.descents(network, batch.images, batch.labels, parameters, settings)
    for parameter, descent in zip(parameters, descents, strict=True):
        values = getattr(parameter.node, parameter.kind)
        nudge, losses = rng.normal(size=values.shape) * (1e-6 if parameter.kind == "table" else 1e-2), []
        for sign in (-1, 1):
            setattr(parameter.node, parameter.kind, values + sign * nudge)
            losses.append(LOSSES[loss](np.eye(10)[batch.labels], messages.posterior(network, batch.images)))
        setattr(parameter.node, parameter.kind, values)
        assert np.sum(descent * nudge) == pytest.approx((losses[0] - losses[1]) / 2, rel=1e-4, abs=1e-14)


@pytest.mark.parametrize("change", [{"fixed_groups": True}, {"top_percent_groups": 100}])
def test_sparse_gradients_are_entries_of_the_dense_ones(network, few, change):
    found = []
    for settings in (hsr.Refinement(), hsr.Refinement(**change)):
        parameters = hsr.free_parameters(network, settings)
        found.append(hsr.descents(network, few.images[:5], few.labels[:5], parameters, settings))
    for parameter, dense, sparse in zip(parameters, *found, strict=True):
        assert np.allclose(dense[parameter.node.table.coords] if parameter.kind == "links" else dense, sparse)


@pytest.mark.parametrize(("kind", "sparse"), [("table", None), ("table", 100), ("links", None)])
def test_a_plain_step_clips_renormalises_and_spares_an_emptied_column(kind, sparse):
    node = Node(np.zeros((2, 1)), np.zeros((3, 1)), coo_array(np.array([[0.5, 0.2], [0.25, 0.3], [0.25, 0.5]])))
    descent = np.array([[1.0, -9], [-1, -9], [0, -9]])
    rule = optimisers.PlainSteps(Parameter(node, 0, 0, kind, rate=3), sparse, anneal=False)
    rule.step(descent.ravel() if kind == "links" else descent, count=3, done=0)
    assert np.allclose(node.dense_table(), [[0.8, 0.2], [0, 0.3], [0.2, 0.5]])


def test_adam_equals_the_textbook_rule_on_softmax_weights(rng):
    weights, slopes = rng.normal(size=(5, 3)), []
    node = Node(np.zeros((1, 1)), np.zeros((5, 1)), softmax(weights, 0))
    rule = optimisers.Adam(Parameter(node, 0, 0, "table", rate=0.1))
    for _ in range(4):
        descent, table = rng.normal(size=(5, 3)), softmax(weights, 0)
        slopes.append(table * (descent - (table * descent).sum(0)))
        weights = weights + plain.hsr.adam(slopes, 0.1)
        rule.step(descent, count=1, done=optimisers.WARM_UP)
    assert np.allclose(node.table, softmax(weights, 0), atol=1e-4)


ONLINE = {"batch_size": 1, "group_rate": (0.1, 0.03), "output_rate": 5e-5, "sparse_pcg": None, "fixed_groups": True}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"selection": "all", "batch_size": 100, "group_rate": (4, 1), "anneal": True},
        {"selection": "boosting"},
        {"fixed_groups": True, "sparse_pcg": None},
        {"top_percent_groups": None, "sparse_pcg": None},
        {"group_rate": (0,), "output_rate": 0.05},
        {"coincidence_rate": 5e7},
        ONLINE,
    ],
)
def test_every_option_learns_and_keeps_probabilities_sound(paper_model, rng, options):
    model, test = copy.deepcopy(paper_model).set_params(**options), sdigit.moved_set(620)
    odd = np.array([np.zeros((16, 16)), np.full((16, 16), 255), rng.integers(0, 256, (16, 16))], np.uint8)
    for epoch in range(1, 5):
        update = sdigit.moved_set(310, epoch=epoch)
        model.partial_fit(np.r_[update.images, odd], np.r_[update.labels, 0, 1, 2])
    assert model.score(test.images, test.labels) > paper_model.score(test.images, test.labels) + 0.02
    assert np.allclose(model.set_params(saccades=8).predict_proba(odd).sum(1), 1)
    for level, before in zip(model.network_.levels, paper_model.network_.levels, strict=True):
        table, old = level[0].dense_table(), before[0].dense_table()
        assert table.min() >= 0 and np.allclose(table.sum(0), 1, atol=1e-4)
        if level[0] is not model.network_.top:
            assert np.array_equal(table, old) == (model.group_rate == (0,))
            assert not (model.fixed_groups and table[old == 0].any())


def test_feedback_pictures_each_class_and_fills_a_gap(paper_model):
    network, blank = paper_model.network_, np.zeros((10, 16, 16), np.uint8)
    pictures = messages.imagine(network, blank, np.eye(10), blank == 0, commit=True)
    assert np.mean(paper_model.predict(pictures) == np.arange(10)) >= 0.9
    whole, hidden = sdigit.training_set(10).images, np.broadcast_to(np.arange(16)[:, None] // 4 == 2, blank.shape)
    filled = messages.imagine(network, np.where(hidden, 0, whole), np.ones((10, 10)), hidden)
    assert np.corrcoef(filled[hidden], whole[hidden])[0, 1] > 0.6


def test_learning_goes_on_alike_after_saving_and_on_any_threads(deep_model, digits, tmp_path):
    deep_model.save(tmp_path / "model.npz")
    models = copy.deepcopy(deep_model).set_params(n_jobs=1), htmlib.load_model(tmp_path / "model.npz")
    new, images = digits.test[:100], digits.test.images[100:200]
    first, second = (model.partial_fit(new.images, new.labels).predict_proba(images) for model in models)
    assert np.array_equal(first, second) and not np.array_equal(first, deep_model.predict_proba(images))


def test_probabilities_do_not_depend_on_the_order_of_the_images(deep_model, digits, rng):
    images, again = digits.test.images[:60], np.r_[rng.permutation(60), 7, 7]
    assert np.array_equal(deep_model.predict_proba(images[again]), deep_model.predict_proba(images)[again])


def test_an_interrupted_update_leaves_the_model_as_it_was(deep_model, few, monkeypatch):
    model, step = copy.deepcopy(deep_model), optimisers.Adam.step

    def step_and_stop(*arguments):
        step(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(optimisers.Adam, "step", step_and_stop)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(few.images, few.labels)
    assert np.array_equal(model.predict_proba(few.images), deep_model.predict_proba(few.images))


def test_updates_of_one_class_do_not_undo_the_others(deep_model, digits):
    model, threes = copy.deepcopy(deep_model), digits.train[digits.train.labels == 3]
    for _ in range(3):
        model.partial_fit(threes.images, threes.labels)
    assert model.score(digits.test.images, digits.test.labels) > 0.97
    assert np.bincount(model.example_classes_).min() > 80


def test_corrections_hold_through_later_learning_and_cost_little(usps, usps_model, tmp_path):
    model, test = copy.deepcopy(usps_model), usps.test
    before = model.predict(test.images) == test.labels
    wrong = np.flatnonzero(~before)[:12]
    for index in wrong:
        model.correct(test.images[index], test.labels[index])
    after = model.predict(test.images) == test.labels
    assert after[wrong].all() and np.delete(after, wrong).mean() > np.delete(before, wrong).mean() - 0.005
    model.save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz").partial_fit(usps.train.images[:1200], usps.train.labels[:1200])
    assert model.score(test.images[wrong], test.labels[wrong]) == 1 and model.n_corrections_ == 12


def test_a_later_correction_replaces_one_of_the_same_image_and_numbers_stay_one_class(deep_model, few):
    model = copy.deepcopy(deep_model).correct(few.images[0], "odd").correct(few.images[0], 3.0)
    assert model.predict(few.images[:1]) == "3" and model.n_corrections_ == 1
    assert len(model.partial_fit(few.images, few.labels.astype(float)).classes_) == 11


def test_the_default_beats_an_svm_on_digits(digits):
    train, test = digits.train, digits.test
    svm = SVC(C=10).fit(train.images.reshape(-1, 256) / 255, train.labels)
    model = HierarchicalHTM(epochs=15, random_state=0).fit(train.images, train.labels)
    assert model.score(test.images, test.labels) > svm.score(test.images.reshape(-1, 256) / 255, test.labels)


def test_the_default_serves_noisy_gratings_that_are_not_square(rng):
    labels, (rows, columns) = rng.integers(0, 4, 600), np.indices((14, 20))
    angles, phases = (labels * np.pi / 4)[:, None, None], rng.uniform(0, 7, (600, 1, 1))
    images = np.sin(columns * np.cos(angles) + rows * np.sin(angles) + phases) + rng.normal(0, 0.7, (600, 14, 20))
    model = HierarchicalHTM(epochs=8, random_state=0).fit(images[:400], labels[:400])
    assert model.score(images[400:], labels[400:]) > 0.95


@pytest.mark.parametrize("name", PRESETS)
def test_presets_fit_with_estimated_scales_and_within_a_size(few, name):
    changes = {"max_dist": "auto", "sigma": "auto", "n_patterns": 20, "max_coincidences": (30, 40), "epochs": 1}
    network = HierarchicalHTM.preset(name, **changes, random_state=0).fit(few.images, few.labels).network_
    assert max(len(node.coincidences) for level in network.levels for node in level) == 40
    assert (100 if network.levels[0].contrast else 300) < network.levels[0].sigma < 1000


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"levels": ((5, 4),)}, "do not tile"),
        ({"levels": (4, 4)}, "pairs"),
        ({"sparse_pcg": 97}, "optimizer='sgd'"),
        ({"group_size": (0,)}, "group_size"),
        ({"saccades": 9}, "saccades"),
    ],
)
def test_bad_settings_are_explained(few, settings, cause):
    with pytest.raises(ValueError, match=cause):
        HierarchicalHTM(**settings).fit(few.images, few.labels)


def test_saccades_keep_the_papers_choice_and_leave_errors_in_doubt(digits, deep_model):
    images, labels = digits.test.images, digits.test.labels
    found, product = deep_model.predict_proba(images), messages.posterior(deep_model.network_, images, saccades=4)
    assert np.array_equal(found.argmax(1), product.argmax(1)) and np.allclose(found.sum(1), 1)
    wrong = found.argmax(1) != labels
    assert (found[wrong].max(1) < product[wrong].max(1)).all() and np.median(found[wrong].max(1)) < 0.85
