"""CV-CUDA's operators on every type of pixel, against NumPy in float64."""

import pickle

import numpy as np
import pytest
from cvcuda_support import to_numpy
from headrace import _core
from headrace.compat import cvcuda as cv
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32"]
KINDS = [*zip(TYPES, [2, 3, 4, 1, 2, 3, 4, 2], strict=True), ("uint16", 1), ("int16", 3), ("float16", 1)]
LINEAR, EDGE = cv.Interp.LINEAR, cv.Border.REPLICATE


def white(dtype):
    return np.iinfo(dtype).max if "int" in dtype else 1


def pixels(dtype, *shape):
    """Over the whole range, with both ends. Many int32 values have the bits of a NaN or a denormal."""
    random = np.random.default_rng(shape)
    if "int" not in dtype:
        return random.random(shape).astype(dtype)
    values = random.integers(np.iinfo(dtype).min, white(dtype), shape, dtype, endpoint=True)
    values.flat[:5] = np.iinfo(dtype).min, white(dtype), 1, *np.array([-2, -(2**22) - 1]).astype(dtype)
    return values


def saturated(values, dtype):
    if "int" not in dtype:
        return values.astype(dtype)
    return np.clip(np.rint(values), np.iinfo(dtype).min, white(dtype)).astype(dtype)


