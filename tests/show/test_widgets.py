import copy
import io
from datetime import datetime

import numpy as np
import pytest
from forms import drawn_seven
from live_widgets import builders
from PIL import Image

from htmlib import Store, show
from htmlib.show.lab import Lab
from htmlib.show.playground import Playground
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


def test_upload_correct_and_clear(deep_model):
    board = Playground(copy.deepcopy(deep_model))

    def upload(content, name):
        board.upload.value = [
            {"name": name, "type": "", "size": 0, "content": content, "last_modified": datetime.now()}
        ]

    upload(drawn_seven().getvalue(), "seven.png")
    assert "I read 7" in board.view.caption.value
    board.label.value = 1
    board.teach.click()
    assert "I read 1" in board.view.caption.value
    board.clear.click()
    assert board.teach.disabled and not board.image.any()
    upload(b"text", "<b>.png")
    assert "&lt;b&gt;.png is not a readable picture" in board.view.caption.value


def test_a_lab_reads_papermills_false_and_sets_no_paper_against_other_data(tmp_path):
    lab = Lab("digits", tmp_path, "false")
    assert not lab.store.recompute and lab.paper("figures") is None
    with pytest.raises(ValueError, match="True or False"):
        Lab("digits", tmp_path, "perhaps")


def test_corrections_outlast_the_kernel_and_can_be_undone_and_cleared(deep_model, digits, tmp_path):
    def board_for(model):
        board = Playground(model, tmp_path / "corrections.npz")
        board.read(drawn_seven().getvalue(), "seven.png")
        return board

    def says(board, label):
        return f"I read {label}" in board.view.caption.value

    board = board_for(copy.deepcopy(deep_model))
    board.teach.click()
    assert board.teach.disabled and says(board, 7) and not (tmp_path / "corrections.npz").exists()
    board.label.value = 1
    board.teach.click()
    assert says(board, 1) and board.label.value is None
    for again in (board_for(board.model), board_for(copy.deepcopy(deep_model))):
        assert says(again, 1) and len(again.corrections) == 1
    again.forget.click()
    assert says(again, 7) and says(board_for(copy.deepcopy(deep_model)), 7)
    again.undo.click()
    assert says(again, 1)
    again.undo.click()
    assert np.array_equal(*(model.predict_proba(digits.test.images) for model in (again.model, deep_model)))
