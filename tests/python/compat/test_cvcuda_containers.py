"""CV-CUDA's containers, streams and names."""

import ctypes
import gc
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from cvcuda_cases_layout import CASES
from cvcuda_support import noise, to_numpy
from headrace.compat import cvcuda as cv
from headrace.compat import nvcv
from numpy.testing import assert_array_equal, assert_equal

PAGE = (Path(__file__).parents[3] / "docs" / "reference.md").read_text()
CLIP = noise(2, 6, 8, 3)


def test_layout_operators_are_exact(put):
    for name, case in CASES.items():
        assert_equal(to_numpy(case.run(cv, put)), case.expected(), name)


def test_the_page_lists_all_65_operators():
    listed = PAGE.partition("Operators, each with its `_into` form:")[2].partition("\n\n")[0]
    names = set(re.findall(r"`(\w+)`", listed))
    # CV-CUDA counts these with copymakeborder and min_max_loc.
    assert len(names - {"copymakeborderstack", "min_loc", "max_loc"}) == 65
    assert all(callable(getattr(cv, name + form)) for name in names for form in ("", "_into"))


def test_missing_names_say_so():
    with pytest.raises(NotImplementedError, match="tv is not supported"):
        cv.tv  # noqa: B018
    with pytest.raises(AttributeError, match="no attribute 'rezise'"):
        cv.rezise  # noqa: B018
    assert (nvcv.Tensor, nvcv.cuda.Stream, cv.RGB8) == (cv.Tensor, cv.Stream, cv.Format.RGB8)


def test_constructors():
    tensor = cv.Tensor(np.int64(2), (8, 6), cv.Format.RGBf32p)
    assert (tensor.shape, tensor.layout, tensor.dtype, tensor.ndim) == ((2, 3, 6, 8), "NCHW", np.float32, 4)
    assert hr.Tensor(tensor.cuda()).device == hr.default_device()
    tensor = cv.Tensor(shape=(5,), dtype=cv.Type._2S16, layout=cv.TensorLayout.N)
    assert (tensor.shape, tensor.cuda().shape, tensor.cuda().dtype) == ((5,), (5, 2), np.int16)
    assert cv.Tensor((2, 3), np.uint8).layout is None
    image = cv.Image((8, 6), cv.Format.BGR8)
    assert (image.size, image.format, image.cuda().shape) == ((8, 6), cv.Format.BGR8, (6, 8, 3))
    assert_array_equal(cv.Image.zeros((8, 6), cv.Format.F32).cpu(), np.zeros((6, 8), np.float32), strict=True)
    assert_array_equal(cv.Image(CLIP[0]).cpu("CHW"), CLIP[0].transpose(2, 0, 1))


def test_parameters_of_any_type_come_back(put):
    for dtype in "float64", "int16", "uint32", "int8", "int32", "float16":
        values = np.arange(6).astype(dtype).reshape(3, 2)
        assert_array_equal(to_numpy(put(values, "NC").reshape((2, 3))), values.reshape(2, 3), strict=True)


def test_views_share_memory(put):
    array = put.array(np.zeros_like(CLIP[0]))
    views = [cv.as_tensor(array, "HWC").reshape((1, 6, 8, 3), "NHWC"), cv.as_tensor(cv.as_image(array))]
    lazy = cv.reformat(put(CLIP[0], "HWC"), "HWC")
    views += [lazy.reshape((1, 6, 8, 3), "NHWC")]
    for dst in cv.as_tensor(array, "HWC"), lazy:
        assert cv.reformat_into(dst, put(CLIP[1], "HWC")) is dst
    for view in views:
        assert_array_equal(to_numpy(cv.reformat(view, "NHWC")), CLIP[1:])


def test_reshape_views_strided_arrays_where_numpy_can():
    array = noise(4, 6, 10)[:, :, :8]
    for shape in (24, 8), (2, 2, 6, 2, 4), (1, 3, 8, 1, 8):
        assert_array_equal(to_numpy(cv.as_tensor(array).reshape(shape)), array.reshape(shape))
    for shape, message in ((4, 48), "make it contiguous"), ((5, 5), "number of elements"):
        with pytest.raises(ValueError, match=message):
            cv.as_tensor(array).reshape(shape)


