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
from iocpsim.present.words.table import summary_table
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
    "goals.png": Chart("Goals", plot.goals, lambda r: any(p.setup.goals for p in r.points)),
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
        "Resources", plot.resources, lambda r: _ran(r) and any(p.setup.resources for p in r.points)
    ),
    "cpu-time.png": Chart("Where the CPU time went", plot.cpu_time, _ran),
    "request-time.png": Chart("Where a request's time went", plot.request_time, _ran),
    "threads.png": Chart("Packets per thread", plot.packets_per_thread, _ran),
}


def draw_chart(name: str, result: Result) -> bytes:
    return style.png(lambda figure: CHARTS[name].draw(result, figure))


def page(result: Result, pictures: dict[str, bytes]) -> str:
    headings, rows = summary_table(result, wide=True)
    return pages.render(
        "report.html",
        title=result.scenario.name,
        question=result.scenario.question,
        verdict=result.verdict,
        charts={CHARTS[name].heading: b64encode(png).decode() for name, png in pictures.items()},
        headings=headings,
        rows=[[cell.replace("+/-", "±") for cell in row] for row in rows],
        scenario=result.scenario.to_yaml(),
    )
