"""Calls of CV-CUDA's colour operators, and what OpenCV or the formula gives for them."""

import cv2
import numpy as np
from cvcuda_support import Case
from cvcuda_table import BATCH, BYTES, FLOATS, GREY, RGBA, Table, column, image, to_bytes
from PIL import Image, ImageOps

CASES = {}
add = Table(CASES).add
LUMA = np.float32([0.2989, 0.587, 0.114])


def white(x):
    return 255 if x.dtype == np.uint8 else 1


def like(values, x):
    return to_bytes(values) if x.dtype == np.uint8 else values.astype(np.float32)


def in_range(values, x):
    return like(np.clip(values, 0, white(x)), x)


add(
    "convertto",
    "float",
    BYTES,
    lambda cv, put: (np.float32, 1 / 255, -0.5),
    lambda x: np.float32(x / 255 - 0.5),
    into=False,
)
add(
    "convertto",
    "bytes",
    FLOATS,
    lambda cv, put: (cv.Type.U8, 400, -50),
    lambda x: to_bytes(x * 400 - 50),
    into=False,
)
add(
    "convertto",
    "truncate",
    BYTES,
    lambda cv, put: (np.uint8, 0.5, {"round": cv.Round.TRUNCATE}),
    lambda x: x // 2,
    into=False,
)

BASE, SCALE = np.float32([0.4, 0.5, 0.3]), np.float32([0.2, 0.3, 0.25])
PLANE = image(9, channels=1, dtype=np.float32)
add("normalize", "lists", FLOATS, lambda cv, put: (BASE.tolist(), [2.0]), lambda x: (x - BASE) * 2)
add(
    "normalize",
    "planes",
    FLOATS,
    lambda cv, put: (put(PLANE, "HWC"), put(FLOATS, "HWC")),
    lambda x: (x - PLANE) * x,
)
for kind, source, shape in (("tensor", FLOATS, (1, 1, 3)), ("batch", BATCH, (1, 1, 1, 3))):
    add(
        "normalize",
        kind,
        source,
        lambda cv, put, shape=shape: (
            *(put(values.reshape(shape), "NHWC"[-len(shape) :]) for values in (BASE, SCALE)),
            cv.NormalizeFlags.SCALE_IS_STDDEV,
            {"globalscale": 0.2, "globalshift": 3, "epsilon": 0.01},
        ),
        lambda x, *_: like((x - BASE) / np.sqrt(SCALE**2 + 0.01) * 0.2 + 3, x),
    )

for code in [
    "RGB2BGR",
    "RGB2RGBA",
    "RGB2BGRA",
    "RGBA2BGR",
    "RGBA2RGB",
    "RGBA2BGRA",
    "RGB2GRAY",
    "BGR2GRAY",
    "GRAY2RGB",
    "RGB2HSV",
    "BGR2HSV_FULL",
    "HSV2BGR",
    "RGB2YUV",
    "BGR2YUV",
    "YUV2RGB",
    "YUV2BGR",
]:
    source = RGBA if code.startswith("RGBA") else GREY if code.startswith("GRAY") else BYTES
    add(
        "cvtcolor",
        code,
        source,
        lambda cv, put, code=code: (getattr(cv.ColorConversion, code),),
        lambda x, code=code: cv2.cvtColor(x, getattr(cv2, f"COLOR_{code}")),
        into=False,
    )
add(
    "cvtcolor",
    "float",
    FLOATS,
    lambda cv, put: (cv.ColorConversion.RGB2HSV,),
    lambda x: cv2.cvtColor(x, cv2.COLOR_RGB2HSV),
)
# OpenCV reads a full turn as 255 here, and CV-CUDA as the 256 that both write.
add(
    "cvtcolor",
    "HSV2RGB_FULL",
    BYTES,
    lambda cv, put: (cv.ColorConversion.HSV2RGB_FULL,),
    lambda x: to_bytes(cv2.cvtColor(np.float32(x * [360 / 256, 1 / 255, 1]), cv2.COLOR_HSV2RGB)),
)
add("cvtcolor", "batch", BATCH, lambda cv, put: (cv.ColorConversion.RGB2BGR,), lambda x, i: x[..., ::-1])
add(
    "cvtcolor",
    "tv",
    BYTES,
    lambda cv, put: (cv.ColorConversion.RGB2GRAY_TV,),
    lambda x: np.uint8(x @ LUMA),
    into=False,
)

TWISTS = np.random.default_rng(1).uniform(-0.5, 1, (2, 3, 4)).astype(np.float32)


def twisted(x, i=0):
    return np.dstack([like(x[..., :3] @ TWISTS[i, :, :3].T + TWISTS[i, :, 3], x), x[..., 3:]])


add("color_twist", "alpha", RGBA, lambda cv, put: (put(TWISTS[0], "HW"),), twisted)
add("color_twist", "batch", BATCH, lambda cv, put: (put(TWISTS, "NHW"),), twisted)

add(
    "brightness_contrast",
    "batch",
    BATCH,
    lambda cv, put: (column(put, [1.2, 0.5]), column(put, [0.7])),
    lambda x, i: to_bytes((1.2, 0.5)[i] * (128 + 0.7 * (x - 128.0))),
)
add(
    "brightness_contrast",
    "scalars",
    FLOATS,
    lambda cv, put: (1.5, 2.0, 0.1, 0.4, {"clamp": True}),
    lambda x: np.clip(0.1 + 1.5 * (0.4 + 2 * (x - 0.4)), 0, 1),
)
GAMMAS = np.float32([[0.5, 1, 2], [2.2, 0.8, 1.3]])
add(
    "gamma_contrast",
    "batch",
    BATCH,
    lambda cv, put: (column(put, GAMMAS.ravel()),),
    lambda x, i: to_bytes((x / 255) ** GAMMAS[i] * 255),
)


