"""The board of the replay: which tokens lie in which box. The page only draws them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain, filterfalse, islice
from typing import Any, NamedTuple

from iocpsim.kernel import UNLIMITED
from iocpsim.present.words.journey import title
from iocpsim.present.words.narration import name_of
from iocpsim.present.words.wording import listed
from iocpsim.server import IoTask
from iocpsim.trace.journeys import doing
from iocpsim.trace.scene import Job, PortView, Scene, ThreadView

from .strip import MOST_LANES

_MOST_TOKENS = 32  # in a box; the page counts the rest, and any that it has no room for
_FEW_HOLDERS = 4  # so few are drawn wherever they are
_IO, _TASKS = "async I/O", "a task"
_ENDINGS = {"finish": "", "reject": " rejected", "abort": " timed out"}


class Table:
    """Each distinct value once, by number: one step changes few boxes, and few tokens in them."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Any, ...], int] = {}

    def number(self, *value: Hashable) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    @property
    def values(self) -> list[tuple[Any, ...]]:
        return list(self._numbers)


class Spot(NamedTuple):
    box: str
    token: int


class Board:
    """Follows a scene. A box's key is a word, or a word and a name such as `wait:lock`."""

    def __init__(self, scene: Scene, table: Table) -> None:
        self._scene, self._table = scene, table
        self.drawn: set[str] = set()  # requests
        #: Threads, and jobs that have none, by the box of what they wait for.
        self._waits: defaultdict[str, dict[ThreadView | Job, None]] = defaultdict(dict)
        self._waiting_in: dict[ThreadView | Job, tuple[str, int]] = {}  # with its turn there
        self._tokens: dict[ThreadView | Job, int] = {}
        self._queued: dict[Job, tuple[PortView, list[str]]] = {}
        self._marked: defaultdict[tuple[PortView, str], dict[Job, None]] = defaultdict(dict)

    def catch_up(self) -> list[Job]:
        """Returns the requests that have changed since the last call."""
        scene = self._scene
        changed: list[ThreadView | Job] = [*scene.changed_threads, *scene.changed_jobs]
        for each in sorted(changed, key=_turn):
            self._tokens.pop(each, None)
            box, before = self._box_of(each), self._waiting_in.pop(each, None)
            on_its_own = isinstance(each, ThreadView) or not each.carried
            box = box if on_its_own and box.startswith("wait:") else ""
            if before and before != (box, _turn(each)):
                del self._waits[before[0]][each]
            if box:
                self._waits[box][each], self._waiting_in[each] = None, (box, _turn(each))
        for job in scene.changed_jobs:
            self._recount(job)
            if job.carried and job.thread:
                self._tokens.pop(job.thread, None)
        roots = list(dict.fromkeys(job.root for job in scene.changed_jobs))
        scene.changed_threads.clear()
        scene.changed_jobs.clear()
        return roots

    def _recount(self, job: Job) -> None:
        if before := self._queued.pop(job, None):
            for mark in before[1]:
                del self._marked[before[0], mark][job]
        if job.queued_at and (marks := _marks(job)):
            self._queued[job] = job.queued_at, marks
            for mark in marks:
                self._marked[job.queued_at, mark][job] = None

    def spot(self, what: ThreadView | Job) -> Spot:
        if isinstance(what, Job) and what.ended and what.parent and isinstance(what.task, IoTask):
            what = what.parent  # its completion has done its work, and the request goes on
        shown = what.thread if isinstance(what, Job) and what.carried and what.thread else what
        if isinstance(shown, ThreadView) and isinstance(what, Job) and what not in shown.jobs[:2]:
            return Spot(self._box_of(shown), self._thread_token(shown, [shown.jobs[0], what]))
        return Spot(self._box_of(shown), self._token(shown))

    def holders(self) -> list[Spot]:
        few = (r.holders for r in self._scene.resources.values() if len(r.holders) <= _FEW_HOLDERS)
        return [self.spot(job) for holders in few for job in holders]

    def boxes(self) -> dict[str, int]:
        scene, boxes = self._scene, {}
        for port in scene.ports:
            stack = reversed(port.parked) if port.wake_order == "lifo" else iter(port.parked)
            first = self._marked[port, "urgent"]
            queue = chain(first, filterfalse(first.__contains__, port.queue))
            boxes[f"queue:{port.number}"] = self._box(queue, len(port.queue), self._mix(port))
            boxes[f"parked:{port.number}"] = self._box(stack, len(port.parked))
            boxes[f"gate:{port.number}"] = self._table.number(*_gate(port))
        on_cpus = tuple(thread and self._token(thread) for thread in scene.cpus[:MOST_LANES])
        busy = f"{len(scene.cpus) - scene.cpus.count(None):,} of {len(scene.cpus):,} busy"
        busy = f"stopped by {scene.frozen[0]}" if scene.frozen else busy
        boxes["cpus"] = self._table.number(on_cpus, len(scene.cpus), busy)
        by_priority = sorted(scene.ready, key=lambda thread: -thread.priority)
        boxes["ready"] = self._box(by_priority, len(scene.ready))
        ends = ((scene.endings[kind], how) for kind, how in _ENDINGS.items())
        said = ", ".join(f"{count:,}{how}" for count, how in ends if count)
        boxes["done"] = self._box(scene.last_ended, 0, said)
        for key in dict.fromkeys([*(f"wait:{name}" for name in scene.resources), *self._waits]):
            boxes[key] = self._box(self._waits[key], len(self._waits[key]), self._held(key[5:]))
        return boxes

    def _box(self, items: Iterable[ThreadView | Job], total: int, note: str = "") -> int:
        return self._table.number(tuple(map(self._token, islice(items, _MOST_TOKENS))), total, note)

    def _mix(self, port: PortView) -> str:
        words = {"completion": "are completions", "retry": "are retries", "gone": "have no client"}
        counts = ((len(self._marked[port, mark]), text) for mark, text in words.items())
        return listed([f"{count:,} {text}" for count, text in counts if count > 1])

    def _held(self, name: str) -> str:
        if not (resource := self._scene.resources.get(name)):
            return ""
        if resource.per_connection:
            return f"one for each connection; {resource.in_use:,} held"
        if resource.slots > 1:
            return f"{resource.in_use:,} of {resource.slots:,} slots in use"
        for job in resource.holders:
            state = "about to wake" if self._box_of(job) == f"wait:{name}" else title(doing(job))
            return f"held by {name_of(job)}, {state}"
        return "free"

    def _box_of(self, what: ThreadView | Job) -> str:
        if isinstance(what, ThreadView):
            if what.state == "parked" and what.port:
                return f"parked:{what.port.number}"
            if what.state in ("blocked", "suspended"):
                return f"wait:{what.reason}"
            return {"running": "cpus", "ready": "ready"}.get(what.state, "done")
        if what.carried and what.thread:
            return self._box_of(what.thread)
        if what.queued_at:
            return f"queue:{what.queued_at.number}"
        overlapped = "a timer" if what.on_a_timer else _IO
        return (
            "done" if what.ended else f"wait:{what.wants or (overlapped if what.in_io else _TASKS)}"
        )

    def _token(self, what: ThreadView | Job) -> int:
        """Its key, classes, label and request; the tokens inside it, and how many more."""
        if what not in self._tokens:
            if isinstance(what, ThreadView):
                self._tokens[what] = self._thread_token(what, what.jobs[:2])
            else:
                classes = " ".join(
                    ["packet", *_marks(what), *["rejected"] * (what.ended in ("reject", "abort"))]
                )
                key = f"p{what.label}" + "c" * bool(what.parent and what.parent.label == what.label)
                self.drawn.add(what.request)
                self._tokens[what] = self._table.number(
                    key, classes, what.label, what.request, (), 0
                )
        return self._tokens[what]

    def _thread_token(self, thread: ThreadView, jobs: list[Job]) -> int:
        holds = any(job.holds for job in thread.jobs)
        return self._table.number(
            f"t{thread.number}",
            f"thread {thread.state}{' holder' * holds}",
            thread.name,
            "",
            tuple(map(self._token, jobs)),
            len(thread.jobs) - len(jobs),
        )


def _turn(what: ThreadView | Job) -> int:
    jobs = what.jobs if isinstance(what, ThreadView) else [what]
    return max((job.turn for job in jobs), default=0)


def _marks(job: Job) -> list[str]:
    marks = {
        "completion": job.is_a_completion,
        "retry": job.root.is_a_retry,
        "gone": job.root.abandoned,
        "urgent": job.is_urgent and bool(job.queued_at),
        "holder": bool(job.holds),
    }
    return [mark for mark, applies in marks.items() if applies]


def _gate(port: PortView) -> tuple[int, int | None, str, str]:
    """The count, its limit, the gate's state, and that in words."""
    if port.goal is not None:
        if port.working < port.goal:
            return port.working, port.goal, "open", "Below the goal"
        words = "Holding threads back" if port.queue else "At the goal"
        return port.working, port.goal, "shut", words
    if port.limit == UNLIMITED:
        return port.active, None, "open", "No limit"
    if port.active < port.limit:
        return port.active, port.limit, "open", "Open"
    if port.active == port.limit:
        return port.active, port.limit, "shut", "Shut: at its limit"
    return port.active, port.limit, "over", "Shut: overshoot"
