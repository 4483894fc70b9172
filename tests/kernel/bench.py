"""A machine with free switches, driven in milliseconds, on which the rules' cases are told."""

from iocpsim import invariants
from iocpsim.kernel import Machine, Port, Trace, compute, ms, wait


def p(name, *steps):
    """A packet whose handler computes, blocks, computes and so on, for these milliseconds."""
    return name, steps


class Bench:
    def __init__(self, cpus, limit=0, parked="", wake_order="lifo", **machine):
        self.machine = Machine(cpus, **{"context_switch": 0} | machine)
        self.trace = Trace(self.machine)
        self.port = Port(self.machine, limit, wake_order)
        self.started, self.ended = {}, {}  # by packet: (thread, ms)
        self.threads = {name: self.spawn(self.worker(name), name, parked=True) for name in parked}

    def spawn(self, *args, **options):
        return self.machine.spawn(*args, **options)

    @property
    def now(self):
        return self.machine.now / ms

    def worker(self, name):
        while True:
            yield from self.handle(name, (yield self.port.get()))

    def handle(self, thread, packet):
        name, steps = packet
        self.started[name] = thread, self.now
        for index, time in enumerate(steps):
            yield (wait if index % 2 else compute)(time * ms)
        self.ended[name] = thread, self.now

    def post(self, *packets):
        for packet in packets:
            self.port.post(packet)

    def at(self, time, action):
        self.machine.env.timeout(round(time * ms)).callbacks.append(lambda _: action())

    def run(self, until=None):
        self.machine.run(until and until * ms)
        invariants.check(self.trace)

    def history(self, *kinds):
        """(ms, thread name) of each record of these kinds."""
        names = {r.thread: r.detail for r in self.trace.records if r.kind == "spawn"}
        return [(r.time / ms, names[r.thread]) for r in self.trace.records if r.kind in kinds]

    def active(self):
        """The value that `active` settles at, by time."""
        return {r.time / ms: r.detail for r in self.trace.records if r.kind == "count"}


def computing(time):
    yield compute(time * ms)
