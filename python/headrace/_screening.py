"""Finding cut-off files as they are opened, while their sample can still be replaced."""

from contextlib import AbstractContextManager
from contextvars import ContextVar

import PIL.ImageFile

from . import _core
from ._context import holding

_found: ContextVar[list[_core.DecodeError] | None] = ContextVar("screened_out", default=None)


def refuse_cut_off(node: _core.Node) -> None:
    """Raises for a file that lacks its end, if pixels are missing too. Only decoding can say that."""
    if not node.looks_whole and not PIL.ImageFile.LOAD_TRUNCATED_IMAGES:
        (pixels,) = _core.compute(_core.Batch([node.source()]), "cpu", None, None, "HWC", "zeros")
        for error in pixels.failures:
            raise _core.DecodeError(error.source, error.reason)


def screening(errors: list[_core.DecodeError]) -> AbstractContextManager[None]:
    """In this context a cut-off file does not open, and an `hr.Batch` adds its bad files to `errors`."""
    return holding(_found, errors)


def screened(content: _core.Node | bytes) -> _core.Node | bytes:
    """Passes on what was read of a file. Bytes go to Pillow, which decodes them at once."""
    if _found.get() is not None and isinstance(content, _core.Node):
        refuse_cut_off(content)
    return content


def screen_batch(batch: _core.Batch) -> None:
    if (errors := _found.get()) is None:
        return
    for node in batch.nodes():
        if node.error is not None:
            errors.append(node.error)
            continue
        try:
            screened(node)
        except _core.DecodeError as error:
            errors.append(error.with_traceback(None))
