import io
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from forms import drawn_seven, write_folder
from PIL import Image
from stopping import posix_only

from htmlib import SingleLevelHTM
from htmlib.batch import running
from htmlib.cli import main


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert stop.value.code == 1
    return capsys.readouterr().err.strip().splitlines()[-1]


@pytest.fixture
def series(tmp_path, monkeypatch):
    """A series of two small notebooks, run from an empty folder."""
    parameters = 'dataset = ""\nout = ""\nrecompute = False\nloud = True\nn_groups = 1\npause = 0.0'
    cells = [
        nbformat.v4.new_markdown_cell(
            "# 00 · Tiny\n\nSee [the next](01_next.ipynb) and [the API](../docs/api.md#stages)."
        ),
        nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell("print(dataset, loud, n_groups, out)"),
        nbformat.v4.new_code_cell("__import__('time').sleep(pause)"),
    ]
    (tmp_path / "notebooks").mkdir()
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    for name, own in {"00_tiny": cells, "01_next": [nbformat.v4.new_markdown_cell("# 01 · Next"), cells[1]]}.items():
        nbformat.write(nbformat.v4.new_notebook(cells=own, metadata=metadata), tmp_path / "notebooks" / f"{name}.ipynb")
    monkeypatch.setattr(running, "shipped", lambda name: tmp_path / name)
    monkeypatch.setenv("HTMLIB_DATA", str(tmp_path / "no data"))
    (tmp_path / "où ça").mkdir()
    monkeypatch.chdir(tmp_path / "où ça")
    return tmp_path / "où ça"


def text_of(path):
    return path.read_text()


def test_without_usps_a_run_says_so(series, capsys):
    out = series / "runs" / "digits"
    main(["run", "00", "-p", "loud", "false", "-p", "n_groups", "auto"])
    said = capsys.readouterr()
    assert "USPS is out of reach" in said.err and "Scorecard" in said.out and "the book" not in said.err
    assert "digits False auto" in text_of(out / "00_tiny.html")
    assert '<a href="00_tiny.html">00 · Tiny</a>' in (index := text_of(out / "index.html")) and "1 of 2" in index


def test_a_path_runs_the_readers_own_copy_and_never_overwrites_it(series, capsys):
    copy = (series.parent / "notebooks" / "00_tiny.ipynb").read_text().replace("print(dataset", "print('mine'")
    (series / "00_tiny.ipynb").write_text(copy)
    main(["run", "00_tiny.ipynb", "--out", "book"])
    assert "mine True 1" in text_of(series / "book" / "00_tiny.html")
    assert "overwrite the notebook" in refusal(capsys, "run", "00_tiny.ipynb", "--out", ".")
    assert text_of(series / "00_tiny.ipynb") == copy


def test_a_failed_run_is_marked_and_its_book_holds_no_dead_link_folder_or_users_markup(series, few, capsys):
    np.savez(data := series / "<img src=x>{{ 1 }}.npz", x_train=few.images, y_train=few.labels)
    said = refusal(capsys, "run", "--dataset", data, "--out", "book", "-p", "pause", "-1")
    assert "00_tiny.ipynb failed in cell [4], `__import__('time').sleep(pause)`: ValueError" in said
    index, chapter = text_of(series / "book" / "index.html"), text_of(series / "book" / "00_tiny.html")
    assert "This run failed" in index and "1 of 2 chapters" in index and "own-&lt;img src=x&gt;{{ 1 }}" in index
    assert "This chapter failed" in chapter and "must be non-negative" in chapter and "docs/api.html#stages" in chapter
    for page in map(text_of, (series / "book").glob("*.html")):
        assert "01_next." not in page and series.name not in page and "<img src=x" not in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--dataset", "usps"], "zip.train.gz is not in"),
        (["--dataset", "nowhere"], "neither a file"),
        (["7"], "no notebook 07; choose from 00"),
        (["-p", "lout", "1"], "Unknown parameter lout. Valid parameters: loud (bool, True), n_groups"),
        (["-p", "loud", "maybe"], "loud cannot be 'maybe'. Valid parameters"),
        (["-p", "n_groups", "1.5"], "n_groups cannot be"),
        (["-p", "pause", "auto"], "pause cannot be"),
        (["-p", "dataset", "usps"], "use --dataset"),
        (["-p", "pause", "60", "--timeout", "3"], "cell [4], `__import__('time').sleep(pause)`: it ran past 3 s"),
        (["--out", "../notebooks"], "overwrite the notebooks"),
    ],
)
def test_a_bad_run_ends_with_one_line(series, capsys, arguments, cause):
    assert cause in refusal(capsys, "run", *arguments)


