"""`cvtcolor` and `advcvtcolor`."""

from functools import partial
from typing import cast

from ..._core import Node
from ._colour_codes import ColorConversion
from ._colour_spaces import converted
from ._colour_yuv import FULL_RANGE, UNSHARED, VIDEO, Conversion, Standard, one_under_another
from ._containers import ImageBatchVarShape, TensorBatch
from ._enums import ColorSpec
from ._operator import Images, Source, apply, channels_of, like, nodes_of, write, write_now
from ._tensor import lazy
from ._types import Format


def cvtcolor(src: Source, code: ColorConversion, *, stream: object = None) -> Source:
    """Converts between channel orders and colour spaces, as OpenCV does.

    It has channel orders, alpha, grey, HSV, YUV, YCrCb, XYZ and Lab, in float32 where CV-CUDA uses fixed
    point. It reads and writes 4:2:0, and reads 4:2:2, with OpenCV's bytes. Like CV-CUDA, it lacks HLS, Luv,
    Bayer, premultiplied alpha, and 15 or 16 bits a pixel.
    """
    return _convert("cvtcolor", src, code, VIDEO, stream)


def cvtcolor_into(dst: Source, src: Images, code: ColorConversion, *, stream: object = None) -> Source:
    """`cvtcolor`, written to `dst`."""
    return _write("cvtcolor_into", dst, src, code, VIDEO, stream)


def advcvtcolor(src: Source, code: ColorConversion, spec: ColorSpec, *, stream: object = None) -> Source:
    """Converts uint8 images between RGB and YUV, NV12 or NV21, by BT.601, BT.709 or BT.2020.

    As in CV-CUDA, the luma spans 0 to 255 whatever the `spec`.
    """
    return _convert("advcvtcolor", src, code, _standard(spec), stream)


def advcvtcolor_into(
    dst: Source, src: Images, code: ColorConversion, spec: ColorSpec, *, stream: object = None
) -> Source:
    """`advcvtcolor`, written to `dst`."""
    return _write("advcvtcolor_into", dst, src, code, _standard(spec), stream)


def _standard(spec: ColorSpec) -> Standard:
    if (standard := FULL_RANGE.get(ColorSpec(spec).name.removesuffix("_ER"))) is None:
        raise ValueError(
            f"advcvtcolor: spec is {ColorSpec(spec).name}, but must be one of {', '.join(FULL_RANGE)}"
        )
    return standard


def _yuv(name: str, code: ColorConversion, standard: Standard) -> Conversion | None:
    """The code's conversion, unless it is one of `cvtcolor`'s that shares no chroma."""
    yuv = Conversion.named(code_name := ColorConversion(code).name)
    if standard is VIDEO:
        return yuv if yuv and yuv.layout != UNSHARED else None
    if yuv is None:
        raise ValueError(f"{name}: the code is {code_name}, but must be from or to YUV")
    return yuv


def _convert(name: str, src: Source, code: ColorConversion, standard: Standard, stream: object) -> Source:
    if (yuv := _yuv(name, code, standard)) and (made := yuv.in_one_pass(None, src, standard, stream)):
        return cast(Source, made)
    return _converted(name, src, code, standard, stream)


def _converted(
    name: str, src: Source, code: ColorConversion, standard: Standard, stream: object, alpha: bool = False
) -> Source:
    """With `alpha`, subsampled YUV gives four channels whatever the code."""
    code_name, format = _name_and_format(src, ColorConversion(code))
    if (yuv := _yuv(name, code, standard)) is None:
        return apply(name, src, stream, lambda node: converted(node, code_name), format=format)
    if alpha and yuv.layout != UNSHARED and yuv.order in ("RGB", "BGR"):
        yuv = yuv._replace(order=yuv.order + "A")
    if (planes := _planes(src)) and not yuv.to_yuv and yuv.layout in (0, 1):
        parts = nodes_of(name, planes, stream)
        nodes = list(map(one_under_another, parts[::2], parts[1::2]))
    else:
        nodes = nodes_of(name, src, stream)
    return like(name, src, [yuv.recorded(name, node, standard) for node in nodes], format=format)


def _write(
    name: str, dst: Source, src: Images, code: ColorConversion, standard: Standard, stream: object
) -> Source:
    yuv = _yuv(name, code, standard)
    if yuv and dst is not None and yuv.in_one_pass(dst, src, standard, stream):
        return dst
    record = partial(_converted, name, src, code, standard, stream, alpha=channels_of(name, dst) == 4)
    if not ((planes := _planes(dst)) and yuv and yuv.to_yuv and yuv.layout in (0, 1)):
        return write_now(name, dst, record, stream)
    parts = [part for node in nodes_of(name, record(), stream) for part in _luma_and_chroma(node)]
    made = TensorBatch(len(parts))
    made.pushback([lazy([part], planes[0]._pixels.device, "HWC") for part in parts])
    write(name, planes, made, stream)
    return dst


def _luma_and_chroma(node: Node) -> tuple[Node, Node]:
    width, height = node.size
    return node.crop((0, 0, width, height // 3 * 2)), node.crop((0, height // 3 * 2, width, height))


def _planes(images: Images) -> TensorBatch | None:
    """For a batch of NV12 or NV21 images, each one's luma and then its chroma, as one channel."""
    if not isinstance(images, ImageBatchVarShape) or any(one.format._arrangement != "420" for one in images):
        return None
    planes = TensorBatch(2 * len(images))
    for image in images:
        if image.width % 2 or image.height % 2:
            raise ValueError(
                f"cvtcolor: an image is {image.width}x{image.height}, but 4:2:0 needs even sides"
            )
        planes.pushback([plane.reshape((plane.shape[0], image.width, 1)) for plane in image._tensor._parts()])
    return planes


def _name_and_format(src: Images, code: ColorConversion) -> tuple[str, Format | None]:
    """The code's name, and for a batch of images a format like the result's."""
    if not (isinstance(src, ImageBatchVarShape) and src):
        return code.name, None
    # Codes that only reorder have two names, of which the images' own format picks one.
    old = src[0].format
    names = (alias for alias, member in ColorConversion.__members__.items() if member == code)
    name = next(
        (alias for alias in names if alias.startswith(old._model + "2") and "YUV" not in alias), code.name
    )
    target = (
        "Y"
        if "2YUV_" in name
        else name.split("2")[1].split("_")[0].replace("GRAY", "Y_ER").replace("Lab", "LAB")
    )
    return name, next((one for one in Format if one._model == target and one._planar == old._planar), None)
