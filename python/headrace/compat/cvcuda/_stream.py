"""Streams, and each thread's current one."""

from __future__ import annotations

import threading
from typing import Any, ClassVar

from ... import _core


class _Entered(threading.local):
    def __init__(self) -> None:
        self.streams: list[Stream] = []


_entered = _Entered()
_creating = threading.Lock()


class _Current:
    def __get__(self, instance: object, owner: object) -> Stream:
        return _entered.streams[-1] if _entered.streams else Stream.default


class Stream:
    """A non-blocking stream. It is made at its first use, on the data's device or else the thread's."""

    default: ClassVar[Stream]
    current = _Current()

    def __init__(self) -> None:
        self._queue: Any = None

    def _made(self, device: _core.Device | None = None) -> Any:
        with _creating:
            if self._queue is None:
                self._queue = _core.Stream(device)
        return self._queue

    @property
    def handle(self) -> int:
        return _core.stream_handle(self._made())

    @property
    def id(self) -> int:
        return id(self)

    def sync(self) -> None:
        """Waits for the work that is queued. An operator's is queued when its pixels are asked for."""
        if self._queue is not None:
            _core.synchronize_stream(self._queue)

    def wait_stream(self, other: Stream) -> None:
        """Later work on this stream starts after what is queued on `other`. The host waits for it."""
        as_stream(other).sync()

    def __int__(self) -> int:
        return self.handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def __enter__(self) -> Stream:
        _entered.streams.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        _entered.streams.pop()


def as_stream(stream: Any, /) -> Stream:
    """Wraps another library's stream, or a handle."""
    if isinstance(stream, Stream):
        return stream
    _core.stream_handle(stream)
    wrapper = Stream()
    wrapper._queue = 0 if stream is None else stream
    return wrapper


Stream.default = as_stream(0)


def queue_for(stream: object, device: _core.Device) -> object:
    """What to give `_core` for work on `device` that is asked for on `stream`, or on the current one."""
    if device.type == "cpu":
        return None
    return (Stream.current if stream is None else as_stream(stream))._made(device)
