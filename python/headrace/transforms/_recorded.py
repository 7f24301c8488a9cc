"""Transforms that C++ draws and records."""

import functools
import inspect
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

from headrace import _core
from headrace._lazy._mask import Mask
from headrace._runtime import _random
from headrace._runtime._optional import tv_class
from headrace.transforms import _arguments as read
from headrace.transforms._edits import Watch, Watched
from headrace.transforms._foreign import torchvision_v2
from headrace.transforms._run import Run
from headrace.transforms._transform import sample_in

Step = _core.transforms.Step


class Recorded(Watched):
    """A subclass keeps its arguments as attributes of their names, and `_build` makes a C++ step of them.

    Its `__init__` ends with `super().__init__()`, which checks them. An edit of one builds a new step.
    """

    _takes_arrays: ClassVar[bool] = False

    def __init__(self) -> None:
        self._run()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for method in ("check_inputs", "make_params", "transform"):
            if method in vars(cls):
                raise TypeError(
                    f"{cls.__name__}: a built-in transform draws and records in C++, and would not call "
                    f"{method}(); override forward(), or subclass Transform"
                )

    def forward(self, *inputs: Any) -> Any:
        return self._made()(inputs[0] if len(inputs) == 1 else sample_in(self, inputs))

    def _build(self) -> Step:
        raise NotImplementedError

    def _run(self) -> Run:
        run: Run = self._made()
        return run

    def _make(self) -> Any:
        return Run(self._build(), [self])

    def _watch(self, watch: Watch) -> None:
        super()._watch(watch)
        for name in _parameters(self._stock_class()):
            watch.add(getattr(self, name, None))

    def _title(self) -> str:
        return type(self).__name__

    def _number(self, argument: str) -> float:
        return read.number(self._title(), argument, getattr(self, argument))

    def _integer(self, argument: str) -> int:
        return read.integer(self._title(), argument, getattr(self, argument))

    def _draw(self, size: Sequence[int] = (1, 1)) -> dict[str, float]:
        """The parameters of one draw, for an empty canvas of (height, width)."""
        steps = _core.transforms
        trace, canvas = steps.Trace(), steps.Coordinates(size, [], "float32", "", False)
        self._run().step.run_items([(canvas, steps.Role.keypoints)], *_random.take(1)[:2], trace)
        return dict(trace.draws()[0][2])

    def _stock_class(self) -> type:
        for kind in type(self).__mro__:
            if kind.__module__.startswith("headrace."):
                break
        return kind

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _parameters(self._stock_class())}

    def _torchvision(self, reason: Exception) -> Any:
        """The same transform from torchvision, for what cannot be recorded."""
        v2 = torchvision_v2(reason)
        return self._counterpart(
            v2, {name: _as_torchvision(value) for name, value in self._arguments().items()}
        )

    def _counterpart(self, v2: Any, arguments: dict[str, Any]) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return getattr(v2, self._stock_class().__name__)(**arguments)


class ByChance(Recorded):
    """A transform that applies with the chance `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p
        super().__init__()


@functools.cache
def _parameters(kind: type) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)


def _as_torchvision(argument: Any) -> Any:
    """An argument with torchvision's types in place of ours."""
    from torchvision.transforms import InterpolationMode as Theirs

    if isinstance(argument, dict):
        return {tv_class("Mask") if key is Mask else key: value for key, value in argument.items()}
    return Theirs(argument.value) if isinstance(argument, read.InterpolationMode) else argument
