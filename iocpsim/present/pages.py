"""HTML from the templates, with every value escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from iocpsim.version import __version__

from .words.text import typeset


@cache
def _templates() -> Environment:
    loader = PackageLoader("iocpsim.present")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters["typeset"] = typeset
    return templates


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(version=__version__, **values)
