"""A bad file or argument gives an error that names it, and the next call works."""

import io
import pickle

import headrace as hr
import numpy as np
import pytest
from checks import jpeg, nchw, pillow
from PIL import Image
from support import encode, noise_photo

GOOD = jpeg(64, 48)
BAD = {
    "empty": b"",
    "text": b"<html>404</html>",
    "cut in the header": GOOD[:100],
    "cut in the scan": GOOD[:-200],
    "cut progressive": jpeg(64, 48, progressive=True)[:-200],
    "cut png": encode(noise_photo(64, 48), "PNG")[:-200],
}


@pytest.fixture(autouse=True)
def _next_call_works(device):
    yield
    assert np.array_equal(hr.stack(hr.Batch([GOOD]), device=device).numpy(), nchw([pillow(GOOD)]))


@pytest.fixture(params=[*BAD, "missing"])
def bad_path(request, tmp_path):
    path = tmp_path / "bad.jpg"
    if request.param in BAD:
        path.write_bytes(BAD[request.param])
    return path


def test_a_bad_file_alone(bad_path):
    with pytest.raises(hr.DecodeError if bad_path.exists() else FileNotFoundError, match=r"bad\.jpg"):
        hr.open_rgb(bad_path).load()


@pytest.mark.parametrize("function", [hr.stack, hr.compute])
def test_a_batch_keeps_the_error_until_pixels_are_asked_for(function, bad_path, device):
    batch = hr.Batch([GOOD, GOOD, str(bad_path)]).resize((9, 9), box=(0, 0, 60, 40))
    with pytest.raises(hr.DecodeError, match=r"bad\.jpg") as raised:
        function(batch, device=device)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert isinstance(error, OSError)
        assert (error.index, error.source) == (2, str(bad_path))
        assert error.reason
        assert error.reason in str(error)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("size", [None, (20, 10)])
def test_zeros_take_the_place_of_bad_files(size, mode, device):
    batch = hr.Batch([data for bad in BAD.values() for data in (bad, GOOD)], mode)
    good = pillow(GOOD).convert(mode)
    if size:
        batch, good = batch.resize(size), good.resize(size)
    tensor = hr.stack(batch, device=device, on_error="zeros")
    assert np.array_equal(tensor.numpy(), nchw([Image.new(mode, good.size), good] * len(BAD)))
    assert [error.index for error in tensor.failures] == list(range(0, len(batch), 2))
    each = hr.compute(batch, device=device, on_error="zeros")
    assert [(len(one.failures), one.numpy().any()) for one in each] == [(1, False), (0, True)] * len(BAD)


def image():
    return hr.open(GOOD)


def batch():
    return hr.Batch([GOOD] * 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hr.open(12), TypeError, "got int"),
        (lambda: hr.open(io.StringIO("text")), TypeError, "binary"),
        (lambda: hr.open(np.zeros((4, 4, 3), np.uint8)), ValueError, "from_array"),
        (lambda: hr.Image(), TypeError, "hr.open"),
        (lambda: hr.from_array(np.zeros((4, 4, 7), np.uint8)), ValueError, "7"),
        (lambda: hr.from_array(np.zeros((4, 4, 3))), (TypeError, ValueError), "float32"),
        (lambda: image().resize((0, 5)), ValueError, "0x5"),
        (lambda: image().resize((5, -3)), ValueError, "-3"),
        (lambda: image().resize((5, 5), 77), ValueError, "77"),
        (lambda: image().resize((5, 5), box=(0, 0, 999, 5)), ValueError, "999"),
        (lambda: image().resize((5, 5), box=(0, 0, float("nan"), 5)), ValueError, "nan"),
        (lambda: image().crop((19, 0, 3, 5)), ValueError, "19"),
        (lambda: image().crop((0, 0, float("inf"), 5)), ValueError, "inf"),
        (lambda: image().transpose(77), ValueError, "77"),
        (lambda: hr.Batch("a.jpg"), TypeError, "one str"),
        (lambda: hr.Batch([GOOD, None]), TypeError, "NoneType"),
        (lambda: hr.Batch([GOOD], "BGR"), ValueError, "BGR"),
        (lambda: hr.Batch([[GOOD], [GOOD, GOOD]]), ValueError, "item 1 holds 2 images"),
        (lambda: hr.Batch([GOOD, [GOOD]]), ValueError, "equal lengths"),
        (lambda: batch().convert("BGR"), ValueError, "BGR"),
        (lambda: batch().resize([(4, 4)] * 2), ValueError, r"size has shape \(2, 2\).*\(3, 2\)"),
        (lambda: batch().resize((4.5, 4)), ValueError, r"4\.5"),
        (lambda: batch().resize((4, 4), "cubic"), ValueError, "cubic"),
        (lambda: batch().crop((1, 2, 3)), ValueError, r"box has shape \(3,\)"),
        (lambda: batch().transpose([0, 1, 77]), ValueError, "77"),
        (lambda: hr.stack(image()), TypeError, "takes a list"),
        (lambda: hr.stack([GOOD]), TypeError, "got bytes"),
        (lambda: hr.stack([image().convert("HSV")]), ValueError, "HSV"),
        (lambda: hr.stack([Image.new("RGB", (0, 4))]), ValueError, "0x4"),
        (lambda: hr.stack(batch(), device="cuda:99"), hr.DeviceError, "99|no GPU|no NVIDIA driver"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (lambda: [], {}, "stack"),
        (lambda: [image(), image().resize((7, 9))], {}, "image 1 is 7x9 but image 0 is 64x48"),
        (lambda: [image(), image().convert("L")], {}, "image 1"),
        (batch, {"layout": "CHWN"}, "CHWN"),
        (batch, {"dtype": "complex64"}, "complex64"),
        (batch, {"on_error": "ignore"}, "ignore"),
        (batch, {"pad": 300}, "300"),
    ],
)
def test_bad_arguments_to_stack(images, options, message, device):
    with pytest.raises(ValueError, match=message):
        hr.stack(images(), device=device, **options)


def test_an_output_of_the_wrong_shape_is_left_alone(device):
    out = hr.stack(batch().resize((11, 13)), device=device)
    before = out.numpy().copy()
    with pytest.raises(ValueError, match="13, 11"):
        hr.stack(batch(), out=out)
    assert np.array_equal(out.numpy(), before)
