"""Naming a file that is not of the kind wanted."""

import re

_LOOKED_AT = 20_000  # characters
_KINDS = {
    r'"resource(Spans|Metrics|Logs)"|"resource_(spans|metrics|logs)"': "an OpenTelemetry export",
    r"^#Software: .*Firewall": "a log of Windows Firewall",
    r"^#Fields: .* s-reason": "HTTP.sys's log of errors",
    r"^#Fields: .* x-session": "an FTP server's log",
    r"^#(Software: Microsoft|Fields: )": "an IIS log",
    r", \d\d?:\d\d:\d\d, (W3SVC|MSFTPSVC)\d*, ": "a log in IIS's older format with commas",
    r'\] "(GET|POST|HEAD|PUT) \S+ HTTP/': "a web server's access log",
    r"\(PDH-[CT]SV": "a perfmon log",
    r"<testResults": "JMeter's XML log",
    r'"type": ?"Point"|^metric_name,timestamp': "k6's list of samples",
    r"Thread Stats": "a report of wrk",
    r"Reqs/sec|req2xx": "a report of bombardier",
    r"http_req_duration": "k6's summary",
    r"^\W?timeStamp\W+elapsed": "JMeter's CSV",
    r"ApacheBench": "a report of ab",
    r"^Response time histogram": "a report of hey",
    r"(?i:<!doctype html|<html)": "a web page",
    r"\APK\x03\x04": "a workbook or a ZIP archive",
    r"\A\x1f\ufffd": "compressed with gzip",
    r"\A\s*[\[{]": "JSON of another kind",
    r"\A\s*\Z": "empty",
}


def kind_of(text: str) -> str | None:
    start = text[:_LOOKED_AT]
    return next((kind for mark, kind in _KINDS.items() if re.search(mark, start, re.M)), None)


def what_it_is(text: str, wanted: str) -> str:
    """The end of a sentence that starts with the file's name."""
    kind = kind_of(text)
    return f"seems to be {kind}, and not {wanted}" if kind else f"is not {wanted}"
