"""Every notebook runs in a real JupyterLab, where its pages, sliders and answers work."""

import os
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest
from helpers import exp, scenario, simulate
from nbclient import NotebookClient
from playwright.sync_api import expect

import iocpsim

TESTS = Path(__file__).parents[1]
NOTEBOOKS = sorted((TESTS.parent / "notebooks").glob("*.ipynb"))
HURRY = "import helpers, pytest; helpers.hurry(pytest.MonkeyPatch())"
RUN_ALL = """async () => {
    const panel = jupyterapp.shell.currentWidget;
    await panel.sessionContext.ready;
    await jupyterapp.commands.execute("notebook:run-all-cells");
    return JSON.stringify(panel.model.toJSON());
}"""
INKED = """(canvas) => canvas.width > 200 &&
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory, shared_cache):
    """The folder that it serves, and the address of a notebook there. It stays offline."""
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    private = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        *(f"--IdentityProvider.token={token}", f"--ServerApp.root_dir={folder}"),
        *("--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = {name: str(folder / f".{name}") for name in private}
    environment |= {"PYTHONPATH": str(TESTS), "IOCPSIM_CACHE": str(shared_cache)}
    with (log := folder / ".log").open("wb") as stream:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = psutil.Popen(command, env=os.environ | environment, stderr=stream)
    while not (port := re.search(rb"127.0.0.1:([1-9]\d*)/lab", log.read_bytes())):
        with pytest.raises(psutil.TimeoutExpired):
            server.wait(0.2)
    yield folder, f"http://127.0.0.1:{int(port[1])}/doc/tree/{{}}?token={token}"
    for process in [*server.children(recursive=True), server]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def each_plot_has_its_picture(notebook):
    plots = [cell for cell in notebook.cells if ".plot" in cell.source and "outputs" in cell]
    return plots and all(any("image/png" in o.get("data", ()) for o in c.outputs) for c in plots)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_in_jupyterlab_and_its_answers_are_right(path, lab, browser):
    notebook, (folder, address) = nbformat.read(path, as_version=4), lab
    assert each_plot_has_its_picture(notebook)
    text = "".join(cell.source for cell in notebook.cells)
    answers = re.findall(r"```python\n(.*?)```\s+```text\n(.*?)```", text, re.S)
    assert 2 <= len(answers) == text.count("<details>") <= 3
    first, *last = map(nbformat.v4.new_code_cell, [HURRY, *(code for code, _ in answers)])
    notebook.cells = [first, *notebook.cells, *last]
    nbformat.write(notebook, folder / path.name)

    page, errors = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.set_default_timeout(90_000)
    page.goto(address.format(path.name))
    page.wait_for_selector(".jp-Notebook .jp-Cell")
    ran = nbformat.reads(page.evaluate(RUN_ALL), 4)
    outputs = [*cell.get("outputs", ()) for cell in ran.cells]
    assert [each.evalue for each in outputs if each.output_type == "error"] == []
    assert each_plot_has_its_picture(ran)
    printed = ["".join(x.text for x in cell.outputs) for cell in ran.cells[-len(answers) :]]
    assert printed == [shown for _, shown in answers]

    for number, cell in enumerate(ran.cells):
        kinds = "".join(str(each.get("data")) for each in cell.get("outputs", ()))
        if "<iframe" in kinds or "widget-view" in kinds or "<details>" in cell.source:
            page.evaluate(f"jupyterapp.shell.currentWidget.content.scrollToItem({number})")
            shown = page.locator(f".jp-Cell[data-windowed-list-index='{number}']")
            check = see_the_page if "<iframe" in kinds else move_the_sliders if kinds else reveal
            check(shown)
    page.close()
    assert errors == []


def see_the_page(cell):
    frame = cell.frame_locator("iframe")
    frame.locator(".controls .step").click()
    assert frame.locator(".timeline canvas").evaluate(INKED)


def move_the_sliders(cell):
    words = cell.locator(".iocpsim-said")
    for handle in cell.locator(".noUi-handle").all():
        before = words.inner_text()
        handle.press("ArrowLeft")
        expect(words).not_to_have_text(before, use_inner_text=True)
        expect(words).not_to_contain_text("Simulating", timeout=60_000)
    expect(cell.locator(".noUi-handle")).to_have_count(4)


def reveal(cell):
    expect(cell.locator("details pre").first).to_be_hidden()
    cell.locator("summary").click()
    expect(cell.locator("details pre").first).to_be_visible()


def test_sliders_give_the_figures_of_a_run_and_the_same_ones_where_a_setting_does_nothing():
    server = scenario(f"[cpu: {exp('1ms')}]", "{rate: 3000/s}")
    slider, words, _ = iocpsim.explore(server, {"pool.threads": [16, 32]}).children
    before, slider.value = words.value, 32
    assert words.value == before
    assert iocpsim.run(server, advice=False).verdict[0] in before.replace("\N{NBSP}", " ")


def test_a_slider_shows_overload_and_bad_values_in_words():
    server = scenario("[cpu: 1ms]", "{rate: 1000/s}")
    slider, words, picture = iocpsim.explore(server, {"load.rate": ["9k/s", "1k/s", "7"]}).children
    assert "keeps up with 1,000/s" in words.value
    assert bytes(picture.value).startswith(b"\x89PNG")
    slider.value = "9k/s"
    assert "overloaded" in words.value
    slider.value = "7"
    assert "has no unit" in words.value


def test_sliders_start_from_the_scenarios_own_values():
    server = scenario("[cpu: 1ms]", "{rate: 1000/s}")
    choices = {
        "pool.threads": [4, 16, 32, 64, 128],
        "load.rate": ["500/s", "2k/s"],
        "port.wake_order": ["fifo", "lifo"],
    }
    threads, rate, order, *_ = iocpsim.explore(scenario=server, choices=choices).children
    assert (threads.value, order.value) == (16, "lifo")
    assert (rate.options, rate.value) == (("500/s", "1000/s", "2k/s"), "1000/s")


def test_a_scenario_error_is_only_its_message():
    cell = nbformat.v4.new_code_cell(
        "import iocpsim; iocpsim.load('overshoot', {'pool.thread': 2})"
    )
    NotebookClient(nbformat.v4.new_notebook(cells=[cell]), allow_errors=True).execute()
    [line] = cell.outputs[0].traceback
    assert "did you mean `threads`" in line


def test_a_result_shows_every_row_with_units_and_intervals():
    sweep = {"sweep.pool.threads": range(1, 31), "run.requests": 100}
    page = simulate(f"[cpu: {exp('1ms')}]", **sweep)._repr_html_()
    assert len(re.findall(r"<td>[\d,]+/s [±(]", page)) == 30
