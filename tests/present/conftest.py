import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import iocpsim

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("IOCPSIM_BROWSER", ""), "chromium", "google-chrome", "chrome", "msedge")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium; set IOCPSIM_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def visit(browser, tmp_path, request):
    """Opens the page for a result, and afterwards checks that it was silent and offline."""
    page = browser.new_page(viewport=request.param, reduced_motion="reduce")
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def visit(what, inline=False, address=""):
        path = tmp_path / "page.html"
        if inline:
            path.write_text(f'<meta charset="utf-8">{what._repr_html_()}', encoding="utf-8")
        elif hasattr(what, "replay"):
            path.write_text(what.replay(), encoding="utf-8")
        else:
            path = iocpsim.save(what, tmp_path)[0]
        page.goto(path.as_uri() + address)
        assert inline or page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield visit
    page.close()
    assert errors == []
    assert len({url for url in requests if not url.startswith("data:")}) == 1
