"""Hill climbing: wiggle the number of threads, and move the way that throughput follows."""

import cmath
import math
from collections import deque
from collections.abc import Callable, Sequence

_PERIOD = 4  # of the wave, in samples
_HISTORY = 8 * _PERIOD
_LARGEST_WAVE = _LARGEST_RISE = 20  # threads
_BIAS = 0.15  # a thread must add this share of an average one's throughput to be worth having
_SIGNAL_TO_NOISE = 3
_MOST_CHANGE_PER_SECOND = 4
_NOISE_SMOOTHING = 0.01
_LARGEST_SAMPLE_ERROR = 0.15
_CPU_TOO_HIGH = 95
_SHORTEST_INTERVAL_MS = 10


class HillClimbing:
    """`draw_interval` gives a random sample interval, of 10 to 200 ms."""

    def __init__(
        self, most: int, draw_interval: Callable[[], int], is_native: bool = False
    ) -> None:
        self._most, self._draw_interval = most, draw_interval
        self._bound = max if is_native else min  # the one way in which the two runtimes differ
        self._interval_ms = draw_interval()
        self._control = self._noise = self._seconds = 0.0
        self._threads = self._samples = self._completions = 0
        self._throughputs: deque[float] = deque(maxlen=_HISTORY)
        self._goals: deque[float] = deque(maxlen=_HISTORY)

    def force(self, threads: int, redraw: bool = True) -> None:
        """Something else has moved the goal: carry on from there."""
        if threads != self._threads:
            self._control += threads - self._threads
            self._threads = threads
            if redraw:
                self._interval_ms = self._draw_interval()

    def update(
        self, goal: int, seconds: float, completions: int, floor: int, cpu: int
    ) -> tuple[int, int]:
        """The next goal, and the milliseconds until the next sample."""
        self.force(goal)
        self._seconds += seconds
        self._completions += completions
        # Each thread may be in the middle of an item, so a small count is mostly error.
        if self._samples and goal - 1 >= _LARGEST_SAMPLE_ERROR * self._completions:
            return goal, _SHORTEST_INTERVAL_MS
        self._throughputs.append(self._completions / self._seconds)
        self._goals.append(goal)
        self._samples += 1
        gain, confidence = self._response()
        pull = max(-1, min(gain, 1)) * min(confidence, 1)
        move = min(pull * abs(pull) * _MOST_CHANGE_PER_SECOND * self._seconds, _LARGEST_RISE)
        self._control += 0 if move > 0 and cpu > _CPU_TOO_HIGH else move
        self._seconds = self._completions = 0

        wave = int(0.5 + 2 * _SIGNAL_TO_NOISE * self._control * self._noise)
        wave = max(1, min(wave, _LARGEST_WAVE))
        self._control = max(floor, min(self._control, self._most - wave))
        crest = self._samples // (_PERIOD // 2) % 2
        new = max(floor, min(int(self._control + wave * crest), self._most))
        if new != goal:
            self._threads, self._interval_ms = new, self._draw_interval()
        if gain < 0 and new == floor:  # more threads do harm, so it tries them less often
            return new, round(self._interval_ms * 10 * self._bound(-gain, 1))
        return new, self._interval_ms

    def _response(self) -> tuple[float, float]:
        """How much throughput follows the wave, less the bias; and how far to trust that."""
        count = min(self._samples - 1, _HISTORY) // _PERIOD * _PERIOD
        if count < 2 * _PERIOD:
            return 0, 0
        throughputs, goals = list(self._throughputs)[-count:], list(self._goals)[-count:]
        cycles = count // _PERIOD
        # Nothing drives the neighbouring frequencies, so what they hold is noise.
        error = max(abs(_component(throughputs, cycles + step)) for step in (-1, 1))
        self._noise += (error - self._noise) * (_NOISE_SMOOTHING if self._noise else 1)
        wave, noise = _component(goals, cycles), max(self._noise, error)
        if abs(wave) < 1e-12:
            return 0, 0
        gain = (_component(throughputs, cycles) / wave).real - _BIAS
        return gain, abs(wave) / (_SIGNAL_TO_NOISE * noise) if noise else 1


def _component(series: Sequence[float], cycles: int) -> complex:
    """The Fourier component with this many cycles in the series, relative to its mean."""
    turn, total = cmath.rect(1, 2 * math.pi * cycles / len(series)), 0j
    for value in series:
        total = total * turn + value
    return total / sum(series)
