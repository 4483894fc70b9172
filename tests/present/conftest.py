import pytest

import iocpsim

SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "tablet-dark": {"viewport": {"width": 1024, "height": 768}, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True},
}


@pytest.fixture(params=SCREENS)
def visit(browser, tmp_path, request):
    """Opens the page for a result, and afterwards checks that it was silent and offline."""
    page = browser.new_page(**SCREENS[request.param], reduced_motion="reduce")
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def visit(what, inline=False, address=""):
        path = tmp_path / "page.html"
        if inline:
            path.write_text(f'<meta charset="utf-8">{what._repr_html_()}', encoding="utf-8")
        elif isinstance(what, str):
            path.write_text(what, encoding="utf-8")
        else:
            path = iocpsim.save(what, tmp_path)[0]
        page.goto(path.as_uri() + address)
        assert inline or page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield visit
    page.close()
    assert errors == []
    assert len({url for url in requests if not url.startswith("data:")}) == 1
