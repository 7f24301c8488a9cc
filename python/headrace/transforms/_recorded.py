"""Transforms that C++ draws and records."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

from headrace import _core, _random
from headrace._mask import Mask
from headrace._optional import tv_class
from headrace.transforms import _arguments as read
from headrace.transforms._foreign import torchvision_v2
from headrace.transforms._run import Run
from headrace.transforms._transform import Transform, sample_in

Step = _core.transforms.Step


class Recorded(Transform):
    """A subclass keeps its arguments as attributes of their names, and `_build` makes a C++ step of them.

    Its `__init__` ends with `super().__init__()`, which checks them. Setting one later builds a new step.
    """

    # How often any built step in this process was outdated, so that containers seldom ask their members.
    _edits: ClassVar[int] = 0
    _takes_arrays: ClassVar[bool] = False
    _built: Run | None = None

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

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if vars(self).pop("_built", None):
            Recorded._edits += 1

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_built"}

    def forward(self, *inputs: Any) -> Any:
        return self._run()(sample_in(self, inputs))

    def _build(self) -> Step:
        raise NotImplementedError

    def _run(self) -> Run:
        run = self._built
        if run is None:
            run = vars(self)["_built"] = Run(self._build(), [self])
        return run

    def _title(self) -> str:
        return type(self).__name__

    def _number(self, argument: str) -> float:
        return read.number(self._title(), argument, getattr(self, argument))

    def _integer(self, argument: str) -> int:
        return read.integer(self._title(), argument, getattr(self, argument))

    def _draw(self, size: Sequence[int] = (1, 1)) -> dict[str, float]:
        """The parameters of one draw, for an empty canvas of (height, width)."""
        steps = _core.transforms
        trace, canvas = steps.Trace(), steps.Marks(size, [], "float32", "", False)
        self._run().step.run_items([(canvas, steps.Role.keypoints)], *_random.take(1)[:2], trace)
        return dict(trace.draws()[0][2])

    def _stock_class(self) -> type:
        return next(kind for kind in type(self).__mro__ if kind.__module__.startswith("headrace."))

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(self._stock_class()).parameters}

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


def _as_torchvision(argument: Any) -> Any:
    """An argument with torchvision's types in place of ours."""
    from torchvision.transforms import InterpolationMode as Theirs

    if isinstance(argument, dict):
        return {tv_class("Mask") if key is Mask else key: value for key, value in argument.items()}
    return Theirs(argument.value) if isinstance(argument, read.InterpolationMode) else argument
