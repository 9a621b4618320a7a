"""What a notebook leaves in its folder."""

import pandas as pd
import pytest

import htmlib
from htmlib.cli import main
from htmlib.show import plots
from htmlib.show.lab import Lab


def run(out, figure_format="png", **parameters):
    lab, table = Lab("digits", out, figure_format=figure_format), pd.DataFrame({"a": [1.5, 2]}, ["=1+1", "b"])
    lab.vary("05", **parameters)
    lab.show(plots.beside(table.a, None, "a", str(parameters)), "dots")
    lab.table(table.rename_axis("name"), "dots")
    lab.record(accuracy=0.5)


def test_each_run_adds_a_row_and_other_parameters_keep_their_own_figures(tmp_path):
    for n_groups in (11, 22, "auto", 22):
        run(tmp_path, n_groups=n_groups)
    rows = pd.read_csv(tmp_path / "results" / "experiments.csv")
    assert rows.n_groups.tolist() == ["11", "22", "auto", "22"] and rows.figures[0] == "figures/"
    assert len({(tmp_path / folder / "dots.png").read_bytes() for folder in rows.figures}) == 3
    assert pd.read_csv(tmp_path / "tables" / "dots.csv").to_numpy().tolist() == [["'=1+1", 1.5], ["b", 2]]


@pytest.mark.parametrize(("kind", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_figures_for_a_paper(tmp_path, kind, start):
    run(tmp_path, kind)
    assert (tmp_path / "figures" / f"dots.{kind}").read_bytes().startswith(start)


def test_the_version_is_the_same_everywhere(capsys, pytestconfig):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"htmlib {htmlib.__version__}\n"
    assert f"version: {htmlib.__version__}\n" in (pytestconfig.rootpath / "CITATION.cff").read_text()


def test_a_recomputation_computes_the_rows_that_only_a_claim_needs(usps, tmp_path):
    varied = Lab("usps", tmp_path, recompute=True)
    varied.vary("05", n_groups=22)
    assert varied.claims("single level").verdict.tolist() == ["not run"]
    assert "not run" not in Lab("usps", tmp_path, recompute=True).claims("single level").verdict.tolist()
    assert (tmp_path / "results" / "class-errors.csv").exists()
