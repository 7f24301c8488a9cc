"""Carries `hr.settings`, and Pillow's switches on bad files, to a process that does not inherit them."""

from typing import NamedTuple

import PIL.Image
import PIL.ImageFile

from . import _core

_NAMES = ("threads", "scratch_bytes", "max_pixels", "max_scans", "max_output_bytes", "pillow_version")


class Snapshot(NamedTuple):
    settings: dict[str, int]
    load_truncated_images: bool
    max_image_pixels: int | None


def snapshot() -> Snapshot:
    """What holds in this process now, as a value that pickle can store.

    `threads` is left out while it has its default, since another process has another share of the cores.
    """
    settings = {name: getattr(_core.settings, name) for name in _NAMES}
    if settings["threads"] == _core.share_of_cores():
        del settings["threads"]
    return Snapshot(settings, PIL.ImageFile.LOAD_TRUNCATED_IMAGES, PIL.Image.MAX_IMAGE_PIXELS)


def restore(snapshot: Snapshot) -> None:
    for name, value in snapshot.settings.items():
        setattr(_core.settings, name, value)
    PIL.ImageFile.LOAD_TRUNCATED_IMAGES = snapshot.load_truncated_images
    PIL.Image.MAX_IMAGE_PIXELS = snapshot.max_image_pixels
