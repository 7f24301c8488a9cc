"""Transforms that hold other callables, or none."""

import functools
import itertools
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from headrace import _core
from headrace._lazy._nesting import is_deeper
from headrace._runtime._optional import loaded
from headrace.transforms._edits import Watch, Watched
from headrace.transforms._foreign import each_alike, holds_batch, per_sample
from headrace.transforms._recorded import Recorded, Step
from headrace.transforms._run import Run
from headrace.transforms._sample import subjects
from headrace.transforms._transform import Transform, sample_in

_Stage = Callable[..., Any]
_MOST_DEPTH = 64


class Container(Watched):
    """Holds `transforms`. Users edit the list and its members at any time."""

    transforms: Sequence[_Stage]

    def __init__(self, transforms: Sequence[_Stage]) -> None:
        self.transforms = _checked_members(type(self).__name__, transforms)
        self._check_nesting()

    def _check_nesting(self) -> None:
        if is_deeper(self, _MOST_DEPTH, _members_of):
            raise ValueError(
                f"{type(self).__name__}: transforms are nested more than {_MOST_DEPTH} deep, or one holds "
                "itself; put them side by side in one list"
            )

    def extra_repr(self) -> str:
        self._check_nesting()
        return "\n" + "".join(textwrap.indent(f"{transform!r}\n", "    ") for transform in self.transforms)

    def _watch(self, watch: Watch) -> None:
        super()._watch(watch)
        watch.add(self.transforms)
        for member in self.transforms:
            if isinstance(member, Watched) and member._is_stock:
                member._watch(watch)

    def _stages(self) -> list[_Stage]:
        """The runs and other callables that stand for it, in order."""
        stages: list[_Stage] = self._made()
        return stages


def _members_of(transform: _Stage) -> Sequence[_Stage]:
    return getattr(transform, "transforms", ()) if isinstance(transform, Container) else ()


def stages_of(transform: _Stage) -> list[_Stage]:
    if isinstance(transform, Container) and transform._is_stock:
        return transform._stages()
    if isinstance(transform, Recorded) and transform._is_stock:
        return [transform._run()]
    return [transform]


def _checked_members(name: str, transforms: Any) -> Sequence[_Stage]:
    if not isinstance(transforms, (Sequence, loaded("torch.nn", "ModuleList"))) or not all(
        map(callable, transforms)
    ):
        raise TypeError(f"{name}: transforms is {transforms!r}; it must be a sequence of callables")
    if not transforms:
        raise ValueError(f"{name}: transforms is empty; pass at least one")
    for member in transforms:
        if isinstance(member, type) and issubclass(member, Transform):
            raise TypeError(f"{name}: transforms holds a class; write {member.__name__}(), with parentheses")
    return transforms


def apply_stage(name: str, stage: _Stage, value: Any, unpack: bool) -> Any:
    """Calls a container's member. On a Batch, a plain callable gets one image at a time."""
    if isinstance(stage, Run):
        return stage(value)
    if not (isinstance(stage, Transform) and stage._is_stock) and holds_batch(value):
        return per_sample(name, functools.partial(each_alike, stage), value)
    return stage(*value) if unpack else stage(value)


class Compose(Container):
    """Applies each transform or plain callable in turn. On a Batch, a callable gets one image at a time."""

    def forward(self, *inputs: Any) -> Any:
        value = inputs[0] if len(inputs) == 1 else sample_in(self, inputs)
        for stage in self._made():
            value = (
                stage(value) if type(stage) is Run else apply_stage("Compose", stage, value, len(inputs) > 1)
            )
        return value

    def _make(self) -> list[_Stage]:
        """Joins neighbouring recorded transforms into one C++ step."""
        parts = [part for transform in self.transforms for part in stages_of(transform)]
        stages: list[_Stage] = []
        for is_run, group in itertools.groupby(parts, lambda part: isinstance(part, Run)):
            members: list[Any] = list(group)
            stages += [Run.joined(members)] if is_run else members
        return stages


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


class Identity(Recorded):
    """Changes nothing."""

    def _build(self) -> Step:
        return _core.transforms.compose([])
