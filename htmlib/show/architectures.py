"""Architectures: which pixels a level's nodes see, and how often."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from htmlib.imaging import frame
from htmlib.model.geometry import Architecture
from htmlib.show.live import Live, slider
from htmlib.show.style import BLUE, GREEN, draw_tiles, panels, redraw


def draw_coverage(axes: Axes, architecture: Architecture, side: int | None = None) -> None:
    """How many nodes see each pixel, darker for more, with the image's outline."""
    counts = architecture.coverage()
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max())
    inside = frame(counts[None], (side, side)) if side else counts
    seen = f"{inside.min()}–{inside.max()}" if np.ptp(inside) else f"{inside.max()}"
    if side:
        corner = (architecture.retina - side) // 2 - 0.5
        axes.add_patch(Rectangle((corner, corner), side, side, fill=False, color="black", clip_on=False))
        low, high = min(corner, -0.5), max(corner + side, architecture.retina - 0.5)
        axes.set(xlim=(low, high), ylim=(high, low))
    axes.set(title=f"{architecture}\nseen {seen}×", xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def coverages(chosen: Sequence[Architecture], side: int | None = None, columns: int = 7) -> Figure:
    """`draw_coverage` for several architectures."""
    rows = max(math.ceil(len(chosen) / columns), 1)
    figure, grid = panels(rows, columns, (9, rows * (9 / columns + 0.4) + 0.3), squeeze=False)
    for axes, architecture in zip(grid.flat, chosen, strict=False):
        draw_coverage(axes, architecture, side)
    for axes in grid.flat[len(chosen) :]:
        axes.set_axis_off()
    return figure


def retina(architecture: Architecture, image: np.ndarray) -> Figure:
    """An image on the padded retina, two neighbouring fields, and the patch that each node sees."""
    figure, (left, right) = panels(1, 2, (8, 4.1))
    padded, size = frame(image[None], (architecture.retina,) * 2), architecture.patch
    left.imshow(padded[0], vmin=0, vmax=255)
    start = architecture.stride * (architecture.grid // 3) - 0.5
    for step, colour in enumerate([BLUE, GREEN][: architecture.grid]):
        corner = start + step * architecture.stride, start
        left.add_patch(Rectangle(corner, size, size, fill=False, color=colour, lw=2))
    left.set(title=f"{architecture}: two neighbouring fields", xlabel="pixel", ylabel="pixel")
    patches = padded.ravel()[np.array(architecture.fields(padded.shape[1:]))].reshape(-1, size, size)
    draw_tiles(right, patches, architecture.grid, f"What its {architecture.grid}×{architecture.grid} nodes see")
    return figure


def objection(architecture: Architecture, side: int) -> str:
    """Why an architecture is not among `architectures(side)`; nothing if it is."""
    spare = architecture.retina - side
    inside = frame(architecture.coverage()[None], (side, side))
    faults = {
        f"its nodes span only {architecture.retina} pixels": spare < 0,
        "the padding cannot be equal on both sides": spare % 2,
        "its outermost nodes see only padding": spare // 2 >= architecture.patch,
        f"some pixels are seen {inside.min()}× and others {inside.max()}×": np.ptp(inside),
        "a patch must be at least 2 pixels wide": architecture.patch < 2,
        "a patch may span at most half of the image": architecture.patch > side // 2,
        "it has more nodes than the image has pixels": architecture.grid > side,
    }
    return next((fault for fault, applies in faults.items() if applies), "")


def coverage_explorer(side: int) -> Live:
    """Patch, overlap and grid against the coverage map."""
    figure, axes = panels(size=(4, 4))

    def draw(patch: int, overlap: int, grid: int) -> tuple[Figure, str]:
        if overlap >= patch:
            redraw(axes).set(title="No such architecture")
            return figure, f"The overlap must be less than the patch: at most {patch - 1} here."
        architecture = Architecture.of(patch, overlap, grid)
        draw_coverage(redraw(axes), architecture, side)
        if fault := objection(architecture, side):
            return figure, f"{architecture} does not suit {side}×{side} images:\n{fault}."
        return figure, f"{architecture} suits {side}×{side} images,\nand is on the list."

    start = Architecture.for_side(side)
    return Live(
        draw,
        patch=slider("patch", start.patch, 1, side),
        overlap=slider("overlap", start.overlap, 0, side - 1),
        grid=slider("grid", start.grid, 1, side),
    )
