"""By default settings the hierarchy keeps up with nearest neighbour, on sets that are easy for that."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from htmlib import HierarchicalHTM


def place(step, rows, columns, rng):
    return 255 * np.exp(-((rows - 1) ** 2 + (columns - 2 * step + 4) ** 2) / 1.5)


def size(step, rows, columns, rng):
    return 200 * np.clip(2 + step - np.hypot(rows, columns), 0, 1)


def angle(step, rows, columns, rng):
    turn = np.radians(20 + 8 * step + rng.normal(0, 0.7))
    along, across = columns * np.cos(turn) + rows * np.sin(turn), rows * np.cos(turn) - columns * np.sin(turn)
    return 230 * np.exp(-(across**2) / 2) * (along > 0)


def shade(step, rows, columns, rng):
    return np.where(columns < -5, 250, 60 + 5 * step + 0 * rows)


def hue(step, rows, columns, rng):
    colour = 140 + 60 * np.cos(0.6 * step + np.array([0, 2.1, 4.2]))
    return np.where((np.hypot(rows - rng.uniform(-1, 1), columns) < 6)[..., None], colour, 40)


@pytest.mark.parametrize("draw", [place, size, angle, shade, hue])
@settings(max_examples=2)
@given(st.integers(0, 999), st.sampled_from([16, 20, 27]), st.integers(3, 5), st.sampled_from([4, 0, 8]))
def test_easy_sets_are_read_as_well_as_by_nearest_neighbour(draw, seed, side, n_classes, noise):
    rng, grid = np.random.default_rng(seed), np.indices((side, side)) - side // 2
    labels = np.arange(30 * n_classes) % n_classes
    images = rng.normal([draw(label, *grid, rng) for label in labels], noise).clip(0, 255).astype(np.uint8)
    train, test, rows = slice(10 * n_classes), slice(10 * n_classes, None), images.reshape(len(images), -1)
    nearest = KNeighborsClassifier(1).fit(rows[train], labels[train]).score(rows[test], labels[test])
    model = HierarchicalHTM(random_state=seed).fit(images[train], labels[train])
    assert model.score(images[test], labels[test]) >= nearest - 0.05
