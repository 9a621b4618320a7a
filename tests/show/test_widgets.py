import io
from dataclasses import replace

import numpy as np
import pytest
from live_widgets import builders
from PIL import Image

from htmlib import Store, show
from htmlib.model.geometry import Architecture, architectures
from htmlib.model.merging import cut
from htmlib.show.lab import Lab
from htmlib.study.papers import incremental, recipes


@pytest.mark.parametrize("name", builders(None, None, None, None))
def test_every_control_gives_a_new_picture_of_the_same_size(digits, flat_model, deep_model, tmp_path, name):
    live, actions = builders(digits, flat_model, deep_model, Store(tmp_path))[name]()
    size = Image.open(io.BytesIO(live.picture.value)).size
    for act in actions:
        before = live.picture.value
        act()
        assert live.picture.value != before, act
        assert Image.open(io.BytesIO(live.picture.value)).size == size


def test_an_impossible_setting_is_explained_under_the_picture():
    live = show.architectures.coverage_explorer(16)
    live.controls["patch"].value = 1
    assert "at most 0" in live.caption.value and "-" not in live.caption.value.partition(">")[2]


@pytest.mark.parametrize("side", [8, 16])
def test_the_coverage_widget_objects_to_all_that_is_not_on_the_list(side):
    sizes = range(1, side + 1)
    every = [Architecture.of(patch, overlap, grid) for patch in sizes for overlap in range(patch) for grid in sizes]
    assert [each for each in every if not show.architectures.objection(each, side)] == architectures(side)


def test_next_error_visits_every_error_and_counts_from_1(flat_model, digits):
    live = show.nodes.Explanation(flat_model, digits.test, np.array([7, 0, 30])).widget()
    number, button = live.controls["number"], live.children[0].children[-1]
    visited = [number.value]
    for _ in range(3):
        button.click()
        visited.append(number.value)
    assert visited == [8, 1, 31, 8]
    number.value = 20
    button.click()
    assert number.value == 31
    assert show.nodes.Explanation(flat_model, digits.test, np.array([])).widget().children[0].children[-1].disabled


def test_the_explanation_marks_a_defective_image(flat_model, digits):
    why = show.nodes.Explanation(flat_model, replace(digits.test, defects=(4,)), np.array([]))
    assert ["defect" in why.figure(index).axes[0].get_title() for index in (3, 4)] == [False, True]


def test_the_lens_shows_the_models_own_groups_or_says_that_it_does_not(flat_model, digits, monkeypatch):
    lens = show.nodes.NodeLens(flat_model, digits.train)
    node = lens.nodes[lens.middle]
    assert np.array_equal(lens.pooled(lens.middle)[0], node.coincidences) and not lens.note
    assert np.array_equal(cut(lens.merges(lens.middle, flat_model.transition_memory), node.n_groups), node.table.col)
    monkeypatch.setattr(show.nodes, "MOST_FRAMES", 500)
    figure = show.nodes.NodeLens(flat_model, digits.train).figure(lens.middle, 4, 10)
    assert f"of the {len(digits.train)} images" in figure.axes[0].get_xlabel()


def test_a_turned_digit_is_shifted_straight_across():
    still, moved = (show.hierarchy.posed(3, angle=90, scale=0.6, right=right) for right in (0, 2))
    assert np.array_equal(moved, np.roll(still, 2, axis=1))


@pytest.fixture(scope="module")
def pretrained():
    return incremental.pretrained(recipes.SPARSE)


def test_boosting_learns_in_the_hsr_widget(pretrained):
    live = show.refinement.Stepper(pretrained)
    chosen = "tpg 50, spcg 97, coincidences", "boosting"
    live.controls["options"].value, live.controls["selection"].value = chosen
    for _ in range(6):
        live.button.click()
    first, *later = live.runs[chosen].scores
    assert min(later) > first - 5 and later[-1] > first + 3


def test_the_hsr_widget_draws_only_what_has_learned_and_can_start_again(pretrained):
    live = show.refinement.Stepper(pretrained, size=20)
    start, limits, table = live.picture.value, live.axes.get_ylim(), pretrained.network_.top.table.copy()
    options = list(show.refinement.OPTIONS)
    live.controls["options"].value = options[1]
    assert live.axes.get_legend() is None
    for name in options[:9]:
        live.controls["options"].value = name
        live.button.click()
    colours = [line.get_color() for line in live.axes.get_legend().get_lines()]
    assert len(set(colours)) == len(colours) == show.refinement.MOST_CURVES
    live.runs[options[8], "errors"].scores.append(10)
    live.controls["options"].value = options[0]
    assert live.axes.get_ylim() == limits
    live.reset.click()
    assert live.picture.value == start and np.array_equal(pretrained.network_.top.table, table)


def test_a_lab_reads_papermills_false_and_sets_no_paper_against_other_data(tmp_path):
    lab = Lab("digits", tmp_path, "false")
    assert not lab.store.recompute and lab.paper("figures") is None
    with pytest.raises(ValueError, match="True or False"):
        Lab("digits", tmp_path, "perhaps")
