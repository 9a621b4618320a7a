"""Which pixels, or which nodes, each node sees."""

import re
from dataclasses import dataclass
from math import ceil, isqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from htmlib.imaging import frame
from htmlib.model.network import OUTSIDE

PAPER_SIDE = 16  # pixels across the first paper's digits
PAPER_PATCH_STRIDES = 4  # strides across a patch of its best architecture
TUPLE_STRIDES = 12  # the most strides across an image, in a hierarchy of tuples
SOFT_STRIDES = 16  # and in a hierarchy of soft coincidences

Levels = tuple[tuple[int, ...], ...]  # the (field, stride), or (field, stride, pool), of each level under the top node


def windows(grid: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Cut a 2-D grid into square windows: one flattened window a row, in reading order."""
    every_window = sliding_window_view(grid, (size, size))
    return every_window[::stride, ::stride].reshape(-1, size * size)


def middle_node(count: int) -> int:
    """The index of the node at, or next to, the centre of a square grid of `count`."""
    side = isqrt(count)
    row = column = side // 2
    return row * side + column


def field_shape(field: np.ndarray, image_shape: tuple[int, ...]) -> tuple[int, ...]:
    """The height and width of the pixels that a node sees."""
    rows_and_columns = np.unravel_index(field, image_shape)
    return tuple(int(np.ptp(places)) + 1 for places in rows_and_columns)


@dataclass(frozen=True)
class Architecture:
    """A square grid of nodes on a square retina, written `retina_patch_overlap_grid`.

    >>> Architecture.parse("28_8_6_11").stride
    2
    """

    retina: int
    patch: int
    overlap: int
    grid: int

    def __post_init__(self) -> None:
        if not (0 <= self.overlap < self.patch and self.grid >= 1):
            raise ValueError(f"Architecture {self} needs an overlap below its patch and at least one node.")
        span = self.patch + (self.grid - 1) * self.stride
        if span != self.retina:
            raise ValueError(f"Architecture {self} does not tile: its nodes span {span} pixels.")

    def __str__(self) -> str:
        return f"{self.retina}_{self.patch}_{self.overlap}_{self.grid}"

    @classmethod
    def parse(cls, code: str) -> Architecture:
        """Read a code such as `28_8_6_11`."""
        if not re.fullmatch(r"\d+(_\d+){3}", str(code)):
            raise ValueError(f"An architecture is retina_patch_overlap_grid, like '28_8_6_11'; got {code!r}.")
        return cls(*map(int, str(code).split("_")))

    @classmethod
    def of(cls, patch: int, overlap: int, grid: int) -> Architecture:
        """The architecture whose retina these nodes tile."""
        stride = patch - overlap
        retina = patch + (grid - 1) * stride
        return cls(retina, patch, overlap, grid)

    @classmethod
    def for_side(cls, side: int) -> Architecture:
        """The first paper's best architecture, `28_8_6_11` at 16 pixels, scaled to images of another size."""
        stride = ceil(side / PAPER_SIDE) + 1
        strides_in_half = ceil(side / (2 * stride))
        patch = stride * min(PAPER_PATCH_STRIDES, strides_in_half)
        overlap = patch - stride
        grid = ceil((side + overlap) / stride)
        return cls.of(patch, overlap, grid)

    @property
    def stride(self) -> int:
        """The pixels from one node's patch to the next."""
        return self.patch - self.overlap

    def fields(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """For each node, the flat indices of the pixels it sees in a centred image. Padding is left out."""
        if max(shape) > self.retina:
            raise ValueError(f"Images of {shape[0]}×{shape[1]} pixels do not fit the retina of {self}.")
        numbered = np.arange(1, shape[0] * shape[1] + 1).reshape(1, *shape)  # from 1, because padding is 0
        retina = frame(numbered, (self.retina, self.retina))[0]
        return [seen[seen > 0] - 1 for seen in windows(retina, self.patch, self.stride)]

    def coverage(self) -> np.ndarray:
        """How many nodes see each pixel of the retina."""
        shape = (self.retina, self.retina)
        seen = np.concatenate(self.fields(shape))
        return np.bincount(seen).reshape(shape)

    def suits(self, side: int) -> bool:
        """Whether padding is equal on all sides, every node sees the image, and all its pixels count alike."""
        padding, odd = divmod(self.retina - side, 2)
        if odd or not 0 <= padding < self.patch:
            return False
        on_image = frame(self.coverage()[None], (side, side))
        return bool(on_image.min() == on_image.max())


def architectures(side: int = PAPER_SIDE) -> list[Architecture]:
    """Every architecture that suits an image, with patches from 2 to half its side and no more nodes than pixels."""
    candidates = (
        Architecture.of(patch, overlap, grid)
        for patch in range(2, side // 2 + 1)
        for overlap in range(patch)
        for grid in range(1, side + 1)
    )
    return [architecture for architecture in candidates if architecture.suits(side)]


@dataclass(frozen=True)
class Wiring:
    """A level's `children` and `pools`, as `Node` has them."""

    children: np.ndarray
    pools: np.ndarray | None = None


def _numbered(side: int, before: int = 0, after: int = 0) -> np.ndarray:
    """The places of a square grid in reading order, with some rows and columns that lie outside it."""
    return np.pad(np.arange(side**2).reshape(side, side), (before, after), constant_values=OUTSIDE)


def wiring(retina: int, levels: Levels) -> list[Wiring]:
    """For each level, and then the top node. Above level 1, the fields of a level that pools reach over the edge."""
    wirings = []
    side = retina  # of the grid below, which is of pixels at first and then of nodes
    for depth, (size, stride, *pooling) in enumerate(levels, 1):
        reach = (size - 1) // 2 if pooling and depth > 1 else 0
        room = side + 2 * reach - size
        if not (1 <= stride <= size and room >= 0 and room % stride == 0):
            raise ValueError(f"Level {depth}'s fields of {size} at stride {stride} do not tile a side of {side}.")
        children = windows(_numbered(side, reach, reach), size, stride)
        side, pools = room // stride + 1, None
        for pool in pooling:
            pools = windows(_numbered(side, after=-side % pool), pool, pool)
            side = ceil(side / pool)
        wirings.append(Wiring(children, pools))
    return [*wirings, Wiring(np.arange(side**2)[None])]


def inked_side(images: np.ndarray, share: float = 0.995) -> int:
    """The side of the smallest centred square that holds a `share` of the images' ink."""
    ink = images.sum(0, dtype=float)[None]
    enough = share * ink.sum()
    side = max(images.shape[1:3])
    while side > 2 and frame(ink, (side - 2, side - 2)).sum() >= enough:
        side -= 2
    return side


def hierarchy_for(side: int) -> tuple[int, Levels]:
    """A retina and levels for an image side: 4 to 11 half-overlapping patches across, under 2 to 4 nodes.

    >>> hierarchy_for(16)
    (16, ((4, 2), (3, 2)))
    """
    stride = max(2, ceil(side / TUPLE_STRIDES))
    grid = max(4, ceil(side / stride) - 1)
    retina = (grid + 1) * stride
    upper_grid = (grid + 1) // 4 + 1
    upper_field = grid - 2 * (upper_grid - 1)  # so that the upper nodes, 2 apart, tile the lower ones
    return retina, ((2 * stride, stride), (upper_field, 2))


def soft_hierarchy_for(side: int, are_marks: bool = False) -> tuple[int, Levels]:
    """A retina and levels for soft coincidences: up to 16 patches across, under fields of 3×3. Both pool 2×2.

    Marks on a plain ground have their detail in their outline, and get wider patches than other pictures.

    >>> soft_hierarchy_for(28)
    (30, ((4, 2, 2), (3, 1, 2)))
    """
    stride = ceil(side / SOFT_STRIDES)
    if stride == 1:  # at most 12 patches across, for speed
        return max(side, 8), ((5, 1, 2), (3, 1, 2))
    strides = ceil(side / stride)
    if are_marks:
        return strides * stride, ((3 * stride, stride, 2), (3, 1, 2))
    return (strides + 1) * stride, ((2 * stride, stride, 2), (3, 1, 2))
