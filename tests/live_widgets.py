"""Every widget on real models, with ways to work each of its controls. For the tests and the benchmarks."""

import base64
from functools import partial

import numpy as np
from forms import FORMS

import htmlib
from htmlib import show
from htmlib.model.geometry import Architecture, middle_node
from htmlib.model.scales import box_count
from htmlib.show.playground import Playground
from htmlib.study import setups
from htmlib.study.papers import incremental, recipes, tasks, turntable


def moves(live, **values):
    return live, [partial(setattr, live.controls[name], "value", v) for name in values for v in values[name]]


def one_node(data, layout):
    """The middle node's patches, and the mean curve of some nodes."""
    patches = setups.node_patches(data, str(layout))
    return patches[middle_node(len(patches))], box_count(patches[::20])


def explanation(model, test):
    live = show.nodes.Explanation(model, test, np.flatnonzero(model.predict(test.images) != test.labels)).widget()
    return live, [live.children[0].children[-1].click] * 2 + moves(live, number=[2, 3, 40, 500])[1]


def stepper(model):
    live = show.refinement.Stepper(model)
    choices = moves(live, selection=["all"], options=["fixed groups"])[1]
    return live, [live.button.click] * 6 + choices + [live.button.click, live.reset.click]


def forgetting(data):
    parts = tasks.tasks(data.train.per_class(20), seed=0)
    models = list(tasks.in_turn(htmlib.HierarchicalHTM(epochs=1, rehearse=False, random_state=0), parts))
    return moves(show.continuing.Forgetting({"one": models, "other": models}, data.test).widget(), task=[2, 3, 5])


def turning():
    data = turntable.swinging_digits()
    model = htmlib.HierarchicalHTM(epochs=1, random_state=0).fit(data.train.images, data.train.labels)
    return moves(
        show.continuing.turntable({"one": model, "other": model}, data.test, data.train), label=[4, 7], step=[9, 20]
    )


def sorting(data):
    view = show.continuing.Sorting(data.test.images[:300], moments=4)
    htmlib.UnsupervisedHTM(epochs=4, random_state=0).fit(data.train.images[:300], seen=view)
    return moves(view.widget(), moment=[0, 1, 2])


def playground(model, images):
    board = Playground(model)
    drawings = [base64.b64encode(FORMS["black on transparent"](image).getvalue()).decode() for image in images]
    return board.view, [partial(setattr, board.pad, "drawing", drawing) for drawing in drawings]


def builders(data, flat_model, deep_model, store):
    """For each widget, a function that gives it and a list of things that a user might do to it."""
    paper = partial(incremental.pretrained, recipes.SPARSE)

    def layout():
        return Architecture.for_side(data.side)

    return {
        "movie": lambda: moves(
            show.movies.movie_player(data.train), now=[20, 90, 150], ordering=["shuffled", "exhaustive"]
        ),
        "coverage": lambda: moves(show.architectures.coverage_explorer(16), patch=[7, 9], overlap=[0, 3], grid=[4, 12]),
        "scales": lambda: moves(
            show.scales.scale_explorer(*one_node(data, layout())),
            max_dist=[200, 300, 500],
            sigma=[400, 900],
        ),
        "node": lambda: moves(
            show.nodes.NodeLens(flat_model, data.train.without_defects()).widget(),
            node=[middle_node(len(flat_model.network_.levels[0])) + step for step in (-1, 1)],
            memory=[1, 16],
            n_groups=[3, 30],
        ),
        "explanation": lambda: explanation(flat_model, data.test),
        "sweep": lambda: moves(
            show.sweeps.sweep_browser(htmlib.sweep(data, store=store)),
            architecture=["24_8_4_5", "16_2_0_8"],
            setup=["low"],
            transition_memory=[4],
            n_groups=[46],
        ),
        "beliefs": lambda: moves(
            show.hierarchy.belief_explorer(paper()), digit=[5, 8], angle=[30], scale=[0.7], shift=[2]
        ),
        "flow": lambda: moves(
            show.diagrams.flow(np.array([[0, 0], [0, 1], [1, 1]]), np.eye(3)[:, :2] + 0.1), place=[2, 7], expected=[0.1]
        ),
        "HSR": lambda: stepper(paper()),
        "forgetting": lambda: forgetting(data),
        "turntable": turning,
        "sorting": lambda: sorting(data),
        "playground": lambda: playground(deep_model, data.test.images[:5]),
    }