def windows(image, side, mode="edge"):
    padded = np.pad(image, [(side // 2,) * 2] * 2 + [(0, 0)], mode)
    return sliding_window_view(padded, (side, side), (0, 1))


def correlated(image, kernel):
    return (windows(image, len(kernel)) * kernel).sum((-1, -2))


def halved(image):
    return image.reshape(4, 2, 5, 2, -1).mean((1, 3))


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_moving_pixels_keeps_every_bit(dtype, channels, put):
    x = pixels(dtype, 8, 10, channels)
    src, fill = put(x, "HWC"), 7 if dtype[0] == "u" else -7
    erased = x.copy()
    erased[1:3, 2:6, 0] = fill
    patched = x.copy()
    patched[1:3, 2:5] = x[:2, :3]
    area = (
        put.packed([[2, 1]]),
        put.packed([[4, 2, 1]]),
        put(np.float32([fill] * 4), "N"),
        put(np.int32([0]), "N"),
    )
    order = [-1, *range(channels - 1)]
    for got, expected in [
        (cv.flip(src, -1), x[::-1, ::-1]),
        (cv.customcrop(src, cv.RectI(1, 0, 5, 3)), x[:3, 1:6]),
        (cv.reformat(cv.stack([src, cv.flip(src, 0)]), "NCHW"), np.stack([x, x[::-1]]).transpose(0, 3, 1, 2)),
        (cv.merge(cv.split(src)[::-1]), x[..., ::-1]),
        (cv.channelreorder(src, order), np.dstack([np.zeros_like(x[..., 0]), x[..., :-1]])),
        (cv.resize(src, (4, 5, channels), cv.Interp.NEAREST_FLOOR), x[::2, ::2]),
        (cv.erase(src, *area), erased),
        (cv.erase(src, 1, 2, 2, 3, put(x[:2, :3].transpose(2, 0, 1))), patched),
        (cv.flip_into(put(np.zeros_like(x), "HWC"), src, 1), x[:, ::-1]),
        (cv.flip(put.images([x]), 0)[0], x[::-1]),
        (
            cv.copymakeborder(src, cv.Border.CONSTANT, [fill] * 4, top=1, bottom=0, left=0, right=2),
            np.pad(x, [(1, 0), (0, 2), (0, 0)], constant_values=fill),
        ),
    ]:
        assert_array_equal(to_numpy(got), expected, strict=True)


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_arithmetic_is_within_one_level(dtype, channels, put):
    given = pixels(dtype, 8, 10, channels)
    src, x, top = put(given, "HWC"), given.astype(float), white(dtype)
    bell = np.exp(-(np.arange(-1, 2) ** 2) / 2)
    shifted = (x + np.pad(x, [(0, 0), (1, 0), (0, 0)], "edge")[:, :-1]) / 2
    grid = np.dstack(np.meshgrid(np.arange(10) - 0.5, np.arange(8))).astype(np.float32)
    middle, small = (top + 1) / 2 if "int" in dtype else 0.5, (4, 5, channels)
    rounded = saturated(x.reshape(8, 5, 2, -1).mean(2), dtype).astype(float).reshape(4, 2, 5, -1).mean(1)
    format = put.images([given])[0].format
    cases = {
        "resize": (cv.resize(src, small), halved(x)),
        "area": (cv.resize(src, small, cv.Interp.AREA), halved(x)),
        "hq_resize": (cv.hq_resize(src, (4, 5)), halved(x)),
        "pillowresize": (cv.pillowresize(src, small, format, cv.Interp.BOX), rounded),
        "rotate": (cv.rotate(src, 180, (9, 7), LINEAR), x[::-1, ::-1]),
        "warp": (cv.warp_affine(src, [[1, 0, 0.5], [0, 1, 0]], LINEAR, border_mode=EDGE), shifted),
        "remap": (cv.remap(src, put(grid, "HWC"), LINEAR, border=EDGE), shifted),
        "gaussian": (
            cv.gaussian(src, (3, 3), (1, 1), EDGE),
            correlated(x, np.outer(bell, bell) / bell.sum() ** 2),
        ),
        "average": (cv.averageblur(src, (3, 3)), windows(x, 3, "constant").mean((-1, -2))),
        "laplacian": (
            cv.laplacian(src, 1, 0.25, EDGE),
            correlated(x, np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]]) / 4),
        ),
        "normalize": (cv.normalize(src, [top / 4], [1.5]), (x - top / 4) * 1.5),
        "contrast": (cv.brightness_contrast(src, 1, 1.5), middle + 1.5 * (x - middle)),
        "clamp": (cv.brightness_contrast(src, 2, 1, 0, 0, clamp=True), np.clip(2 * x, 0, top)),
        "invert": (cv.invert(src), top - x),
        "gamma": (cv.gamma_contrast(cv.invert(src), 2), np.minimum(1 - x / top, 1) ** 2 * top),
        "noise": (cv.gaussiannoise(src, top / 8, 0, True), np.minimum(x + top / 8, top)),
        "autocontrast": (cv.autocontrast(src), (x - x.min((0, 1))) / np.ptp(x, (0, 1)) * top),
    }
    if channels >= 3:
        twist = np.array([[0, 1, 0, 0], [0.5, 0, 0.5, 0], [0, 0, -1, top / 2]])
        twisted = np.dstack([x[..., :3] @ twist[:, :3].T + twist[:, 3], x[..., 3:]])
        cases["twist"] = cv.color_twist(src, put(twist, "HW")), twisted
    # float32, in which CV-CUDA also filters, has 24 of the 32 bits.
    level = top / 2**20 if "32" in dtype else 1 if "int" in dtype else 2**-9
    for name, (got, expected) in cases.items():
        assert got.dtype == dtype, name
        assert_allclose(to_numpy(got).astype(float), saturated(expected, dtype), 0, level, err_msg=name)


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_choosing_among_values_is_exact_or_refused(dtype, channels, put):
    x = pixels(dtype, 8, 10, channels)
    src, level, top = put(x, "HWC"), white(dtype) / 2, white(dtype)
    bound = put(np.float64([level]), "N")
    for call, expected in [
        (lambda: cv.median_blur(src, (3, 3)), np.median(windows(x, 3), (-1, -2))),
        (lambda: cv.morphology(src, cv.MorphologyType.ERODE, (3, 3), (-1, -1)), windows(x, 3).min((-1, -2))),
        (lambda: cv.threshold(src, bound, bound, cv.ThresholdType.TOZERO_INV), np.where(x > level, 0, x)),
        (lambda: cv.solarize(src, level), np.where(x >= level, top - x.astype(float), x)),
    ]:
        if dtype.endswith("int32"):
            with pytest.raises(ValueError, match="must have a smaller type"):
                call()
        else:
            assert_array_equal(to_numpy(call()), expected.astype(dtype), strict=True)
    if "int" in dtype:
        dropped = top.bit_length() - 3
        assert_array_equal(to_numpy(cv.posterize(src, 3)), x >> dropped << dropped, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_conversions_round_saturate_and_wrap(dtype, put):
    given = pixels(dtype, 3, 4, 3)
    src, x = put(given, "HWC"), given.astype(float)
    for to in TYPES:
        # Powers of two, so that neither float32 nor float64 rounds before the last step.
        scale = 2.0 ** round(np.log2(white(to) / white(dtype)) + 1) if "int" in to else 2.0**-18
        assert_array_equal(to_numpy(cv.convertto(src, to, -scale)), saturated(-scale * x, to), strict=True)
        assert_array_equal(to_numpy(cv.convertto(src, to, scale)), saturated(scale * x, to), strict=True)
        if "int" in to:
            wrapped = cv.convertto(src, to, 0.5, round=cv.Round.TRUNCATE_WRAP)
            assert_array_equal(to_numpy(wrapped), np.int64(x / 2).astype(to), strict=True)


def test_values_that_are_not_finite_saturate(put):
    src = put(np.float32([[[np.nan, np.inf, -np.inf]]]), "HWC")
    assert to_numpy(cv.convertto(src, np.int16)).tolist() == [[[0, 32767, -32768]]]


def test_a_carried_type_is_stored_and_takes_no_arithmetic_by_mistake():
    x = pixels("int16", 4, 5, 3)
    (node,) = cv.invert(cv.flip(cv.as_tensor(x, "HWC"), 1))._pixels._recorded()
    (made,) = _core.compute(
        _core.Batch([pickle.loads(pickle.dumps(node))]), "cpu", None, None, "HWC", "raise"
    )
    assert_array_equal(made.numpy(), saturated(32767.0 - x[:, ::-1], "int16"), strict=True)
    with pytest.raises(ValueError, match="takes no int16"):
        node.record("cast", dtype="float32")


@pytest.mark.parametrize(
    ("shape", "layout"), [((2, 4, 6), "NHW"), ((2, 4, 6, 1), "NHWC"), ((2, 1, 4, 6), "NCHW")]
)
def test_vector_types_stay_vectors(shape, layout, put):
    x = pixels("int16", 2, 4, 6, 3)
    memory = cv.as_tensor(put.array(x)).reshape((*shape, 3))._memory()
    src = cv.as_tensor(cv.ExternalBuffer(memory, cv.Type._3S16), layout)
    flipped = cv.flip(src, 1)
    assert (flipped.shape, flipped.layout, flipped.dtype) == (shape, layout, cv.Type._3S16)
    assert_array_equal(to_numpy(flipped).reshape(x.shape), x[:, :, ::-1])
    cv.flip_into(src, flipped, 0)
    assert_array_equal(to_numpy(cv.reformat(src, "NCHW")), x[:, ::-1, ::-1].transpose(0, 3, 1, 2))


def test_hq_resize_takes_volumes_many_channels_and_another_type(put):
    x = pixels("uint16", 2, 6, 4, 8, 5)
    halves = x[:, 4:0:-1].reshape(2, 2, 2, 2, 2, 4, 2, 5).mean((2, 4, 6))
    got = cv.hq_resize(put(x, "NDHWC"), (2, 2, 4), roi=(5, 0, 0, 1, 4, 8))
    assert_allclose(to_numpy(got), saturated(halves, "uint16"), 0, 1, strict=True)
    out = put(np.zeros((5, 2, 2, 4), np.float32), "CDHW")
    cv.hq_resize_into(out, put(np.moveaxis(x[0, 4:0:-1], 3, 0), "CDHW"))
    assert_allclose(to_numpy(out), np.moveaxis(halves[0], 3, 0), 1e-6)
    for image in x[0, 0], x[0, 0, ..., :3]:
        outs = cv.as_tensors([put.array(np.zeros((2, 4, image.shape[2]), np.float32))], "HWC")
        cv.hq_resize_into(outs, cv.as_tensors([put.array(image)], "HWC"))
        assert_allclose(to_numpy(outs)[0], image.reshape(2, 2, 4, 2, -1).mean((1, 3)), 1e-6)
