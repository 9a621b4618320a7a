"""Where a file can be read in two ways, the reader refuses and names the option. Nothing is dropped unsaid."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from forms import assert_holds, write_folder
from sklearn.datasets import dump_svmlight_file

from htmlib import load_dataset
from htmlib.cli import main


def table(split, /, **columns):
    pixels = pd.DataFrame(split.images.reshape(len(split), -1)).add_prefix("pixel")
    return pd.concat([pd.DataFrame(columns), pixels], axis=1)


@pytest.mark.parametrize(
    ("texts", "classes"),
    [
        (["00", "01", "0A"], ["00", "01", "0A"]),
        (["1", "01", "001"], ["001", "01", "1"]),
        (["1E3", "1000", "2"], ["1000", "1E3", "2"]),
        (["R", "ℝ", "²", "2"], ["2", "R", "²", "ℝ"]),
        (["TRUE", "FALSE"], ["FALSE", "TRUE"]),
        (["1.0", "+2", "-3", "4.000e+00"], [-3, 1, 2, 4]),
    ],
)
def test_labels_are_text_until_all_are_whole_numbers(few, tmp_path, texts, classes):
    table(few, label=np.resize(texts, len(few))).to_csv(tmp_path / "t.csv", index=False)
    assert load_dataset(tmp_path / "t.csv").classes.tolist() == classes


@pytest.mark.parametrize("other", ["split", "file", "class"])
def test_two_columns_that_may_be_the_label(few, tmp_path, other):
    first = "label" if other == "class" else "letter"
    values = [f"{n}.png" if other == "file" else "ab"[n % 2] for n in range(len(few))]
    table(few, **{other: values, first: few.labels}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=f"'{other}' or '{first}'.*label_column"):
        load_dataset(tmp_path / "t.csv")
    for choice in (first.upper(), 2):
        assert_holds(data := load_dataset(tmp_path / "t.csv", label_column=choice), few)
        assert f"not used: '{other}'" in data.note
    with pytest.raises(ValueError, match="label_column"):
        load_dataset(tmp_path / "t.csv", label_column="absent")


def test_rows_of_images_that_are_not_square(few, tmp_path):
    np.savetxt(tmp_path / "t.txt", np.c_[few.labels, few.images[:, :, 2:14].reshape(len(few), -1)])
    with pytest.raises(ValueError, match="--width"):
        load_dataset(tmp_path / "t.txt")
    assert load_dataset(tmp_path / "t.txt", width=12, label_column=1).train.images.shape == (100, 16, 12)


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_with_a_blank_border(few, tmp_path, first):
    images = np.pad(few.images, ((0, 0), (2, 2), (2, 2)))
    dump_svmlight_file(images.reshape(-1, 400) * 1.0, few.labels, str(tmp_path / "m.svm"), zero_based=not first)
    with pytest.raises(ValueError, match="may be 20; .*--width"):
        load_dataset(tmp_path / "m.svm")
    with pytest.raises(ValueError, match="--first-index"):
        load_dataset(tmp_path / "m.svm", width=20)
    assert_holds(load_dataset(tmp_path / "m.svm", width=20, first_index=first), type(few)(images, few.labels))


@pytest.mark.parametrize(
    "names",
    [
        ("training_set", "test_set"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("TrainData", "val"),
        ("all/train", "all/Testing"),
    ],
)
def test_the_usual_names_of_splits(few, tmp_path, names):
    for name, part in zip(names, (few[:80], few[80:]), strict=True):
        write_folder(tmp_path / name, part.images, part.labels)
    assert_holds(data := load_dataset(tmp_path), few)
    assert len(data.test) == 40


def test_a_class_may_be_called_train(few, tmp_path):
    write_folder(tmp_path, few.images, np.array(["bus", "test", "train"])[few.labels % 3])
    assert load_dataset(tmp_path).classes.tolist() == ["bus", "test", "train"]


@pytest.mark.parametrize("inside", ["", "unknown"])
def test_a_test_folder_without_labels_gives_way_to_the_validation_folder(few, tmp_path, inside):
    write_folder(tmp_path / "train", few.images[:80], few.labels[:80])
    write_folder(tmp_path / "test", few.images[:9], [inside] * 9)
    write_folder(tmp_path / "valid", few.images[80:], few.labels[80:])
    assert_holds(data := load_dataset(tmp_path), few)
    assert "test has no labels" in data.note and "The test set is valid" in data.note


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("columns", [{}, {"ImageId": range(1, 31)}, {"label": ["?"] * 30}, {"label": [None] * 30}])
def test_a_test_table_without_labels_is_set_aside_and_can_be_classified(
    few, flat_model, tmp_path, capsys, columns, header
):
    table(few, label=few.labels).to_csv(tmp_path / "train.csv", index=False, header=header)
    table(few[:30], **columns).to_csv(tmp_path / "test.csv", index=False, header=header)
    assert_holds(data := load_dataset(tmp_path), few)
    assert "test.csv has no labels" in data.note
    flat_model.save(tmp_path / "model.npz")
    main(["predict", str(tmp_path / "model.npz"), str(tmp_path / "test.csv")])
    expected = [
        f"{tmp_path / 'test.csv'}:{n}\t{label}" for n, label in enumerate(flat_model.predict(few.images[:30]), 1)
    ]
    assert capsys.readouterr().out.splitlines() == expected


@pytest.mark.parametrize("change", [np.invert, lambda x: x / 255, lambda x: x * 257.0, lambda x: x / 127.5 - 1])
def test_a_test_set_of_another_scale_or_polarity_is_put_right(few, tmp_path, change):
    np.savez(
        tmp_path / "d.npz",
        x_train=few.images[:80],
        y_train=few.labels[:80],
        x_test=change(few.images[80:]),
        y_test=few.labels[80:],
    )
    assert_holds(data := load_dataset(tmp_path / "d.npz"), few)
    assert "another scale or polarity" in data.note


def test_a_test_set_with_none_of_the_classes_is_refused(few, tmp_path):
    write_folder(tmp_path / "train", few.images, few.labels)
    write_folder(tmp_path / "test", few.images, [f"digit {label}" for label in few.labels])
    with pytest.raises(ValueError, match="none of its test labels"):
        load_dataset(tmp_path)


def test_emnist_loads_upright(few, tmp_path):
    rows = np.c_[few.labels, few.images.swapaxes(1, 2).reshape(len(few), -1)]
    np.savetxt(tmp_path / "emnist-letters-train.csv", rows, "%d", ",")
    assert_holds(data := load_dataset(tmp_path), few)
    assert "upright" in data.note


def test_copies_do_not_straddle_a_split(few, tmp_path):
    write_folder(tmp_path, np.r_[few.images, few.images], np.r_[few.labels, few.labels])
    data = load_dataset(tmp_path)
    for split in (data, data.validation()):
        assert len(split.test) and not set(map(bytes, split.train.images)) & set(map(bytes, split.test.images))
    assert "120 pictures are copies" in data.note


def test_what_is_passed_over_is_named(few, tmp_path):
    [first, *_] = write_folder(tmp_path, few.images, few.labels)
    (tmp_path / "empty").mkdir()
    first.rename(tmp_path / "loose.png")
    (tmp_path / "3" / "scan.pdf").write_bytes(b"%PDF")
    note = load_dataset(tmp_path).note
    assert "loose.png, scan.pdf" in note and "without pictures: empty" in note


def test_other_containers_are_told_what_they_are(few, tmp_path):
    (tmp_path / "d.mat").write_bytes(b"MATLAB 5.0")
    zipfile.ZipFile(tmp_path / "d.zip", "w").close()
    write_folder(tmp_path, few.images, ["flat"] * len(few))
    (tmp_path / "flat" / "train.csv").write_text("file,label\n0.png,3\n")
    (tmp_path / "arrays" / "cat").mkdir(parents=True)
    np.save(tmp_path / "arrays" / "cat" / "0.npy", few.images[0])
    (tmp_path / "long.txt").write_text('{"a":"' + "x" * 200_000 + '"}')
    causes = {
        "d.mat": "MATLAB.*loadmat",
        "d.zip": "unpack",
        "flat": "line 2 names '0.png', which is no picture",
        "arrays": r"\.npy files.*savez",
        "long.txt": "no rows",
    }
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            load_dataset(tmp_path / name)


def test_an_accent_is_one_letter_however_it_is_stored(few, tmp_path):
    composed = np.where(few.labels < 5, "café", "thé")
    decomposed = np.char.replace(composed, "é", "e\u0301")
    np.savez(tmp_path / "d.npz", x_train=few.images, y_train=composed, x_test=few.images, y_test=decomposed)
    assert load_dataset(tmp_path / "d.npz").test.labels.tolist() == composed.tolist()
    mixed = np.where(np.arange(len(few)) % 2, composed, decomposed)
    np.savetxt(tmp_path / "d.csv", np.c_[mixed, few.images.reshape(len(few), -1)], "%s", ",")
    assert load_dataset(tmp_path / "d.csv").classes.tolist() == ["café", "thé"]
