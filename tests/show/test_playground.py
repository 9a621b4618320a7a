import copy
import io

import numpy as np
import pytest
from drawings import AMERICAN, EUROPEAN, arc, on_the_pad
from forms import drawn_seven, write_folder

from htmlib import HierarchicalHTM, read_image
from htmlib.data.dataset import Dataset
from htmlib.data.strokes import with_strokes
from htmlib.show.playground import Playground, load_own, reading


@pytest.fixture(scope="module")
def deep_model(deep_model):
    """With its sentinel, which every copy then has."""
    model = copy.deepcopy(deep_model)
    model.sentinel()
    return model


def board_for(model, keep=None):
    board = Playground(model, keep)
    board.read(drawn_seven().getvalue(), "seven.png")
    return board


def says(board, label):
    return f"I read {label}<" in board.view.caption.value


def cross(lean):
    return on_the_pad([[(50 + lean, 50), (190, 190 - lean)], [(190, 50 + lean), (50, 190)]])


@pytest.mark.parametrize("name", ["usps", "digits"])
def test_european_and_american_digits_are_read(request, name):
    train = with_strokes(request.getfixturevalue(name))
    model = HierarchicalHTM(epochs=3, random_state=0).fit(train.images, train.labels)
    drawn = [read_image(io.BytesIO(on_the_pad(strokes)), like=model) for strokes in AMERICAN + EUROPEAN]
    american, european = right = model.predict(drawn).reshape(2, 10) == np.arange(10)
    assert right.sum() >= 19
    assert european[1] and american[[4, 7, 9]].all()  # the long upstroke, the open 4, the plain 7, the straight 9


def test_five_drawings_of_a_b_leave_an_8_of_two_circles_an_8(usps, rng):
    train = with_strokes(usps)
    model = HierarchicalHTM(epochs=3, random_state=0).fit(train.images, train.labels)

    def drawn(strokes):
        return read_image(io.BytesIO(on_the_pad(strokes)), like=model)

    bees, eights = [], []
    for lean, upper, lower in rng.integers(-8, 9, (20, 3)):
        bowls = [*arc(110, 77, 42 + upper, 39, -90, 90), (78, 117), *arc(115, 161, 50 + lower, 44, -90, 90)]
        bees.append(drawn([[(75, 205), (75 + lean, 38), *bowls, (75, 205)]]))
        eights.append(drawn([arc(120 + lean, 76, 34 + upper, 38, 0, 360), arc(120, 160, 44 + lower, 46, 0, 360)]))
    for bee in bees[:5]:
        model.correct(bee, "B")
    assert np.mean(model.predict(eights) == "8") >= 0.95 and np.mean(model.predict(bees[5:]) == "B") >= 0.9


def test_strokes_join_digits_alone(few):
    assert len(with_strokes(Dataset("fashion", few, few))) == len(few) < len(with_strokes(Dataset("usps", few, few)))


def test_correct_clear_and_a_file_that_is_no_picture(deep_model):
    board = board_for(copy.deepcopy(deep_model))
    assert says(board, 7)
    board.label.value = 1
    board.teach.click()
    assert says(board, 1)
    board._received(board.pad, {"drawing": ""}, [])
    assert board.teach.disabled and "Draw one" in board.view.caption.value
    board.read(b"text", "<b>.png")
    assert "&lt;b&gt;.png is not a readable picture" in board.view.caption.value and not board.bars.value


def test_corrections_outlast_the_kernel_and_can_be_undone_and_cleared(deep_model, digits, tmp_path):
    keep = tmp_path / "corrections.npz"
    board = board_for(copy.deepcopy(deep_model), keep)
    board.teach.click()
    assert board.teach.disabled and says(board, 7) and not keep.exists()
    board.label.value = 1
    board.teach.click()
    assert says(board, 1) and board.label.value is None
    for again in (board_for(board.model, keep), board_for(copy.deepcopy(deep_model), keep)):
        assert says(again, 1) and len(again.corrections) == 1
    again.forget.click()
    assert says(again, 7) and says(board_for(copy.deepcopy(deep_model), keep), 7)
    again.undo.click()
    assert says(again, 1)
    again.undo.click()
    assert np.array_equal(*(model.predict_proba(digits.test.images) for model in (again.model, deep_model)))


def test_a_new_class_is_learned_kept_and_undone(deep_model, digits, tmp_path):
    keep, name, shown = tmp_path / "corrections.npz", "<b>十字", "&lt;b&gt;十字"
    board = Playground(copy.deepcopy(deep_model), keep)
    board.new_class.value = f" {name} "
    for lean in (-20, 0, 20):
        board.read(cross(lean), "cross.png")
        board.teach.click()
    assert board.label.options == (*"0123456789", name)
    board.label.value = "7"
    assert board.truth == "7" and not board.new_class.value
    for again in (board, board_for(copy.deepcopy(deep_model), keep)):
        again.read(cross(10), "unseen.png")
        assert says(again, shown) and shown in again.bars.value
        again.read(drawn_seven().getvalue(), "seven.png")
        assert says(again, 7)
    for _ in range(3):
        again.undo.click()
    assert again.label.options == tuple(range(10))
    assert np.array_equal(*(model.predict_proba(digits.test.images) for model in (again.model, deep_model)))


def test_double_clicks_lose_and_double_nothing_and_undo_outlasts_the_kernel(deep_model, tmp_path):
    board = board_for(copy.deepcopy(deep_model), keep := tmp_path / "corrections.npz")
    board.new_class.value = "hook"
    for button, kept in [(board.teach, 1), (board.forget, 0)]:
        button.click()
        button.click()
        assert len(board.corrections) == kept
    again = board_for(copy.deepcopy(deep_model), keep)
    assert says(again, 7) and not again.undo.disabled
    again.undo.click()
    assert says(again, "hook")
    again.undo.click()
    assert says(again, 7) and again.undo.disabled
    again.redo.click()
    assert says(again, "hook")


@pytest.mark.filterwarnings("error")  # matplotlib warns of a letter that it lacks, and of a layout that collapses
def test_one_picture_a_class_with_long_and_foreign_names(few, tmp_path, capsys):
    names = ["猫", "a very long name " * 5 + "indeed"]
    write_folder(tmp_path, [few.images[few.labels == digit][0] for digit in (0, 1)], names)
    (tmp_path / "nothing yet").mkdir()
    own = load_own(tmp_path)
    assert "No picture is left over to test" in capsys.readouterr().out and "without pictures: nothing yet" in own.note
    model = HierarchicalHTM(epochs=2, random_state=0).fit(own.train.images, own.train.labels)
    reading(model, own.train.images[0]).savefig(io.BytesIO())
    assert all(name in board_for(model).bars.value for name in names)


def test_a_lone_class_and_a_relative_path_are_explained(few, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="A relative path starts from"):
        load_own("mine")
    write_folder(tmp_path / "mine", few.images[:3], ["cats"] * 3)
    (tmp_path / "mine" / "dogs").mkdir()
    with pytest.raises(ValueError, match="Only the class cats has pictures.*without pictures: dogs"):
        load_own("mine")
