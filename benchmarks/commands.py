"""Wall time of `iocpsim run` on each bundled scenario, and of one job against two.

Usage: python benchmarks/commands.py
"""

import subprocess
import sys
import tempfile
import time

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


def main():
    print("| Scenario | Wall time |\n|---|---|")
    for name in bundled():
        print(f"| `{name}` | {seconds(name):.1f} s |", flush=True)
    long_sweep = ("rule-of-thumb", "--set", "run.requests=80000")
    one, two = (seconds(*long_sweep, "--jobs", jobs) for jobs in "12")
    print(f"\nA long sweep takes {one:.0f} s on one job and {two:.0f} s on two: {one / two:.2f}x.")


if __name__ == "__main__":
    main()
