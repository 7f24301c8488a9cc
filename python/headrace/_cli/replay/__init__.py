"""An image's recorded operations, done by Pillow and NumPy: a reference that shares no code with C++."""

from headrace import _core
from headrace._cli.replay import colour, geometry, tensors
from headrace._cli.replay.picture import Array, Picture
from headrace._io import _pillow


def replay(node: _core.Node) -> Array:
    """The node's HWC pixels. bfloat16 comes as float32."""
    picture = _picture(node)
    return picture.pixels.astype("float32" if picture.dtype == "bfloat16" else picture.dtype)


def _picture(node: _core.Node) -> Picture:
    picture = _source(node.source())
    for name, fields in node.operations():
        if name == "look_up" and (steps := fields["other"].operations()) and steps[-1][0].endswith("_levels"):
            name, fields = steps[-1]
        elif "other" in fields:
            fields["other"] = _picture(fields["other"])
        picture = (getattr(geometry, name, None) or getattr(tensors, name, None) or getattr(colour, name))(
            picture, **fields
        )
    return picture


def _source(source: _core.Node) -> Picture:
    data = source.encoded()
    if data is None:
        pixels = _core.stack(
            _core.Batch([source]), source.device or "cpu", None, None, "NHWC", None, None, "raise"
        )
        return Picture(pixels.numpy()[0], source.mode, source.dtype)
    image = _pillow.decode(data, source.name)
    return Picture(_pillow.to_array(image), source.mode, source.dtype)
