"""The real .NET thread pool beside the model of it: the table and picture of docs/validation.md.

Usage: python benchmarks/dotnet_pool.py [DOTNET...]

It prints the runs of dotnet_pool/runs.jsonl beside the model, and fails if a row is far off. To
measure again, on a quiet machine, name the `dotnet` program of each runtime: first one with the SDK
of .NET 10, and then any of .NET Core 3.1. Each run then replaces its row, in about 15 minutes.
"""

import json
import os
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
WAITS |= {"timer_wait": "timer wait", "timer_poll": "polled timer", "child_wait": "child task"}
FRAMEWORK = "3.1"  # which has the worker pool of .NET Framework


def stored():
    rows = defaultdict(list)
    for line in (HERE / "runs.jsonl").read_text(encoding="utf-8").splitlines():
        run = json.loads(line)
        rows[run["runtime"].rpartition(".")[0], run["cpus"], run["workload"]].append(run)
    return rows


def build(sdk, dotnet, folder):
    """Against that runtime's own assemblies. Returns its release, and the command to run."""
    compiler = max(Path(sdk).resolve().parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
    runtime = max(Path(dotnet).resolve().parent.glob("shared/Microsoft.NETCore.App/*"))
    program = Path(folder, f"{runtime.name}.dll")
    references = [f"-r:{path}" for path in runtime.glob("System*.dll")]
    options = ["-nologo", "-optimize", f"-out:{program}", HERE / "Program.cs"]
    subprocess.run([sdk, compiler, *references, *options], check=True, stdout=sys.stderr)
    config = {
        "framework": {"name": "Microsoft.NETCore.App", "version": runtime.name},
        "configProperties": {"System.Globalization.Invariant": True},
    }
    text = json.dumps({"runtimeOptions": config})
    program.with_suffix(".runtimeconfig.json").write_text(text, encoding="utf-8")
    return runtime.name.rpartition(".")[0], [dotnet, program]


def measure(command, cpus, workload):
    # Spinning idle threads would swamp a few cores that stand for many.
    settings = {
        "DOTNET_PROCESSOR_COUNT": str(cpus),
        "COMPlus_ThreadPool_UnfairSemaphoreSpinLimit": "0",
    }
    # 3.1 counts the cores that it may use, and has a timer list for each. Framework has just one.
    command = ["taskset", "--cpu-list", f"0-{cpus - 1}", *command, *workload.split()]
    printed = subprocess.check_output(command, env=os.environ | settings)
    return json.loads(printed)


def scenario(release, cpus, workload):
    step, wait, cpu, minimum, kind, *numbers = workload.split()
    phases = [
        {"rate": f"{n}/s", "for": f"{t}s"} for n, t in zip(numbers[::2], numbers[1::2], strict=True)
    ]
    time = {"uniform": [f"{0.8 * int(wait)}ms", f"{1.2 * int(wait)}ms"]}
    waits = {
        "block": {"block": time},
        "child_wait": {"parallel": [[{"block": time}]]},
    }
    settings = {
        # Linux has no coarse tick, and shares a CPU in slices of a few milliseconds.
        "machine": {"cpus": cpus, "timer_tick": 0, "quantum": "3ms"},
        "pool": {
            "policy": "framework" if release == FRAMEWORK else "dotnet",
            "threads": int(minimum) or cpus,
            "cooperative_blocking": step not in ("event_wait", "timer_poll"),
        },
        "load": {"phases": phases}
        if kind == "rate"
        else {"clients": numbers[0], "for": phases[0]["for"]},
        "handler": [
            {"cpu": f"{float(cpu) or 0.02}ms"},
            waits.get(step, {"sync_over_async": time, "timer": step.startswith("timer")}),
        ],
        "run": {"replications": 20},
    }
    return iocpsim.from_text(json.dumps(settings))


def title(release, cpus, workload):
    step, wait, cpu, minimum, kind, *numbers = workload.split()
    unit = "/s" if kind == "rate" else " clients"
    load = f"{', '.join(numbers[::2])}{unit} for {', '.join(numbers[1::2])} s"
    machine = f"{cpus} CPUs" + f", minimum {minimum}" * (minimum != "0")
    machine = f"3.1, minimum {minimum}" if release == FRAMEWORK else machine
    return machine, f"CPU {cpu} ms, " * (cpu != "0") + f"{WAITS[step]} {wait} ms", load


def main(folder, *dotnets):
    rows, commands = stored(), dict(build(dotnets[0], each, folder) for each in dotnets)
    figure, misses = Figure((13, 13), layout="constrained"), 0
    axes = figure.subplots(-(-len(rows) // 4), 4).flatten()
    print("| Machine | Handler | Load | Real mean | Model | Real threads | Model |")
    print("|---" * 7 + "|")
    for ax, (row, real) in zip(axes, rows.items(), strict=False):
        if row[0] in commands:
            real = [measure(commands[row[0]], *row[1:])]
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
        ["the real pool on Linux, each run", "iocpsim"],
        loc="outside upper center",
        ncols=2,
        frameon=False,
    )
    figure.savefig(PICTURE, dpi=90)
    return int(misses > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(scratch, *sys.argv[1:]))
