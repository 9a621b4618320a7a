"""The `htmlib` command's arguments."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

import htmlib
from htmlib import commands
from htmlib.data.formats import CHANNEL_ORDERS
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.model.sentinel import STRANGE
from htmlib.preparing.choosing import FRAMINGS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="htmlib", description=htmlib.__doc__)
    parser.add_argument("--version", action="version", version=f"htmlib {htmlib.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    run = subparsers.add_parser(
        "run", help="run notebooks in batch", description="Run notebooks and write them, their HTML and their figures."
    )
    run.add_argument("notebooks", nargs="*", metavar="NN|PATH", help="notebooks by number, or your own (default: all)")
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
    run.set_defaults(action=commands.run)

    exercises = subparsers.add_parser(
        "exercises",
        help="write the student edition",
        description="Write the notebooks without their answers, and with a cell to fill in for each exercise.",
    )
    exercises.add_argument("notebooks", nargs="*", metavar="NN", help="numbers of the notebooks (default: all)")
    exercises.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    exercises.add_argument("--force", action="store_true", help="replace notebooks, and keep a copy of changed ones")
    exercises.set_defaults(action=commands.exercises)

    layout = argparse.ArgumentParser(add_help=False)
    unsaid = layout.add_argument_group("what a file may leave unsaid")
    unsaid.add_argument("--label-column", metavar="NAME|N", help="a table's label column, by name or counted from 1")
    unsaid.add_argument("--width", type=int, metavar="PIXELS", help="the width of images that are stored as flat rows")
    unsaid.add_argument("--first-index", type=int, choices=(0, 1), help="the index of a LIBSVM file's first pixel")
    unsaid.add_argument("--channels", choices=CHANNEL_ORDERS, help="where flat rows in colour have their channels")

    train = subparsers.add_parser(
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
    train.set_defaults(action=commands.train)

    predict = subparsers.add_parser(
        "predict",
        parents=[layout],
        help="classify pictures",
        description="Print each picture's name, class and belief, separated by tabs. A file's images count from 1.",
    )
    predict.add_argument("model", type=Path, metavar="MODEL")
    predict.add_argument(
        "pictures", type=Path, nargs="+", metavar="PATH", help="a picture, a folder of them, or a file of images"
    )
    predict.add_argument(
        "--familiarity",
        type=float,
        default=STRANGE,
        metavar="SHARE",
        help="print ? for what is less familiar; 0 always gives a class (default: %(default)s)",
    )
    predict.set_defaults(action=commands.predict)

    read = subparsers.add_parser(
        "read",
        help="find and read everything in pictures",
        description="Print a line of text for each line found; with several pictures, after the name and a tab.",
    )
    read.add_argument("model", type=Path, metavar="MODEL")
    read.add_argument("pictures", type=Path, nargs="+", metavar="PICTURE", help="a picture, or a folder of them")
    read.add_argument("--boxes", type=Path, metavar="DIR", help="save each picture there, with boxes around the finds")
    read.set_defaults(action=commands.read)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command; a fault in its input ends it with one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
    except (ValueError, OSError) as error:
        commands.complain(error)
        sys.exit(1)
    except KeyboardInterrupt:
        print("htmlib: stopped; finished work is kept.", file=sys.stderr)
        sys.exit(130)
