"""Why one class and not another: the feedback pass, carried down to the pixels."""

from typing import Any

import numpy as np

from htmlib.imaging import frame, to_bytes
from htmlib.model.contrast import back_through_contrast
from htmlib.model.levels.patches import cut_patches
from htmlib.model.messages import feed_forward, pass_down
from htmlib.model.network import Network

FADINGS = 0.3, 0.55, 0.8, 1.0  # the strengths at which an image is shown on its way up from its ground


def pixel_slopes(network: Network, images: np.ndarray, wanted: np.ndarray, against: np.ndarray) -> np.ndarray:
    """How fast the log odds of each image's `wanted` class against another rise with each of its pixels."""
    evidence = feed_forward(network, images)
    classes = np.arange(len(network.priors))[:, None]
    message = (1.0 * (classes == wanted) - (classes == against)) / evidence.likelihood
    *_, (arrived, _) = pass_down(network, evidence, message)
    first: Any = network.levels[0]
    framed = frame(images, network.shape)
    channels = images[0, 0, 0].size
    slopes = np.zeros((np.prod(network.shape), len(images), channels))
    for node, by_patches in zip(first, first.patch_descents(evidence.traces[0], arrived), strict=True):
        if first.contrast is not None:
            patches = cut_patches(framed, node.children).astype(float)
            by_patches = back_through_contrast(by_patches, patches, first.contrast, first.tint, channels)
        np.add.at(
            slopes, node.children, by_patches.reshape(len(node.children), len(images), -1, channels).swapaxes(1, 2)
        )
    return frame(slopes.swapaxes(0, 1).reshape(framed.shape), images.shape[1:3])


def pixel_evidence(network: Network, images: np.ndarray, wanted: np.ndarray, against: np.ndarray) -> np.ndarray:
    """What each pixel adds to those log odds, (images, height, width): its ink times its mean slope, fading in."""
    grounds = np.median(images, axis=(1, 2), keepdims=True)
    inks = images - grounds
    slopes = [pixel_slopes(network, to_bytes(grounds + share * inks), wanted, against) for share in FADINGS]
    return (inks * np.mean(slopes, axis=0)).reshape(*images.shape[:3], -1).sum(3)
