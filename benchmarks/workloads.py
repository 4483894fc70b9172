"""The two workloads, in iocpsim and in its peers. Each function returns (requests, mean latency).

W1: 8 CPUs, Poisson arrivals at 32,000/s, exponential CPU 200 us.
W2: 8 CPUs, 16 threads, 24,000/s, exponential CPU 100 us, block 200 us, CPU 100 us.

Only iocpsim has the gate, a quantum, switch cost and percentiles.
"""

import json
import os
import random
import subprocess
from pathlib import Path
from statistics import fmean

import simpy
lazy import ciw

import iocpsim
lazy from iocpsim.kernel import Timer

RATES = {"W1": 32_000, "W2": 24_000}
HANDLERS = {
    "W1": "[cpu: {exponential: 200us}]",
    "W2": "[cpu: {exponential: 100us}, block: {exponential: 200us}, cpu: {exponential: 100us}]",
}


def in_iocpsim(workload, requests):
    scenario = iocpsim.from_text(
        f"machine: {{cpus: 8}}\nload: {{rate: {RATES[workload]}/s}}\n"
        f"handler: {HANDLERS[workload]}\n"
        f"run: {{warmup: 0, requests: {requests}, replications: 1}}"
    )
    summary = iocpsim.run(scenario, jobs=1, cache=False, advice=False).summary
    return requests, summary.latency_mean_s[0]


def in_simpy(workload, requests):
    """The baseline: a process for each request, and Resources, as SimPy's tutorial has it."""
    env, exponential = simpy.Environment(), random.Random(1).expovariate
    cpus, pool = simpy.Resource(env, 8), simpy.Resource(env, 16)
    latencies = []

    def computes():
        arrived = env.now
        with cpus.request() as turn:
            yield turn
            yield env.timeout(exponential(5_000))
        latencies.append(env.now - arrived)

    def blocks():
        arrived = env.now
        with pool.request() as worker:
            yield worker
            with cpus.request() as turn:
                yield turn
                yield env.timeout(exponential(10_000))
            yield env.timeout(exponential(5_000))
            with cpus.request() as turn:
                yield turn
                yield env.timeout(exponential(10_000))
        latencies.append(env.now - arrived)

    def arrivals(handler, rate):
        for _ in range(requests):
            yield env.timeout(exponential(rate))
            env.process(handler())

    env.process(arrivals(computes if workload == "W1" else blocks, RATES[workload]))
    env.run()
    return requests, fmean(latencies)


def in_bare_loop(workload, requests):
    """The limit: SimPy's heap with an event for each arrival, burst and wait, and no model."""
    env, events = simpy.Environment(), requests * (2 if workload == "W1" else 4)
    for offset in range(10):
        Timer(env, lambda timer: timer.arm(timer.due + 10_000)).start(offset)
    env.run(events * 1_000)
    return requests, None


def in_ciw(workload, requests):
    """Ciw has no pool held across nodes, so W2 is its three visits without the 16 threads."""
    exponential, rate = ciw.dists.Exponential, RATES[workload]
    if workload == "W1":
        network = ciw.create_network(
            arrival_distributions=[exponential(rate)],
            service_distributions=[exponential(5_000)],
            number_of_servers=[8],
        )
    else:
        network = ciw.create_network(
            arrival_distributions=[exponential(rate), None],
            service_distributions=[exponential(10_000), exponential(5_000)],
            number_of_servers=[8, float("inf")],
            routing=ciw.routing.ProcessBased(lambda *_: [2, 1]),
        )
    ciw.seed(1)
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_customers(requests, method="Finish")
    done = simulation.nodes[-1].all_individuals
    return len(done), fmean(
        i.data_records[-1].exit_date - i.data_records[0].arrival_date for i in done
    )


def cimba(*arguments):
    """The command that runs one of cimba_models.py, in the Python that CIMBA_PYTHON names."""
    script = Path(__file__).with_name("cimba_models.py")
    return [os.environ["CIMBA_PYTHON"], str(script), *map(str, arguments)]


def in_cimba(workload, requests):
    """With its own CPU time too, which leaves out starting and compiling."""
    return json.loads(
        subprocess.check_output(cimba("speed", f'"{workload}"', RATES[workload], requests))
    )
