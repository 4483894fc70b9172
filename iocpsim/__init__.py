"""A simulator and visualizer of Windows I/O completion port scheduling.

>>> result = iocpsim.run(iocpsim.load("rule-of-thumb"))
>>> result.summary
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .errors import InputError
    from .experiment.search.sizing import size
    from .experiment.sweep import run
    from .present.charts import plot
    from .present.output.files import save
    from .present.replay.recording import trace
    from .present.sliders import explore
    from .scenario import from_text, load

__version__ = "0.1.0"
__all__ = ["InputError", "explore", "from_text", "load", "plot", "run", "save", "size", "trace"]

# Each is imported on first use: `iocpsim --help` must not wait for matplotlib.
_HOMES = {
    "InputError": ".errors",
    "explore": ".present.sliders",
    "from_text": ".scenario",
    "load": ".scenario",
    "run": ".experiment.sweep",
    "save": ".present.output.files",
    "size": ".experiment.search.sizing",
    "trace": ".present.replay.recording",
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
