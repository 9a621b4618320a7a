"""What every notebook starts from: its data, its store of long runs, and its folder for figures."""

import html
import io
import os
from contextlib import suppress
from typing import Any, cast

import pandas as pd
from IPython.display import Image, display
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image as Picture

from htmlib import __version__, load_model
from htmlib.data.benchmarks import cache_folder
from htmlib.data.dataset import Split
from htmlib.data.loading import load_dataset
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.preparing.preparation import preparation_of
from htmlib.show.parameters import defaults, from_text
from htmlib.show.words import in_words
from htmlib.study.keys import Recipe, job_key, shown
from htmlib.study.outputs import Outputs
from htmlib.study.papers.claims import SUBJECTS
from htmlib.study.scorecard import checks, scorecard
from htmlib.study.spreadsheets import guarded
from htmlib.study.store import Store, shipped

FORMATS = ("png", "pdf", "svg")
DPI = 200  # twice the size at which a figure is shown


class Caption(str):
    """Words under a figure. They may hold a user's class names, so they are never read as markup."""

    def _repr_html_(self) -> str:
        return f'<p class="caption"><em>{html.escape(self)}</em></p>'


def png(figure: Figure, dpi: int | None = None) -> bytes:
    """A figure as a PNG of 256 colours, which is a third of the size."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png", dpi=dpi, pil_kwargs={"compress_level": 0})
    Picture.open(drawn).convert("RGB").quantize(256, Picture.Quantize.MAXCOVERAGE).save(packed, "png", optimize=True)
    return packed.getvalue()


class Lab:
    """A notebook's data set, and the folder `out` (by default `runs/<data set>`) that it writes to.

    It says which data set that is, unless it is `quiet`: for a notebook that uses other data. The papers' notebooks
    ask for it in `grey`.
    """

    def __init__(
        self,
        dataset: str = "auto",
        out: str | os.PathLike = "",
        recompute: bool | str = False,
        figure_format: str = "png",
        quiet: bool = False,
        grey: bool = False,
    ) -> None:
        if figure_format not in FORMATS:
            raise ValueError(f"figure_format must be one of {', '.join(FORMATS)}; got {figure_format!r}.")
        self.figure_format, self.variant = figure_format, ""
        if str(recompute).lower() not in ("true", "false"):  # papermill hands over `false` as text
            raise ValueError(f"recompute must be True or False; got {recompute!r}.")
        data = load_dataset(dataset)
        self.data = data.grey() if grey else data
        self.outputs = Outputs.claim(data, out)
        self.out = self.outputs.folder
        self.store = Store(self.out / "results", str(recompute).lower() == "true")
        self.is_usps = self.data.name == "usps"
        pd.set_option("display.float_format", "{:.2f}".format, "display.max_rows", 120, "display.max_colwidth", None)
        if not quiet:
            print(self.data)

    def vary(self, notebook: str, **parameters: Any) -> dict[str, Any]:
        """Note a notebook's parameters, and give them as settings for a model.

        Unless they are its defaults, its figures and tables go to subfolders of their own.
        """
        sources = shipped("notebooks").glob(f"{notebook}_*.ipynb")
        usual = {name: from_text(name, value) for source in sources for name, value in defaults(source).items()}
        settings = {name: from_text(name, value) for name, value in parameters.items()}
        key = job_key(settings, self.data.digest())
        self.variant = "" if all(usual.get(name) == value for name, value in settings.items()) else f"{notebook}-{key}/"
        self.run = {"key": key, "data": self.data.digest(), "dataset": self.data.name, "notebook": notebook}
        self.run |= {"version": __version__, "figures": f"figures/{self.variant}"}
        self.run |= {name: shown(value) for name, value in settings.items()}
        return settings

    def record(self, **results: Any) -> None:
        """Add a row to `results/experiments.csv`, of what `vary` was given and these results."""
        self.store.append("experiments", self.run | results)

    def show(self, figure: Figure, name: str, caption: str = "", description: str = "") -> None:
        """Display a figure above its caption, and save it under `name`.

        `description` is for a reader who cannot see the picture; by default it is the caption.
        """
        picture, stem = png(figure, DPI), f"figures/{self.variant}{name}"
        self.outputs.write(f"{stem}.png", picture)
        if self.figure_format != "png":
            with io.BytesIO() as drawn, rc_context({"pdf.fonttype": 42}):  # journals refuse the default's Type 3 fonts
                figure.savefig(drawn, format=self.figure_format, dpi=300)
                self.outputs.write(f"{stem}.{self.figure_format}", drawn.getvalue())
        width = round(figure.get_figwidth() * figure.dpi)
        display(Image(picture, width=width, alt=description or caption or name.replace("-", " ")))
        if caption:
            display(Caption(caption))

    def table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Save a table as CSV under `name`, and give it back with its names in words."""
        flat = table.reset_index(drop=table.index.names == [None] and isinstance(table.index, pd.RangeIndex))
        self.outputs.write(f"tables/{self.variant}{name}.csv", guarded(flat).to_csv(index=False).encode())
        return in_words(table)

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
        """The scorecard's rows on these subjects. Each names its own data set.

        A recomputation on USPS, with the notebook's usual parameters, first computes any rows that they still lack.
        """
        if self.store.recompute and self.is_usps and not self.variant:
            for subject in subjects:
                list(SUBJECTS[subject](self.store))
        card = scorecard(self.store, subjects).set_index(["subject", "claim"])
        card = card.loc[:, (card != "").any()]
        return card.droplevel("subject") if len(subjects) == 1 else card

    def checks(self, *subjects: str) -> pd.DataFrame:
        """The checks and table rows under those claims, with the paper's figure, ours and the gap."""
        return checks(self.store, subjects).drop(columns="subject").set_index(["source", "claim", "data", "check"])

    def provenance(self) -> None:
        """Say which rows were read and which were computed since the last call."""
        print(self.store.report())
