"""What a table of single calls cannot show of CV-CUDA's geometry: regions, draws and refusals."""

import numpy as np
import pytest
from cvcuda_cases_crops import converted
from cvcuda_cases_resizes import opencv_resized
from cvcuda_cases_warps import MAPS, MATRICES
from cvcuda_forms import BORDERS, RGB
from cvcuda_sampling import rotated
from cvcuda_support import assert_close, noise, to_numpy
from headrace.compat import cvcuda as cv

IMAGE = noise(23, 31, 3)


def operators(put):
    near, far = MATRICES["warp_perspective"], [[1.1, 0.3, -41], [0.2, -0.9, 37], [0, 0, 1]]
    horizon = [[1, 0, 0], [0, 1, 0], [-0.07, 0.01, 1]]
    table = put(MAPS["RELATIVE_NORMALIZED"][0], "HWC")
    for interp in (cv.Interp.NEAREST, cv.Interp.LINEAR, cv.Interp.CUBIC):
        yield lambda src, i=interp: cv.resize(src, (40, 13, 3), i)
        yield lambda src, i=interp: cv.rotate(src, 33, (-3, 9), i)
        yield lambda src, i=interp: cv.hq_resize(
            src, (9, 40), antialias=True, roi=(20, -2, 1, 30), interpolation=i
        )
        yield lambda src, i=interp: cv.remap(
            src, cv.resize(table, (9, 11, 2)), i, i, cv.Remap.RELATIVE_NORMALIZED
        )
    for index, border in enumerate(cv.Border[name] for name in BORDERS):
        yield lambda src, b=border: cv.copymakeborder(src, b, top=30, bottom=4, left=7, right=40)
        for matrix in (near, far, horizon):
            flags = index % 3 | cv.Interp.WARP_INVERSE_MAP
            yield lambda src, m=matrix, f=flags, b=border: cv.warp_perspective(
                src, m, f, border_mode=b, border_value=[9]
            )


def test_a_crop_of_a_result_is_made_from_the_right_part_of_the_input(put):
    random = np.random.default_rng(0)
    for index, operator in enumerate(operators(put)):
        # A recorded step makes only the part that is needed, so reading past that part shows.
        src = put(IMAGE, "HWC")
        whole = to_numpy(operator(cv.resize(src, IMAGE.shape)))
        height, width, _ = whole.shape
        for x, y in [(0, 0), (width - 3, height - 2), *random.integers(0, (width - 2, height - 1), (3, 2))]:
            part = cv.customcrop(operator(cv.resize(src, IMAGE.shape)), cv.RectI(x, y, 3, 2))
            assert np.array_equal(to_numpy(part), whole[y : y + 2, x : x + 3]), (index, x, y)


def test_rotate_writes_zero_where_nothing_lands(put):
    dst = put(np.full_like(IMAGE, 200), "HWC")
    cv.rotate_into(dst, put(IMAGE, "HWC"), 40, (3, 9), cv.Interp.LINEAR)
    assert_close(to_numpy(dst), rotated(IMAGE, 40, (3, 9), "LINEAR"))


def test_the_type_and_the_filter_may_be_left_out(put):
    src, crop = put(RGB, "HWC"), cv.RectI(3, 2, 14, 11)
    cropped = cv.resize_crop_convert_reformat(src, (20, 18), cv.Interp.LINEAR, crop)
    assert_close(to_numpy(cropped), converted(RGB, "LINEAR"))
    assert_close(to_numpy(cv.hq_resize(src, (10, 12))), opencv_resized(RGB, (12, 10), "LINEAR"))


def test_random_crops_follow_their_bounds_and_seed(put):
    places = np.uint8(np.dstack([*np.meshgrid(np.arange(40), np.arange(30)), np.zeros((30, 40))]))
    src = put(np.stack([places] * 12), "NHWC")

    def drawn(seed):
        return to_numpy(cv.random_resized_crop(src, (12, 30, 40, 3), 0.2, 0.4, 1, 2, cv.Interp.NEAREST, seed))

    crops = drawn(7)
    width, height, _ = (crops[:, -1, -1] - crops[:, 0, 0] + 1.0).T
    assert np.all(((width + 0.5) * (height + 0.5) >= 240) & ((width - 0.5) * (height - 0.5) <= 480))
    assert np.all((width >= height) & (width <= 2 * height + 1))
    assert len(np.unique(crops[:, 0, 0], axis=0)) > 6
    assert np.array_equal(crops, drawn(7))
    assert not np.array_equal(crops, drawn(8))
    assert not np.array_equal(drawn(0), drawn(0))


def test_bad_arguments_are_refused(put):
    src, linear = put(IMAGE, "HWC"), cv.Interp.LINEAR
    for message, call in {
        "only in H and W": lambda: cv.resize(src, (4, 4, 1)),
        "at least 1": lambda: cv.resize(src, (0, 4, 3)),
        "each of 2 images": lambda: cv.resize(put.images([IMAGE, IMAGE]), [(4, 4)]),
        "inside the resized 8x8": lambda: cv.resize_crop_convert_reformat(
            src, (8, 8), linear, cv.RectI(1, 0, 8, 8)
        ),
        "inside the 31x23 image": lambda: cv.center_crop(src, (32, 4)),
        "must be finite": lambda: cv.rotate(src, np.nan, (0, 0), linear),
        "have an inverse": lambda: cv.warp_affine(src, np.zeros((2, 3)), linear),
        "2 of float32": lambda: cv.remap(src, src),
        "a larger max_size": lambda: cv.tvresize(src, 9, max_size=9),
        "must be one of uint8": lambda: cv.pillowresize(src, (4, 4, 3), cv.Format.RGBf32),
        "min, max": lambda: cv.random_resized_crop(src, (4, 4, 3), 0.9, 0.1),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotImplementedError, match="NEAREST, LINEAR, CUBIC"):
        cv.rotate(src, 1, (0, 0), cv.Interp.AREA)
    with pytest.raises(NotImplementedError, match="CONSTANT_COVERAGE"):
        cv.warp_affine(src, np.eye(2, 3), linear, border_mode=cv.Border.CONSTANT_COVERAGE)
