"""New classes, and unlabelled video."""

import copy

import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.exceptions import NotFittedError

from htmlib import HierarchicalHTM, load_dataset, load_model
from htmlib.cli import main
from htmlib.data.own.reading import read_clips
from htmlib.data.pictures import Reader
from htmlib.model.hierarchy import tracks
from htmlib.study.papers import tasks, turntable


def score(model, split):
    return np.mean(model.predict(split.images).astype(str) == split.labels.astype(str))


@pytest.mark.parametrize(("preset", "least"), [("default", 0.96), ("tuples", 0.93)])
def test_classes_arrive_two_at_a_time(digits, tmp_path, preset, least):
    model = HierarchicalHTM.preset(preset, epochs=4, random_state=0)
    *_, before, model = tasks.in_turn(model, tasks.tasks(digits.train, 7))
    assert score(model, digits.test) > least and model.classes_.tolist() == list(range(10))
    assert len(model.examples_) == 1000 and np.bincount(model.example_classes_).min() > 90
    assert len(model.network_.top.coincidences) > len(before.network_.top.coincidences) and len(before.classes_) == 8
    model.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    for each in (model, loaded):
        each.partial_fit(digits.test.images[:5], digits.test.labels[:5])
    assert np.array_equal(model.predict_proba(digits.test.images), loaded.predict_proba(digits.test.images))


@pytest.mark.parametrize("first", [1, 10])
def test_a_small_first_batch_does_not_cripple_the_model(digits, first):
    model, rest = HierarchicalHTM(epochs=20, random_state=0), digits.train[-600:]
    model.partial_fit(digits.train.images[:first], digits.train.labels[:first], classes=range(12))
    beliefs = model.predict_proba(digits.test.images)
    assert beliefs.shape[1] == 12 and beliefs[:, 10:].max() < 0.1
    fresh = HierarchicalHTM(epochs=20, random_state=0).fit(rest.images, rest.labels)
    assert score(model.partial_fit(rest.images, rest.labels), digits.test) > score(fresh, digits.test) - 0.02


def test_a_small_first_batch_leaves_room_for_larger_things(few):
    small = np.pad(few.images[:, ::2, ::2], [(0, 0), (10, 10), (10, 10)])
    assert HierarchicalHTM(epochs=0).partial_fit(small, few.labels).network_.shape[0] >= 28


def crosses(count, rng):
    images = []
    for _ in range(count):
        page = Image.new("L", (64, 64))
        for ends in ([10, 4, 54, 60], [54, 4, 10, 60]):
            ImageDraw.Draw(page).line((ends + rng.integers(-6, 7, 4)).tolist(), 255, int(rng.integers(6, 11)))
        images.append(np.asarray(page.reduce(4)))
    return np.array(images)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_five_drawings_teach_a_new_symbol_and_cost_the_digits_little(usps, usps_model, rng, one_by_one):
    model, drawings = copy.deepcopy(usps_model), crosses(5, rng)
    for drawing in drawings if one_by_one else ():
        model.correct(drawing, "cross")
    if not one_by_one:
        model.partial_fit(drawings, ["cross"] * 5)
    assert np.mean(model.predict(crosses(50, rng)) == "cross") >= 0.9
    changes = [score(model, part) - score(usps_model, part) for part in (usps.train[:2000], usps.test)]
    assert np.mean(changes) > -0.003
    assert len(model.correct(usps.test.images[0], usps.test.labels[0]).classes_) == 11


def test_labels_that_are_no_classes_leave_the_model_as_it_was(deep_model, few):
    model = copy.deepcopy(deep_model)
    with pytest.raises(ValueError, match="continuous"):
        model.partial_fit(few.images[:2], [0.5, 1.5])
    assert model.partial_fit(few.images[:2], ["3", "4"]).classes_.tolist() == list(range(10))


@pytest.fixture(scope="module")
def swinging():
    data = turntable.swinging_digits()
    return turntable.Footage.of(data, 100), data.test


def test_film_teaches_what_one_view_cannot(swinging):
    footage, test = swinging
    alone, filmed = (
        HierarchicalHTM(epochs=30, random_state=0).fit(footage.named.images, footage.named.labels, videos)
        for videos in (None, footage.clips)
    )
    assert score(filmed, test) > 0.9 > 0.75 > score(alone, test)
    assert np.array_equal(alone.watch(footage.clips).predict_proba(test.images), filmed.predict_proba(test.images))


