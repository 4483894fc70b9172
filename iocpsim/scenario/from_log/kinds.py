"""A log's requests as a few kinds, each with the time that it takes when the server is quiet."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from iocpsim.scenario.files.logs.window import bare, matcher

from .patterns import ANY, patterns

_MOST_KINDS = 6  # besides static files, long polls and the rest
_LEAST_WORK = 0.01
_FEWEST_TIMES = 50
_STATIC = r"\.(css|js|map|png|jpe?g|gif|svg|ico|webp|woff2?|ttf|eot)$"
_LONG_POLL = 20e9  # ns
_SHORTEST = 250_000  # ns: a logged 0 is anything under a millisecond
_GAP = 4  # times: a band across this would have a mean that no request took
_QUANTILES = (0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1)


class Kind(NamedTuple):
    name: str
    match: list[str]
    share: float
    times: dict[float, float]  # in ns, each with its share; empty if the log has none
    is_a_long_poll: bool


def kinds(sample: pd.DataFrame) -> list[Kind]:
    """In the order in which they are to be matched."""
    chosen = dict(_chosen(sample)) if "path" in sample else {}
    matched = matcher([*chosen.values()])(sample["path"].fillna("")) if chosen else -1
    groups = dict(iter(sample.assign(kind=matched).groupby("kind")))
    found = []
    for index, (name, match) in [*enumerate(chosen.items()), (-1, ("other", []))]:
        if (rows := groups.get(index)) is not None or not match:  # the rest may not be sampled
            quiet = _when_quiet(sample if rows is None else rows)
            share = 0 if rows is None else len(rows) / len(sample)
            found.append(Kind(name, match, share, _spread(quiet), bool(match) and _lasts(quiet)))
    return found


def _chosen(sample: pd.DataFrame) -> list[tuple[str, list[str]]]:
    endings = sample["path"].fillna("").map(bare).str.lower().str.extract(_STATIC)[0]
    dynamic = sample[endings.isna()]
    work, polls = {}, []
    for pattern, rows in dynamic.groupby(patterns(dynamic)) if len(dynamic) else ():
        if str(pattern).strip(f"/{ANY}") or pattern == "/":
            if _lasts(quiet := _when_quiet(rows)):
                polls.append(str(pattern))
            else:
                work[str(pattern)] = len(rows) * (quiet.mean() if len(quiet) else 1)
    heaviest = sorted(work, key=work.__getitem__, reverse=True)[:_MOST_KINDS]
    heaviest = [x for x in heaviest if work[x] >= _LEAST_WORK * sum(work.values())]
    static = [f"*.{ending}" for ending in sorted(endings.dropna().unique())]
    chosen, taken = [("static", static)] * bool(static), {"static", "other"}
    # A star also matches slashes, so the more particular pattern must come first.
    for pattern in sorted(
        polls[:_MOST_KINDS] + heaviest, key=lambda x: (-x.count("/"), x.count(ANY))
    ):
        words = [x for x in re.findall(r"[a-z]+", pattern) if x not in ("api", "v")]
        name = stem = "_".join(words[-2:]) or "home"
        while name in taken:
            name = f"{stem}_{len(taken)}"
            stem = name
        taken.add(name)
        chosen.append((name, [pattern]))
    return chosen


def _when_quiet(rows: pd.DataFrame) -> np.ndarray:
    """A kind that is seldom asked for then has its least crowded requests counted too."""
    rows = rows.dropna(subset="elapsed").sort_values(["crowd", "lot"])
    return rows["elapsed"].to_numpy()[: max(_FEWEST_TIMES, (rows["crowd"] <= 1).sum())]


def _lasts(times: np.ndarray) -> bool:
    return bool(len(times) and np.median(times) >= _LONG_POLL)


def _spread(times: np.ndarray) -> dict[float, float]:
    """The means of a few bands, which keep both the mean and the tail."""
    times, found = np.sort(times).clip(_SHORTEST), dict[float, float]()
    edges = {round(part * len(times)) for part in _QUANTILES}
    edges |= {*(1 + np.flatnonzero(times[1:] > _GAP * times[:-1])).tolist()}
    for low, high in pairwise(sorted(edges)):
        mean = float(f"{times[low:high].mean():.3g}")
        found[mean] = found.get(mean, 0) + (high - low) / len(times)
    return found
