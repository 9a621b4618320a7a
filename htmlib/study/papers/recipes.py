"""The settings behind each row and curve of the second paper, and the ladder to the default recipe.

`docs/method.md` says which data chose them.
"""

import math
import operator
from itertools import accumulate
from typing import Any

from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.presets import PRESETS

Recipes = dict[str, dict[str, Any]]
BOOSTING_PACE = 0.25  # boosting draws an error about four times a pass


def at_pace(settings: dict[str, Any], pace: float) -> dict[str, Any]:
    """A recipe with all its learning rates times `pace`."""
    rates = {name: pace * settings[name] for name in ("output_rate", "coincidence_rate")}
    return settings | rates | {"group_rate": tuple(pace * rate for rate in settings["group_rate"])}


SPARSE = PRESETS["sdigit-paper"]
VARIABLE = SPARSE | {"top_percent_groups": None, "sparse_pcg": None}
FIXED = VARIABLE | {"fixed_groups": True, "group_rate": (100.0, 30.0), "output_rate": 0.005}
ALL = {"selection": "all"}
COINCIDENCES = {"coincidence_rate": 1e9}

GROUPINGS: Recipes = {
    f"{name}, {kind}": SPARSE | {"grouping": name.lower(), "fuzzy": kind == "fuzzy"}
    for name in ("George", "MaxStab", "Random")
    for kind in ("crisp", "fuzzy")
}
STRATEGIES: Recipes = {  # Table 2 and Fig. 5
    "batch, all": FIXED | ALL | {"group_rate": (60.0, 18.0), "output_rate": 0.02},
    "batch, errors": FIXED | {"output_rate": 0.02},
    "online, all": FIXED | ALL | {"batch_size": 1, "group_rate": (0.1, 0.03), "output_rate": 5e-5},
    "online, errors": FIXED | {"batch_size": 1, "group_rate": (0.05, 0.015), "output_rate": 2e-5},
}
GROUPS: Recipes = {  # Fig. 6
    "fixed, all": FIXED | ALL,
    "fixed, errors": FIXED,
    "variable, all": VARIABLE | ALL,
    "variable, errors": VARIABLE,
    "variable, boosting": at_pace(VARIABLE, BOOSTING_PACE) | {"selection": "boosting"},
    "fixed, errors, at variable's rates": VARIABLE | {"fixed_groups": True},
}
SPARSITY: Recipes = {  # Table 3 and Fig. 7
    "fixed groups": FIXED,
    "variable groups": VARIABLE,
    "tpg 50": VARIABLE | {"top_percent_groups": 50},
    "tpg 25": VARIABLE | {"top_percent_groups": 25},
    "tpg 50, spcg 97": SPARSE,
    "tpg 50, spcg 97, coincidences": SPARSE | COINCIDENCES,
}
PARTS: Recipes = {  # Fig. 8
    "PCW": SPARSE | {"group_rate": (0.0,), "output_rate": 0.05},
    "PCW, level 1": SPARSE | {"group_rate": (28.0, 0.0)},
    "PCW, level 2": SPARSE | {"group_rate": (0.0, 7.0)},
    "PCW, both levels": SPARSE,
}
PARTS |= {f"{name}, coincidences": settings | COINCIDENCES for name, settings in PARTS.items()}
FIXED_PARTS: Recipes = {"fixed groups": FIXED, "fixed groups, coincidences": FIXED | COINCIDENCES}  # §4.2.3
RATES: Recipes = {  # §4.1
    "as chosen": SPARSE,
    "all halved": at_pace(SPARSE, 0.5),
    "all doubled": at_pace(SPARSE, 2),
    "the top node at level 2's rate": SPARSE | {"output_rate": SPARSE["group_rate"][-1]},
}
CORRECTION: Recipes = {  # Appendix E
    "with the term": SPARSE,
    "without it": SPARSE | {"loss": "uncorrected"},
    "without it, at a fifth of the rates": SPARSE
    | {"loss": "uncorrected", "group_rate": (5.6, 1.4), "output_rate": 0.0004},
}
WALKS: Recipes = {  # Fig. 10
    "batch, all": SPARSE | ALL,
    "batch, errors": SPARSE,
}
WALK_STEPS = 0.2, 0.4, 0.8  # the paper gives none

