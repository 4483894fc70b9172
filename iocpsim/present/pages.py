"""HTML from the templates, with every value escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from iocpsim import __version__


@cache
def _templates() -> Environment:
    loader = PackageLoader("iocpsim.present")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined)


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(version=__version__, **values)
