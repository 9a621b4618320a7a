"""Each stage and kernel against its plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

from htmlib import imaging, plain
from htmlib.model import growing, kernels, movies, ordering, scales, spatial, tables
from htmlib.model.geometry import Architecture, architectures, hierarchy_for, inked_side, wiring
from htmlib.model.merging import cut, merge_order
from htmlib.model.transitions import count_arrivals, count_transitions
from htmlib.study.published import published

rngs = st.integers(0, 2**32).map(np.random.default_rng)


def some_patches(rng, most=260):
    step = rng.choice([1, 51, 255])  # coarse levels make ties and repeats
    return (rng.integers(0, 255 // step + 1, (rng.integers(1, most), rng.integers(1, 7))) * step).astype(np.uint8)


@given(rngs)
def test_distinct_rows_come_in_order_of_first_appearance(rng):
    rows = some_patches(rng)
    distinct, number = spatial.distinct_rows(rows)
    assert list(map(tuple, distinct)) == list(dict.fromkeys(map(tuple, rows)))
    assert np.array_equal(distinct[number], rows)


@pytest.mark.parametrize("width", [1, 64, 256, 257, 784])
def test_distances_are_exact_even_at_the_extremes(rng, width):
    rows = np.r_[rng.choice([0, 255], (20, width)), rng.integers(0, 256, (20, width)), [[0] * width, [255] * width]]
    rows = rows.astype(np.uint8)
    assert np.array_equal(spatial.squared_distances(rows, rows), cdist(rows, rows, "sqeuclidean"))


@given(rngs, st.sampled_from([0, 51, 102, 130.5, 255]))
def test_pooling_and_winners(rng, max_dist):
    patches = some_patches(rng, 260 if max_dist else 60)
    stored, won = spatial.quantise(patches, max_dist)
    assert np.array_equal(stored, plain.nodes.pool(patches, max_dist))
    assert won.tolist() == plain.nodes.winners(patches, stored)


@given(rngs)
def test_winners_among_coincidences_that_repeat(rng):
    patches = some_patches(rng, 60)
    stored = patches[rng.integers(0, len(patches), 15)]
    assert spatial.nearest(patches, stored).tolist() == plain.nodes.winners(patches, stored)


@given(rngs)
def test_box_counts_equal_pooling_at_every_scale(rng):
    patches = spatial.distinct_rows(
        np.r_[some_patches(rng)[:, :1].repeat(3, 1), rng.integers(0, 256, (90, 3), np.uint8)]
    )[0]
    curve = scales.box_count([patches])
    assert curve.scales[[0, -1]] == pytest.approx([pdist(patches).min(), pdist(patches).max()])
    assert curve.counts.tolist() == [len(spatial.pool(patches, scale)) for scale in curve.scales]
    assert curve.counts[40:].tolist() == plain.nodes.count_boxes(patches, curve.scales[40:])


def test_the_turning_point_of_a_broken_power_law():
    steps = np.geomspace(1, 1000, 50)
    curve = scales.BoxCount(steps, 500 * np.minimum(1, (steps / 40) ** -2))
    assert curve.turning_point() == pytest.approx(40)
    assert curve.scale_for(5) == pytest.approx(400, rel=0.01)


@given(rngs)
def test_sigma(rng):
    patches = some_patches(rng, 80)
    assert scales.node_sigma(patches, patches[:7]) == pytest.approx(plain.nodes.sigma(patches, patches[:7]))


@given(rngs, st.integers(1, 70), st.booleans())
def test_transitions(rng, memory, in_sweeps):
    won, sweeps = rng.integers(0, 9, 60), np.sort(rng.integers(0, 4, 60)) if in_sweeps else None
    counts = plain.nodes.transitions(won, 10, memory, sweeps)
    assert np.array_equal(count_transitions(won, 10, memory, sweeps).toarray(), counts + counts.T)
    assert np.array_equal(count_arrivals(won, 10, memory, sweeps), counts.sum(0))


@given(rngs, st.integers(1, 5), st.integers(1, 16), st.booleans())
def test_nupic_grouping_with_ties_and_unlinked_coincidences(rng, memory, n_groups, equalize):
    links = count_transitions(rng.integers(0, 14, 30), 15, memory, np.sort(rng.integers(0, 8, 30)))
    expected = plain.groups.nupic(links.toarray(), n_groups, 10 if equalize else 1)
    assert np.array_equal(cut(merge_order(links, equalize), n_groups), expected)


@given(rngs, st.integers(1, 8))
def test_grown_groups(rng, size):
    counts, shares = rng.random((25, 25)) * (rng.random((25, 25)) < 0.15) * 100, rng.dirichlet(np.ones(25))
    flow = growing.flows(csr_array(counts + counts.T), shares)
    seeds, both = np.argsort(-flow.sum(0), kind="stable"), csr_array(flow + flow.T)
    grown = growing._maxstab(seeds, both.indptr, both.indices, both.data, shares, size)
    assert np.array_equal(grown, plain.groups.maxstab(flow.toarray(), shares, size))
    grown = growing._george(seeds, flow.indptr, flow.indices, flow.data, size, 3)
    assert np.array_equal(grown, plain.groups.george(flow.toarray(), size))
    assert np.allclose(flow.toarray(), plain.groups.flows(counts + counts.T, shares))
    groups = growing.grow_groups(flow, shares, "george", size)
    assert np.array_equal(groups, plain.groups.join_small(grown, flow.toarray(), min(3, size)))
    table = growing.fuzzy_table(flow, shares, groups).toarray()
    assert np.allclose(table, plain.groups.fuzzy_table(flow.toarray(), shares, groups), atol=1e-6)
    assert np.allclose(tables.group_table(groups, shares).toarray(), plain.groups.crisp_table(shares, groups))


@given(rngs, st.sampled_from([1, 3, 70]), st.integers(1, 10))
def test_message_kernels(rng, lanes, width):
    rows, values = rng.normal(size=(12, lanes)), rng.normal(size=(20, lanes))
    taps, weights = rng.integers(0, 12, (20, width)).astype(np.uint32), rng.random(20)
    assert np.allclose(kernels.gather_sum(taps, rows), rows[taps].sum(1))
    scattered = np.zeros_like(rows)
    kernels.scatter_sum(taps, values, scattered)
    assert np.allclose(scattered, (taps[:, :, None] == np.arange(12)).sum(1).T @ values)
    groups, sources = np.arange(20) % 5, taps[:, 0]
    assert np.array_equal(kernels.group_max(values, groups, 5), values.reshape(4, 5, lanes).max(0))
    assert np.allclose(kernels.sum_columns(values.T.copy(), groups, 5), values.reshape(4, 5, lanes).sum(0).T)
    matrix = csr_array((weights, (groups, sources)), (5, 12))
    assert np.allclose(kernels.spread(sources, groups, weights, rows, 5), matrix @ rows)
    assert np.allclose(kernels.paired_dots(groups, sources, values, rows), (values @ rows.T)[groups, sources])
    expected = np.maximum(values - values.max(0), -2)
    kernels.subtract_max(values, -2)
    assert np.allclose(values, expected)


@given(rngs, st.floats(0.05, 0.99))
def test_strongest(rng, share):
    matrix = rng.normal(size=(8, 15)) ** 3
    assert np.array_equal(tables.keep_strongest(matrix, share).toarray(), plain.groups.strongest(matrix, share))


@given(rngs)
def test_greedy_order(rng):
    images = some_patches(rng, 40)
    assert ordering.greedy_order(images).tolist() == plain.nodes.greedy_order(images)


@given(rngs)
def test_the_genetic_search(rng):
    points = rng.integers(0, 10**6, (9, 2))
    distances, draws = cdist(points, points, "cityblock"), rng.random((40, 8))
    tours = np.array([rng.permutation(9) for _ in range(6)])
    assert ordering._evolve(distances, tours.copy(), draws)[0].tolist() == plain.nodes.evolve(distances, tours, draws)


def test_the_genetic_search_finds_the_shortest_path_along_a_line(rng):
    points = rng.permutation(np.arange(0, 240, 20, np.uint8))[:, None]
    order, history = ordering.genetic_order(points, rng, births=5000)
    assert sorted(order) == list(range(12))
    assert history[-1] == np.abs(np.diff(points[order, 0].astype(int))).sum() == 220 < history[0]


@pytest.mark.parametrize("name", [name for name in movies.ORDERINGS if name != "exhaustive"])
def test_a_movie_shows_each_image_once(few, name):
    movie = movies.make_movie(few.images, few.labels, name, random_state=0)
    assert sorted(movie.sources) == list(range(len(few)))
    assert np.array_equal(movie.frames, few.images[movie.sources])
    assert (np.diff(few.labels[movie.sources]) >= 0).all() == (name != "shuffled")


def test_a_zigzag_visits_every_place_in_steps_of_one_pixel(rng):
    image = np.pad(np.full((1, 3, 2), 255, np.uint8), [(0, 0), (1, 2), (3, 1)])
    movie = movies.zigzag(image, 6)
    for sweep in (0, 1):
        corners = np.array([np.argwhere(frame)[0] for frame in movie.frames[movie.sweeps == sweep]])
        assert sorted(map(tuple, corners)) == list(np.ndindex(4, 5))
        assert (np.abs(np.diff(corners, axis=0)).sum(1) == 1).all()


def test_a_random_walk_turns_scales_and_moves_a_pattern_in_small_steps(rng):
    bar = np.pad(np.full((1, 10, 2), 255, np.uint8), [(0, 0), (3, 3), (7, 7)])
    walk = movies.random_walk(bar, 16, rng)
    assert np.array_equal(walk.sweeps, movies.zigzag(bar, 16).sweeps)
    inks = [np.argwhere(frame > 100) for frame in walk.frames[walk.sweeps == 0]]
    slants = [np.polyfit(*ink.T, 1)[0] for ink in inks]
    assert np.ptp(slants) > 0.5 > 2 * np.median(np.abs(np.diff(slants)))
    assert np.ptp([ink.mean(0) for ink in inks], axis=0).min() > 3
    assert np.ptp(walk.frames.sum((1, 2))) > 0.2 * bar.sum()


def test_an_endless_sweep_is_refused():
    with pytest.raises(ValueError, match="above the limit"):
        movies.make_movie(np.zeros((7000, 16, 16), np.uint8), np.zeros(7000), "exhaustive", retina=28)


@given(rngs)
def test_warp_is_bilinear_resampling(rng):
    image = rng.integers(0, 256, (1, 9, 12), np.uint8)
    maps = imaging.affine(rng.uniform(-90, 90, 1), rng.uniform(0.5, 2, (1, 2)), rng.uniform(-2, 2, (1, 2)))
    centre = np.array([4, 5.5])
    offset = centre + maps[0, :, 2] - maps[0, :, :2] @ centre
    expected = ndimage.affine_transform(image[0].astype(float), maps[0, :, :2], offset, order=1, mode="grid-constant")
    assert np.abs(imaging.warp(image, maps)[0] - expected).max() <= 0.501


def test_the_criteria_give_the_papers_architectures_and_one_more():
    assert set(map(str, architectures(16))) == {*published("stolc-table2").architecture, "30_8_6_12"}


@pytest.mark.parametrize("side", range(1, 65))
def test_automatic_geometries_hold_the_image(side):
    assert Architecture.for_side(side).retina >= side
    retina, levels = hierarchy_for(side)
    assert retina >= side and np.unique(wiring(retina, levels)[0].children).size == retina**2


def test_only_an_empty_border_is_cropped():
    assert inked_side(np.ones((2, 20, 20))) == 20
    assert inked_side(np.pad(np.ones((2, 20, 20)), [(0, 0), (4, 4), (4, 4)])) == 20
