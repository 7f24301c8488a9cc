"""uint16 pixels, and the channels of tensors, against NumPy and Pillow."""

import io
import pickle

import headrace as hr
import numpy as np
import pytest
import simulation
from headrace import _core
from PIL import Image
from support import encode
from versions import since

RANDOM = np.random.default_rng(0)
DEPTHS = RANDOM.integers(0, 2**16, (29, 37), dtype=np.uint16) >> RANDOM.choice(np.uint16([0, 8]), (29, 37))
COLOURS = RANDOM.integers(0, 2**16, (9, 11, 3), dtype=np.uint16)
BYTES = RANDOM.integers(0, 256, (9, 11, 4), dtype=np.uint8)
PNG = encode(Image.fromarray(DEPTHS), "PNG")

PILLOW_CALLS = [
    lambda image: image,
    lambda image: image.crop((-3, 4, 20, 40)),
    lambda image: image.transpose(Image.Transpose.TRANSVERSE),
    lambda image: image.convert("L"),
    lambda image: image.convert("RGB").resize((9, 9)),
    lambda image: image.rotate(31, expand=True, fillcolor=40000),
    lambda image: image.transform((40, 30), Image.Transform.AFFINE, (0.7, 0, 0.15, 0, 0.1, 0.05)),
    lambda image: image.transform((30, 20), Image.Transform.PERSPECTIVE, (1, 0.1, 2, 0, 1, -3, 0.01, 0)),
    *(
        lambda image, size=size, how=how, box=box: image.resize(size, how, box)
        for how in range(6)
        for size, box in (
            ((16, 50), None),
            ((74, 10), None),
            ((111, 58), None),
            ((20, 20), (1.5, 2, 30, 21.25)),
        )
    ),
]


def array_cases():
    """Nodes, and NumPy's values for each."""
    node, small = _core.from_pixels(COLOURS).as_form("tensor"), _core.from_pixels(BYTES).as_form("tensor")
    flipped, pasted = node.transpose(0), COLOURS.copy()
    pasted[2:7, 1:5] = COLOURS[2:7, ::-1][:, 1:5]
    scaled = COLOURS * np.float32(1.7) - 0
    times = {"operator": 2, "operand": 1.7, "dtype": "uint16"}
    framed = np.pad(COLOURS, ((1, 1), (2, 2), (0, 0)), constant_values=50000)
    return [
        (flipped.permute([2, 0]), COLOURS[:, ::-1, [2, 0]]),
        (node.crop((-2, -1, 13, 10), [50000] * 4), framed),
        (node.cast("int64").crop((-2, -1, 13, 10), [50000] * 4), framed.astype(np.int64)),
        (node.paste(flipped, (1, 2, 5, 7)), pasted),
        (node.resize_nearest((22, 18), False), COLOURS.repeat(2, 0).repeat(2, 1)),
        *((node.cast(dtype), COLOURS.astype(dtype)) for dtype in ("uint8", "int32", "float32")),
        (node.cast("uint8").cast("uint16"), COLOURS & 255),
        (small.cast("uint16"), BYTES.astype(np.uint16)),
        (small.record("arithmetic", operator=2, operand=257, dtype="uint16"), BYTES * np.uint16(257)),
        (node.record("arithmetic", operator=3, operand=1000), COLOURS / np.float32(1000)),
        (node.record("arithmetic", **times), np.rint(scaled).clip(0, 65535).astype(np.uint16)),
        (node.record("arithmetic", **times, rounding=3), scaled.astype(np.int64).astype(np.uint16)),
    ]


def computed(device):
    nodes = [call(hr.open(PNG))._recorded() for call in PILLOW_CALLS] + [node for node, _ in array_cases()]
    batch = pickle.loads(pickle.dumps(_core.Batch(nodes)))
    on_device = hr.from_array(hr.compute([hr.from_array(COLOURS)], device=device, layout="HWC")[0])
    results = _core.compute(batch, device, None, None, "HWC", "raise")
    results += hr.compute([on_device.crop((1, 1, 12, 8))], device=device, layout="HWC")
    return [result.numpy() for result in results]


def assert_equals_references(results):
    expected = [np.atleast_3d(call(Image.open(io.BytesIO(PNG)))) for call in PILLOW_CALLS]
    expected += [values for _, values in array_cases()]
    expected.append(np.pad(COLOURS[1:8, 1:], ((0, 0), (0, 1), (0, 0))))
    for number, (result, values) in enumerate(zip(results, expected, strict=True)):
        np.testing.assert_array_equal(result, values, str(number), strict=True)


@since("pillow", "12.3")
def test_uint16_equals_pillow_and_numpy(device):
    assert_equals_references(computed(device))


@since("pillow", "12.3")
def test_uint16_on_the_simulated_driver():
    assert_equals_references(simulation.run(computed, "cuda:0", execute=True))


def test_other_calls_on_a_deep_file_are_left_to_pillow():
    for call in (
        lambda image: image.rotate(9, Image.Resampling.BILINEAR),
        lambda image: image.convert("I"),
        lambda image: image.convert("F"),
        lambda image: image.point(lambda level: level * 0.5),
    ):
        assert call(hr.open(PNG)) == call(Image.open(io.BytesIO(PNG)))


@pytest.mark.parametrize("dtype", [None, "int32", "int64", "float32"])
def test_deep_files_stack_and_pad(device, dtype):
    images = [hr.open(PNG), hr.open(PNG).crop((0, 0, 30, 29))]
    expected = np.stack([DEPTHS, np.where(np.arange(37) < 30, DEPTHS, 65535)])[:, None].astype(
        dtype or "uint16"
    )
    stacked = hr.stack(images, device=device, dtype=dtype, pad=65535)
    np.testing.assert_array_equal(np.from_dlpack(stacked.to("cpu")), expected, strict=True)


def test_bytes_stack_as_uint16(device):
    stacked = hr.stack([hr.from_array(BYTES)], device=device, dtype="uint16", layout="NHWC")
    np.testing.assert_array_equal(stacked.numpy()[0], BYTES.astype(np.uint16), strict=True)


def test_what_would_lose_bits_is_refused():
    with pytest.raises(ValueError, match="images have 16 bits"):
        hr.stack([hr.open(PNG)], device="cpu", dtype="uint8")
    with pytest.raises(ValueError, match="from 0 to 65535"):
        hr.stack([hr.open(PNG)], device="cpu", pad=-1)
    with pytest.raises(ValueError, match="no 16-bit integers"):
        _core.from_pixels(COLOURS).gaussian_blur((3, 3), (1, 1))


def test_a_tensor_has_no_mode_and_no_alpha(device):
    tensor = _core.from_pixels(BYTES).as_form("tensor")
    assert (tensor.mode, tensor.permute([0, 1]).mode, tensor.as_form("picture").mode) == ("", "", "RGBA")
    assert not tensor.can_convert("RGB")
    batch = _core.Batch([tensor.invert(), tensor.resize((5, 4), Image.Resampling.BILINEAR)])
    inverted, resized = _core.compute(batch, device, None, None, "HWC", "raise")
    np.testing.assert_array_equal(inverted.numpy(), 255 - BYTES)
    plain = Image.frombytes("CMYK", (11, 9), BYTES.tobytes()).resize((5, 4), Image.Resampling.BILINEAR)
    np.testing.assert_array_equal(resized.numpy(), plain)
