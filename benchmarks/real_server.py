"""Load-test a real server on loopback, fit a model to its light loads, and predict the rest.

Usage: python benchmarks/real_server.py [FOLDER]      Needs Linux, wrk and two quiet cores.

The server is an event loop that hands each request to six threads, all on one CPU. A request
hashes for a while, and then blocks. The model is told that shape, and none of the times.
"""

import asyncio
import hashlib
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

lazy import iocpsim

SECONDS = 15
FITTED, PREDICTED = (1, 2, 3), (4, 6, 8, 16, 64)
MODEL = """\
name: An event loop and six blocking threads
params:
  work: {lognormal: {mean: 1ms, p95: 2ms}}
  wait: {exponential: 3ms}
machine: {cpus: 1}
pools:
  loop: {threads: 1}
  workers: {threads: 6, port: {concurrency: unlimited, wake_order: fifo}}
load: {clients: 1}
handler:
  - cpu: 50us
  - post: workers
  - cpu: $work
  - block: $wait
  - post: loop
  - cpu: 50us
measured:
"""
BLOCK = bytes(1 << 16)


def handle():
    for _ in range(round(random.lognormvariate(4, 0.5))):
        hashlib.sha256(BLOCK).digest()
    time.sleep(random.expovariate(1 / 0.008))


async def serve():
    pool = ThreadPoolExecutor(6)

    async def connection(reader, writer):
        try:
            while await reader.readuntil(b"\r\n\r\n"):
                await asyncio.get_running_loop().run_in_executor(pool, handle)
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
        except asyncio.IncompleteReadError, ConnectionError:
            writer.close()

    server = await asyncio.start_server(connection, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def measure(folder):
    """The rows of `measured`."""
    first, second, *_ = sorted(os.sched_getaffinity(0))
    command = ["taskset", "-c", str(first), sys.executable, __file__, "serve"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/"
            for clients in FITTED + PREDICTED:
                wrk = f"taskset -c {second} wrk -t1 -c{clients} -d{SECONDS}s --latency {url}"
                server.cpu_percent()
                (folder / f"c{clients}.txt").write_bytes(subprocess.check_output(wrk.split()))
                cpu = min(100, server.cpu_percent())
                yield f"  - {{file: c{clients}.txt, cpu: {cpu}%, fit: {clients in FITTED}}}\n"
        finally:
            server.kill()


def main(folder="results/real-server"):
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    (folder / "server.yaml").write_text(MODEL + "".join(measure(folder)), encoding="utf-8")
    for scenario, key in (("web-server", "params.query"), (folder / "server.yaml", "params.wait")):
        start = time.perf_counter()
        found = iocpsim.fit(iocpsim.load(scenario), ["params.work", key], cache=False)
        print(f"\n{found!r}\nThe fit took {time.perf_counter() - start:.0f} s.\n")
        print("| Connections | Real throughput | Model | Real mean | Model | Real p99 | Model |")
        print("|---" * 7 + "|")
        for row in found.measured.to_dict("records"):
            cells = [f"{row['load.clients']}{', fitted' * row['fitted']}"]
            for name, scale, unit in COLUMNS:
                real, error = row[f"{name}_measured"], row[f"{name}_error"]
                cells += [f"{real * scale:.3g}{unit}", f"{error:+.1%}"]
            print(f"| {' | '.join(cells)} |")


COLUMNS = (
    ("throughput_per_s", 1, "/s"),
    ("latency_mean_s", 1e3, " ms"),
    ("latency_p99_s", 1e3, " ms"),
)

if __name__ == "__main__":
    asyncio.run(serve()) if sys.argv[1:] == ["serve"] else main(*sys.argv[1:])
