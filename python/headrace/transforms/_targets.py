"""Masks, boxes and keypoints, on their way to C++ and back.

Boxes and keypoints are moved at once, on the CPU; a flip does not swap left and right joints. torchvision
itself moves rotated boxes, coordinates of fewer than 32 bits, and masks of bool or of integers outside 0 to
255, with our draws, while the image stays lazy.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace import _core
from headrace._lazy._content import Role
from headrace._lazy._mask import Mask, planes_of
from headrace._lazy._tensor import Lazy, borrowing, forced, make, no_masks
from headrace._runtime._optional import dtype_name, loaded, tv_class
from headrace.transforms._results import tensor_of

Coordinates = _core.transforms.Coordinates
Result = tuple[Any, Role | None]

_UPRIGHT = ("XYXY", "XYWH", "CXCYWH")
_COORDINATE_TYPES = ("float32", "float64", "int32", "int64")


def role_of(leaf: object) -> Role | None:
    """What kind of target a leaf is, if any."""
    if isinstance(leaf, Mask):
        return Role.mask
    if not isinstance(leaf, tv_class("TVTensor")):
        return None
    kinds = ("Mask", Role.tv_mask), ("BoundingBoxes", Role.boxes), ("KeyPoints", Role.keypoints)
    return next((role for name, role in kinds if isinstance(leaf, tv_class(name))), None)


def coordinates_of(leaf: Any) -> Coordinates:
    """The coordinates of boxes or keypoints. They are left out where C++ has no arithmetic for them."""
    values = leaf.as_subclass(loaded("torch", "Tensor"))
    dtype = dtype_name(values.dtype)
    layout = leaf.format.value if isinstance(leaf, tv_class("BoundingBoxes")) else ""
    known = layout in ("", *_UPRIGHT) and dtype in _COORDINATE_TYPES
    numbers = values.reshape(-1).tolist() if known and values.is_cpu and not values.requires_grad else None
    clamps = getattr(leaf, "clamping_mode", "soft") is not None
    return Coordinates([int(length) for length in leaf.canvas_size], numbers, dtype, layout, clamps)


class Target:
    """The items that C++ takes for a target, and the value that their results make."""

    def __init__(self, leaf: Any, role: Role) -> None:
        self._leaf = leaf
        self._planes = None
        contents: Sequence[_core.Node | Coordinates]
        if role in (Role.boxes, Role.keypoints):
            contents = [coordinates_of(leaf)]
        elif (planes := planes_of(leaf)) is not None:
            self._planes = planes
            contents = planes[0].nodes()
        else:
            role, contents = (
                Role.tv_mask,
                [Coordinates(leaf.shape[-2:], None, dtype_name(leaf.dtype), "", False)],
            )
        self.items = [(content, role) for content in contents]

    def value(self, results: Sequence[Result]) -> Any:
        """A mask is lazy even if it is unchanged, so that those of a batch can be stacked without pixels."""
        content, role = results[0]
        if self._planes is not None:
            planes, own = self._planes
            role = role if role is Role.label else own
            mask = tensor_of(planes, [outcome for outcome, _ in results], self._leaf, role)
            if isinstance(mask, Lazy) and mask._is_pending():
                return mask
            return borrowing(make(planes, role), forced(mask)) if len(mask) else no_masks(planes[0], role)
        value = self._leaf
        if content is not None:
            value = _replayed(value, content) if content.deferred else _with_coordinates(value, content)
        return value.as_subclass(loaded("torch", "Tensor")) if role is Role.label else value


def _with_coordinates(leaf: Any, coordinates: Coordinates) -> Any:
    import torch
    from torchvision import tv_tensors

    values = torch.from_numpy(np.array(coordinates.values).reshape(leaf.shape)).to(
        getattr(torch, coordinates.dtype)
    )
    layout = {"format": coordinates.format} if coordinates.format else {}
    return tv_tensors.wrap(values, like=leaf, canvas_size=coordinates.canvas_size, **layout)


def _replayed(leaf: Any, coordinates: Coordinates) -> Any:
    """Has torchvision make the moves that C++ drew."""
    from torchvision.transforms.v2 import functional

    value = forced(leaf)
    for function, numbers, word, fill in coordinates.calls():
        arguments = _arguments_of(function, numbers, word)
        if fill:
            arguments["fill"] = fill[0] if len(fill) == 1 else fill
        value = getattr(functional, function)(value, **arguments)
    return value


def _arguments_of(function: str, numbers: list[float], word: str) -> dict[str, Any]:
    whole = [int(number) for number in numbers]
    match function, numbers:
        case "crop", _:
            return dict(zip(("top", "left", "height", "width"), whole, strict=True))
        case "pad", _:
            return {"padding": whole, "padding_mode": word}
        case "resize", _:
            return {"size": whole}
        case "rotate", [angle, expand, *center]:
            return {"angle": angle, "expand": bool(expand), "center": center or None}
        case "affine", [angle, x, y, scale, shear_x, shear_y, *center]:
            moves = {"angle": angle, "translate": [x, y], "scale": scale, "shear": [shear_x, shear_y]}
            return {**moves, "center": center or None}
        case "perspective", _:
            return {"startpoints": None, "endpoints": None, "coefficients": numbers}
        case "to_dtype", _:
            return {"dtype": loaded("torch", word)}
        case "convert_bounding_box_format", _:
            return {"new_format": word}
        case "clamp_bounding_boxes", _ if word != "auto":
            return {"clamping_mode": word}
    return {}
