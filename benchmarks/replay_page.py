"""How long a 3,000-step replay of 64 CPUs takes to open, and to step.

Usage: python benchmarks/replay_page.py      Needs the `test` extra, and Chromium on the PATH.
"""

import shutil
import statistics
import tempfile
import time

from playwright.sync_api import sync_playwright

import iocpsim

STEP = """async () => {
    await new Promise((rested) => setTimeout(rested, 150));  // or it would skip its animation
    const start = performance.now();
    document.getElementById("next").click();
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - start;
}"""

changes = {"machine.cpus": 64, "pool.threads": "4x", "params.wait": "2ms"}
recording = iocpsim.trace(iocpsim.load("rule-of-thumb", changes), start="20ms", length="20ms")
with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    path = iocpsim.save(recording, folder)[0]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    start = time.perf_counter()
    page.goto(path.as_uri())
    print(f"{page.inner_text('#position')}: opens in {time.perf_counter() - start:.2f} s")
    times = [page.evaluate(STEP) for _ in range(100)]
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"A step, until it is painted: median {median:.0f} ms, p95 {slow:.0f} ms")
