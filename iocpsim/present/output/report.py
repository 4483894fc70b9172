"""The charts of a run, and the one page that holds them all."""

from base64 import b64encode
from collections.abc import Callable
from typing import NamedTuple

from matplotlib.figure import Figure

from iocpsim.measure import metrics
from iocpsim.present import pages
from iocpsim.present.charts import plot, style
from iocpsim.present.charts.recovery import has_goodput
from iocpsim.present.results import Result
from iocpsim.present.words import setting
from iocpsim.scenario import CONCURRENCY, THREADS


class Chart(NamedTuple):
    heading: str
    draw: Callable[[Result, Figure], object]
    applies: Callable[[Result], bool] = lambda _: True


def _sweeps_both(result: Result) -> bool:
    return {THREADS, CONCURRENCY} <= {a.key for a in result.scenario.axes if len(a.labels) > 1}


def _ran(result: Result) -> bool:
    return any(point[metrics.CPU].known for point in result.points)


CHARTS = {
    "goals.png": Chart("Goals", plot.goals, lambda r: any(p.model.goals for p in r.points)),
    "measured.png": Chart("The model and the real server", plot.measured, lambda r: bool(r.checks)),
    "recovery.png": Chart("Goodput", plot.recovery, lambda r: any(map(has_goodput, r.points))),
    "over-time.png": Chart("Over time", plot.over_time, lambda r: any(p.course for p in r.points)),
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


def draw_chart(name: str, result: Result, narrow: bool = False) -> bytes:
    return style.png(lambda figure: CHARTS[name].draw(result, figure), narrow=narrow)


def leading(result: Result) -> list[str]:
    """The charts that bear on the conclusion."""
    models = [point.model for point in result.points]
    wanted = ["goals.png", "measured.png", "recovery.png"]
    if not CHARTS["recovery.png"].applies(result) and CHARTS["over-time.png"].applies(result):
        wanted.append("over-time.png")
    elif len(models) == 1:
        wanted += ["request-time.png", "cpu-time.png"]
    elif not any(model.load.timed for model in models):
        # At a rate that it keeps up with, throughput is that rate.
        wanted += ["latency.png" if all(s.load.rate for s in models) else "throughput.png"]
        wanted.append("heatmap.png")
        if any(point[metrics.OVERHEAD].mean > 0.05 for point in result.points):
            wanted.append("overhead.png")
    return [name for name in wanted if CHARTS[name].applies(result)][:2] or ["throughput.png"]


def page(result: Result, pictures: dict[str, bytes]) -> str:
    def encoded(picture: bytes) -> str:
        return f"data:image/png;base64,{b64encode(picture).decode()}"

    first = {name: draw_chart(name, result, narrow=True) for name in leading(result)}
    return pages.render(
        "report.html",
        title=result.scenario.name,
        question=result.scenario.question,
        verdict=result.verdict,
        setting=setting.in_a_line([point.model for point in result.points]),
        leading=[(CHARTS[n].heading, encoded(pictures[n]), encoded(first[n])) for n in first],
        others=[(CHARTS[n].heading, encoded(pictures[n])) for n in pictures if n not in first],
        table=result.table(),
        scenario=result.scenario.to_yaml(),
    )
