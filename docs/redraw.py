"""Redraw the pictures in docs/ and in the notebooks.

Usage: python docs/redraw.py      Needs the `test` extra, and Chromium on the PATH.
"""

import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

import iocpsim

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs" / "images"


def draw_pictures(scratch):
    IMAGES.mkdir(exist_ok=True)
    iocpsim.save(iocpsim.run(iocpsim.load("rule-of-thumb")), scratch)
    shutil.copy(scratch / "throughput.png", IMAGES / "rule-of-thumb.png")
    iocpsim.save(iocpsim.run(iocpsim.load("cold-burst")), scratch)
    shutil.copy(scratch / "over-time.png", IMAGES / "cold-burst.png")
    iocpsim.save(iocpsim.run(iocpsim.load("retry-storm")), scratch)
    shutil.copy(scratch / "recovery.png", IMAGES / "retry-storm.png")
    iocpsim.save(iocpsim.fit("web-server", ["params.work", "params.query"]), scratch)
    shutil.copy(scratch / "fit.png", IMAGES / "fit.png")
    iocpsim.save(iocpsim.trace(iocpsim.load("overshoot")), scratch)
    shutil.copy(scratch / "timeline.png", IMAGES / "timeline.png")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 400}, reduced_motion="reduce")
        page.goto((scratch / "replay.html").as_uri())
        page.fill("#scrub", "4")
        page.screenshot(path=IMAGES / "replay.png", full_page=True)


def run_notebooks():
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
        for cell in notebook.cells:
            if any(map(needs_a_live_page, cell.get("outputs", ()))):
                cell.outputs = []
        notebook.metadata.language_info = {"name": "python"}
        nbformat.write(notebook, path)


def needs_a_live_page(output):
    data = output.get("data", {})
    return "<iframe" in data.get("text/html", "") or any("widget" in kind for kind in data)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        draw_pictures(Path(folder))
    run_notebooks()
