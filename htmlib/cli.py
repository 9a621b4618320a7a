"""The `htmlib` command."""

import argparse
import io
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import htmlib
from htmlib.data.formats import CHANNEL_ORDERS, Layout
from htmlib.data.own.parts import Part
from htmlib.data.own.reading import read_clips, read_to_classify, read_unlabelled
from htmlib.data.pictures import Reader
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.preparing.choosing import FRAMINGS
from htmlib.runtime.threads import thread_map
from htmlib.runtime.writing import check_writable
lazy from htmlib.batch.running import choose_notebooks, run_series  # papermill and Sphinx take a second to import
lazy from htmlib.exercises import write_student_edition

ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})  # so that a row stays one line of its own cells


def _run(arguments: argparse.Namespace) -> None:
    run_series(
        arguments.notebooks,
        arguments.dataset,
        arguments.out,
        arguments.recompute,
        dict(arguments.parameter),
        arguments.timeout,
    )


def _exercises(arguments: argparse.Namespace) -> None:
    for copy in write_student_edition(choose_notebooks(arguments.notebooks), arguments.out, arguments.force):
        print(f"Kept a changed file as {copy}")
    print(f"Wrote the student edition to {arguments.out}")


def _is_model(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            htmlib.load_model(path)
    except ValueError:
        return False
    return True


def _train(arguments: argparse.Namespace) -> None:
    if arguments.out.is_dir():
        raise ValueError(f"--out must name a file; {arguments.out} is a folder.")
    if arguments.out.exists() and arguments.out.stat().st_size and not _is_model(arguments.out):
        raise ValueError(
            f"{arguments.out} exists already and is no model, so it will not be replaced; choose another --out."
        )
    if arguments.out.exists() and not arguments.force:
        raise ValueError(f"{arguments.out} exists already; choose another name, or add --force to replace it.")
    if arguments.epochs is not None and arguments.epochs < 0:
        raise ValueError(f"--epochs must be 0 or more; got {arguments.epochs}.")
    choices = {name: getattr(arguments, name) for name in ("size", "framing", "distortion")}
    data = htmlib.load_dataset(arguments.data, **choices, **vars(_layout(arguments)))
    check_writable(arguments.out.parent)
    print(data, flush=True)
    clips, stills = None, None
    if arguments.videos:
        clips, note = read_clips(arguments.videos, Reader(like=data.train.images))
        print(note, flush=True)
    if arguments.unlabelled:
        stills, note = read_unlabelled(arguments.unlabelled, _layout(arguments), Reader(like=data.train.images))
        print(note, flush=True)
    passes = {} if arguments.epochs is None else {"epochs": arguments.epochs, "iterations": 1}
    model = htmlib.HierarchicalHTM.preset(arguments.preset, random_state=arguments.seed, **data.settings, **passes)
    model.set_params(pixel_range=(0, 255)).fit(data.train.images, data.train.labels, clips, stills).save(arguments.out)
    print(f"Saved {arguments.out}")
    if len(data.test):
        print(f"Test accuracy: {model.score(data.test.images, data.test.labels):.2%} of {len(data.test)} images")


def _layout(arguments: argparse.Namespace) -> Layout:
    return Layout(arguments.label_column, arguments.width, arguments.first_index, arguments.channels)


def _answers(model: Any, images: list[np.ndarray]) -> list[list[str]]:
    if isinstance(model, htmlib.SingleLevelHTM):
        return [[str(label)] for label in model.predict(images)]
    return [[str(model.classes_[beliefs.argmax()]), f"{beliefs.max():.3f}"] for beliefs in model.predict_proba(images)]


def _predict(arguments: argparse.Namespace) -> None:
    model = htmlib.load_model(arguments.model)
    model.knows_faint_ = True  # the reader brings every picture to the model's scale
    reader, layout, faults = Reader(like=model), _layout(arguments), []
    height, width = model.preparation_.shape
    has_its_channels = bool(layout.channels) == (model.preparation_.channels == 3)
    if height != width and min(height, width) > 1 and has_its_channels:
        layout = replace(layout, width=layout.width or width)

    def attempt(action: Callable, *inputs: Any) -> Any:
        try:
            return action(*inputs)
        except (ValueError, OSError) as error:
            faults.append(error)
            _complain(error)

    def prepare(part: Part, index: int) -> tuple[str, np.ndarray]:
        return part.title(index), reader.prepare(part[index], part.title(index))

    parts = [part for path in arguments.pictures for part in attempt(read_to_classify, path, layout) or []]
    items = [(part, index) for part in parts for index in range(len(part))]
    done = [pair for pair in thread_map(lambda item: attempt(prepare, *item), items, -1, "pictures") if pair]
    for (name, _), answer in zip(done, _answers(model, [image for _, image in done]) if done else [], strict=True):
        print("\t".join(cell.translate(ESCAPES) for cell in (name, *answer)))
    if faults:
        sys.exit(1)


def _complain(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    sys.stderr.write(f"htmlib: {' '.join(message.split())}\n")  # one write, so that threads' lines do not mix


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="htmlib", description=htmlib.__doc__)
    parser.add_argument("--version", action="version", version=f"htmlib {htmlib.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run", help="run notebooks in batch", description="Run notebooks and write them, their HTML and their figures."
    )
    run.add_argument("notebooks", nargs="*", metavar="NN", help="numbers of the notebooks (default: all)")
    run.add_argument(
        "--dataset",
        default="auto",
        metavar="NAME|PATH",
        help="usps, mnist, fashion, cifar10, coil20, digits, sdigit or a path (default: usps, or failing that digits)",
    )
    run.add_argument(
        "--recompute", action="store_true", help="ignore the shipped results; those under --out still count"
    )
    run.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter",
    )
    run.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: runs/DATASET)")
    run.add_argument(
        "--timeout", type=int, default=7200, metavar="SECONDS", help="the longest a cell may run (default: %(default)s)"
    )
    run.set_defaults(action=_run)

    exercises = commands.add_parser(
        "exercises",
        help="write the student edition",
        description="Write the notebooks without their answers, and with a cell to fill in for each exercise.",
    )
    exercises.add_argument("notebooks", nargs="*", metavar="NN", help="numbers of the notebooks (default: all)")
    exercises.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    exercises.add_argument("--force", action="store_true", help="replace notebooks, and keep a copy of changed ones")
    exercises.set_defaults(action=_exercises)

    layout = argparse.ArgumentParser(add_help=False)
    unsaid = layout.add_argument_group("what a file may leave unsaid")
    unsaid.add_argument("--label-column", metavar="NAME|N", help="a table's label column, by name or counted from 1")
    unsaid.add_argument("--width", type=int, metavar="PIXELS", help="the width of images that are stored as flat rows")
    unsaid.add_argument("--first-index", type=int, choices=(0, 1), help="the index of a LIBSVM file's first pixel")
    unsaid.add_argument("--channels", choices=CHANNEL_ORDERS, help="where flat rows in colour have their channels")

    train = commands.add_parser(
        "train",
        parents=[layout],
        help="train a hierarchical HTM",
        description="Train a hierarchical HTM, save it and test it.",
    )
    train.add_argument(
        "data", metavar="DATA", help="a data set's name, a folder of class folders, or a .npz, IDX, LIBSVM or CSV file"
    )
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the .npz file to write")
    train.add_argument(
        "--videos", type=Path, metavar="FOLDER", help="unlabelled clips: numbered frames, GIFs or multi-page TIFFs"
    )
    train.add_argument("--unlabelled", type=Path, metavar="PATH", help="a folder or a file of images without labels")
    train.add_argument("--preset", choices=PRESETS, default="default", help="the recipe (default: the best one)")
    train.add_argument("--epochs", type=int, help="passes through the training images (default: the recipe's)")
    train.add_argument("--size", type=int, metavar="PIXELS", help="the images' longer side, up to 64 (default: chosen)")
    train.add_argument(
        "--framing", choices=FRAMINGS, default="auto", help="crop to the mark, or resize whole (default: chosen)"
    )
    train.add_argument("--distortion", type=float, metavar="STRENGTH", help="0 is none, 1 is usual (default: chosen)")
    train.add_argument("--seed", type=int, default=0, help="(default: %(default)s)")
    train.add_argument("--force", action="store_true", help="replace MODEL, but never a file that is no model")
    train.set_defaults(action=_train)

    predict = commands.add_parser(
        "predict",
        parents=[layout],
        help="classify pictures",
        description="Print each picture's name, class and belief, separated by tabs. A file's images count from 1.",
    )
    predict.add_argument("model", type=Path, metavar="MODEL")
    predict.add_argument(
        "pictures", type=Path, nargs="+", metavar="PATH", help="a picture, a folder of them, or a file of images"
    )
    predict.set_defaults(action=_predict)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command; a fault in its input ends it with one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
    except (ValueError, OSError) as error:
        _complain(error)
        sys.exit(1)
    except KeyboardInterrupt:
        print("htmlib: stopped; finished work is kept.", file=sys.stderr)
        sys.exit(130)
