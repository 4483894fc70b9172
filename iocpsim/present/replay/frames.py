"""The replay: a frame for each step, which the page only draws."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import TypeVar

from iocpsim.kernel import UNLIMITED, Trace
from iocpsim.present import pages
from iocpsim.present.scene import Scene, ThreadView
from iocpsim.present.words import narration

MOST_STEPS = 3_000
_MOST_CPUS = 64
_MOST_SHOWN = 12  # in a queue, a stack or a list; the rest are counted

_Item = TypeVar("_Item")


def clock(time: int, end: int) -> str:
    """A time, in a unit that suits the whole window."""
    unit, size = ("s", 1e9) if end >= 1e10 else ("ms", 1e6) if end >= 1e6 else ("us", 1e3)
    return f"{time / size:,.{3 if unit == 'us' else 4}f} {unit}"


def page(trace: Trace, title: str, saturated: bool) -> str:
    scene = Scene(trace.cpus)
    steps = narration.steps(trace, scene, saturated)
    frames = [_frame(step, scene, trace.last.time) for step in islice(steps, MOST_STEPS)]
    cut = next(steps, None) is not None
    return pages.render("replay.html", title=title, frames=frames, cut=cut, saturated=saturated)


def _frame(step: narration.Moment, scene: Scene, end: int) -> dict[str, object]:
    def threads(views: Iterable[ThreadView], total: int) -> dict[str, object]:
        return {"shown": [_thread(view) for view in islice(views, _MOST_SHOWN)], "total": total}

    by_priority = sorted(scene.ready, key=lambda thread: -thread.priority)
    return {
        "time": clock(step.time, end).replace("us", "µs"),
        "rule": step.rule,
        "sentence": step.sentence,
        "involved": [thread.number for thread in step.threads],
        "ports": [
            {
                "name": port.name,
                "order": port.wake_order,
                "limit": None if port.limit == UNLIMITED else port.limit,
                "active": port.active,
                "goal": port.goal,
                "working": port.working,
                "queue": _some(port.queue),
                "parked": threads(
                    reversed(port.parked) if port.wake_order == "lifo" else port.parked,
                    len(port.parked),
                ),
            }
            for port in scene.ports
        ],
        "cpus": [thread and _thread(thread) for thread in scene.cpus[:_MOST_CPUS]],
        "moreCpus": max(0, len(scene.cpus) - _MOST_CPUS),
        "ready": threads(by_priority, len(scene.ready)),
        "blocked": threads(reversed(scene.blocked), len(scene.blocked)),
        "io": _some(scene.in_flight),
        "resources": [[name, *slots] for name, slots in scene.resources.items()],
    }


def _thread(view: ThreadView) -> list[object]:
    reason = view.reason if view.state in ("blocked", "suspended") else ""
    return [view.number, view.name, view.packets[:3], len(view.packets), reason]


def _some(items: Collection[_Item]) -> dict[str, object]:
    return {"shown": list(islice(items, _MOST_SHOWN)), "total": len(items)}
