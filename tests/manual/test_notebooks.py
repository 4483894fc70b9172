"""Every notebook runs, and the sliders redraw."""

from pathlib import Path

import nbformat
import pytest
from helpers import scenario
from nbclient import NotebookClient

import iocpsim

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))

# In a kernel, a callback's exception is only logged, so the test looks for the redraw itself.
MOVE_EVERY_SLIDER = """
*sliders, words, picture = _.children
for slider in sliders:
    before = words.value, bytes(picture.value)
    slider.index = 0
    assert (words.value, bytes(picture.value)) != before, slider.description
    slider.index = len(slider.options) - 1
"""


def each_plot_has_its_picture(notebook):
    plots = [cell for cell in notebook.cells if ".plot" in cell.source and "outputs" in cell]
    return plots and all(any("image/png" in o.get("data", ()) for o in c.outputs) for c in plots)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_has_pictures_and_runs(path):
    notebook = nbformat.read(path, as_version=4)
    assert each_plot_has_its_picture(notebook)
    for index, cell in reversed(list(enumerate(notebook.cells))):
        if "iocpsim.explore(" in cell.source:
            notebook.cells.insert(index + 1, nbformat.v4.new_code_cell(MOVE_EVERY_SLIDER))
    NotebookClient(notebook, timeout=300).execute()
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
