"""What the tables of cases cannot show of the colour operators and filters."""

import re

import numpy as np
import pytest
from cvcuda_support import assert_close, noise, to_numpy
from headrace.compat import cvcuda as cv


def test_floats_become_bytes_in_the_middle_of_a_chain(put):
    source = np.arange(256, dtype=np.uint8).reshape(16, 16, 1)
    halves = cv.convertto(put(source, "HWC"), np.float32, 1.5, -20)
    expected = np.clip(np.rint(source * 1.5 - 20), 0, 255)
    for floats in (halves, put(np.float32(source * 1.5 - 20), "HWC")):
        rounded = cv.convertto(floats, np.uint8)
        colour = cv.cvtcolor(rounded, cv.ColorConversion.GRAY2RGB)
        again = cv.convertto(rounded, np.float32, 2)
        np.testing.assert_array_equal(to_numpy(colour), expected.repeat(3, 2))
        np.testing.assert_array_equal(to_numpy(again), expected * 2)
        np.testing.assert_array_equal(to_numpy(rounded), expected)


@pytest.mark.parametrize("space", ["XYZ", "YCrCb", "Lab"])
def test_other_colour_spaces_match_opencv(put, space):
    cv2 = pytest.importorskip("cv2")
    # OpenCV's Lab of bytes is coarse, so that is compared in floats.
    source = noise(9, 12, 3, dtype=np.float32 if space == "Lab" else np.uint8)
    for code in (f"BGR2{space}", f"{space}2RGB"):
        expected = cv2.cvtColor(source, getattr(cv2, f"COLOR_{code}"))
        assert_close(to_numpy(cv.cvtcolor(put(source, "HWC"), cv.ColorConversion[code])), expected, code)
        source = expected


@pytest.mark.parametrize("order", ["LRGB", "LBGR"])
def test_lab_of_linear_light_matches_opencv(put, order):
    cv2 = pytest.importorskip("cv2")
    source = noise(9, 12, 3, dtype=np.float32)
    for code in (f"{order}2Lab", f"Lab2{order}"):
        expected = cv2.cvtColor(source, getattr(cv2, f"COLOR_{code}"))
        assert_close(to_numpy(cv.cvtcolor(put(source, "HWC"), cv.ColorConversion[code])), expected, code)
        source = expected


def test_deeper_types_convert_as_in_opencv(put):
    cv2 = pytest.importorskip("cv2")
    deep, half = noise(9, 12, 3).astype(np.uint16) * 251, noise(9, 12, 3, dtype=np.float16)
    for code in (
        "RGB2BGRA",
        "BGR2GRAY",
        "RGB2YUV",
        "YUV2BGR",
        "RGB2YCrCb",
        "RGB2HSV",
        "RGB2Lab",
        "HSV2RGB",
        "Lab2RGB",
    ):
        for source in [half] if re.search("HSV|Lab", code) else [half, deep]:
            got = to_numpy(cv.cvtcolor(put(source, "HWC"), cv.ColorConversion[code]))
            white, values = (65535, source) if source is deep else (1, np.float32(source))
            expected = np.atleast_3d(cv2.cvtColor(values, getattr(cv2, f"COLOR_{code}")))
            assert got.dtype == source.dtype
            level = max(white, abs(expected).max()) / 255
            np.testing.assert_allclose(np.float32(got), expected, rtol=0, atol=level, err_msg=code)


def test_a_batch_is_rgb_until_it_is_converted(put):
    batch = put.images([noise(4, 5, 3)])
    assert batch.uniqueformat is cv.Format.RGB8 is cv.Format(int(cv.RGB8))
    for code, format in {"RGB2BGR": cv.BGR8, "RGB2HSV": cv.HSV8, "RGB2Lab": cv.LAB8}.items():
        assert cv.cvtcolor(batch, cv.ColorConversion[code]).uniqueformat is format


def test_codes_that_are_lacking_say_so(put):
    image = put(noise(4, 6, 3), "HWC")
    for code in cv.ColorConversion:
        if re.search(r"Bayer|HLS|Luv|mRGBA|5\d5", code.name):
            with pytest.raises(NotImplementedError, match=code.name):
                cv.cvtcolor(image, code)


def test_a_tensors_gaussian_takes_its_size_from_sigma(put):
    cv2 = pytest.importorskip("cv2")
    source = noise(9, 12, 3, dtype=np.float32)
    blurred = cv.gaussian(put(source, "HWC"), (0, 0), (0.9, 0), cv.Border.REFLECT101)
    assert_close(to_numpy(blurred), cv2.GaussianBlur(source, (0, 0), 0.9))


def test_planar_batches_match_interleaved_images(put):
    source = noise(2, 9, 12, 3)

    def chain(tensor):
        return cv.adjust_contrast(cv.gaussian(cv.normalize(tensor, [1, 2, 3], [0.9]), (3, 5), (1, 1)), 1.3)

    planar = to_numpy(chain(put(source.transpose(0, 3, 1, 2), "NCHW")))
    for got, image in zip(planar, source, strict=True):
        np.testing.assert_array_equal(got.transpose(1, 2, 0), to_numpy(chain(put(image, "HWC"))))


@pytest.mark.parametrize("per_channel", [False, True])
def test_noise_has_its_mean_and_deviation(put, per_channel):
    grey = put(np.full((2, 32, 32, 3), 100, np.uint8), "NHWC")
    got, again = (to_numpy(cv.gaussiannoise(grey, 5.0, 10.0, per_channel, seed=4)) for _ in range(2))
    np.testing.assert_array_equal(got, again)
    np.testing.assert_allclose((got.mean(), got.std()), (105, 10), atol=0.7)
    assert (got[0] != got[1]).any()
    assert (got[..., 0] != got[..., 1]).any() == per_channel


def test_random_erasing_fills_only_its_area_and_channels(put):
    area = [put(np.int32([row]), "NC") for row in ([2, 3], [20, 10, 5])]
    rest = put(np.zeros(3, np.float32), "N"), put(np.int32([0]), "N")
    got = to_numpy(cv.erase(put(np.zeros((16, 24, 3), np.uint8), "HWC"), *area, *rest, random=True, seed=2))
    assert len(np.unique(got[3:13, 2:22, ::2])) > 150
    assert got.sum() == got[3:13, 2:22, ::2].sum()


def test_bad_arguments_are_named(put):
    image = put(noise(8, 8, 3), "HWC")
    for error, message, call in [
        (
            ValueError,
            "uint8 or floats",
            lambda: cv.cvtcolor(put(np.zeros((2, 2, 3), np.int16), "HWC"), cv.ColorConversion.RGB2HSV),
        ),
        (NotImplementedError, "int64", lambda: cv.convertto(image, np.int64)),
        (ValueError, "must have 4", lambda: cv.cvtcolor(image, cv.ColorConversion.RGBA2RGB)),
        (ValueError, "odd", lambda: cv.gaussian(image, (4, 3), (1, 1))),
        (ValueError, "anchor", lambda: cv.averageblur(image, (3, 3), (3, 0))),
        (ValueError, "broadcast", lambda: cv.normalize(image, [1, 2], [1])),
        (ValueError, "bits is 9", lambda: cv.posterize(image, 9)),
        (ValueError, "1 or 3", lambda: cv.laplacian(image, 5)),
    ]:
        with pytest.raises(error, match=message):
            call()
