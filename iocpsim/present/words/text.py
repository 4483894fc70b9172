"""Users' text, made safe to show."""

import re

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or a font cannot draw."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def typeset(text: str) -> str:
    """With the signs that a page can show and a cp1252 console may not."""
    return re.sub(r"(?<=\d) us\b", " µs", text).replace("+/-", "±")


def unbroken(text: str) -> str:
    """For a page or a chart, so that no line ends between a number and its unit."""
    return re.sub(r"(?<=\d) (?=[mµn]?s\b)", "\N{NO-BREAK SPACE}", typeset(text))
