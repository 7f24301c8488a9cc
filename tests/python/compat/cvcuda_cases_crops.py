"""Calls of CV-CUDA's crops, flips and borders, alone and fused, and what they must give."""

from functools import partial

import cv2
import numpy as np
from cvcuda_forms import BORDERS, FILL, PAIR, RAGGED, RGB, SAMPLERS, adders, planar
from cvcuda_sampling import cv2_border, like, scaled
from cvcuda_support import Case

CASES = {}
add, add_tensor_forms, add_batch_forms = adders(CASES)


def converted(image, interp, size=(20, 18), scale=1, offset=0, cast=True, dtype=np.uint8):
    values = scaled(image, size, interp)[2:13, 3:17]
    return like((np.rint(values) if cast else values) * scale + offset, np.zeros(0, dtype))


def resize_crop(cv, src, interp="LINEAR", size=(20, 18), **options):
    size = tuple(np.int64(size))
    options.setdefault("data_type", cv.Type.U8)  # CV-CUDA refuses a call that leaves it out.
    crop = cv.RectI(*np.int32([3, 2, 14, 11]))
    return cv.resize_crop_convert_reformat(src, size, getattr(cv.Interp, interp), crop, **options)


for interp in SAMPLERS[:2]:
    for size in [(20, 18), (50, 41)]:
        add(
            f"resize_crop_convert_reformat {interp} {size}",
            lambda cv, put, s, i: resize_crop(cv, put(RGB, "HWC"), i, s),
            lambda s, i: converted(RGB, i, s),
            s=size,
            i=interp,
        )
for cast in (False, True):
    add(
        f"resize_crop_convert_reformat to floats, srcCast={cast}",
        lambda cv, put, c: resize_crop(
            cv,
            put(np.stack(PAIR), "NHWC"),
            size=(62, 46),
            layout="NCHW",
            data_type=cv.Type.F32,
            manip=cv.ChannelManip.REVERSE,
            scale=4.0,
            offset=-3.0,
            srcCast=c,
        ),
        lambda c: planar(
            [converted(image[..., ::-1], "LINEAR", (62, 46), 4, -3, c, np.float32) for image in PAIR]
        ),
        c=cast,
    )
CASES["resize_crop_convert_reformat batch"] = Case(
    lambda cv, put: resize_crop(cv, put.images(RAGGED), scale=1.5, offset=-40.0, srcCast=False),
    lambda: np.stack([converted(image, "LINEAR", scale=1.5, offset=-40, cast=False) for image in RAGGED]),
)
CASES["resize_crop_convert_reformat into"] = Case(
    lambda cv, put: cv.resize_crop_convert_reformat_into(
        put(np.zeros((2, 3, 11, 14), np.float32), "NCHW"),
        put.images(RAGGED),
        (20, 18),
        cv.Interp.NEAREST,
        (3, 2),
    ),
    lambda: planar([converted(image, "NEAREST", dtype=np.float32) for image in RAGGED]),
)

add_tensor_forms(
    "center_crop",
    lambda cv, src, _: cv.center_crop(src, (12, 10)),
    lambda cv, dst, src: cv.center_crop_into(dst, src, (12, 10)),
    lambda image: image[6:16, 9:21],
)
add_tensor_forms(
    "customcrop",
    lambda cv, src, _: cv.customcrop(src, cv.RectI(3, 2, 14, 11)),
    lambda cv, dst, src: cv.customcrop_into(dst, src, cv.RectI(3, 2, 14, 11)),
    lambda image: image[2:13, 3:17],
)
for code in (-1, 0, 1):
    add_tensor_forms(
        f"flip {code}",
        lambda cv, src, _, c=code: cv.flip(src, c),
        lambda cv, dst, src, c=code: cv.flip_into(dst, src, c),
        lambda image, c=code: cv2.flip(image, c),
    )
for codes in ([1, -1], [0, 2]):
    add_batch_forms(
        f"flip {codes}",
        "flip",
        lambda _, put, c=codes: {"flipCode": put(np.int32(c), "N")},
        lambda c=codes: [cv2.flip(i, k) if abs(k) < 2 else i for i, k in zip(RAGGED, c, strict=True)],
    )


