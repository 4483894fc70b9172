"""The manual's examples run and print what it shows, and its reference is the code's."""

import re
from pathlib import Path

import pytest
from generate import regenerated
from helpers import examples

from iocpsim.measure import metrics
from iocpsim.measure.meanings import MEANINGS
from iocpsim.scenario import json_schema

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def named(page):
    return page.name


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=named)
def test_examples(page, follow):
    shows_output = any(language == "text" for language, _ in examples(page))
    follow(page, shows_figures=shows_output or page.stem == "teach-a-class")  # the lesson is cached


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=named)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub("[.,'?]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_its_generated_tables_are_up_to_date(page):
    assert text_of(page) == regenerated(text_of(page)), "run python docs/generate.py"


def test_every_section_and_column_is_in_the_reference():
    tables = set(re.findall(r"generated: keys (\w+)", "".join(map(text_of, PAGES))))
    told_in_prose = {"Arrival", "Lognormal", "NamedPool"}
    assert tables == json_schema()["$defs"].keys() - told_in_prose
    assert MEANINGS.keys() == metrics.TABLE.keys()
