"""Reading access logs. Every file here is made up."""

import gzip
import json
from datetime import datetime

import pytest
from helpers import scenario

import iocpsim
from iocpsim.scenario.files.logs import lines

FIELDS = "#Fields: date time cs-uri-stem c-ip time-taken\n"
IIS = (
    f"#Software: Microsoft Internet Information Services 10.0\n{FIELDS}"
    "2027-01-04 09:00:01 /A/1 ::1 250\n"
    "2027-01-04 09:00:02 /b ::1 0\n"
    "2027-01-04 09:00:03 /a/2 ::1 2500\n"
)
TWO_KINDS = "{a: {match: /a/*, steps: [cpu: 1ms]}, rest: {steps: [cpu: 1ms]}}"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, handler=TWO_KINDS, file="a.log", **options):
    with open("a.log", "wb") as stream:  # noqa: PTH123
        stream.write(content if isinstance(content, bytes) else content.encode())
    given = {key.strip("_"): value for key, value in options.items()} | {"file": file}
    return scenario(handler, json.dumps({"log": given})).points[0].model.load.log


def requests(log):
    """In ms after 09:00, each one's earliest arrival; then its duration and its kind."""
    start = (log.start - datetime(2027, 1, 4, 9)).total_seconds() * 1000
    columns = (log.earliest / 1e6 + start).round(3), log.elapsed / 1e6, log.kinds
    return sorted(zip(*(each.tolist() for each in columns), strict=True))


IN_IIS = [(500, 2500, 0), (750, 250, 0), (2000, 0, -1)]


@pytest.mark.parametrize(
    "saved",
    [
        IIS,
        IIS.rstrip(),
        IIS.replace("\n", " \r\n").encode("utf-8-sig"),
        IIS.encode("utf-16"),
        IIS.replace(" ", "\t"),
        IIS + "\0" * 500,
        gzip.compress(IIS.encode()),
        "#Date: 2027-01-04 09:00:00\n" + IIS.replace("date ", "").replace("2027-01-04 ", ""),
        IIS.replace(
            "2027-01-04 09:00:03 /a/2 ::1 2500",
            "#Fields: time-taken date time cs-uri-stem\n2500 2027-01-04 09:00:03 /a/2",
        ),
        IIS.split("taken\n")[1].replace(" /", " ::1 GET /").replace("::1 2", "X2")
        .replace("::1 0", "X0").replace("X", "- 80 - ::1 - - 200 0 0 "),
    ],
    ids=range(10),
)  # fmt: skip
@pytest.mark.parametrize("block", [1 << 20, 130])
def test_iis_gives_the_end_of_a_response_however_the_file_was_saved(saved, block, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", block)
    log = read(saved)
    assert (requests(log), log.resolution, log.damaged) == (IN_IIS, 10**9, 0)


@pytest.mark.parametrize(
    "bad",
    [
        "2027-01-04 09:00:04 /a/3 ::1",
        "2027-01-04 09:00:04 /a/3 ::1 -\n",
        "2027-01-04 09:00:04 /a/3 ::1 -5\n",
        "2027-01-04 09:00:04 /a b ::1 7\n",
        "2027-01-04 09:00:04 /a/3 ::1 12\0\0\0",
        "2027-01-04 25:00:04 /a/3 ::1 7\n",
        "0027-01-04 09:00:04 /a/3 ::1 7\n",
    ],
)
def test_a_damaged_line_is_counted_and_left_out(bad):
    log = read(IIS + bad)
    assert (requests(log), log.damaged) == (IN_IIS, 1)


ROWS = [("09:00:00.500", "/a/1?x=1", 2500), ("09:00:00.751", "http://h/a/2", 250)]
UNIX = 1_799_053_200  # 09:00 UTC on that day


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("started,url,ms", '2027-01-04 {0},"{1}",{2}', {}),
        ("A title\n\nWhen;Where;Took", "2027-01-04T{0}Z;{1};{2},0", None),
        ("TIME\tpath\telapsed_ms", "2027-01-04T{0}+01:00\t{1}\t{2}", {}),
        ("time,path,duration", "{3},{1},{2}ms", {}),
        ("time,path,duration", "{4},{1},00:00:0{5}", {}),
        ("", '{{"ts": {3}, "http": {{"to": "{1}"}}, "DurationMs": {2}}}', {"path": "http.to"}),
    ],
)
def test_a_table_gives_arrivals(header, row, options):
    named = {"time": "when", "path": "where", "elapsed": "took", "unit": "ms"}
    cells = [(*x, unix := UNIX + float(x[0][6:]), round(1000 * unix), x[2] / 1000) for x in ROWS]
    text = "\n".join([header, *(row.format(*each) for each in cells), '2027-01-04 09:0,"'])
    log = read(text, **named if options is None else options)
    assert (requests(log), log.resolution) == ([(500, 2500, 0), (751, 250, 0)], 10**6)
    assert log.damaged == 1


