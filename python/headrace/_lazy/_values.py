"""Between the values that users hold and the nodes that C++ works on."""

from typing import Any

from headrace import _core
from headrace._lazy._image import Image
from headrace._lazy._tensor import Lazy, as_batch, make


def node_of(value: object) -> _core.Node | None:
    """The node of an `hr.Image` or of a lazy tensor of one image. A computed `hr.Image` gives a snapshot."""
    if isinstance(value, Image):
        return value._current_node()
    content = value._pending() if isinstance(value, Lazy) else None
    return content if isinstance(content, _core.Node) else None


def wrap(node: _core.Node, like: object = None) -> Any:
    """An `hr.Image` or a lazy tensor, by the node's form. The image `like` passes on its palette and info."""
    return Image._lazy(node, like) if node.form == "picture" else make(node)


def lazy_batch_of(value: object) -> _core.Batch | None:
    """The images of a lazy tensor that has not been computed. One image has shape ()."""
    content = value._pending() if isinstance(value, Lazy) else None
    return None if content is None else as_batch(content)
