"""A change in words: as an order, as a name, and as what to type."""

import re
from collections.abc import Mapping

from iocpsim.experiment.findings.of_advice import Action, Actions, StepName
from iocpsim.scenario.read.rewrite import inline

from . import wording
from .wording import capitalized, listed, percent

_LONGEST_LINE = 300
_NOUNS = {
    "max_threads": "the pool's maximum",
    "concurrency": "the concurrency value",
    "io_threads": "the minimum of I/O threads",
    "batch": "the batch size",
    "connections": "the number of connections",
    "quota": "the CPU quota",
    "max_queue": "the queue's limit",
    "max_in_flight": "the limit on requests in flight",
    "max_wait": "the longest wait in the queue",
}


def order(actions: Actions) -> str:
    """Such as "Raise the concurrency value from 2 to 8"."""
    return capitalized(", and ".join(map(_order, actions)))


def name(actions: Actions) -> str:
    """Such as "more threads"."""
    return " together with ".join(map(_name, actions))


def options(changes: Mapping[str, object]) -> str:
    typed = [
        f"{key}={value if key == 'variant' else inline(value)}" for key, value in changes.items()
    ]
    if sum(map(len, typed)) > _LONGEST_LINE:
        return "(too long to show; advice.json has it)"
    return " ".join(f"--set {quoted(each)}" for each in typed)


def quoted(argument: str) -> str:
    """For PowerShell and sh, and also for cmd unless it has a sign that the others would act on."""
    if re.fullmatch(r"[\w.=/%-]+", argument):
        return argument
    return f"'{argument}'" if re.search(r'[$"`!]', argument) else f'"{argument}"'


def in_code(action: Action) -> str:
    """In the user's own terms, where the scenario shows them."""
    value, is_dotnet = round(action.after or 0), action.policy in ("dotnet", "framework")
    match action.what:
        case "threads" if is_dotnet:
            return f"ThreadPool.SetMinThreads({value}, {action.other or value})"
        case "io_threads":
            return f"ThreadPool.SetMinThreads({action.other}, {value})"
        case "max_threads" if is_dotnet:
            return f"ThreadPool.SetMaxThreads({value}, {value})"
        case "concurrency":
            return f"CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, {value})"
        case "batch":
            return f"GetQueuedCompletionStatusEx(port, entries, {value}, &count, INFINITE, FALSE)"
        case "async" if is_dotnet:
            return "await the call, and do not block on it with .Result or .Wait()"
    return ""


def _order(action: Action) -> str:
    before, after = _value(action, action.before), _value(action, action.after)
    rises = (action.after or 0) > (action.before or 0)
    verb, span = "raise" if rises else "lower", f"from {before} to {after}"
    match action.what:
        case "threads" if action.policy == "fixed":
            return f"{'grow' if rises else 'shrink'} {_pools(action)} {span} threads"
        case "threads":
            return f"{verb} the minimum size of {_pools(action)} {span} threads"
        case "slots":
            return f"{verb} the slots of {action.owners[0]} {span}"
        case "lock":
            return f"let two requests hold {action.owners[0]} at once"
        case "cpus":
            also = f", which also doubles {_pools(action)}" if action.owners else ""
            return f"double the CPUs, {span}{also}"
        case "retries":
            return "stop the clients from retrying"
        case "retry_budget":
            return f"limit retries to {after} of the requests"
        case "max_wait" if action.before is None:
            return f"reject requests that have queued for {after}"
        case "async":
            return f"make {_steps(action)} asynchronous"
        case "step":
            return f"make {_steps(action)} twice as fast"
        case "chance":
            return f"take {_steps(action)} half as often, in {after} of requests"
        case "timeout":
            return f"raise the timeout of {_steps(action)} {span}"
        case "pauses":
            return f"shorten the pauses {span}"
        case "background":
            return "give the background work a pool of its own"
        case "runtime":
            return f"move {_pools(action)} from .NET Framework to .NET 10"
        case "copies" if rises:
            return f"split {_pools(action)} into {after} copies, each with a port of its own"
        case "copies":
            return f"let the {before} copies of {_pools(action)} share one port"
    whose = f" of {_pools(action)}" if any(action.owners) else ""
    return f"{verb} {_NOUNS[action.what]}{whose} {span}"


def _name(action: Action) -> str:
    rises = (action.after or 0) > (action.before or 0)
    where = f" in {_pools(action)}" if any(action.owners) else ""
    match action.what:
        case "threads":
            return f"{'more' if rises else 'fewer'} threads{where}"
        case "slots" | "lock":
            return f"more slots of {action.owners[0]}"
        case "cpus":
            return "more CPUs"
        case "retries":
            return "no retries"
        case "retry_budget":
            return "a retry budget"
        case "max_wait" if action.before is None:
            return "a limit on the wait in the queue"
        case "async":
            return f"making {_steps(action, brief=True)} asynchronous"
        case "step":
            return f"speeding up {_steps(action, brief=True)}"
        case "chance":
            return f"taking {_steps(action, brief=True)} less often"
        case "timeout":
            return f"a longer timeout for {_steps(action, brief=True)}"
        case "pauses":
            return "shorter pauses"
        case "background":
            return "a pool for the background work"
        case "runtime":
            return f".NET 10{where}"
        case "copies":
            return f"{'a port for each CPU' if rises else 'one shared port'}{where}"
    return f"{'raising' if rises else 'lowering'} {_NOUNS[action.what]}{where}"


def _value(action: Action, value: float | None) -> str:
    if action.what in ("max_wait", "timeout", "pauses"):
        return wording.time(value or 0)
    if action.what in ("retry_budget", "chance"):
        return percent(value or 0)
    if action.what == "quota":
        return wording.number(value or 0)
    return wording.concurrency(round(value or 0))


def _pools(action: Action) -> str:
    if len(action.owners) > 3:
        return f"each of {len(action.owners)} pools"
    pools = f"the pool{'s' if action.owners[1:] else ''} {listed(action.owners)}".strip()
    return f"each copy of {pools}" if action.is_copied else pools


def _steps(action: Action, brief: bool = False) -> str:
    if len(action.steps) > 1:
        return "every blocking wait"
    [step] = action.steps
    return _step(step) if brief else f"{_step(step)} ({_about(step)})"


def _step(step: StepName) -> str:
    return f'step {step.number} of "{step.kind}"' if step.kind else f"step {step.number}"


def _about(step: StepName) -> str:
    return f"{step.form}, {wording.time(step.mean)}" if step.mean else step.form
