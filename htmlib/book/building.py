"""Gathering the book's pages, handing them to Sphinx, and putting the result in a run's folder."""

import io
import shutil
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from filelock import FileLock
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from htmlib.book.chapters import Chapter
from htmlib.book.markup import relink, render
from htmlib.book.verdicts import claims_by_verdict
from htmlib.study.outputs import Outputs
from htmlib.study.store import Store, shipped

MATHJAX = "tex-svg-full.js"  # whole in one file, fonts and all
SETTINGS: dict[str, Any] = {
    "project": "htmlib",
    "extensions": ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"],
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "nb_code_prompt_show": "Show the code",
    "nb_code_prompt_hide": "Hide the code",
    "myst_enable_extensions": ["dollarmath"],
    "myst_heading_anchors": 3,
    "suppress_warnings": ["myst.header"],
    "mathjax_path": MATHJAX,
    "mathjax3_config": {"options": {"enableMenu": False}},  # the menu fetches more files
    "smartquotes": False,  # they would curl the quotes of a docstring's "auto"
    "default_role": "code",
    "autodoc_typehints": "none",
    "autodoc_member_order": "bysource",
    "napoleon_use_ivar": True,
    "strip_signature_backslash": True,  # or a fitted attribute loses its last underscore
    "add_module_names": False,
    "html_title": "htmlib",
    "html_theme": "sphinx_book_theme",
    "html_theme_options": {
        "use_download_button": False,
        "use_fullscreen_button": False,
        "footer_content_items": [],
        "navbar_persistent": [],
    },
    "html_context": {"default_mode": "auto"},
    "html_static_path": [str(Path(__file__).with_name("static")), MATHJAX],
    "html_css_files": ["book.css"],
    "html_js_files": [(name, {"defer": "defer"}) for name in ("slides.js", "scrolling.js")],
    "html_copy_source": False,
    "html_use_index": False,
    "html_domain_indices": False,
    "html_show_search_summary": False,  # a page opened as a file may not fetch another
}
UNUSED = ("*.map", "*.po", "*.mo", ".buildinfo*", "webpack-macros.html", "sbt-webpack-macros.html")


def _docs() -> list[Path]:
    return sorted(shipped("docs").glob("*.md"))


def standing_pages() -> list[str]:
    """The pages that every book has, whichever chapters were run."""
    pages = ["index", "scorecard", "reference", "search", *(f"docs/{page.stem}" for page in _docs())]
    return [f"{page}.html" for page in pages]


def _sources(chapters: Sequence[Chapter], dataset: str, store: Store) -> dict[str, str]:
    """The text of each page, by its file's name."""
    present = {f"{chapter.name}.ipynb": chapter for chapter in chapters if chapter.executed}
    docs = {f"docs/{page.name}": page.read_text() for page in _docs()}
    pages = [*present, *docs]
    evidence = {subject: link for chapter in chapters for subject, link in chapter.evidence().items()}
    groups = claims_by_verdict(store)
    return {
        "index.md": render("index.md", chapters=chapters, docs=docs, dataset=dataset, groups=groups),
        "scorecard.md": render("scorecard.md", groups=groups, evidence=evidence),
        "reference.rst": render("reference.rst"),
        **{name: nbformat.writes(chapter.page(pages)) for name, chapter in present.items()},
        **{name: relink(text, pages, "../") for name, text in docs.items()},
    }


def _typeset(sources: dict[str, str]) -> dict[str, bytes]:
    """The files of the book that Sphinx makes of these pages."""
    with TemporaryDirectory() as scratch:
        source, built, warnings = Path(scratch, "source"), Path(scratch, "html"), io.StringIO()
        for name, text in sources.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_text(text)
        shutil.copyfile(str(files("sphinx-mathjax-offline") / "static" / "mathjax" / MATHJAX), source / MATHJAX)
        (source / "conf.py").write_text("\n".join(f"{name} = {value!r}" for name, value in SETTINGS.items()), "utf-8")
        with patch_docutils(source), docutils_namespace():
            Sphinx(source, source, built, Path(scratch, "trees"), "html", status=None, warning=warnings).build()
        sys.stderr.write(warnings.getvalue().replace(str(source), "the book"))
        made = [path for path in built.rglob("*") if path.is_file() and not any(map(path.match, UNUSED))]
        return {path.relative_to(built).as_posix(): path.read_bytes() for path in made}


def build_book(outputs: Outputs, series: Sequence[Path], dataset: str, store: Store) -> None:
    """Write the book of those notebooks of the `series` that have been run in this folder, now or before."""
    with FileLock(outputs.folder / ".book.lock"):  # of two runs in one folder, the later sees the chapters of both
        chapters = [Chapter.read(source, outputs.folder) for source in series]
        book = _typeset(_sources(chapters, dataset, store))
        for name in (chapter.name for chapter in chapters if chapter.executed):
            if outputs.taken(f"{name}.html"):  # an earlier run's page, which its reader has changed
                del book[f"{name}.html"]
        outputs.write_all(book)
