import os

import numpy as np
import pytest
from hypothesis import settings

import htmlib
from htmlib.data.benchmarks import BENCHMARKS, data_folder

os.environ["TQDM_DISABLE"] = "1"
os.environ["HTMLIB_MIRROR"] = "http://127.0.0.1:9"  # nothing listens there, so no test can download
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def file_or_skip(name):
    if not (data_folder() / name).exists() and not os.environ.get("HTMLIB_REQUIRE_DATA"):
        pytest.skip(f"{name} is not in HTMLIB_DATA")
    return data_folder() / name


def benchmark_or_skip(name):
    for file in BENCHMARKS[name].train.files + BENCHMARKS[name].test.files:
        file_or_skip(file)
    return htmlib.load_dataset(name)


@pytest.fixture(scope="session")
def coil_zip():
    return file_or_skip("coil-20-proc.zip")


@pytest.fixture(scope="session")
def cifar_sample():
    return file_or_skip("cifar10-sample.npz")


@pytest.fixture(scope="session")
def usps():
    return benchmark_or_skip("usps")


@pytest.fixture(scope="session")
def mnist():
    return benchmark_or_skip("mnist")


@pytest.fixture(scope="session")
def fashion():
    return benchmark_or_skip("fashion")


@pytest.fixture(scope="session")
def digits():
    return htmlib.load_dataset("digits")


@pytest.fixture(scope="session")
def few(digits):
    return digits.train.per_class(12)


@pytest.fixture(scope="session")
def flat_model(digits):
    model = htmlib.SingleLevelHTM("24_8_4_5", max_dist=250, sigma=900, n_groups=15)
    return model.fit(digits.train.images, digits.train.labels)


@pytest.fixture(scope="session")
def deep_model(digits):
    return htmlib.HierarchicalHTM(epochs=4, random_state=0).fit(digits.train.images, digits.train.labels)


@pytest.fixture(scope="session")
def usps_model(usps):
    return htmlib.HierarchicalHTM(epochs=5, random_state=0).fit(usps.train.images, usps.train.labels)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
