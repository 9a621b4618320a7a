"""A model's pixel range, and telling images on another scale. Each image is judged alone, never by its batch."""

import numpy as np

from htmlib.runtime.threads import blocks

SLIVER = 0.02  # of the pixel range


def training_range(pixels: np.ndarray, shape: tuple[int, ...]) -> tuple[float, float]:
    """From the least value to the greatest, unless each pixel was centred on its own mean, as a scaler does.

    Rarely inked pixels then have huge values, which would leave the rest a few grey levels. They are clipped.
    """
    low, high = float(pixels.min()), float(pixels.max())
    if low < 0 and shape[0] > 1 and np.abs(pixels.mean(0)).max() < 1e-4 * (high - low):
        least, most = np.quantile(pixels[:5000], [0.001, 0.99])
        return (least, most) if least < most else (low, high)
    return low, high


def are_faint(pixels: np.ndarray, pixel_range: tuple[float, float]) -> np.ndarray:
    """Which flat images look scaled down: tiny values that are no whole grey levels, or only 0 and 1."""
    low, width = pixel_range[0], pixel_range[1] - pixel_range[0]
    least, most = pixels.min(1).astype(float), pixels.max(1).astype(float)
    faint = (least < most) & (np.maximum(-least, most) <= SLIVER * width)
    levels = (pixels[faint] - np.float64(low)) * (255 / width)
    faint[faint] = (np.abs(levels - np.rint(levels)).max(1, initial=0) > 0.01) | (np.ptp(levels, axis=1) < 1.5)
    return faint


def _are_far(pixels: np.ndarray, pixel_range: tuple[float, float]) -> np.ndarray:
    """Which flat images have most of their ink over a whole range outside the range."""
    low, high = pixel_range
    outside = ((pixels < 2 * low - high) | (pixels > 2 * high - low)).sum(1)
    return 2 * outside > (pixels != pixels.min(1, keepdims=True)).sum(1)


def check_scale(pixels: np.ndarray, pixel_range: tuple[float, float], knows_faint: bool) -> None:
    """Refuse flat images if one of them is on another scale. A model that was trained on faint ones reads them."""
    for block in blocks(len(pixels), 4096):
        far, faint = _are_far(pixels[block], pixel_range), are_faint(pixels[block], pixel_range) & (not knows_faint)
        for index in np.flatnonzero(far | faint)[:1]:
            image, fault = pixels[block][index], "far outside" if far[index] else "only a sliver of"
            raise ValueError(
                f"The values of image {block.start + index} run from {image.min():g} to {image.max():g}, {fault} the "
                f"model's pixel range of {pixel_range[0]:g} to {pixel_range[1]:g}. Scale them like the training images."
            )
