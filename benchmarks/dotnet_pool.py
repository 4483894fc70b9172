"""The real .NET thread pool beside the model of it: the table and picture of docs/validation.md.

Usage: python benchmarks/dotnet_pool.py [RUNS]

With `dotnet` on the PATH it measures each row RUNS times (default 1; about 10 minutes each, on a
quiet machine). Without it, or with 0, it uses dotnet_pool/runs.jsonl. It fails if a row is far off.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure

import iocpsim

HERE = Path(__file__).parent / "dotnet_pool"
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "dotnet-pool.png"
WAITS = {"block": "block", "sync_over_async": "task wait", "event_wait": "event wait"}


def stored():
    rows = defaultdict(list)
    for line in (HERE / "runs.jsonl").read_text(encoding="utf-8").splitlines():
        run = json.loads(line)
        rows[run["cpus"], run["workload"]].append(run)
    return rows


def measure(rows, runs):
    with tempfile.TemporaryDirectory() as folder:
        project, built = shutil.copytree(HERE, Path(folder, "project")), Path(folder, "built")
        subprocess.run(
            ["dotnet", "build", project, "-c", "Release", "-o", built],
            check=True,
            stdout=sys.stderr,
        )
        for cpus, workload in rows:
            # Spinning idle threads would swamp a few cores that stand for many.
            settings = {
                "DOTNET_PROCESSOR_COUNT": str(cpus),
                "DOTNET_ThreadPool_UnfairSemaphoreSpinLimit": "0",
            }
            command = ["dotnet", built / "RealDotNetPool.dll", *workload.split()]
            printed = [
                subprocess.check_output(command, env=os.environ | settings) for _ in range(runs)
            ]
            yield (cpus, workload), list(map(json.loads, printed))


def scenario(cpus, workload):
    step, wait, cpu, minimum, kind, *numbers = workload.split()
    phases = [
        {"rate": f"{n}/s", "for": f"{t}s"} for n, t in zip(numbers[::2], numbers[1::2], strict=True)
    ]
    time = {"uniform": [f"{0.8 * int(wait)}ms", f"{1.2 * int(wait)}ms"]}
    settings = {
        # Linux has no coarse tick, and shares a CPU in slices of a few milliseconds.
        "machine": {"cpus": cpus, "timer_tick": 0, "quantum": "3ms"},
        "pool": {
            "policy": "dotnet",
            "threads": int(minimum) or cpus,
            "cooperative_blocking": step != "event_wait",
        },
        "load": {"phases": phases}
        if kind == "rate"
        else {"clients": numbers[0], "for": phases[0]["for"]},
        "handler": [
            {"cpu": f"{float(cpu) or 0.02}ms"},
            {step.replace("event_wait", "sync_over_async"): time},
        ],
        "run": {"replications": 20},
    }
    return iocpsim.from_text(json.dumps(settings))


def title(cpus, workload):
    step, wait, cpu, minimum, kind, *numbers = workload.split()
    unit = "/s" if kind == "rate" else " clients"
    load = f"{', '.join(numbers[::2])}{unit} for {', '.join(numbers[1::2])} s"
    machine = f"{cpus} CPUs" + f", minimum {minimum}" * (minimum != "0")
    return machine, f"CPU {cpu} ms, " * (cpu != "0") + f"{WAITS[step]} {wait} ms", load


def main(runs=1):
    runs = runs if shutil.which("dotnet") else 0
    rows = stored()
    figure, misses = Figure((13, 9.5), layout="constrained"), 0
    axes = figure.subplots(-(-len(rows) // 4), 4).flatten()
    print("| Machine | Handler | Load | Real mean | Model | Real threads | Model |")
    print("|---" * 7 + "|")
    for ax, (row, real) in zip(axes, measure(rows, runs) if runs else rows.items(), strict=False):
        [point] = iocpsim.run(scenario(*row), advice=False).points
        end = point.model.load.end // 10**9
        series = [run["threads_each_second"] for run in real]
        theirs = [median(counts[:second][-1] for counts in series) for second in (end // 2, end)]
        ours = np.interp([end // 2, end], point.course["time_s"], point.course["threads"])
        real_mean, mean = median(run["mean_s"] for run in real), point["latency_mean_s"].mean
        cells = [
            *title(*row),
            f"{real_mean:.3g} s",
            f"{mean:.3g} s ({mean / real_mean - 1:+.0%})",
            *(f"{half:.0f}, {last:.0f}" for half, last in (theirs, ours)),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        misses += not 0.5 < mean / real_mean < 2
        for counts in series:
            [measured] = ax.plot(range(1, len(counts) + 1), counts, color="#999999", lw=1)
        [model] = ax.plot(point.course["time_s"], point.course["threads"], color="#0072B2", lw=2)
        ax.set(xlim=(0, end), ylim=(0, 1.3 * max(*ours, *theirs)))
        ax.set_title("{}, {}\n{}".format(*title(*row)), fontsize=9, loc="left")
        ax.spines[["top", "right"]].set_visible(False)
    for ax in axes[len(rows) :]:
        ax.set_visible(False)
    figure.supxlabel("Seconds")
    figure.supylabel("Threads")
    figure.legend(
        [measured, model],
        ["real .NET 10.0.12 on Linux, each run", "iocpsim"],
        loc="outside upper center",
        ncols=2,
        frameon=False,
    )
    figure.savefig(PICTURE, dpi=90)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
