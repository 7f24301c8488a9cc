"""Ends a fetch: whatever a script could tell from the real thing becomes the real thing."""

from collections import Counter
from typing import Any

import PIL.Image
import torch

from headrace._lazy._image import Image
from headrace._lazy._image_file import ImageFile
from headrace._lazy._layout import Layout
from headrace._lazy._pending import Pending, pending_of
from headrace._lazy._tensor import Lazy, of_role
from headrace._lazy._torch_tensor import LazyTensor
from headrace.torch._structure import replaced
from headrace.torch._tensors import Target

_HOST = Target(torch.device("cpu"), None, None, "raise")


def is_ours(value: Any) -> bool:
    return issubclass(type(value), (Lazy, Image))


def is_pending_tensor(value: Any) -> bool:
    """Whether it is a tensor that holds images whose pixels are still to be made."""
    if not issubclass(type(value), LazyTensor) or value._memory is not None:
        return False
    return value._storage.content is not None and value._storage.blank is None


def pending(tensor: Any) -> Pending:
    images = pending_of(tensor)
    assert images is not None
    return images


def settled(batch: Any, on_host: bool, keeps_images: bool) -> Any:
    """The batch with Pillow's own images and NumPy's own arrays, and `on_host` with torch's own tensors.

    `keeps_images` is for a Dataset that opens `hr.Image`s itself.
    """

    def is_wanted(value: Any) -> bool:
        if isinstance(value, Image):
            return not keeps_images
        return isinstance(value, Lazy) and (on_host or not is_pending_tensor(value))

    def replacements(values: list[Any]) -> list[Any]:
        _compute_together(list(filter(is_pending_tensor, values)))
        return list(map(plain, values))

    return replaced(batch, is_wanted, replacements)


def _whole(tensor: Any) -> Any:
    """All of a tensor's storage."""
    return of_role(tensor._storage, tensor._storage.layout, None)


def _compute_together(tensors: list[Any]) -> None:
    """In one job, so that a shared file is decoded once. Views, also in a Dataset's cache, go on sharing."""
    distinct = list({id(tensor._storage): tensor for tensor in tensors}.values())
    made = _HOST.fill([pending(_whole(tensor)) for tensor in distinct], None)[0] if distinct else []
    for tensor, memory in zip(distinct, made, strict=True):
        storage = tensor._storage
        storage.memory, storage.content = memory.as_strided_(*storage.layout), None
        tensor._force()


def plain(value: Any) -> Any:
    """The real value, with the same memory."""
    if isinstance(value, Image):
        return _plain_image(value)
    memory = value._force()
    if isinstance(memory, torch.Tensor):
        vars(memory).update(value._attributes())
    return memory


def _plain_image(image: Image) -> PIL.Image.Image:
    """An image that was opened keeps the class of Pillow's plugin."""
    plain = image._plain()
    if not isinstance(image, ImageFile) or (file := image._reopen()) is None:
        return plain
    if not file.tile:  # WebP's plugin would decode over these pixels, unless it has decoded before.
        file.load()
    file.filename, file.tile, file.fp = image.filename, [], None
    file.im, file._mode, file._size = plain.im, plain.mode, plain.size
    file.info, file.palette = plain.info, plain.palette
    return file


def as_views(tensors: list[Any]) -> dict[int, tuple[Any, ...]]:
    """How to pickle those lazy tensors that are more than their elements, by their ids.

    Such a tensor has gaps, attributes, or a storage that another one shares. It travels as a view.
    """
    sharing = Counter(id(tensor._storage) for tensor in tensors)
    wholes: dict[int, Any] = {}
    reductions = {}
    for tensor in tensors:
        key, layout, attributes = id(tensor._storage), tensor._layout, tensor._attributes()
        if sharing[key] > 1 or layout != layout.without_gaps() or attributes:
            if key not in wholes:
                wholes[key] = _whole(tensor)
            reductions[id(tensor)] = (
                _view,
                (wholes[key], layout, tensor._role, tensor._is_tv_image, attributes),
            )
    return reductions


def _view(whole: Any, layout: Layout, role: Any, tv_image: bool, attributes: dict[str, Any]) -> Any:
    view = of_role(whole._storage, layout, role, tv_image)
    whole._storage.share(whole, view)
    vars(view).update(attributes)
    return view
