"""Unsupervised pretraining of a hierarchy: its geometry, and then its levels from the first to the top."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from htmlib.model.geometry import Levels, hierarchy_for, inked_side, soft_hierarchy_for, wiring
from htmlib.model.hierarchy.building import Builder, Pretraining
from htmlib.model.hierarchy.presets import are_marks, following_images
from htmlib.model.hierarchy.soft_building import SoftBuilder
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network


def _geometry(images: np.ndarray, settings: Pretraining, crop: bool) -> tuple[int, Levels]:
    """The retina and the levels. Only plain tuples, whose nodes cost far more, leave an empty border out."""
    side = max(images.shape[1:3])
    if not isinstance(settings.levels, str):
        return settings.retina or side, settings.levels
    if not settings.soft:
        return hierarchy_for(settings.retina or (inked_side(images) if crop else side))
    retina, levels = soft_hierarchy_for(settings.retina or side, are_marks(images))
    n_shared = len(levels) if settings.n_shared is None else settings.n_shared
    return retina, tuple(level if depth < n_shared else level[:2] for depth, level in enumerate(levels))


def _scramble(network: Network, rng: np.random.Generator) -> None:
    """Keep the sizes and forget all else: shuffle each column of every node's coincidences, table and exponents."""
    for node in (node for level in network.levels for node in level):
        node.coincidences = rng.permuted(node.coincidences, axis=0)
        node.table = rng.permuted(node.dense_table(), axis=0)
        if node.exponents is not None:
            node.exponents = rng.permuted(node.exponents, axis=0)


def pretrain(
    images: np.ndarray,
    classes: np.ndarray,
    settings: Pretraining,
    rng: np.random.Generator,
    n_jobs: int | None = -1,
    clips: Sequence[np.ndarray] = (),
    crop: bool = True,
) -> Network:
    """Learn coincidences and temporal groups without labels, then count the top node's winners by class.

    Real `clips` take the place of movies made from the images. With no images, the top node groups by time too.
    `crop` lets plain tuples leave an empty border out of the retina.
    """
    seen = np.concatenate([images, *clips]) if clips else images
    retina, levels = _geometry(seen, settings, crop)
    first, *middle, top = wiring(retina, levels)
    left = {name: value for name, value in following_images(seen).items() if getattr(settings, name) == "auto"}
    chosen = choose_patterns(classes, settings.n_patterns, rng) if len(images) else classes
    builder = (SoftBuilder if settings.soft else Builder)(replace(settings, **left), retina, rng, n_jobs, clips)
    builder.add_first_level(images[chosen], first)
    for wired in middle:
        builder.add_level(builder.film(images[chosen]), wired)
    if not len(images):
        builder.add_level(builder.film(images), top)
    elif settings.top_from_stills or clips:
        builder.add_top(images, classes, top)
    else:
        movie = builder.film(images[chosen], by_columns=False)
        builder.add_top(movie.frames, classes[chosen][movie.sources], top)
    counts = np.bincount(classes) if len(images) else np.ones(builder.network.top.n_groups)
    network = replace(builder.network, priors=counts / counts.sum())
    if settings.start == "random":
        _scramble(network, rng)
    return network
