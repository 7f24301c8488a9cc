"""Turns a step's resulting nodes into images and tensors, which share memory where torchvision's would."""

from collections.abc import Sequence
from typing import Any

import PIL.Image

from headrace import _core
from headrace._lazy._cell import Part
from headrace._lazy._parts import WHOLE, Content, Window
from headrace._lazy._tensor import Lazy, make
from headrace._lazy._value_type import IMAGES, ValueType
from headrace._lazy._values import wrap

Shared = _core.transforms.Shared
Outcome = _core.Node | Shared | None


def value_of(images: _core.Batch, outcomes: Sequence[Outcome], leaf: Any) -> Any:
    """What takes the place of `leaf`, given what became of each of its images."""
    if not isinstance(leaf, PIL.Image.Image):
        return tensor_of(images, outcomes, leaf, IMAGES)
    return wrap(outcomes[0], leaf) if isinstance(outcomes[0], _core.Node) else leaf


def tensor_of(images: _core.Batch, outcomes: Sequence[Any], leaf: Any, value_type: ValueType) -> Any:
    """The same for a tensor or an array, whose images all had one draw."""
    if all(outcome is None for outcome in outcomes):
        return leaf
    nodes = [_node_of(outcome) or images[place] for place, outcome in enumerate(outcomes)]
    shared = [outcome for outcome in outcomes if isinstance(outcome, Shared)]
    # A stand-in for a bad file may have been passed on while the others were changed.
    if len(shared) < len(outcomes) or value_type.empty:
        return _fresh(nodes, images.shape, value_type)
    for writes in zip(*(outcome.writes for outcome in shared), strict=True):
        left, top, first = writes[0]
        _write(leaf, _part(leaf, left, top, first), _core.Batch([node for *_, node in writes], images.shape))
    if shared[0].is_input:
        return leaf
    result, corner = _fresh(nodes, images.shape, value_type), shared[0].corner
    return result if corner is None else result._as_view_of(leaf, _part(leaf, *corner, nodes[0]))


def _node_of(outcome: Outcome) -> _core.Node | None:
    return outcome.node if isinstance(outcome, Shared) else outcome


def _fresh(nodes: list[_core.Node], shape: tuple[int, ...], value_type: ValueType) -> Any:
    if value_type == IMAGES and not shape:
        return wrap(nodes[0])
    return make(_core.Batch(nodes, shape), value_type, tv_image=nodes[0].form == "tv_image")


def _part(leaf: Any, left: int, top: int, node: _core.Node) -> Part:
    width, height = node.size
    return WHOLE if (height, width) == leaf.shape[-2:] else Window(left, top, left + width, top + height)


def _write(leaf: Any, part: Part, content: Content) -> None:
    if isinstance(leaf, Lazy) and part is WHOLE:
        leaf._write(content)
    else:
        make(content)._as_view_of(leaf, part)._write(content)
