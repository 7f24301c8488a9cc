"""Calls of CV-CUDA's geometry operators, and what they must give."""

from functools import partial

import cv2
import numpy as np
from cvcuda_sampling import cv2_border, hq_resized, like, remapped, rotated, scaled, warped
from cvcuda_support import Case
from PIL import Image

CASES = {}
BORDERS = ["CONSTANT", "REPLICATE", "REFLECT", "WRAP", "REFLECT101"]
SAMPLERS = ["NEAREST", "LINEAR", "CUBIC"]
FILL = [200.0, 30.0, 90.0, 7.0]
RANDOM = np.random.default_rng(5)


def noise(height, width, channels=3):
    return RANDOM.integers(0, 256, (height, width, channels), dtype=np.uint8)


RGB = noise(23, 31)
PAIR = [RGB, noise(23, 31)]
RAGGED = [RGB, noise(17, 14)]
KINDS = {
    "rgb": RGB,
    "grey": noise(23, 31, 1),
    "rgba": noise(23, 31, 4),
    "float": np.float32(noise(23, 31)) / 2,
}
SIZES = [(12, 10), (22, 26)]


def add(name, run, expected, **arguments):
    assert name not in CASES
    CASES[name] = Case(partial(run, **arguments), partial(expected, **arguments))


def planar(images):
    return np.ascontiguousarray(np.moveaxis(images, -1, -3))


def blank_images(put, sizes):
    return put.images([np.zeros((height, width, 3), np.uint8) for width, height in sizes])


def add_tensor_forms(name, call, call_into, expected):
    """`call(cv, src, shape)` and `call_into(cv, dst, src)`, in each layout and for each kind of pixel."""
    arrange = {
        "HWC": lambda images: images[0],
        "NHWC": np.stack,
        "CHW": lambda images: planar(images[0]),
        "NCHW": lambda images: planar(np.stack(images)),
    }
    forms = [(layout, layout, PAIR) for layout in arrange]
    forms += [(kind, "HWC", [image]) for kind, image in KINDS.items() if kind != "rgb"]
    for label, layout, images in forms:

        def want(layout=layout, images=images):
            return arrange[layout]([np.atleast_3d(expected(image)) for image in images])

        def run(cv, put, layout=layout, images=images, want=want):
            return call(cv, put(arrange[layout](images), layout), want().shape)

        def run_into(cv, put, layout=layout, images=images, want=want):
            return call_into(cv, put(np.zeros_like(want()), layout), put(arrange[layout](images), layout))

        CASES[f"{name} {label}"] = Case(run, want)
        if label in ("NHWC", "float"):
            CASES[f"{name} into {label}"] = Case(run_into, want)


def add_batch_forms(name, operator, arguments, expected, sizes=None):
    """`arguments(cv, put)` are the keywords of both forms. `sizes` are those of the first form alone."""

    def run_into(cv, put):
        dst = blank_images(put, [image.shape[1::-1] for image in expected()])
        return getattr(cv, f"{operator}_into")(dst, put.images(RAGGED), **arguments(cv, put))

    def run(cv, put):
        return getattr(cv, operator)(put.images(RAGGED), **(sizes or {}), **arguments(cv, put))

    CASES[f"{name} batch"] = Case(run, expected)
    CASES[f"{name} batch into"] = Case(run_into, expected)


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

# CV-CUDA leaves uncovered pixels as they were, so only a result that starts as zeros can be compared whole.
for interp in SAMPLERS:
    for degrees, shift in [(27.0, (-4.3, 8.1)), (90.0, (2.0, 24.0))]:
        add(
            f"rotate into {interp} {degrees}",
            lambda cv, put, i, d, s: cv.rotate_into(
                put(np.zeros_like(RGB), "HWC"), put(RGB, "HWC"), np.float64(d), s, getattr(cv.Interp, i)
            ),
            lambda i, d, s: rotated(RGB, d, s, i),
            i=interp,
            d=degrees,
            s=shift,
        )
add_tensor_forms(
    "rotate",
    lambda cv, src, _: cv.rotate(src, np.float32(180), (30.25, 22.5), cv.Interp.LINEAR),
    lambda cv, dst, src: cv.rotate_into(dst, src, 180, (30.25, 22.5), cv.Interp.LINEAR),
    lambda image: rotated(image, 180, (30.25, 22.5), "LINEAR"),
)
TURNS = [(180.0, (30.25, 22.5)), (0.5, (-0.3, -0.2))]
add_batch_forms(
    "rotate",
    "rotate",
    lambda cv, put: {
        "angle_deg": put(np.float64([turn[0] for turn in TURNS]), "N"),
        "shift": put(np.float64([turn[1] for turn in TURNS]), "NC"),
        "interpolation": cv.Interp.CUBIC,
    },
    lambda: [rotated(image, *turn, "CUBIC") for image, turn in zip(RAGGED, TURNS, strict=True)],
)

