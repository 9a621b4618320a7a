"""The playground's corrections: their file in each format, how a folder finds it, and that they hold."""

import copy
import io
import shutil

import numpy as np
import pytest
from drawings import AMERICAN, EUROPEAN, on_the_pad
from forms import write_folder
from hypothesis import example, given, settings
from hypothesis import strategies as st

from htmlib import HierarchicalHTM, load_dataset, read_image
from htmlib.show.corrections import Corrections, corrections_file
from htmlib.show.history import read_history


def fitted(data):
    return HierarchicalHTM(epochs=2, random_state=0).fit(data.train.images, data.train.labels)


def write_format_1(path, images, labels, classes):
    """As release 0.3.0 wrote it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, images=list(images), labels=np.array(labels, str), classes=np.array(classes, str))


def labels_in(path):
    return [step.label for step in read_history(path).corrections]


@pytest.fixture
def folder(few, tmp_path):
    two = few[few.labels < 2]
    write_folder(tmp_path / "mine", two.images, np.array(["nought", "one"])[two.labels])
    return tmp_path / "mine"


def test_format_1_opens_whole_and_survives_its_migration(deep_model, few, tmp_path):
    images, labels = few.images[:2], ["3", "star"]
    write_format_1(keep := tmp_path / "corrections.npz", images, labels, range(10))
    corrections = Corrections(copy.deepcopy(deep_model), keep)
    assert [lesson.label for lesson in corrections.lessons] == labels
    corrections.clear()
    corrections.undo()
    assert np.load(keep)["version"] == 2 and labels_in(keep) == labels
    assert np.array_equal([step.picture for step in read_history(keep).done], images)


def test_a_file_without_classes_opens_and_so_does_an_emptied_one(deep_model, few, tmp_path):
    np.savez(keep := tmp_path / "corrections.npz", images=few.images[:1], labels=["3"])
    assert len(Corrections(copy.deepcopy(deep_model), keep)) == 1
    write_format_1(keep, [], [], range(10))
    assert len(Corrections(copy.deepcopy(deep_model), keep)) == 0


@pytest.mark.parametrize(
    ("arrays", "complaint"),
    [
        ({"images": np.ones((1, 16, 16)), "labels": ["cat"], "classes": ["cat", "dog"]}, "another model"),
        ({"version": 3}, "a later htmlib"),
        ({"weights": [1.0]}, "no file of corrections"),
    ],
)
def test_a_foreign_file_is_refused_and_left_alone(deep_model, tmp_path, arrays, complaint):
    np.savez(keep := tmp_path / "corrections.npz", **arrays)
    before = keep.read_bytes()
    with pytest.raises(ValueError, match=complaint):
        Corrections(copy.deepcopy(deep_model), keep)
    assert keep.read_bytes() == before


def test_corrections_follow_a_folder_that_gains_pictures_and_classes_and_moves(folder, few, tmp_path):
    def reopened(place, **options):
        data = load_dataset(place, **options)
        return Corrections(fitted(data), corrections_file(data, place, tmp_path / "runs"))

    four = on_the_pad(AMERICAN[4])
    reopened(folder).add(four, "four")
    write_folder(folder, few.images[few.labels == 2], ["two"] * 12)
    (tmp_path / "elsewhere").mkdir()
    model = reopened(shutil.move(folder, tmp_path / "elsewhere"), size=28).model
    assert model.predict(read_image(io.BytesIO(four), like=model)[None]) == "four"

    write_folder(folder, few.images[few.labels > 7], few.labels[few.labels > 7])
    assert not len(reopened(folder)), "another folder in the first one's place"


def test_a_folder_gathers_the_files_that_were_named_by_its_digests(folder, few, tmp_path):
    data, runs, classes = load_dataset(folder), tmp_path / "runs", ["nought", "one"]
    write_format_1(runs / "usps" / "corrections-0123456789ab.npz", few.images[:1], ["ring"], classes)
    write_format_1(runs / "usps" / f"corrections-{data.digest()}.npz", few.images[1:2], ["bar"], classes)
    write_format_1(runs / "own-mine-abcdef" / "corrections.npz", few.images[2:3], ["dot"], classes)
    write_format_1(runs / "usps" / "corrections-ba9876543210.npz", few.images[:1], ["cat"], ["cat", "dog"])
    write_format_1(runs / "usps" / "corrections.npz", few.images[:1], ["3"], range(10))
    before = {path: path.read_bytes() for path in runs.rglob("*.npz")}
    assert sorted(labels_in(keep := corrections_file(data, folder, runs))) == ["bar", "dot", "ring"]
    assert before == {path: path.read_bytes() for path in before}
    Corrections(fitted(data), keep).clear()
    assert not labels_in(corrections_file(data, folder, runs)), "what was forgotten stays forgotten"


PICTURES = [on_the_pad(strokes) for strokes in (AMERICAN[1], AMERICAN[7], AMERICAN[8], EUROPEAN[1], EUROPEAN[7])]
TEACHING = st.tuples(st.integers(0, len(PICTURES) - 1), st.sampled_from(["1", "7", "3", "hook", "B"]))
ACTIONS = st.lists(
    TEACHING | st.sampled_from(["undo", "redo", "clear", "run again", "restart"]), min_size=4, max_size=8
)


@settings(max_examples=4)
@given(ACTIONS)
@example([(1, "hook"), (4, "3"), (1, "1"), "clear", "restart", "undo", "undo", "run again", "redo"])
def test_after_any_steps_and_restarts_each_kept_correction_is_read_as_taught(deep_model, tmp_path_factory, actions):
    keep = tmp_path_factory.mktemp("kept") / "corrections.npz"
    corrections = Corrections(copy.deepcopy(deep_model), keep)
    past, future = [{}], []  # what was kept after each step, as a label for each picture
    for action in actions:
        match action:
            case "undo" if len(past) > 1:
                future.append(past.pop())
            case "redo" if future:
                past.append(future.pop())
            case "clear" if past[-1]:
                past, future = [*past, {}], []
            case (picture, label) if past[-1].get(picture) != label:
                past, future = [*past, past[-1] | {picture: label}], []
        match action:
            case "restart":
                corrections = Corrections(copy.deepcopy(deep_model), keep)
            case "run again":
                corrections = Corrections(corrections.model, keep)
            case (picture, label):
                corrections.add(PICTURES[picture], label)
            case _:
                getattr(corrections, action)()
        model, images = corrections.model, np.array([corrections.image_of(picture) for picture in PICTURES])
        assert len(corrections) == len(past[-1])
        assert {picture: str(model.predict(images)[picture]) for picture in past[-1]} == past[-1]
        if not past[-1]:
            assert np.array_equal(model.predict_proba(images), deep_model.predict_proba(images))
