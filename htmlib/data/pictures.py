"""Picture files as people make them, opened and brought to a model's input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from htmlib.imaging import check_side, rescale, resize
from htmlib.preparing import choosing
from htmlib.preparing.framing import Framing
from htmlib.preparing.preparation import Blank, Preparation, preparation_of
from htmlib.preparing.tones import customary_range

pillow_heif.register_heif_opener()

File = str | os.PathLike | BinaryIO
Picture = File | Image.Image | np.ndarray
WORKING_SIDE = 640  # larger pictures are shrunk to this first
GLASS = 0.6  # a picture that is less opaque, on average, is ink with no paper
PAGED = {"TIFF", "GIF", "PNG", "WEBP", "AVIF", "HEIF"}  # in other formats a second frame is a preview or a layer
SUBFILE_TYPE, REDUCED = 254, 1  # the TIFF tag, and its bit, that mark a smaller copy of another page


def _name(picture: Picture) -> str:
    return str(picture) if isinstance(picture, str | os.PathLike) else getattr(picture, "name", "The picture")


@contextmanager
def _opened(picture: File) -> Iterator[Image.Image]:
    try:
        with Image.open(picture) as opened:
            if opened.width * opened.height > (Image.MAX_IMAGE_PIXELS or np.inf):  # where Pillow only warns
                raise Image.DecompressionBombError
            yield opened
    except FileNotFoundError, PermissionError:
        raise
    except Image.DecompressionBombError as error:
        raise ValueError(f"{_name(picture)} exceeds the limit of {Image.MAX_IMAGE_PIXELS} pixels.") from error
    except (OSError, SyntaxError, ValueError) as error:
        message = f"{_name(picture)} is not a readable picture: it is damaged or of an unknown format."
        raise ValueError(message) from error


def _working_mode(image: Image.Image) -> str:
    """The plainest of Pillow's modes that loses nothing of a picture."""
    if image.mode[0] in "IF":  # more than 8 bits
        return "F"
    if image.has_transparency_data:
        return "RGBA"
    return "L" if image.mode in ("1", "L") else "RGB"


def _shrunk_size(size: tuple[int, ...], most_pixels: int | None) -> tuple[int, int]:
    """A width and a height within `WORKING_SIDE` or, if that is given, with at most so many pixels."""
    scale = min((most_pixels / (size[0] * size[1])) ** 0.5 if most_pixels else WORKING_SIDE / max(size), 1)
    return max(round(scale * size[0]), 1), max(round(scale * size[1]), 1)


def _pixels(opened: Image.Image, most_pixels: int | None = None) -> np.ndarray:
    side = max(_shrunk_size(opened.size, most_pixels))
    opened.draft(None, _shrunk_size(opened.size, most_pixels) if most_pixels else (WORKING_SIDE, WORKING_SIDE))
    image = ImageOps.exif_transpose(opened)
    image = image.convert(_working_mode(image))
    image.thumbnail((side, side), Image.Resampling.BOX)
    return opaque(np.asarray(image)) if image.mode == "RGBA" else np.asarray(image)


def _finite(pixels: np.ndarray, picture: Picture) -> np.ndarray:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise ValueError(f"{_name(picture)} holds NaN or infinity.")
    return pixels


def _channels_last(array: np.ndarray) -> np.ndarray:
    """An array with its channels last, first or absent, as (height, width) or with 3 or 4 channels last."""
    if array.ndim == 3 and array.shape[2] > 4:
        array = np.moveaxis(array, 0, 2)
    has_its_shape = array.ndim >= 2 and array.size and array.shape[2:] in [(), (1,), (3,), (4,)]
    if not has_its_shape or array.dtype.kind not in "biuf":
        raise ValueError(f"A picture must be numbers shaped (height, width), with up to 4 channels; got {array.shape}.")
    return array[..., 0] if array.shape[2:] == (1,) else array


def _array_pixels(array: np.ndarray, most_pixels: int | None) -> np.ndarray:
    """As `_pixels` would give the same picture from a file."""
    if array.dtype in (np.uint8, bool):
        return _pixels(Image.fromarray(array), most_pixels)
    if array.shape[2:] == (4,):
        array = opaque(array, float(array[..., 3].max()) or 1)
    return resize(array, _shrunk_size(array.shape[:2], most_pixels))


def _pages(opened: Image.Image) -> Iterator[Image.Image]:
    """The open picture at each of its pages or frames in turn."""
    count = getattr(opened, "n_frames", 1) if opened.format in PAGED else 1
    for number in range(count):
        if count > 1:
            opened.seek(number)
        if not (number and getattr(opened, "tag_v2", {}).get(SUBFILE_TYPE, 0) & REDUCED):
            yield opened


