"""The manual's examples run, and its reference is complete."""

import re
from pathlib import Path

import pytest
from helpers import examples

import iocpsim
from iocpsim.scenario import bundled
from iocpsim.scenario.spec.pool import PoolSpec, PortSpec
from iocpsim.scenario.spec.sections import MachineSpec, RunSpec

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples(page, follow):
    follow(page, shows_figures=page.name in ("advice.md", "explorer.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text_of(page)):
        assert (page.parent / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(page.parent / path), re.M)
            assert anchor in [re.sub("[.,']", "", h).lower().replace(" ", "-") for h in headings]


def test_every_key_default_and_bundled_scenario_is_in_the_reference():
    page = text_of("docs/scenarios.md")
    for section in (MachineSpec, PortSpec, PoolSpec, RunSpec):
        for key, field in section.model_fields.items():
            default = "" if field.is_required() else f"`{field.default}` ".lower()
            assert f"| `{key}` | {default}|" in page.lower()
    assert all(f"`{name}`" in page for name in bundled())


def test_every_column_is_in_the_reference():
    summary = iocpsim.run(iocpsim.load("lifo-stack"), jobs=1, advice=False).summary
    page = text_of("docs/reference.md")
    assert all(f"`{re.sub('_(ci95|low|high)$', '', name)}`" in page for name in summary.columns)
