"""Times each feature beside a yardstick measured in the same run: `SVC(C=10)`, fit plus predict on USPS.

Usage: bench.py [GROUP ...]. By default those in `QUICK`.
Each group runs in a process of its own, so that its peak memory is its own. Exits with 1 if a target is missed.
"""

import contextlib
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numba
import numpy as np
from PIL import Image, ImageOps
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import htmlib
from htmlib import HierarchicalHTM, SingleLevelHTM, Store
from htmlib.batch.running import choose_notebooks
from htmlib.data import sdigit
from htmlib.data.benchmarks import data_folder
from htmlib.imaging import distort, to_bytes
from htmlib.model.levels.products import product
from htmlib.study import setups
from htmlib.study.papers import audit, incremental, race, recipes, scenes, tasks, turntable
from htmlib.study.papers.baselines import BASELINES, HTM_TERMS
from htmlib.study.papers.single import BEST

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
    print(f"{name:64} {value:9.3g} {unit:11} {target}", flush=True)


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


def command(*arguments, **environment):
    child("-c", "from htmlib.cli import main; main()", *arguments, **environment)


def single():
    train, model = usps.train.without_defects(), warmed(SingleLevelHTM(**BEST))
    timed("Best single level, fit and predict", lambda: fitted(model, train).predict(usps.test.images), 4, repeats=3)
    peak("Best single level", 1)
    report("Best single level, one image", 1000 * seconds(lambda: model.predict(usps.test.images[:1]), 101), "ms", 5)
    auto = warmed(SingleLevelHTM())
    timed("The same with everything on auto", lambda: fitted(auto, train).predict(usps.test.images), 15)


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
    timed("Default on USPS, fit and predict", lambda: fitted(best, usps.train).predict(usps.test.images), 15)
    report("Default, one image with saccades", 1000 * seconds(lambda: best.predict(usps.test.images[:1]), 101), "ms", 2)
    batch = seconds(lambda: best.set_params(saccades=0).predict(usps.test.images), 5)
    report("Default, test set without saccades", batch / SVC_PREDICT, "SVC's time", 1)
    sets, times = [sdigit.moved_set(620, epoch=epoch) for epoch in range(1, 11)], []
    for options in (recipes.SPARSE, recipes.SPARSE, recipes.VARIABLE):  # the first warms up
        model = incremental.pretrained(options)
        times.append(seconds(lambda model=model: [model.partial_fit(new.images, new.labels) for new in sets]))
    report("HSR with tpg 50 and spcg 97", times[1] / times[2], "dense time", 1)


def report_widget(name, build, limit):
    times = [1000 * seconds(action) for action in build()[1]]
    report(f"Widget: {name} (slowest {max(times):.0f} ms)", statistics.median(times), "ms", limit)


