"""Redraw the pictures in docs/ and in the notebooks.

Usage: python docs/redraw.py      Needs the `test` extra, and Chromium on the PATH.
"""

import shutil
import tempfile
from io import BytesIO
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image
from playwright.sync_api import sync_playwright

import iocpsim

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs" / "images"


def draw_pictures(scratch):
    iocpsim.save(iocpsim.run(iocpsim.load("rule-of-thumb")), scratch)
    shutil.copy(scratch / "throughput.png", IMAGES / "rule-of-thumb.png")
    iocpsim.save(iocpsim.run(iocpsim.load("switch-cost")), scratch)
    shutil.copy(scratch / "throughput.png", IMAGES / "switch-cost.png")
    iocpsim.save(iocpsim.run(iocpsim.load("cold-burst"), advice=False), scratch, "all")
    shutil.copy(scratch / "over-time.png", IMAGES / "cold-burst.png")
    iocpsim.save(iocpsim.run(iocpsim.load("retry-storm"), advice=False), scratch)
    shutil.copy(scratch / "recovery.png", IMAGES / "retry-storm.png")
    iocpsim.save(iocpsim.run(iocpsim.load("starvation")), scratch)
    shutil.copy(scratch / "advice.png", IMAGES / "advice.png")
    iocpsim.save(iocpsim.run(iocpsim.load("monday"), advice=False), scratch)
    shutil.copy(scratch / "over-time.png", IMAGES / "monday.png")
    iocpsim.save(iocpsim.fit("web-server", ["params.work", "params.query"]), scratch)
    shutil.copy(scratch / "fit.png", IMAGES / "fit.png")


def draw_pages(scratch):
    iocpsim.save(iocpsim.trace(iocpsim.load("overshoot")), scratch)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        film(browser.new_page(viewport={"width": 1240, "height": 720}), scratch / "replay.html")
        convoy = iocpsim.load("lock-convoy", {"port.concurrency": "unlimited", "pool.threads": 64})
        iocpsim.save(iocpsim.trace(convoy, slowest=True), scratch)
        page = browser.new_page(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")
        page.goto((scratch / "replay.html").as_uri())
        page.screenshot(path=IMAGES / "slowest.png", full_page=True)
        [path] = iocpsim.save(iocpsim.explore("rule-of-thumb"), scratch / "explorer")
        page.goto(f"{path.as_uri()}#params.wait=4ms&pool.threads=16&pin:params.wait=0.5ms")
        page.evaluate("exhibit.player.show(14)")
        page.screenshot(
            path=IMAGES / "explorer.png", clip={"x": 0, "y": 0, "width": 1366, "height": 692}
        )
        [path] = iocpsim.save(iocpsim.explore(), scratch / "lesson")
        page.goto(path.as_uri())
        page.click("#overshoot [data-right]")
        page.evaluate("ideas.overshoot.exhibit.player.goTo(7e6)")
        page.locator("#overshoot").screenshot(path=IMAGES / "lesson.png")


def film(page, replay):
    """Each step's slide is stopped at a few moments, so the film is the same on any machine."""
    page.goto(replay.as_uri())
    frames, durations, player = [], [], page.locator("#player").bounding_box()
    for step in range(page.evaluate("replay.last") + 1):
        page.evaluate(f"replay.shownAt = -Infinity; replay.show({step})")
        page.evaluate("clearTimeout(replay.boards[0].settling)")
        for moment in (140, 260, 380, 500, 700) if step else (700,):
            page.evaluate(
                f"document.getAnimations().forEach(a => (a.pause(), a.currentTime = {moment}))"
            )
            frames.append(
                Image.open(BytesIO(page.screenshot(clip=player, full_page=True))).convert("RGB")
            )
            durations.append(2200 if moment == 700 else 80)
        page.evaluate("document.getAnimations().forEach(a => a.finish())")
    colours = frames[len(frames) // 2].quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames)
    first.save(IMAGES / "replay.gif", save_all=True, append_images=rest, duration=durations, loop=0)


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
        draw_pages(Path(folder))
    run_notebooks()
