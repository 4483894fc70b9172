"""How often the default 95% interval holds the exact value.

Usage: python benchmarks/intervals.py [SEEDS] [WORD]      WORD keeps the cases that have it.
Exits with 1 if one is covered for under 90% of the seeds.
"""

import math
import sys
from statistics import NormalDist

import numpy as np
from scipy.signal import lfilter

import iocpsim
from iocpsim import theory
from iocpsim.measure.metrics import MEAN, P99, P999, PERCENTILES, THROUGHPUT
from iocpsim.present.words import wording

SCENARIO = "machine: {cpus: 8, context_switch: 0}\nload: saturated\nhandler: [cpu: 1ms]"
BURST = {"cpu": {"exponential": "200us"}}
POOL = {"handler": [BURST, {"block": {"exponential": "800us"}}]}  # so 40 threads fill the CPUs
THINKERS = {"clients": 40, "think": {"exponential": "1ms"}}


def lognormal_wait(sigma):
    """No request queues, so latency is the wait itself, whose median is 1 ms."""
    exact = {n: 1e-3 * math.exp(-NormalDist().inv_cdf(PERCENTILES[n]) * sigma) for n in (P99, P999)}
    time = {"lognormal": {"p50": "1ms", "p99": f"{exact[P99]:.9f}s"}}
    changes = {"handler": [{"block": time}], "load": {"clients": 1}, "run.requests": 5000}
    return changes, exact | {MEAN: 1e-3 * math.exp(sigma**2 / 2)}


def rare_stall(stall, one_in, rate=500):
    """M/G/1 with 1 ms of work or a stall, by the Pollaczek-Khinchine formula on a grid of 20 us."""
    steps, chances = np.array([50, 50 * stall]), np.array([1 - 1 / one_in, 1 / one_in])
    work = chances @ steps * 2e-5
    rest = (np.arange(steps[1])[:, None] < steps) @ chances / (chances @ steps)  # of one under way
    rest = np.convolve(rest, [0.5, 0.5])
    start = np.eye(1, 12 * steps[1])[0]
    waits = lfilter([1 - rate * work], np.eye(1, len(rest))[0] - rate * work * rest, start)
    done = sum(
        p * np.pad(waits.cumsum(), (n, 0))[: len(waits)]
        for n, p in zip(steps, chances, strict=True)
    )
    exact = {name: 2e-5 * np.searchsorted(done, 1 - PERCENTILES[name]) for name in (P99, P999)}
    exact[MEAN] = theory.mg1_mean(rate, work, chances @ (steps * 2e-5) ** 2 - work**2)
    time = {"samples": ["1ms", f"{stall}ms"], "weights": [one_in - 1, 1]}
    changes = {"handler": [{"block": time}], "load": {"rate": f"{rate}/s"}, "pool.threads": 1}
    return changes | {"run.requests": 5000}, exact


#: Each has its changes, and its columns: with their exact values, unless iocpsim knows those.
CASES = {
    "16 threads, below the knee": (POOL | {"pool.threads": 16}, [THROUGHPUT]),
    "40 threads, at the knee": (POOL | {"pool.threads": 40}, [THROUGHPUT]),
    "64 threads, above the knee": (POOL | {"pool.threads": 64}, [THROUGHPUT]),
    "40 clients that think": ({"handler": [BURST], "load": THINKERS}, [THROUGHPUT, MEAN]),
    "M/M/8, 50% load": ({"handler": [BURST], "load": {"rate": "20000/s"}}, [MEAN, P99]),
    "M/M/8, 90% load": ({"handler": [BURST], "load": {"rate": "36000/s"}}, [MEAN, P99]),
    "A heavy tail: lognormal, sigma 2": lognormal_wait(2),
    "A heavy tail: 50 ms once in 500": rare_stall(50, 500),
    "A heavy tail: 200 ms once in 5,000": rare_stall(200, 5000),
    "A heavy tail: 200 ms once in 20,000": rare_stall(200, 20_000),
}


def main(seeds=200, word=""):
    seeds, misses = int(seeds), 0
    print("| Case | Measure | Seeds covered | Median interval |\n|---|---|---|---|")
    for name, (changes, columns) in (case for case in CASES.items() if word in case[0]):
        scenario = iocpsim.from_text(SCENARIO, changes | {"sweep.run.seed": range(1, seeds + 1)})
        points = iocpsim.run(scenario, cache=False, advice=False).points
        for column in columns:
            exact = (columns if isinstance(columns, dict) else points[0].exact)[column]
            _, lows, highs = np.array([point[column] for point in points]).T / exact - 1
            covered = np.sum((lows <= 0) & (highs >= 0))
            figures = f"{covered} of {seeds} | {np.median(lows):+.2%} to {np.median(highs):+.2%}"
            print(f"| {name} | {wording.name_of(column)} | {figures} |", flush=True)
            misses += covered < 0.9 * seeds
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