def count_frames(picture: File) -> int:
    with _opened(picture) as opened:
        return sum(1 for _ in _pages(opened))


def read_frames(picture: File) -> Iterator[np.ndarray]:
    """`read_pixels` for each frame of an animation, or page of a TIFF."""
    with _opened(picture) as opened:
        for page in _pages(opened):
            yield _finite(_pixels(page), picture)


def read_scaled(picture: Picture, most_pixels: int | None = None) -> tuple[np.ndarray, float]:
    """`read_pixels`, shrunk to at most so many if that is given, and the factor by which it was shrunk."""
    if isinstance(picture, Image.Image):
        side, pixels = max(picture.size), _pixels(picture.copy(), most_pixels)
    elif isinstance(picture, str | os.PathLike) or hasattr(picture, "read"):
        with _opened(picture) as opened:  # type: ignore[arg-type]
            side, pixels = max(opened.size), _pixels(opened, most_pixels)
            has_more = len(list(islice(_pages(opened), 2))) > 1
        if has_more:
            raise ValueError(f"{_name(picture)} has several pages or frames. Give one, or use `htmlib predict`.")
    else:
        array = _channels_last(np.asarray(picture))
        side, pixels = max(array.shape[:2]), _array_pixels(array, most_pixels)
    return _finite(pixels, picture), max(pixels.shape[:2]) / side


def read_pixels(picture: Picture) -> np.ndarray:
    """A picture, upright and opaque, on its own scale: (height, width), or (height, width, 3) if it has channels."""
    return read_scaled(picture)[0]


def opaque(pixels: np.ndarray, full: float = 255) -> np.ndarray:
    """A picture of (height, width, 4), in which `full` is opaque, on a backdrop that suits it."""
    colour = pixels[..., :3].astype(np.float32)
    alpha = pixels[..., 3:] / np.float32(full)
    backdrop: Any = 0
    if alpha.mean() < GLASS:
        is_ink_dark = (colour * alpha).sum() < 3 * alpha.sum() * full / 2
        backdrop = np.float32(full if is_ink_dark else 0)
    elif alpha.min() < 1:  # paper with transparent parts
        backdrop = np.median(colour[alpha[..., 0] > 0], axis=0)
    return colour * alpha + backdrop * (1 - alpha)


class Reader:
    """`read_image` for many pictures."""

    def __init__(self, size: int = 16, like: Any = None) -> None:
        self.pixel_range = getattr(like, "pixel_range_", (0, 255))
        if like is None:
            framing = Framing.of_size(check_side(size))
            self.preparation = Preparation(framing.shape, framing=framing)
        elif hasattr(like, "preparation_"):
            self.preparation = like.preparation_
        elif known := preparation_of(like):
            self.preparation = known
        elif np.ndim(like) == 3 or np.shape(like)[3:] == (3,):
            self.pixel_range = customary_range(float(np.min(like)), float(np.max(like)))
            self.preparation = choosing.like(rescale(np.asarray(like), self.pixel_range), levels=self.pixel_range)
        else:
            raise ValueError(
                "like must be a fitted model, or images shaped (n, height, width) or (n, height, width, 3)."
            )

    def __call__(self, picture: Picture) -> np.ndarray:
        return self.prepare(read_pixels(picture), _name(picture))

    def prepare(self, pixels: np.ndarray, name: str) -> np.ndarray:
        """The same for a picture that is open already."""
        try:
            image = self.preparation(pixels)
        except Blank as error:
            raise Blank(f"{name} is blank: {error}.") from error
        return image if tuple(self.pixel_range) == (0, 255) else np.interp(image, (0, 255), self.pixel_range)


def read_image(picture: Picture, size: int = 16, like: Any = None) -> np.ndarray:
    """Read a picture as a small image. By default that is one grey mark, as uint8 with its ink bright on 0.

    Parameters
    ----------
    picture : path, binary file, Pillow image or array
        Dark on light or light on dark; colour, transparent or 16-bit; of any size, with the mark anywhere.
    size : int
        The side of the result. At 28 it is framed as MNIST frames digits, and otherwise as USPS does.
    like : fitted model or stack of images, optional
        In place of `size`, prepare it as the model's training images were, or as these images are. The result
        has their size, channels, framing, polarity and scale, so that `model.predict(image[None])` can read it.
    """
    return Reader(size, like)(picture)
