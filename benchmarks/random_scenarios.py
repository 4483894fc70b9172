"""Seeded random scenarios, of every kind of load, step and pool."""

import math
import random

import iocpsim
from iocpsim.scenario import Demand
from iocpsim.scenario.read.document import write

LOADS = (
    "rate",
    "rate",
    "rate",
    "clients",
    "clients",
    "saturated",
    "timed",
    "phases",
    "timed clients",
)
POLICIES = ("fixed",) * 5 + ("growing", "growing", "dotnet", "dotnet", "per_request")


def scenario(seed):
    draw = Draw(seed)
    while True:
        try:
            return draw.scenario()
        except iocpsim.InputError:  # such as a saturated load that awaits a slot
            continue


class Draw(random.Random):
    def between(self, low, high):
        """Evenly on a log scale."""
        return low * (high / low) ** self.random()

    def time(self, mean):
        def us(time):
            return f"{time:.1f}us"

        return self.choice(
            [
                us(mean),
                {"exponential": us(mean)},
                {"exponential": us(mean)},
                {"uniform": [us(0.2 * mean), us(1.8 * mean)]},
                {"lognormal": {"p50": us(0.8 * mean), "p99": us(mean * self.between(2, 8))}},
                {"samples": [us(0.5 * mean)] * 4 + [us(3 * mean)]},
            ]
        )

    def steps(self, cpu, resources):
        steps = [{"cpu": self.time(cpu)}]
        for _ in range(self.choice([0, 1, 1, 1, 2])):
            form = self.choice(["block"] * 4 + ["async"] * 3 + ["sleep", "sync_over_async"])
            step = {form: self.time(cpu * self.between(0.3, 15))}
            if form in ("block", "async") and self.random() < 0.3:
                resources.setdefault("db", self.randint(2, 24))
                step = {"hold": "db", "waiting": form, "steps": [step]}
            steps.append(step)
        if self.random() < 0.15:
            resources["lock"] = 1
            steps.append(
                {"hold": "lock", "steps": [{"cpu": self.time(cpu * self.between(0.02, 0.3))}]}
            )
        return steps + [{"cpu": self.time(cpu / 2)}] * (self.random() < 0.4)

    def pool(self, cpus):
        policy = self.choice(POLICIES)
        threads = math.ceil(cpus * self.between(0.7, 10))
        if policy == "growing":
            delay = self.choice(["0", "20ms", "500ms"])
            most = threads * self.choice([2, 50])
            return {
                "threads": threads,
                "max_threads": most,
                "grow_delay": delay,
                "idle_timeout": "5s",
            }
        if policy == "per_request":
            return {"policy": policy, "create_cost": "50us"}
        return {"policy": policy} | ({"threads": threads} if policy == "fixed" else {})

    def load(self, demand):
        kind, capacity = self.choice(LOADS), demand.capacity
        rate = capacity * self.choice([self.uniform(0.15, 0.8)] * 4 + [self.uniform(0.9, 1.3)])
        think = demand.total * self.choice([0, 1, 5])
        clients = math.ceil(capacity * (demand.total + think) / 1e9 * self.between(0.3, 3))
        closed = {"clients": clients, "think": {"exponential": f"{think:.0f}ns"}}
        length = f"{self.between(3000, 10_000) / rate:.3f}s"
        phases = [
            {"rate": f"{0.4 * rate:.1f}/s", "for": length},
            {self.choice(["rate", "ramp_to"]): f"{1.4 * rate:.1f}/s", "for": length},
            {"burst": self.randint(1, 300)},
            {"rate": f"{0.5 * rate:.1f}/s", "for": length},
        ]
        return {
            "rate": {"rate": f"{rate:.1f}/s"},
            "clients": closed,
            "saturated": "saturated",
            "timed": {"rate": f"{rate:.1f}/s", "for": length},
            "phases": {"phases": phases, "timeout": f"{20 * demand.total:.0f}ns"},
            "timed clients": closed | {"for": length},
        }[kind]

    def scenario(self):
        cpus, cpu, resources = self.choice([1, 2, 4, 4, 8, 8, 16]), self.between(200, 5000), {}
        handler = {"usual": {"weight": 1, "steps": self.steps(cpu, resources)}}
        if self.random() < 0.3:
            weight = self.between(0.005, 0.5)
            steps = self.steps(cpu * self.between(1, 8), resources)
            handler["heavy"] = {"weight": f"{weight:.4f}", "steps": steps}
        data = {
            "machine": {
                "cpus": cpus,
                "cache_refill": self.choice(["0", "0", "0", "20us"]),
                "wake_boost": self.choice([0, 0, 0, 1]),
            },
            "pool": self.pool(cpus),
            "resources": resources,
            "load": {"clients": 1},
            "handler": handler,
        }
        if data["pool"].get("policy") != "dotnet":
            data["port"] = {
                "concurrency": self.choice([0] * 5 + ["unlimited", "2x", "0.5x"]),
                "wake_order": self.choice(["lifo"] * 4 + ["fifo"]),
                "batch": self.choice([1] * 7 + [8]),
            }
        data["load"] = self.load(Demand(iocpsim.from_text(write(data)).points[0].setup))
        return iocpsim.from_text(write(data))
