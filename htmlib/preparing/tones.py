"""The tones of pictures: the scale of their pixels, their polarity, and the plain ground that they may share."""

from dataclasses import dataclass, replace

import numpy as np

from htmlib.preparing.measures import rim

Range = tuple[float, float]

DIMMEST_BYTES = 32  # pixels that go no higher are on a scale of their own
BYTE_CONTRAST = 128  # bytes that span so much are not stretched
GROUND, FULL_INK = 0.08, 0.9  # the most ink that is ground, and the least that is full
GROUND_ON_RIM = 0.35  # the least share of the rim that is ground; a mark may touch the rest
PLAIN_RIM = 0.6  # that share, for a picture to have a plain ground of its own
BEYOND_GROUND = 0.15  # of the ink's contrast: how far tones may lie on the other side of the ground
SHARED = 0.9  # of the images have the ground, if it is theirs
FAINTER, STRONGER = 0.7, 1.5  # than any training image's contrast, and still pass


def customary_range(low: float, high: float) -> Range:
    """The scale that such pixel values are most likely on."""
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    if low >= -1 and high <= 1:
        return -1.0, 1.0
    if low >= 0 and DIMMEST_BYTES < high <= 255:
        return 0.0, 255.0
    return low, high


def choose_levels(images: np.ndarray) -> Range:
    """The values that become 0 and 255: bytes stay as they are, others are stretched, and a light ground turns dark.

    Images in colour, (n, height, width, 3), are never inverted.
    """
    low, high = float(images.min()), float(images.max())
    if low == high:
        raise ValueError(f"its images are constant: every pixel is {low:g}")
    if low >= 0 and high <= 255 and high - low >= BYTE_CONTRAST:
        low, high = 0.0, 255.0
    if images.ndim == 4:
        return low, high
    corners = images[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    has_light_ground = np.median(corners.astype(float)) > max((low + high) / 2, images.mean())
    return (high, low) if has_light_ground else (low, high)


@dataclass(frozen=True)
class Tones:
    """The plain ground that the training images share, their usual ink, and the contrasts that pass as theirs."""

    ground: float = 0.0
    peak: float = 255.0
    contrasts: Range = (0.0, np.inf)

    @classmethod
    def like(cls, images: np.ndarray) -> Tones | None:
        """The tones of grey images, if they share a plain ground that is their darkest or lightest tone."""
        ground = float(np.median(rim(images)))
        darkest = float(np.median(images.min((1, 2))))
        lightest = float(np.median(images.max((1, 2))))
        is_ink_light = lightest - ground > ground - darkest
        peak, opposite = (lightest, darkest) if is_ink_light else (darkest, lightest)
        if abs(opposite - ground) >= BEYOND_GROUND * abs(peak - ground):
            return None
        tones = cls(ground, peak)
        if np.mean([tones.has_ground(image) for image in images]) < SHARED:
            return None
        contrasts = tones.ink(images).max((1, 2))
        return replace(tones, contrasts=(FAINTER * float(contrasts.min()), STRONGER * float(contrasts.max())))

    def ink(self, image: np.ndarray) -> np.ndarray:
        """An image with its ground at 0 and usual ink at 1."""
        return (image - np.float32(self.ground)) / np.float32(self.peak - self.ground)

    def paint(self, ink: np.ndarray) -> np.ndarray:
        """The inverse of `ink`."""
        return self.ground + (self.peak - self.ground) * ink

    def has_ground(self, image: np.ndarray) -> bool:
        """Whether much of an image's rim is ground, and no more of it is ink."""
        edge = rim(self.ink(image))
        return bool(np.mean(np.abs(edge) < GROUND) >= max(GROUND_ON_RIM, np.mean(edge > FULL_INK)))

    def suit(self, image: np.ndarray) -> bool:
        """Whether an image has this ground, and a contrast that passes."""
        least, most = self.contrasts
        return self.has_ground(image) and least <= self.ink(image).max() <= most

    def restore(self, image: np.ndarray) -> np.ndarray:
        """An image in these tones: as it is, as its negative, or stretched from a plain ground of its own."""
        for candidate in (image, 255 - image):
            if self.suit(candidate):
                return candidate
        ground = np.median(rim(image))
        peak = image.flat[np.abs(image - ground).argmax()]
        if peak == ground:
            return image
        ink = Tones(ground, peak).ink(image)
        is_plain = np.mean(np.abs(rim(ink)) < GROUND) > PLAIN_RIM
        return self.paint(ink) if is_plain else image