def bordered(image, top, left, width, height, border):
    bottom, right = height - top - image.shape[0], width - left - image.shape[1]
    return cv2.copyMakeBorder(image, top, bottom, left, right, cv2_border(border), value=FILL)


def corners(cv, put, border):
    top, left = (put(np.int32(values).reshape(1, 1, 2, 1), "NHWC") for values in ([2, 9], [3, 0]))
    return {"border_mode": getattr(cv.Border, border), "border_value": FILL, "top": top, "left": left}


def both_bordered(border):
    return [bordered(RAGGED[0], 2, 3, 36, 28, border), bordered(RAGGED[1], 9, 0, 36, 28, border)]


for border in BORDERS:
    add_tensor_forms(
        f"copymakeborder {border}",
        lambda cv, src, _, b=border: cv.copymakeborder(
            src, getattr(cv.Border, b), FILL, top=2, bottom=3, left=4, right=40
        ),
        lambda cv, dst, src, b=border: cv.copymakeborder_into(
            dst, src, getattr(cv.Border, b), FILL, top=2, left=4
        ),
        lambda image, b=border: bordered(image, 2, 4, 75, 28, b),
    )
add_batch_forms(
    "copymakeborder",
    "copymakeborder",
    partial(corners, border="WRAP"),
    partial(both_bordered, "WRAP"),
    {"out_heights": [28, 28], "out_widths": [36, 36]},
)
CASES["copymakeborderstack"] = Case(
    lambda cv, put: cv.copymakeborderstack(
        put.images(RAGGED), **corners(cv, put, "CONSTANT"), out_height=28, out_width=36
    ),
    lambda: np.stack(both_bordered("CONSTANT")),
)
CASES["copymakeborderstack into"] = Case(
    lambda cv, put: cv.copymakeborderstack_into(
        put(np.zeros((2, 28, 36, 3), np.uint8), "NHWC"), put.images(RAGGED), **corners(cv, put, "REFLECT")
    ),
    lambda: np.stack(both_bordered("REFLECT")),
)

RECTS = np.int32([[-2, 3, 14, 12], [5, 9, 11, 10]])
BASE, SPREAD = np.float32([100, 120, 90]), np.float32([0.5, 2, 1.25])


def crop_flip_arguments(cv, put, codes, border, deviation):
    tensors = [put(RECTS.reshape(2, 1, 1, 4), "NHWC"), put(np.int32(codes).reshape(2, 1), "NC")]
    tensors += [put(values.reshape(1, 1, 1, 3), "NHWC") for values in (BASE, SPREAD)]
    flags = int(cv.NormalizeFlags.SCALE_IS_STDDEV) if deviation else None
    return (*tensors, 1.5, 60.0, 0.25, flags, getattr(cv.Border, border), 33.0)


def crop_flipped(codes, border, deviation):
    result = np.zeros((2, 12, 14, 3), np.float32)
    for out, image, (x, y, width, height), code in zip(result, RAGGED, RECTS, codes, strict=True):
        wide = cv2.copyMakeBorder(image, 5, 5, 5, 5, cv2_border(border), value=[33] * 3)
        part = wide[y + 5 :, x + 5 :][:height, :width]
        part = cv2.flip(part, code) if abs(code) < 2 else part
        out[:height, :width] = (part - BASE) * (
            1 / np.sqrt(SPREAD**2 + 0.25) if deviation else SPREAD
        ) * 1.5 + 60
    return result


CASES["crop_flip_normalize_reformat"] = Case(
    lambda cv, put: cv.crop_flip_normalize_reformat(
        put.images(RAGGED),
        (2, 3, 12, 14),
        np.float32,
        "NCHW",
        *crop_flip_arguments(cv, put, [1, 0], "CONSTANT", True),
    ),
    lambda: planar(crop_flipped([1, 0], "CONSTANT", True)),
)
CASES["crop_flip_normalize_reformat into"] = Case(
    lambda cv, put: cv.crop_flip_normalize_reformat_into(
        put(np.ones((2, 12, 14, 3), np.uint8), "NHWC"),
        put.images(RAGGED),
        *crop_flip_arguments(cv, put, [-1, 2], "REFLECT", False),
    ),
    lambda: like(crop_flipped([-1, 2], "REFLECT", False), RGB),
)