_UNSUPERVISED = PRESETS["usps-paper"] | {"epochs": 0, "max_dist": 250.0, "sigma": 180.0, "group_size": (3, 8)}
TABLE_5: Recipes = {
    "HTM unsupervised": _UNSUPERVISED | {"n_patterns": None, "max_coincidences": (None, 6000, None)},
    "HTM unsupervised and overlapped": _UNSUPERVISED
    | {"levels": ((4, 2), (3, 2)), "n_patterns": None, "max_coincidences": (None, 10000, None)}
    | {"sigma": 205.0, "transition_memory": (2, 10), "group_size": (3, 30)},
    "HTM before HSR": PRESETS["usps-paper"] | {"epochs": 0},
    "HTM with HSR": PRESETS["usps-paper"],
}
_STILLS = PRESETS["mnist-paper"] | {
    "epochs": 0,
    "margin": 0,
    "top_from_stills": True,
    "max_coincidences": (None, 6000, None),
}
_STILLS |= {name: _UNSUPERVISED[name] for name in ("max_dist", "sigma", "group_size")}
TABLE_6: Recipes = {
    "HTM unsupervised on 500": _STILLS | {"n_patterns": 500},
    "HTM unsupervised on 1000": _STILLS | {"n_patterns": 1000},
    "HTM before HSR": PRESETS["mnist-paper"] | {"epochs": 0},
    "HTM with HSR": PRESETS["mnist-paper"],
    "Small HTM with HSR": PRESETS["mnist-paper"] | {"max_coincidences": (None, 400, 800), "sparse_pcg": 97},
}


def for_side(recipes: Recipes, side: int) -> Recipes:
    """Recipes made for 16×16 images, with level 1's patches and scales stretched to another side."""
    scale = math.ceil(side / 16)

    def stretched(settings: dict[str, Any]) -> dict[str, Any]:
        (patch, stride), *above = settings["levels"]
        lengths = {name: scale * settings[name] for name in ("max_dist", "sigma") if name in settings}
        return settings | lengths | {"levels": ((scale * patch, scale * stride), *above), "retina": 16 * scale}

    return {name: dict(s) if side == 16 or s["levels"] == "auto" else stretched(s) for name, s in recipes.items()}


def _tuples(*names: str) -> dict[str, Any]:
    settings = HierarchicalHTM.preset("tuples").get_params()
    return {name: settings[name] for name in names}


def _defaults(*names: str) -> dict[str, Any]:
    settings = HierarchicalHTM().get_params()
    return {name: settings[name] for name in names}


_STEPS: Recipes = {
    "the paper's HSR": PRESETS["usps-paper"],
    "+ Adam on softmax columns": _tuples("optimizer", "batch_size", "output_rate", "group_rate"),
    "+ cross-entropy": _tuples("loss"),
    "+ overlap": _tuples("levels"),
    "+ tempered products": _tuples("power"),
    "+ a smaller, sharper network": _tuples(
        "n_patterns", "max_dist", "sigma", "max_coincidences", "group_size", "transition_memory"
    ),
    "+ learned patches": _tuples("coincidence_rate"),
    "+ distortions": _tuples("distortion"),
    "+ longer training": _tuples("epochs", "saccades", "rehearse"),
    "+ soft coincidences, pooled, in a smaller network": {"standardise": False, "coincidence_rate": 7.0}
    | _defaults("soft", "n_shared", "n_patterns", "top_from_stills", "max_coincidences", "group_size"),
    "+ contrast": _defaults("contrast", "coincidence_rate"),
    "+ standardised messages": _defaults("standardise", "output_rate", "group_rate", "exponent_rate", "decay"),
    "+ smoothed labels, steered distortions": _defaults("smoothing", "tolerated_errors"),
}
LADDER: Recipes = dict(zip(_STEPS, accumulate(_STEPS.values(), operator.or_), strict=True))
BEST: Recipes = {"HTM": {}, "HTM without distortions": {"distortion": 0.0}}
# The same level 1 under ever more levels, with plain tuples. The tables have about 42,000 entries in each.
DEPTHS: Recipes = {
    name: PRESETS["tuples"]
    | {"levels": ((4, 2), *above), "max_coincidences": (200, *sizes), "retina": 16, "n_patterns": 250}
    for name, above, sizes in [
        ("1 level", [], [3000]),
        ("2 levels", [(3, 2)], [140, 1200]),
        ("3 levels", [(3, 2), (2, 1)], [125, 125, 1000]),
    ]
}
UNREFINED_DEPTHS: Recipes = {name: settings | {"epochs": 0} for name, settings in DEPTHS.items()}
GROUPED = {"by time": "maxstab", "by appearance": "appearance", "from shuffled film": "shuffled", "at random": "random"}
CONDITIONS: Recipes = {"with distortions": {}, "without them": {"distortion": 0.0}, "before HSR": {"epochs": 0}}
STARTS: Recipes = {"pretrained": {}, "random start": {"start": "random"}}
