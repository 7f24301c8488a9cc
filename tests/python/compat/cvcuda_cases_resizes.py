"""Calls of CV-CUDA's resizes, and what they must give."""

import cv2
import numpy as np
from cvcuda_forms import KINDS, RAGGED, RGB, SAMPLERS, SIZES, adders
from cvcuda_sampling import hq_resized, like, scaled
from cvcuda_support import Case
from PIL import Image

CASES = {}
add, add_tensor_forms, add_batch_forms = adders(CASES)


def opencv_resized(image, size, interp):
    if interp == "NEAREST":
        return like(scaled(image, size, interp), image)
    method = cv2.INTER_NEAREST if interp == "NEAREST_FLOOR" else getattr(cv2, f"INTER_{interp}")
    return like(np.atleast_3d(cv2.resize(np.float32(image), size, interpolation=method)), image)


def pillow_resized(image, size, interp):
    method = Image.Resampling[{"LINEAR": "BILINEAR", "CUBIC": "BICUBIC"}.get(interp, interp)]
    planes = [Image.fromarray(plane) for plane in np.moveaxis(image, -1, 0)]
    return np.dstack([p.resize((size[0], p.height), method).resize(size, method) for p in planes])


def tv_resized(image, size, interp, antialias=True):
    if antialias and interp in ("LINEAR", "CUBIC"):
        return like(pillow_resized(np.float32(image), size, interp), image)
    return opencv_resized(image, size, interp)


def each_resized(resize, *options):
    return lambda: [resize(image, size, *options) for image, size in zip(RAGGED, SIZES, strict=True)]


for size in [(12, 10), (44, 37)]:
    for interp in [*SAMPLERS, "AREA", "NEAREST_FLOOR"]:
        add(
            f"resize {interp} {size}",
            lambda cv, put, s, i: cv.resize(put(RGB, "HWC"), (s[1], s[0], 3), getattr(cv.Interp, i)),
            lambda s, i: opencv_resized(RGB, s, i),
            s=size,
            i=interp,
        )
    for interp in ["LINEAR", "CUBIC", "LANCZOS", "BOX", "HAMMING"]:
        add(
            f"pillowresize {interp} {size}",
            lambda cv, put, s, i: cv.pillowresize(
                put(RGB, "HWC"), (s[1], s[0], 3), cv.Format.RGB8, getattr(cv.Interp, i)
            ),
            lambda s, i: pillow_resized(RGB, s, i),
            s=size,
            i=interp,
        )
    for antialias in (False, True):
        for interp in [*SAMPLERS, "LANCZOS", "GAUSSIAN"]:
            add(
                f"hq_resize {interp} {size} antialias={antialias}",
                lambda cv, put, s, i, a: cv.hq_resize(
                    put(RGB, "HWC"), s[::-1], antialias=a, interpolation=getattr(cv.Interp, i)
                ),
                lambda s, i, a: hq_resized(RGB, s[::-1], i, i, a),
                s=size,
                i=interp,
                a=antialias,
            )
        for interp in [*SAMPLERS, "NEAREST_FLOOR"]:
            add(
                f"tvresize {interp} {size} antialias={antialias}",
                lambda cv, put, s, i, a: cv.tvresize(
                    put(RGB, "HWC"), s[::-1], getattr(cv.Interp, i), antialias=a
                ),
                lambda s, i, a: tv_resized(RGB, s, i, a),
                s=size,
                i=interp,
                a=antialias,
            )

add_tensor_forms(
    "resize",
    lambda cv, src, shape: cv.resize(src, shape),
    lambda cv, dst, src: cv.resize_into(dst, src),
    lambda image: opencv_resized(image, (12, 10), "LINEAR"),
)
add_tensor_forms(
    "tvresize",
    lambda cv, src, _: cv.tvresize(src, 10),
    lambda cv, dst, src: cv.tvresize_into(dst, src),
    lambda image: tv_resized(image, (13, 10), "LINEAR"),
)
add_tensor_forms(
    "hq_resize",
    lambda cv, src, _: cv.hq_resize(src, (10, 12), antialias=True, interpolation=cv.Interp.LINEAR),
    lambda cv, dst, src: cv.hq_resize_into(dst, src, antialias=True, interpolation=cv.Interp.LINEAR),
    lambda image: hq_resized(image, (10, 12), "LINEAR", "LINEAR", True),
)
CASES["pillowresize into"] = Case(
    lambda cv, put: cv.pillowresize_into(
        put(np.zeros((2, 10, 12, 4), np.uint8), "NHWC"),
        put(np.stack([KINDS["rgba"]] * 2), "NHWC"),
        cv.Format.RGBA8,
    ),
    lambda: np.stack([pillow_resized(KINDS["rgba"], (12, 10), "LINEAR")] * 2),
)
for length, limit, size in [(20, 24, (24, 18)), (None, 40, (40, 29)), ([11], None, (14, 11))]:
    add(
        f"tvresize {length} up to {limit}",
        lambda cv, put, n, m, **_: cv.tvresize(put(RGB, "HWC"), n, max_size=m),
        lambda s, **_: tv_resized(RGB, s, "LINEAR"),
        n=length,
        m=limit,
        s=size,
    )
CASES["hq_resize flipped roi, two filters"] = Case(
    lambda cv, put: cv.hq_resize(
        put(RGB, "HWC"),
        (25, 9),
        antialias=True,
        roi=(3, 28, 17, 4),
        min_interpolation=cv.Interp.LANCZOS,
        mag_interpolation=cv.Interp.CUBIC,
    ),
    lambda: hq_resized(RGB, (25, 9), "LANCZOS", "CUBIC", True, (3, 28, 17, 4)),
)
for interp in [*SAMPLERS, "AREA"]:
    add_batch_forms(
        f"resize {interp}",
        "resize",
        lambda cv, _, i=interp: {"interp": getattr(cv.Interp, i)},
        each_resized(opencv_resized, interp),
        {"sizes": SIZES},
    )
add_batch_forms(
    "pillowresize", "pillowresize", lambda *_: {}, each_resized(pillow_resized, "LINEAR"), {"sizes": SIZES}
)
add_batch_forms(
    "tvresize",
    "tvresize",
    lambda *_: {},
    lambda: [tv_resized(RAGGED[0], (13, 10), "LINEAR"), tv_resized(RAGGED[1], (10, 12), "LINEAR")],
    {"size": 10},
)
add_batch_forms(
    "hq_resize",
    "hq_resize",
    lambda cv, _: {"roi": [(1, 2, 15, 13)], "interpolation": cv.Interp.LINEAR},
    each_resized(lambda image, size: hq_resized(image, size[::-1], "LINEAR", "LINEAR", roi=(1, 2, 15, 13))),
    {"out_size": [size[::-1] for size in SIZES]},
)

# No rectangle has twice the image's area, so these take the whole image whatever they draw.
WHOLE = {"min_scale": 2.0, "max_scale": 2.0, "seed": 3}
add_tensor_forms(
    "random_resized_crop",
    lambda cv, src, shape: cv.random_resized_crop(src, shape, max_ratio=1.5, **WHOLE),
    lambda cv, dst, src: cv.random_resized_crop_into(dst, src, max_ratio=1.5, **WHOLE),
    lambda image: opencv_resized(image, (12, 10), "LINEAR"),
)
add_batch_forms(
    "random_resized_crop",
    "random_resized_crop",
    lambda cv, _: {"max_ratio": 1.5, "interp": cv.Interp.NEAREST, **WHOLE},
    each_resized(opencv_resized, "NEAREST"),
    {"sizes": SIZES},
)
