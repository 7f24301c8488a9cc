"""Calls of CV-CUDA's filters, and what OpenCV or the formula gives for them."""

import cv2
import numpy as np
from cvcuda_table import BATCH, BYTES, FLOATS, GREY, RGBA, Table, column, to_bytes

CASES = {}
add = Table(CASES).add
PADS = {
    "CONSTANT": "constant",
    "REPLICATE": "edge",
    "REFLECT": "symmetric",
    "REFLECT101": "reflect",
    "WRAP": "wrap",
}
SIZES, ANCHORS = [(3, 5), (7, 1)], [(-1, -1), (1, 0)]
ZERO = {"borderType": cv2.BORDER_CONSTANT}


def pairs(put, values):
    return column(put, values, np.int32)


for border, mode in PADS.items():
    add(
        "gaussian",
        border,
        BYTES,
        lambda cv, put, border=border: ((5, 3), (1.5, 0.8), getattr(cv.Border, border)),
        lambda x, mode=mode: to_bytes(
            cv2.GaussianBlur(np.pad(np.float32(x), ((2, 2), (2, 2), (0, 0)), mode), (5, 3), 1.5, sigmaY=0.8)[
                2:-2, 2:-2
            ]
        ),
    )
add(
    "gaussian",
    "size from sigma",
    [FLOATS],
    lambda cv, put: ((9, 9), pairs(put, [(0, 0)]), column(put, [[0.9, 0]], np.float64)),
    lambda x, i: cv2.GaussianBlur(x, (0, 0), 0.9, **ZERO),
)
add(
    "gaussian",
    "batch",
    BATCH,
    lambda cv, put: ((7, 7), pairs(put, SIZES), column(put, [[1, 2], [2, 2]], np.float64)),
    lambda x, i: to_bytes(cv2.GaussianBlur(np.float32(x), SIZES[i], i + 1, sigmaY=2, **ZERO)),
)
add("averageblur", "alpha", RGBA, lambda cv, put: ((5, 3),), lambda x: cv2.blur(x, (5, 3), **ZERO))
add(
    "averageblur",
    "batch",
    BATCH,
    lambda cv, put: ((7, 7), pairs(put, SIZES), pairs(put, ANCHORS), cv.Border.REFLECT101),
    lambda x, i: cv2.blur(x, SIZES[i], anchor=ANCHORS[i]),
)
add("median_blur", "floats", FLOATS - 0.5, lambda cv, put: ((3, 3),), lambda x: cv2.medianBlur(x, 3))
add(
    "median_blur",
    "batch",
    BATCH,
    lambda cv, put: (pairs(put, [[3, 3], [5, 5]]),),
    lambda x, i: cv2.medianBlur(x, 3 + 2 * i),
)
add(
    "laplacian",
    "floats",
    FLOATS,
    lambda cv, put: (3, 0.5),
    lambda x: cv2.Laplacian(x, -1, ksize=3, scale=0.5, **ZERO),
)
add(
    "laplacian",
    "batch",
    BATCH,
    lambda cv, put: (column(put, [1, 3], np.int32), column(put, [1, 0.25]), cv.Border.REFLECT101),
    lambda x, i: cv2.Laplacian(x, -1, ksize=1 + 2 * i, scale=(1, 0.25)[i]),
)
KERNELS = [
    np.random.default_rng(2).uniform(-1, 2, (*s, 1)).astype(np.float32) / (s[0] * s[1])
    for s in ((7, 9), (2, 3))
]
add(
    "conv2d",
    "batch",
    BATCH,
    lambda cv, put: (put.images(KERNELS), pairs(put, ANCHORS)),
    lambda x, i: cv2.filter2D(x, -1, KERNELS[i][..., 0], anchor=ANCHORS[i], **ZERO),
)
add(
    "bilateral_filter",
    "bytes",
    BYTES,
    lambda cv, put: (5, 90.0, 2.0, cv.Border.REFLECT101),
    lambda x: cv2.bilateralFilter(x, 5, 90, 2),
)
add(
    "bilateral_filter",
    "batch",
    BATCH,
    lambda cv, put: (
        column(put, [3, 0], np.int32),
        column(put, [60, 200]),
        column(put, [2, 2]),
        {"border": cv.Border.REFLECT101},
    ),
    lambda x, i: cv2.bilateralFilter(x, (3, 0)[i], (60, 200)[i], 2),
)
for kind in ("ERODE", "DILATE", "OPEN", "CLOSE"):
    add(
        "morphology",
        kind,
        BYTES,
        lambda cv, put, kind=kind: (
            getattr(cv.MorphologyType, kind),
            (3, 5),
            (-1, -1),
            {"workspace": put(BYTES * 0, "HWC")},
        ),
        lambda x, kind=kind: cv2.morphologyEx(x, getattr(cv2, f"MORPH_{kind}"), np.ones((5, 3))),
    )
add(
    "morphology",
    "batch",
    BATCH,
    lambda cv, put: (
        cv.MorphologyType.DILATE,
        pairs(put, SIZES),
        pairs(put, ANCHORS),
        {"iteration": 2, "workspace": put.images(BATCH), "border": cv.Border.REPLICATE},
    ),
    lambda x, i: cv2.dilate(
        x, np.ones(SIZES[i][::-1]), anchor=ANCHORS[i], iterations=2, borderType=cv2.BORDER_REPLICATE
    ),
)
SKEWED = [to_bytes((GREY / 255) ** 3 * 255), to_bytes((GREY / 255) ** 0.3 * 255)]
for kind in ("BINARY", "BINARY_INV", "TRUNC", "TOZERO", "TOZERO_INV"):
    for method in ("", "OTSU", "TRIANGLE"):
        flags = getattr(cv2, f"THRESH_{kind}") | getattr(cv2, f"THRESH_{method}", 0)
        add(
            "threshold",
            f"{kind} {method}".strip(),
            SKEWED,
            lambda cv, put, names=(kind, method): (
                column(put, [100.7, 180], np.float64),
                column(put, [200, 255], np.float64),
                sum(int(getattr(cv.ThresholdType, name)) for name in names if name),
            ),
            lambda x, i, flags=flags: cv2.threshold(x, (100.7, 180)[i], (200, 255)[i], flags)[1],
        )
add(
    "adaptivethreshold",
    "mean",
    GREY,
    lambda cv, put: (200, {"block_size": 5, "c": 2.5}),
    lambda x: cv2.adaptiveThreshold(x, 200, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 5, 2.5),
)
add(
    "adaptivethreshold",
    "batch",
    SKEWED,
    lambda cv, put: (
        column(put, [90, 255], np.float64),
        cv.AdaptiveThresholdType.GAUSSIAN_C,
        cv.ThresholdType.BINARY_INV,
        13,
        column(put, [11, 13], np.int32),
        column(put, [2.5, -3], np.float64),
    ),
    lambda x, i: cv2.adaptiveThreshold(
        x, (90, 255)[i], cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY_INV, 11 + 2 * i, (2.5, -3)[i]
    ),
)
