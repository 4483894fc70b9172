"""What a log of any format gives."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .lines import by_value

SECOND = 10**9
NO_TIME = np.iinfo(np.int64).min  # as pandas has it


class Columns(NamedTuple):
    """Those that the user named, and the unit of `elapsed` in ns."""

    time: str | None = None
    path: str | None = None
    elapsed: str | None = None
    unit: int | None = None
    senders: bool = False  # whether to read who sent each request, to keep that out of patterns


class Entries(NamedTuple):
    """Some of a log's requests. Times are in ns, on the log's own clock."""

    earliest: NDArray[np.int64]  # it arrived within `resolution` after this
    elapsed: NDArray[np.float64]  # NaN if the log does not say
    text: pd.DataFrame  # `path`, `client` and `user`, where the log has them
    resolution: int
    damaged: int  # lines
    offset: int = 0  # of the log's clock from UTC
    by_their_ends: bool = False  # whether it gives the times of ends, and is in their order

    def sound(self) -> Entries:
        """Without the lines whose time, or a duration that they should have, cannot be read."""
        good = (self.earliest != NO_TIME) & ~(self.elapsed < 0)
        return self._replace(
            earliest=self.earliest[good],
            elapsed=self.elapsed[good],
            text=self.text[good],
            damaged=self.damaged + int((~good).sum()),
        )


def nanoseconds(times: pd.Series[pd.Timestamp]) -> NDArray[np.int64]:
    times = times.dt.tz_localize(None)
    return times.where(times.dt.year.between(1970, 2200)).to_numpy("M8[ns]").view(np.int64)


def durations(column: pd.Series[str], unit: int, pattern: str) -> NDArray[np.float64]:
    """In ns; negative for a cell that does not match."""

    def convert(cells: pd.Series[str]) -> NDArray[np.float64]:
        numbers = cells.where(cells.str.fullmatch(pattern), "-1")
        return np.asarray(numbers, np.float64) * unit

    return by_value(column, convert)


def resolution_of(times: NDArray[np.int64]) -> int:
    """The step of the clock that gave them: a second at most."""
    known = times[times != NO_TIME]
    steps = (SECOND // int(10**digits) for digits in range(10))
    return next(step for step in steps if not (known % step).any())
