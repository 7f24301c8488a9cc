"""The nodes of a [..., C, H, W] tensor: one image, or images with leading dimensions."""

from collections.abc import Callable
from typing import Any

from headrace import _core

Content = _core.Node | _core.Batch
Role = _core.transforms.Role


def mapped(function: Callable[..., _core.Node], content: Content, *others: Content) -> Content:
    """Applies `function` to each image, and to those at its place in `others`."""
    if isinstance(content, _core.Node):
        return function(content, *others)
    return _core.Batch(list(map(function, *map(nodes_of, (content, *others)))), content.shape)


def nodes_of(content: Content) -> list[_core.Node]:
    return [content] if isinstance(content, _core.Node) else content.nodes()


def in_form(content: Content, form: Any) -> Content:
    first = content if isinstance(content, _core.Node) else content[0]
    return content if first.form == form else mapped(lambda node: node.as_form(form), content)


def as_batch(content: Content) -> _core.Batch:
    """One image has shape ()."""
    return _core.Batch([content], ()) if isinstance(content, _core.Node) else content
