"""A simulator and visualizer of Windows I/O completion port scheduling.

>>> result = iocpsim.run(iocpsim.load("rule-of-thumb"))
>>> result.summary
"""

# The layer of that name is loaded first, or loading it later would replace the function `trace`.
from .trace import __name__ as _
from .version import __version__ as __version__

# Each is imported on first use: `iocpsim --help` must not wait for matplotlib.
lazy from .api import fit, run, size, trace
lazy from .api.exploring import explore
lazy from .errors import InputError
lazy from .present.charts import plot
lazy from .present.output.files import save
lazy from .scenario import from_text, load

__all__ = [
    "InputError",
    "_",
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
