"""HTML from the templates, with every value escaped."""

from functools import cache
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from iocpsim.version import __version__

from .words.blocks import Code, Table
from .words.text import typeset, unbroken


@cache
def _templates() -> Environment:
    loader = PackageLoader("iocpsim.present")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters |= {"typeset": typeset, "unbroken": unbroken}
    templates.tests["table"] = lambda said: isinstance(said, Table)
    templates.tests["code"] = lambda said: isinstance(said, Code)
    return templates


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(version=__version__, **values)


def for_jupyter(template: str, **values: object) -> str:
    page = render(template, **values)
    return page.replace("$", "<span>$</span>")  # or Jupyter typesets what lies between two


def in_a_frame(page: str) -> str:
    """For a notebook, which runs no script that is not in a frame."""
    inner = escape(page).replace("$", "&#36;")
    look = "width: 100%; height: 90vh; min-height: 600px; border: 0"
    allowed = "allow-scripts allow-downloads"
    return f'<div><iframe sandbox="{allowed}" style="{look}" srcdoc="{inner}"></iframe></div>'
