"""Every notebook runs, and the sliders redraw."""

import re
from pathlib import Path

import nbformat
import pytest
from helpers import exp, scenario, simulate
from nbclient import NotebookClient

import iocpsim

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))

# In a kernel, a callback's exception is only logged, so the test looks for the redraw itself.
MOVE_EVERY_SLIDER = """
*sliders, words, picture = _.children
for slider in sliders:
    before = words.value, bytes(picture.value)
    slider.index = 0 if slider.index else 1
    assert (words.value, bytes(picture.value)) != before, slider.description
"""


def each_plot_has_its_picture(notebook):
    plots = [cell for cell in notebook.cells if ".plot" in cell.source and "outputs" in cell]
    return plots and all(any("image/png" in o.get("data", ()) for o in c.outputs) for c in plots)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_has_pictures_and_runs(path, manuals_cache):
    notebook = nbformat.read(path, as_version=4)
    assert each_plot_has_its_picture(notebook)
    for index, cell in reversed(list(enumerate(notebook.cells))):
        if "iocpsim.explore(" in cell.source:
            notebook.cells.insert(index + 1, nbformat.v4.new_code_cell(MOVE_EVERY_SLIDER))
    hurry = "import helpers, pytest; helpers.hurry(pytest.MonkeyPatch())"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(hurry))
    NotebookClient(notebook, timeout=300).execute(cwd=Path(__file__).parents[1])
    assert each_plot_has_its_picture(notebook)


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
