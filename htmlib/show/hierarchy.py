"""A hierarchy's wiring, its groups and its messages."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from htmlib.data import sdigit
from htmlib.imaging import shift
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.messages import feed_forward
from htmlib.model.network import OUTSIDE, Network, Node
from htmlib.show.live import Live, slider
from htmlib.show.plots import draw_bars
from htmlib.show.style import BLUE, GREEN, GREY, draw_tiles, panels, redraw

WIDTHS = [1, 1, 1.9, 1.7]  # of the panels that show one pose


def wiring(network: Network) -> Figure:
    """The levels as tilted planes, with the lines from one node of each level to its children."""
    figure, axes = panels(size=(8.5, 4))
    sides = [network.shape[0]] + [round(sum(len(node.senders) for node in level) ** 0.5) for level in network.levels]

    def places(height: int) -> np.ndarray:
        row, column = (np.indices((sides[height],) * 2).reshape(2, -1) + 0.5) / sides[height] - 0.5
        return np.array([column - 0.4 * row, height - 0.6 * row])

    axes.plot(*places(0), ".", color=GREY, markersize=3)
    axes.text(0.8, 0, f"{sides[0]}×{sides[0]} pixels", va="center")
    for height, level in enumerate(network.levels, 1):
        node = level[0]
        children = node.children[np.setdiff1d(node.senders[0], OUTSIDE)]
        for child in places(height - 1).T[np.setdiff1d(children, OUTSIDE)]:
            axes.plot(*np.transpose([places(height)[:, 0], child]), color=BLUE, linewidth=0.4)
        axes.plot(*places(height), "o", color=BLUE, markersize=3 + 3 * height)
        stored, groups = sum(len(node.coincidences) for node in level), sum(node.n_groups for node in level)
        shared = ", all alike" * (len(level[0].children) > 1)
        senders = "nodes" if node.pools is None else f"pools of {node.pools.shape[1]} nodes"
        name, kind = f"level {height}: {sides[height]}×{sides[height]} {senders}{shared}", "groups"
        if level[0] is network.top:
            name, kind = "top node", "classes"
        axes.text(0.8, height, f"{name}\n{stored} coincidences, {groups} {kind}", va="center")
    axes.set(xlim=(-0.75, 2))
    axes.set_axis_off()
    return figure


def patches(node: Node) -> np.ndarray:
    """A level 1 node's coincidences as little images."""
    side = round(node.coincidences.shape[1] ** 0.5)
    return node.coincidences.reshape(-1, side, side)


def groups(coincidences: np.ndarray, table: np.ndarray, members: int = 3) -> Figure:
    """Eight of a level 1 node's groups, each in a column of its strongest members."""
    side, count = round(coincidences.shape[1] ** 0.5), min(table.shape[1], 8)
    figure, grid = panels(members, count, (8.5, 0.4 + 1.15 * members), squeeze=False)
    # The first groups to grow hold the blank patch, and the last ones the leftovers.
    chosen = np.linspace(table.shape[1] // 10, table.shape[1] // 2, count, dtype=int)
    for group, column in zip(chosen, grid.T, strict=True):
        for axes, member in zip(column, np.argsort(-table[:, group], kind="stable"), strict=False):
            draw_tiles(axes, coincidences[member].reshape(1, side, side), 1)
            axes.set(xlabel=f"{table[member, group]:.2f}", visible=table[member, group] > 0)
            axes.spines[:].set_color(GREY)
        column[0].set(title=f"group {group}")
    return figure


def likeness(network: Network, images: np.ndarray) -> np.ndarray:
    """How like the first image each is, as a cosine: a column for the pixels, and one for each level's messages."""

    def cosines(vectors: np.ndarray) -> np.ndarray:
        units = vectors / np.linalg.norm(vectors, axis=0).clip(1e-30)
        return np.einsum("vpi,vp->pi", units, units[:, :, 0])  # a row for each position

    stages = [cosines(images.reshape(len(images), 1, -1).T.astype(float))]
    for trace in feed_forward(network, images).traces:
        stages.append(np.vstack([cosines(message.astype(float)) for message in trace.messages]))
    return np.transpose([stage.mean(0) for stage in stages])


def winning_patches(network: Network, image: np.ndarray) -> np.ndarray:
    """The most active coincidence at each position of a shared level 1."""
    first = network.levels[0]
    activations = first.each_look(feed_forward(network, image[None]).traces[0])
    return patches(first[0])[activations[0].argmax(0)]


def _draw_pose(row: Sequence[Axes], model: HierarchicalHTM, image: np.ndarray, upright: np.ndarray) -> None:
    seen, winners, alike, classes = row
    draw_tiles(seen, image[None], 1, "Image")
    won = winning_patches(model.network_, image)
    draw_tiles(winners, won, round(len(won) ** 0.5), "Level 1's winners")
    stages = ["pixels", *(f"level {depth}" for depth in range(1, len(model.network_.levels))), "top"]
    alike.bar(stages, likeness(model.network_, np.stack([upright, image]))[1], color=GREEN)
    alike.set(title="Likeness to the upright digit", ylim=(0, 1), yticks=[0, 1])
    draw_bars(classes, model.classes_, model.predict_proba(image[None])[0], "", "Posterior")
    classes.set(xlabel="", ylim=(0, 1), yticks=[0, 1])


def poses(model: HierarchicalHTM, images: np.ndarray) -> Figure:
    """A row for each image: level 1's winners, how like the first image's its messages are, and the posterior."""
    figure, grid = panels(len(images), 4, (9, 1.45 * len(images) + 0.3), width_ratios=WIDTHS, squeeze=False)
    for row, image in zip(grid, images, strict=True):
        _draw_pose(row, model, image, images[0])
    for axes in grid[1:].flat:
        axes.set(title="")
    return figure


def posed(digit: int, angle: float = 0, scale: float = 1, right: int = 0) -> np.ndarray:
    """An SDIGIT digit that is turned and scaled where it stands, and then moved to the right."""
    drawn = sdigit.draw(np.array([digit]), np.array([angle]), np.full((1, 2), scale), np.array([0.5]))
    return shift(drawn, 0, right)[0]


def belief_explorer(model: HierarchicalHTM) -> Live:
    """Transform an SDIGIT digit and watch the beliefs at each level."""
    figure, row = panels(1, 4, (9, 2), width_ratios=WIDTHS)

    def draw(digit: int, angle: int, scale: float, shift: int) -> Figure:
        _draw_pose(list(map(redraw, row)), model, posed(digit, angle, scale, shift), posed(digit))
        return figure

    controls = {"angle": slider("angle", 0, -90, 90, 5), "scale": slider("scale", 1, 0.5, 1.3, 0.05)}
    return Live(draw, digit=slider("digit", 3, 0, 9), **controls, shift=slider("shift", 0, -5, 4))
