import os
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from helpers import examples, hurry
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

import iocpsim
from iocpsim.cli import main
from iocpsim.scenario.read.document import read

BASE = "machine: {cpus: 8}\nload: saturated\nhandler: [cpu: 1ms]"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache, or another test's."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("IOCPSIM_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory, worker_id):
    """Pages and notebooks run many of the same scenarios, so they share a cache."""
    folder = tmp_path_factory.getbasetemp()
    return (folder if worker_id == "master" else folder.parent) / "manuals"


@pytest.fixture
def manuals_cache(private_cache, shared_cache, monkeypatch):
    monkeypatch.setenv("IOCPSIM_CACHE", str(shared_cache))


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys, manuals_cache):
    """Does what a page of the manual shows.

    YAML under a file name is saved, and a text block is part of what was just printed.
    """
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")

    def follow(page, shows_figures=False):
        if not shows_figures:
            hurry(monkeypatch, 1250)
        for language, code in examples(page):
            if language == "yaml" and (name := re.match(r"# (\S+\.yaml)", code)):
                Path(name[1]).write_text(code, encoding="utf-8")
            elif language == "yaml":
                assert iocpsim.from_text(BASE, read(code, page.name).data).points
            elif language == "python":
                exec(code, {})
            elif language == "console":
                for line in code.splitlines():
                    arguments = shlex.split(line.removeprefix("$ iocpsim"), comments=True)
                    assert main(arguments) == 0, line
            else:
                printed = capsys.readouterr().out
                for line in code.splitlines():
                    assert line in printed, printed

    return follow


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("IOCPSIM_BROWSER", ""), "chromium", "google-chrome", "chrome", "msedge")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium; set IOCPSIM_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