def turned(x):
    hsv = cv2.cvtColor(np.float32(x / white(x)), cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] - 0.2 * 360) % 360
    return like(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB) * white(x), x)


def sharpened(x):
    smooth = cv2.filter2D(np.float32(x), -1, np.float32([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13)
    result = x.copy()
    result[1:-1, 1:-1] = in_range(1.6 * x - 0.6 * smooth, x)[1:-1, 1:-1]
    return result


def stretched(x):
    low, high = x.min((0, 1)), x.max((0, 1))
    return like(np.where(high > low, (x - low) / np.maximum(high - low, 1e-9) * white(x), x), x)


for kind, source in (("bytes", BYTES), ("floats", FLOATS)):
    add(
        "gamma_contrast",
        kind,
        source,
        lambda cv, put: (0.6, 1.1),
        lambda x: in_range(1.1 * (x / white(x)) ** 0.6 * white(x), x),
    )
    add("adjust_hue", kind, source, lambda cv, put: (-0.2,), turned)
    add("adjust_sharpness", kind, source, lambda cv, put: (1.6,), sharpened)
    add(
        "adjust_saturation",
        kind,
        source,
        lambda cv, put: (1.4,),
        lambda x: in_range(1.4 * x - 0.4 * (x @ LUMA)[..., None], x),
    )
    add(
        "adjust_contrast",
        kind,
        source,
        lambda cv, put: (0.6,),
        lambda x: in_range(0.6 * x + 0.4 * (x @ LUMA).mean(), x),
    )
    add("invert", kind, source, lambda cv, put: (), lambda x: white(x) - x)
    add(
        "solarize",
        kind,
        source,
        lambda cv, put, at=source[0, 0, 0]: (float(at),),
        lambda x: np.where(x >= x[0, 0, 0], white(x) - x, x),
    )
    add(
        "autocontrast",
        kind,
        like(source * [0.5, 0, 0.3] + 0.2 * white(source), source),
        lambda cv, put: (),
        stretched,
    )
add("posterize", "bytes", BATCH, lambda cv, put: (3,), lambda x, i: x & 0xE0)
add("posterize", "floats", FLOATS * 2, lambda cv, put: (3,), lambda x: np.clip(np.floor(x * 8), 0, 7) / 8)

add(
    "histogrameq",
    "batch",
    [x // 3 for x in BATCH],
    lambda cv, put: (),
    lambda x, i: cv2.merge([cv2.equalizeHist(c) for c in cv2.split(x)]),
)
add(
    "histogrameq",
    "pillow",
    BYTES // 3,
    lambda cv, put: (np.uint8, {"method": cv.HistogramEq.PILLOW}),
    lambda x: np.array(ImageOps.equalize(Image.fromarray(x))),
    into=False,
)


def erased(x, i):
    x = x.copy()
    if i == 1:
        x[2:7, 1:5] = (10, 20, 30)
    else:
        x[4:, 3:9, ::2] = (40, 60)
    return x


def patched(x):
    x = x.copy()
    x[2:6, 3:8] = BYTES[:4, :5]
    return x


add(
    "erase",
    "areas",
    BATCH,
    lambda cv, put: (
        put.packed([[1, 2], [3, 4]]),
        put.packed([[4, 5, 7], [6, 99, 5]]),
        column(put, [10, 20, 30, 40, 50, 60]),
        column(put, [1, 0], np.int32),
    ),
    erased,
)
add(
    "erase",
    "region",
    BYTES,
    lambda cv, put: (2, 3, 4, 5, put(BYTES[:4, :5].transpose(2, 0, 1).copy(), "CHW")),
    patched,
)

BACK = image(5)
add(
    "composite",
    "bytes",
    BYTES,
    lambda cv, put: (put(BACK, "HWC"), put(GREY, "HWC"), 4),
    lambda x: np.dstack([to_bytes(x * (GREY / 255) + BACK * (1 - GREY / 255)), np.full_like(GREY, 255)]),
    into=False,
)
add(
    "gaussiannoise",
    "scalars",
    BYTES,
    lambda cv, put: (20.0, 0.0, True, {"seed": 1}),
    lambda x: to_bytes(x + 20.0),
)
add(
    "gaussiannoise",
    "batch",
    BATCH,
    lambda cv, put: (column(put, [51, -51]), column(put, [0, 0]), False, 3),
    lambda x, i: to_bytes(x + (51.0, -51.0)[i]),
)


def written(operator, dst, *arrays, scalars=()):
    """The `_into` forms that take the result's type or channels from `dst`."""

    def run(cv, put):
        out = put(dst * 0, "HWC")
        getattr(cv, operator)(out, *(put(array, "HWC") for array in arrays), *scalars)
        return out

    CASES[f"{operator} from dst"] = Case(run, lambda: dst)


written("convertto_into", to_bytes(FLOATS * 200 + 3), FLOATS, scalars=(200, 3))
written("brightness_contrast_into", np.float32(BYTES / 256), BYTES, scalars=(1 / 256, 1.0, 0.0, 0.0))
written("composite_into", CASES["composite bytes"].expected(), BYTES, BACK, GREY)
written("histogrameq_into", cv2.equalizeHist(GREY // 2)[..., None], GREY // 2)
