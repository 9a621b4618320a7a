"""A run replaces only its own files, a folder serves one data set, and text in a table stays text."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmlib import Store
from htmlib.data.dataset import Dataset
from htmlib.study.outputs import Outputs
from htmlib.study.papers import audit
from htmlib.study.spreadsheets import guarded, unguarded


def test_a_file_is_replaced_only_as_htmlib_left_it(digits, tmp_path):
    out = Outputs.claim(digits, tmp_path)
    for content in (b"first", b"second"):
        out.write("figures/a.png", content)
    for name in ("figures/a.png", "index.html"):
        (tmp_path / name).write_bytes(b"mine")
        with pytest.raises(ValueError, match="will not be replaced"):
            out.write(name, b"third")
        assert (tmp_path / name).read_bytes() == b"mine"


def test_of_many_files_none_is_written_if_one_is_taken(digits, tmp_path):
    (tmp_path / "b.css").write_bytes(b"mine")
    with pytest.raises(ValueError, match="b.css was not written by htmlib"):
        Outputs.claim(digits, tmp_path).write_all({"a.html": b"new", "b.css": b"new"})
    assert not (tmp_path / "a.html").exists()


def test_two_data_sets_of_one_name_never_share_a_folder(few, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one, other = (Dataset("own-train", few[:count], few[100:]) for count in (50, 60))
    folders = [Outputs.claim(data).folder for data in (one, other, one, other)]
    assert folders[0] != folders[1] and folders[:2] == folders[2:]
    with pytest.raises(ValueError, match="another data set"):
        Outputs.claim(other, folders[0])


def test_a_folder_without_a_ledger_keeps_its_files(digits, tmp_path):
    page = b"<!doctype html><title>htmlib on digits</title>"
    (tmp_path / "index.html").write_bytes(page)
    with pytest.raises(ValueError, match="will not be replaced"):
        Outputs.claim(digits, tmp_path).write("index.html", b"new")
    assert (tmp_path / "index.html").read_bytes() == page


@given(st.lists(st.text("'=+-@1a\t", max_size=4), min_size=1))
def test_guarding_is_undone_exactly(texts):
    table = guarded(pd.DataFrame({"text": texts}))
    assert unguarded(table).text.tolist() == texts and not any(text.startswith(("=", "@", "+a")) for text in table.text)


def test_a_label_that_looks_like_a_formula_is_stored_as_text(digits, tmp_path):
    names = np.array(["=1+1", "@a"])
    data = Dataset("own", *(type(part)(part.images, names[part.labels % 2]) for part in (digits.train, digits.test)))
    for _ in ("computed", "read"):
        assert audit.audit(Store(tmp_path), data, shuffles=20).label.tolist() == names.tolist()
    assert ",'=1+1," in (tmp_path / "audit.csv").read_text()
