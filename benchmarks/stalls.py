"""Fit a model to wrk's reports of a real server that stalls, and check it by the server's record.

Usage: python benchmarks/stalls.py [FOLDER]      Needs Linux and wrk.
Exits with 1 if the model's mean or p99 is off by over 15%.

The server waits about 10 ms, or about 500 ms in one request of 200. The model is told that shape,
and neither of the times.
"""

import asyncio
import random
import sys
import time
from pathlib import Path

import numpy as np

import iocpsim
from iocpsim.measure.metrics import MEAN, P99

SECONDS, CLIENTS = 20, (4, 8, 32)
MODEL = """\
params:
  usual: {uniform: [1ms, 3ms]}
  stall: {uniform: [50ms, 150ms]}
machine: {cpus: 1}
load: {clients: 1}
handler:
  usual: {weight: 199, steps: [cpu: 50us, async: $usual]}
  stall: {steps: [cpu: 50us, async: $stall]}
measured:
"""


async def measure(folder, clients):
    """The latencies that the server recorded."""
    taken = []

    async def connection(reader, writer):
        try:
            while await reader.readuntil(b"\r\n\r\n"):
                start, mean = time.perf_counter(), 0.5 if random.random() < 0.005 else 0.01
                await asyncio.sleep(mean * random.uniform(0.5, 1.5))
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
                taken.append(time.perf_counter() - start)
        except asyncio.IncompleteReadError, ConnectionError:
            writer.close()

    async with await asyncio.start_server(connection, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        with (folder / f"c{clients}.txt").open("wb") as report:
            options = f"-t1 -c{clients} -d{SECONDS}s --latency {url}".split()
            await (await asyncio.create_subprocess_exec("wrk", *options, stdout=report)).wait()
    return taken


def main(folder="results/stalls"):
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    recorded = [asyncio.run(measure(folder, clients)) for clients in CLIENTS]
    rows = "".join(f"  - {{file: c{clients}.txt}}\n" for clients in CLIENTS)
    (folder / "server.yaml").write_text(MODEL + rows, encoding="utf-8")
    found = iocpsim.fit(str(folder / "server.yaml"), ["params.usual", "params.stall"], cache=False)
    print(f"{found!r}\n\n| Connections | wrk's p99 | Real mean | Model | Real p99 | Model |")
    print("|---" * 6 + "|")
    worst = 0
    for clients, taken, check in zip(CLIENTS, recorded, found.checks, strict=True):
        cells = [str(clients), f"{1e3 * check.real[P99]:.3g} ms"]
        for name, real in {MEAN: np.mean(taken), P99: np.percentile(taken, 99)}.items():
            error = check.simulated[name].mean / real - 1
            cells += [f"{1e3 * real:.3g} ms", f"{error:+.1%}"]
            worst = max(worst, abs(error))
        print(f"| {' | '.join(cells)} |")
    return int(not worst <= 0.15)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
