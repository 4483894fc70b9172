"""`iocpsim new --from-log`."""

import re
import uuid
import zlib
from datetime import datetime, timedelta

import numpy as np
import pytest
from pytest import approx

import iocpsim
from iocpsim.cli.commands import app


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def at(second):
    return datetime(2027, 1, 4, 9) + timedelta(seconds=second)


def test_it_takes_the_busiest_ten_minutes_and_the_times_of_the_quiet_ones(tmp_path):
    rows = ["started,url,ms"]
    for second in range(1800):
        busy = 900 <= second < 1500
        paths = {f"/API/Orders/{second}": 50, f"/api/orders/{uuid.UUID(int=second)}/items": 200}
        paths |= {"/app.js?v=2": 2} | ({"/hub/poll": 90_000} if second % 30 == 0 else {})
        rows += [f"{at(second)},{x},{ms + 700 * busy}" for x, ms in paths.items()] * (1 + busy)
    (tmp_path / "a.csv").write_text("\n".join(rows), encoding="utf-8")
    (tmp_path / "sub").mkdir()
    app(["new", "sub/s.yaml", "--from-log", "a.csv"])
    for changes in ({}, {"params.orders_cpu": "30ms"}):  # which comes off the wait
        model = iocpsim.load("sub/s.yaml", changes).points[0].model
        times = {n: sum(s.time.moments.mean for s in k.steps) for n, k in model.kinds.items()}
        assert [times[x] for x in ("orders", "orders_items", "static")] == approx([5e7, 2e8, 2e6])
    log = model.load.log
    assert (log.start, log.length, model.run.warmup) == (at(840), 660e9, 60e9)
    shares = {name: kind.share for name, kind in model.kinds.items() if kind.share}
    assert shares == approx(dict.fromkeys(("static", "orders_items", "orders"), 1 / 3))
    with pytest.raises(iocpsim.InputError, match="File exists"):
        app(["new", "sub/s.yaml", "--from-log", "a.csv"])


def test_no_personal_data_reaches_anything_written(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("IOCPSIM_CACHE", str(tmp_path / "cache"))
    fields = "s-sitename s-computername s-ip cs-method cs-uri-query cs-username cs(User-Agent)"
    fields = [*fields.split(), "cs(Cookie)", "cs(Referer)", "cs-host", "X-Forwarded-For"]
    planted = " ".join("CORP\\zqlogin" if "username" in x else "zqfield" for x in fields)
    paths = ["/mail/zq@example.com", "/users/zqname/cart", "/home/zqlogin", "/find?q=zqquery"]
    paths += ["/card/zq4111", "/session/a;id=zqsession"]
    lines = [f"#Fields: date time cs-uri-stem c-ip {' '.join(fields)} time-taken"]
    for number, random in enumerate(np.random.default_rng(1).integers(26, size=(700, 2)).tolist()):
        rare, client = "/rare/zq" + "".join(chr(97 + x) for x in random), number % 11
        path, client = [*((x, client) for x in paths), (rare, client), ("/own/zqown", 1)][
            number % 8
        ]
        lines.append(f"{at(number / 10):%F %T} {path} 203.0.113.{client} {planted} 20")
    (tmp_path / "a.log").write_text("\n".join([*lines, "zqdamaged line"]), encoding="utf-8")
    app(["new", "s.yaml", "--from-log", "a.log"])
    for command in ("run", "size", "trace"):
        app([command, "s.yaml", *["--jobs", "1"] * (command != "trace")])
    files = [x for x in tmp_path.rglob("*") if x.is_file() and x.suffix not in (".log", ".png")]
    assert {".outcome", ".html", ".csv", ".json", ".yaml"} <= {x.suffix for x in files}
    for file in files:
        content = zlib.decompress(file.read_bytes()) if file.suffix == ".outcome" else None
        text = (content or file.read_bytes()).decode() + "".join(capsys.readouterr())
        text = re.sub(r"[\w+/]{80,}", "", text)  # pictures and histograms, in base 64
        assert not re.search(r"zq(@|4111|[a-z]{3})|/zq|203\.0\.113", text), file
    assert '"/users/*/cart"' in (tmp_path / "s.yaml").read_text(encoding="utf-8")
