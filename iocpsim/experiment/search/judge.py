"""Which criteria a setting misses, with no more replications than it takes to tell."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from iocpsim.experiment.targets import FEW_FAILURES
from iocpsim.measure.estimate import Estimate

from .criteria import KEEPS_UP, Criterion
from .trials import REPLICATIONS, Trials

_REQUESTS_AT_A_VALUE = 800_000


class Proof(NamedTuple):
    """How well a criterion must be shown to be met."""

    early: int  # intervals by which it must lead, to pass before the last replications
    at_last: int  # and then
    replications: tuple[int, ...] = REPLICATIONS
    thorough: bool = False  # passes only after all of them, since a few can all miss a stall
    frugal: bool = False  # has fewer of them, if each is long

    def decides(self, lead: Estimate, progress: float) -> bool | None:
        doubt = lead.mean - lead.low
        if progress == 1:
            return doubt != math.inf and lead.mean >= (self.at_last and doubt)
        if lead.mean >= self.early * doubt:
            return True
        # Too small a lead to clear the interval, even once the last replications narrow it.
        hopeless = self.at_last and lead.mean < doubt * progress
        return False if hopeless or lead.high < 0 else None


#: Too close to call counts as missed. A few replications tend to miss the rare long backlogs.
SURE = Proof(3, 1)
#: For a throughput beside the best, whose paired differences are small and even.
PAIRED = Proof(1, 0, frugal=True)
#: For a key that can come as near to the goal as the interval allows.
FINE = Proof(2, 1, (*REPLICATIONS, 48), frugal=True)


class Judge[Setting: Hashable]:
    def __init__(
        self, trials: Trials[Setting], criteria: Sequence[Criterion], proof: Proof
    ) -> None:
        self.trials, self.criteria, self.proof = trials, criteria, proof
        self.missed: dict[Setting, set[Criterion]] = {}  # at each setting judged

    def asking(self, proof: Proof) -> Judge[Setting]:
        return Judge(self.trials, self.criteria, proof)

    def passes(self, setting: Setting) -> bool:
        if setting not in self.missed:
            missed = self.ruled_out(setting) or self._simulated(setting, self._stages(setting))
            if self.proof.thorough and not missed:
                missed = self._simulated(setting, self.proof.replications[-1:])
            self.missed[setting] = missed
        return not self.missed[setting]

    def ruled_out(self, setting: Setting) -> set[Criterion]:
        model = self.trials.model_at(setting)
        return {each for each in (KEEPS_UP, *self.criteria) if each.rules_out(model)}

    def _stages(self, setting: Setting) -> list[int]:
        first, *later = self.proof.replications
        each = max(outcome.simulated for outcome in self.trials.result(setting, first).outcomes)
        most = _REQUESTS_AT_A_VALUE if self.proof.frugal else math.inf
        return [first, *(n for n in later if n * each < most)]

    def _simulated(self, setting: Setting, stages: Sequence[int]) -> set[Criterion]:
        for replications in stages:
            point = self.trials.result(setting, replications)
            if self.trials.failure(setting):
                return {KEEPS_UP, *(each for each in self.criteria if each.lost_to_overload)}
            leads = {each: each.lead(point) for each in self.criteria}
            progress = replications / stages[-1]
            rulings = {each: self.proof.decides(lead, progress) for each, lead in leads.items()}
            if all(rulings.values()):
                return set()
            if False in rulings.values():
                break
        if point.failed > FEW_FAILURES:  # a limit can be too low for that, and too high for latency
            return {KEEPS_UP}
        return {each for each, lead in leads.items() if rulings[each] is False or lead.mean < 0}
