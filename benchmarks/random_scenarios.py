"""Seeded random scenarios, of every kind of load, step and pool."""

import math
import random

import iocpsim
from iocpsim.scenario.model.demand import Demand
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
    "incident",
    "client phases",
)
POLICIES = ("fixed",) * 5 + ("growing", "growing", "dotnet", "dotnet", "framework", "per_request")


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
            step = {form: self.time(wait := cpu * self.between(0.3, 15))}
            if "async" in form and self.random() < 0.15:
                step["timer"] = True
            if form in ("block", "async") and self.random() < 0.3:
                resources.setdefault("db", self.randint(2, 24))
                step = {"hold": "db", "waiting": form, "steps": [step]}
            if form in ("block", "async") and self.random() < 0.15:
                waiting = self.choice(["async", "async", "block"])
                step = {"parallel": [[step]], "copies": self.randint(2, 4), "waiting": waiting}
            if form != "sleep" and self.random() < 0.1:
                step["timeout"] = f"{wait * self.between(2, 20) + 16_000 * ('timer' in step):.0f}us"
            if self.random() < 0.15:
                step = {"chance": f"{self.between(1, 60):.1f}%", "steps": [step]}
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
            return {"policy": policy, "create_cost": "50us", "max_threads": 500}
        if policy == "framework":
            return {"policy": policy, "io_threads": self.choice(["1x", "4x"])}
        return {"policy": policy} | ({"threads": threads} if policy == "fixed" else {})

    def load(self, demand):
        kind, capacity = self.choice(LOADS), demand.capacity
        rate = capacity * self.choice([self.uniform(0.15, 0.8)] * 4 + [self.uniform(0.9, 1.3)])
        think = demand.total * self.choice([0, 1, 5])
        clients = math.ceil(capacity * (demand.total + think) / 1e9 * self.between(0.3, 3))
        closed = {"clients": clients, "think": {"exponential": f"{think:.0f}ns"}}
        length = f"{self.between(1000, 2500) / rate:.3f}s"
        phases = [
            {"rate": f"{0.4 * rate:.1f}/s", "for": length},
            {self.choice(["rate", "ramp_to"]): f"{1.4 * rate:.1f}/s", "for": length},
            {"burst": self.randint(1, 300)},
            {"rate": f"{0.5 * rate:.1f}/s", "for": length},
        ]
        calm = {"rate": f"{0.7 * rate:.1f}/s", "for": length}
        slow = calm | {"params": {"first": f"{demand.total * self.between(1, 6):.0f}ns"}}
        crowds = [{"clients": clients, "for": length}, {"ramp_to": 2 * clients, "for": length}]
        load = {
            "incident": {"phases": [slow, calm | {"for": f"{2 * float(length[:-1]):.3f}s"}]},
            "client phases": {"phases": crowds, "think": closed["think"]},
            "rate": {"rate": f"{rate:.1f}/s", "spacing": self.choice(["poisson"] * 5 + ["even"])},
            "clients": closed,
            "saturated": "saturated",
            "timed": {"rate": f"{rate:.1f}/s", "for": length},
            "phases": {"phases": phases, "timeout": f"{20 * demand.total:.0f}ns"},
            "timed clients": closed | {"for": length},
        }[kind]
        if kind != "saturated" and self.random() < (0.7 if kind == "incident" else 0.15):
            timeout = f"{demand.span * self.between(2, 10):.0f}ns"
            load |= {"timeout": timeout, "retries": self.randint(0, 3), "backoff": timeout}
            load |= {"retry_budget": "10%"} if self.random() < 0.3 else {}
        return load

    def admission(self, demand):
        in_flight = math.ceil(demand.capacity * demand.total / 1e9 * self.between(0.7, 4))
        wait = f"{demand.total * self.between(0.5, 5):.0f}ns"
        return self.choice(
            [{"max_queue": self.randint(1, 100)}, {"max_in_flight": in_flight}, {"max_wait": wait}]
        )

    def connections(self, data, cpus):
        """Strands, or a port for each core. Returns the connections of an open load."""
        if self.random() < 0.1:
            data["resources"]["strand"] = {"slots": 1, "per": "connection"}
            steps = data["handler"]["usual"]["steps"]
            steps[:1] = [{"hold": "strand", "waiting": "async", "steps": steps[:1]}]
        elif self.random() < 0.15 and cpus > 1 and "max_threads" not in data["pool"]:
            threads = math.ceil(data["pool"].get("threads", cpus) / cpus)
            data["pool"] |= {"copies": "1x", "threads": threads}
        else:
            return {}
        return self.choice([{}, {"connections": math.ceil(cpus * self.between(1, 20))}])

    def interruptions(self, data, demand):
        """Each comes once in some dozens or hundreds of requests."""

        def every():
            return self.between(30, 600) * 1e6 / demand.capacity

        if self.random() < 0.12:
            gap = every()
            length = self.time(gap * self.between(0.01, 0.1))
            data["machine"]["pauses"] = {"every": self.time(gap), "for": length}
        if self.random() < 0.12:
            gap, form = every(), self.choice(["cpu", "cpu", "block"])
            steps = [{form: self.time(gap * self.between(0.02, 0.2))}]
            data["background"] = {"export": {"every": self.time(gap), "steps": steps}}

    def scenario(self):
        cpus, cpu, resources = self.choice([1, 2, 4, 4, 8, 8, 16]), self.between(200, 5000), {}
        handler = {"usual": {"weight": 1, "steps": self.steps(cpu, resources)}}
        if self.random() < 0.3:
            weight = self.between(0.005, 0.5)
            steps = self.steps(cpu * self.between(1, 8), resources)
            handler["heavy"] = {"weight": f"{weight:.4f}", "steps": steps}
        first, handler["usual"]["steps"][0]["cpu"] = handler["usual"]["steps"][0]["cpu"], "$first"
        data = {
            "params": {"first": first},
            "run": {"seed": self.randint(1, 10**6)},  # or all would err alike
            "machine": {
                "cpus": cpus,
                "cache_refill": self.choice(["0", "0", "0", "20us"]),
                "wake_boost": self.choice([0, 0, 0, 1]),
            },
            "pool": self.pool(cpus),
            "resources": resources,
            "handler": handler,
        }
        connections = self.connections(data, cpus)
        if self.random() < 0.12:
            data["machine"]["quota"] = {"cpus": round(cpus * self.uniform(0.2, 0.8), 1)}
        if data["pool"].get("policy") not in ("dotnet", "framework"):
            data["port"] = {
                "concurrency": self.choice([0] * 5 + ["unlimited", "2x", "0.5x"]),
                "wake_order": self.choice(["lifo"] * 4 + ["fifo"]),
                "batch": self.choice([1] * 7 + [8]),
                "lock_time": self.choice(
                    ["0"] * 7 + [f"{cpu / cpus * self.between(0.02, 0.6):.1f}us"]
                ),
            }
        if self.random() < 0.15:
            data["pools"] = {"io": {"threads": self.randint(1, cpus)}}
            data["pools"]["logic"] = data.pop("pool") | {"port": data.pop("port", {})}
            for kind in handler.values():
                kind["steps"] = [{"cpu": self.time(cpu / 10)}, {"post": "logic"}, *kind["steps"]]
        data["load"] = {"rate": "1/s", **connections}
        demand = Demand(iocpsim.from_text(write(data)).points[0].model)
        data["load"] = load = self.load(demand)
        if load != "saturated" and "think" not in load:
            load |= connections
        self.interruptions(data, demand)
        if self.random() < 0.15:
            data["admission"] = self.admission(demand)
        if self.random() < 0.15:
            data["machine"] |= {"working_set": "1MiB", "shared_cache": f"{self.randint(8, 64)}MiB"}
        if "lock" in resources and self.random() < 0.5:
            resources["lock"] = {"slots": 1, "fair": False, "spin": f"{cpu / 20:.0f}us"}
        return iocpsim.from_text(write(data))
