"""What the functions of `functional` are made of."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._lazy._batch import Batch
from headrace._lazy._nesting import leaves_of
from headrace._lazy._tensor import Lazy
from headrace._runtime._optional import loaded
from headrace.transforms._recorded import Recorded, Step


def checked(name: str, inpt: Any, takes_arrays: bool = False) -> Any:
    """A transform passes on what it does not know. A function refuses it, as torchvision's do."""
    known = (
        PIL.Image.Image,
        Lazy,
        loaded("torch", "Tensor"),
        Batch,
        _core.Tensor,
        np.ndarray if takes_arrays else (),
    )
    if isinstance(inpt, known) or any(isinstance(leaf, known) for leaf in leaves_of(inpt)):
        return inpt
    raise TypeError(
        f"{name}: got {type(inpt).__name__}, but takes an image, a tensor or a Batch; "
        "use hr.open() for a file, and hr.from_array() for an array"
    )


class Function(Recorded):
    """A step, with the call of torchvision's function that does the same to what cannot be recorded."""

    def __init__(self, step: Step, name: str, **arguments: Any) -> None:
        self._step, self._name, self._given = step, name, arguments

    def __call__(self, *inputs: Any) -> Any:
        return self._make()(checked(self._name, *inputs))

    def _build(self) -> Step:
        return self._step

    def _title(self) -> str:
        return self._name

    def _arguments(self) -> dict[str, Any]:
        return self._given

    def _counterpart(self, v2: Any, arguments: dict[str, Any]) -> Callable[[Any], Any]:
        return functools.partial(getattr(v2.functional, self._name), **arguments)
