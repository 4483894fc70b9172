"""Short ways to run a scenario in a test."""

import iocpsim


def scenario(handler, load="saturated", cpus=8, threads="2x", extra="", **changes):
    """With free switches unless changed. In a keyword, __ stands for a dot."""
    text = (
        f"machine: {{cpus: {cpus}, context_switch: 0}}\npool: {{threads: {threads}}}\n"
        f"load: {load}\nhandler: {handler}\n{extra}"
    )
    return iocpsim.from_text(text, {key.replace("__", "."): v for key, v in changes.items()})


def simulate(*args, **kwargs):
    return iocpsim.run(scenario(*args, **kwargs), jobs=1, cache=False)


def row(*args, **kwargs):
    """The one row of summary.csv."""
    return simulate(*args, **kwargs).summary.iloc[0]


def exp(time):
    return f"{{exponential: {time}}}"
