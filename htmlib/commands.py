"""What each subcommand of `htmlib` does."""

import argparse
import itertools
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import htmlib
from htmlib.data.formats import Layout
from htmlib.data.own.parts import Part
from htmlib.data.own.reading import read_clips, read_to_classify, read_unlabelled
from htmlib.data.pictures import Reader
from htmlib.finding.scenes import as_text, with_boxes
from htmlib.runtime.threads import thread_map
from htmlib.runtime.writing import atomic_write, check_writable
lazy from htmlib.batch.running import choose_notebooks, run_series  # papermill and Sphinx take a second to import
lazy from htmlib.exercises import write_student_edition

UNKNOWN = "?"
ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})  # so that a row stays one line of its own cells


def run(arguments: argparse.Namespace) -> None:
    run_series(
        arguments.notebooks,
        arguments.dataset,
        arguments.out,
        arguments.recompute,
        dict(arguments.parameter),
        arguments.timeout,
    )


def exercises(arguments: argparse.Namespace) -> None:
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


def train(arguments: argparse.Namespace) -> None:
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
    model.set_params(pixel_range=(0, 255)).fit(data.train.images, data.train.labels, clips, stills)
    model.sentinel()  # so that the file has it, and no later command waits for it
    model.save(arguments.out)
    print(f"Saved {arguments.out}")
    if len(data.test):
        print(f"Test accuracy: {model.score(data.test.images, data.test.labels):.2%} of {len(data.test)} images")


def _layout(arguments: argparse.Namespace) -> Layout:
    return Layout(arguments.label_column, arguments.width, arguments.first_index, arguments.channels)


def _answers(model: Any, images: list[np.ndarray], least_familiarity: float) -> list[list[str]]:
    """For each image, its class and the belief in it. A stranger's class is a question mark."""
    if isinstance(model, htmlib.SingleLevelHTM):
        return [[str(label)] for label in model.predict(images)]
    beliefs = model.predict_proba(images)
    labels = model.classes_[beliefs.argmax(1)].astype(str).astype(object)
    if least_familiarity and isinstance(model, htmlib.HierarchicalHTM):
        labels[model.familiarity(images) < least_familiarity] = UNKNOWN
    return [[label, f"{belief:.3f}"] for label, belief in zip(labels, beliefs.max(1), strict=True)]


def _layout_for(model: Any, arguments: argparse.Namespace) -> Layout:
    """Flat rows are as wide as the model's images, unless they are square or the command says otherwise."""
    layout = _layout(arguments)
    height, width = model.preparation_.shape
    has_its_channels = bool(layout.channels) == (model.preparation_.channels == 3)
    if height != width and min(height, width) > 1 and has_its_channels:
        return replace(layout, width=layout.width or width)
    return layout


def _holds_several(model: htmlib.HierarchicalHTM, picture: np.ndarray) -> bool:
    try:
        return max(picture.shape[:2]) > max(model.preparation_.shape) and len(htmlib.find(picture, model)) > 1
    except ValueError:  # more marks than finding takes
        return False


def _print_row(*cells: str) -> None:
    print("\t".join(cell.translate(ESCAPES) for cell in cells))


class _Attempts:
    """Goes on after a picture that cannot be read, and ends the command with a fault once all others are done."""

    def __init__(self) -> None:
        self.has_failed = False

    def __call__(self, action: Callable, *inputs: Any) -> Any:
        try:
            return action(*inputs)
        except (ValueError, OSError) as error:
            self.has_failed = True
            complain(error)

    def pictures(self, paths: Sequence[Path], layout: Layout) -> list[tuple[Part, int]]:
        parts = [part for path in paths for part in self(read_to_classify, path, layout) or []]
        return [(part, index) for part in parts for index in range(len(part))]

    def finish(self) -> None:
        if self.has_failed:
            sys.exit(1)


def predict(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.familiarity <= 1:
        raise ValueError(f"--familiarity must be from 0 to 1; got {arguments.familiarity}.")
    model: Any = htmlib.load_model(arguments.model)
    model.knows_faint_ = True  # the reader brings every picture to the model's scale
    reader, attempt = Reader(like=model), _Attempts()

    def prepare(part: Part, index: int) -> tuple[Part, int, np.ndarray]:
        return part, index, reader.prepare(part[index], part.title(index))

    items = attempt.pictures(arguments.pictures, _layout_for(model, arguments))
    done = [each for each in thread_map(lambda item: attempt(prepare, *item), items, -1, "pictures") if each]
    answers = _answers(model, [image for *_, image in done], arguments.familiarity) if done else []
    for (part, index, _), answer in zip(done, answers, strict=True):
        _print_row(part.title(index), *answer)
        if answer[0] == UNKNOWN and _holds_several(model, part[index]):
            print(f"htmlib: {part.title(index)} holds several marks; `htmlib read` reads them.", file=sys.stderr)
    attempt.finish()


def read(arguments: argparse.Namespace) -> None:
    model: Any = htmlib.load_model(arguments.model)
    if not isinstance(model, htmlib.HierarchicalHTM):
        raise ValueError(f"{arguments.model} is a {type(model).__name__}, and reading needs a HierarchicalHTM.")
    attempt = _Attempts()
    items = attempt.pictures(arguments.pictures, Layout())

    def read_one(part: Part, index: int) -> None:
        picture, title = part.source(index), part.title(index)
        found = htmlib.find(picture, model)
        for text in as_text(found):
            _print_row(*([title, text] if len(items) > 1 else [text]))
        if not found:
            print(f"htmlib: found nothing in {title}.", file=sys.stderr)
        if arguments.boxes:
            name = Path(title).name.replace(":", "-")
            names = (arguments.boxes / f"{name}{f'-{count}' * (count > 1)}.boxes.png" for count in itertools.count(1))
            with atomic_write(next(path for path in names if not path.exists())) as draft:
                with_boxes(picture, found).save(draft, "png")

    for item in items:
        attempt(read_one, *item)
    attempt.finish()


def complain(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    sys.stderr.write(f"htmlib: {' '.join(message.split())}\n")  # one write, so that threads' lines do not mix