MATRICES = {
    "warp_affine": np.float32([[0.7131, 0.2177, 2.3719], [-0.1523, 0.8119, 4.1347]]),
    "warp_perspective": np.float32(
        [[0.7131, 0.2177, 2.3719], [-0.1523, 0.8119, 4.1347], [0.0041, -0.0023, 1]]
    ),
}


def warp_options(cv, interp="LINEAR", border="CONSTANT", inverse=False):
    flags = int(getattr(cv.Interp, interp)) | (int(cv.Interp.WARP_INVERSE_MAP) if inverse else 0)
    return {"flags": flags, "border_mode": getattr(cv.Border, border), "border_value": np.float32(FILL)}


for name, matrix in MATRICES.items():
    for interp in SAMPLERS:
        for index, border in enumerate(BORDERS):
            add(
                f"{name} {interp} {border}",
                lambda cv, put, n, **o: getattr(cv, n)(put(RGB, "HWC"), MATRICES[n], **warp_options(cv, **o)),
                lambda n, **o: warped(RGB, MATRICES[n], (31, 23), fill=FILL, **o),
                n=name,
                interp=interp,
                border=border,
                inverse=index % 2 == 1,
            )
    add_tensor_forms(
        name,
        lambda cv, src, _, n=name: getattr(cv, n)(src, MATRICES[n], **warp_options(cv)),
        lambda cv, dst, src, n=name: getattr(cv, f"{n}_into")(dst, src, MATRICES[n], **warp_options(cv)),
        lambda image, m=matrix: warped(image, m, (31, 23), "LINEAR", "CONSTANT", FILL),
    )
    rows = np.stack([matrix.ravel(), matrix.ravel() * np.float32(1.25)])
    add_batch_forms(
        name,
        name,
        lambda cv, put, r=rows: {"xform": put(r, "NC"), **warp_options(cv)},
        lambda r=rows: [
            warped(i, m, i.shape[1::-1], "LINEAR", "CONSTANT", FILL) for i, m in zip(RAGGED, r, strict=True)
        ],
    )
    add(
        f"{name} into another size",
        lambda cv, put, n: getattr(cv, f"{n}_into")(
            put(np.zeros((9, 40, 3), np.uint8), "HWC"), put(RGB, "HWC"), MATRICES[n], **warp_options(cv)
        ),
        lambda n: warped(RGB, MATRICES[n], (40, 9), "LINEAR", "CONSTANT", FILL),
        n=name,
    )

MAPS = {
    "ABSOLUTE": np.float32(RANDOM.uniform(-6, 36, (2, 9, 11, 2))),
    "ABSOLUTE_NORMALIZED": np.float32(RANDOM.uniform(-1.3, 1.3, (2, 9, 11, 2))),
    "RELATIVE_NORMALIZED": np.float32(RANDOM.uniform(-0.3, 0.3, (2, 9, 11, 2))),
}


def remap_options(cv, interp, map_interp, kind, align, border):
    filters = (getattr(cv.Interp, interp), getattr(cv.Interp, map_interp))
    return (*filters, getattr(cv.Remap, kind), align, getattr(cv.Border, border), np.float32(FILL))


for index in range(18):
    kind = list(MAPS)[index % 3]
    options = (SAMPLERS[index // 3 % 3], SAMPLERS[index // 2 % 3], kind, index >= 9, BORDERS[index % 5])
    add(
        f"remap {options}",
        lambda cv, put, o: cv.remap(
            put(np.stack(PAIR), "NHWC"), put(MAPS[o[2]], "NHWC"), *remap_options(cv, *o)
        ),
        lambda o: np.stack(
            [
                remapped(image, table, (31, 23) if "RELATIVE" in o[2] else (11, 9), *o, FILL)
                for image, table in zip(PAIR, MAPS[o[2]], strict=True)
            ]
        ),
        o=options,
    )
TABLE = MAPS["ABSOLUTE"][0]
STRETCHED = ("LINEAR", "LINEAR", "ABSOLUTE", False, "WRAP")
CASES["remap into another size"] = Case(
    lambda cv, put: cv.remap_into(
        put(np.zeros((14, 25, 3), np.uint8), "HWC"),
        put(RGB, "HWC"),
        put(TABLE, "HWC"),
        *remap_options(cv, *STRETCHED),
    ),
    lambda: remapped(RGB, TABLE, (25, 14), *STRETCHED),
)
add_batch_forms(
    "remap",
    "remap",
    lambda _, put: {"map": put(TABLE[None], "NHWC")},
    lambda: [cv2.remap(image, TABLE, None, cv2.INTER_NEAREST) for image in RAGGED],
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
