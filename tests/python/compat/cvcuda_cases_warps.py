"""Calls of CV-CUDA's rotation, warps and remap, and what they must give."""

import cv2
import numpy as np
from cvcuda_forms import BORDERS, FILL, PAIR, RAGGED, RANDOM, RGB, SAMPLERS, adders
from cvcuda_sampling import remapped, rotated, warped
from cvcuda_support import Case

CASES = {}
add, add_tensor_forms, add_batch_forms = adders(CASES)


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
