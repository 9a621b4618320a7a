"""Times each feature beside a yardstick measured in the same run: `SVC(C=10)`, fit plus predict on USPS.

Usage: bench.py [GROUP ...]. By default all groups but "mnist" and "scale", which take several minutes each.
Each group runs in a process of its own, so that its peak memory is its own. Exits with 1 if a target is missed.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

import htmlib
from htmlib import HierarchicalHTM, SingleLevelHTM, Store
from htmlib.data import sdigit
from htmlib.study import audit, incremental, recipes, setups
from htmlib.study.single import BEST

sys.path.insert(0, str(Path(__file__).parent.parent))
missed = []


def seconds(action, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def report(name, value, unit, limit=None):
    missed.append(limit is not None and value > limit)
    target = "" if limit is None else f"{'MISSED' if missed[-1] else 'ok'}: at most {limit:g}"
    print(f"{name:56} {value:9.3g} {unit:11} {target}", flush=True)


def timed(name, action, limit=None, repeats=1):
    taken = seconds(action, repeats)
    report(f"{name} ({taken:.3g} s)", taken / YARDSTICK, "yardsticks", limit)


def peak(name, limit):
    unit = 2**30 if sys.platform == "darwin" else 2**20
    report(f"{name}, peak memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit, "GB", limit)


def svc_seconds(data, repeats):
    train, test = (split.images.reshape(len(split), -1) / 255 for split in (data.train, data.test))
    svc = SVC(C=10)
    return seconds(lambda: svc.fit(train, data.train.labels), repeats), seconds(lambda: svc.predict(test), repeats)


def fitted(model, split):
    return model.fit(split.images, split.labels)


def warmed(model):
    """The model, once a small fit has loaded its compiled code."""
    few = usps.train[:100]
    fitted(
        type(model)(**model.get_params() | ({"epochs": 1} if isinstance(model, HierarchicalHTM) else {})), few
    ).predict(few.images)
    return model


def child(*arguments, **environment):
    subprocess.run([sys.executable, *arguments], env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)


def single():
    train, model = usps.train.without_defects(), warmed(SingleLevelHTM(**BEST))
    timed("Best single level, fit and predict", lambda: fitted(model, train).predict(usps.test.images), 4, repeats=3)
    peak("Best single level", 1)
    report("Best single level, one image", 1000 * seconds(lambda: model.predict(usps.test.images[:1]), 101), "ms", 5)
    auto = warmed(SingleLevelHTM())
    timed("The same with maxDist and sigma estimated", lambda: fitted(auto, train).predict(usps.test.images), 15)


def first():
    code = "from htmlib import *; d = load_dataset('digits').train[:200]\n"
    code += "SingleLevelHTM().fit(d.images, d.labels).predict(d.images)"
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (seconds(lambda: child("-c", code, NUMBA_CACHE_DIR=cache)) for _ in range(2))
    report("Compiling, on the first fit of a new install", cold - warm, "s", 20)


def study():
    timed("Permutation test, 10,000 shuffles", lambda: audit.permutation_test(usps), 15)
    timed("Table 2, all estimates", lambda: setups.setups(usps, None, Store(None), own_estimates=True), 150)


def sweep():
    with tempfile.TemporaryDirectory() as folder:
        timed("Sweep of 2736 from nothing", lambda: htmlib.sweep(usps, store=Store(Path(folder, "new"), True)), 300)
        peak("Sweep", 4)
        new, shipped = (htmlib.sweep(usps, store=Store(Path(folder, name))) for name in ("new", "shipped"))
    report(
        "Sweep, rows that differ from the shipped ones", np.sum(~np.isclose(new.accuracy, shipped.accuracy)), "rows", 0
    )


def hierarchy():
    paper, best = warmed(HierarchicalHTM.preset("usps-paper")), warmed(HierarchicalHTM(random_state=0))
    timed('"usps-paper", fit', lambda: fitted(paper, usps.train), 15)
    timed("Default on USPS, fit and predict", lambda: fitted(best, usps.train).predict(usps.test.images), 120)
    report("Default, one image with saccades", 1000 * seconds(lambda: best.predict(usps.test.images[:1]), 101), "ms", 5)
    batch = seconds(lambda: best.set_params(saccades=0).predict(usps.test.images), 5)
    report("Default, test set without saccades", batch / SVC_PREDICT, "SVC's time", 1)
    sets, times = [sdigit.moved_set(620, epoch=epoch) for epoch in range(1, 11)], []
    for options in (recipes.SPARSE, recipes.SPARSE, recipes.VARIABLE):  # the first warms up
        model = incremental.pretrained(options)
        times.append(seconds(lambda model=model: [model.partial_fit(new.images, new.labels) for new in sets]))
    report("HSR with tpg 50 and spcg 97", times[1] / times[2], "dense time", 1)


def widgets():
    from live_widgets import builders

    flat, deep = (
        fitted(SingleLevelHTM(**BEST), usps.train.without_defects()),
        fitted(HierarchicalHTM(epochs=1), usps.train[:1000]),
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, build in builders(usps, flat, deep, Store(folder)).items():
            report(f"Widget: {name}", 1000 * statistics.median(map(seconds, build()[1])), "ms", 150)


def series():
    with tempfile.TemporaryDirectory() as out:
        timed(
            "htmlib run, from the shipped results",
            lambda: child("-c", "from htmlib.cli import main; main()", "run", "--out", out),
            200,
        )


def mnist():
    data = htmlib.load_dataset("mnist")
    paper = seconds(lambda: fitted(HierarchicalHTM.preset("mnist-paper"), data.train))
    peak('"mnist-paper"', 2)
    best = seconds(lambda: fitted(HierarchicalHTM(), data.train).predict(data.test.images))
    report("SVC on MNIST, fit and predict", svc := sum(svc_seconds(data, 1)), "s")
    report(f'"mnist-paper", fit ({paper:.3g} s)', paper / svc, "SVC's time", 1)
    report(f"Default on MNIST, fit and predict ({best:.3g} s)", best / svc, "SVC's time", 5)


def scale():
    data = htmlib.load_dataset("mnist")
    deep = fitted(warmed(HierarchicalHTM(epochs=0, iterations=1, saccades=0, rehearse=False)), data.train)
    for name, action in {
        "Predicting": lambda s: deep.predict(s.images),
        "An HSR pass": lambda s: deep.partial_fit(s.images, s.labels),
    }.items():
        small, large = (seconds(lambda n=n, action=action: action(data.train[:n])) for n in (6000, 60_000))
        report(f"{name}: 60,000 images ({large:.3g} s) over 6000", large / small, "times", 13)
    flat = SingleLevelHTM()
    timed("SingleLevelHTM() on all of MNIST, fit", lambda: fitted(flat, data.train))
    report("Its test accuracy", 100 * flat.score(data.test.images, data.test.labels), "%")
    peak("SingleLevelHTM() on all of MNIST", 4)


GROUPS = {group.__name__: group for group in (single, first, study, sweep, hierarchy, widgets, series, mnist, scale)}

if __name__ == "__main__":
    names = sys.argv[1:] or list(GROUPS)[:-2]
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"Unknown groups {sorted(unknown)}; choose from {', '.join(GROUPS)}.")
    if len(names) > 1:
        sys.exit(max(subprocess.run([sys.executable, __file__, name]).returncode != 0 for name in names))
    usps = htmlib.load_dataset("usps")
    SVC_FIT, SVC_PREDICT = svc_seconds(usps, 3)
    YARDSTICK = SVC_FIT + SVC_PREDICT
    print(f"\n{names[0]}: the yardstick is {YARDSTICK:.2f} s on {os.cpu_count()} cores", flush=True)
    GROUPS[names[0]]()
    sys.exit(any(missed))