def widgets():
    from live_widgets import builders

    flat, deep = (
        fitted(SingleLevelHTM(**BEST), usps.train.without_defects()),
        fitted(HierarchicalHTM(epochs=1), usps.train[:1000]),
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, build in builders(usps, flat, deep, Store(folder)).items():
            report_widget(name, build, 150)


def series():
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as cache:
        first_run = partial(command, "run", "--out", out, NUMBA_CACHE_DIR=cache, XDG_CACHE_HOME=cache)
        timed("A first htmlib run, from the shipped results", first_run, 200)


def mnist():
    data = htmlib.load_dataset("mnist")
    paper = seconds(lambda: fitted(HierarchicalHTM.preset("mnist-paper"), data.train))
    peak('"mnist-paper"', 2)
    best = seconds(lambda: fitted(HierarchicalHTM(), data.train).predict(data.test.images))
    report("SVC on MNIST, fit and predict", svc := sum(svc_seconds(data, 1)), "s")
    report(f'"mnist-paper", fit ({paper:.3g} s)', paper / svc, "SVC's time", 1)
    report(f"Default on MNIST, fit and predict ({best:.3g} s)", best / svc, "SVC's time", 5)


def cnn():
    """Fit plus predict on all cores, at equal passes and with five looks."""
    if find_spec("torch") is None:
        return print("The CNN needs torch: .venv/bin/pip install '.[lenet]'")
    from htmlib.study.papers.convnets import has_bfloat16

    warmed(HierarchicalHTM())
    for name, (*_, passes) in race.PASSES.items():
        if name == "cifar10" and not (data_folder() / "cifar-10-binary.tar.gz").exists():
            print("CIFAR-10 is not at hand: htmlib.load_dataset('cifar10') downloads it.")
            continue
        data, terms = htmlib.load_dataset(name), HTM_TERMS | race.TOLD.get(name, {}) | {"pass_limits": (passes,) * 2}
        ours = trained_and_tested(HierarchicalHTM(epochs=passes, iterations=1, random_state=0), data)
        for bfloat16 in {False, has_bfloat16()}:
            rival = BASELINES["Small CNN"].build(**terms, bfloat16=bfloat16)
            its = trained_and_tested(fitted(rival, data.train[:200]), data)
            title = f"{data.title}{', bfloat16' * bfloat16}: {ours[1]:.2%} in {ours[0]:.1f} s, CNN {its[1]:.2%}"
            report(title, ours[0] / its[0], "CNN's time", None if bfloat16 else 0.7)


def trained_and_tested(model, data):
    """The seconds that this took, and the accuracy."""
    start = time.perf_counter()
    accuracy = fitted(model, data.train).score(data.test.images, data.test.labels)
    return time.perf_counter() - start, accuracy


def wide():
    data = htmlib.load_dataset("cifar10")
    taken, accuracy = trained_and_tested(model := HierarchicalHTM.preset("wide", random_state=0), data)
    report(f'"wide" on CIFAR-10: {accuracy:.2%} in {taken:.0f} s', taken / YARDSTICK, "yardsticks", 600)
    report("One image", 1000 * seconds(lambda: model.predict(data.test.images[:1]), 101), "ms")
    peak('"wide"', 1.5)


def colour():
    data = htmlib.load_dataset("cifar10")
    model = fitted(HierarchicalHTM(epochs=1, iterations=1), data.train)
    report("Default in colour, one image", 1000 * seconds(lambda: model.predict(data.test.images[:1]), 101), "ms", 2)
    peak("Default on CIFAR-10", 1.5)


def products():
    """The default's matrix products against BLAS's. Set NUMBA_CPU_NAME and OPENBLAS_CORETYPE for older processors."""

    @numba.njit
    def ours(a, b, out):
        for _ in range(2000):
            product(a, b, out, False)

    @numba.njit
    def blas(a, b, out):
        for _ in range(2000):
            np.dot(a, b, out)

    for rows, depth, columns in [(64, 26, 48), (64, 37, 64), (64, 16, 128), (64, 128, 32), (32, 64, 128), (64, 64, 10)]:
        matrices = [np.ones(shape, np.float32) for shape in [(rows, depth), (depth, columns), (rows, columns)]]
        with threadpool_limits(1):
            own, theirs = (seconds(partial(each, *matrices), 9) for each in (ours, blas))
        report(f"Product of {rows}×{depth} and {depth}×{columns}", own / theirs, "BLAS's time", 1)


def unlabelled():
    data = htmlib.load_dataset("mnist")
    few, model = data.train.per_class(10), warmed(HierarchicalHTM(random_state=0))
    timed(
        "MNIST from 10 labels a class and the pool",
        partial(model.fit, few.images, few.labels, None, data.train.images),
        30,
    )
    timed("MNIST with no label", partial(htmlib.UnsupervisedHTM(random_state=0).fit, data.train.images), 30)
    peak("Both", 1)


def finding():
    data, rng = htmlib.load_dataset("mnist"), np.random.default_rng(0)
    model = fitted(HierarchicalHTM(epochs=1, random_state=0), data.train[:10_000])
    timed("The sentinel", model.sentinel)
    lines = [line for line, _ in scenes.lines(data.test, (-2, 4), 200, rng)]
    times = [1000 * seconds(partial(htmlib.find, line, model)) for line in lines]
    report("A line of five digits", statistics.median(times), "ms", 30)

    def page(count):
        rows = [np.pad(line, [(0, 0), (0, 160 - line.shape[1])], constant_values=255) for line in lines[: count // 5]]
        return np.vstack(rows)

    with tempfile.TemporaryDirectory() as folder:
        paper = np.asarray(Image.fromarray(np.pad(page(20), 40, constant_values=255)).resize((4000, 3000))) * 0.8
        photograph = Image.fromarray(to_bytes(rng.normal(paper + np.linspace(0, 40, 4000), 3))).convert("RGB")
        photograph.save(path := Path(folder, "page.jpg"))
        report("A photograph of twenty digits, 12 megapixels", seconds(partial(htmlib.find, path, model), 3), "s", 2)
        model.save(saved := Path(folder, "model.npz"))
        timed("The same through htmlib read", partial(command, "read", saved, path))
    tenfold("Digits on a page", lambda count: partial(htmlib.find, page(count), model), 100)
    tenfold("explain", lambda count: partial(model.explain, data.test.images[:count]), 200)


def continuing():
    """New classes and video, at the usual size and at ten times that."""
    data, model = htmlib.load_dataset("mnist"), warmed(HierarchicalHTM(random_state=0))
    joint = seconds(partial(fitted, model, data.train))

    def in_tasks(count):
        return lambda: list(tasks.in_turn(HierarchicalHTM(random_state=0), tasks.tasks(data.train[:count], 0)))

    small, large = seconds(in_tasks(6000)), seconds(in_tasks(60_000))
    report(f"Split MNIST ({large:.3g} s), beside one fit ({joint:.3g} s)", large / joint, "times", 2)
    report(f"Split MNIST: 6000 ({small:.3g} s), 60000", large / small, "times", 13)
    fitted(model, usps.train)
    bars = np.pad(np.full((5, 4, 16), 255), [(0, 0), (6, 6), (0, 0)])
    report("A new class from five drawings", seconds(partial(model.partial_fit, bars, ["bar"] * 5)), "s", 2)
    footage = turntable.Footage.of(htmlib.load_dataset("coil20"), 0)

    def filmed(count):
        clips = [distort(clip, 0.1, np.random.default_rng(k)) for k in range(count // 720) for clip in footage.clips]
        return partial(HierarchicalHTM(random_state=0).fit, footage.named.images, footage.named.labels, clips)

    timed("COIL-20 from one view and 720 frames", filmed(720), 30)
    tenfold("Frames of video", filmed, 720)
    peak("All of these", 2)


def memory():
    fitted(HierarchicalHTM(), htmlib.load_dataset("fashion").train)
    peak("Default on 60,000 images", 1)


def tenfold(name, prepare, usual, limit=13):
    """Time what `prepare` gives for the usual count and for ten times as many, and report the growth."""
    small, large = (seconds(prepare(count)) for count in (usual, 10 * usual))
    report(f"{name}: {usual} ({small:.3g} s), {10 * usual} ({large:.3g} s)", large / small, "times", limit)


def growth():
    data = htmlib.load_dataset("mnist").train
    deep = fitted(warmed(HierarchicalHTM(epochs=0, iterations=1, rehearse=False)), data)
    flat = fitted(warmed(SingleLevelHTM(max_dist=625, sigma=1900)), data[:2000])
    tenfold("Single level, predict", lambda n: partial(flat.predict, data.images[:n]), 6000)
    tenfold("Hierarchy, predict", lambda n: partial(deep.predict, data.images[:n]), 6000)
    tenfold("An HSR pass", lambda n: partial(deep.partial_fit, data.images[:n], data.labels[:n]), 6000)
    peak("All of these", 1)


def commands():
    data = htmlib.load_dataset("mnist").train

    def saved(count, suffix):
        part, path = data[:count], Path(f"{count}{suffix}")
        if suffix == ".npz":
            np.savez(path, x_train=part.images, y_train=part.labels)
        elif suffix == ".csv":
            np.savetxt(path, np.c_[part.labels, part.images.reshape(count, -1)], "%d", ",")
        else:
            for index, (image, label) in enumerate(zip(part.images, part.labels, strict=True)):
                (path / str(label)).mkdir(parents=True, exist_ok=True)
                picture = Image.fromarray(image)
                if suffix == ".jpg":
                    picture = ImageOps.colorize(picture, "ivory", "navy").resize((800, 600))
                picture.save(path / str(label) / f"{index}{suffix}")
        return path

    def train(count):
        return partial(command, "train", saved(count, ".npz"), "--out", "model.npz", "--force", "--epochs", "1")

    def predict(suffix, count):
        return partial(command, "predict", "model.npz", *saved(count, suffix).glob("*/*"))

    def papermill(count):
        options = "out.ipynb", "-p", "dataset", saved(count, ".npz"), "--no-progress-bar", "--log-level", "ERROR"
        return partial(child, "-m", "papermill", *choose_notebooks(["12"]), *options, XDG_CACHE_HOME=folder)

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        train(100)()  # compiles
        timed("htmlib predict, one photograph", predict(".jpg", 1))
        for suffix, usual in {".csv": 2000, ".png": 2000, ".jpg": 50}.items():
            tenfold(f"load_dataset, {suffix}", lambda n, s=suffix: partial(htmlib.load_dataset, saved(n, s)), usual)
        tenfold("htmlib train, one epoch", train, 6000)
        tenfold("htmlib predict, 28×28", partial(predict, ".png"), 2000)
        tenfold("htmlib predict, photographs", partial(predict, ".jpg"), 50)
        tenfold("papermill, notebook 12", papermill, 6000)


def scale():
    from live_widgets import builders

    data, flat = htmlib.load_dataset("mnist"), warmed(SingleLevelHTM())
    timed("SingleLevelHTM() on all of MNIST, fit", lambda: fitted(flat, data.train))
    timed("Its test", lambda: report("Its accuracy", 100 * flat.score(data.test.images, data.test.labels), "%"))
    peak("SingleLevelHTM() on all of MNIST", 4)
    made = builders(data, flat, fitted(HierarchicalHTM(epochs=0), data.train), None)
    for name in ("movie", "scales", "node", "explanation", "forgetting", "playground"):
        report_widget(name, made[name], 300)


QUICK, SLOW = (
    (single, first, study, sweep, hierarchy, products, unlabelled, finding, widgets, series),
    (cnn, colour, wide, memory, continuing, growth, commands, mnist, scale),
)
GROUPS = {group.__name__: group for group in QUICK + SLOW}

if __name__ == "__main__":
    names = sys.argv[1:] or [group.__name__ for group in QUICK]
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