def test_train_then_predict(digits, tmp_path, capsys):
    names = np.array("zero one two three four five six seven eight nine".split())  # noqa: SIM905
    data, model, seven = tmp_path / "mes données.npz", tmp_path / "modèle.npz", tmp_path / "7.png"
    np.savez(data, x_train=digits.train.images / 255, y_train=names[digits.train.labels])
    seven.write_bytes(drawn_seven().getvalue())
    main(["train", str(data), "--out", str(model), "--epochs", "3"])
    assert "held out" in (said := capsys.readouterr().out) and "Test accuracy" in said
    main(["predict", str(model), str(seven)])
    assert capsys.readouterr().out.startswith(f"{seven}\tseven\t")
    assert "exists already" in refusal(capsys, "train", data, "--out", model)
    assert "not a readable picture" in refusal(capsys, "predict", model, __file__)
    assert "No such file" in refusal(capsys, "predict", tmp_path / "none.npz", seven)
    assert "not an htmlib model" in refusal(capsys, "predict", data, seven)


@pytest.mark.parametrize("kind", ["flat_model", "deep_model"])
def test_predict_answers_each_good_picture_in_order_and_names_the_bad(digits, request, kind, tmp_path, capsys):
    model, images = request.getfixturevalue(kind), digits.test.images[:20]
    model.save(tmp_path / "model.npz")
    paths = [str(tmp_path / f"{index}.png") for index in range(len(images))]
    for index, (path, image) in enumerate(zip(paths, images, strict=True)):
        Image.fromarray(~image if index % 2 else image).save(path)
    with pytest.raises(SystemExit, match="1"):
        main(["predict", str(tmp_path / "model.npz"), *paths[:5], "lost.png", *paths[5:], "--familiarity", "0"])
    said = capsys.readouterr()
    expected = [[path, str(label)] for path, label in zip(paths, model.predict(images), strict=True)]
    assert [line.split("\t")[:2] for line in said.out.splitlines()] == expected
    assert said.err == "htmlib: lost.png: No such file or directory\n"


def test_importing_compiles_nothing():
    code = "import gc, htmlib; from numba.core.registry import CPUDispatcher\n"
    code += "print([len(kernel.signatures) for kernel in gc.get_objects() if type(kernel) is CPUDispatcher])"
    counts = eval(subprocess.check_output([sys.executable, "-c", code]))
    assert len(counts) > 20 and not any(counts)


@pytest.mark.parametrize("name", ["index.html", "search.html"])
def test_a_run_keeps_a_page_that_it_did_not_write(series, capsys, name):
    (series / name).write_text("mine")
    assert "will not be replaced" in refusal(capsys, "run", "--dataset", "digits", "--out", series)
    assert text_of(series / name) == "mine" and not (series / "00_tiny.ipynb").exists()


@posix_only
def test_rows_survive_a_tab_in_a_name_and_a_console_that_is_not_utf8(few, tmp_path, monkeypatch):
    model = SingleLevelHTM("16_8_0_2").fit(few.images, np.array(["零", "a\tb"])[few.labels % 2])
    model.save(tmp_path / "model.npz")
    write_folder(tmp_path / "in", few.images[:4], ["x\ty\n"] * 4)
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    main(["predict", str(tmp_path / "model.npz"), str(tmp_path / "in")])
    console.seek(0)
    answers = [line.split("\t")[1:] for line in console.read().splitlines()]
    assert answers == [[["\\u96f6", "a\\tb"][label % 2]] for label in few.labels[:4]]
