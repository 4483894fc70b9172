"""The wall time and the peak memory of whole commands, and of each notebook, with no cache.

Usage: python benchmarks/commands.py [all]      Needs the `test` extra.
With `all`, it also runs every bundled scenario.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from iocpsim.scenario import bundled

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))
FILES = {
    "w2.yaml": "machine: {cpus: 8}\nload: {rate: 24000/s}\nhandler:\n"
    "  [cpu: {exponential: 100us}, block: {exponential: 200us}, cpu: {exponential: 100us}]",
    "wide.yaml": "machine: {cpus: 8}\nload: {rate: 20/s}\nhandler:\n"
    "  - {parallel: [[async: {lognormal: {p50: 5ms, p99: 50ms}}]], copies: 1000, waiting: async}",
}
COMMANDS = [
    "--help",
    "list",
    "check rule-of-thumb",
    "run rule-of-thumb",
    "size w2.yaml --p99 2ms",
    "fit web-server --vary params.work --vary params.query",
    "trace starvation",
    "trace w2.yaml --length 3.3s --no-advice",
    "run wide.yaml --no-advice",
    "size retry-storm --set 'variant=as it is'",
]


def measure(name, *arguments):
    """The memory is that of the main process."""
    with tempfile.TemporaryDirectory() as folder:
        for file, text in FILES.items():
            Path(folder, file).write_text(text, encoding="utf-8")
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", *arguments],
            cwd=folder,
            env=os.environ | {"IOCPSIM_CACHE": str(Path(folder, "cache"))},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        assert process.returncode == 0, name
        print(
            f"| {name} | {time.perf_counter() - started:.2f} s | {peak / 1e6:.0f} MB |", flush=True
        )


if __name__ == "__main__":
    print("| Command | Time | Memory |\n|---|---|---|")
    for command in COMMANDS + [f"run {name}" for name in bundled() if sys.argv[1:] == ["all"]]:
        measure(f"`iocpsim {command}`", "iocpsim", *shlex.split(command))
    for path in NOTEBOOKS:
        measure(path.name, "jupyter", "execute", str(path))
