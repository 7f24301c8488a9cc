"""`hr.encode`, which makes files of images, and the pixels that such a JPEG holds."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._io import _pillow, _saving
from headrace._lazy import _nesting, _values
from headrace._lazy._batch import Batch
from headrace._lazy._image import Image
from headrace._lazy._mask import is_mask
from headrace._lazy._stack import contents_of
from headrace._lazy._tensor import Lazy

_CHANNELS_LAST = {None: None, "CHW": False, "NCHW": False, "HWC": True, "NHWC": True}

# An image is kept as it is, since Pillow writes some of its `info` to the file.
_Item = _core.Node | PIL.Image.Image


def encode(
    images: Iterable[Any] | _core.Tensor,
    format: str = "jpeg",
    *,
    device: object = None,
    stream: object = None,
    layout: str | None = None,
    **options: Any,
) -> list[bytes]:
    """The file that Pillow's `save` writes for each image, with these `options`, in row-major order.

    - `images` is what `compute` takes, or uint8 arrays of any library on any device: one, or a list.
    - `layout` is "CHW" or "HWC". It is needed only for arrays whose shape fits both, which are otherwise
      taken as HWC if they are NumPy's, and else as CHW.
    - `device` encodes RGB and grey JPEGs, with `quality`, `subsampling`, `optimize` and any metadata. Other
      formats, modes and options go to Pillow, on `settings.threads` threads.
    - It reads arrays after the work that is queued on `stream`, and returns when the files are done.
    """
    if layout not in _CHANNELS_LAST:
        raise ValueError(f"encode: layout is {layout!r}, but must be 'CHW' or 'HWC'")
    format = _pillows_name(format)
    whole = isinstance(images, Batch) or _is_array(images)
    items = list(_items([images] if whole else _nesting.as_list("encode", images), layout, stream))
    files: dict[int, bytes] = {}
    if format == "JPEG" and (jpeg := _saving.jpeg_options(options)):
        nodes = {place: node for place, node in enumerate(map(_node_for_jpeg, items)) if node is not None}
        opening = _saving.Openings(options).with_comment
        if "comment" in options:
            openings = [opening(options["comment"])] * len(nodes)
        else:
            openings = [opening(comment_of(items[place])) for place in nodes]
        made, _ = _core.encode_jpeg(list(nodes.values()), device, stream, True, *jpeg, openings)
        if len(made) == len(items):
            return made
        files.update(zip(nodes, made, strict=True))
    if stream is not None:
        _core.synchronize_stream(stream)
    # Two threads must not save one image at once.
    left = {id(item): item for place, item in enumerate(items) if place not in files}
    saved = _pillow.in_parallel(
        lambda item: _saving.saved(_picture(item), format, **options), [*left.values()]
    )
    by_identity = dict(zip(left, saved, strict=True))
    return [files.get(place) or by_identity[id(item)] for place, item in enumerate(items)]


def compressed(node: _core.Node, quality: int, subsampling: int | None = None) -> _core.Node:
    """Records what a JPEG of the image decodes to. `subsampling` is Pillow's number, by default 4:2:0."""
    fields: dict[str, Any] = {} if subsampling is None else {"subsampling": subsampling}
    node = node.record("jpeg_blocks", quality=quality, **fields)
    return node if node.channels == 1 else node.record("jpeg_colour", **fields)


def _pillows_name(format: str) -> str:
    if (name := str(format).upper()) in ("JPEG", "JPG"):
        return "JPEG"
    PIL.Image.init()
    if name not in PIL.Image.SAVE:
        raise ValueError(
            f"encode: format is {format!r}, but must be one that Pillow writes, such as 'jpeg' or 'png'"
        )
    return name


def _is_array(value: object) -> bool:
    return hasattr(type(value), "__dlpack__") or hasattr(type(value), "__cuda_array_interface__")


def _items(values: Iterable[Any], layout: str | None, stream: object) -> Iterator[_Item]:
    """Neighbours of one type are taken together, so that a long list costs little Python."""
    for kind, group in itertools.groupby(values, type):
        alike = list(group)
        if issubclass(kind, PIL.Image.Image):
            yield from alike
        elif issubclass(kind, list | tuple):
            leaves: list[Any] = []
            _nesting.walk(alike, (list, tuple), leaves.append, lambda container, members: None)
            yield from _items(leaves, layout, stream)
        elif (
            _is_array(alike[0]) and not (issubclass(kind, Lazy) and kind._is_tensor) and not is_mask(alike[0])
        ):
            yield from _core.borrow_images(
                alike, _CHANNELS_LAST[layout], isinstance(alike[0], np.ndarray), stream
            )
        else:
            for value in alike:
                yield from contents_of("encode", value if isinstance(value, Batch) else [value])[0].nodes()


def _node_for_jpeg(item: _Item) -> _core.Node | None:
    if isinstance(item, _core.Node):
        return item if item.suits_jpeg else None
    if item.mode not in ("L", "RGB") or 0 in item.size:
        return None
    return _node_for_jpeg(_values.picture_node("encode", item))


def comment_of(item: _Item) -> Any:
    """The one in its `info`, without having Pillow read a header that nobody has looked at."""
    node = item._recorded() if isinstance(item, Image) and item._info is None else item
    if isinstance(node, _core.Node) and (comment := node.comment) is not None:
        return comment
    return _picture(item).info.get("comment")


def _picture(item: _Item) -> PIL.Image.Image:
    if not isinstance(item, _core.Node):
        return item
    if item.dtype not in ("uint8", "uint16"):
        raise ValueError(
            f"encode: an image is {item.dtype}, but must be uint8; end the recipe before ToTensor"
        )
    return Image._lazy(item.as_form("picture"))
