"""CV-CUDA's layout operators, against NumPy."""

import numpy as np
from cvcuda_support import Case, noise

CLIP, FLOATS = noise(3, 10, 14, 3), noise(2, 4, 9, 7, dtype=np.float32)
RAGGED = [noise(9, 12, 3), noise(11, 7, 3), noise(5, 6, 3)]
TOPS, LEFTS = (np.int32(values).reshape(1, 1, 3, 1) for values in ([1, 0, 4], [0, 3, 2]))
ORDERS = np.int32([[2, 1, 0, 0], [1, 1, 0, 0], [0, 2, 1, 0]])
PAD_MODES = {"REPLICATE": "edge", "REFLECT": "symmetric", "REFLECT101": "reflect", "WRAP": "wrap"}

CASES = {}


def add(name, operator, arguments, expected, layout=None, /, **options):
    """A call, and its `_into` form with an output like `expected`: tensors of `layout`, or else a batch."""

    def blank(put, like):
        if isinstance(like, tuple):
            return [blank(put, one) for one in like]
        return put(np.ones_like(like), layout) if layout else put.images(list(map(np.ones_like, like)))

    def run(cv, put):
        return getattr(cv, operator)(*arguments(cv, put), **{k: v(cv) for k, v in options.items()})

    def run_into(cv, put):
        dst = blank(put, expected)
        getattr(cv, f"{operator}_into")(dst, *arguments(cv, put)[: 1 if operator == "reformat" else None])
        return dst

    CASES[f"{operator} {name}"] = Case(run, lambda: expected)
    CASES[f"{operator}_into {name}"] = Case(run_into, lambda: expected)


def tensor_batch(cv, tensors):
    batch = cv.TensorBatch(len(tensors))
    batch.pushback(tensors)
    return batch


def padded(mode, **options):
    return np.stack(
        [
            np.pad(one, ((y, 11 - y - len(one)), (x, 12 - x - one.shape[1]), (0, 0)), mode, **options)
            for one, y, x in zip(RAGGED, TOPS.flat, LEFTS.flat, strict=True)
        ]
    )


def offsets(put):
    return put.images(RAGGED), put(TOPS, "NHWC"), put(LEFTS, "NHWC")


add("HWC", "stack", lambda cv, put: [[put(one, "HWC") for one in CLIP]], CLIP, "NHWC")
add("NHWC", "stack", lambda cv, put: [[put(CLIP[:2], "NHWC"), put(CLIP[2:], "NHWC")]], CLIP, "NHWC")
add("CHW", "stack", lambda cv, put: [[put(one, "CHW") for one in FLOATS]], FLOATS, "NCHW")
add("images", "stack", lambda cv, put: [put.images(CLIP)], CLIP, "NHWC")
add("tensors", "stack", lambda cv, put: [tensor_batch(cv, [put(one, "HWC") for one in CLIP])], CLIP, "NHWC")

add("to planes", "reformat", lambda cv, put: [put(CLIP, "NHWC"), "NCHW"], CLIP.transpose(0, 3, 1, 2), "NCHW")
add("floats", "reformat", lambda cv, put: [put(FLOATS, "NCHW"), "NHWC"], FLOATS.transpose(0, 2, 3, 1), "NHWC")
add("one", "reformat", lambda cv, put: [put(CLIP[0], "HWC"), "CHW"], CLIP[0].transpose(2, 0, 1), "CHW")

add(
    "constant",
    "padandstack",
    lambda cv, put: [*offsets(put), cv.Border.CONSTANT, 7],
    padded("constant", constant_values=7),
    "NHWC",
)
for border, mode in PAD_MODES.items():
    add(
        border,
        "padandstack",
        lambda cv, put, b=border: [*offsets(put), getattr(cv.Border, b)],
        padded(mode),
        "NHWC",
    )

add("tensor", "channelreorder", lambda cv, put: [put(CLIP, "NHWC"), [2, 2, 0]], CLIP[..., [2, 2, 0]], "NHWC")
add(
    "zeros",
    "channelreorder",
    lambda cv, put: [put(FLOATS, "NCHW"), [3, -1, 0, 1]],
    FLOATS[:, [3, 0, 0, 1]] * np.float32([1, 0, 1, 1])[:, None, None],
    "NCHW",
)
add(
    "images",
    "channelreorder",
    lambda cv, put: [put.images(RAGGED), put(ORDERS, "NC")],
    [one[..., order[:3]] for one, order in zip(RAGGED, ORDERS, strict=True)],
)

BANDS, PLANES = tuple(np.split(CLIP, 3, axis=3)), tuple(np.split(FLOATS, 4, axis=1))
RAGGED_BANDS = tuple([one[..., c : c + 1] for one in RAGGED] for c in range(3))
add("NHWC", "split", lambda cv, put: [put(CLIP, "NHWC")], BANDS, "NHWC")
add("NCHW", "split", lambda cv, put: [put(FLOATS, "NCHW")], PLANES, "NCHW")
add("images", "split", lambda cv, put: [put.images(RAGGED)], RAGGED_BANDS)
add("NHWC", "merge", lambda cv, put: [[put(band, "NHWC") for band in BANDS]], CLIP, "NHWC")
add(
    "layout",
    "merge",
    lambda cv, put: [[put(plane, "NCHW") for plane in PLANES]],
    FLOATS.transpose(0, 2, 3, 1),
    "NHWC",
    layout=lambda cv: cv.TensorLayout.NHWC,
)
add(
    "images",
    "merge",
    lambda cv, put: [list(map(put.images, RAGGED_BANDS))],
    RAGGED,
    format=lambda cv: cv.Format.RGB8,
)
