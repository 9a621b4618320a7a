"""The book's own pieces of pages. Every value is escaped, so a user's text stays text."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("htmlib.book"),
    autoescape=True,
    finalize=lambda value: value.replace("\n", " ") if type(value) is str else value,  # a blank line would end the HTML
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
# Code, which is left alone, or a link to another file.
_LINK = re.compile(r"```.*?```|`[^`\n]*`|\[([^\[\]]+)\]\((?![a-z]+:|#)([^)#\s]+)(#[^)\s]*)?\)", re.DOTALL)


def render(template: str, **values: Any) -> str:
    """Fill in a file of `templates/`."""
    return _TEMPLATES.get_template(template).render(values)


def relink(markdown: str, pages: Collection[str], root: str = "") -> str:
    """Point links at the book's `pages`, which are paths from its `root`. A link to anything else becomes its words.

    >>> relink("[a](../docs/api.md#stages), [b](07_hierarchy.ipynb)", ["docs/api.md"])
    '[a](docs/api.md#stages), b'
    """
    by_name = {PurePosixPath(page).name: page for page in pages}

    def replace(found: re.Match) -> str:
        words, target, anchor = found.groups("")
        if not target:
            return found[0]
        page = by_name.get(PurePosixPath(target).name)
        return f"[{words}]({root}{page}{anchor})" if page else words

    return _LINK.sub(replace, markdown)
