"""How long the lesson and a 3,000-step replay take to write, to open, and to answer.

Usage: python benchmarks/pages.py      Needs the `test` extra, and Chromium on the PATH.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

TIMED = """async (number) => {
    await new Promise((rested) => setTimeout(rested, 150));  // or it would skip its animation
    const start = performance.now();
    %s;
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - start;
}"""
STEP = "document.querySelector('.step').click()"
SLIDE = """const slider = document.querySelectorAll("#fails .key input")[number % 2];
    slider.value = (Number(slider.value) + 1) % (Number(slider.max) + 1);
    slider.dispatchEvent(new Event("input"))"""
REPLAY = (
    "trace rule-of-thumb --set machine.cpus=64 --set pool.threads=4x --set params.wait=2ms "
    "--start 20ms --length 20ms --no-advice"
)


def measure(browser, name, command, prepare, action):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        arguments = [sys.executable, "-m", "iocpsim", *command.split(), "--no-cache"]
        subprocess.run([*arguments, "--out", folder], capture_output=True, check=True)
        written, [path] = time.perf_counter() - started, Path(folder).glob("*.html")
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        started = time.perf_counter()
        page.goto(path.as_uri())
        opened = time.perf_counter() - started
        page.evaluate(prepare)
        times = [page.evaluate(TIMED % action, number) for number in range(60)]
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        size = path.stat().st_size / 1e6
    answers = f"{median:.0f} ms ({slow:.0f} ms)"
    print(f"| {name} | {written:.0f} s | {size:.1f} MB | {opened:.1f} s | {answers} |")


with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    print("| Page | Written in | Size | Opens in | Answers in (p95) |\n|---|---|---|---|---|")
    skip = "document.querySelector('#fails .skip').click(); byId('fails').scrollIntoView()"
    measure(chromium, "The lesson", "explore", skip, SLIDE)
    measure(chromium, "A replay of 3,000 steps on 64 CPUs", REPLAY, "0", STEP)
