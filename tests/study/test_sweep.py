import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from stopping import STOPS

from htmlib import SingleLevelHTM, Store, sweep
from htmlib.study.store import read_rows

SMALL = {"architectures": ["16_4_0_4", "24_8_4_5", "20_5_0_4", "18_6_0_3"], "memories": [1, 16]}


@pytest.fixture(scope="module")
def rows(digits):
    return sweep(digits, **SMALL)


def assert_equal_separate_fits(data, rows):
    train = data.train.without_defects()
    for row in rows.to_dict("records"):
        settings = {name: row[name] for name in ("architecture", "max_dist", "sigma", "transition_memory", "n_groups")}
        model = SingleLevelHTM(**settings).fit(train.images, train.labels)
        assert model.score(data.test.images, data.test.labels) == pytest.approx(row["accuracy"], abs=1e-9), row
        assert np.mean([node.n_groups for node in model.network_.levels[0]]) == pytest.approx(row["groups"], abs=0.0051)


def test_rows_equal_separate_fits(digits, rows):
    assert len(rows) == 4 * 3 * 2 * 12
    assert_equal_separate_fits(digits, rows.sample(25, random_state=0))


def test_rows_equal_separate_fits_when_ink_is_faint(digits):
    faint = type(digits)("faint", *(type(s)(s.images // 2, s.labels) for s in (digits.train, digits.test)))
    row = sweep(faint, ["16_4_0_4"], ["low"], [4], [10]).iloc[0]
    settings = row[["architecture", "max_dist", "sigma", "transition_memory", "n_groups"]]
    model = SingleLevelHTM(**settings, pixel_range=(0, 255)).fit(faint.train.images, faint.train.labels)
    assert model.score(faint.test.images, faint.test.labels) == row.accuracy


def test_shipped_usps_rows_equal_separate_fits(usps, tmp_path):
    shipped = sweep(usps, store=Store(tmp_path, read_only=True))
    assert len(shipped) == 2736
    assert_equal_separate_fits(usps, shipped.sample(8, random_state=0))


@pytest.mark.parametrize("stop", STOPS)
def test_a_stopped_sweep_resumes_with_no_row_lost_or_doubled(digits, rows, tmp_path, stop):
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # background jobs ignore it
    code += f"from htmlib import *; sweep(load_dataset('digits'), **{SMALL}, store=Store({str(tmp_path)!r}), n_jobs=1)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "sweep.csv").exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
    kept = len(read_rows(tmp_path / "sweep.csv"))
    assert 0 < kept < len(rows) and kept % 24 == 0
    pd.testing.assert_frame_equal(sweep(digits, **SMALL, store=Store(tmp_path)), rows, check_dtype=False)
    assert len(read_rows(tmp_path / "sweep.csv")) == len(rows)


def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(digits, rows, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster) as client:
        victim = min(client.run(os.getpid).values())

        class Sabotaged(Store):
            def _add(self, table, new):
                if table == "sweep" and not (tmp_path / "sweep.csv").exists():
                    os.kill(victim, signal.SIGKILL)
                super()._add(table, new)

        found = sweep(digits, **SMALL, store=Sabotaged(tmp_path), scheduler=cluster.scheduler_address)
        assert victim not in client.run(os.getpid, on_error="ignore").values()
    pd.testing.assert_frame_equal(found, rows)


def test_bad_arguments_are_explained(digits):
    with pytest.raises(ValueError, match="Unknown setups"):
        sweep(digits, setup_names=["lowest"])
    with pytest.raises(ValueError, match="none below 1"):
        sweep(digits, group_counts=[0])
