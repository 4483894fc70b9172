"""The files that each command writes."""

import json
import os
from pathlib import Path

from iocpsim.errors import InputError
from iocpsim.experiment.findings.of_advice import Advice
from iocpsim.garbage import seldom_collected
from iocpsim.present.charts import plot, style
from iocpsim.present.explorer.page import Explorer
from iocpsim.present.replay import perfetto
from iocpsim.present.replay.recording import Recording
from iocpsim.present.results import Fit, Result, Sizing
from iocpsim.version import __version__

from . import documents, report, tables
from .folder import Content, Folder

_NAMES = {
    "run": [
        "summary.csv",
        "replications.csv",
        "over-time.csv",
        "measured.csv",
        "advice.json",
        "resolved.yaml",
        "report.html",
        *report.CHARTS,
    ],
    "trace": [
        "timeline.png",
        "replay.html",
        "trace.json",
        "trace-resolved.yaml",
        "timeline-against.png",
        "trace-against.json",
    ],
    "size": ["size.json", "size.png", "size-resolved.yaml"],
    "fit": ["fitted.yaml", "fit.json", "fit.png"],
    "explore": ["explore.html"],
}


def folder_for(command: str, path: str | os.PathLike[str]) -> Folder:
    return Folder(path, command, _NAMES[command])


@seldom_collected()
def save(
    what: Result | Recording | Sizing | Fit | Explorer,
    folder: str | os.PathLike[str],
    charts: str = "main",
) -> list[Path]:
    """Write what `iocpsim run`, `trace`, `size`, `fit` or `explore` would, and return the paths.

    `charts` is "main" for those of a run's charts that answer its question, or "all".
    """
    if charts not in ("main", "all"):
        raise InputError(f"charts: {charts!r} is neither main nor all")
    if isinstance(what, Result):
        command, files = "run", _of_run(what, charts == "all")
    elif isinstance(what, Recording):
        command, files = "trace", _of_trace(what)
    elif isinstance(what, Sizing):
        command, files = "size", _of_sizing(what)
    elif isinstance(what, Fit):
        command, files = "fit", _of_fit(what)
    elif isinstance(what, Explorer):
        command, files = "explore", {"explore.html": what.html}
    else:
        takes = "what run, trace, size, fit or explore returns"
        raise InputError(f"save takes {takes}, not a {type(what).__name__}")
    folder_for(command, folder).write(files)
    return [Path(folder, name) for name in files]


def _of_run(result: Result, every_chart: bool) -> dict[str, Content]:
    names = [name for name, chart in report.CHARTS.items() if chart.applies(result)]
    names, advice = names if every_chart else report.leading(result), result.found(Advice)
    pictures = {name: report.draw_chart(name, result) for name in names}
    course = tables.over_time(result.points)
    return {
        "report.html": report.page(result, pictures),
        "summary.csv": tables.as_csv(tables.summary(result.points, result.rows)),
        "replications.csv": tables.as_csv(tables.replications(result.points)),
        **({"over-time.csv": tables.as_csv(course)} if len(course) > 1 else {}),
        **(
            {"measured.csv": tables.as_csv(tables.measured(result.checks))} if result.checks else {}
        ),
        **({"advice.json": _json(documents.of_advice(advice))} if advice else {}),
        "resolved.yaml": result.scenario.to_yaml(),
        **pictures,
    }


def _of_trace(recording: Recording) -> dict[str, Content]:
    files: dict[str, Content] = {
        "replay.html": recording.replay(),
        "timeline.png": style.png(lambda figure: plot.timeline(recording, figure)),
        "trace.json": perfetto.chrome_trace(recording.survey, recording.title),
    }
    if other := recording.against:
        files["timeline-against.png"] = style.png(lambda figure: plot.timeline(other, figure))
        files["trace-against.json"] = perfetto.chrome_trace(other.survey, other.title)
    if recording.scenario:
        files["trace-resolved.yaml"] = recording.scenario.to_yaml()
    return files


def _of_sizing(sizing: Sizing) -> dict[str, Content]:
    return {
        "size.png": style.png(lambda figure: plot.sizing(sizing, figure)),
        "size.json": _json(sizing.to_dict()),
        "size-resolved.yaml": sizing.scenario.to_yaml(),
    }


def _of_fit(fit: Fit) -> dict[str, Content]:
    return {
        "fit.png": style.png(lambda figure: plot.measured(fit, figure)),
        "fitted.yaml": fit.scenario.as_written(),
        "fit.json": _json(fit.to_dict()),
    }


def _json(found: dict[str, object]) -> str:
    return json.dumps(found | {"version": __version__}, indent=2) + "\n"
