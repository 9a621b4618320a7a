"""A hierarchy's wiring, its groups and its messages."""

import numpy as np
from matplotlib.figure import Figure

from htmlib.data import sdigit
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.messages import by_node, feed_forward
from htmlib.model.network import Network, Node
from htmlib.show.live import Live, slider
from htmlib.show.plots import draw_bars
from htmlib.show.style import BLUE, GREY, draw_tiles, panels, redraw


def wiring(network: Network) -> Figure:
    """The levels as tilted planes, with the lines from one node of each level to its children."""
    figure, axes = panels(size=(8.5, 4))
    sides = [network.shape[0]] + [round(sum(len(node.children) for node in level) ** 0.5) for level in network.levels]

    def places(height: int) -> np.ndarray:
        row, column = (np.indices((sides[height],) * 2).reshape(2, -1) + 0.5) / sides[height] - 0.5
        return np.array([column - 0.4 * row, height - 0.6 * row])

    axes.plot(*places(0), ".", color=GREY, markersize=3)
    axes.text(0.8, 0, f"{sides[0]}×{sides[0]} pixels", va="center")
    for height, level in enumerate(network.levels, 1):
        for child in places(height - 1).T[level[0].children[0]]:
            axes.plot(*np.transpose([places(height)[:, 0], child]), color=BLUE, linewidth=0.4)
        axes.plot(*places(height), "o", color=BLUE, markersize=3 + 3 * height)
        stored, groups = sum(len(node.coincidences) for node in level), sum(node.n_groups for node in level)
        shared = ", all alike" * (len(level[0].children) > 1)
        name, kind = f"level {height}: {sides[height]}×{sides[height]} nodes{shared}", "groups"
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


def groups(node: Node, count: int = 16, members: int = 5) -> Figure:
    """The strongest members of some of a level 1 node's groups, a group a column."""
    table = node.dense_table()[:, np.linspace(0, node.n_groups - 1, min(count, node.n_groups)).astype(int)]
    best = np.argsort(-table, axis=0, kind="stable")[:members]
    shown = np.where((np.take_along_axis(table, best, 0) > 0)[..., None, None], patches(node)[best], np.nan)
    figure, axes = panels(size=(8.5, 3))
    draw_tiles(axes, np.concatenate(shown), table.shape[1], "Level 1's temporal groups, one in each column")
    return figure


def last_messages(network: Network, image: np.ndarray) -> np.ndarray:
    """What the level under the top sends up: a row for each position, scaled to a peak of 1."""
    sent = by_node(network.levels[-2], feed_forward(network, image[None]).messages[-2])
    widest = max(map(len, sent))
    return np.vstack([np.pad(message / message.max(0), ((0, widest - len(message)), (0, 0))).T for message in sent])


def winning_patches(network: Network, image: np.ndarray) -> np.ndarray:
    """The most active coincidence at each position of a shared level 1."""
    evidence = feed_forward(network, image[None])
    winners = evidence.activations[0][0].argmax(0)[evidence.columns[0]]
    return patches(network.levels[0][0])[winners]


def beliefs_figure(model: HierarchicalHTM, image: np.ndarray, row: np.ndarray | None = None) -> Figure:
    """An image, level 1's winners, the last level's messages and the posterior."""
    seen, winners, sent, classes = panels(1, 4, (9.5, 2.6))[1] if row is None else map(redraw, row)
    draw_tiles(seen, image[None], 1, "Image")
    patches = winning_patches(model.network_, image)
    draw_tiles(winners, patches, round(len(patches) ** 0.5), "Level 1: winners")
    messages = last_messages(model.network_, image)
    sent.imshow(messages, cmap="Blues", aspect="auto", vmin=0, vmax=1)
    sent.set(title=f"Level {len(model.network_.levels) - 1}: messages up", xlabel="group", ylabel="node")
    sent.set(xticks=[], yticks=[])
    draw_bars(classes, model.classes_, model.predict_proba(image[None])[0], "belief", "Top: posterior")
    classes.set(ylim=(0, 1), yticks=[0, 1])
    return seen.figure


def belief_explorer(model: HierarchicalHTM) -> Live:
    """Transform an SDIGIT digit and watch the beliefs at each level."""
    row = panels(1, 4, (9, 2.5))[1]

    def draw(digit: int, angle: int, scale: float, shift: int) -> Figure:
        image = sdigit.draw(np.array([digit]), np.array([angle]), np.full((1, 2), scale), np.array([shift + 0.5]))
        return beliefs_figure(model, image[0], row)

    controls = {"angle": slider("angle", 0, -90, 90, 5), "scale": slider("scale", 1, 0.5, 1.3, 0.05)}
    return Live(draw, digit=slider("digit", 3, 0, 9), **controls, shift=slider("shift", 0, -5, 4))
