import gzip
import hashlib
import io
import os
import subprocess
import sys
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pooch
import pytest
from forms import assert_holds
from stopping import STOPS

from htmlib import load_dataset
from htmlib.data import benchmarks, cifar, sdigit
from htmlib.data.benchmarks import Benchmark, Source, Unopened
from htmlib.data.dataset import Split
from htmlib.model.movies import zigzag
from htmlib.model.spatial import nearest
from htmlib.runtime.errors import Unavailable
from htmlib.runtime.threads import thread_map


class Handler(SimpleHTTPRequestHandler):
    cut_short = False

    def copyfile(self, source, target):
        target.write(source.read(100 if self.cut_short else -1))

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch, few):
    """A small stand-in for USPS, published on loopback."""
    (served := tmp_path / "site").mkdir()
    sources = []
    for name, split in {"zip.train.gz": few[:100], "zip.test.gz": few[100:]}.items():
        np.savetxt(served / name, np.c_[split.labels, split.images.reshape(-1, 256) / 127.5 - 1], "%.4f", newline=" \n")
        monkeypatch.setitem(benchmarks.DOWNLOAD_HASHES, name, hashlib.sha256((served / name).read_bytes()).hexdigest())
        sources.append(Source((name,), split.digest()))
    real = benchmarks.BENCHMARKS["usps"]
    monkeypatch.setitem(benchmarks.BENCHMARKS, "usps", Benchmark(real.sites, real.read, *sources))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HTMLIB_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HTMLIB_DATA", str(tmp_path / "données à moi"))
        yield served
        server.shutdown()


def test_two_runs_at_once_download_whole_files_that_then_serve_offline(site, few, monkeypatch):
    for data in thread_map(load_dataset, ["usps", "usps"], 2):
        assert np.array_equal(data.train.images, few.images[:100])
    monkeypatch.setenv("HTMLIB_MIRROR", "http://127.0.0.1:9")
    assert np.array_equal(load_dataset("usps").test.labels, few.labels[100:])


def test_a_wrong_download_is_named_and_not_kept(site):
    (site / "zip.train.gz").write_bytes(gzip.compress(b"other data"))
    with pytest.raises(ValueError, match="zip.train.gz is not the published file"):
        load_dataset("usps")
    assert not list(benchmarks.data_folder().iterdir())


def test_a_login_page_leads_to_the_next_site_and_then_to_digits(site, monkeypatch, capsys):
    (site / "portal").mkdir()
    for name in ("zip.train.gz", "zip.test.gz"):
        (site / "portal" / name).write_bytes(b"<html>Sign in</html>")
    address, usps = os.environ["HTMLIB_MIRROR"], benchmarks.BENCHMARKS["usps"]
    monkeypatch.delenv("HTMLIB_MIRROR")
    monkeypatch.setitem(benchmarks.BENCHMARKS, "usps", replace(usps, sites=(f"{address}/portal/",)))
    assert load_dataset("auto").name == "digits" and "login" in capsys.readouterr().err
    monkeypatch.setitem(benchmarks.BENCHMARKS, "usps", replace(usps, sites=(f"{address}/portal/", f"{address}/")))
    assert load_dataset("auto").name == "usps"


def test_a_broken_download_leaves_nothing_and_the_next_succeeds(site, monkeypatch):
    monkeypatch.setattr(Handler, "cut_short", True)
    with pytest.raises(Unavailable, match="zip.train.gz"):
        load_dataset("usps")
    assert not list(benchmarks.data_folder().iterdir())
    monkeypatch.setattr(Handler, "cut_short", False)
    assert len(load_dataset("usps").train) == 100


@pytest.mark.parametrize("stop", STOPS)
def test_a_stopped_download_leaves_no_half_file_and_the_next_succeeds(site, monkeypatch, stop):
    code = "import htmlib, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += "htmlib.load_dataset('usps')"

    def stop_halfway(handler, source, target):
        target.write(source.read(2000))
        process.send_signal(stop)
        process.wait()

    with monkeypatch.context() as patch:
        patch.setattr(Handler, "copyfile", stop_halfway)
        process = subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL)
        assert process.wait() == -stop
    assert not (benchmarks.data_folder() / "zip.train.gz").exists()
    assert len(load_dataset("usps").train) == 100


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named_as_the_cause_of_a_failed_download(site, monkeypatch):
    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", lambda *_: Path("/dev/full").write_text("data"))
    with pytest.raises(Unavailable, match="No space left on device"):
        load_dataset("usps")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda packed: packed[:-50], "is damaged"),
        (lambda packed: b"not gzip", "is damaged"),
        (
            lambda packed: gzip.compress(gzip.decompress(packed).replace(b"-1.0", b"-0.9", 1)),
            "does not hold the standard",
        ),
    ],
)
def test_a_bad_file_is_named_and_never_used(site, monkeypatch, spoil, cause):
    monkeypatch.setenv("HTMLIB_DATA", str(site))
    (site / "zip.test.gz").write_bytes(spoil((site / "zip.test.gz").read_bytes()))
    with pytest.raises(ValueError, match=f"zip.test.gz {cause}"):
        load_dataset("auto")


