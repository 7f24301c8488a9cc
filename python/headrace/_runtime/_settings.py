"""Carries `hr.settings`, and Pillow's switches on bad files, to a process that does not inherit them."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import PIL.Image
import PIL.ImageFile

from headrace import _core

_NAMES = (
    "scratch_bytes",
    "locked_bytes",
    "max_file_bytes",
    "max_pixels",
    "max_scans",
    "max_output_bytes",
    "pillow_version",
)
_PILLOW_MODULES = {"LOAD_TRUNCATED_IMAGES": PIL.ImageFile, "MAX_IMAGE_PIXELS": PIL.Image}
_PILLOW_DEFAULTS = {"LOAD_TRUNCATED_IMAGES": False, "MAX_IMAGE_PIXELS": 2**30 // 4 // 3}

# Pillow's switches that have ever been off their default. `changes` keeps sending them, so that another
# process also learns of a return to the default.
_switched: set[str] = set()


class Snapshot(NamedTuple):
    settings: dict[str, int]
    load_truncated_images: bool
    max_image_pixels: int | None

    def by_name(self) -> dict[str, Any]:
        return self.settings | dict(zip(_PILLOW_MODULES, self[1:], strict=True))


def snapshot() -> Snapshot:
    """What holds in this process now, as a value that pickle can store.

    `threads` is left out unless the program has set it, since another process has another share of the cores.
    """
    settings = {name: _get(name) for name in _NAMES} | _core.chosen_settings
    return Snapshot(settings, *map(_get, _PILLOW_MODULES))


def restore(snapshot: Snapshot) -> None:
    apply(snapshot.by_name())


def changes() -> dict[str, Any]:
    """Only the values that the program has set, for a process that may be configured differently."""
    _switched.update(name for name, default in _PILLOW_DEFAULTS.items() if _get(name) != default)
    return _core.chosen_settings | {name: _get(name) for name in _switched}


def for_child() -> dict[str, Any]:
    """`changes`, plus both of Pillow's switches, which a child's import of the main script may alter."""
    return changes() | {name: _get(name) for name in _PILLOW_MODULES}


def apply(values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(_PILLOW_MODULES.get(name, _core.settings), name, value)


def _get(name: str) -> Any:
    return getattr(_PILLOW_MODULES.get(name, _core.settings), name)


class _Imposed:
    """The state of `imposed`: how many threads are inside, their values, and the values to restore."""

    turn = threading.Condition()
    count = 0
    values: ClassVar[dict[str, Any]] = {}
    own: ClassVar[dict[str, Any]] = {}


@contextlib.contextmanager
def imposed(values: dict[str, Any]) -> Iterator[None]:
    """Applies these values to the process for one block. A thread that needs other values waits."""
    with _Imposed.turn:
        _Imposed.turn.wait_for(lambda: not _Imposed.count or _Imposed.values == values)
        if not _Imposed.count:
            _Imposed.values, _Imposed.own = values, {name: _get(name) for name in values}
            apply(values)
        _Imposed.count += 1
    try:
        yield
    finally:
        with _Imposed.turn:
            _Imposed.count -= 1
            if not _Imposed.count:
                apply(_Imposed.own)
                _Imposed.turn.notify_all()
