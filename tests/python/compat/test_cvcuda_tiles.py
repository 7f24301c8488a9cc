"""CLAHE against OpenCV, and the JPEG distortion and the joint bilateral filter against their formulas."""

import io
from unittest import mock

import cv2
import numpy as np
import pytest
from cvcuda_support import noise, to_numpy
from headrace import _core
from headrace.compat import cvcuda as cv
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image


def smooth(height, width, channels):
    return np.atleast_3d(cv2.resize(noise(5, 6, channels), (width, height), interpolation=cv2.INTER_CUBIC))


def test_clahe_is_opencvs(put):
    # OpenCV pads both sides if the grid fails to divide either, so these do so in both or in none.
    images = [smooth(24, 40, 1), smooth(29, 37, 1)]
    for limit, grid in [(40.0, (8, 8)), (2.5, (4, 3)), (1e9, (1, 1))]:
        expected = [cv2.createCLAHE(min(limit, 256), grid).apply(image)[..., None] for image in images]
        np.testing.assert_equal(to_numpy(cv.clahe(put.images(images), limit, grid)), expected)
        dst = put(np.zeros((1, 29, 37, 1), np.uint8), "NHWC")
        assert_array_equal(to_numpy(cv.clahe_into(dst, put(images[1], "HWC"), limit, grid))[0], expected[1])


def test_clahe_of_aligned_memory_needs_no_planner(put):
    # In the last, whole tiles lie in the mirror image.
    for shape, grid in [((24, 40), (8, 8)), ((29, 72), (5, 3)), ((70, 96), (1, 1)), ((9, 16), (7, 8))]:
        images = np.stack([smooth(*shape, 1), noise(*shape, 1)])
        with mock.patch.object(_core, "snapshot", side_effect=AssertionError("it was recorded")):
            made = cv.clahe(put(images, "NHWC"), 2.5, grid)
            written = cv.clahe_into(put(0 * images, "NHWC"), put(images, "NHWC"), 2.5, grid)
        expected = [cv2.createCLAHE(2.5, grid).apply(image)[..., None] for image in images]
        assert_array_equal(to_numpy([made, written]), [expected, expected])


def test_clahe_pads_only_the_side_that_the_grid_does_not_divide(put):
    image = smooth(24, 37, 1)
    padded = np.pad(image[..., 0], [(0, 0), (0, 3)], "reflect")
    assert_array_equal(
        to_numpy(cv.clahe(put(image, "HWC"), 3))[..., 0], cv2.createCLAHE(3).apply(padded)[:, :37]
    )


def standard_tables():
    """Those of Annex K are libjpeg's at quality 50."""
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "JPEG", quality=50)
    return [np.reshape(table, (8, 8)) for table in Image.open(file).quantization.values()]


