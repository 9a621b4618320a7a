"""Real faults in real processes: kills, Ctrl-C, a disk that takes no more, and an install that cannot be written."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from stopping import STOPS, posix_only

import htmlib
from htmlib.study.store import read_rows

ROOT = Path(__file__).parent.parent
HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # background jobs ignore it
COMMAND = [sys.executable, "-c", HEED_CTRL_C + "from htmlib.cli import main; main()"]
# Root ignores file permissions until it gives up the capability to.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and os.geteuid() == 0 else []
pytestmark = posix_only


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "the process ended early"
        time.sleep(0.002)


@pytest.fixture
def saved(flat_model, tmp_path):
    flat_model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("stop", STOPS)
def test_a_stopped_save_leaves_the_old_model_and_the_next_succeeds(flat_model, saved, stop):
    code, before = HEED_CTRL_C + "import htmlib, sys; model = htmlib.load_model(sys.argv[1])\n", saved.read_bytes()
    code += "model.examples_ = model.examples_.repeat(2000, axis=0); model.save(sys.argv[1])"  # takes seconds
    with subprocess.Popen([sys.executable, "-c", code, saved], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: any(draft.stat().st_size for draft in saved.parent.glob(".*.part")), process)
        process.send_signal(stop)
    assert process.returncode and saved.read_bytes() == before
    flat_model.save(saved)
    assert htmlib.load_model(saved).get_params() == flat_model.get_params()


def test_a_disk_that_takes_no_more_is_named_and_the_old_model_stays(saved):
    code, before = "import htmlib, resource, sys; model = htmlib.load_model(sys.argv[1])\n", saved.read_bytes()
    code += "resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)); model.save(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", code, saved], capture_output=True, text=True)
    assert done.stderr.strip().endswith(f"Cannot write {saved}: File too large")
    assert list(saved.parent.iterdir()) == [saved] and saved.read_bytes() == before


def test_ctrl_c_in_a_notebook_ends_the_run_and_the_next_goes_on(tmp_path):
    command = [*COMMAND, "run", "01", "--dataset", "digits", "--recompute", "--out", tmp_path]
    rows = tmp_path / "results"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_until((rows / "audit.csv").exists, process)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130 and said.endswith("htmlib: stopped; finished work is kept.\n")
    assert "Traceback" not in said  # the dying kernel may log a line of its own
    kept = read_rows(rows / "audit.csv")
    subprocess.run(command, check=True, capture_output=True)
    pd.testing.assert_frame_equal(read_rows(rows / "audit.csv"), kept)
    assert len(read_rows(rows / "audit-control.csv")) == 200
    assert "read from disk" in nbformat.writes(nbformat.read(tmp_path / "01_usps_audit.ipynb", 4))


def test_a_read_only_install_on_a_path_with_spaces_and_accents(tmp_path):
    install, work = tmp_path / "lecture seule é", tmp_path / "mes résultats"
    for folder in ("htmlib", "notebooks", "data", "docs"):
        shutil.copytree(ROOT / folder, install / folder, ignore=shutil.ignore_patterns("__pycache__", "runs"))
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    work.mkdir()
    nowhere = dict.fromkeys(["PYTHONPATH", "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(install))

    def htmlib_command(*arguments):
        command = [*AS_A_USER, *COMMAND, *arguments]
        return subprocess.run(command, cwd=work, env=os.environ | nowhere, capture_output=True, text=True)

    try:
        refused = htmlib_command("train", "digits", "--out", install / "model.npz")
        assert refused.stderr == f"htmlib: Cannot write in {install}: Permission denied\n"
        assert str(install) in htmlib_command("run", "--dataset", "digits", "--out", install / "notebooks").stderr
        done = htmlib_command("run", "00", "--dataset", "digits")
        assert done.returncode == 0, done.stderr
        assert "test set correctly" in (work / "runs" / "digits" / "00_start_here.html").read_text()
    finally:
        subprocess.run(["chmod", "-R", "u+w", install], check=True)
