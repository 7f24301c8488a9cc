"""Turns a step's resulting nodes into images and tensors, which share memory where torchvision's would."""

from collections.abc import Sequence
from typing import Any

import PIL.Image

from headrace import _core
from headrace._lazy._content import Role
from headrace._lazy._tensor import Lazy, borrowing, forced, make, no_masks
from headrace._lazy._values import wrap

Shared = _core.transforms.Shared
Outcome = _core.Node | Shared | None


def value_of(images: _core.Batch, outcomes: Sequence[Outcome], leaf: Any) -> Any:
    """What takes the place of `leaf`, given what became of each of its images."""
    if not isinstance(leaf, PIL.Image.Image):
        return tensor_of(images, outcomes, leaf, None)
    return wrap(outcomes[0], leaf) if isinstance(outcomes[0], _core.Node) else leaf


def tensor_of(images: _core.Batch, outcomes: Sequence[Any], leaf: Any, role: Role | None) -> Any:
    """The same for a tensor or an array, whose images all had one draw."""
    if all(outcome is None for outcome in outcomes):
        return leaf
    nodes = [_node_of(outcome) or images[place] for place, outcome in enumerate(outcomes)]
    shared = [outcome for outcome in outcomes if isinstance(outcome, Shared)]
    if 0 in leaf.shape:
        return no_masks(nodes[0], role)
    # A stand-in for a bad file may have been passed on while the others were changed.
    if len(shared) < len(outcomes):
        return _fresh(nodes, images.shape, role)
    for writes in zip(*(outcome.writes for outcome in shared), strict=True):
        left, top, _ = writes[0]
        content = _core.Batch([node for *_, node in writes], images.shape)
        _window(leaf, left, top, make(content, role))._write(content)
    if shared[0].is_input:
        return leaf
    result, corner = _fresh(nodes, images.shape, role), shared[0].corner
    return result if corner is None else _window(leaf, *corner, result)


def _node_of(outcome: Outcome) -> _core.Node | None:
    return outcome.node if isinstance(outcome, Shared) else outcome


def _fresh(nodes: list[_core.Node], shape: tuple[int, ...], role: Role | None) -> Any:
    if role is None and not shape:
        return wrap(nodes[0])
    return make(_core.Batch(nodes, shape), role, tv_image=nodes[0].form == "tv_image")


def _window(leaf: Any, left: int, top: int, like: Lazy) -> Any:
    """The view of a rectangle of `leaf` that has the class and the size of `like`."""
    height, width = like._layout.shape[-2:]
    if isinstance(leaf, Lazy) and leaf._memory is None and leaf._storage.content is not None:
        return leaf._view(leaf._layout.narrowed(-2, top, height).narrowed(-1, left, width), like._alike)
    return borrowing(like, forced(leaf)[..., top : top + height, left : left + width])
