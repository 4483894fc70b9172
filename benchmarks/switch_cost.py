"""What a turn costs when threads take turns on one CPU: the model against a real machine.

Usage: python benchmarks/switch_cost.py [measure]
With `measure`, it builds and runs the C programs (Linux only), in place of the stored medians.
Exits with 1 if the model is off by over 20% away from the cliff, or a cliff by over a factor of 2.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import iocpsim

THREADS = (1, 4, 16, 32, 64, 128, 256, 512, 1024, 4096)
#: Microseconds a turn, by KiB of working set, on an AMD EPYC with 32 MiB of shared cache.
MEASURED = {
    0: (0.01, 2.6, 2.6, 2.6, 2.6, 2.6, 2.7, 2.7, 2.9, 4.7),
    16: (0.10, 2.7, 2.7, 2.7, 2.8, 2.9, 3.0, 4.1, 6.9, 7.0),
    64: (0.48, 3.1, 3.4, 3.6, 3.5, 3.6, 6.2, 11.5, 12.6, 12.9),
    256: (2.2, 5.4, 5.6, 5.8, 10.8, 31.0, 33.8, 34.5, 35.3, 34.9),
}
JUDGED = (4, 16, 32, 1024, 4096)
# Each request ends in a wait that is over at once, so every turn is one switch.
RING = """
machine: {{cpus: 1, context_switch: {switch}us, working_set: {kib}KiB}}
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
        return {kib: [median(ring, threads, kib) for threads in THREADS] for kib in MEASURED}


def simulate(kib, work, switch, threads):
    text = RING.format(kib=kib, work=max(work, 0.001), switch=switch, threads=list(threads))
    return list(
        1e6
        / iocpsim.run(iocpsim.from_text(text), cache=False, advice=False).summary.throughput_per_s
    )


def cliff(threads, costs):
    """Where the cost is halfway up."""
    rising = np.maximum.accumulate(costs)
    return np.exp(np.interp((rising[0] + rising[-1]) / 2, rising, np.log(threads)))


def main(measured):
    switch, misses, cliffs = measured[0][1], 0, []
    print(
        f"| Working set | {' | '.join(f'{n:,}' for n in THREADS[1:])} |\n{'|---' * len(THREADS)}|"
    )
    for kib, (work, *real) in measured.items():
        model = simulate(kib, work, switch, THREADS[1:])
        errors = dict(zip(THREADS[1:], np.divide(model, real) - 1, strict=True))
        cells = (f"{x:.1f}, {error:+.0%}" for x, error in zip(real, errors.values(), strict=True))
        print(f"| {f'{kib} KiB' if kib else 'none'} | {' | '.join(cells)} |")
        misses += kib >= 64 and any(abs(errors[threads]) > 0.2 for threads in JUDGED)
        if kib:
            fine = np.unique(np.geomspace(4, 4096, 61).round().astype(int)).tolist()
            ours, theirs = cliff(fine, simulate(kib, work, switch, fine)), cliff(THREADS[1:], real)
            cliffs.append(f"| {kib} KiB | {theirs:,.0f} | {ours:,.0f} | {ours / theirs:.1f} |")
            misses += kib >= 64 and not 0.5 <= ours / theirs <= 2
    print(
        "\n| Working set | Measured cliff | Model's | Ratio |\n|---|---|---|---|", *cliffs, sep="\n"
    )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(measure() if sys.argv[1:] == ["measure"] else MEASURED))
