"""The algorithms that the notebooks build in the open are those of `htmlib.plain`."""

import ast
import time

import nbformat
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from htmlib import plain
from htmlib.batch.running import choose_notebooks
from htmlib.data import sdigit
from htmlib.model.levels.patches import PatchLevel
from htmlib.model.levels.tuples import TupleLevel
from htmlib.model.network import Network, Node
from htmlib.model.scales import BoxCount


def statements(number, tag=None):
    cells = nbformat.read(choose_notebooks([number])[0], 4).cells
    chosen = [c for c in cells if c.cell_type == "code" and (not tag or tag in c.metadata.get("tags", ()))]
    return [statement for cell in chosen for statement in ast.parse(cell.source).body]


def run(body, **names):
    exec(compile(ast.Module(body, []), "notebook", "exec"), names)
    return type("Lesson", (), names)


def functions(number, **names):
    """A notebook's functions alone. `names` stand for the variables that they use."""
    return run([each for each in statements(number) if isinstance(each, ast.FunctionDef)], np=np, cdist=cdist, **names)


@pytest.fixture
def points(rng):
    return rng.integers(0, 256, (60, 4)).astype(np.uint8)


def test_pooling_and_box_counting(points):
    kept = plain.nodes.pool(points, 120)
    assert np.array_equal(functions("00").pool(points, 120), kept)
    assert np.array_equal(functions("07").pool(points, 120), kept)
    lesson, radii = functions("04"), np.geomspace(20, 400, 12)
    counts = [lesson.count_boxes(cdist(points, points), radius) for radius in radii]
    assert counts == plain.nodes.count_boxes(points, radii)
    assert lesson.turning_point(radii, counts) == pytest.approx(BoxCount(radii, np.array(counts)).turning_point())
    assert lesson.entropy_sigma(cdist(points[:1], points)) == pytest.approx(plain.nodes.sigma(points, points[:1]))


def test_the_permutation_test(rng):
    train, test = rng.normal(size=(40, 3)), rng.normal(size=(20, 3))
    lesson, observed = functions("01", rng=np.random.default_rng(1)), plain.audit.log_overlap(train, test)
    assert np.log(lesson.covered(train, test)) == pytest.approx(observed)
    shuffled = plain.audit.shuffled_overlaps(np.vstack([train, test]), len(test), 2000, rng)
    assert lesson.p_value(train, test, 2000) == pytest.approx(np.mean(shuffled <= observed), abs=0.05)


def test_greedy_ordering(points):
    assert functions("02").greedy(points.astype(float)) == plain.nodes.greedy_order(points)


def test_the_top_node(rng):
    lesson, winning, labels = functions("05"), rng.integers(0, 3, (40, 3)), rng.integers(0, 4, 40)
    beliefs = rng.random((3, 3))
    expected = plain.single.class_scores(list(beliefs), winning, labels, "dot")
    assert np.allclose(lesson.class_scores(beliefs, *lesson.learn_top(winning, labels)), expected)


@pytest.mark.parametrize("size", [3, 6])
def test_from_transitions_to_a_table(rng, size):
    lesson, winners = functions("07"), rng.integers(-2, 3, (8, 50)).cumsum(1) % 24
    counts = plain.nodes.transitions(winners.ravel(), 24, 1, np.arange(8).repeat(50))
    assert np.array_equal(links := lesson.count_links(winners, 24), counts + counts.T)
    shares = rng.dirichlet(np.full(24, 5))
    assert np.allclose(flow := lesson.flows(links, shares), plain.groups.flows(links, shares))
    groups, expected = lesson.maxstab(flow, shares, size), plain.groups.maxstab(flow, shares, size)
    assert np.array_equal(groups[:, None] == groups, expected[:, None] == expected)
    assert np.allclose(lesson.fuzzy_table(flow, shares, groups), plain.groups.fuzzy_table(flow, shares, groups))


def test_08_repeats_the_code_of_07_exactly():
    first, second = ([ast.dump(each) for each in statements(number, "by-hand")] for number in ("07", "08"))
    assert first and second[: len(first)] == first


def test_the_cells_alone_pretrain_and_refine_a_hierarchy_as_the_plain_versions_do():
    body = statements("08", "by-hand")
    imports = [node for each in body for node in ast.walk(each) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [line for line in map(ast.unparse, imports) if "htmlib" in line] == ["from htmlib.data import sdigit"]
    start = time.thread_time()
    lesson = run(body, __name__=__name__)
    assert time.thread_time() - start < 60
    assert lesson.curve[40] - lesson.curve[0] >= 0.1

    few = sdigit.moved_set(65, epoch=1)[62:]
    first, *above = ([Node(node.children, node.coincidences, node.table)] for node in lesson.network)
    levels = [PatchLevel(first, lesson.SIGMA), *map(TupleLevel, above)]
    twin = Network((16, 16), levels, np.full(10, 0.1)).astype(np.float64)
    expected = [plain.messages.posterior(twin, image) for image in few.images]
    assert np.allclose(lesson.posterior(lesson.network, few.images), expected)
    plain.hsr.refine(twin, few.images, few.labels, 0.5)
    for node, [expected] in zip(lesson.refine(lesson.network, few, (0.5,) * 3), twin.levels, strict=True):
        assert np.allclose(node.table, expected.table)
