"""Training a hierarchy's sentinel.

The sentinel is a copy of the network with one more class, which it learns from strangers that are made of the
remembered examples. Some examples are kept from it, to show how familiar it finds unseen images of the known classes.
"""

import copy

import numpy as np

from htmlib.imaging import distort, to_bytes
from htmlib.model.hierarchy.learning import Knowledge
from htmlib.model.hierarchy.new_classes import grown, widened
from htmlib.model.hierarchy.presets import automatic
from htmlib.model.hierarchy.strangers import blots, cut_from_lines, make_strangers, scraps, scribbles
from htmlib.model.hsr import Refinement, refine
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Purpose
from htmlib.model.sentinel import Sentinel
from htmlib.preparing.preparation import Preparation
from htmlib.preparing.tones import Tones

LEARNED_SHARE = 0.6  # of the examples; the others are kept unseen
FEWEST_UNSEEN = 20  # if there are fewer, distorted examples stand in for them
KNOWN, STRANGERS = 6000, 4000  # images that the sentinel learns from
LINES = 1200  # that are made and cut up besides, for a model of marks
SCRAPS = 1000  # of its characters, and as many scribbles
BLOTS = 1000  # for a model whose strokes are thin:
THIN = 0.25  # of a character's height
ENOUGH = 600  # examples; fewer get fewer of all those, down to this share:
LEAST_EFFORT = 0.25
COINCIDENCES = 32  # that the top node gets for the strangers
PASSES = 2
RATE = 1.0  # of the usual rates


def _lessons(
    known: Knowledge, chosen: np.ndarray, preparation: Preparation, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Known images and strangers, with their classes."""
    images, classes, stranger = known.memory.images[chosen], known.memory.classes[chosen], len(known.network.priors)
    effort = np.clip(len(images) / ENOUGH, LEAST_EFFORT, 1)
    shown = rng.permutation(round(effort * KNOWN)) % len(images)
    moved, sharp = images[shown], len(shown) // 4
    moved[sharp:] = distort(moved[sharp:], known.distortion, rng, known.motions)
    strangers = make_strangers(moved, classes[shown], round(effort * STRANGERS), rng)
    lessons = [(moved, classes[shown]), (strangers, np.full(len(strangers), stranger))]
    if preparation.framing and preparation.reads_writing:
        tones, framing = preparation.tones or Tones(), preparation.framing
        inks = tones.ink(images).clip(0, 1)
        pieces, labels = cut_from_lines(inks, classes, stranger, framing, round(effort * LINES), rng)
        n_scraps = round(effort * SCRAPS)
        has_thin_strokes = framing.stroke < THIN * framing.extent
        n_blots = round(effort * BLOTS) if has_thin_strokes else 0
        bits = np.r_[
            scraps(inks, framing, n_scraps, rng), scribbles(framing, n_scraps, rng), blots(inks, framing, n_blots, rng)
        ]
        lessons.append((to_bytes(tones.paint(np.r_[pieces, bits])), np.r_[labels, np.full(len(bits), stranger)]))
    return np.concatenate([images for images, _ in lessons]), np.concatenate([labels for _, labels in lessons])


def train_sentinel(known: Knowledge, preparation: Preparation, n_jobs: int | None) -> Sentinel:
    """It depends on nothing but what is known, so that a saved model makes the same one."""
    rng, memory, stranger = np.random.default_rng(0), known.memory, len(known.network.priors)
    is_learned = memory.is_correction
    is_learned[choose_patterns(memory.classes, round(LEARNED_SHARE * len(memory.classes)), rng)] = True
    unseen = memory.images[~is_learned]
    if len(unseen) < FEWEST_UNSEEN:
        is_learned[:] = True
        unseen = distort(memory.images[np.arange(KNOWN // 20) % len(memory.images)], 1, rng, known.motions)
    images, classes = _lessons(known, np.flatnonzero(is_learned), preparation, rng)

    network = widened(copy.deepcopy(known.network), np.arange(stranger), stranger + 1)
    are_strangers = classes == stranger
    network = grown(network, images[are_strangers], classes[are_strangers], rng, COINCIDENCES)
    network.priors = np.r_[known.network.priors * np.mean(~are_strangers), np.mean(are_strangers)]
    rates = {
        name: rate for name, rate in automatic(network.top.exponents is not None, "adam").items() if "rate" in name
    }
    settings = Refinement(optimizer="adam", loss="cross-entropy", batch_size=128, smoothing=0.002, **rates)
    refine(network, images, classes, settings.gentler(RATE), PASSES, rng, n_jobs, purpose=Purpose.TUNING)
    return Sentinel(network, np.sort(Sentinel(network, np.empty(0)).score(unseen, n_jobs)))
