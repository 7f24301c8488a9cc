"""JPEG 2000 through NVIDIA's library, against OpenCV and Pillow. It needs that library and a real GPU."""

import io
import logging

import cv2
import numpy as np
import pytest
from headrace.compat import nvimgcodec as nv
from headrace.compat.nvimgcodec import _nvjpeg2k
from numpy.testing import assert_allclose, assert_array_equal
from nvimgcodec_support import as_stored, decoded, noise, on_host, opencv_file, psnr, through_opencv
from PIL import Image
from support import encode, noise_photo

PHOTO = noise_photo(200, 150)
KINDS = [(dtype, channels) for dtype in ("uint8", "uint16") for channels in (1, 3, 4)]


@pytest.fixture
def gpu(device, caplog):
    """The device. The test fails if the host had to step in."""
    if device == "cpu" or _nvjpeg2k.library() is None:
        pytest.skip("needs nvJPEG2000 and a GPU")
    caplog.set_level(logging.DEBUG, "headrace.compat")
    yield device
    assert not [record.message for record in caplog.get_records("call") if "to the host" in record.message]


def test_a_batch_is_decoded(gpu):
    arrays = [noise(*kind, 100 + index, 130) for index, kind in enumerate(KINDS * 4)]
    files = [opencv_file(array, ".jp2", cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000) for array in arrays]
    params = nv.DecodeParams(color_spec=nv.UNCHANGED, allow_any_depth=True)
    with nv.Decoder(gpu) as decoder:
        for file, image in zip(files, decoder.decode(files, params=params), strict=True):
            assert_array_equal(on_host(image), through_opencv(file), strict=True)
    assert_array_equal(decoded(files[4], gpu), np.rint(through_opencv(files[4]) / 257))


@pytest.mark.parametrize("grid", [{}, {"offset": (9, 5), "tile_offset": (2, 1)}])
@pytest.mark.parametrize("lossy", [False, True])
def test_tiles_and_regions_are_decoded(gpu, grid, lossy):
    data = encode(PHOTO, "JPEG2000", irreversible=lossy, mct=1, tile_size=(48, 40), num_resolutions=3, **grid)
    whole = np.int16(Image.open(io.BytesIO(data)))
    for top, left, bottom, right in (0, 0, 150, 200), (0, 0, 50, 60), (50, 60, 70, 80), (45, 100, 150, 200):
        part = nv.CodeStream(data).get_sub_code_stream(region=nv.Region(top, left, bottom, right))
        assert_allclose(decoded(part, gpu), whole[top:bottom, left:right], atol=int(lossy))


@pytest.mark.parametrize("ht", [False, True])
@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_encoding(gpu, dtype, channels, ht):
    pixels, encoder = noise(dtype, channels, 150, 200), nv.Encoder(gpu)
    image, own = nv.as_image(pixels).cuda(device_id=gpu), nv.Jpeg2kEncodeParams(ht=ht)
    lossy = encoder.encode(image, "jpeg2k", params=nv.EncodeParams(nv.PSNR, 40, jpeg2k_encode_params=own))
    assert psnr(pixels, through_opencv(lossy)) == pytest.approx(40, abs=3)
    params = nv.EncodeParams(nv.LOSSLESS, jpeg2k_encode_params=own, tile_width=128, tile_height=64)
    for file in encoder.encode([image, pixels], "jpeg2k", params=params):
        assert_array_equal(through_opencv(file), pixels, strict=True)
        assert (file.num_tiles_x, file.num_tiles_y) == (2, 3)


def test_signed_values_and_lower_precisions(gpu):
    for pixels, bits in (
        (noise(np.int16, 3), 16),
        (noise(np.uint16, 3) >> 4, 12),
        (noise(np.uint8, 1) >> 3, 5),
    ):
        image = nv.as_image(pixels, precision=bits)
        file = nv.Encoder(gpu).encode(image, "jpeg2k", params=nv.EncodeParams(nv.LOSSLESS))
        assert file.precision == bits
        assert_array_equal(as_stored(file, gpu), pixels, strict=True)
        if bits == 12:
            assert_array_equal(through_opencv(file), pixels)


def test_the_library_gets_no_image_with_an_offset(monkeypatch):
    """Version 0.11 gives wrong pixels for one, and no error."""
    shapes = []
    monkeypatch.setattr(_nvjpeg2k.GpuJpeg2k, "takes", lambda *_: True)
    monkeypatch.setattr(_nvjpeg2k.GpuJpeg2k, "decode", lambda self, data, shape, dtype: shapes.append(shape))
    options = {"tile_size": (48, 40), "num_resolutions": 3}
    assert_array_equal(decoded(encode(PHOTO, "JPEG2000", offset=(9, 5), **options)), PHOTO)
    stream = nv.CodeStream(encode(PHOTO, "JPEG2000", **options))
    for top, left in (0, 0), (0, 50), (50, 0):
        part = stream.get_sub_code_stream(region=nv.Region(top, left, top + 10, left + 10))
        assert_array_equal(decoded(part), np.asarray(PHOTO)[top : top + 10, left : left + 10])
    assert shapes == [(40, 48, 3)]


def test_the_host_does_what_the_library_refuses(device, monkeypatch):
    class Refusing:
        def __getattr__(self, name):
            return lambda *arguments: 9

    monkeypatch.setattr(_nvjpeg2k, "library", Refusing)
    file = nv.Encoder(device).encode(np.asarray(PHOTO), "jpeg2k", params=nv.EncodeParams(nv.LOSSLESS))
    assert_array_equal(through_opencv(file), PHOTO)
    assert_array_equal(decoded(file, device), PHOTO)
    assert nv.Decoder(device).decode(file[:-500]) is None