def test_a_window_goes_by_arrival_and_can_span_files_and_midnight(tmp_path):
    night = FIELDS + "2027-01-03 23:59:10 /a/1 ::1 0\n2027-01-03 23:59:40 /a/1 ::1 0\n"
    (tmp_path / "b.log").write_text(night, encoding="utf-8")
    morning = FIELDS + "2027-01-04 00:00:40 /b ::1 30000\n2027-01-04 00:00:50 /b ::1 0\n"
    for since, until in [("23:59:30", "0:00:30"), ("2027-01-04T00:59:30+01:00", "00:00:30")]:
        for file in ("*.log", ["a.log", "b.log"]):
            log = read(morning, file=file, from_=since, to=until)
            assert (log.earliest.tolist(), log.length) == ([10**10, 4 * 10**10], 6 * 10**10)


def test_the_first_pattern_wins_and_the_rest_are_shared_by_weight():
    kinds = {"one": "match: [/x, /a/1]", "a": "match: /a/*", "b": "weight: 3", "c": "weight: 1"}
    handler = ", ".join(f"{name}: {{{x}, steps: [cpu: 1ms]}}" for name, x in kinds.items())
    assert read(IIS, f"{{{handler}}}").shares == pytest.approx([1 / 3, 1 / 3, 1 / 4, 1 / 12])
    assert requests(read(IIS, TWO_KINDS.replace("/a/*", "/a/*, weight: 0"))) == IN_IIS[2:]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "seems to be empty"),
        (FIELDS, {}, "has no requests"),
        ('::1 - - [04/Jan/2027:09:00:00 +0000] "GET / HTTP/1.1" 200 1\n', {}, "access log, and"),
        ("#Software: Microsoft Windows Firewall\n" + IIS, {}, "Windows Firewall"),
        (gzip.compress(IIS.encode())[:-20], {}, "gzip file that is cut off"),
        (IIS.replace(" time ", " x "), {}, "both `date` and `time`"),
        (IIS + "x\n" * 4, {}, "4 lines that cannot be read"),
        (IIS, {"file": "b.log"}, "b.log cannot be read"),
        (IIS, {"from_": "10:00"}, "arrive from 2027-01-04 09:00:00 to 2027-01-04 09:00:03"),
        (IIS, {"from_": "nine"}, "is not a time such as"),
        (IIS + IIS.replace("01-04", "01-05"), {"from_": "9:00", "to": "9:10"}, "on 2 days"),
        (IIS, {"handler": "{a: {match: /a/*, steps: [cpu: 1ms]}}"}, "no kind to 1 of the log's 3"),
        ("when,url\n1,/a\n", {}, "needs `time`"),
        ("when,url\n1,/a\n", {"time": "wen"}, "did you mean `when`"),
        ("time,url,elapsed\n1,/a,5\n", {}, "give `unit`"),
        ('time,url,ms\n1,/a,"1,500"\n', {}, "thousands separator"),
        ("time,url\n04/01/2027 09:00:00,/a\n", {}, "with the day or with the month"),
        ("time,url\n46391.375,/a\n", {}, "spreadsheet's numbers for dates"),
        ("time;url;ms\n1;/a;1.250\n2;/a;7,5\n", {}, "thousands separator"),
        ('[\n{"time": 1},\n]', {}, "JSON of another kind"),
        ("time\n1\n", {}, "no paths for `match`"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and value.isprintable() else "",
)
def test_a_log_that_cannot_be_used_says_why(content, options, message):
    with pytest.raises(iocpsim.InputError, match=message):
        read(content, **options)
