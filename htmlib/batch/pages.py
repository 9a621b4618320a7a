"""Executed notebooks as web pages that need no network, and the index to them."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

import nbformat
import pandas as pd
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from htmlib.study.outputs import Outputs

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
TEMPLATE = """{% extends "lab/index.html.j2" %}
{% block html_head_js %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
{% block html_head_css %}<style>
main {max-width: 1150px; margin: auto}
nav {font: 14px sans-serif; color: #0d47a1}
math {font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; font-size: 1.1em}
math[display=block] {margin: 1em 0}
</style>{% endblock %}
{% block body_header %}{{ super() }}<nav><a href="index.html">↑ All notebooks</a></nav>{% endblock %}"""
INDEX = """<!doctype html><html lang="en"><meta charset="utf-8"><title>htmlib on {name}</title>
<style>body{{font:16px/1.5 sans-serif;max-width:75em;margin:2em auto;padding:0 1em}}
table{{border-collapse:collapse;font-size:14px}}
td,th{{padding:.2em .6em;border-bottom:1px solid #ddd;text-align:left}}</style>
<h1>htmlib on {name}</h1><ul>{links}</ul><h2>Scorecard</h2><p>Each row names its own data set.</p>{scorecard}</html>"""


class _Renderer(IPythonRenderer):
    """Equations as MathML, which browsers draw with no script, and links to the other notebooks' pages."""

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def inline_math(self, body: str) -> str:
        return convert(body)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"\.ipynb$", ".html", url), title)


def _is_progress(output: nbformat.NotebookNode) -> bool:
    return output.get("name") == "stderr" and ("\r" in output.text or not output.text.strip())


def _tidy(notebook: nbformat.NotebookNode) -> None:
    """Drop what only a live kernel can show: widget state and progress bars."""
    notebook.metadata.pop("widgets", None)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET_VIEW, None)


def _title(notebook: nbformat.NotebookNode) -> str:
    return notebook.cells[0].source.splitlines()[0].lstrip("# ")


def publish(notebook: nbformat.NotebookNode, target: Path) -> None:
    """Write an executed notebook to `target`, and its page beside it."""
    _tidy(notebook)
    out = Outputs(target.parent)
    out.write(target.name, nbformat.writes(notebook).encode())
    markdown = MarkdownWithMath(renderer=_Renderer(escape=False))
    exporter = HTMLExporter(raw_template=TEMPLATE, filters={"markdown2html": lambda text: markdown.render(text)})
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": _title(notebook)}})
    out.write(f"{target.stem}.html", page.encode())


def write_index(out: Path, name: str, series: Sequence[Path], scorecard: pd.DataFrame) -> None:
    """Link those notebooks of the `series` that have a page under `out`, above the scorecard."""
    titles = {path.stem: _title(nbformat.read(path, 4)) for path in series if (out / f"{path.stem}.html").exists()}
    links = "".join(f'<li><a href="{stem}.html">{html.escape(title)}</a></li>' for stem, title in titles.items())
    table = scorecard.to_html(index=False, border=0, na_rep="")
    Outputs(out).write("index.html", INDEX.format(name=html.escape(name), links=links, scorecard=table).encode())
