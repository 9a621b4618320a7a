"""The training movies of both papers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from htmlib.imaging import affine, crop_to_ink, frame, to_bytes, warp
from htmlib.model.ordering import genetic_order, greedy_order
from htmlib.runtime.threads import blocks, thread_map

MAX_PIXELS = 2**30  # in one movie
WATCHED = 1000  # frames of real video that pretraining sees
STRETCH = 25  # of them in a row
FAINT = 64  # ink this faint does not count towards a pattern's extent
WALK_ANGLE = 40  # degrees either way; this and the scales are the ranges of SDIGIT's training patterns
WALK_SCALES = 0.7, 1.0
WALK_STEP = 0.2  # the standard deviation of a step, where each of those ranges is 2 wide

CLASS_ORDERS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "greedy": lambda images, rng: greedy_order(images),
    "genetic": lambda images, rng: genetic_order(images, rng)[0],
    "genetic-greedy": lambda images, rng: genetic_order(images, rng, greedy_order(images))[0],
    "by-class": lambda images, rng: rng.permutation(len(images)),
}
ORDERINGS = (*CLASS_ORDERS, "shuffled", "exhaustive")
Order = Callable[[np.ndarray, np.ndarray], np.ndarray]
Film = Callable[[np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Movie:
    """Frames, the index of the image behind each, and its sweep: no transition counts between sweeps."""

    frames: np.ndarray
    sources: np.ndarray
    sweeps: np.ndarray


def choose_patterns(classes: np.ndarray, count: int | None, rng: np.random.Generator) -> np.ndarray:
    """Indices of `count` images, drawn from the classes in turn; never fewer than one of each."""
    shuffled = rng.permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    turn = np.arange(len(classes)) - np.searchsorted(classes[by_class], classes[by_class])
    in_turns = by_class[np.argsort(turn, kind="stable")]
    return np.sort(in_turns if count is None else in_turns[: max(count, len(np.unique(classes)))])


def _checked_order(order: np.ndarray, count: int) -> np.ndarray:
    if order.ndim != 1 or order.dtype.kind not in "iu" or not len(order) or order.min() < 0 or order.max() >= count:
        raise ValueError(f"An ordering must give a list of image indices, whole numbers from 0 to {count - 1}.")
    return order


def make_movie(
    images: np.ndarray,
    labels: np.ndarray,
    ordering: str | Order = "greedy",
    retina: int | None = None,
    random_state: int | np.random.Generator | None = None,
    n_jobs: int | None = -1,
) -> Movie:
    """A single-level network's movie, by one of `ORDERINGS` or by a function `order(images, labels) -> indices`.

    Only "exhaustive" moves images on a `retina`.
    """
    rng = np.random.default_rng(random_state)
    if ordering == "exhaustive":
        return scan(list(images), retina or max(images.shape[1:]))
    if callable(ordering):
        order = _checked_order(np.asarray(ordering(images.copy(), labels.copy())), len(images))
    elif ordering == "shuffled":
        order = rng.permutation(len(images))
    elif ordering not in CLASS_ORDERS:
        raise ValueError(f"There is no ordering {ordering!r}; choose from {', '.join(ORDERINGS)}.")
    else:
        classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        jobs = list(zip(classes, rng.spawn(len(classes)), strict=True))
        arrange = CLASS_ORDERS[ordering]
        order = np.concatenate(thread_map(lambda job: job[0][arrange(images[job[0]], job[1])], jobs, n_jobs))
    return Movie(images[order], order, np.zeros(len(order), int))


def _snake(grid: np.ndarray) -> np.ndarray:
    """A grid of frames row after row, with every other row backwards."""
    grid = grid.copy()
    grid[1::2] = grid[1::2, ::-1].copy()
    return grid.reshape(-1, *grid.shape[2:])


def _places(pattern: np.ndarray, side: int, margin: int) -> np.ndarray:
    """How many places a pattern can take in a frame, down and across."""
    return np.maximum(np.abs(side - np.array(pattern.shape[:2])) + 2 * margin + 1, 1)


def _pixels(patterns: Sequence[np.ndarray], side: int, margin: int) -> int:
    """How many pixels a scan by rows has in all its frames."""
    return side**2 * sum(int(_places(pattern, side, margin).prod()) for pattern in patterns)


def scan(patterns: Sequence[np.ndarray], side: int, margin: int = 0, by_columns: bool = True) -> Movie:
    """Snake each pattern over every place in a square frame, by rows and then by columns.

    A pattern goes `margin` pixels beyond the places where it holds the frame or the frame holds it.
    A negative margin stops it short, and so keeps a border clear.
    """
    count = (1 + by_columns) * _pixels(patterns, side, margin) // side**2
    if count * side**2 > MAX_PIXELS:
        raise ValueError(
            f"Sweeping {len(patterns)} images makes {count} frames, above the limit of "
            f"{MAX_PIXELS // side**2} at this size. Use fewer images or a smaller retina."
        )
    sweeps = []
    for pattern in patterns:
        canvas = frame(pattern[None], tuple(side - 1 + _places(pattern, side, margin)))[0]
        views = sliding_window_view(canvas, (side, side), axis=(0, 1))
        views = np.moveaxis(views, (-2, -1), (2, 3))  # any channels come last again
        sweeps += [_snake(views), _snake(views.swapaxes(0, 1))] if by_columns else [_snake(views)]
    number = np.repeat(np.arange(len(sweeps)), [len(sweep) for sweep in sweeps])
    return Movie(np.concatenate(sweeps), number // (1 + by_columns), number)


def _patterns(images: np.ndarray, side: int, margin: int) -> list[np.ndarray]:
    """Each image's ink. Where small marks on a large retina would pass the limit, padding shortens their way."""
    patterns = [crop_to_ink(image, FAINT) for image in images]
    is_too_long = 2 * _pixels(patterns, side, margin) > MAX_PIXELS
    for least in range(2, side + 1) if is_too_long else ():
        patterns = [frame(pattern[None], tuple(np.maximum(pattern.shape[:2], least)))[0] for pattern in patterns]
        if _pixels(patterns, side, margin) <= MAX_PIXELS // 16:
            break
    return patterns