@pytest.mark.parametrize("own_stream", [False, True])
def test_changing_or_freeing_an_input_never_changes_a_result(own_stream, device):
    torch = pytest.importorskip("torch")
    stream, large = cv.Stream() if own_stream else None, noise(4, 256, 256, 3)
    wrapped = torch.tensor(large, device=device)
    exported = cv.reformat(cv.as_tensor(wrapped, "NHWC"), "NHWC")
    alias = torch.from_dlpack(exported.cuda())
    results = [
        cv.reformat(cv.as_tensor(wrapped, "NHWC"), "NHWC", stream=stream),
        cv.stack(cv.as_images(list(wrapped)), stream=stream),
        cv.stack([exported], stream=stream),
    ]
    wrapped.zero_()
    alias.fill_(7)
    assert (to_numpy(cv.stack([exported])) == 7).all()
    del wrapped, alias, exported
    gc.collect()
    torch.ones(large.shape, dtype=torch.uint8, device=device)
    for result in results:
        assert_array_equal(to_numpy(result), large)


def test_batches(put):
    batch = cv.ImageBatchVarShape(3)
    batch.pushback(cv.as_image(put.array(noise(4, 9, 3)), cv.Format.BGR8))
    batch.pushback([cv.as_image(put.array(one), cv.Format.BGR8) for one in CLIP])
    assert (len(batch), batch.capacity, batch.maxsize, batch.uniqueformat) == (3, 3, (9, 6), cv.Format.BGR8)
    assert cv.channelreorder(batch, [0, 1, 2]).uniqueformat == cv.Format.BGR8
    with pytest.raises(ValueError, match="capacity of 3"):
        batch.pushback(batch[0])
    with pytest.raises(ValueError, match=r"image 1 is 8x6 .* image 0 is 9x4"):
        cv.stack(batch)
    batch.popback(2)
    assert [image.size for image in batch] == [(9, 4)]
    tensors = cv.as_tensors([put.array(one) for one in CLIP], "HWC")
    assert (tensors.layout, tensors.dtype, tensors.ndim) == ("HWC", np.uint8, 3)


def test_bad_arguments(put):
    clip = put(CLIP, "NHWC")
    for call, error, message in [
        (lambda: put(CLIP, "HWC"), ValueError, "needs 4 letters"),
        (lambda: cv.reformat(put(CLIP), "NCHW"), ValueError, "layout is None"),
        (lambda: cv.reformat(clip, "CHW"), ValueError, "holds one image"),
        (lambda: cv.reformat(put(np.int64(CLIP), "NHWC"), "NCHW"), NotImplementedError, "int64"),
        (lambda: cv.reformat_into(put(np.float32(CLIP), "NHWC"), clip), ValueError, "dst is .* float32"),
        (lambda: cv.stack([]), ValueError, "empty"),
        (lambda: cv.stack([CLIP]), TypeError, "as_tensor"),
        (lambda: cv.merge([clip, clip]), ValueError, "one channel"),
        (lambda: cv.as_image(CLIP[0], cv.Format.RGBA8), ValueError, "holds RGB8"),
        (lambda: cv.Tensor((2, 2), np.uint8, rowalign=24), RuntimeError, "power of two"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_the_current_stream_is_static_and_per_thread():
    assert cv.Stream().current is cv.Stream.default
    assert cv.Stream.default.handle == int(cv.as_stream(ctypes.c_void_p())) == 0
    with cv.Stream() as outer, ThreadPoolExecutor(1) as thread:
        with cv.Stream() as inner:
            assert outer.current is inner
        assert cv.Stream.current is outer
        assert thread.submit(lambda: cv.Stream.current).result() is cv.Stream.default
        assert cv.as_stream(outer.handle).handle == int(outer)
        outer.sync()
    assert cv.Stream.current is cv.Stream.default
    with pytest.raises(TypeError, match="must be a stream"):
        cv.as_stream("fast")
