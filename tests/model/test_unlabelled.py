"""Time as the teacher: unlabelled stills, films with cuts, and no labels at all."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from htmlib import HierarchicalHTM, UnsupervisedHTM, load_dataset, load_model
from htmlib.cli import main
from htmlib.imaging import Motions
from htmlib.model.coherence import Pool, next_targets
from htmlib.model.hierarchy.tracks import cut_into_shots


@given(st.integers(0, 999), st.integers(2, 12))
def test_targets_are_posteriors_that_are_sharper_and_more_even(seed, n_classes):
    posteriors = np.random.default_rng(seed).dirichlet(np.geomspace(1, 4, n_classes), 128)
    free, balanced = next_targets(posteriors, None), next_targets(posteriors, np.full(n_classes, 1 / n_classes))
    assert np.allclose(free.sum(0), 1) and np.allclose(balanced.sum(0), 1)
    assert np.array_equal(free.argmax(0), posteriors.argmax(1)) and (free.max(0) >= posteriors.max(1)).all()
    assert np.ptp(balanced.mean(1)) < np.ptp(free.mean(1)) / 2


def test_a_still_is_its_own_next_frame_and_no_pair_spans_two_clips(rng):
    frames = np.arange(9, dtype=np.uint8).reshape(9, 1, 1)
    pool = Pool.of(frames[:2], [frames[2:5], frames[5:6], frames[6:]])
    first, following = (each.ravel().tolist() for each in pool.pairs(500, 0, Motions(), rng))
    apart = {pair for pair in zip(first, following, strict=True) if len(set(pair)) == 2}
    assert apart == {(2, 3), (3, 2), (3, 4), (4, 3), (6, 7), (7, 6), (7, 8), (8, 7)}


def test_unlabelled_images_help_in_fit_and_later_and_minus_one_is_a_class(digits):
    few, pool, test = digits.train.per_class(2), digits.train.images, digits.test
    alone = HierarchicalHTM(epochs=12, random_state=0).fit(few.images, few.labels - 1)
    helped = clone(alone).fit(few.images, few.labels - 1, unlabelled=pool)
    later = copy.deepcopy(alone).watch(pool)
    assert helped.classes_[0] == -1 and np.array_equal(later.examples_, alone.examples_)
    assert helped.score(test.images, test.labels - 1) > alone.score(test.images, test.labels - 1) + 0.05
    assert np.array_equal(later.predict_proba(test.images), helped.predict_proba(test.images))


def test_a_pool_of_one_class_and_of_noise_does_no_harm(deep_model, digits, rng):
    pool = np.r_[digits.train.images[digits.train.labels == 3], rng.integers(256, size=(60, 16, 16))]
    watched, test = copy.deepcopy(deep_model).set_params(epochs=40).watch(pool), digits.test
    assert watched.score(test.images, test.labels) >= deep_model.score(test.images, test.labels) - 0.01


@pytest.fixture(scope="module")
def clusters(digits):
    return UnsupervisedHTM(epochs=40, random_state=0).fit(digits.train.images)


def test_groups_form_with_no_label_and_a_few_labels_name_them(clusters, digits, tmp_path):
    train, test, few = digits.train, digits.test, digits.train.per_class(3)
    assert adjusted_rand_score(train.labels, clusters.labels_) > 0.6
    clusters.save(tmp_path / "groups.npz")
    loaded = load_model(tmp_path / "groups.npz")
    assert (
        np.array_equal(loaded.predict(train.images), clusters.labels_) and loaded.get_params() == clusters.get_params()
    )
    assert np.array_equal(loaded.transform(test.images), clusters.transform(test.images))
    loaded.named(few.images, few.labels.astype(str)).save(tmp_path / "named.npz")
    assert load_model(tmp_path / "named.npz").score(test.images, test.labels.astype(str)) > 0.7


def test_several_groups_may_share_a_name_but_no_group_has_two(clusters, few):
    model = clusters.named(few.images, few.labels % 2).set_params(saccades=0)
    beliefs = clusters.predict_proba(few.images)
    shares = np.linalg.lstsq(beliefs, model.predict_proba(few.images))[0]
    assert np.allclose(np.sort(shares, axis=1), [0, 1], atol=1e-3)
    with pytest.raises(ValueError, match="10 groups cannot take the names of 12"):
        clusters.named(few.images, np.arange(len(few)) % 12)
    with pytest.raises(ValueError, match="cannot fill"):
        UnsupervisedHTM().fit(few.images[:5])


def test_a_film_is_cut_where_it_jumps_and_unknown_things_get_no_name(coil_zip):
    data = load_dataset("coil20")
    turns = data.train.images.reshape(20, 36, 32, 32)
    assert list(map(len, cut_into_shots([np.concatenate(turns[:5])]))) == [36] * 5
    model = HierarchicalHTM(epochs=2, random_state=0).fit(np.concatenate(turns[:5, ::6]), np.arange(5).repeat(6))
    model.watch([np.concatenate(turns[[0, 11, 1, 12]])])
    assert np.bincount(model.example_classes_).tolist() == [42, 42, 6, 6, 6]


def test_the_command_takes_a_file_of_unlabelled_images(few, digits, tmp_path, capsys):
    np.savez(tmp_path / "few.npz", x_train=few.images, y_train=few.labels)
    np.savez(tmp_path / "pool.npz", images=digits.test.images / 255)
    options = "--unlabelled", tmp_path / "pool.npz", "--out", tmp_path / "model.npz", "--epochs", 2
    main(list(map(str, ["train", tmp_path / "few.npz", *options])))
    assert "539 unlabelled images" in capsys.readouterr().out and load_model(tmp_path / "model.npz").n_seen_ > 600


def test_photographs_that_do_not_sort_themselves_leave_the_model_as_it_was(cifar_sample):
    data = load_dataset(cifar_sample)
    few = data.train.per_class(10)
    model = HierarchicalHTM(epochs=5, random_state=0).fit(few.images, few.labels)
    before = model.predict_proba(data.test.images[:50])
    with pytest.warns(UserWarning, match="did not sort into the classes"):
        model.watch(data.train.images[:500])
    assert np.array_equal(model.predict_proba(data.test.images[:50]), before)
