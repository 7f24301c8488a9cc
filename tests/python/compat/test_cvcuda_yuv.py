"""Subsampled YUV against OpenCV, and the television standards against their formulas."""

import re
from unittest import mock

import cv2
import numpy as np
import pytest
from cvcuda_support import noise, to_numpy
from headrace import _core
from headrace.compat import cvcuda as cv
from numpy.testing import assert_allclose, assert_array_equal

Code = cv.ColorConversion
# The weights of red and blue in ITU-R BT.601, BT.709 and BT.2020.
STANDARDS = {"BT601": (0.299, 0.114), "BT709_ER": (0.2126, 0.0722), "BT2020": (0.2627, 0.0593)}


def by_opencv(image, name):
    """OpenCV writes no NV12 or NV21, but those hold the samples of I420 and YV12 in pairs."""
    if found := re.fullmatch(r"(\w+2YUV)_NV(12|21)", name):
        planar = by_opencv(image, f"{found[1]}_{'I420' if found[2] == '12' else 'YV12'}")
        chroma = planar[len(image) :]
        chroma[...] = chroma.reshape(2, -1).T.reshape(chroma.shape)
        return planar
    return np.atleast_3d(cv2.cvtColor(image, getattr(cv2, f"COLOR_{name}")))


def test_every_subsampled_code_gives_opencvs_bytes(put):
    codes = [code for code in Code if re.search(r"YUV.*_", code.name)]
    assert len(codes) == 47
    for code in codes:
        # A height that 4 does not divide starts the second plane of chroma in the middle of a row.
        for height in (6, 8):
            if not code.name.startswith("YUV"):
                source = noise(height, 10, code.name.index("2"))
            else:
                source = (
                    noise(height, 10, 2)
                    if re.search("UYVY|YUY2|YVYU", code.name)
                    else noise(height // 2 * 3, 10, 1)
                )
            expected = by_opencv(source, code.name)
            assert_array_equal(to_numpy(cv.cvtcolor(put(source, "HWC"), code)), expected, code.name)
            if source.shape[2] == 2:
                dst = put(np.zeros_like(expected), "HWC")
                cv.cvtcolor_into(dst, put(source.reshape(height, 20, 1), "HWC"), code)
                assert_array_equal(to_numpy(dst), expected, code.name)


def test_frames_in_aligned_memory_are_converted_in_one_pass(put):
    def into(operator, source, like, *arguments):
        """Two frames whose rows have room after them, which must stay as it is."""
        frames = np.stack([source, source[::-1]])
        padded = put(np.full((2, like.shape[0], like.shape[1] + 8, like.shape[2]), 7, np.uint8), "NHWC")
        memory = padded._memory()
        dst = cv.as_tensor(_core.strided_view(memory, (2, *like.shape), _core.strides_of(memory), 0), "NHWC")
        with mock.patch.object(_core, "stack_into", side_effect=AssertionError("the planner ran")):
            operator(dst, put(frames, "NHWC"), *arguments)
        got = to_numpy(padded)
        plain = getattr(cv, operator.__name__.removesuffix("_into"))
        assert_array_equal(to_numpy(plain(put(frames, "NHWC"), *arguments)), got[:, :, :-8])
        assert (got[:, :, -8:] == 7).all()
        return zip(got[:, :, :-8], frames, strict=True)

    for code in Code:
        if re.search(r"YUV.*_", code.name) and "GRAY" not in code.name:
            if not code.name.startswith("YUV"):
                source = noise(6, 24, code.name.index("2"))
            else:
                source = noise(6, 24, 2) if re.search("UYVY|YUY2|YVYU", code.name) else noise(9, 24, 1)
            for got, frame in into(cv.cvtcolor_into, source, by_opencv(source, code.name), code):
                assert_array_equal(got, by_opencv(frame, code.name), code.name)
    for name, source in [("BGR2YUV", (6, 24, 3)), ("YUV2RGB", (6, 24, 3)), ("RGB2YUV_NV21", (6, 24, 3))]:
        arguments = Code[name], cv.ColorSpec.BT709

        def recorded(frame, arguments=arguments):
            return to_numpy(cv.advcvtcolor(put.images([frame]), *arguments))[0]

        for got, frame in into(cv.advcvtcolor_into, noise(*source), recorded(noise(*source)), *arguments):
            assert_array_equal(got, recorded(frame), name)


def test_an_into_form_may_write_over_its_input(put):
    image = noise(8, 16, 3)
    tensor = put(image, "HWC")
    assert_array_equal(to_numpy(cv.flip_into(tensor, tensor, -1)), image[::-1, ::-1])
    arguments = Code.RGB2YUV, cv.ColorSpec.BT601
    expected = to_numpy(cv.advcvtcolor(tensor, *arguments))
    assert_array_equal(to_numpy(cv.advcvtcolor_into(tensor, tensor, *arguments)), expected)


def test_nv12_is_read_from_any_container_and_after_other_operators(put):
    frames = [noise(12, 10, 1), noise(6, 16, 1)]
    expected = [by_opencv(frame, "YUV2RGB_NV12") for frame in frames]
    planes = [np.split(frame, [len(frame) // 3 * 2]) for frame in frames]
    apart = cv.ImageBatchVarShape(2)
    for luma, chroma in planes:
        apart.pushback(
            cv.as_image([put.array(luma), put.array(chroma.reshape(len(chroma), -1, 2))], cv.Format.NV12)
        )
    for batch in (put.images(frames), cv.invert(cv.invert(put.images(frames))), apart):
        result = cv.cvtcolor(batch, Code.YUV2RGB_NV12)
        assert result.uniqueformat is cv.Format.RGB8
        np.testing.assert_equal(to_numpy(result), expected)

    cv.cvtcolor_into(apart, put.images(expected), Code.RGB2YUV_NV12)
    for image, rgb in zip(apart, expected, strict=True):
        assert_array_equal(np.concatenate(image.cpu(), None), by_opencv(rgb, "RGB2YUV_NV12").ravel())

    planar = cv.cvtcolor(put(frames[0].reshape(1, 1, 12, 10), "NCHW"), Code.YUV2RGB_NV12)
    cropped = cv.customcrop(planar, cv.RectI(3, 1, 5, 4))
    assert_array_equal(to_numpy(cropped)[0].transpose(1, 2, 0), expected[0][1:5, 3:8])
    with_alpha = cv.cvtcolor_into(
        put(np.zeros((8, 10, 4), np.uint8), "HWC"), put(frames[0], "HWC"), Code.YUV2RGB_NV12
    )
    assert_array_equal(to_numpy(with_alpha), by_opencv(frames[0], "YUV2RGBA_NV12"))


def test_advcvtcolor_follows_each_standard(put):
    rgb, yuv, nv12 = noise(6, 8, 3), noise(6, 8, 3, seed=1), noise(9, 8, 1)
    for spec, (red, blue) in STANDARDS.items():

        def converted(image, code, spec=spec):
            return to_numpy(cv.advcvtcolor(put(image, "HWC"), Code[code], cv.ColorSpec[spec]))

        def to_rgb(values, red=red, blue=blue):
            y, u, v = np.moveaxis(values - [0.0, 128, 128], -1, 0)
            r, b = y + 2 * (1 - red) * v, y + 2 * (1 - blue) * u
            return np.dstack([r, (y - red * r - blue * b) / (1 - red - blue), b])

        def assert_rounds(got, exact):
            assert_allclose(got, exact.clip(0, 255), rtol=0, atol=0.501)

        luma = rgb @ [red, 1 - red - blue, blue]
        chroma = 128 + np.dstack(
            [(rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)]
        )
        means = chroma.reshape(3, 2, 4, 2, 2).mean((1, 3))
        assert_rounds(converted(rgb, "RGB2YUV"), np.dstack([luma, chroma]))
        assert_rounds(converted(rgb[..., ::-1], "BGR2YUV"), np.dstack([luma, chroma]))
        assert_rounds(converted(rgb, "RGB2YUV_NV12")[..., 0], np.vstack([luma, means.reshape(3, 8)]))
        assert_rounds(
            converted(rgb[..., ::-1], "BGR2YUV_NV21")[..., 0],
            np.vstack([luma, means[..., ::-1].reshape(3, 8)]),
        )
        shared = nv12[6:].reshape(3, 4, 2).repeat(2, 0).repeat(2, 1)
        assert_rounds(converted(yuv, "YUV2BGR"), to_rgb(yuv)[..., ::-1])
        assert_rounds(converted(nv12, "YUV2RGB_NV12"), to_rgb(np.dstack([nv12[:6], shared])))
        assert_rounds(
            converted(nv12, "YUV2BGR_NV21"), to_rgb(np.dstack([nv12[:6], shared[..., ::-1]]))[..., ::-1]
        )


def test_shapes_that_no_layout_has_are_refused(put):
    for shape, code, message in [
        ((7, 4, 1), "YUV2RGB_NV12", "3 divides"),
        ((6, 5, 1), "YUV2RGB_I420", "even width"),
        ((6, 4, 3), "YUV2GRAY_420", "one channel"),
        ((2, 6, 1), "YUV2RGB_UYVY", "groups of 4"),
        ((3, 4, 3), "RGB2YUV_NV12", "even sides"),
    ]:
        with pytest.raises(ValueError, match=message):
            cv.cvtcolor(put(noise(*shape), "HWC"), Code[code])
    with pytest.raises(ValueError, match="RGB2HSV"):
        cv.advcvtcolor(put(noise(2, 2, 3), "HWC"), Code.RGB2HSV, cv.ColorSpec.BT601)