def test_without_usps_auto_says_so_and_gives_digits(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HTMLIB_DATA", str(tmp_path))
    assert load_dataset("auto").name == "digits"
    assert "USPS is out of reach" in (said := capsys.readouterr().err) and "HTMLIB_DATA" in said
    with pytest.raises(Unavailable):
        load_dataset("usps")


def test_usps(usps):
    assert (len(usps.train.without_defects()), len(usps.test.without_defects())) == (7286, 1993)
    assert usps.train.labels[list(usps.train.defects)].tolist() == [2, 5, 8, 4, 5]
    assert usps.test.labels[list(usps.test.defects)].tolist() == [8, 1, 4, 0, 5, 2, 4, 5, 0, 0, 3, 3, 7, 5]
    assert Unopened("usps").digest() == usps.digest()


def test_mnist(mnist):
    assert mnist.train.images.shape == (60000, 28, 28) and Unopened("mnist").digest() == mnist.digest()


def write_cifar(path, records):
    """An archive in the publishers' layout, with 20 records in each batch."""
    with tarfile.open(path, "w:gz") as archive:
        for name, batch in zip(cifar.TRAINING_BATCHES + cifar.TEST_BATCHES, np.split(records, 6), strict=True):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = batch.size
            archive.addfile(member, io.BytesIO(batch.tobytes()))


def test_cifar_10_is_downloaded_checked_and_put_in_one_order(site, monkeypatch, rng):
    name, images, labels = "cifar-10-binary.tar.gz", rng.integers(0, 256, (120, 32, 32, 3)), np.arange(120) // 10 % 10
    records = np.c_[labels, images.transpose(0, 3, 1, 2).reshape(120, -1)].astype(np.uint8)
    write_cifar(site / name, records)
    sources = [Source((name,), Split(*part).digest()) for part in cifar.read_cifar(site / name)]
    monkeypatch.setitem(benchmarks.BENCHMARKS, "cifar10", Benchmark((), cifar.read_cifar, *sources))
    write_cifar(site / name, np.r_[records[99::-1], records[:99:-1]])
    monkeypatch.setitem(benchmarks.DOWNLOAD_HASHES, name, hashlib.sha256((site / name).read_bytes()).hexdigest())
    data = load_dataset("cifar10")
    assert_holds(data, Split(images.astype(np.uint8), labels))
    assert len(data.test) == 20 and np.mean(np.diff(data.train.labels) != 0) > 0.7
    assert Unopened("cifar10").digest() == data.digest()
    copy = benchmarks.data_folder() / name
    write_cifar(copy, records[::-1])
    with pytest.raises(ValueError, match="does not hold the standard"):
        load_dataset("cifar10")
    copy.write_bytes(copy.read_bytes()[:-9999])
    with pytest.raises(ValueError, match="is damaged"):
        load_dataset("cifar10")


def test_defects_follow_their_images_into_a_part():
    split = Split(np.zeros((6, 2, 2), np.uint8), np.arange(6), defects=(1, 4))
    assert split[2:].without_defects().labels.tolist() == [2, 3, 5]


def test_sdigit_is_seeded_and_as_hard_as_the_papers():
    assert load_dataset("sdigit").digest() == sdigit.sdigit().digest() != sdigit.sdigit(seed=1).digest()
    scores = []
    for seed in range(3):
        data = sdigit.sdigit(100, seed)
        movie = zigzag(data.train.images, 16, by_columns=False)
        found = nearest(data.test.images.reshape(-1, 256), movie.frames.reshape(-1, 256))
        scores.append(np.mean(data.train.labels[movie.sources[found]] == data.test.labels))
    assert np.mean(scores) == pytest.approx(0.7363, abs=0.03)
