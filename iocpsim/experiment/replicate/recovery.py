"""What a timed run's last phase shows: a server that is falling behind, or when it recovered."""

import math

import numpy as np

from iocpsim.measure import metrics
from iocpsim.scenario import Model
from iocpsim.scenario.model.demand import Demand

# Past these shares of the attempts at its end, a phase has not kept up.
_REJECTING, _LATE = 0.05, 0.5


class Course:
    """`series` has running totals, and `backlog` the requests waiting, at the same times."""

    def __init__(self, model: Model, series: dict[str, list[float]], backlog: list[int]) -> None:
        load = model.load
        self._open = bool(load.on_until) and not load.clients
        end = load.on_until or 0
        self._start = max((s.start for s in load.stretches if s.start < end), default=0) / 1e9
        times = np.array(series[metrics.TIME])
        last_phase = (times >= self._start) & (times <= end / 1e9)

        def total(name: str) -> np.typing.NDArray[np.float64]:
            return np.array(series.get(name, np.zeros(len(times))), dtype=float)[last_phase]

        self._times, self._sent = total(metrics.TIME), total(metrics.SENT)
        self._waiting = np.array(backlog, dtype=float)[last_phase]
        rejected = total(metrics.REJECTION_RATE)
        finished, aborted = total(metrics.THROUGHPUT), total(metrics.ABORT_RATE)
        late = (finished - total(metrics.GOODPUT)) * bool(load.timeout) + aborted
        self._late, self._rejected = np.diff(late), np.diff(rejected)
        self._ended = np.diff(finished + aborted + rejected)
        demand = Demand(model).in_each_phase[-1]
        self._noise = demand.noise if self._open else 0
        if self._open:  # an interruption leaves a backlog, which then clears
            usual = load.stretches[-1].last_rate * demand.longest_interruption / 1e9
            self._waiting = (self._waiting - usual).clip(0)

    def ends_falling_behind(self) -> bool:
        """Whether the backlog is beyond chance, and near its top after growing since halfway."""
        if not self._open:
            return False
        times = self._start + np.array([0.5, 1]) * (self._times[-1] - self._start)
        sent, waiting = (np.interp(times, self._times, y) for y in (self._sent, self._waiting))
        chance = math.sqrt((sent[1] - sent[0]) * self._noise)
        return bool(waiting[1] > max(3 * chance, waiting[0], 0.95 * self._waiting.max()))

    def recovered_after(self) -> float:
        """Seconds until the last backlog has cleared and attempts stop failing; NaN if never."""
        times, waiting = self._times, self._waiting
        chance = math.sqrt((self._sent[-1] - self._sent[0]) * self._noise)
        behind = (waiting > max(chance, 5)) & self._open
        tail = slice(len(self._ended) * 3 // 4, None)
        late, rejected = (
            x[tail].sum() / max(1, self._ended[tail].sum()) for x in (self._late, self._rejected)
        )
        # A long tail times out however well the server is, so only a clear excess is trouble.
        usual = max(late + rejected, 0.01) * self._ended
        failing = self._late + self._rejected > 2 * usual + 3 * np.sqrt(usual) + 2
        if behind[-1] or failing[-1] or late > _LATE or rejected > _REJECTING:
            return math.nan
        recovered = max(times[1:][failing], default=self._start)
        if behind.any():
            last = np.flatnonzero(behind)[-1]
            # It cleared by the first ordinary sample: where the last slope would reach zero.
            ordinary = last + 1 + np.argmax(waiting[last + 1 :] <= np.median(waiting[last + 1 :]))
            slope = last and (waiting[last - 1] - waiting[last]) / (times[last] - times[last - 1])
            cleared = times[last] + waiting[last] / slope if slope > 0 else math.inf
            recovered = max(recovered, min(cleared, times[ordinary]))
        return float(recovered - self._start)
