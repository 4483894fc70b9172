"""Requests per CPU-second on W1 and W2, for iocpsim and its peers, side by side.

Usage: python benchmarks/speed.py      Needs the `benchmarks` extra, and CIMBA_PYTHON.
"""

import time

import workloads

ROUNDS = 5
BASELINE = "SimPy by hand (the baseline)"
ENGINES = {  # with the requests in one timing
    "Ciw": (workloads.in_ciw, 15_000),
    BASELINE: (workloads.in_simpy, 50_000),
    "iocpsim": (workloads.in_iocpsim, 200_000),
    "SimPy's event loop alone": (workloads.in_bare_loop, 400_000),
    "Cimba (compiled)": (workloads.in_cimba, 1_000_000),
}


def main():
    best, latencies = {}, {}
    for _ in range(ROUNDS):  # taking turns, and keeping the best: that leaves out compiling too
        for name, (simulate, requests) in ENGINES.items():
            for workload in workloads.RATES:
                started = time.process_time()
                finished, latencies[name, workload], *own_time = simulate(workload, requests)
                speed = finished / (sum(own_time) or time.process_time() - started)
                best[name, workload] = max(speed, best.get((name, workload), 0))
    print("| Engine | W1 | W2 | Mean latency, W1 and W2 |\n|---|---|---|---|")
    for name in ENGINES:
        speeds = [
            f"{round(best[name, w], -3):,.0f} ({best[name, w] / best[BASELINE, w]:.1f}x)"
            for w in workloads.RATES
        ]
        means = [
            f"{1e6 * latencies[name, w]:.0f} µs" for w in workloads.RATES if latencies[name, w]
        ]
        print(f"| {name} | {' | '.join(speeds)} | {', '.join(means)} |")


if __name__ == "__main__":
    main()
