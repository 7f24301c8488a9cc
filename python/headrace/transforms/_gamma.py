"""torchvision's gamma curve, recorded as a table."""

import contextlib
import math
from typing import Any

import PIL.Image

from headrace._lazy._arguments import table
from headrace._lazy._open import from_array
from headrace.transforms import _arguments as read
from headrace.transforms._foreign import torchvision_v2
from headrace.transforms._results import value_of
from headrace.transforms._sample import Unrecordable, images_of
from headrace.transforms._targets import role_of
from headrace.transforms._transform import Transform

_NAME = "adjust_gamma"
_JUST_UNDER_256 = 256 - 1e-3


class Gamma(Transform):
    """Gives uint8 tensors the table that torchvision gives Pillow images."""

    def __init__(self, gamma: float, gain: float) -> None:
        self.gamma, self.gain = read.number(_NAME, "gamma", gamma), read.number(_NAME, "gain", gain)
        if not self.gamma >= 0 or not math.isfinite(self.gain):
            raise ValueError(
                f"{_NAME}: gamma is {gamma} and gain is {gain}; gamma must be 0 or more, and gain finite"
            )
        self._levels = [
            int(_JUST_UNDER_256 * self.gain * (level / 255) ** self.gamma) for level in range(256)
        ]

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if role_of(inpt) is not None:
            return inpt
        if isinstance(inpt, PIL.Image.Image):
            return from_array(inpt).convert("RGB").point(self._levels * 3).convert(inpt.mode)
        with contextlib.suppress(Unrecordable):
            images = images_of(_NAME, inpt)
            if images[0].dtype == "uint8":
                levels = table(self._levels * images[0].channels, images[0].as_form("picture").mode)
                return value_of(images, images.record("look_up", levels).nodes(), inpt)
        theirs = torchvision_v2(f"{_NAME}: it is recorded only for pictures and uint8 images")
        return theirs.functional.adjust_gamma(inpt, self.gamma, self.gain)
