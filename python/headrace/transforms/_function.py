"""What the functions of `functional` are made of."""

import functools
from collections.abc import Callable
from typing import Any

from headrace.transforms._recorded import Recorded, Step


class Function(Recorded):
    """A step, with the call of torchvision's function that does the same to what cannot be recorded."""

    def __init__(self, step: Step, name: str, **arguments: Any) -> None:
        self._step, self._name, self._given = step, name, arguments

    def _build(self) -> Step:
        return self._step

    def _title(self) -> str:
        return self._name

    def _arguments(self) -> dict[str, Any]:
        return self._given

    def _counterpart(self, v2: Any, arguments: dict[str, Any]) -> Callable[[Any], Any]:
        return functools.partial(getattr(v2.functional, self._name), **arguments)
