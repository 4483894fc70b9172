"""What a turn costs when threads take turns on one CPU: the model against a real machine.

Usage: python benchmarks/switch_cost.py [measure]
With `measure`, it builds and runs the C programs (Linux only), in place of the stored medians.
Exits with 1 if more than one point of a row with a working set is off by over 30%.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import iocpsim

THREADS = (1, 4, 16, 32, 64, 128, 256, 512, 1024, 4096)
#: Microseconds a turn, by KiB of working set, on two AMD EPYCs with 32 MiB of shared cache.
MEASURED = {
    "A": {
        0: (0.01, 2.6, 2.6, 2.6, 2.6, 2.6, 2.7, 2.7, 2.9, 4.7),
        16: (0.10, 2.7, 2.7, 2.7, 2.8, 2.9, 3.0, 4.1, 6.9, 7.0),
        64: (0.48, 3.1, 3.4, 3.6, 3.5, 3.6, 6.2, 11.5, 12.6, 12.9),
        256: (2.2, 5.4, 5.6, 5.8, 10.8, 31.0, 33.8, 34.5, 35.3, 34.9),
    },
    "B": {
        0: (0.01, 4.43),
        32: (0.43, 4.96, 5.22, 5.31, 5.3, 5.45, 7.12, 9.04, 10.2, 10.23),
        64: (1.07, 5.67, 6.02, 6.05, 6.09, 6.22, 9.2, 12.25, 13.33, 13.7),
        128: (2.45, 7.42, 7.6, 7.64, 7.93, 12.7, 18.83, 20.12, 21.35, 20.87),
    },
}
# Each request ends in a wait that is over at once, so every turn is one switch.
RING = """
machine: {{cpus: 1, context_switch: {switch}us, working_set: {kib}KiB, memory_speed: {speed}GB/s}}
port: {{concurrency: unlimited}}
load: saturated
handler: [cpu: {work}us, block: 1ns]
run: {{replications: 1, requests: 5000}}
sweep: {{pool.threads: {threads}}}
"""


def measure():
    def median(*command):
        runs = (subprocess.check_output(list(map(str, command))) for _ in range(5))
        return statistics.median(map(float, runs)) / 1000

    with tempfile.TemporaryDirectory() as folder:
        ring, create = (Path(folder, name) for name in ("ring", "create"))
        for program in (ring, create):
            source = Path(__file__).with_suffix("") / f"{program.name}.c"
            subprocess.check_call(["cc", "-O2", "-pthread", source, "-o", program])
        print(f"A thread's creation and exit, with two switches: {median(create):.1f} us\n")
        return {kib: [median(ring, threads, kib) for threads in THREADS] for kib in MEASURED["A"]}


def simulate(kib, work, switch, speed, threads):
    text = RING.format(kib=kib, work=max(work, 0.001), switch=switch, speed=speed, threads=threads)
    result = iocpsim.run(iocpsim.from_text(text), cache=False, advice=False)
    return 1e6 / result.summary.throughput_per_s


def main(machines):
    misses = 0
    print(
        f"| Machine, set | {' | '.join(f'{n:,}' for n in THREADS[1:])} |\n{'|---' * len(THREADS)}|"
    )
    for machine, rows in machines.items():
        switch = rows[0][1]
        speed = round((64 + 16) * 1.024 / (rows[64][-1] - rows[64][0] - switch))
        for kib, (work, *real) in rows.items():
            if len(real) == len(THREADS[1:]):
                errors = simulate(kib, work, switch, speed, list(THREADS[1:])) / np.array(real) - 1
                cells = (f"{x:.1f}, {error:+.0%}" for x, error in zip(real, errors, strict=True))
                print(f"| {machine}, {f'{kib} KiB' if kib else 'none'} | {' | '.join(cells)} |")
                misses += kib and sum(abs(errors) > 0.3) > 1
        print(
            f"({machine} takes {switch:.1f} us for a switch, and reloads at {speed} GB/s.)",
            file=sys.stderr,
        )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main({"This one": measure()} if sys.argv[1:] == ["measure"] else MEASURED))
