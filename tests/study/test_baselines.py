"""The rivals meet the HTM on equal terms."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from htmlib import HierarchicalHTM, Store
from htmlib.data.benchmarks import Unopened
from htmlib.imaging import shift
from htmlib.study.papers import baselines, rivals
from htmlib.study.papers.baselines import BASELINES, HTM_TERMS, baseline_trials, climb
from htmlib.study.store import MissingRows


def small(name, **settings):
    """A rival with the middle of its grid, and little training."""
    baseline = BASELINES[name]
    if baseline.convolutional:
        pytest.importorskip("torch")
    brief = {"pass_limits": (12, 12)} if "shown" in baseline.fixed else {"copy_limits": (1, 1)}
    return baseline.build(**climb(baseline.grid, lambda **settings: 0) | brief | settings)


def test_the_terms_are_the_default_htms():
    assert HTM_TERMS.items() <= HierarchicalHTM().get_params().items()


@pytest.mark.parametrize("name", [name for name in BASELINES if name != "Virtual SVM"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_rival_learns_from_distorted_images_and_adds_up_five_looks(name, n_classes, digits):
    train, test = (split[split.labels < n_classes] for split in (digits.train, digits.test))
    names = np.array(["zero", "one", "two"])
    model, plain = (small(name, **terms).fit(train.images, names[train.labels]) for terms in (HTM_TERMS, {}))
    assert model.score(test.images, names[test.labels]) > 0.9
    noise = np.random.default_rng(0).integers(0, 256, test.images.shape, np.uint8)
    assert not np.array_equal(model.evidence(noise), plain.evidence(noise))
    looks = sum(model.evidence(shift(noise, *step)) for step in [(0, 0), (-1, 0), (0, 1), (1, 0), (0, -1)])
    assert np.array_equal(model.predict(noise), model.classes_[looks.argmax(1)])


def test_a_virtual_svm_bears_shifts_and_takes_no_distortions(digits):
    train, test = digits.train, digits.test
    virtual, plain = (small(name).fit(train.images, train.labels) for name in ("Virtual SVM", "SVM"))
    assert virtual.score(shift(test.images, 0, 1), test.labels) > plain.score(shift(test.images, 0, 1), test.labels)
    with pytest.raises(ValueError, match="own shifts"):
        virtual.set_params(distortion=1).fit(train.images, train.labels)


def test_the_search_climbs_along_every_setting_and_stays_put_on_a_tie():
    grid = {"x": list(range(9)), "y": list(range(9))}
    assert climb(grid, lambda x, y: -abs(x - 7) - abs(y - 1)) == {"x": 7, "y": 1}
    assert climb(grid, lambda x, y: 0) == {"x": 4, "y": 4}


@dataclass(kw_only=True, repr=False, eq=False)
class Fragile(rivals.Neighbours):
    """Gives one answer to everything once its rate is past its `limit`."""

    rate: float
    limit: float

    def evidence(self, images):
        return super().evidence(images) * (self.rate <= self.limit)


@pytest.mark.parametrize(("limit", "used"), [(3, "rate 3"), (2, "rate 2"), (1, "rate 1"), (0, "rate 1")])
def test_a_rival_that_dies_in_training_begins_again_at_a_lower_rate(limit, used, digits, monkeypatch):
    fixed = {"k": 1, "extra": 0, "copy_limits": (1, 1), "limit": limit}
    monkeypatch.setitem(BASELINES, "Fragile", baselines.Baseline(Fragile, fixed, {"rate": [1, 2, 3, 4]}))
    monkeypatch.setattr(baselines, "tune", lambda data, baseline: ({"rate": 3}, False))
    [row] = baselines.tune_and_test(digits, "Fragile", {"": False}, [0], stress=False)
    assert row["chosen"] == used and (row["accuracy"] > 0.9) == (limit > 0)


@pytest.mark.parametrize("name", ["usps", "mnist"])
def test_no_shipped_choice_is_at_the_edge_of_its_grid(name, tmp_path):
    for method, baseline in BASELINES.items():
        rows = baseline_trials(Store(tmp_path, read_only=True), Unopened(name), [method])
        for choice in rows.chosen[0].split(", ") if baseline.grid else ():
            setting, value = choice.split()
            assert float(value) in baseline.grid[setting][1:-1] or choice == "k 1", (method, choice)


def test_other_looks_distortions_or_passes_find_no_shipped_rows(digits, tmp_path, monkeypatch):
    store, mlp = Store(tmp_path, read_only=True), BASELINES["MLP"]
    assert len(baseline_trials(store, digits, ["MLP"])) == 6
    for table, name, value in [
        (HTM_TERMS, "saccades", 8),
        (HTM_TERMS, "distortion", 0.5),
        (baselines.SEARCH, "images", 100),
        (BASELINES, "MLP", replace(mlp, fixed=mlp.fixed | {"shown": 1})),
    ]:
        with monkeypatch.context() as patch, pytest.raises(MissingRows):
            patch.setitem(table, name, value)
            baseline_trials(store, digits, ["MLP"])


def test_copies_and_passes_keep_to_their_limits(digits):
    some = digits.train[:100]
    for extra, copies in [(10, 1), (350, 3), (9000, 5)]:
        model = rivals.Neighbours(k=1, extra=extra, copy_limits=(1, 5), distortion=1).fit(some.images, some.labels)
        assert model.n_parameters_ == (1 + copies) * some.images.size
    cnn = rivals.InPasses(**{name: BASELINES["Small CNN"].fixed[name] for name in ("shown", "pass_limits")})
    assert [cnn.passes(count) for count in (100, 7291, 60_000)] == [300, 20, 4]
