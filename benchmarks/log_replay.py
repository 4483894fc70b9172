"""A real server's own log, replayed; and then the advice, applied to that server.

Usage: python benchmarks/log_replay.py [SEED]
It takes about six minutes, and exits with 1 on a miss. The server has a fixed pool, and its
handlers sleep. It listens on this machine alone.
"""

import asyncio
import math
import multiprocessing
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import iocpsim

THREADS, SECONDS = 4, 160
#: Each path's share of the requests, and its median time in seconds.
PATHS = {"/api/orders/{}": (0.5, 0.04), "/api/search": (0.2, 0.1), "/site.css": (0.3, 0.002)}
#: All that a log cannot know, by the lines that `new --from-log` marks.
CORRECTIONS = {
    r"cpus: \S+": f"cpus: {os.cpu_count()}",
    r"policy: \S+": "policy: fixed",
    r"threads: \S+": f"threads: {THREADS}",
    r"_cpu: \S+": "_cpu: 200us",
}


def serve(threads, log, addresses):
    def handle(connection, arrived):
        with connection:
            path = connection.recv(1024).split()[1].decode()
            _, median = PATHS[re.sub(r"\d+", "{}", path)]
            time.sleep(median * random.lognormvariate(0, 0.5))
            taken = round(1000 * (time.perf_counter() - arrived))
            file.write(f"{datetime.now(UTC):%F %T} GET {path} 200 {taken}\n")
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")

    with (
        log.open("w", encoding="utf-8", buffering=1) as file,
        socket.create_server(("127.0.0.1", 0), backlog=1000) as listener,
        ThreadPoolExecutor(threads) as pool,
    ):
        file.write("#Fields: date time cs-method cs-uri-stem sc-status time-taken\n")
        addresses.put(listener.getsockname())
        while True:
            pool.submit(handle, listener.accept()[0], time.perf_counter())


def traffic(seed):
    """15 requests a second, and every 20 s a rush of its own height and length."""
    draw, at = random.Random(seed), 0.0
    rushes = [(draw.uniform(110, 170), draw.uniform(2.5, 5)) for _ in range(SECONDS // 20)]
    while (at := at + draw.expovariate(170)) < SECONDS:
        height, length = rushes[int(at // 20)]
        if 170 * draw.random() < (height if 0 < at % 20 - 8 < length else 15):
            [path] = draw.choices(list(PATHS), [share for share, _ in PATHS.values()])
            yield at, path.format(draw.randrange(10**6))


async def send(address, seed):
    async def request(at, path):
        await asyncio.sleep(at)
        reader, writer = await asyncio.open_connection(*address)
        writer.write(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        await reader.read()
        writer.close()

    await asyncio.gather(*(request(*each) for each in traffic(seed)))


def measure(threads, log, seed):
    """The mean latency, in seconds."""
    addresses = multiprocessing.Queue()
    server = multiprocessing.Process(target=serve, args=(threads, log, addresses), daemon=True)
    server.start()
    asyncio.run(send(addresses.get(), seed))
    server.kill()
    server.join()
    times = [int(line.split()[-1]) for line in log.read_text(encoding="utf-8").splitlines()[1:]]
    return math.fsum(times) / len(times) / 1000


def main(folder, seed):
    log, file = folder / "before.log", folder / "scenario.yaml"
    logged = measure(THREADS, log, seed)
    subprocess.run([sys.executable, "-m", "iocpsim", "new", file, "--from-log", log], check=True)
    text = file.read_text(encoding="utf-8")
    for guess, fact in CORRECTIONS.items():
        text = re.sub(rf"{guess}(?= +# EDIT)", fact, text)
    file.write_text(text, encoding="utf-8")
    print(result := iocpsim.run(iocpsim.load(file)))
    simulated = result.summary.latency_mean_s[0]
    advice = result.advice.iloc[0]
    [(key, threads)] = advice["set"].items()
    assert key == "pool.threads", key
    predicted, real = advice["after"], measure(threads, folder / "after.log", seed)
    print("\n| Threads | Real mean | Simulated | Error | Allowed |\n|---|---|---|---|---|")
    rows = [(THREADS, logged, simulated, 0.2), (threads, real, predicted, 0.25)]
    for count, true, ours, allowed in rows:
        cells = f"{1000 * true:.1f} ms | {1000 * ours:.1f} ms | {ours / true - 1:+.1%}"
        print(f"| {count} | {cells} | {allowed:.0%} |")
    return any(abs(ours / true - 1) > allowed for _, true, ours, allowed in rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1))
