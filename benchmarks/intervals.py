"""How often the default 95% interval covers the exact mean latency of an M/M/8 queue.

Usage: python benchmarks/intervals.py [SEEDS] [JOBS]
"""

import sys

import iocpsim

SCENARIO = """
machine: {cpus: 8, context_switch: 0}
load: {rate: 20000/s}
handler: [{cpu: {exponential: 200us}}]
"""


def main(seeds=200, jobs=None):
    print("| Load | Seeds covered | Mean half-width | Mean error |\n|---|---|---|---|")
    for load in (0.5, 0.9):
        changes = {"load.rate": f"{40_000 * load}/s", "sweep.run.seed": list(range(1, seeds + 1))}
        points = iocpsim.run(iocpsim.from_text(SCENARIO, changes), jobs=jobs, cache=False).points
        exact = points[0].exact["latency_mean_s"]
        estimates = [point["latency_mean_s"] for point in points]
        covered = sum(abs(mean - exact) <= ci95 for mean, ci95 in estimates)
        width = sum(ci95 for _, ci95 in estimates) / seeds / exact
        bias = sum(mean for mean, _ in estimates) / seeds / exact - 1
        print(f"| {load:.0%} | {covered} of {seeds} | {width:.1%} | {bias:+.2%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
