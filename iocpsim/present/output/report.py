"""The charts of a run, and the page that holds its verdict with the few that bear on it."""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from iocpsim.experiment.findings.of_advice import TimeSpent
from iocpsim.measure import metrics
from iocpsim.present import pages
from iocpsim.present.charts import plot, style
from iocpsim.present.charts.advice import has_changes
from iocpsim.present.charts.recovery import has_goodput
from iocpsim.present.results import Result
from iocpsim.present.words import setting
from iocpsim.present.words.blocks import Section
from iocpsim.present.words.verdict import sections
from iocpsim.scenario import CONCURRENCY, THREADS

_MOST_CHARTS = 4


class Picture(NamedTuple):
    heading: str
    wide: str
    narrow: str


class Chart(NamedTuple):
    heading: str
    draw: Callable[[Result, Figure], object]
    applies: Callable[[Result], bool] = lambda _: True


def _sweeps_both(result: Result) -> bool:
    return {THREADS, CONCURRENCY} <= {a.key for a in result.scenario.axes if len(a.labels) > 1}


def _ran(result: Result) -> bool:
    return any(point[metrics.CPU].known for point in result.points)


CHARTS = {
    "advice.png": Chart("What each change does", plot.advice, has_changes),
    "time-spent.png": Chart(
        "Where the time goes", plot.time_spent, lambda r: bool(r.found(TimeSpent))
    ),
    "goals.png": Chart("Goals", plot.goals, lambda r: any(p.model.goals for p in r.points)),
    "measured.png": Chart("The model and the real server", plot.measured, lambda r: bool(r.checks)),
    "recovery.png": Chart("Goodput", plot.recovery, lambda r: any(map(has_goodput, r.points))),
    "over-time.png": Chart(
        "Over time", partial(plot.over_time, brief=True), lambda r: any(p.course for p in r.points)
    ),
    "throughput.png": Chart("Throughput", plot.throughput),
    "latency.png": Chart("Latency", plot.latency, _ran),
    "overhead.png": Chart("Context switches", plot.overhead, _ran),
    "heatmap.png": Chart(
        "Concurrency by pool size",
        lambda result, ax: plot.heatmap(result, ax=ax),
        lambda r: _ran(r) and _sweeps_both(r),
    ),
    "resources.png": Chart(
        "Resources", plot.resources, lambda r: _ran(r) and any(p.model.resources for p in r.points)
    ),
    "cpu-time.png": Chart("Where the CPU time went", plot.cpu_time, _ran),
    "request-time.png": Chart("Where a request's time went", plot.request_time, _ran),
    "threads.png": Chart("Packets per thread", plot.packets_per_thread, _ran),
}


def draw_chart(name: str, result: Result, narrow: bool = False, dpi: int = 120) -> bytes:
    return style.png(lambda figure: CHARTS[name].draw(result, figure), dpi, narrow)


def leading(result: Result) -> list[str]:
    """The few charts that bear on the verdict."""
    loads, swept = [point.model.load for point in result.points], result.scenario.swept
    kept = []
    if any(key.endswith((".threads", ".concurrency")) for key in swept):
        kept = ["throughput.png", "overhead.png"]
    wanted = ["over-time.png"] * any(load.log for load in loads) + ["advice.png", "measured.png"]
    if any(row.recovery for row in result.rows) and CHARTS["recovery.png"].applies(result):
        wanted.append("recovery.png")
    elif swept and any(point.model.goals for point in result.points):
        wanted.append("goals.png")
    elif swept:  # at a rate that it keeps up with, throughput is that rate
        wanted.append("throughput.png" if all(load.closed for load in loads) else "latency.png")
    wanted += ["time-spent.png", "heatmap.png"]
    if "recovery.png" not in wanted:
        wanted.append("over-time.png")
    if not (swept or result.found(TimeSpent)):
        has_latency = any(point[metrics.MEAN].known for point in result.points)
        wanted.append("request-time.png" if has_latency else "cpu-time.png")
    wanted = [name for name in wanted if CHARTS[name].applies(result)]
    kept = [name for name in kept if CHARTS[name].applies(result)]
    others = [name for name in dict.fromkeys(wanted) if name not in kept][
        : _MOST_CHARTS - len(kept)
    ]
    return list(dict.fromkeys(name for name in wanted + kept if name in others + kept))


def page(result: Result, pictures: dict[str, bytes]) -> str:
    """A phone gets each chart drawn narrow."""
    narrow = {name: draw_chart(name, result, narrow=True) for name in pictures}
    return pages.render(
        "report.html",
        **_contents(result, pictures, narrow),
        title=result.scenario.name,
        title_here="",
        question=result.scenario.question,
        scenario=result.scenario.to_yaml(),
    )


def for_a_notebook(result: Result) -> dict[str, object]:
    pictures = {name: draw_chart(name, result, dpi=90) for name in leading(result)}
    return _contents(result, pictures, {}) | {"title_here": result.scenario.name}


def _contents(
    result: Result, wide: dict[str, bytes], narrow: dict[str, bytes]
) -> dict[str, object]:
    def encoded(picture: bytes | None) -> str:
        return f"data:image/png;base64,{b64encode(picture).decode()}" if picture else ""

    said = sections(result.findings)
    pictures = {
        n: Picture(CHARTS[n].heading, encoded(wide[n]), encoded(narrow.get(n))) for n in wide
    }
    return {
        "answer": said[Section.WARNING] + said[Section.ANSWER],
        "effects": pictures.pop("advice.png", None),
        "changes": said[Section.CHANGES],
        "risks": said[Section.RISKS],
        "evidence": said[Section.EVIDENCE],
        "doubts": said[Section.DOUBTS],
        "setting": setting.in_a_line([point.model for point in result.points]),
        "charts": [pictures.pop(name) for name in leading(result) if name in pictures],
        "others": list(pictures.values()),
        "table": result.table(),
    }
