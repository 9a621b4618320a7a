import bz2
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from forms import assert_holds
from PIL import Image
from sklearn.datasets import dump_svmlight_file

from htmlib import load_dataset
from htmlib.data import formats


@pytest.fixture
def table(few):
    return pd.DataFrame(few.images.reshape(len(few), -1)).add_prefix("p").assign(label=few.labels)


def label_first(table):
    return table[["label", *table.columns[:-1]]]


def fractions(table):
    return table.assign(**{name: table[name] / 255 for name in table.columns[:-1]})


TABLES = {
    "plain": lambda t: t.to_csv(index=False),
    "with an index": lambda t: t.to_csv(),
    "no header, label last": lambda t: t.to_csv(index=False, header=False),
    "no header, label first": lambda t: label_first(t).to_csv(index=False, header=False),
    "numbered header": lambda t: t.set_axis(range(257), axis=1).to_csv(index=False),
    "numbered header and index": lambda t: t.set_axis(range(257), axis=1).to_csv(),
    "label in the middle": lambda t: t[[*t.columns[:9], "label", *t.columns[9:-1]]].to_csv(index=False),
    "capitals and spaces": lambda t: t.to_csv(index=False).upper().replace(",", " , "),
    "semicolons and decimal commas": lambda t: fractions(t).to_csv(index=False, sep=";", decimal=","),
    "columns reversed": lambda t: t.iloc[:, ::-1].to_csv(index=False),
    "a column of notes": lambda t: t.assign(note="seen").to_csv(index=False),
    "a total": lambda t: t.to_csv(index=False) + ",".join(map(str, t.sum().iloc[:-1])) + ",Total\n",
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "aligned with spaces": lambda t: t.to_string(index=False),
    "comment header": lambda t: "# " + t.to_csv(index=False),
    "quoted": lambda t: t.to_csv(index=False, quoting=1),
    "excel": lambda t: "\ufeffMy digits, 2027" + "," * 255 + "\r\n\r\n" + t.to_csv(index=False).replace("\n", ",\r\n"),
    "empty rows": lambda t: t.to_csv(index=False).replace("\n", "\n\n,,,\n", 3),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_people_save_them(table, few, tmp_path, form):
    (tmp_path / "t.csv").write_bytes(TABLES[form](table).encode())
    assert_holds(data := load_dataset(tmp_path / "t.csv"), few)
    assert "held out" in data.note and np.bincount(data.test.labels).tolist() == [2] * 10


@pytest.mark.parametrize("header", [True, False])
def test_labels_may_be_words(table, few, tmp_path, header):
    words = np.array(["NA", "one, 1", "två", "None", "$x$", "five", "<b>", "7", "nan", "x y"])[few.labels]
    table.assign(label=words).to_csv(tmp_path / "t.csv.gz", index=False, header=header)
    assert_holds(load_dataset(tmp_path / "t.csv.gz"), few, words)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: b"", "empty"),
        (lambda t: b"Dear reader", "no rows"),
        (lambda t: b"1,2\n3,4\n", "no table of images"),
        (lambda t: t.assign(label=["cat", "Cat."] * 60).to_csv(index=False).encode(), "'cat' and 'Cat.' may be one"),
        (lambda t: t[:0].to_csv(index=False).encode(), "no rows"),
        (lambda t: t.to_csv(index=False).encode("utf-16"), "UTF-8"),
        (lambda t: t.drop(columns="p3").to_csv(index=False).encode(), "255 pixels"),
        (lambda t: t.assign(p5=t.p5.where(t.index != 2, None)).to_csv(index=False).encode(), "line 4, column 6"),
        (lambda t: t.assign(label=t.label.where(t.index != 0)).to_csv(index=False).encode(), "line 2 has no label"),
        (lambda t: t.assign(p0=t.index % 2).to_csv(index=False, header=False).encode(), "label column is unclear"),
        (lambda t: t.assign(label=t.label / 4).to_csv(index=False).encode(), "fractions"),
        (lambda t: (",".join(["0"] * 5000) + "\n").encode() * 3, "limit of 64"),
    ],
)
def test_a_bad_table_is_explained(table, tmp_path, spoil, cause):
    (tmp_path / "t.csv").write_bytes(spoil(table))
    with pytest.raises(ValueError, match=f"t.csv: .*{cause}"):
        load_dataset(tmp_path / "t.csv")


def test_keras_npz(few, tmp_path):
    pixels, labels = few.images[..., None] / 255, np.eye(10)[few.labels]
    np.savez(tmp_path / "usps.npz", x_train=pixels[:90], y_train=labels[:90], x_test=pixels[90:], y_test=labels[90:])
    assert_holds(data := load_dataset(tmp_path / "usps.npz"), few)
    assert len(data.test) == 30 and not data.is_from("usps")
    np.savez(tmp_path / "d.npz", images=pixels)
    with pytest.raises(ValueError, match="lacks x_train and y_train"):
        load_dataset(tmp_path / "d.npz")


def test_idx_by_file_or_by_folder(few, tmp_path):
    for part, split in {"train": few[:90], "t10k": few[90:]}.items():
        for kind, values in {"images-idx3": split.images, "labels-idx1": split.labels.astype(np.uint8)}.items():
            content = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes() + values.tobytes()
            (tmp_path / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(content))
    for path in (tmp_path, tmp_path / "train-images-idx3-ubyte.gz"):
        assert_holds(data := load_dataset(path), few)
        assert len(data.test) == 30


def test_libsvm_with_its_test_file(few, tmp_path):
    for name, split in {"digits.bz2": few[:90], "digits.t.bz2": few[90:]}.items():
        dump_svmlight_file(split.images.reshape(-1, 256) * 1.0, split.labels, text := io.BytesIO(), zero_based=False)
        (tmp_path / name).write_bytes(bz2.compress(text.getvalue()))
    assert_holds(data := load_dataset(tmp_path / "digits.bz2"), few)
    assert len(data.test) == 30


def write_pictures(folder, split, change=lambda image: image):
    for number, (image, label) in enumerate(zip(split.images, split.labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(change(image)).save(folder / str(label) / f"{number}.PNG")
    for stray in (".DS_Store", "0/.DS_Store", "0/._0.png", "0/Thumbs.db", "0/notes.txt", "README.md"):
        (folder / stray).write_bytes(b"stray")


@pytest.mark.parametrize("parts", [[""], ["Train", "test"]])
def test_class_folders_of_small_dark_on_light_pictures(few, tmp_path, parts):
    for index, part in enumerate(parts):
        write_pictures(tmp_path / part, few[index :: len(parts)], np.invert)
    assert_holds(data := load_dataset(tmp_path), few)
    assert len(data.test) == (60 if len(parts) == 2 else 20) and "inverted" in data.note


def test_pictures_of_many_sizes_are_framed_and_a_broken_one_is_named(few, tmp_path, rng, flat_model):
    write_pictures(tmp_path, few, lambda image: np.pad(image.repeat(4, 0).repeat(4, 1), rng.integers(5, 30, (2, 2))))
    train = load_dataset(tmp_path).train
    assert flat_model.score(train.images, train.labels) > 0.95
    (tmp_path / "3" / "broken.jpg").write_bytes(b"no picture")
    with pytest.raises(ValueError, match="broken.jpg is not a readable picture"):
        load_dataset(tmp_path)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 2**20)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(bytes(2**21)))
    np.savez_compressed(tmp_path / "big.npz", x_train=np.zeros(2**21, np.uint8))
    for name in ("big.csv.gz", "big.npz"):
        with pytest.raises(ValueError, match="limit of 1 MB"):
            load_dataset(tmp_path / name)
