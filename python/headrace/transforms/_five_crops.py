"""Transforms that cut several crops of one image. Sizes are (height, width)."""

from collections.abc import Sequence
from typing import Any

from headrace._lazy._nesting import leaves_of, rebuilt
from headrace.transforms import _arguments as read
from headrace.transforms import _functional_geometry as functional
from headrace.transforms._foreign import batches_in
from headrace.transforms._targets import role_of
from headrace.transforms._transform import Transform, sample_in


class FiveCrop(Transform):
    """Makes a tuple of each image or Batch: crops of `size` at the four corners, then in the middle."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = read.height_width(type(self).__name__, size)

    def forward(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        leaves = leaves_of(value)
        self.check_inputs(leaves)
        for place in batches_in(type(self).__name__, leaves) or self._places(leaves):
            leaves[place] = self.transform(leaves[place], {})
        return rebuilt(value, iter(leaves))

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if any(role_of(leaf) is not None for leaf in flat_inputs):
            raise TypeError(
                f"{type(self).__name__}: masks, boxes and keypoints cannot follow several crops; "
                "pass only images"
            )

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return functional.five_crop(inpt, self.size)


class TenCrop(FiveCrop):
    """FiveCrop's crops, and then those of the flipped image."""

    def __init__(self, size: int | Sequence[int], vertical_flip: bool = False) -> None:
        super().__init__(size)
        self.vertical_flip = vertical_flip

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return functional.ten_crop(inpt, self.size, self.vertical_flip)
