"""Wall time of each bundled scenario and notebook, and of one job against two.

Usage: python benchmarks/commands.py      Needs the `test` extra.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from iocpsim.scenario import bundled


def seconds(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "iocpsim",
            "run",
            *arguments,
            "--no-cache",
            "--out",
            folder,
        ]
        started = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        return time.perf_counter() - started


def notebook_seconds(path):
    with tempfile.TemporaryDirectory() as empty_cache:
        started = time.perf_counter()
        client = NotebookClient(nbformat.read(path, as_version=4))
        client.execute(env=os.environ | {"IOCPSIM_CACHE": empty_cache})
        return time.perf_counter() - started


def main():
    print("| Scenario or notebook | Wall time |\n|---|---|")
    for name in bundled():
        print(f"| `{name}` | {seconds(name):.1f} s |", flush=True)
    for path in sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb")):
        print(f"| `{path.name}` | {notebook_seconds(path):.1f} s |", flush=True)
    long_sweep = ("rule-of-thumb", "--set", "run.requests=80000")
    one, two = (seconds(*long_sweep, "--jobs", jobs) for jobs in "12")
    print(f"\nA long sweep takes {one:.0f} s on one job and {two:.0f} s on two: {one / two:.2f}x.")


if __name__ == "__main__":
    main()
