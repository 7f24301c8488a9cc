"""The errors of the library. The compiled module raises these."""

from __future__ import annotations

from typing import Any


class DecodeError(OSError):
    """A file that cannot be decoded. `index` is its position in the flattened batch, where there is one."""

    __module__ = "headrace"

    def __init__(self, source: str, reason: str, index: int | None = None) -> None:
        subject = source if index is None else f"image {index} ({source})"
        super().__init__(f"cannot decode {subject}: {reason}")
        self.source = source
        self.reason = reason
        self.index = index

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.source, self.reason, self.index), self.__dict__


class DeviceError(RuntimeError):
    """A GPU that is missing, unusable, or not the one that a stream or tensor belongs to."""

    __module__ = "headrace"


class OutOfMemoryError(DeviceError):
    """A device has no memory left. Later calls work again once some is free."""

    __module__ = "headrace"
