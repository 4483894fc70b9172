"""The report, in a real browser."""

from helpers import HOSTILE, simulate


def test_it_leads_with_the_answer_then_the_changes_and_fits_its_screen(visit):
    sweep = "sweep: {pool.threads: [2, 2x]}"
    result = simulate("[block: 5ms]", "{clients: 40}", name=HOSTILE, extra=sweep, advice=True)
    page = visit(result)
    assert page.inner_text("h1") == page.title() == HOSTILE
    assert "Grow the pool from 16" in page.inner_text("#verdict")
    assert page.inner_text("#setting").startswith("We simulated 8 CPUs and a pool of 2 to 16")
    charts = page.evaluate("[...document.images].map(image => image.alt)")
    assert charts[0] == "What each change does"
    assert {"Throughput", "Context switches"} < set(charts)
    assert len(charts) == 4
    # Text of 9 points at 120 dots an inch is 15 pixels high.
    shrunk = "[...document.images].map(image => image.width / image.naturalWidth)"
    for summary in page.locator("summary").all():
        summary.click()
    assert min(page.evaluate(shrunk)) * 15 > 11
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("#points tbody th").all_inner_texts() == ["2", "16"]
    assert page.locator("#points tbody td:last-child").all_inner_texts() == ["the pool (100%)"] * 2


def test_a_long_table_keeps_its_headings_and_keys_in_view(visit):
    sweep = {"sweep.pool.threads": range(1, 41), "run.replications": 1}
    page = visit(simulate("[cpu: 1ms]", "{arrivals: [0]}", **sweep))
    page.click("#points summary")
    frame = page.locator(".iocpsim-table")
    frame.evaluate("table => table.scrollTo(9999, 9999)")
    assert frame.evaluate("table => table.scrollTop") > 100
    assert (
        abs(page.locator("#points thead th").last.bounding_box()["y"] - frame.bounding_box()["y"])
        < 2
    )
    assert (
        abs(page.locator("#points tbody th").last.bounding_box()["x"] - frame.bounding_box()["x"])
        < 2
    )


def test_with_no_latency_to_divide_up_it_charts_the_cpus(visit):
    page = visit(simulate("[cpu: 1ms]", "{rate: 9000/s}"))
    assert page.evaluate("[...document.images].map(i => i.alt)") == ["Where the CPU time went"]
