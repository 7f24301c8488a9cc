"""CV-CUDA's image formats, padded rows, exchange of every type, and cache calls."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from cvcuda_support import noise, to_numpy
from headrace.compat import cvcuda as cv
from headrace.compat import nvcv
from numpy.testing import assert_array_equal, assert_equal

RGB = noise(6, 8, 3)


@pytest.mark.parametrize(
    ("format", "shapes"),
    [
        (cv.Format.NV12, [(5, 7, 1), (3, 4, 2)]),
        (cv.Format.NV24_ER, [(5, 7, 1), (5, 7, 2)]),
        (cv.Format.YUYV, [(5, 7, 2)]),
        (cv.Format.YUV8p, [(3, 5, 7)]),
        (cv.Format.Y16, [(5, 7)]),
        (cv.Format.RGBAf16, [(5, 7, 4)]),
        (cv.Format._2C64, [(5, 7, 2)]),
    ],
)
def test_images_hold_their_planes(format, shapes, put):
    def planes(image):
        return held if isinstance(held := image.cpu(), list) else [held]

    zeros = planes(cv.Image.zeros((7, 5), format, rowalign=16))
    assert [(plane.shape, plane.any()) for plane in zeros] == [(shape, False) for shape in shapes]
    values = [noise(*plane.shape).astype(plane.dtype) for plane in zeros]
    for image in cv.Image(values, format, 32), cv.as_image(list(map(put.array, values)), format):
        assert (image.size, image.format) == ((7, 5), format)
        assert_equal(planes(image), values)


def test_formats_are_inferred():
    for arrays, name, planes, channels in [
        ([noise(6, 8), noise(3, 4, 2)], "NV12_ER", 2, 3),
        ([noise(6, 8)] * 4, "RGBA8p", 4, 4),
        ([np.int16(noise(6, 8, 2))], "_2S16", 1, 2),
        ([noise(1, 6, 8)], "U8", 1, 1),
        ([noise(2, 6, 8)], "2xuint8p", 2, 2),
        ([np.uint16(RGB)], "3xuint16", 1, 3),
    ]:
        image = cv.as_image(arrays)
        assert (image.size, image.format.name) == ((8, 6), name)
        assert (image.format.planes, image.format.channels) == (planes, channels)
    assert len({int(format) for format in cv.Format}) == len(cv.Format.__members__)


def test_operators_read_and_write_separate_planes(put):
    def separate(image):
        batch = cv.ImageBatchVarShape(2)
        batch.pushback(cv.as_image([put.array(image[..., c]) for c in range(3)], cv.Format.BGR8p))
        batch.pushback(cv.as_image(put.array(image.transpose(2, 0, 1)), cv.Format.BGR8p))
        return batch

    flipped = RGB[::-1].transpose(2, 0, 1)
    assert cv.flip(separate(RGB), 0).uniqueformat == cv.Format.BGR8p
    assert_array_equal(to_numpy(cv.stack(cv.flip(separate(RGB), 0))), [flipped] * 2)
    apart, together = cv.flip_into(separate(RGB * 0), separate(RGB), 0)
    assert_array_equal(np.stack(apart.cpu("HW")), flipped)
    assert_array_equal(together.cpu(), flipped)


def test_an_image_of_one_channel_is_a_planar_tensor(put):
    tensor = cv.as_tensor(cv.as_image(put.array(RGB[..., :1]), cv.Format.U8))
    assert (tensor.layout, tensor.shape) == ("NCHW", (1, 1, 6, 8))
    assert_array_equal(to_numpy(cv.reformat(tensor, "NHWC")), RGB[None, ..., :1])


@pytest.mark.parametrize(
    ("arguments", "strides"),
    [
        (((2, 6, 8, 3), np.uint8, "NHWC", 32), (192, 32, 3, 1)),
        (((2, 3, 6, 8), np.uint8, "NCHW", 16), (288, 96, 16, 1)),
        (((2, 6, 8, 3), np.float32, "NHWC", 64), (192, 32, 3, 1)),
        (((2, 6, 8), cv.Type._3S16, "NHW", 64), (192, 32, 3, 1)),
        ((2, (8, 6), cv.Format.RGBf16), (144, 24, 3, 1)),
    ],
)
def test_rows_are_padded_as_asked(arguments, strides):
    tensor = cv.Tensor(*arguments)
    assert tensor.cuda().strides == strides
    values = np.stack([RGB, RGB[::-1]]).astype(tensor.dtype.base)
    cv.reformat_into(
        tensor, cv.convertto(cv.stack([cv.as_tensor(cv.Image(one)) for one in values]), tensor.dtype)
    )
    assert_array_equal(to_numpy(cv.reformat(tensor, "NHWC")), values, strict=True)


def test_crops_fill_the_corner_of_a_larger_dst(put):
    expected = np.full_like(RGB, 9)
    dst = put(expected, "HWC")
    expected[:2, :4] = RGB[2:4, 2:6]
    assert_array_equal(to_numpy(cv.center_crop_into(dst, put(RGB, "HWC"), (4, 2))), expected)
    with pytest.raises(ValueError, match="dst is 3x2"):
        cv.customcrop_into(put(RGB[:2, :3], "HWC"), dst, cv.RectI(0, 0, 4, 2))


def test_stack_and_reformat_take_any_number_of_channels(put):
    scores = noise(3, 10, 4, 5, dtype=np.float16)
    stacked = cv.stack([put(scores[:2], "NCHW"), put(scores[2], "CHW")])
    assert_array_equal(to_numpy(stacked), scores, strict=True)
    assert_array_equal(to_numpy(cv.reformat(stacked, "NHWC")), scores.transpose(0, 2, 3, 1))
    with pytest.raises(ValueError, match="first tensor has 10 channels"):
        cv.stack([stacked, put(scores[:, :9], "NCHW")])
    with pytest.raises(ValueError, match="flip: the NCHW images have 10 channels"):
        cv.flip(stacked, 0)


@pytest.mark.parametrize("dtype", list("?bhIQdFD"))
def test_every_type_travels_through_dlpack(dtype, put):
    values = RGB.astype(dtype)
    array = put.array(values)
    tensor = cv.as_tensor(
        SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)
    )
    assert tensor.dtype == dtype
    assert_array_equal(to_numpy(tensor), values, strict=True)
    tensor.submitStreamSync(cv.Stream())


def test_a_batch_takes_anchors_outside_its_kernels(put):
    grey, size, anchor = noise(6, 8, 1), put(np.int32([[1, 1]]), "NC"), put(np.int32([[2, 0]]), "NC")
    for got, fill in [
        (cv.averageblur(put.images([grey]), (3, 3), size, anchor), 0),
        (cv.morphology(put.images([grey]), cv.MorphologyType.ERODE, size, anchor), 255),
    ]:
        assert_array_equal(
            to_numpy(got)[0], np.pad(grey[:, :-2], [(0, 0), (2, 0), (0, 0)], constant_values=fill)
        )


def test_one_erasing_value_serves_all_channels(put):
    area = put.packed([[1, 2]]), put.packed([[3, 2, 7]]), put(np.float32([5]), "N"), put(np.int32([0]), "N")
    expected = RGB.copy()
    expected[2:4, 1:4] = 5
    assert_array_equal(to_numpy(cv.erase(put(RGB, "HWC"), *area)), expected)


def test_the_cache_counts_owned_memory_and_keeps_to_its_limit():
    gc.collect()
    cv.clear_cache()
    size = nvcv.internal.nbytes_in_cache
    tensor, image = cv.Tensor((6, 8, 3), np.uint8, "HWC", 32), cv.Image((8, 6), cv.Format.NV12)
    flipped = cv.flip(tensor, 0)
    assert [size(one) for one in (tensor, image, flipped)] == [192, 72, 0]
    assert [size(one) for one in (cv.as_tensor(tensor.cuda()), tensor.reshape((6, 24)), cv.Stream())] == [
        0
    ] * 3
    with ThreadPoolExecutor(1) as thread:
        thread.submit(flipped.cuda).result()
    assert (size(flipped), cv.cache_size(), cv.cache_size(cv.ThreadScope.LOCAL)) == (144, 4, 3)
    assert cv.current_cache_size_inbytes() >= 192 + 72 + 144
    del image
    assert cv.cache_size() == 2
    try:
        cv.set_cache_limit_inbytes(0)
        cv.flip(cv.Tensor(2, (1024, 1024), cv.Format.RGB8), 0).cuda()
        assert (cv.get_cache_limit_inbytes(), cv.cache_size()) == (0, 0)
        assert cv.Tensor((1,), np.uint8).shape == (1,)
        assert cv.current_cache_size_inbytes() < 2**22
    finally:
        cv.set_cache_limit_inbytes(sys.maxsize)


def test_bad_containers_are_refused(put):
    video = cv.ImageBatchVarShape(1)
    video.pushback(cv.Image((8, 6), cv.Format.NV12))
    for call, error, message in [
        (lambda: cv.flip(video, 0), ValueError, "plane of chroma pairs"),
        (lambda: cv.as_tensor(video[0]), RuntimeError, "planes lie apart"),
        (lambda: cv.Tensor(1, (8, 6), cv.Format.NV12), RuntimeError, "use an Image"),
        (lambda: cv.Image((8, 6), cv.Format.Y8_BL), ValueError, "lie in rows"),
        (lambda: cv.Image(RGB[..., 0], cv.Format.NV12), ValueError, "holds U8"),
        (lambda: cv.as_image([noise(6, 8), noise(3, 5, 2)]), ValueError, "which is not"),
        (lambda: cv.as_image(noise(5, 6, 8)), ValueError, "5 channels"),
        (lambda: cv.Image(RGB).cuda("HW"), RuntimeError, "letters of HWC"),
        (lambda: put(RGB, "HWC").reshape((7, 7), "HW"), RuntimeError, "number of elements"),
        (lambda: video.popback(2), RuntimeError, "must be 0 to 1"),
        (lambda: cv.Type("u8,i4"), TypeError, "must be a number"),
        (lambda: cv.set_cache_limit_inbytes(-1), ValueError, "negative"),
    ]:
        with pytest.raises(error, match=message):
            call()
