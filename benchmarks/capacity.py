"""`size --vary` against M/M/c, timed as whole commands.

Usage: python benchmarks/capacity.py [SEEDS]
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from scipy.optimize import brentq

from iocpsim import theory

SERVER = """
machine: {cpus: 8, context_switch: 0}
pool: {threads: 1x}
load: {rate: 6000/s}
handler: [cpu: {exponential: 1ms}]
"""


def size(folder, key, goal, seed):
    (folder / "server.yaml").write_text(SERVER, encoding="utf-8")
    options = f"--vary {key} --goal p99={goal}ms --set run.seed={seed} --no-cache --out ."
    command = [sys.executable, "-m", "iocpsim", "size", "server.yaml", *options.split()]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return json.loads((folder / "size.json").read_bytes())["value"], time.perf_counter() - start


def exact(key, goal):
    if key == "machine.cpus":
        return next(n for n in count(7) if theory.mmc_percentile(n, 6, 1, 99) <= goal)
    return 1000 * brentq(lambda rate: theory.mmc_percentile(8, rate, 1, 99) - goal, 1, 7.999)


def main(seeds=5):
    print("| Search | Goal for p99 | Exact | Found | Slowest |\n|---|---|---|---|---|")
    for key, goals in (("load.rate", (5, 6, 10)), ("machine.cpus", (5, 7))):
        for goal in goals:
            with tempfile.TemporaryDirectory() as folder:
                runs = [size(Path(folder), key, goal, seed) for seed in range(1, seeds + 1)]
            found, slowest = sorted(value for value, _ in runs), max(t for _, t in runs)
            span = " to ".join(dict.fromkeys(f"{x:,.0f}" for x in (found[0], found[-1])))
            print(f"| `{key}` | {goal} ms | {exact(key, goal):,.0f} | {span} | {slowest:.1f} s |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