def distorted(image, quality):
    """In float64, and the pixels in whose blocks no rounding is near enough to a tie to be in doubt."""
    height, width, channels = image.shape
    rgb = np.pad(image, [(0, -height % 16), (0, -width % 16), (0, 0)], "edge").astype(float)
    planes = [rgb[..., 0]]
    if channels == 3:
        mean = np.rint(rgb.reshape(len(rgb) // 2, 2, -1, 2, 3).mean((1, 3)))
        luma = [0.299, 0.587, 0.114]
        planes = [
            rgb @ luma,
            *(128 + (mean[..., c] - mean @ luma) / span for c, span in [(2, 1.772), (0, 1.402)]),
        ]
    basis = np.cos(np.outer(range(8), np.arange(8) + 0.5) * np.pi / 8) / np.sqrt([8] + [4] * 7)[:, None]
    results, certain = [], True
    for plane, table in zip(planes, np.array(standard_tables())[[0, 1, 1]], strict=False):
        step = np.floor(table * (50 / quality if quality < 50 else 2 - quality / 50) + 0.5).clip(1, 255)
        blocks = plane.reshape(len(plane) // 8, 8, -1, 8).swapaxes(1, 2)
        steps = basis @ (np.rint(blocks).clip(0, 255) - 128) @ basis.T / step
        samples = basis.T @ (np.rint(steps) * step) @ basis + 128
        ties = (abs(np.stack([blocks, steps, samples]) % 1 - 0.5) < 1e-4).any((0, 3, 4))
        side = len(rgb) // len(plane)
        results.append(
            np.rint(samples).clip(0, 255).swapaxes(1, 2).reshape(plane.shape).repeat(side, 0).repeat(side, 1)
        )
        certain &= ~ties.repeat(8 * side, 0).repeat(8 * side, 1)
    if channels == 3:
        y, cb, cr = results[0], results[1] - 128, results[2] - 128
        results = [y + 1.402 * cr, y - 0.344136286 * cb - 0.714136286 * cr, y + 1.772 * cb]
    return np.dstack(results).clip(0, 255)[:height, :width], certain[:height, :width]


def test_jpeg_distortion_follows_its_formulas(put):
    for channels in (1, 3):
        images = [
            noise(37, 53, channels),
            smooth(48, 64, channels),
            noise(100, 130, channels),
            noise(1, 1, channels),
        ]
        qualities = put(np.int32([75, 20, 300, -5]), "N")
        results = to_numpy(cv.jpeg_compression_distortion(put.images(images), qualities))
        compared = []
        for got, image, quality in zip(results, images, [75, 20, 100, 1], strict=True):
            expected, certain = distorted(image, quality)
            assert_allclose(got[certain], expected[certain], rtol=0, atol=0.501)
            compared.append(certain.sum() / certain.size)
        assert min(compared[:3]) > 0.15
        assert max(compared[:3]) > 0.6
        planar = cv.jpeg_compression_distortion(put(images[0].transpose(2, 0, 1), "CHW"), 75)
        part = to_numpy(cv.customcrop(planar, cv.RectI(19, 17, 20, 9)))
        assert_array_equal(part.transpose(1, 2, 0), results[0][17:26, 19:39])


def test_jpeg_distortion_of_aligned_memory_needs_no_planner(put):
    # Some end in half an MCU, and the last two fill several of a GPU's tiles.
    for shape in [(16, 32, 3), (1, 8, 3), (27, 24, 3), (13, 16, 1), (101, 120, 3), (130, 136, 1)]:
        images = np.stack([smooth(*shape), noise(*shape)])
        qualities = put(np.int32([20, 90]), "N")
        with mock.patch.object(_core, "snapshot", side_effect=AssertionError("it was recorded")):
            made = to_numpy(cv.jpeg_compression_distortion(put(images, "NHWC"), qualities))
            written = cv.jpeg_compression_distortion_into(
                put(0 * images, "NHWC"), put(images, "NHWC"), qualities
            )
        for got, image, quality in zip(made, images, [20, 90], strict=True):
            expected, certain = distorted(image, quality)
            assert_allclose(got[certain], expected[certain], rtol=0, atol=0.501)
        planned = cv.jpeg_compression_distortion(put.images(list(images)), qualities)
        in_place = put(images.copy(), "NHWC")
        cv.jpeg_compression_distortion_into(in_place, in_place, qualities)
        for other in (written, planned, in_place):
            assert_array_equal(to_numpy(other), made)


def filtered_jointly(image, guide, radius, sigma_colour, sigma_space, mode):
    height, width, _ = image.shape
    values, colours = (
        np.pad(one.astype(float), [(radius, radius)] * 2 + [(0, 0)], mode) for one in (image, guide)
    )
    total = weights = 0
    for y, x in np.ndindex(2 * radius + 1, 2 * radius + 1):
        if (distance := np.hypot(x - radius, y - radius)) <= radius:
            difference = abs(colours[y : y + height, x : x + width] - guide).sum(2, keepdims=True)
            weight = np.exp(-0.5 * (distance / sigma_space) ** 2 - 0.5 * (difference / sigma_colour) ** 2)
            total, weights = total + weight * values[y : y + height, x : x + width], weights + weight
    return total / weights


def test_the_joint_bilateral_filter_weighs_by_the_other_image(put):
    for dtype, channels, border, mode in [
        (np.uint8, 3, "CONSTANT", "constant"),
        (np.uint8, 1, "REFLECT101", "reflect"),
        (np.uint8, 4, "WRAP", "wrap"),
        (np.float32, 3, "REPLICATE", "edge"),
        (np.int16, 2, "REFLECT", "symmetric"),
    ]:
        image, guide = noise(11, 14, channels).astype(dtype), smooth(11, 14, channels).astype(dtype)
        got = to_numpy(
            cv.joint_bilateral_filter(put(image, "HWC"), put(guide, "HWC"), 5, 60, 2, cv.Border[border])
        )
        assert got.dtype == dtype
        atol = 1e-3 if dtype == np.float32 else 0.501
        assert_allclose(got, filtered_jointly(image, guide, 2, 60, 2, mode), rtol=0, atol=atol)

    image = put(noise(9, 7, 3), "HWC")
    assert_array_equal(to_numpy(cv.joint_bilateral_filter(image, image, 5, 1e-30, 1e-30)), noise(9, 7, 3))

    images, guides = [noise(9, 7, 3), noise(6, 12, 3)], [smooth(9, 7, 3), smooth(6, 12, 3)]
    each = put(np.int32([3, 0]), "N"), put(np.float32([90, 40]), "N"), put(np.float32([1, 2]), "N")
    dst = put.images([image * 0 for image in images])
    cv.joint_bilateral_filter_into(dst, put.images(images), put.images(guides), *each)
    for got, *arguments in zip(to_numpy(dst), images, guides, [1, 3], [90, 40], [1, 2], strict=True):
        assert_allclose(got, filtered_jointly(*arguments, "constant"), rtol=0, atol=0.501)


def test_the_joint_bilateral_filter_of_aligned_memory_needs_no_planner(put):
    for shape, radius, border, mode in [
        ((35, 40, 3), 3, "REPLICATE", "edge"),
        ((9, 72, 1), 5, "REFLECT101", "reflect"),
        ((33, 12, 4), 1, "CONSTANT", "constant"),
        ((3, 8, 3), 16, "WRAP", "wrap"),
        ((5, 8, 3), 6, "REFLECT", "symmetric"),
    ]:
        images, guides = np.stack([noise(*shape), smooth(*shape)]), np.stack([smooth(*shape), noise(*shape)])
        inputs = put(images, "NHWC"), put(guides, "NHWC")
        settings = 2 * radius + 1, put(np.float32([60, 200]), "N"), 4, cv.Border[border]
        with mock.patch.object(_core, "snapshot", side_effect=AssertionError("it was recorded")):
            made = to_numpy(cv.joint_bilateral_filter(*inputs, *settings))
            written = cv.joint_bilateral_filter_into(put(0 * images, "NHWC"), *inputs, *settings)
        for got, image, guide, sigma in zip(made, images, guides, [60, 200], strict=True):
            assert_allclose(got, filtered_jointly(image, guide, radius, sigma, 4, mode), rtol=0, atol=0.501)
        planned = cv.joint_bilateral_filter(put.images(list(images)), put.images(list(guides)), *settings)
        over_the_guide = cv.joint_bilateral_filter_into(inputs[1], *inputs, *settings)
        for other in (written, planned, over_the_guide):
            assert_array_equal(to_numpy(other), made)

    image, guide = noise(4, 8, 3), smooth(4, 8, 3)
    too_wide_for_a_tile = cv.joint_bilateral_filter(put(image, "HWC"), put(guide, "HWC"), 35, 60, 9)
    expected = filtered_jointly(image, guide, 17, 60, 9, "constant")
    assert_allclose(to_numpy(too_wide_for_a_tile), expected, rtol=0, atol=0.501)


def test_bad_arguments_are_named(put):
    grey, colour = put(noise(8, 8, 1), "HWC"), put(noise(8, 8, 3), "HWC")
    for message, call in [
        ("must have 1", lambda: cv.clahe(colour)),
        ("positive", lambda: cv.clahe(grey, 0)),
        ("at most 4096", lambda: cv.clahe(grey, 2, (65, 65))),
        ("1 to 100", lambda: cv.jpeg_compression_distortion(colour, 0)),
        ("each side", lambda: cv.joint_bilateral_filter(colour, colour, 2**40, 1, 1)),
        ("uint8 RGB", lambda: cv.jpeg_compression_distortion(put(noise(8, 8, 4), "HWC"), 50)),
        ("srcColor", lambda: cv.joint_bilateral_filter(colour, grey, 3, 1, 1)),
        ("srcColor", lambda: cv.joint_bilateral_filter(colour, put(noise(2, 8, 8, 3), "NHWC"), 3, 1, 1)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
