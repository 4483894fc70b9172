"""`iocpsim size` against theory, and against Cimba running a full grid on the same cores.

Usage: python benchmarks/sizing.py      Needs the `benchmarks` extra.
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from workloads import cimba

from iocpsim import theory

RATIOS = (0.25, 0.5, 1, 2, 4, 9)
SERVICE = Path(__file__).with_name("service.yaml")
REQUESTS = 3_250  # in one of the search's replications here, with its warm-up


def size(cpus, ratio):
    """size.json, and the command's wall time."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "iocpsim", "size", "rule-of-thumb", "--no-cache"]
        for change in (
            f"machine.cpus={cpus}",
            "machine.context_switch=0",
            f"params.wait={ratio}ms",
        ):
            command += ["--set", change]
        started = time.perf_counter()
        subprocess.run([*command, "--out", folder], capture_output=True, check=True)
        return json.loads(Path(folder, "size.json").read_bytes()), time.perf_counter() - started


def cimba_grid(ratio, replications):
    """Requests, the wall time of a whole process (as for `size`), and the part spent simulating."""
    command = cimba("grid", ratio, REQUESTS, replications)
    started = time.perf_counter()
    requests, simulating = subprocess.run(command, capture_output=True, check=True).stdout.split()
    return int(requests), time.perf_counter() - started, float(simulating)


def main():
    found = {}
    print(f"| wait / compute | {' | '.join(map(str, RATIOS))} |\n|---{'|---' * len(RATIOS)}|")
    for cpus in (2, 8, 64):
        cells = []
        for ratio in RATIOS:
            answer, seconds = found[cpus, ratio] = size(cpus, ratio)
            exact = next(n for n in count(1) if theory.finite_source_use(cpus, n, ratio) >= 0.95)
            cells.append(f"{answer['threads']} ({exact}), {seconds:.1f} s")
        print(f"| {cpus} CPUs | {' | '.join(cells)} |", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "iocpsim", "size", SERVICE, "--p99=40ms", "--no-cache"]
        started = time.perf_counter()
        subprocess.run([*command, "--out", folder], capture_output=True, check=True)
        took, sized = (
            time.perf_counter() - started,
            json.loads(Path(folder, "size.json").read_bytes()),
        )
        threads = " and ".join(str(answer["threads"]) for answer in sized["answers"])
        requests = sized["requests_simulated"]
        print(f"\nThe service: {threads} threads, {requests:,} requests, {took:.1f} s")

    print("\n| wait / compute | Search's requests | Grid's requests | Search | Cimba's grid |")
    print("|---|---|---|---|---|")
    for ratio in RATIOS[:-1]:  # the last needs more than the grid's 64 threads
        answer, seconds = found[8, ratio]
        # Equal precision: every point gets what the search gave the points at its boundary.
        replications = max(trial["replications"] for trial in answer["answers"][0]["trials"])
        grid, whole, simulating = cimba_grid(ratio, replications)
        requests = answer["requests_simulated"]
        print(
            f"| {ratio} | {requests:,} (1/{grid // requests}) | {grid:,} | "
            f"{seconds:.1f} s ({seconds / whole:.0%}) | {whole:.1f} s ({simulating:.1f} s) |"
        )


if __name__ == "__main__":
    main()
