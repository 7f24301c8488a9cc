"""Transforms that hold other callables."""

import functools
import itertools
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from headrace._batch import Batch
from headrace.transforms._arguments import loaded
from headrace.transforms._foreign import each_alike, per_sample
from headrace.transforms._recorded import Recorded, Run
from headrace.transforms._sample import leaves_of, subjects
from headrace.transforms._transform import Transform, sample_in

_Stage = Callable[..., Any]


class Compose(Transform):
    """Applies each transform or plain callable in turn. On a Batch, a callable gets one image at a time."""

    _plan: tuple[list[_Stage], list[_Stage]] = [], []

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        if not isinstance(transforms, Sequence) or not all(map(callable, transforms)):
            raise TypeError(f"Compose: transforms is {transforms!r}; it must be a sequence of callables")
        if not transforms:
            raise ValueError("Compose: transforms is empty; pass at least one")
        self.transforms = transforms

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_plan"}

    def forward(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        for stage in self._stages():
            if type(stage) is Run:
                value = stage(value)
            elif not _is_stock(stage) and any(isinstance(leaf, Batch) for leaf in leaves_of(value)):
                value = per_sample("Compose", functools.partial(each_alike, stage), value)
            else:
                value = stage(*value) if len(inputs) > 1 else stage(value)
        return value

    def extra_repr(self) -> str:
        return "\n" + "".join(textwrap.indent(f"{transform!r}\n", "    ") for transform in self.transforms)

    def _parts(self) -> list[_Stage]:
        parts: list[_Stage] = []
        for transform in self.transforms:
            if isinstance(transform, Recorded) and transform._is_stock:
                parts.append(transform._built or transform._run())
            elif isinstance(transform, Compose) and transform._is_stock:
                parts += transform._parts()
            else:
                parts.append(transform)
        return parts

    def _stages(self) -> list[_Stage]:
        """The parts, with neighbouring runs joined. Users edit the list and its members at any time."""
        parts = self._parts()
        seen, stages = self._plan
        if parts != seen:
            stages = []
            for is_run, group in itertools.groupby(parts, lambda part: type(part) is Run):
                members: list[Any] = list(group)
                stages += [Run.joined(members)] if is_run else members
            self._plan = parts, stages
        return stages


def _is_stock(stage: _Stage) -> bool:
    return isinstance(stage, Transform) and stage._is_stock


class Lambda(Transform):
    """Applies `lambd` to everything in the sample that has one of `types`, by default any."""

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda: lambd is {lambd!r}; it must be callable")
        self.lambd = lambd
        self.types = types or (object,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt

    def extra_repr(self) -> str:
        return (
            f"{getattr(self.lambd, '__name__', self.lambd)}, types={[kind.__name__ for kind in self.types]}"
        )

    def _places(self, leaves: list[Any]) -> list[int]:
        """Everything but the tensors that are labels."""
        images, tensor = subjects("Lambda", leaves), loaded("torch", "Tensor")
        return [place for place, leaf in enumerate(leaves) if place in images or not isinstance(leaf, tensor)]