def test_a_model_that_has_only_watched_transforms_saves_and_takes_names(swinging, tmp_path):
    footage, test = swinging
    HierarchicalHTM(random_state=0).watch(footage.clips).save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    beliefs = model.transform(test.images)
    assert np.abs(beliefs[1] - beliefs[0]).sum() < 0.6 * np.abs(beliefs[100] - beliefs[0]).sum()
    with pytest.raises(NotFittedError, match="only watched"):
        model.predict(test.images)
    names = np.array(list("abcdefghij"))
    model.partial_fit(footage.named.images, names[footage.named.labels])
    assert model.score(footage.named.images, names[footage.named.labels]) == 1


def test_watching_harms_no_model_that_has_seen_more_than_it_remembers(deep_model, digits):
    clips = [[np.roll(image, step, axis=1) for step in (-1, 0, 1)] for image in digits.test.images[:60]]
    model = copy.deepcopy(deep_model).watch(clips)
    assert score(model, digits.test[60:]) > score(deep_model, digits.test[60:]) - 0.01
    assert np.array_equal(model.examples_, deep_model.examples_) and model.n_seen_ > deep_model.n_seen_ + 150


def test_clips_join_only_where_they_run_into_one_another(swinging, deep_model):
    turns = swinging[1].images.reshape(10, 36, 16, 16)
    clips = [turns[2, :6], turns[7, :6], turns[2, 6:12], turns[2, 20:24], turns[7, 6:12]]
    of_images, of_clips = tracks.find_tracks(deep_model.network_, turns[[2, 7], [0, 11]], clips)
    assert of_clips[[0, 1, 2, 4]].tolist() == of_images[[0, 1, 0, 1]].tolist() and len(set(of_clips)) == 3


def test_clips_of_one_frame_are_welcome(few):
    model = HierarchicalHTM(epochs=10, random_state=0).fit(few.images[::2], few.labels[::2], few.images[1::2, None])
    assert score(model, few) > 0.85


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([], "no clips"),
        ([(3, 16, 16), (0, 16, 16)], "Clip 1 is empty"),
        ([(3, 16, 16), (16, 16)], "list of clips"),
        ([(3, 16, 16), (3, 20, 20)], "Clip 1 has frames of"),
        ([(3, 20, 20)], "Clip 0.*fitted on 16×16"),
    ],
)
def test_unsuitable_clips_are_explained(deep_model, few, shapes, cause):
    with pytest.raises(ValueError, match=cause):
        copy.copy(deep_model).watch([np.zeros(shape) for shape in shapes])


def test_clips_come_from_numbered_frames_gifs_and_tiffs(swinging, tmp_path):
    clips = list(swinging[1].images.reshape(10, 36, 16, 16)[:4, :12])
    for name, clip in zip(("take 1_{}.png", "take 2_{}.PNG"), clips, strict=False):
        for number, frame in enumerate(clip):
            Image.fromarray(frame).save(tmp_path / name.format(number + 1))
    for name, clip in zip(("a.gif", "b.tiff"), clips[2:], strict=True):
        first, *rest = map(Image.fromarray, clip)
        first.save(tmp_path / name, save_all=True, append_images=rest)
    (tmp_path / "notes.txt").write_text("filmed on Monday")
    np.savez(tmp_path / ".data.npz", x_train=swinging[1].images, y_train=swinging[1].labels)
    reader = Reader(like=load_dataset(tmp_path / ".data.npz", framing="whole").train.images)
    found, note = read_clips(tmp_path, reader)
    assert np.array_equal(found, [*clips[2:], *clips[:2]]) and "4 clips of 48 frames" in note and "notes.txt" in note
    (tmp_path / "holiday.MP4").touch()
    with pytest.raises(ValueError, match="holiday.MP4.*ffmpeg"):
        read_clips(tmp_path, reader)


def test_the_command_learns_from_one_picture_a_class_and_a_folder_of_clips(swinging, tmp_path):
    footage, test = swinging
    for label, image in zip(footage.named.labels, footage.named.images, strict=True):
        (tmp_path / "named" / str(label)).mkdir(parents=True)
        Image.fromarray(image).save(tmp_path / "named" / str(label) / "view.png")
    (tmp_path / "clips").mkdir()
    for number, (first, *rest) in enumerate(map(Image.fromarray, clip) for clip in footage.clips):
        first.save(tmp_path / "clips" / f"{number}.gif", save_all=True, append_images=rest)
    options = "--videos", tmp_path / "clips", "--out", tmp_path / "model.npz", "--epochs", 60, "--framing", "whole"
    main(list(map(str, ["train", tmp_path / "named", *options])))
    assert score(load_model(tmp_path / "model.npz"), test) > 0.85
