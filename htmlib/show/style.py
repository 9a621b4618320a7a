"""One look for every figure: our results in solid blue, the papers' in hollow orange."""

import math
from collections.abc import Collection
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#777777"
PALETTE = [BLUE, "#E69F00", GREEN, "#CC79A7", "#56B4E9", "#000000", GREY, "#882255"]  # safe for colour blindness
GAP = "#b9d3e6"  # between images, and where there is none
INK = mpl.colormaps["gray_r"].with_extremes(bad=GAP)
MARKERS = "os^Dv<>PXp"
OURS: dict[str, Any] = {"color": BLUE, "marker": "o", "linestyle": "", "label": "ours"}
PAPER: dict[str, Any] = {
    "color": ORANGE,
    "marker": "D",
    "markerfacecolor": "none",
    "markersize": 7,
    "linestyle": "",
    "label": "paper",
}
STYLE: Any = {
    "figure.dpi": 100,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.markersize": 5,
    "image.cmap": "gray_r",
    "image.interpolation": "nearest",
}


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 3.4), **options: Any) -> tuple[Figure, Any]:
    """A figure in the house style and its axes, outside pyplot's list of open figures."""
    mpl.rcParams.update(STYLE)
    figure = Figure(size)
    return figure, figure.subplots(rows, columns, **options)


def redraw(axes: Axes) -> Any:
    """Empty some axes for new content, much faster than clearing them."""
    for artist in [*axes.images, *axes.lines, *axes.patches, *axes.collections]:
        artist.remove()
    axes.containers.clear()
    axes.relim()
    return axes


def plain_log_ticks(axis: Axis, steps: tuple[int, ...] = (1, 2, 5)) -> None:
    """Label a logarithmic axis as 1, 2, 5, 10, 20."""
    axis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:,.10g}", minor_locator=NullLocator())


def plain(text: Any) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def tile(images: np.ndarray, columns: int) -> np.ndarray:
    """Images side by side in rows, with NaN between them. Small ones are magnified, to keep the gaps thin."""
    zoom = math.ceil(8 / max(images.shape[1:3]))
    images = images.repeat(zoom, 1).repeat(zoom, 2)
    count, height, width, *channels = images.shape
    rows = max(math.ceil(count / columns), 1)
    cells = np.full((rows * columns, height + 1, width + 1, *channels), np.nan, np.float32)
    cells[:count, :height, :width] = images
    grid = cells.reshape(rows, columns, *cells.shape[1:]).swapaxes(1, 2)
    return grid.reshape(rows * (height + 1), columns * (width + 1), *channels)[:-1, :-1]


def draw_image(axes: Axes, image: np.ndarray, **options: Any) -> None:
    """Draw a grey image as dark ink on white, and a colour one as it is. Values run from 0 to 255, and NaN is a gap."""
    if image.ndim == 3:
        image = np.where(np.isnan(image), to_rgb(GAP), image / 255).clip(0, 1)
    axes.imshow(image, cmap=INK, vmin=0, vmax=255, **options)


def draw_tiles(axes: Axes, images: np.ndarray, columns: int, title: str = "", rows: Collection = ()) -> None:
    """Draw images side by side, optionally naming the rows."""
    tiled = tile(images, columns)
    draw_image(axes, tiled)
    axes.set(title=plain(title), xticks=[])
    axes.set_yticks(np.linspace(-1, len(tiled), 2 * len(rows) + 1)[1::2], list(map(plain, rows)))
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color=GAP)
