"""The benchmarks' models in Cimba, which compiles them to run on a C engine."""

import json
import sys
import time
from itertools import product

import cimba as cb
import numpy as np
from cimba import inputs


def exponential(mean):
    return inputs.dist.exponential(mean=mean)


class Open(cb.Model):
    gap: cb.Input[float] = exponential(1)
    queue: cb.Store[float]
    latencies: cb.Dataset
    requests: cb.Output[float]
    latency: cb.Output[float]

    @cb.process
    def arrivals(self):
        while True:
            cb.hold(self.gap.next())
            self.queue.put(cb.now())

    @cb.on_end
    def measure(self):
        self.requests = self.latencies.sample_count()
        self.latency = self.latencies.sample_mean()


class W1(Open):
    burst: cb.Input[float] = exponential(200e-6)

    @cb.process(copies=8)
    def worker(self):
        while True:
            arrived = self.queue.get()
            cb.hold(self.burst.next())
            self.latencies.record(cb.now() - arrived)


class W2(Open):
    burst: cb.Input[float] = exponential(100e-6)
    wait: cb.Input[float] = exponential(200e-6)
    cpus: cb.Resource = cb.Resource(capacity=8)

    @cb.process(copies=16)
    def worker(self):
        while True:
            arrived = self.queue.get()
            self.cpus.acquire()
            cb.hold(self.burst.next())
            self.cpus.release()
            cb.hold(self.wait.next())
            self.cpus.acquire()
            cb.hold(self.burst.next())
            self.cpus.release()
            self.latencies.record(cb.now() - arrived)


def open_queue(workload, rate, requests):
    model = {"W1": W1, "W2": W2}[workload]()
    model.gap = exponential(1 / rate)
    results = cb.Experiment(model, window=cb.Window(duration=requests / rate)).run(workers=1)[model]
    return int(np.sum(results.requests.values)), float(np.mean(results.latency.values))


class Saturated(cb.Model):
    """A burst and then a wait. With the burst first, the gate is just a limit on the CPUs."""

    threads: cb.Param[int] = 1
    concurrency: cb.Param[int] = 8
    burst: cb.Input[float] = exponential(1)
    wait: cb.Input[float] = exponential(1)
    cpus: cb.Resource = cb.Resource(capacity=8)
    started: int = 0
    done: int = 0
    requests: cb.Output[float]

    @cb.process(copies=128)
    def worker(self):
        self.started += 1
        if self.started == 1:
            self.cpus.set_capacity(self.concurrency)
        if self.started <= self.threads:
            while True:
                self.cpus.acquire()
                cb.hold(self.burst.next())
                self.cpus.release()
                cb.hold(self.wait.next())
                self.done += 1

    @cb.on_end
    def measure(self):
        self.requests = self.done


def saturated(threads, concurrency, wait_ratio, requests, replications, workers=None):
    """The requests finished in each replication, when each runs for about `requests`."""
    model = Saturated()
    model.threads, model.concurrency, model.wait = threads, concurrency, exponential(wait_ratio)
    window = cb.Window(duration=requests / min(concurrency, threads / (1 + wait_ratio)))
    results = cb.Experiment(model, replications=replications, window=window).run(workers=workers)
    return np.ravel(results[model].requests.values)


def speed(workload, rate, requests):
    """Print the requests finished, their mean latency and the CPU time."""
    open_queue(workload, rate, 100)  # compiles the model
    started = time.process_time()
    finished, latency = open_queue(workload, rate, requests)
    print([int(finished), float(latency), time.process_time() - started])


def pilot(points, precision):
    """Print the requests that each point needs, for a plain mean with that 95% half-width."""
    runs = (saturated(threads, 8, ratio, 5000, 100) for threads, ratio in points)
    print([round(5000 * (1.96 * run.std(ddof=1) / run.mean() / precision) ** 2) for run in runs])


def sweep(points, requests):
    """One run of each point, of just the length that it needs, with no warm-up."""
    for (threads, ratio), needed in zip(points, requests, strict=True):
        saturated(threads, 8, ratio, needed, 1, workers=1)


def grid(wait_ratio, requests, replications):
    """Print the requests in 64 pool sizes by 8 concurrency values, and the seconds they took."""
    saturated(1, 1, 1, 100, 1)  # compiles the model
    points, started = product(range(1, 65), range(1, 9)), time.perf_counter()
    total = sum(
        int(saturated(*point, wait_ratio, requests, replications).sum()) for point in points
    )
    print(total, time.perf_counter() - started)


if __name__ == "__main__":
    commands = {"grid": grid, "pilot": pilot, "speed": speed, "sweep": sweep}
    commands[sys.argv[1]](*map(json.loads, sys.argv[2:]))
