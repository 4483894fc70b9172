"""What advice.json, size.json and fit.json hold."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from iocpsim.experiment.findings.of_advice import Advice
from iocpsim.experiment.findings.of_fits import Fitted, Match
from iocpsim.experiment.findings.of_searches import Answer, PoolAnswer, Tried
from iocpsim.experiment.findings.parts import Finding, Interval
from iocpsim.scenario import UNLIMITED


def of_advice(advice: Advice) -> dict[str, Any]:
    changes = [
        {
            "kinds": [action.kind for action in change.actions],
            "set": dict(change.set),
            "after": change.after.value,
            "low": change.after.low,
            "high": change.after.high,
            "meets_goals": change.meets_goals,
        }
        for change in advice.changes
    ]
    return {"metric": str(advice.metric), "before": advice.before, "changes": changes}


def of_fit(findings: Sequence[Finding]) -> dict[str, Any]:
    [fit] = (each for each in findings if isinstance(each, Fitted))
    errors = {
        match.which: {str(each.column): each.error for each in match.errors}
        for match in findings
        if isinstance(match, Match)
    }
    return {
        "values": {each.key: each.value for each in fit.values},
        "intervals": {x.key: [x.value / x.factor, x.value * x.factor] for x in fit.values},
        "fits": fit.fits,
        "unsettled": list(fit.unsettled),
        "confounded": list(map(list, fit.confounded)),
        "worst_errors": errors["fitted"],
        "worst_errors_left_out": errors.get("held back", {}),
    }


def of_answer(answer: Answer, verdict: list[str]) -> dict[str, Any]:
    return {
        "key": answer.key,
        "value": answer.value,
        "trusted": answer.trusted,
        "requests_simulated": answer.requests_simulated,
        "point": answer.label,
        "verdict": list(map(str, verdict)),
        **(_of_pool(answer) if isinstance(answer, PoolAnswer) else _of_key(answer)),
    }


def _of_pool(answer: PoolAnswer) -> dict[str, Any]:
    def named(tried: Tried | None) -> dict[str, Any]:
        threads, limit = (tried.value, tried.concurrency) if tried else (None, None)
        return {"threads": threads, "concurrency": "unlimited" if limit == UNLIMITED else limit}

    return named(answer.found) | {
        **({"pool": answer.pool} if answer.pool else {}),
        "rules": {name: tried.value for name, tried in answer.rules.items()},
        "trials": [
            named(each) | _cells(answer.column, each.estimate) | {"replications": each.replications}
            for each in answer.trials
        ],
    }


def _of_key(answer: Answer) -> dict[str, Any]:
    def trial(tried: Tried) -> dict[str, Any]:
        figures = {**_cells(each.goal.column, each.figure) for each in tried.goals}
        return {
            "value": tried.value,
            "meets": tried.meets,
            **figures,
            "replications": tried.replications,
        }

    return {"trials": list(map(trial, answer.trials))}


def _cells(column: str, figure: Interval | None) -> dict[str, float | None]:
    value, low, high = astuple(figure) if figure else (None, None, None)
    doubt = None if high is None else max(high - value, value - low)
    return {
        str(column): value,
        f"{column}_ci95": doubt,
        f"{column}_low": low,
        f"{column}_high": high,
    }
