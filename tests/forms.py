"""The forms in which people save a picture of a digit. Each takes a small image with bright ink on 0."""

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage


def enlarged(image, times=8, margin=((20, 20), (20, 20))):
    return np.pad(Image.fromarray(image).resize((times * image.shape[1], times * len(image)), Image.BICUBIC), margin)


def saved(pixels, kind="png", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options | ({"compress_level": 0} if kind == "png" else {}))
    return file


def mixed(ink, pen, paper):
    return (np.array(paper) + ink[..., None] / 255 * np.subtract(pen, paper)).astype(np.uint8)


def transparent(image, pen):
    ink = enlarged(image)
    return saved(np.dstack([np.full((*ink.shape, 3), pen, np.uint8), ink]))


def thin_pen(image):
    """Each stroke peeled to its centre line (Zhang and Suen's thinning), then drawn 3 pixels wide of 128."""
    ink = enlarged(image) > 100
    for step in range(24):
        ring = np.array(
            [
                np.roll(ink, by, (0, 1))
                for by in zip([1, 1, 0, -1, -1, -1, 0, 1], [0, -1, -1, -1, 0, 1, 1, 1], strict=True)
            ]
        )
        north, east, south, west = np.roll(ring[::2], 2 * step, 0)
        simple = ((~ring & np.roll(ring, -1, 0)).sum(0) == 1) & (ring.sum(0) >= 3) & (ring.sum(0) <= 6)
        ink = ink & ~(simple & ~(east & south & (north | west)))
    return saved(np.uint8(255 * ~ndimage.binary_dilation(ink)))


def uneven_light(image):
    ink = enlarged(image, margin=((40, 25), (30, 60))) / 255
    rows, columns = np.indices(ink.shape) / len(ink)
    light = 200 - 70 * columns - 60 * (rows - 0.4) ** 2
    return saved(np.random.default_rng(0).normal(light * (1 - 0.7 * ink), 3).clip(0, 255).astype(np.uint8))


def rotated_jpeg(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(np.rot90(mixed(enlarged(image), (20, 20, 20), (240, 240, 235))), "jpeg", exif=exif, quality=80)


def drawn_seven():
    """With a bar through it, as the writers of `digits` have it."""
    picture = Image.new("L", (200, 200), 255)
    for stroke in [(50, 40), (140, 40), (85, 170)], [(70, 110), (150, 105)]:
        ImageDraw.Draw(picture).line(stroke, 0, 4)
    return saved(np.array(picture))


FORMS = {
    "light on dark": lambda image: saved(enlarged(image)),
    "dark on light": lambda image: saved(~enlarged(image)),
    "no margin": lambda image: saved(~enlarged(image, margin=0)),
    "black on transparent": lambda image: transparent(image, 0),
    "white on transparent": lambda image: transparent(image, 255),
    "red on green": lambda image: saved(mixed(enlarged(image), (230, 40, 40), (40, 140, 40))),
    "16-bit": lambda image: saved((~enlarged(image)).astype(np.uint16) * 257),
    "large": lambda image: saved(~enlarged(image, 60, ((300, 200), (500, 400))), "jpeg"),
    "off centre": lambda image: saved(~enlarged(image, 5, ((10, 150), (200, 6)))),
    "thin pen": thin_pen,
    "uneven light": uneven_light,
    "rotated JPEG": rotated_jpeg,
}


def write_folder(root, pictures, labels):
    paths = [root / str(label) / f"{number:03}.png" for number, label in enumerate(labels)]
    for path, picture in zip(paths, pictures, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(path)
    return paths


def assert_holds(data, split, labels=None):
    """Whatever the order and the split, the same images with the same labels."""

    def content(images, labels):
        return sorted(zip(labels.tolist(), map(bytes, images), strict=True))

    found = content(np.r_[data.train.images, data.test.images], np.r_[data.train.labels, data.test.labels])
    assert found == content(split.images, split.labels if labels is None else labels)