def zigzag(images: np.ndarray, side: int, margin: int = 0, by_columns: bool = True) -> Movie:
    """`scan` each image, cropped to its ink."""
    return scan(_patterns(images, side, margin), side, margin, by_columns)


def random_walk(
    images: np.ndarray,
    side: int,
    rng: np.random.Generator,
    margin: int = 0,
    by_columns: bool = True,
    step: float = WALK_STEP,
) -> Movie:
    """Small random steps in rotation, scale and place, for as many frames as `zigzag` has."""
    like = zigzag(images, side, margin, by_columns)
    reach = np.array([_places(pattern, side, margin) - 1 for pattern in _patterns(images, side, margin)]) / 2
    steps = rng.normal(0, step, (len(like.frames), 5))
    starts = np.flatnonzero(np.diff(like.sweeps, prepend=-1))
    steps[starts] = rng.uniform(0, 4, (len(starts), 5))
    pose = np.abs(steps.cumsum(0) % 4 - 2) - 1  # the walk bounces between -1 and 1
    scales = np.interp(pose[:, 1:3], (-1, 1), WALK_SCALES)
    maps = affine(WALK_ANGLE * pose[:, 0], scales, pose[:, 3:] * reach[like.sources])
    return Movie(warp(images, maps, (side, side), like.sources), like.sources, like.sweeps)


def as_clips(videos: Iterable[ArrayLike]) -> list[np.ndarray]:
    """A user's videos as arrays, all with frames of one shape."""
    clips = [np.asarray(clip) for clip in videos]
    if not clips:
        raise ValueError("There are no clips; give a list of arrays, each shaped (frames, height, width).")
    for number, clip in enumerate(clips):
        if not clip.size:
            raise ValueError(f"Clip {number} is empty.")
        if clip.ndim not in (3, 4):
            raise ValueError(f"Clip {number} is {clip.shape}; give a list of clips, each (frames, height, width).")
        if clip.shape[1:] != clips[0].shape[1:]:
            raise ValueError(
                f"Clip {number} has frames of {clip.shape[1:]}, and clip 0 of {clips[0].shape[1:]}; resize them."
            )
    return clips


def stills_or_clips(given: Iterable[ArrayLike]) -> tuple[np.ndarray | None, list[np.ndarray] | None]:
    """Tell a stack of images, grey or in colour, from a list of clips."""
    given = given if isinstance(given, np.ndarray) else list(given)
    shape = np.shape(given[0]) if len(given) else (0, 0, 0)
    is_image = len(shape) < 3 or (len(shape) == 3 and shape[2] in (1, 3))
    return (np.asarray(given), None) if is_image else (None, as_clips(given))


def from_clips(clips: Sequence[np.ndarray], side: int) -> Movie:
    """Clips of (frames, height, width), one after another and centred in a square frame."""
    for clip in clips:
        if clip.ndim not in (3, 4) or not len(clip) or not np.isfinite(clip).all():
            raise ValueError(f"A movie must give finite frames, shaped (frames, height, width); got {clip.shape}.")
    number = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
    return Movie(np.concatenate([frame(to_bytes(clip), (side, side)) for clip in clips]), number, number)


def excerpts(clips: Sequence[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Random stretches of some clips, with as many frames in all as pretraining needs."""
    stretches = [clip[block] for clip in clips for block in blocks(len(clip), STRETCH)]
    order = rng.permutation(len(stretches))
    lengths = np.cumsum([len(stretches[index]) for index in order])
    return [stretches[index] for index in order[lengths <= WATCHED]]


def shortened(movie: Movie, most: int, rng: np.random.Generator) -> Movie:
    """About `most` frames: an equally long stretch from each sweep, which starts at random."""
    starts = np.flatnonzero(np.diff(movie.sweeps, prepend=-1))
    lengths = np.diff(starts, append=len(movie.sweeps))
    kept = np.minimum(lengths, max(most // len(starts), 2))
    firsts = starts + rng.integers(lengths - kept + 1)
    chosen = np.concatenate([np.arange(first, first + count) for first, count in zip(firsts, kept, strict=True)])
    return Movie(movie.frames[chosen], movie.sources[chosen], movie.sweeps[chosen])


def film(
    how: str | Film, images: np.ndarray, side: int, rng: np.random.Generator, margin: int = 0, by_columns: bool = True
) -> Movie:
    """A hierarchy's movie: "zigzag", "walk", or by a function `movie(image, rng) -> frames` from 0 to 255."""
    if callable(how):
        return from_clips([np.asarray(how(image.copy(), rng)) for image in images], side)
    if how == "walk":
        return random_walk(images, side, rng, margin, by_columns)
    if how == "zigzag":
        return zigzag(images, side, margin, by_columns)
    raise ValueError(f"There is no movie {how!r}; choose from zigzag, walk.")


def by_position(movie: Movie, positions: int) -> np.ndarray:
    """The sweeps of a shared node, which watches the whole movie from each of its positions in turn."""
    count = movie.sweeps[-1] + 1
    return (movie.sweeps + count * np.arange(positions)[:, None]).ravel()
