"""What size.json and fit.json hold."""

import math
from typing import Any

from iocpsim.experiment.findings.identifying import confounded, unsettled
from iocpsim.experiment.fitting import Solution
from iocpsim.experiment.measured import Check
from iocpsim.experiment.search.reach import Reach
from iocpsim.experiment.search.sizing import Answer, Setting
from iocpsim.measure.estimate import Estimate
from iocpsim.present.words.measured import worst
from iocpsim.scenario import UNLIMITED


def of_fit(solution: Solution, checks: list[Check]) -> dict[str, Any]:
    keys, values = [knob.key for knob in solution.knobs], solution.values
    factors = [math.exp(min(doubt, 20)) for doubt in solution.doubts]

    def errors(fitted: bool) -> dict[str, float]:
        furthest = worst([check for check in checks if check.measurement.fitted == fitted])
        return {str(name): check.error(name) for name, check in furthest.items()}

    return {
        "values": dict(zip(keys, values, strict=True)),
        "intervals": {k: [x / f, x * f] for k, x, f in zip(keys, values, factors, strict=True)},
        "fits": solution.fits,
        "unsettled": [keys[index] for index in unsettled(solution)],
        "confounded": [[keys[a], keys[b]] for a, b in confounded(solution)],
        "worst_errors": errors(True),
        "worst_errors_left_out": errors(False),
    }


def of_answer(answer: Answer | Reach, verdict: list[str]) -> dict[str, Any]:
    return {
        "key": answer.key,
        "value": answer.value,
        "requests_simulated": answer.trials.requests_simulated,
        "point": answer.label,
        "verdict": verdict,
        **(_of_pool(answer) if isinstance(answer, Answer) else _of_key(answer)),
    }


def _of_pool(answer: Answer) -> dict[str, Any]:
    def named(setting: Setting | None) -> dict[str, Any]:
        threads, limit = setting or (None, None)
        return {"threads": threads, "concurrency": "unlimited" if limit == UNLIMITED else limit}

    search = answer
    return named(answer.setting) | {
        **({"pool": search.pool.name} if search.pool.name else {}),
        "rules": {name: setting.threads for name, setting in answer.rules.items()},
        "trials": [
            named(setting)
            | _finite(search.trials.column, search.trials.estimate(setting))
            | {"replications": len(outcomes)}
            for setting, outcomes in sorted(search.trials.outcomes.items())
        ],
    }


def _of_key(search: Reach) -> dict[str, Any]:
    def trial(value: float) -> dict[str, Any]:
        row: dict[str, Any] = {"value": value, "meets": search.passed[value]}
        for target in search.targets if value in search.trials.outcomes else ():
            row |= _finite(target.metric, search.trials.result(value).figure(target.metric))
        return row | {"replications": len(search.trials.outcomes.get(value, ()))}

    return {"trials": [trial(value) for value in sorted(search.passed)]}


def _finite(column: str, estimate: Estimate) -> dict[str, float | None]:
    """JSON has no NaN."""
    mean, ci95 = (x if math.isfinite(x) else None for x in estimate)
    return {str(column): mean, f"{column}_ci95": ci95}
