"""Clients that give up, and try again. The server never hears that they have gone."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import partial

from iocpsim.kernel import Machine, Timer
from iocpsim.scenario import Source

from .task import Ledger, Request


class Retrier:
    """Stands between the clients and the server, with the same `post`.

    `kinds` has the kind of each first attempt in turn, and `another` gives a new attempt of a kind.
    """

    def __init__(
        self,
        machine: Machine,
        load: Source,
        backoffs: Iterator[int],
        kinds: Iterator[str],
        another: Callable[[str], Request],
        post: Callable[[Request, int], None],
        ledger: Ledger,
    ) -> None:
        self._ledger = ledger
        self.timed_out = self.retried = self.answered = self.failed = 0
        self.on_end: Callable[[Request, int, bool], None] | None = None  # of a whole request
        self._machine, self._backoffs, self._kinds = machine, backoffs, kinds
        self._another, self._post = another, post
        self._retries = load.retries
        self._patience = (load.timeout or 0) + 1  # an answer at the timeout itself is in time
        self._budget = load.retry_budget
        self._first_attempts = self._granted = 0
        # With one timeout for all, deadlines come in the order of sending, and need one timer.
        self._awaited: OrderedDict[Request, tuple[str, int]] = OrderedDict()
        self._deadline = Timer(machine.env, self._time_out)

    @property
    def pending(self) -> int:
        """Requests that have been neither answered nor given up on."""
        return self._first_attempts - self.answered - self.failed

    def awaits(self, attempt: Request) -> bool:
        return attempt in self._awaited

    def post(self, request: Request, now: int) -> None:
        self._first_attempts += 1
        self._send(request, next(self._kinds), 0, now)

    def _send(self, attempt: Request, kind: str, retries: int, now: int) -> None:
        self._awaited[attempt] = kind, retries
        if not self._deadline.callbacks:
            self._deadline.arm(now + self._patience)
        self._post(attempt, now)

    def attempt_ended(self, attempt: Request, now: int, finished: bool) -> None:
        if attempt not in self._awaited:
            return
        if finished and now - attempt.arrived < self._patience:
            del self._awaited[attempt]
            self.answered += 1
            self._note_if_early(attempt, "answered")
            if self.on_end:
                self.on_end(attempt, now, True)
        else:
            self.timed_out += finished
            self._give_up(attempt, now)

    def _time_out(self, timer: Timer) -> None:
        for attempt in iter(lambda: next(iter(self._awaited), None), None):
            if (due := attempt.arrived + self._patience) > timer.due:
                timer.arm(due)
                return
            self.timed_out += 1
            self._give_up(attempt, timer.due)

    def _give_up(self, attempt: Request, now: int) -> None:
        kind, retries = self._awaited.pop(attempt)
        again = retries < self._retries and self._granted + 1 <= self._budget * self._first_attempts
        self._machine.record("give_up", detail=(attempt, again))
        if again:
            self._granted += 1
            retry = partial(self._retry, attempt, kind, retries + 1)
            Timer(self._machine.env, retry).arm(now + (next(self._backoffs) << retries))
        else:
            self.failed += 1
            self._note_if_early(attempt, "failed")
            if self.on_end:
                self.on_end(attempt, now, False)

    def _retry(self, earlier: Request, kind: str, retries: int, timer: Timer) -> None:
        attempt = self._another(kind)
        attempt.number, attempt.retry, attempt.arrived = earlier.number, retries, timer.due
        if hasattr(earlier, "connection"):
            attempt.connection = earlier.connection
        self.retried += 1
        self._note_if_early(attempt, "attempts")
        self._send(attempt, kind, retries, timer.due)

    def _note_if_early(self, attempt: Request, count: str) -> None:
        if attempt.number <= self._ledger.last_early:
            self._ledger.early[count] += 1
