"""Simulated against exact and measured values: the tables of docs/validation.md.

Usage: python benchmarks/validation.py      Exits with 1 if a value is outside its tolerance.
"""

import sys

import iocpsim
from iocpsim import theory
from iocpsim.measure.metrics import ACTIVE, MEAN, OVER_LIMIT, P99, REJECTED, THROUGHPUT
from iocpsim.present.words import wording

CPU = "[cpu: {exponential: 200us}]"
POOL = "[cpu: {exponential: 1ms}, block: {exponential: %sms}]"
GATE = "[cpu: {exponential: 100us}, block: {exponential: 200us}, cpu: {exponential: 100us}]"
ASYNC = "[cpu: {exponential: 100us}, async: 1ms, cpu: {exponential: 100us}]"
CHAIN = (THROUGHPUT, ACTIVE, OVER_LIMIT)

#: Name, CPUs, threads, concurrency, load, handler, and the columns to compare.
CASES = [
    ("M/M/1, 50% load", 1, 2, 0, "{rate: 2500/s}", CPU, (MEAN, P99)),
    ("M/M/8, 50% load", 8, 16, 0, "{rate: 20000/s}", CPU, (MEAN, P99)),
    ("M/M/8, 80% load", 8, 16, 0, "{rate: 32000/s}", CPU, (MEAN, P99)),
    ("M/M/8, 90% load", 8, 16, 0, "{rate: 36000/s}", CPU, (MEAN, P99)),
    ("M/M/4 by the gate, 8 CPUs", 8, 16, 4, "{rate: 14000/s}", CPU, (MEAN, P99)),
    (
        "M/M/14 by the pool, 10 erlangs",
        8,
        14,
        0,
        "{rate: 10000/s}",
        "[block: {exponential: 1ms}]",
        (MEAN, P99),
    ),
    ("M/D/1, 70% load", 1, 2, 0, "{rate: 700/s}", "[cpu: 1ms]", (MEAN,)),
    ("M/G/1, uniform", 1, 2, 0, "{rate: 700/s}", "[cpu: {uniform: [0, 2ms]}]", (MEAN,)),
    (
        "M/G/1, lognormal",
        1,
        1,
        0,
        "{rate: 400/s}",
        "[block: {lognormal: {p50: 1ms, p99: 5ms}}]",
        (MEAN,),
    ),
    ("Async handlers, open network", 4, 4, 0, "{rate: 15000/s}", ASYNC, (MEAN,)),
    (
        "30 clients that think",
        4,
        8,
        0,
        "{clients: 30, think: {exponential: 1.4ms}}",
        CPU,
        (THROUGHPUT, MEAN),
    ),
    *(
        (
            f"2x pool, {cpus} CPUs, wait/compute {ratio}",
            cpus,
            2 * cpus,
            0,
            "saturated",
            POOL % ratio,
            (THROUGHPUT,),
        )
        for cpus in (2, 8, 64)
        for ratio in (0.25, 0.5, 1, 2, 4, 9)
    ),
    ("Gate, limit 2, 6 threads", 6, 6, 2, "saturated", GATE, CHAIN),
    ("Gate, limit 4, 16 threads", 16, 16, 4, "saturated", GATE, CHAIN),
]
FREE = "machine: {cpus: 8, context_switch: 0}\n"
#: Name, scenario, column and exact value, where charts draw no exact curve.
OTHERS = [
    (
        "M/M/3/7, 4 erlangs",
        "pool: {threads: 3}\nload: {rate: 4000/s}\nadmission: {max_queue: 4}\n"
        "handler: [cpu: {exponential: 1ms}]\nrun: {requests: 40000}",
        REJECTED,
        theory.mmck_rejection(3, 7, 4),
    ),
    (
        "Two pools in tandem",
        "pools: {io: {threads: 2}, logic: {threads: 4}}\nload: {rate: 2500/s}\n"
        "handler: [cpu: {exponential: 500us}, post: logic, cpu: {exponential: 1ms}]",
        MEAN,
        theory.mmc_mean(2, 2500, 500e-6) + theory.mmc_mean(4, 2500, 1e-3),
    ),
    (
        "Fork and join, 4 ms and 6 ms",
        "load: {rate: 100/s}\nhandler:\n  - waiting: async\n"
        "    parallel: [[async: {exponential: 4ms}], [async: {exponential: 6ms}]]",
        MEAN,
        4e-3 + 6e-3 - 1 / (1 / 4e-3 + 1 / 6e-3),
    ),
]
#: Requests a second from JDK 17's fixed pool on two Linux CPUs, by pool size.
JDK = {2: 484, 3: 678, 4: 808, 8: 984, 16: 990}
JDK_SCENARIO = f"""
machine: {{cpus: 2}}
port: {{concurrency: unlimited, wake_order: fifo}}
load: saturated
handler: [cpu: {{exponential: 2ms}}, block: {{exponential: 2ms}}]
sweep: {{pool.threads: {list(JDK)}}}
"""


def show(cells, column, reference, estimate):
    error = estimate.mean / reference - 1
    margin = wording.margin(column, estimate).replace("+/-", "±")
    simulated = f"{wording.quantity(column, estimate.mean)} {margin}".strip()
    print(f"| {cells} | {wording.quantity(column, reference)} | {simulated} | {error:+.1%} |")
    return abs(error)


def main():
    misses = 0
    print("| Model | Measure | Exact | Simulated | Error |\n|---|---|---|---|---|")
    for name, cpus, threads, limit, load, handler, columns in CASES:
        text = (
            f"machine: {{cpus: {cpus}, context_switch: 0}}\nport: {{concurrency: {limit}}}\n"
            f"pool: {{threads: {threads}}}\nload: {load}\nhandler: {handler}"
        )
        [point] = iocpsim.run(iocpsim.from_text(text), cache=False, advice=False).points
        for column in columns:
            error = show(
                f"{name} | {wording.name_of(column)}", column, point.exact[column], point[column]
            )
            misses += error > (0.04 if column == P99 else 0.02)
    for name, text, column, exact in OTHERS:
        [point] = iocpsim.run(iocpsim.from_text(FREE + text), cache=False, advice=False).points
        misses += show(f"{name} | {wording.name_of(column)}", column, exact, point[column]) > 0.02
    print("\n| Threads | Measured | Simulated | Difference |\n|---|---|---|---|")
    for point in iocpsim.run(iocpsim.from_text(JDK_SCENARIO), cache=False, advice=False).points:
        threads = point.model.front.threads
        show(threads, THROUGHPUT, JDK[threads], point[THROUGHPUT])
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
