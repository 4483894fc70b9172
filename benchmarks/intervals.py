"""How often the default 95% interval holds the exact value.

Usage: python benchmarks/intervals.py [SEEDS] [WORD]      WORD keeps the cases that have it.
Exits with 1 if one is covered for under 90% of the seeds.
"""

import sys

import numpy as np

import iocpsim
from iocpsim.measure.metrics import MEAN, P99, THROUGHPUT
from iocpsim.present.words import wording

SCENARIO = "machine: {cpus: 8, context_switch: 0}\nload: saturated\nhandler: [cpu: 1ms]"
BURST = {"cpu": {"exponential": "200us"}}
POOL = {"handler": [BURST, {"block": {"exponential": "800us"}}]}  # so 40 threads fill the CPUs
THINKERS = {"clients": 40, "think": {"exponential": "1ms"}}
CASES = {
    "16 threads, below the knee": (POOL | {"pool.threads": 16}, [THROUGHPUT]),
    "40 threads, at the knee": (POOL | {"pool.threads": 40}, [THROUGHPUT]),
    "64 threads, above the knee": (POOL | {"pool.threads": 64}, [THROUGHPUT]),
    "40 clients that think": ({"handler": [BURST], "load": THINKERS}, [THROUGHPUT, MEAN]),
    "M/M/8, 50% load": ({"handler": [BURST], "load": {"rate": "20000/s"}}, [MEAN, P99]),
    "M/M/8, 90% load": ({"handler": [BURST], "load": {"rate": "36000/s"}}, [MEAN, P99]),
}


def main(seeds=200, word=""):
    seeds, misses = int(seeds), 0
    print(
        "| Case | Measure | Seeds covered | Mean half-width | Mean error |\n|---|---|---|---|---|"
    )
    for name, (changes, columns) in (case for case in CASES.items() if word in case[0]):
        scenario = iocpsim.from_text(SCENARIO, changes | {"sweep.run.seed": range(1, seeds + 1)})
        points = iocpsim.run(scenario, cache=False, advice=False).points
        for column in columns:
            means, widths = (
                np.array([point[column] for point in points]).T / points[0].exact[column]
            )
            covered = np.sum(abs(means - 1) <= widths)
            figures = f"{covered} of {seeds} | {widths.mean():.2%} | {means.mean() - 1:+.2%}"
            print(f"| {name} | {wording.name_of(column)} | {figures} |", flush=True)
            misses += covered < 0.9 * seeds
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
