"""Movies made from still images."""

from functools import cache
from typing import Any

import ipywidgets as ipw
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from htmlib.data.dataset import Split
from htmlib.model.movies import ORDERINGS, Movie, make_movie
from htmlib.show.live import Live, choice, slider
from htmlib.show.style import GREY, draw_tiles, panels, plain, redraw
from htmlib.show.words import words

FRAMES = 300  # in the movie player


def movie_distances(frames: np.ndarray, labels: np.ndarray, title: str) -> Figure:
    """Along a movie: the distance from the frame before, from the class's mean, and from the mean of all."""
    pixels = frames.reshape(len(frames), -1).astype(np.float32)
    means = pd.DataFrame(pixels).groupby(labels).transform("mean").to_numpy()
    origins = {"frame before": np.r_[pixels[:1], pixels[:-1]], "class mean": means, "overall mean": pixels.mean(0)}
    figure, column = panels(3, 1, (8.5, 4.6), sharex=True)
    for axes, (name, origin) in zip(column, origins.items(), strict=True):
        axes.plot(np.linalg.norm(pixels - origin, axis=1), ".", markersize=1)
        axes.vlines(np.flatnonzero(labels[1:] != labels[:-1]), 0, 1, GREY, lw=0.5, transform=axes.get_xaxis_transform())
        axes.set(ylabel=f"distance from\n{name}")
    column[0].set(title=plain(title))
    column[-1].set(xlabel="frame (lines part the classes)")
    return figure


def movie_player(train: Split) -> Live:
    """Play or scrub a movie of a few hundred training images, by ordering."""
    some = train.per_class(max(FRAMES // len(np.unique(train.labels)), 1))
    figure, axes = panels(size=(8, 1.4))

    @cache
    def film(ordering: str) -> Movie:
        shown = some[:2] if ordering == "exhaustive" else some
        return make_movie(shown.images, shown.labels, ordering, max(some.images.shape[1:]) + 8, random_state=0)

    def draw(ordering: str, now: int) -> Figure:
        frames = film(ordering).frames.take(range(now - 7, now + 1), axis=0, mode="clip")
        draw_tiles(redraw(axes), frames, 8, f"Frame {now} (right) and the seven before it")
        return figure

    now, play = slider("frame", 7, 0, len(some) - 1), ipw.Play(7, min=0, max=len(some) - 1, interval=200)
    now.continuous_update = True  # so that a drag is heard of at once, and stops the play

    def dragged(change: Any) -> None:
        if change.new != play.value:
            play.playing, play.value = False, change.new

    ipw.dlink((play, "value"), (now, "value"))
    now.observe(dragged, "value")
    live = Live(draw, [play], ordering=choice("ordering", [(words(name), name) for name in ORDERINGS]), now=now)
    # Fixed heights, or the page would jump as each frame and its "Working…" come and go.
    live.picture.layout.height = f"{figure.bbox.height:.0f}px"
    live.caption.layout = ipw.Layout(height="3.5em", overflow="hidden")
    return live
