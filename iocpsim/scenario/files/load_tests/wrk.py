"""What wrk and wrk2 print."""

from .report import NUMBER, LoadTest, distribution, find, mean_latency, require_one_run, total

MARK = "Thread Stats"
_CALIBRATION_SECONDS = 10


def read(text: str) -> LoadTest:
    require_one_run(MARK, text)
    threads, connections = map(int, find(r"(\d+) threads and (\d+) conn", text, "its connections"))
    requests = int(find(r"^\s*(\d+) requests in", text, "its number of requests")[0])
    rate = float(find(rf"^Requests/sec:\s+{NUMBER}", text, "Requests/sec")[0])
    broken, mean = total(r"(?:read|write) (\d+)", text), mean_latency(text)
    errors = total(r"Non-2xx or 3xx responses: (\d+)", text) + broken
    test = LoadTest(requests + broken, errors, rate, mean, distribution(text))
    if "Thread calibration" in text:  # at which wrk2 discards the latencies that it has
        rest = requests / rate - _CALIBRATION_SECONDS
        return test._replace(paced=True, window=(_CALIBRATION_SECONDS, rest) if rest > 0 else None)
    if "HdrHistogram" in text:
        return test._replace(paced=True)
    if (late := total(r"timeout (\d+)", text)) > requests / 100:
        raise ValueError(
            f"leaves {late:,} timeouts out of its latencies; test with a longer --timeout"
        )
    clients = max(0, connections // threads * threads - total(r"connect (\d+)", text))
    # The samples that wrk adds can only raise its mean, and by Little's law the true one is at
    # most the time between a connection's requests.
    true_mean = min(mean, clients / rate) if clients and rate else mean
    return test._replace(mean=true_mean, clients=clients, corrected=True)
