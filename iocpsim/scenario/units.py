"""Times, rates, counts and shares as people write them."""

import math
import re
from decimal import Decimal
from unicodedata import normalize

from iocpsim.errors import InputError

from . import limits
from .problems import shown

UNLIMITED = 0xFFFF_FFFF

_NS_IN = {"ns": 1, "us": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9}
_BYTES_IN = {
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*(.*)")
_RATE_UNIT = re.compile(r"([kKM]?)\s*/\s*(\w+)")


def _quantity(value: object, expected: str) -> tuple[Decimal, str]:
    """Split a value into a finite, non-negative number and its unit."""
    text = normalize("NFKC", str(value)).strip() if isinstance(value, str | int | float) else ""
    if re.search(r"\d\s*,\s*\d", text):
        raise ValueError(
            f"{shown(value)} is ambiguous: write numbers with no comma, as in 1500 or 1.5"
        )
    match = _QUANTITY.fullmatch(text) if len(text) < 64 else None
    if not match:
        hint = "; to try several values, list them under `sweep`" * isinstance(value, list)
        raise ValueError(f"{shown(value)} is not {expected}{hint}")
    number = Decimal(match[1])
    if number < 0:
        raise ValueError(f"{shown(value)} is negative; expected {expected}")
    return number, match[2]


def parse_time(value: object) -> int:
    """Nanoseconds."""
    number, unit = _quantity(value, "a time, such as 200us or 1.5ms")
    if not unit and number:
        raise ValueError(f"{shown(value)} has no unit; write {value}us, {value}ms or {value}s")
    if unit and unit.casefold() not in _NS_IN:
        raise ValueError(f"{shown(value)} has an unknown unit; use ns, us, ms, s or min")
    time = number * _NS_IN.get(unit.casefold(), 0)
    if 0 < time < 1 or time > limits.TIME_NS:
        raise ValueError(f"{shown(value)} is outside the limits of 1ns to 24 hours")
    return round(time)


def parse_option_time(option: str, text: str) -> int:
    try:
        return parse_time(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None


def parse_rate(value: object) -> float:
    """Per second."""
    expected = "a rate, such as 24000/s or 2k/s"
    number, unit = _quantity(value, expected)
    if not unit and not number:
        return 0.0
    match = _RATE_UNIT.fullmatch(unit)
    if not match or match[2].casefold() not in _NS_IN:
        raise ValueError(
            f"{shown(value)} has {'an unknown' if unit else 'no'} unit; expected {expected}"
        )
    prefix = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6}[match[1]]
    rate = number * prefix * 10**9 / _NS_IN[match[2].casefold()]
    if rate and not Decimal("1e-5") <= rate <= 10**9:
        raise ValueError(f"{shown(value)} is outside the limits of 0.00001/s to 1000M/s")
    return float(rate)


def parse_size(value: object) -> int:
    """Bytes."""
    return _bytes(value, "a size, such as 256KiB or 32MB", "")


def parse_speed(value: object) -> int:
    """Bytes per second."""
    if speed := _bytes(value, "a speed, such as 8GB/s", "/s"):
        return speed
    raise ValueError(f"{shown(value)} is no speed at all; expected one such as 8GB/s")


def _bytes(value: object, expected: str, per: str) -> int:
    number, unit = _quantity(value, expected)
    if re.fullmatch(r"[KMG]i?b\s*/\s*s", unit):
        raise ValueError(f"{shown(value)} may mean bits; expected {expected}")
    units = {name + per: size for name, size in _BYTES_IN.items()}
    if (size := units.get(unit.casefold().replace(" ", ""), 0)) == 0 and (unit or number):
        raise ValueError(
            f"{shown(value)} has {'an unknown' if unit else 'no'} unit; expected {expected}"
        )
    if number and not 1000 <= number * size <= 2**40:
        raise ValueError(f"{shown(value)} is outside the limits of 1kB{per} to 1024GiB{per}")
    return round(number * size)


def parse_count(value: object, least: int, most: int, cpus: int | None = None) -> int:
    """A whole number or, given `cpus`, a multiple of them such as 2x, rounded up."""
    expected = "a whole number" + (", or a multiple of the CPU count such as 2x" if cpus else "")
    number, unit = _quantity(value, expected)
    if cpus and unit in ("x", "X", "×") and number:
        number = Decimal(math.ceil(number * cpus))
    elif unit or number != int(number):
        raise ValueError(f"{shown(value)} is not {expected}")
    elif re.fullmatch(r"\d{1,3}\.000", str(value)):
        raise ValueError(f"{shown(value)} is ambiguous: write counts with no point, as in 1000")
    if not least <= number <= most:
        raise ValueError(f"{shown(value)} is outside the limits of {least:,} to {most:,}")
    return int(number)


def parse_number(value: object) -> float:
    """A plain number, or a percentage as a fraction."""
    expected = "a number, such as 3 or 5%"
    number, unit = _quantity(value, expected)
    if unit not in ("", "%") or number > 10**12:
        raise ValueError(f"{shown(value)} is not {expected}")
    return float(number / 100 if unit else number)


def write_time(ns: float, digits: int = 4) -> str:
    """As a scenario would have it, such as 1.25ms."""
    unit = next((unit for unit in ("s", "ms", "us") if ns >= _NS_IN[unit]), "ns")
    number = Decimal(round(float(f"{ns:.{digits}g}"))) / _NS_IN[unit]
    return f"{number:f}{unit}"


def format_time(seconds: float, micro: str = "us") -> str:
    """Three significant digits, in the unit that suits them."""
    seconds = float(f"{seconds:.3g}")
    for unit, size in (("s", 1), ("ms", 1e-3), (micro, 1e-6)):
        if seconds >= size:
            return f"{seconds / size:g} {unit}"
    return f"{seconds * 1e9:g} ns" if seconds else "0"
