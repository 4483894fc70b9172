"""The manual's examples run, and its reference is complete."""

import re
import shlex
from pathlib import Path

import matplotlib
import pytest
from helpers import HASTE

import iocpsim
from iocpsim.cli import main
from iocpsim.scenario import bundled
from iocpsim.scenario.read.document import read
from iocpsim.scenario.spec.pool import PoolSpec, PortSpec
from iocpsim.scenario.spec.setup import MachineSpec, RunSpec

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BASE = "machine: {cpus: 8}\nload: saturated\nhandler: [cpu: 1ms]"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```(yaml|python|console|text)\n(.*?)^```", text_of(page), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    """YAML under a file name is saved, and a text block is part of what was just printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(*HASTE)
    matplotlib.use("agg")
    for language, code in examples(page):
        if language == "yaml" and (name := re.match(r"# (\S+\.yaml)", code)):
            Path(name[1]).write_text(code, encoding="utf-8")
        elif language == "yaml":
            assert iocpsim.from_text(BASE, read(code, page.name).data).points
        elif language == "python":
            exec(code, {})
        elif language == "console":
            for line in code.splitlines():
                assert main(shlex.split(line.removeprefix("$ iocpsim"), comments=True)) == 0, line
        else:
            printed = capsys.readouterr().out
            assert all(line.removesuffix("...") in printed for line in code.splitlines()), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text_of(page)):
        assert (page.parent / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(page.parent / path), re.M)
            assert anchor in [re.sub("[.,]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_key_default_and_bundled_scenario_is_in_the_reference():
    page = text_of("docs/scenarios.md")
    for section in (MachineSpec, PortSpec, PoolSpec, RunSpec):
        for key, field in section.model_fields.items():
            default = "" if field.is_required() else f"`{field.default}` ".lower()
            assert f"| `{key}` | {default}|" in page.lower()
    assert all(f"`{name}`" in page for name in bundled())


def test_every_column_is_in_the_reference():
    summary = iocpsim.run(iocpsim.load("lifo-stack"), jobs=1).summary
    page = text_of("docs/reference.md")
    assert all(f"`{name.removesuffix('_ci95')}`" in page for name in summary.columns)
