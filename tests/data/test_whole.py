"""Nothing that a user brings is lost: pages, pictures in memory, tables of file names, HEIC and textures."""

import numpy as np
import pytest
from forms import write_folder
from PIL import Image
from scipy.ndimage import gaussian_filter

from htmlib import load_dataset, read_image
from htmlib.cli import main


def contents(data):
    """Each image with its label, whichever split it fell into."""
    parts = (data.train, data.test)
    return sorted(
        (bytes(image), str(label)) for part in parts for image, label in zip(part.images, part.labels, strict=True)
    )


def expected(split):
    return sorted(zip(map(bytes, split.images), map(str, split.labels), strict=True))


@pytest.mark.parametrize("suffix", ["tif", "gif", "png"])
def test_every_page_is_a_picture(few, flat_model, tmp_path, capsys, suffix):
    for label in range(10):
        first, *rest = map(Image.fromarray, few.images[few.labels == label])
        (tmp_path / "in" / str(label)).mkdir(parents=True)
        first.save(path := tmp_path / "in" / str(label) / f"all.{suffix}", save_all=True, append_images=rest)
    assert contents(load_dataset(tmp_path / "in")) == expected(few)
    flat_model.save(tmp_path / "model.npz")
    main(["predict", str(tmp_path / "model.npz"), str(path)])
    assert [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()] == [
        f"{path}:{n}" for n in range(1, 13)
    ]
    with pytest.raises(ValueError, match="several pages"):
        read_image(path)


def test_a_phones_second_frame_is_no_page_and_heic_is_read(few, tmp_path):
    picture = Image.fromarray(255 - few.images[0]).resize((200, 200), Image.Resampling.BICUBIC).convert("RGB")
    picture.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[picture.reduce(4)])
    picture.save(tmp_path / "b.HEIC", quality=95)
    for name in ("a.jpg", "b.HEIC"):
        assert np.corrcoef(read_image(tmp_path / name).ravel(), read_image(picture).ravel())[0, 1] > 0.95


def test_a_picture_in_memory_is_read_as_its_file(few, tmp_path):
    picture = Image.fromarray(255 - few.images[3]).resize((900, 700), Image.Resampling.BICUBIC)
    picture.save(tmp_path / "three.png")
    array, wanted = np.asarray(picture), read_image(tmp_path / "three.png").astype(int)
    for form in (picture, array, array[None], array[..., None], np.asarray(picture.convert("RGBA")), array / 255):
        assert np.abs(read_image(form) - wanted).mean() < 2
    with pytest.raises(ValueError, match="A picture must be numbers"):
        read_image(np.zeros((9, 9, 9)))


LISTINGS = {
    "plain": ("filename,label", "images/{n}.png,{c}"),
    "no header, no folder": ("", "{n}.png,{c}"),
    "no suffix": ("id,class", "{n},{c}"),
    "label first, semicolons": ("\ufeffMy pictures;\n\nLabel;File", "{c};IMAGES\\{n}.PNG"),
    "another machine's paths": ("path\tcategory\twidth", "/home/someone/images/{n}.png\t{c}\t16"),
    "spaces": ("", "images/{n}.png {c}"),
    "an index": (",file,target", '{n},"{n}.png",{c}.0'),
}


@pytest.fixture
def flat(few, tmp_path):
    (tmp_path / "images").mkdir()
    for number, image in enumerate(few.images):
        Image.fromarray(image).save(tmp_path / "images" / f"{number}.png")

    def write(header, row):
        rows = [row.format(n=number, c=label) for number, label in enumerate(few.labels)]
        (tmp_path / "labels.csv").write_text("\n".join([header, *rows, ""]))
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize("form", LISTINGS)
def test_a_table_of_file_names_gives_the_same_data_in_any_form(flat, few, form):
    table = flat(*LISTINGS[form])
    assert contents(load_dataset(table)) == contents(load_dataset(table.parent)) == expected(few)


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("file,label", "{n}0.png,{c}", "line 2 names '00.png', which is no picture"),
        ("file,colour,shape", "{n}.png,red,{c}", "label column is unclear"),
        ("file,label", "{c}.png,{n}", "a second label"),
    ],
)
def test_a_faulty_table_of_file_names_is_explained(flat, header, row, cause):
    with pytest.raises(ValueError, match=cause):
        load_dataset(flat(header, row))


def test_folders_are_not_taken_for_classes_when_a_table_says_otherwise(few, tmp_path):
    write_folder(tmp_path, few.images, np.array(["monday", "tuesday"])[np.arange(len(few)) % 2])
    rows = [f"{path.relative_to(tmp_path)},{n % 3}" for n, path in enumerate(sorted(tmp_path.glob("*/*")))]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows]))
    with pytest.raises(ValueError, match="labels.csv are not its folders' names"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path / "labels.csv").classes.tolist() == [0, 1, 2]


@pytest.mark.parametrize("side", [32, 150])
def test_textures_stay_whole(rng, tmp_path, side):
    labels = np.arange(45) % 3
    blurred = np.array([gaussian_filter(rng.normal(size=(side, side)), (0.5 + label, 1)) for label in labels])
    write_folder(tmp_path, (128 + 40 * blurred / blurred.std()).clip(0, 255).astype(np.uint8), labels)
    data = load_dataset(tmp_path)
    assert data.train.images.shape[1:] == (32, 32) and len(data.train) + len(data.test) == 45


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_model_never_replaces_its_data(few, tmp_path, capsys, force):
    np.savez(path := tmp_path / "mine.npz", x_train=few.images, y_train=few.labels)
    before = path.read_bytes()
    with pytest.raises(SystemExit):
        main(["train", str(path), "--out", str(path), *force])
    assert path.read_bytes() == before and "--force" not in capsys.readouterr().err
