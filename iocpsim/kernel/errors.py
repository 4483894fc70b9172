"""What the kernel raises."""

from numbers import Integral


class KernelError(Exception):
    """The kernel API was misused."""


class PortClosed(KernelError):
    """A call failed because the port's handle is closed. `code` is the Win32 error's name."""

    def __init__(self, port: str, code: str) -> None:
        super().__init__(port, code)  # SimPy rebuilds exceptions from their args
        self.code = code

    def __str__(self) -> str:
        return f"{self.args[0]} is closed ({self.code})"


def whole_number(value: int, what: str, least: int, most: int = 0xFFFF_FFFF) -> int:
    whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not whole or not least <= value <= most:
        raise KernelError(f"{what} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)
