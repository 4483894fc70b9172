"""The cost of every step kind, load, pool policy and view, on a small and a large machine.

Usage: python benchmarks/width.py
"""

import tempfile
import time
import tracemalloc

import iocpsim
from iocpsim.server import Meter, Server

CPU = {"cpu": {"exponential": "100us"}}
WAIT = {"exponential": "200us"}
SIZES = ((8, 16), (256, 10_000))
BASE = "machine: {cpus: 8}\nload: saturated\nhandler: [cpu: 1ms]\n"


def cases(cpus):
    rate = f"{3000 * cpus}/s"
    held = {"hold": "db", "steps": [{"block": WAIT}]}
    kinds = {"a": {"steps": [CPU, CPU]}, "b": {"steps": [CPU, {"block": WAIT}, CPU]}}
    return {
        "W2: cpu, block, cpu at a rate": {},
        "cpu only": {"handler": [CPU, CPU]},
        "async": {"handler": [CPU, {"async": WAIT}, CPU]},
        "sync_over_async": {
            "handler": [CPU, {"sync_over_async": "20us"}],
            "load": {"clients": cpus},
        },
        "sleep": {"handler": [CPU, {"sleep": "100us"}, CPU], "machine.timer_tick": "100us"},
        "hold": {"handler": [CPU, held, CPU], "resources.db": cpus},
        "two kinds": {"handler": kinds},
        "saturated": {"load": "saturated"},
        "saturated, unlimited": {"load": "saturated", "port.concurrency": "unlimited"},
        "clients": {"load": {"clients": 2 * cpus, "think": WAIT}},
        "phases": {"load": {"phases": [{"rate": rate, "for": f"{800 / cpus}s"}]}},
        "cache refill": {"machine.cache_refill": "8us"},
        "shared cache, FIFO": {"machine.working_set": "256KiB", "port.wake_order": "fifo"},
        "unfair lock that spins": {
            "handler": [CPU, {"hold": "lock", "steps": [{"cpu": f"{160_000 // cpus}ns"}]}, CPU],
            "resources.lock": {"slots": 1, "fair": False, "spin": "2us"},
        },
        "boost, saturated": {"machine.wake_boost": 1, "load": "saturated"},
        "batch": {"port.batch": 8, "port.dequeue_cost": "1us"},
        "growing pool": {"pool.idle_timeout": "1s", "pool.max_threads": 20_000},
        "dotnet pool": {"pool.policy": "dotnet"},
        "dotnet pool, cpu only": {"pool.policy": "dotnet", "handler": [CPU, CPU]},
        "thread per request": {"pool.policy": "per_request"},
    }


def scenario(cpus, threads, changes):
    usual = {
        "machine.cpus": cpus,
        "pool.threads": threads,
        "load": {"rate": f"{3000 * cpus}/s"},
        "handler": [CPU, {"block": WAIT}, CPU],
    }
    return iocpsim.from_text(BASE, usual | changes)


def microseconds_per_request(model, requests=30_000):
    server = Server(model)
    meter, step = Meter(server), 80_000_000 // model.machine.cpus
    timings = []
    for _ in range(4):  # the first is a warm-up
        started, before = time.process_time(), meter.finished
        while meter.finished < before + requests:
            meter.run(server.machine.now + step)
        timings.append(1e6 * (time.process_time() - started) / (meter.finished - before))
    return min(timings[1:])


def microseconds_per_switch(model):
    server = Server(model)
    machine, timings = server.machine, []
    for _ in range(6):  # the first is a warm-up
        started, before = time.process_time(), machine.usage().switches
        server.run(machine.now + 400_000_000)
        timings.append(1e6 * (time.process_time() - started) / (machine.usage().switches - before))
    return min(timings[1:])


def seconds(action, *arguments, **options):
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def peak_megabytes(requests):
    chosen = scenario(8, 16, {"run": {"requests": requests, "replications": 1}})
    tracemalloc.start()
    iocpsim.run(chosen, jobs=1, cache=False, advice=False)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def main():
    print("| µs per request | 8 CPUs, 16 threads | 256 CPUs, 10,000 threads | Ratio |")
    print("|---|---|---|---|")
    for name in cases(8):
        models = [scenario(*size, cases(size[0])[name]).points[0].model for size in SIZES]
        small, large = map(microseconds_per_request, models)
        print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)

    print("\n| µs per switch, in `switch-cost` | 16 threads | 10,000 threads | Ratio |")
    print("|---|---|---|---|")
    for variant in ("thread per client", "FIFO pool", "port"):
        chosen = (
            iocpsim.load("switch-cost", {"variant": variant, "pool.threads": n})
            for n in (16, 10_000)
        )
        small, large = (microseconds_per_switch(each.points[0].model) for each in chosen)
        print(f"| {variant} | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)

    print("\n| Action | Cost |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for pools in (4, 125):
            sweep = {
                "pool.threads": list(range(1, pools + 1)),
                "port.concurrency": list(range(1, 9)),
            }
            changes = {
                "load": "saturated",
                "sweep": sweep,
                "run.requests": 1000,
                "run.replications": 2,
            }
            result = iocpsim.run(scenario(8, 16, changes), cache=False, advice=False)
            took = seconds(iocpsim.save, result, folder)
            print(f"| Charts, report and CSVs of {len(result.points):,} points | {took:.1f} s |")
    for requests in (50_000, 500_000):
        print(
            f"| Peak memory of a run of {requests:,} requests | {peak_megabytes(requests):.1f} MB |"
        )
    sliders = iocpsim.explore(scenario(8, 16, {}), {"pool.threads": [4, 8, 16, 32, 64]}).children[0]
    slowest = max(seconds(setattr, sliders, "value", threads) for threads in (4, 8, 32, 64))
    print(f"| Redraw after moving a slider, at worst | {slowest:.2f} s |")


if __name__ == "__main__":
    main()
