import io

import pytest
from live_widgets import builders
from PIL import Image

from htmlib import Store, show
from htmlib.show.lab import Lab
from htmlib.study import incremental, recipes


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
    live.controls["overlap"].value = 12
    assert "overlap below its patch" in live.caption.value


def test_boosting_learns_in_the_hsr_widget():
    live = show.refinement.Stepper(incremental.pretrained(recipes.SPARSE))
    chosen = "tpg 50, spcg 97, coincidences", "boosting"
    live.controls["options"].value, live.controls["selection"].value = chosen
    for _ in range(6):
        live.button.click()
    first, *later = live.runs[chosen][1].get_ydata()
    assert min(later) > first - 5 and later[-1] > first + 3


def test_a_lab_reads_papermills_false_and_sets_no_paper_against_other_data(tmp_path):
    lab = Lab("digits", tmp_path, "false")
    assert not lab.store.recompute and lab.paper("figures") is None
    with pytest.raises(ValueError, match="True or False"):
        Lab("digits", tmp_path, "perhaps")
