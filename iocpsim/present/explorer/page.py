"""What `explore` returns: one page, for a scenario or for the lesson."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass

from iocpsim.present import pages
from iocpsim.present.output import tables
from iocpsim.present.words import setting, wording
from iocpsim.present.words.text import unbroken

from .exhibit import Exhibit


@dataclass(frozen=True, repr=False)
class Explorer:
    """In Jupyter it shows as the page. `iocpsim.save` writes it as explore.html."""

    title: str
    html: str

    def __repr__(self) -> str:
        return f"<Explorer {self.title!r}>"

    def _repr_html_(self) -> str:
        return pages.in_a_frame(self.html)


def of_a_scenario(exhibit: Exhibit) -> Explorer:
    scenario, rows = exhibit.scenario, [stop.state.standing.row for stop in exhibit.stops]
    summary = tables.as_csv(tables.summary(exhibit.points, rows))
    html = pages.render(
        "explorer.html",
        title=scenario.name,
        question=scenario.question,
        setting=setting.in_a_line([point.model for point in exhibit.points]),
        exhibit=exhibit,
        scenario=scenario.to_yaml(),
        summary=b64encode(summary.encode(errors="replace")).decode(),
    )
    return Explorer(scenario.name, html)


def the_lesson(exhibits: Mapping[str, Exhibit]) -> Explorer:
    title = "How an I/O completion port works"
    html = pages.render(
        "lesson.html",
        title=title,
        exhibits=exhibits,
        figure=lambda point, column: unbroken(wording.shown(column, point[column].mean)),
    )
    return Explorer(title, html)
