"""Closed forms for the classic queues."""

import math


def erlang_c(servers: int, erlangs: float) -> float:
    """The share of arrivals at an M/M/c queue that must wait."""
    if not 0 <= erlangs < servers:
        raise ValueError(f"{erlangs} erlangs overload {servers} servers")
    blocked = 1.0
    for count in range(1, servers + 1):  # Erlang B, by the recursion that cannot overflow
        blocked = erlangs * blocked / (count + erlangs * blocked)
    return blocked / (1 - erlangs / servers * (1 - blocked))


def mmc_mean(servers: int, rate: float, service: float) -> float:
    """Mean latency, waiting and service together, of an M/M/c queue."""
    return service + erlang_c(servers, rate * service) / (servers / service - rate)


def mmc_percentile(servers: int, rate: float, service: float, percent: float) -> float:
    """A percentile of the latency of a first-come, first-served M/M/c queue."""
    waits = erlang_c(servers, rate * service)
    drain = servers - rate * service  # a wait is exponential at this rate, per service time

    def beyond(time: float) -> float:
        slow, gap = min(drain, 1), abs(drain - 1)
        both = -math.expm1(-gap * time) / gap if gap else time
        return (1 - waits) * math.exp(-time) + waits * math.exp(-slow * time) * (1 + slow * both)

    low, high = 0.0, 100 / min(drain, 1)
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if beyond(middle) > 1 - percent / 100 else (low, middle)
    return low * service


def mg1_mean(rate: float, service: float, variance: float) -> float:
    """Mean latency of an M/G/1 queue, by the Pollaczek-Khinchine formula."""
    if rate * service >= 1:
        raise ValueError(f"{rate * service} erlangs overload one server")
    return service + rate * (variance + service**2) / (2 * (1 - rate * service))


def finite_source_use(cpus: int, threads: int, wait_ratio: float) -> float:
    """CPU use of a saturated pool (M/M/c//N): each thread computes, then waits, and repeats.

    The burst is exponential. The wait is `wait_ratio` times as long, with any distribution.
    """
    if not wait_ratio:
        return min(1.0, threads / cpus)
    logs = [0.0]  # of the chance that n threads want a CPU, up to a constant
    for n in range(1, threads + 1):
        logs.append(logs[-1] + math.log((threads - n + 1) / (wait_ratio * min(n, cpus))))
    peak = max(logs)
    weights = [math.exp(log - peak) for log in logs]
    return sum(min(n, cpus) * weight for n, weight in enumerate(weights)) / (cpus * sum(weights))


def mmck_rejection(servers: int, room: int, erlangs: float) -> float:
    """The share of arrivals that find an M/M/c/K queue full. `room` counts those in service."""
    full = 1.0
    for count in range(1, room + 1):  # as for Erlang B
        full = erlangs * full / (min(count, servers) + erlangs * full)
    return full
