"""Running a load that has a start and an end: from cold, until its last request finishes."""

from collections import Counter, defaultdict

from iocpsim.measure.outcome import OK, Outcome
from iocpsim.scenario import Demand
from iocpsim.server import Meter, Server

from . import bottleneck

_SAMPLES = 200
_SAMPLES_PER_E_FOLD = 80


def run_timed(server: Server) -> Outcome:
    end = server.setup.load.end
    step = max(1, end // _SAMPLES, round(Demand(server.setup).total) // _SAMPLES)
    meter = Meter(server)
    series: defaultdict[str, list[float]] = defaultdict(list)
    waiting: Counter[str] = Counter()
    while True:
        now, busy_ns = server.machine.now, server.machine.usage().busy_ns
        totals = {
            "time_s": now / 1e9,
            "sent": server.clients.sent,
            "finished": meter.finished,
            "latency_s": meter.latency_ns / 1e9,
            "queue_s": server.stage.port.queue_ns / 1e9,
            "threads": server.stage.size,
        }
        for name, total in totals.items():
            series[name].append(total)
        if server.is_done():
            break
        if now < end:
            server.run(min(now + step, end))
        else:  # a backlog can take any time to clear, so the samples thin out
            server.run(now + max(step, now // _SAMPLES_PER_E_FOLD), server.is_done)
        meter.collect()
        elapsed = server.machine.now - now
        busy_ns = server.machine.usage().busy_ns - busy_ns
        cpu_busy = busy_ns / max(1, elapsed * server.machine.cpus)
        for reason, requests in bottleneck.waiting_now(server, cpu_busy).items():
            waiting[reason] += requests * elapsed
    reading = meter.read()
    return Outcome(
        OK,
        reading.columns,
        server.finished,
        bottleneck.of_timed_run(waiting, meter.latency_ns),
        thread_shares=reading.thread_shares,
        series=dict(series),
    )
