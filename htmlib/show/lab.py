"""What every notebook starts from: its data, its store of long runs, and its folder for figures."""

import io
import os
from contextlib import suppress
from typing import Any, cast

import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure
from PIL import Image as Picture

from htmlib import load_model
from htmlib.data.benchmarks import cache_folder
from htmlib.data.dataset import Split
from htmlib.data.loading import load_dataset
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.preparing.preparation import preparation_of
from htmlib.study.keys import Recipe, job_key
from htmlib.study.outputs import Outputs
from htmlib.study.scorecard import checks, scorecard
from htmlib.study.store import Store


def png(figure: Figure) -> bytes:
    """A figure as a PNG of 256 colours, which is a third of the size."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png", pil_kwargs={"compress_level": 0})
    Picture.open(drawn).convert("RGB").quantize(256, Picture.Quantize.MAXCOVERAGE).save(packed, "png", optimize=True)
    return packed.getvalue()


class Lab:
    """A notebook's data set, and the folder `out` (by default `runs/<data set>`) that it writes to."""

    def __init__(self, dataset: str = "auto", out: str | os.PathLike = "", recompute: bool | str = False) -> None:
        if str(recompute).lower() not in ("true", "false"):  # papermill hands over `false` as text
            raise ValueError(f"recompute must be True or False; got {recompute!r}.")
        self.data = load_dataset(dataset)
        self.outputs = Outputs.claim(self.data, out)
        self.out = self.outputs.folder
        self.store = Store(self.out / "results", str(recompute).lower() == "true")
        self.is_usps = self.data.name == "usps"
        pd.set_option("display.float_format", "{:.2f}".format, "display.max_rows", 120, "display.max_colwidth", 200)
        print(self.data)

    def show(self, figure: Figure, name: str) -> None:
        """Display a figure and save it under `name`."""
        picture = png(figure)
        self.outputs.write(f"figures/{name}.png", picture)
        display(Image(picture, alt=name.replace("-", " ")))

    def trained(self, train: Split, **settings: Any) -> HierarchicalHTM:
        """A `HierarchicalHTM` fitted on `train`, from the user's cache if it was fitted before."""
        model = HierarchicalHTM(**self.data.settings | settings, pixel_range=(0, 255))
        job = {"settings": Recipe(HierarchicalHTM, model.get_params()), "seed": model.random_state}
        job["preparation"] = repr(preparation_of(train.images))
        path = cache_folder() / "models" / f"{job_key(job, train.digest())}.npz"
        if not self.store.recompute:
            with suppress(OSError, ValueError):  # a cache may be missing or damaged
                return cast(HierarchicalHTM, load_model(path))
        model.fit(train.images, train.labels)
        with suppress(OSError):  # or read-only
            model.save(path)
        return model

    def paper(self, figures: Any) -> Any:
        """The paper's `figures` on USPS; None on other data, which is never set against them."""
        return figures if self.is_usps else None

    def claims(self, *subjects: str) -> pd.DataFrame:
        """The scorecard's rows on these subjects. Each names its own data set."""
        card = scorecard(self.store, subjects).set_index(["subject", "claim"])
        card = card.loc[:, (card != "").any()]
        return card.droplevel("subject") if len(subjects) == 1 else card

    def checks(self, *subjects: str) -> pd.DataFrame:
        """The checks and table rows under those claims, with the paper's figure, ours and the gap."""
        return checks(self.store, subjects).drop(columns="subject").set_index(["source", "claim", "data", "check"])

    def provenance(self) -> None:
        """Say which rows were read and which were computed since the last call."""
        print(self.store.report())
