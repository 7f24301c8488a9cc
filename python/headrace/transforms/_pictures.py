"""The way back from a tensor or an array to a picture."""

from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._lazy._values import node_of, wrap
from headrace.transforms._foreign import torchvision_v2
from headrace.transforms._sample import is_picture_array
from headrace.transforms._targets import role_of
from headrace.transforms._transform import Transform

_TRUNCATE_AND_WRAP = 3  # The value of C++'s `Rounding` that matches NumPy's cast from float to uint8.


class ToPILImage(Transform):
    """Makes a picture of a CHW tensor or an HWC array. Floats are multiplied by 255 and truncated."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if isinstance(inpt, PIL.Image.Image):
            return inpt
        node = node_of(inpt)
        if node is None and isinstance(inpt, np.ndarray) and is_picture_array(inpt, ("uint8",)):
            node = _core.from_pixels(inpt)
        if (
            node is None
            or node.dtype not in ("uint8", "float32")
            or self.mode not in (None, node.as_form("picture").mode)
        ):
            reason = f"ToPILImage: a {type(inpt).__name__} for mode {self.mode} is not recorded"
            return torchvision_v2(reason).functional.to_pil_image(inpt, self.mode)
        if node.dtype == "float32":
            node = _core.cv.scale_and_shift(node, [255] * 4, [0] * 4, "uint8", _TRUNCATE_AND_WRAP)
        return wrap(node.as_form("picture"))

    def _places(self, leaves: list[Any]) -> list[int]:
        images = [place for place in super()._places(leaves) if role_of(leaves[place]) is None]
        return images + [place for place, leaf in enumerate(leaves) if isinstance(leaf, np.ndarray)]
