"""The CPU time to a precise answer on the README's sweep: iocpsim against Cimba.

Usage: python benchmarks/precise.py      Needs CIMBA_PYTHON, and a POSIX system.

Each is a whole process on one core, and the best of three. Cimba is told beforehand, by a pilot
that is not timed, how long each point must run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile

from workloads import cimba

import iocpsim

PRECISION = 0.0035
PYTHON = "import iocpsim; print(iocpsim.run('rule-of-thumb', jobs=1, cache=False, advice=False))"


def timed(*command):
    """What it printed, and its CPU time."""
    before = sum(os.times()[2:4])
    printed = subprocess.check_output(command)
    return printed, sum(os.times()[2:4]) - before


def main():
    result = iocpsim.run("rule-of-thumb", cache=False, advice=False)
    widths = result.summary.throughput_per_s_ci95 / result.summary.throughput_per_s
    print(f"Intervals: median {statistics.median(widths):.2%}, widest {max(widths):.2%}\n")
    points = [[p.model.front.threads, 1000 * p.point.values["params.wait"]] for p in result.points]
    needed = json.loads(timed(*cimba("pilot", points, PRECISION))[0])
    measured = result.replications.requests.sum()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            *["-m", "iocpsim", "run", "rule-of-thumb", "--no-cache", "--jobs=1"],
        ]
        command += ["--out", folder]
        runs = {
            "Cimba, plain means": (cimba("sweep", points, needed), sum(needed)),
            "iocpsim, from Python": ([sys.executable, "-c", PYTHON], measured),
            "`iocpsim run`, with charts and report": (command, measured),
        }
        rounds = [[timed(*arguments)[1] for arguments, _ in runs.values()] for _ in range(3)]
    best = list(map(min, zip(*rounds, strict=True)))
    print("| Process | Requests measured | CPU time |\n|---|---|---|")
    for (name, (_, requests)), seconds in zip(runs.items(), best, strict=True):
        print(f"| {name} | {requests:,} | {seconds:.1f} s ({seconds / best[0]:.0%}) |")


if __name__ == "__main__":
    main()
