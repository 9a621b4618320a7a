"""The `htmlib` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import htmlib
from htmlib.data.pictures import Reader
from htmlib.model.presets import PRESETS
from htmlib.runtime import check_writable, thread_map


def _run(arguments: argparse.Namespace) -> None:
    from htmlib.batch.running import run_series  # papermill and nbconvert take a second to import

    run_series(
        arguments.notebooks,
        arguments.dataset,
        arguments.out,
        arguments.recompute,
        dict(arguments.parameter),
        arguments.timeout,
    )


def _train(arguments: argparse.Namespace) -> None:
    if arguments.out.is_dir():
        raise ValueError(f"--out must name a file; {arguments.out} is a folder.")
    if arguments.out.exists() and not arguments.force:
        raise ValueError(f"{arguments.out} exists already; choose another name, or add --force to replace it.")
    data = htmlib.load_dataset(arguments.data)
    check_writable(arguments.out.parent)
    print(data, flush=True)
    model = htmlib.HierarchicalHTM.preset(arguments.preset, random_state=arguments.seed, pixel_range=(0, 255))
    if arguments.epochs is not None:
        model.set_params(epochs=arguments.epochs)
    model.fit(data.train.images, data.train.labels).save(arguments.out)
    print(f"Saved {arguments.out}")
    if len(data.test):
        print(f"Test accuracy: {model.score(data.test.images, data.test.labels):.2%} of {len(data.test)} images")


def _answers(model: htmlib.SingleLevelHTM | htmlib.HierarchicalHTM, images: list[np.ndarray]) -> list[str]:
    if isinstance(model, htmlib.SingleLevelHTM):
        return list(map(str, model.predict(images)))
    return [f"{model.classes_[beliefs.argmax()]}\t{beliefs.max():.3f}" for beliefs in model.predict_proba(images)]


def _predict(arguments: argparse.Namespace) -> None:
    model = htmlib.load_model(arguments.model)
    read = Reader(like=model.examples_)

    def attempt(picture: Path) -> np.ndarray | None:
        try:
            return np.interp(read(picture), (0, 255), model.pixel_range_)
        except (ValueError, OSError) as error:
            _complain(error)
            return None

    images = thread_map(attempt, arguments.pictures, -1, "pictures")
    names = [name for name, image in zip(arguments.pictures, images, strict=True) if image is not None]
    if names:
        for name, answer in zip(names, _answers(model, [image for image in images if image is not None]), strict=True):
            print(f"{name}\t{answer}")
    if len(names) < len(images):
        sys.exit(1)


def _complain(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    sys.stderr.write(f"htmlib: {' '.join(message.split())}\n")  # one write, so that threads' lines do not mix


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="htmlib", description=htmlib.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run", help="run notebooks in batch", description="Run notebooks and write them, their HTML and their figures."
    )
    run.add_argument("notebooks", nargs="*", metavar="NN", help="numbers of the notebooks (default: all)")
    run.add_argument(
        "--dataset",
        default="auto",
        metavar="NAME|PATH",
        help="usps, mnist, digits, sdigit or a path (default: usps, or digits if that is out of reach)",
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

    train = commands.add_parser(
        "train", help="train a hierarchical HTM", description="Train a hierarchical HTM, save it and test it."
    )
    train.add_argument(
        "data", metavar="DATA", help="a data set's name, a folder of class folders, or a .npz, IDX, LIBSVM or CSV file"
    )
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the .npz file to write")
    train.add_argument("--preset", choices=PRESETS, default="default", help="the recipe (default: the best one)")
    train.add_argument("--epochs", type=int, help="passes of refinement (default: the recipe's)")
    train.add_argument("--seed", type=int, default=0, help="(default: %(default)s)")
    train.add_argument("--force", action="store_true", help="replace MODEL if it exists")
    train.set_defaults(action=_train)

    predict = commands.add_parser(
        "predict",
        help="classify pictures",
        description="Print each picture's name, class and belief, separated by tabs.",
    )
    predict.add_argument("model", type=Path, metavar="MODEL")
    predict.add_argument("pictures", type=Path, nargs="+", metavar="PICTURE")
    predict.set_defaults(action=_predict)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command; a fault in its input ends it with one line and exit status 1."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
    except (ValueError, OSError) as error:
        _complain(error)
        sys.exit(1)
    except KeyboardInterrupt:
        print("htmlib: stopped; finished work is kept.", file=sys.stderr)
        sys.exit(130)
