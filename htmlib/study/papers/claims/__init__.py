"""What the two papers claim, and what we claim beyond them, by the subject of the notebook that checks it."""

from collections.abc import Callable, Iterator

from htmlib.study.papers.claims import continuing, first, handwriting, printed
from htmlib.study.papers.verdicts import Claim
from htmlib.study.store import Store

SUBJECTS: dict[str, Callable[[Store], Iterator[Claim]]] = {
    "audit": first.audit_claims,
    "movies": first.movie_claims,
    "architectures": first.architecture_claims,
    "scales": first.scale_claims,
    "single level": first.network_claims,
    "sweep": first.sweep_claims,
    "pretraining": printed.pretraining_claims,
    "refinement": printed.refinement_claims,
    "fine-tuning": handwriting.fine_tuning_claims,
    "beyond": handwriting.beyond_claims,
    "new classes": continuing.new_class_claims,
    "video": continuing.video_claims,
    "time": continuing.time_claims,
}
