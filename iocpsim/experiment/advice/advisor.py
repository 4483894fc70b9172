"""Trying each change, putting a number on the best, and making sure of those that help."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from iocpsim.experiment.conclusions.point import figures_of, interval_of
from iocpsim.experiment.conclusions.risks import waits_for_itself
from iocpsim.experiment.dangers import danger
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.findings.of_advice import Action, Actions, Advice, Change, TimeSlice
from iocpsim.experiment.findings.parts import DEADLOCK, Case, Finding
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.judge import PAIRED, Judge
from iocpsim.experiment.search.search import Axis, Search
from iocpsim.kernel import SERVER_QUANTUM
from iocpsim.measure import metrics
from iocpsim.measure.outcome import CUT_SHORT, DEADLOCKED, OK
from iocpsim.scenario import UNLIMITED, Point, trial
from iocpsim.scenario.model.hold_order import deadlocking_cycle

from .aim import Aim, Health, health
from .bench import Bench
from .headroom import headroom
from .levers import SETTING, Levers, price
from .time_spent import time_spent

# How much of the budget may have gone by the end of each stage.
_SINGLES, _PAIRS, _NUMBER = 0.5, 0.6, 0.9
_CHEAP = 0.01  # of the budget, for which a change gets a third replication unasked
_MOST_SHOWN = 4
_PAIRED = 4  # of the best single changes
_DOUBLINGS = 3
_STEP = 1.12  # the ratio between two numbers that are worth telling apart
#: The settings for which a search finds the number.
_COUNTS: tuple[str, ...] = ("threads", "max_threads", "io_threads", "concurrency", "slots")
_COUNTS += ("max_queue", "max_in_flight")


def advise(
    today: PointResult, case: Case, pins: Mapping[str, object], runner: Runner
) -> Iterator[Finding]:
    """`pins` are the changes that pick this point out of its scenario."""
    aim = Aim(today)
    if not (aim.is_troubled or today[aim.metric].known):
        return
    if today.hides(aim.metric) or today.hides(metrics.P99):
        return  # shorter trials would know still less
    if aim.is_only_at_risk and deadlocking_cycle(today.model):
        return  # no lever changes the order of holds
    advice = Advice(aim.metric, _before(aim), frozendict(), is_sound=True)
    caveats: list[TimeSlice] = []
    if aim.is_troubled or not aim.targets:
        advisor = _Advisor(aim, runner)
        advice = advisor.advice(pins)
        caveats += advisor.time_slice(advice)
    if advice.is_sound:
        advice = replace(advice, headroom=headroom(today, runner))
    explains = not (advice.is_sound or today.model.load.saturated)
    explains = explains or aim.metric.base in metrics.PERCENTILES
    explains = explains and today.status != DEADLOCKED and not aim.is_only_at_risk
    if explains and (spent := time_spent(today, aim.metric)):
        yield spent
    yield replace(advice, case=case, danger=danger(today))
    yield from caveats


def _before(aim: Aim) -> float | None:
    figure = aim.today.figure(aim.metric)
    return figure.mean if figure.known and aim.today.status == OK else None


class _Advisor:
    def __init__(self, aim: Aim, runner: Runner) -> None:
        self._aim, self._levers, self._runner = aim, Levers(aim.today), runner
        self._singles = self._levers.singles()
        self._bench = Bench[Actions](
            aim.today, aim.metric, self._levers.assignments, (), len(self._singles), runner
        )
        self._trials = self._bench.trials
        self._results: dict[tuple[Actions, int], PointResult] = {}
        model = aim.today.model
        stuck = danger(aim.today) == DEADLOCK
        self._must_not_wait_for_itself = stuck and waits_for_itself(model)

    def advice(self, pins: Mapping[str, object]) -> Advice:
        aim, bench = self._aim, self._bench
        singles: list[Actions] = [(a,) for a in self._singles if bench.is_valid((a,))]
        bench.sample(singles, _SINGLES)
        pairs = self._pairs(singles)
        helping = self._ranked([each for each in singles + pairs if self._effect(each) == 1])
        settings = [each for each in helping if price(each) == SETTING][:1]
        numbered = {each: self._numbered(each) for each in settings}
        shown = [numbered.get(each, each) for each in helping]
        shown = list(dict.fromkeys([*shown[: _MOST_SHOWN - 1], *numbered.values(), *shown]))
        shown = shown[:_MOST_SHOWN]
        self._make_sure(shown)
        sure = self._ranked(list(filter(self._is_sure, shown)))
        enough = [each for each in sure if self._suffices(each)]
        by_setting = any(price(each) == SETTING for each in enough)
        effects = {each: self._effect(each) for each in singles if each not in numbered}
        worse = [
            each
            for each, effect in effects.items()
            if effect == -1 and aim.surely_harms(self._result(each), self._paired_with(each))
        ]
        return Advice(
            aim.metric,
            _before(aim),
            figures_of(aim.today, self._columns),
            is_sound=not (aim.is_troubled or by_setting),
            settings_suffice=by_setting,
            columns=tuple(self._columns),
            changes=tuple(self._change(each, pins) for each in sure),
            no_help=tuple(
                each for each, effect in effects.items() if effect in (0, -1) and each not in worse
            ),
            worse=tuple(worse),
            unsettled=(
                *(each for each in shown if each not in sure and self._effect(each) == 1),
                *(each for each, effect in effects.items() if effect is None),
            ),
        )

    def time_slice(self, advice: Advice) -> Iterator[TimeSlice]:
        """Threads that share a CPU take turns, and Windows Server makes those turns long."""
        aim, quantum = self._aim, self._aim.today.model.machine.quantum
        actions = advice.changes[0].actions if advice.changes else ()
        if quantum >= SERVER_QUANTUM or not any(a.what == "concurrency" for a in actions):
            return
        count = len(self._trials.outcomes[actions])
        models = [
            trial(self._trials.model_at(x), {"machine.quantum": "server"}) for x in ((), actions)
        ]
        before, after = (
            PointResult(Point(m, (), {}), self._runner.run([(m, n) for n in range(count)]))
            for m in models
        )
        ratios = [
            aim.cost(after) / aim.cost(before),
            1 - aim.gain(self._result(actions), self._before),
        ]
        if aim.metric.unit == "s" and 0 < 1.25 * ratios[1] < ratios[0] < 1e9:
            yield TimeSlice(aim.metric, quantum / 1e9, aim.cost(before), aim.cost(after))

    @property
    def _before(self) -> PointResult:
        """Today's server in trials of the same length, unless those misjudge it."""
        short, aim = self._result(()), self._aim
        agrees = short.status == aim.today.status and short[aim.metric].known
        return short if agrees else aim.today

    @property
    def _columns(self) -> list[metrics.Metric]:
        tail = [metrics.P99] if self._aim.today.model.load.log else []  # a mean hides the rushes
        return list(dict.fromkeys((self._aim.metric, self._aim.felt, metrics.MEAN, *tail)))

    def _result(self, actions: Actions) -> PointResult:
        self._trials.sample([actions])
        key = actions, len(self._trials.outcomes[actions])
        if key not in self._results:
            self._results[key] = self._trials.result(actions)
        return self._results[key]

    def _effect(self, actions: Actions) -> int | None:
        if actions not in self._trials.outcomes or self._result(actions).status == CUT_SHORT:
            return None
        if self._result(actions).hides(self._aim.metric):
            return None
        return self._aim.effect(self._result(actions), self._paired_with(actions))

    def _paired_with(self, actions: Actions) -> PointResult:
        """As many of today's replications as that change has had."""
        before, count = self._before, len(self._trials.outcomes[actions])
        if before is self._aim.today or count >= len(before.outcomes):
            return before
        shorter = PointResult(before.point, before.outcomes[:count])
        return self._results.setdefault(((), count), shorter)

    def _suffices(self, actions: Actions) -> bool:
        enough = self._aim.suffices(self._result(actions), self._paired_with(actions))
        return enough and (self._aim.is_troubled or price(actions) == SETTING)

    def _can_deadlock(self, actions: Actions) -> bool:
        return self._must_not_wait_for_itself and waits_for_itself(self._trials.model_at(actions))

    def _ranked(self, changes: list[Actions]) -> list[Actions]:
        """The cheapest kind of change that is enough comes first; then whichever does most."""

        def rank(actions: Actions) -> tuple[object, ...]:
            point, enough = self._result(actions), self._suffices(actions)
            cost = self._aim.cost(point), self._aim.cost(point, self._aim.felt)
            return (
                not enough,
                self._can_deadlock(actions),
                enough and price(actions),
                health(point),
                cost,
            )

        return sorted(changes, key=rank)

    def _pairs(self, singles: list[Actions]) -> list[Actions]:
        """Those that do what neither of their parts does alone."""
        aim, tried = self._aim, [each for each in singles if self._effect(each) is not None]
        enough = [each for each in tried if self._effect(each) == 1 and self._suffices(each)]
        pairs = self._levers.supply_pairs([action for (action,) in tried])
        if aim.targets and any(price(each) == SETTING for each in enough):
            pairs = []
        if not enough and aim.is_troubled:
            best = sorted((each for each in tried if self._effect(each) != -1), key=self._promise)
            more = combinations((action for (action,) in best[:_PAIRED]), 2)
            pairs += [pair for pair in more if not self._levers.clash(*pair)]
        pairs = [p for p in {frozenset(p): p for p in pairs}.values() if self._bench.is_valid(p)]
        self._bench.sample(pairs, _PAIRS)

        def adds(pair: Actions, part: Action) -> bool:
            if self._suffices(pair) and not self._suffices((part,)):
                return True
            return aim.gain(self._result(pair), self._result((part,))) > 0.1

        return [p for p in pairs if self._effect(p) == 1 and all(adds(p, part) for part in p)]

    def _promise(self, actions: Actions) -> tuple[float, float]:
        point = self._result(actions)
        return self._aim.cost(point), -point[metrics.THROUGHPUT].mean

    def _numbered(self, actions: Actions) -> Actions:
        """Go further while that helps, then back to the least change that does about as well."""
        counts = [n for n, action in enumerate(actions) if action.what in _COUNTS]
        amounts = counts + [n for n, action in enumerate(actions) if action.what == "timeout"]
        for _ in range(_DOUBLINGS if amounts else 0):
            further = tuple(_further(a) if n in amounts else a for n, a in enumerate(actions))
            idle = self._result(actions)[metrics.THREADS_USED].mean < (actions[0].after or 0)
            if idle and [action.what for action in actions] == ["threads"]:
                break  # some of them took no work, so more would change nothing
            if self._bench.has_spent(_NUMBER) or not self._bench.is_valid(further):
                break
            point, before = self._result(further), self._paired_with(further)
            if self._effect(further) != 1 or self._aim.is_near(
                self._result(actions), point, before
            ):
                break
            actions = further
        best = self._result(actions)
        for index in counts:
            actions = self._least(actions, index, best)
        return actions

    def _least(self, actions: Actions, index: int, best: PointResult) -> Actions:
        def at(value: float) -> Actions:
            changed = replace(actions[index], after=round(value))
            return (*actions[:index], changed, *actions[index + 1 :])

        def is_near(value: float) -> bool:
            point = self._result(at(value))
            return self._aim.is_near(point, best, self._paired_with(at(value)))

        before, after = actions[index].before or 0, actions[index].after or 0
        machine = self._aim.today.model.machine
        if before == UNLIMITED or after in (machine.cpus, machine.processors):
            return actions  # the CPU count is a value that needs no refining
        used = best[metrics.THREADS_USED].mean * _STEP
        if actions[index].what == "threads" and before < used < after and is_near(used):
            after = used  # the rest took no work
        search = Search(Judge(self._trials, [], PAIRED), Axis(-1, resolution=_STEP), at)
        _, value = search.bisect(before, after, is_near, lambda: self._bench.has_spent(_NUMBER))
        # One step of margin, since a few short trials can miss what a rare backlog does.
        roomier = at(min(value * _STEP, after) if after > before else max(value / _STEP, after))
        return roomier if is_near(roomier[index].after or 0) else at(value)

    def _make_sure(self, shown: list[Actions]) -> None:
        """The first two get two replications at least, whatever that costs."""
        bench = self._bench
        bench.sample([x for x in ((), *shown) if bench.cost_of(x) < _CHEAP], 1, 3)
        self._trials.sample([(), *shown[:2]], 2)
        bench.sample(shown, 1, 2)
        for count, up_to in ((4, 1), (8, 1), (16, 0.25), (32, 0.25)):
            unsure = [each for each in shown if self._effect(each) == 1 and not self._is_sure(each)]
            first = [x for x in self._ranked(shown)[:1] if count == 4 or self._is_undecided(x)]
            bench.sample([*first, *unsure, *([()] if unsure else [])], up_to, count)
        for count in (4, 8):
            bench.sample(list(filter(self._is_undecided, shown)), 0.25, count)

    def _is_sure(self, actions: Actions) -> bool:
        return self._aim.surely_helps(self._result(actions), self._paired_with(actions))

    def _is_undecided(self, actions: Actions) -> bool:
        return (
            bool(self._aim.targets) and self._suffices(actions) and not self._meets_goals(actions)
        )

    def _meets_goals(self, actions: Actions) -> bool:
        return self._aim.meets_goals(self._result(actions), self._paired_with(actions))

    def _change(self, actions: Actions, pins: Mapping[str, object]) -> Change:
        point = self._result(actions)
        after = interval_of(self._aim.promise(point, self._paired_with(actions)))
        assert after
        return Change(
            actions,
            frozendict({**pins, **self._levers.assignments(actions)}),
            after,
            self._meets_goals(actions) if self._aim.targets else None,
            figures_of(point, self._columns),
            self._can_deadlock(actions),
            health(point) < self._aim.health == Health.AT_RISK,
            self._suffices(actions),
        )


def _further(action: Action) -> Action:
    before, after = action.before or 0, action.after or 0
    return replace(action, after=2 * after if after > before else max(1, after // 2))
