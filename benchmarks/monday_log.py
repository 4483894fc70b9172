"""Make the synthetic IIS log of the bundled scenario `monday`, or a day's log of any size.

Usage: python benchmarks/monday_log.py [FILE LINES]
The server is a queue with 12 threads, worked out here without iocpsim. No line is from a real site.
"""

import gzip
import heapq
import sys
from pathlib import Path

import numpy as np

HEADER = """\
#Software: Microsoft Internet Information Services 10.0
#Version: 1.0
#Date: 2027-01-04 00:00:00
#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip \
cs(User-Agent) cs(Referer) sc-status sc-substatus sc-win32-status time-taken
"""
#: Each path's share of the requests, and its median time in seconds.
PATHS = {"/api/orders/{}": (0.35, 0.3), "/api/search": (0.15, 0.7), "/site.css": (0.5, 0.002)}
BROWSER = "Mozilla/5.0+(Windows+NT+10.0;+Win64;+x64)+AppleWebKit/537.36+(KHTML,+like+Gecko)"


def line(ended, path, taken, client="192.0.2.7", browser="-"):
    """`ended` is in seconds since midnight."""
    minutes, seconds = divmod(int(ended), 60)
    return (
        f"2027-01-04 {minutes // 60:02}:{minutes % 60:02}:{seconds:02} 192.0.2.1 GET {path} - 443 "
        f"- {client} {browser} - 200 0 0 {round(1000 * taken)}\n"
    )


def monday(random, threads=12):
    """A quarter of an hour, with two rushes after 09:00."""
    seconds = np.arange(900)
    rates = 6 + 52 * (abs(seconds - 420) < 15) + 46 * (abs(seconds - 660) < 25)
    arrivals = np.repeat(seconds, random.poisson(rates))
    arrivals = 9 * 3600 - 300 + np.sort(arrivals + random.random(len(arrivals)))
    free, lines = [0.0] * threads, []
    for arrived in arrivals.tolist():
        path = str(random.choice(list(PATHS), p=[share for share, _ in PATHS.values()]))
        ended = max(arrived, heapq.heappop(free)) + PATHS[path][1] * random.lognormal(0, 0.4)
        heapq.heappush(free, ended)
        lines.append((ended, path.format(random.integers(1000, 9999)), ended - arrived))
    return [line(*each) for each in sorted(lines)]


def day(random, lines):
    for second, count in enumerate(random.multinomial(lines, np.full(86_400, 1 / 86_400))):
        for number in random.integers(1_000_000, size=count).tolist():
            path = list(PATHS)[number % 3].format(number)
            yield line(second, path, number % 499 / 1000, f"192.0.2.{number % 251}", BROWSER)


if __name__ == "__main__":
    random = np.random.default_rng(2027)
    if sys.argv[1:]:
        with Path(sys.argv[1]).open("w", encoding="utf-8", newline="\r\n") as file:
            file.write(HEADER)
            file.writelines(day(random, int(sys.argv[2])))
    else:
        target = Path(__file__).parents[1] / "scenarios" / "monday" / "u_ex270104.log.gz"
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(gzip.compress("".join([HEADER, *monday(random)]).encode(), mtime=0))
