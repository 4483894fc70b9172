"""Rewrite the manual's tables of keys, options, columns and bundled scenarios from the code.

Usage: python docs/generate.py

Each table lies between `<!-- generated: NAME -->` and `<!-- end -->`. A test fails if one is stale.
"""

import re
from pathlib import Path

from iocpsim.cli.commands import app
from iocpsim.measure import metrics
from iocpsim.measure.meanings import MEANINGS
from iocpsim.scenario import bundled, json_schema
from iocpsim.scenario.catalogue import BY_QUESTION
from iocpsim.scenario.read.document import read

PAGES = sorted(Path(__file__).parent.rglob("*.md"))
_OF_A_RESOURCE = (metrics.USE, metrics.SLOT_WAIT, metrics.WAITERS)


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def keys(section=""):
    """Those of the whole file, or of the class of that name."""
    schema = json_schema()
    fields = (schema["$defs"][section]["anyOf"][0] if section else schema)["properties"]
    rows = [[f"`{key}`", _default(field), field["description"]] for key, field in fields.items()]
    if any(default for _, default, _ in rows):
        return table(["Key", "Default", "Meaning"], rows)
    return table(["Key", "Meaning"], [row[::2] for row in rows])


def _default(field):
    value = field.get("default")
    if value is None or value in ({}, []):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def columns(file):
    apart = {"replications": metrics.ABOUT_THE_RUN, "over-time": metrics.OVER_TIME}
    rest = [name for name in MEANINGS if not any(name in each for each in apart.values())]
    return table(
        ["Column", "Meaning"],
        [
            [f"`{name.of('RESOURCE') if name in _OF_A_RESOURCE else name}`", MEANINGS[name]]
            for name in apart.get(file, rest)
        ],
    )


def commands():
    names = sorted((name for name in app if name[0] != "-"), key=lambda name: app[name].sort_key)
    options = {}
    for name in names:
        for each in app[name].assemble_argument_collection():
            if each.show and each.name.startswith("--"):
                options.setdefault((each.name, each.parameter.help), []).append(f"`{name}`")
    rows = [[f"`{option}`", ", ".join(of), text] for (option, text), of in options.items()]
    return "\n\n".join(
        [
            table(["Command", "What it does"], [[f"`{x}`", app[x].help] for x in names]),
            table(["Option", "For", "Meaning"], rows),
        ]
    )


def scenarios():
    def question(name):
        return " ".join(read(bundled()[name].read_bytes(), name).data["question"].split())

    names = [*group for group in BY_QUESTION.values()]
    return table(["Name", "Question"], [[f"`{name}`", question(name)] for name in names])


def regenerated(text):
    def fill(match):
        function, *arguments = match[2].split()
        makers = {each.__name__: each for each in (keys, columns, commands, scenarios)}
        return f"{match[1]}\n{makers[function](*arguments)}\n{match[3]}"

    return re.sub(r"(<!-- generated: (.*?) -->).*?(<!-- end -->)", fill, text, flags=re.S)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page.read_text(encoding="utf-8")), "utf-8", newline="\n")
