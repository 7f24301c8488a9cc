"""Transforms that make tensors, and change their type and range."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace import _core
from headrace._runtime._optional import dtype_name, loaded
from headrace.transforms import _arguments as read
from headrace.transforms._recorded import Recorded, Step

_steps = _core.transforms
_MISSING = object()
_IMAGE_ROLES = 3


class ToTensor(Recorded):
    """Makes a float32 CHW tensor of a picture or an HWC array, dividing bytes by 255."""

    _takes_arrays = True

    def _build(self) -> Step:
        return _steps.to_tensor()


class PILToTensor(Recorded):
    """Makes a CHW tensor of a picture, and keeps its values."""

    def _build(self) -> Step:
        return _steps.pil_to_tensor()


class ToImage(Recorded):
    """Makes a CHW `tv_tensors.Image` of a picture, a tensor or an HWC array, and keeps its values."""

    _takes_arrays = True

    def _build(self) -> Step:
        return _steps.to_image()


class ToPureTensor(Recorded):
    """Makes a plain tensor of a `tv_tensors.Image`."""

    def _build(self) -> Step:
        return _steps.to_pure_tensor()


class ToDtype(Recorded):
    """Changes a tensor's type to torch's, NumPy's or a named one. With `scale`, 255 becomes 1.0.

    It multiplies by 1/255 where `ToTensor` divides by 255, so the last bit can differ, as in torchvision.
    """

    def __init__(self, dtype: Any, scale: bool = False) -> None:
        self.dtype = dtype
        self.scale = scale
        super().__init__()

    def extra_repr(self) -> str:
        return f"dtype={self.dtype}, scale={self.scale}"

    def _build(self) -> Step:
        if not isinstance(self.dtype, dict):
            return self._by_role(read.per_role(self.dtype, None)[:_IMAGE_ROLES])
        return self._by_role(read.per_role(self.dtype, _MISSING))

    def _by_role(self, dtypes: list[Any]) -> Step:
        """Pictures, and the roles that `dtypes` does not reach, stay as they are."""
        steps = read.per_role(_steps.compose([]), None)
        for role, dtype in enumerate(dtypes):
            if role and (dtype is not None or not isinstance(self.dtype, dict)):
                steps[role] = self._convert(dtype, is_image=role < _IMAGE_ROLES)
        return _steps.by_role(steps)

    def _convert(self, dtype: Any, is_image: bool) -> Step:
        if dtype is _MISSING:
            return _steps.unrecordable(
                f'ToDtype: {self.dtype} has no dtype for this type; add it, or "others"'
            )
        name = _name_of(dtype)
        try:
            return _steps.to_dtype(name, bool(self.scale)) if is_image else _steps.cast_targets(name)
        except ValueError as error:
            return _steps.unrecordable(f"ToDtype: {error}")

    def _arguments(self) -> dict[str, Any]:
        def theirs(dtype: Any) -> Any:
            return None if dtype is None else loaded("torch", _name_of(dtype))

        if isinstance(self.dtype, dict):
            return {"dtype": {kind: theirs(dtype) for kind, dtype in self.dtype.items()}, "scale": self.scale}
        return {"dtype": theirs(self.dtype), "scale": self.scale}


def _name_of(dtype: Any, transform: str = "ToDtype") -> str:
    if isinstance(dtype, loaded("torch", "dtype")) or dtype == "bfloat16":
        return str(dtype_name(dtype))
    if dtype is not None:
        with contextlib.suppress(TypeError):
            return str(np.dtype(dtype).name)
    raise ValueError(f"{transform}: dtype is {dtype!r}; it must be torch's or NumPy's dtype, or its name")


class ConvertImageDtype(Recorded):
    """`ToDtype` with `scale`, which also casts masks, boxes and keypoints."""

    def __init__(self, dtype: Any = "float32") -> None:
        self.dtype = dtype
        super().__init__()

    def extra_repr(self) -> str:
        return f"dtype={self.dtype}"

    def _build(self) -> Step:
        return ToDtype({"others": _name_of(self.dtype, "ConvertImageDtype")}, scale=True)._build()

    def _arguments(self) -> dict[str, Any]:
        return {"dtype": loaded("torch", _name_of(self.dtype))}


class Normalize(Recorded):
    """Subtracts `mean` from each channel of a float tensor and divides by `std`."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        self.mean = read.floats("Normalize", "mean", mean)
        self.std = read.floats("Normalize", "std", std)
        self.inplace = inplace
        super().__init__()

    def _build(self) -> Step:
        mean, std = read.floats("Normalize", "mean", self.mean), read.floats("Normalize", "std", self.std)
        step = _steps.normalize(mean, std)
        return _steps.in_place(step) if self.inplace else step
