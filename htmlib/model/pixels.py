"""A model's pixel range, and telling images on another scale. Each image is judged alone, never by its batch."""

import numpy as np

from htmlib.runtime.threads import blocks

WHITE = 255  # the grey level at the top of the pixel range
SLIVER = 0.02  # of the pixel range: an image whose values are all this small may have been scaled down
LEVEL_TOLERANCE = 0.01  # a value this near a whole grey level is on it
BINARY_SPAN = 1.5  # grey levels: an image that spans fewer has only two neighbouring ones, such as 0 and 1
CENTRED_TOLERANCE = 1e-4  # of the pixel range: a pixel whose mean is this near 0 has been centred
CLIP_QUANTILES = (0.001, 0.99)  # the range of centred pixels
CLIP_SAMPLE = 5000  # images that those quantiles are taken from
BLOCK = 4096  # images checked at a time


def training_range(pixels: np.ndarray, shape: tuple[int, ...]) -> tuple[float, float]:
    """The pixel range for flat training images of `shape`: from their least value to their greatest.

    If each pixel was centred on its own mean, as a scaler does, rarely inked pixels have huge values, which would
    leave the rest a few grey levels. The range then leaves those out.
    """
    low = float(pixels.min())
    high = float(pixels.max())
    may_be_centred = low < 0 and shape[0] > 1
    if may_be_centred and np.abs(pixels.mean(0)).max() < CENTRED_TOLERANCE * (high - low):
        least, most = np.quantile(pixels[:CLIP_SAMPLE], CLIP_QUANTILES)
        if least < most:
            return least, most
    return low, high


def are_faint(pixels: np.ndarray, pixel_range: tuple[float, float]) -> np.ndarray:
    """Which flat images look scaled down: tiny values that are no whole grey levels, or only 0 and 1."""
    low, high = pixel_range
    width = high - low
    least = pixels.min(1).astype(float)
    most = pixels.max(1).astype(float)
    has_ink = least < most
    magnitude = np.maximum(-least, most)
    is_tiny = has_ink & (magnitude <= SLIVER * width)

    levels = (pixels[is_tiny] - np.float64(low)) * (WHITE / width)
    is_between_levels = np.abs(levels - np.rint(levels)).max(1, initial=0) > LEVEL_TOLERANCE
    is_binary = np.ptp(levels, axis=1) < BINARY_SPAN
    is_faint = np.zeros(len(pixels), bool)
    is_faint[is_tiny] = is_between_levels | is_binary
    return is_faint


def _are_far(pixels: np.ndarray, pixel_range: tuple[float, float]) -> np.ndarray:
    """Which flat images have most of their ink outside the pixel range by more than its width."""
    low, high = pixel_range
    far_below = 2 * low - high
    far_above = 2 * high - low
    n_far = np.count_nonzero((pixels < far_below) | (pixels > far_above), axis=1)
    background = pixels.min(1, keepdims=True)
    n_inked = np.count_nonzero(pixels != background, axis=1)
    return n_far > n_inked / 2


def check_scale(pixels: np.ndarray, pixel_range: tuple[float, float], knows_faint: bool) -> None:
    """Refuse flat images if one of them is on another scale. A model that was trained on faint ones reads them."""
    for block in blocks(len(pixels), BLOCK):
        images = pixels[block]
        is_far = _are_far(images, pixel_range)
        is_refused = is_far if knows_faint else is_far | are_faint(images, pixel_range)
        if is_refused.any():
            index = np.flatnonzero(is_refused)[0]
            image = images[index]
            fault = "far outside" if is_far[index] else "only a sliver of"
            raise ValueError(
                f"The values of image {block.start + index} run from {image.min():g} to {image.max():g}, {fault} the "
                f"model's pixel range of {pixel_range[0]:g} to {pixel_range[1]:g}. Scale them like the training images."
            )
