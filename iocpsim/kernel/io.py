"""Handles, overlapped I/O and its status block."""

from dataclasses import dataclass
from typing import Final

from .clock import nanoseconds
from .errors import KernelError, PortClosed
from .port import Port

PENDING: Final = "ERROR_IO_PENDING"
SUCCESS: Final = "ERROR_SUCCESS"
ABORTED: Final = "ERROR_OPERATION_ABORTED"


@dataclass(eq=False)
class Overlapped:
    """One operation's status block. `context` is the caller's own."""

    context: object = None
    status: str = PENDING
    transferred: int = 0


@dataclass(frozen=True, eq=False)
class Completion:
    """The packet that a finished operation queues."""

    key: object
    overlapped: Overlapped
    status: str
    transferred: int


class Handle:
    """A file or socket opened for overlapped I/O.

    `skip_on_success` is `FILE_SKIP_COMPLETION_PORT_ON_SUCCESS`.
    """

    def __init__(self, name: str = "the handle", skip_on_success: bool = False) -> None:
        self.name = name
        self.skip_on_success = skip_on_success
        self.port: Port | None = None
        self.key: object = None
        self.closed = False
        self._pending: dict[Overlapped, Port] = {}

    def bind(self, port: Port, key: object) -> None:
        """`CreateIoCompletionPort` on an existing port: completions will carry `key`."""
        self._require_open()
        if self.port:
            raise KernelError(f"{self.name} is already bound to {self.port.name}")
        if port.closed:
            raise PortClosed(port.name, "ERROR_INVALID_HANDLE")
        self.port, self.key = port, key
        port.handles += 1
        if _write_status not in port.on_dequeue:
            port.on_dequeue.append(_write_status)

    def start(
        self, time: float, transferred: int = 0, error: str | None = None, context: object = None
    ) -> Overlapped:
        """`ReadFile` or `WSARecv`: an operation that ends after `time` ns, or at once if 0."""
        self._require_open()
        port = self.port
        if port is None:
            raise KernelError(f"{self.name} is not bound to a port")
        delay = nanoseconds(time, "an operation")
        overlapped = Overlapped(context)
        status, size = (error, 0) if error else (SUCCESS, transferred)
        self._pending[overlapped] = port
        if delay:
            done = port.machine.env.timeout(delay)
            done.callbacks.append(lambda _: self._complete(overlapped, status, size))
            return overlapped
        overlapped.status, overlapped.transferred = status, size
        if error or self.skip_on_success:
            del self._pending[overlapped]
        else:
            self._complete(overlapped, status, size)
        return overlapped

    def cancel(self, overlapped: Overlapped | None = None) -> None:
        """`CancelIoEx`: abort one pending operation, or all of them."""
        self._require_open()
        for pending in [overlapped] if overlapped else list(self._pending):
            self._complete(pending, ABORTED, 0)

    def close(self) -> None:
        """`CloseHandle`, which aborts pending operations."""
        self.cancel()
        self.closed = True
        if self.port:
            self.port.handles -= 1
            self.port.drop_if_unreferenced()

    def _complete(self, overlapped: Overlapped, status: str, transferred: int) -> None:
        if port := self._pending.pop(overlapped, None):
            port.deliver(Completion(self.key, overlapped, status, transferred), port.machine.now)

    def _require_open(self) -> None:
        if self.closed:
            raise KernelError(f"{self.name} is closed")


def _write_status(packet: object, now: int) -> None:
    if isinstance(packet, Completion):
        packet.overlapped.status = packet.status
        packet.overlapped.transferred = packet.transferred
