"""Which pixels, or which nodes, each node sees."""

import re
from dataclasses import dataclass
from math import ceil, isqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from htmlib.imaging import frame


def windows(grid: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Cut a 2-D grid into square windows: one flattened window a row, in reading order."""
    return sliding_window_view(grid, (size, size))[::stride, ::stride].reshape(-1, size * size)


def middle_node(count: int) -> int:
    """The index of the node at, or next to, the centre of a square grid of `count`."""
    return isqrt(count) // 2 * (isqrt(count) + 1)


def field_shape(field: np.ndarray, image_shape: tuple[int, ...]) -> tuple[int, ...]:
    """The height and width of the pixels that a node sees."""
    return tuple(int(np.ptp(places)) + 1 for places in np.unravel_index(field, image_shape))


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
        if self.retina != (span := self.patch + (self.grid - 1) * self.stride):
            raise ValueError(f"Architecture {self} does not tile: its nodes span {span} pixels.")

    def __str__(self) -> str:
        return f"{self.retina}_{self.patch}_{self.overlap}_{self.grid}"

    @classmethod
    def parse(cls, code: str) -> "Architecture":
        """Read a code such as `28_8_6_11`."""
        if not re.fullmatch(r"\d+(_\d+){3}", str(code)):
            raise ValueError(f"An architecture is retina_patch_overlap_grid, like '28_8_6_11'; got {code!r}.")
        return cls(*map(int, str(code).split("_")))

    @classmethod
    def of(cls, patch: int, overlap: int, grid: int) -> "Architecture":
        """The architecture whose retina these nodes tile."""
        return cls(patch + (grid - 1) * (patch - overlap), patch, overlap, grid)

    @classmethod
    def for_side(cls, side: int) -> "Architecture":
        """The paper's winner, `28_8_6_11` at 16 pixels, scaled to images of another size."""
        stride = ceil(side / 16) + 1
        patch = stride * min(4, ceil(side / (2 * stride)))
        overlap = patch - stride
        return cls.of(patch, overlap, ceil((side + overlap) / stride))

    @property
    def stride(self) -> int:
        return self.patch - self.overlap

    def fields(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """For each node, the flat indices of the pixels it sees in a centred image. Padding is left out."""
        if max(shape) > self.retina:
            raise ValueError(f"Images of {shape[0]}×{shape[1]} pixels do not fit the retina of {self}.")
        numbered = np.arange(1, shape[0] * shape[1] + 1).reshape(1, *shape)
        retina = frame(numbered, (self.retina, self.retina))[0]
        return [seen[seen > 0] - 1 for seen in windows(retina, self.patch, self.stride)]

    def coverage(self) -> np.ndarray:
        """How many nodes see each pixel of the retina."""
        shape = (self.retina, self.retina)
        return np.bincount(np.concatenate(self.fields(shape))).reshape(shape)

    def suits(self, side: int) -> bool:
        """Whether padding is equal on all sides, every node sees the image, and all its pixels count alike."""
        padding, odd = divmod(self.retina - side, 2)
        if odd or not 0 <= padding < self.patch:
            return False
        return bool(np.ptp(frame(self.coverage()[None], (side, side))) == 0)


def architectures(side: int = 16) -> list[Architecture]:
    """All that suit an image, with patches from 2 to half its side and no more nodes than pixels."""
    candidates = (
        Architecture.of(patch, overlap, grid)
        for patch in range(2, side // 2 + 1)
        for overlap in range(patch)
        for grid in range(1, side + 1)
    )
    return [architecture for architecture in candidates if architecture.suits(side)]


def wiring(retina: int, levels: tuple[tuple[int, int], ...]) -> list[np.ndarray]:
    """For each level of (field, stride), and then the top node, the children of each position."""
    side, children = retina, []
    for depth, (size, stride) in enumerate(levels, 1):
        if not 1 <= stride <= size <= side or (side - size) % stride:
            raise ValueError(f"Level {depth}'s fields of {size} at stride {stride} do not tile a side of {side}.")
        children.append(windows(np.arange(side**2).reshape(side, side), size, stride))
        side = (side - size) // stride + 1
    return [*children, np.arange(side**2)[None]]


def inked_side(images: np.ndarray, share: float = 0.995) -> int:
    """The side of the smallest centred square that holds a `share` of the images' ink."""
    ink, side = images.sum(0, dtype=float)[None], max(images.shape[1:])
    while side > 2 and frame(ink, (side - 2, side - 2)).sum() >= share * ink.sum():
        side -= 2
    return side


def hierarchy_for(side: int) -> tuple[int, tuple[tuple[int, int], ...]]:
    """A retina and levels for an image side: 4 to 11 half-overlapping patches across, under 2 to 4 nodes.

    >>> hierarchy_for(16)
    (16, ((4, 2), (3, 2)))
    """
    stride = max(2, ceil(side / 12))
    grid = max(4, ceil(side / stride) - 1)
    return (grid + 1) * stride, ((2 * stride, stride), (grid - 2 * ((grid + 1) // 4), 2))


def soft_hierarchy_for(side: int) -> tuple[int, tuple[tuple[int, int], ...]]:
    """The same for soft coincidences: patches of three strides, under nodes that each see 4×4 of them.

    >>> soft_hierarchy_for(18)
    (20, ((6, 2), (4, 2)))
    """
    stride = max(2, ceil(side / 18))
    retina = 2 * stride * max(4, ceil(side / (2 * stride)))
    return retina, ((3 * stride, stride), (4, 2))
