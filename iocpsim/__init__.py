"""A simulator and visualizer of Windows I/O completion port scheduling.

>>> result = iocpsim.run(iocpsim.load("rule-of-thumb"))
>>> result.summary
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import fit, run, size, trace
    from .api.sliders import explore
    from .errors import InputError
    from .present.charts import plot
    from .present.output.files import save
    from .scenario import from_text, load

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "explore",
    "fit",
    "from_text",
    "load",
    "plot",
    "run",
    "save",
    "size",
    "trace",
]

# Each is imported on first use: `iocpsim --help` must not wait for matplotlib.
_HOMES = dict.fromkeys(("run", "size", "fit", "trace"), ".api") | {
    "InputError": ".errors",
    "explore": ".api.sliders",
    "from_text": ".scenario",
    "load": ".scenario",
    "save": ".present.output.files",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "plot":
            return import_module(".present.charts.plot", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'iocpsim' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)
