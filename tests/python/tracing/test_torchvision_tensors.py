"""torchvision's kernels for tensors and torch's resizes, traced, against themselves outside the tracer."""

import functools
import itertools
import pickle

import numpy as np
import pytest
import simulation
import torch
from headrace import _core
from headrace._cli.replay import replay
from headrace._lazy._arrays import is_lazy, twin
from headrace._runtime import _forcing
from headrace._tracing import tracing
from headrace._tracing._tensor_colour import tails_are_fused
from headrace.torch import to_device
from support import encode, noise_photo
from tensor_support import computed
from torch.nn.functional import interpolate
from torchvision import io, tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import functional as v1
from versions import RESIZES_STAY_LAZY, since

pytestmark = [
    pytest.mark.usefixtures("one_torch_thread"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]
both_apis = pytest.mark.parametrize("F", [v1, v2.functional], ids=["v1", "v2"])
NEAREST, EXACT, BILINEAR, BICUBIC = (
    InterpolationMode(name) for name in ("nearest", "nearest-exact", "bilinear", "bicubic")
)
CORNERS = [[0, 0], [50, 0], [50, 40], [0, 40]], [[3, 5], [47, 1], [41, 38], [6, 33]]
DISPLACEMENT = torch.from_numpy(np.random.default_rng(0).normal(0, 0.1, (1, 41, 53, 2)).astype(np.float32))


def photo(width=53, height=41, mode="RGB"):
    """With its channels last, as `ToImage` gives it."""
    return v1.pil_to_tensor(noise_photo(width, height, mode=mode)) // 5 * 4 + 9


INPUTS = {
    "bytes": (photo(), lambda x: x),
    "planes": (photo(), lambda x: x.contiguous()),
    "floats": (photo(), lambda x: x.contiguous() / 255),
    "a crop of floats": (photo(60, 50), lambda x: (x / 255)[:, 2:43, 4:57]),
    "grey": (photo(mode="L"), lambda x: x),
    "repeated grey": (photo(mode="L"), lambda x: x.expand(3, -1, -1)),
    "turned": (photo(41, 53), lambda x: x.rot90(3, (-2, -1))),
    "a batch": (photo(), lambda x: torch.stack([x, x.flip(-1)])),
}


def colour_calls(F):
    def contrast(x, factor):
        return F.adjust_contrast(x if F is v1 or tails_are_fused() else x[..., :32], factor)

    adjusts = F.adjust_brightness, contrast, F.adjust_saturation, F.adjust_sharpness
    calls = [lambda x, f=f, factor=factor: f(x, factor) for f in adjusts for factor in (0, 0.37, 1.83)]
    calls += [lambda x, factor=factor: F.adjust_hue(x, factor) for factor in (-0.5, -0.07, 0, 0.42)]
    calls += [F.invert, F.rgb_to_grayscale, lambda x: F.rgb_to_grayscale(x, 3)]
    calls += [lambda x: F.solarize(x, 0.55 if x.is_floating_point() else 130)]
    calls += [lambda x: F.gaussian_blur(x, [5, 9], [0.1, 1.9]), lambda x: F.gaussian_blur(x, 23)]
    of_bytes = F.autocontrast, F.equalize, lambda x: F.posterize(x, 3), lambda x: F.adjust_gamma(x, 2.2, 0.9)
    return calls + [lambda x, f=f: x if x.is_floating_point() else f(x) for f in of_bytes]


def geometry_calls(F):
    sizes = [17, 23], [41, 130], [97, 53], [7, 5]
    methods = NEAREST, EXACT, BILINEAR, BICUBIC
    calls = [lambda x, case=case: F.resize(x, *case) for case in itertools.product(sizes, methods)]
    calls += [lambda x: F.resize(x, [30, 70], antialias=False), lambda x: F.resize(x, 20, max_size=24)]
    for method, fill in itertools.product((NEAREST, BILINEAR), (None, 1)):
        options = {"interpolation": method, "fill": fill}
        calls += [
            functools.partial(F.rotate, angle=33.3, expand=True, **options),
            functools.partial(F.affine, angle=-9, translate=[3, -2], scale=1.2, shear=[5, 0], **options),
            functools.partial(F.perspective, startpoints=CORNERS[0], endpoints=CORNERS[1], **options),
        ]
    calls += [lambda x: F.elastic_transform(x, DISPLACEMENT), lambda x: F.pad(x, [-1, 2, 3, -4])]
    calls += [functools.partial(F.rotate, angle=angle, expand=True) for angle in (0, 90, 180)]
    modes = "constant", "edge", "reflect", "symmetric"
    return calls + [functools.partial(F.pad, padding=[1, 2, 3, 4], padding_mode=mode) for mode in modes]


def assert_recorded(calls, real, device, start=lambda x: x, stays_lazy=True):
    for number, call in enumerate(calls):
        expected = call(start(real))
        with tracing():
            result = call(lazy := start(twin(real)))
        assert not stays_lazy or (is_lazy(lazy), is_lazy(result)) == (True, True), number
        steps = [
            [step for step, side in zip(x.stride(), x.shape, strict=True) if side > 1]
            for x in (result, expected)
        ]
        assert (result.dtype, steps[0]) == (expected.dtype, steps[1]), number
        assert torch.equal(to_device(result, device).cpu(), expected), number


@both_apis
@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("calls", [colour_calls, geometry_calls])
def test_kernels_stay_lazy_and_exact(F, kind, calls, device):
    real, start = INPUTS[kind]
    assert_recorded(calls(F), real, device, start, stays_lazy=calls is colour_calls or RESIZES_STAY_LAZY)


@pytest.mark.parametrize("kind", ["bytes", "floats"])
def test_colours_of_rows_that_the_cpu_takes_in_parts(kind, device):
    assert_recorded(colour_calls(v1), photo(531, 13), device, INPUTS[kind][1])


@both_apis
def test_the_mean_of_a_large_image_is_torchs(F, device):
    odd_sizes = [(641, 479), (1031, 2051), (9, 7)] if F is v1 or tails_are_fused() else []
    for size in (224, 224), (640, 479), *odd_sizes:
        real = photo(*size)
        calls = [lambda x: F.adjust_contrast(x, 0.3), lambda x: F.adjust_contrast(x / 255, 0)[:, :2, :2]]
        assert_recorded(calls, real, device)


def test_interpolate_at_many_sizes(device):
    rng = np.random.default_rng(0)
    for _ in range(25):
        real = photo(*rng.integers(2, 200, 2).tolist(), mode=str(rng.choice(["L", "RGB", "CMYK"])))
        size = rng.choice([*rng.integers(2, 150, 3), max(real.shape[1] // 8, 2), real.shape[2]], 2).tolist()
        calls = [
            lambda x, mode=mode, size=size, cast=cast: interpolate(
                cast(x)[None], size, mode=mode, antialias=True
            )
            for mode in ("bilinear", "bicubic")
            for cast in (lambda x: x, lambda x: x.float())
        ]
        calls.append(lambda x, size=size: interpolate(x.float()[None], size, mode="bicubic"))
        assert_recorded(calls, real, device, stays_lazy=RESIZES_STAY_LAZY)
    calls = [lambda x: interpolate(x[None].float(), scale_factor=2, mode="bilinear")]
    assert_recorded(calls, photo(), device, stays_lazy=RESIZES_STAY_LAZY)


def test_masks_are_warped_with_their_images(device):
    calls = [
        lambda mask: v2.functional.rotate(mask, 20, fill=255),
        lambda mask: v2.functional.resize(mask, [70, 90]),
        lambda mask: v2.functional.perspective(mask, *CORNERS),
        lambda mask: v2.functional.elastic(mask, DISPLACEMENT),
        lambda mask: v2.functional.pad(mask, [1, 2], fill=255),
    ]
    for start in lambda x: x[0], lambda x: x.contiguous().long():
        assert_recorded(calls, photo(), device, lambda x, start=start: tv_tensors.Mask(start(x)))


def test_what_cannot_be_matched_computes_unless_rounding_is_allowed():
    real = photo(mode="L")
    expected = v1.gaussian_blur(real, 3)
    with tracing():
        assert torch.equal(v1.gaussian_blur(twin(real), 3), expected)
        with _forcing.allowing_rounding(True):
            result = v1.gaussian_blur(twin(real), 3)
    assert is_lazy(result)
    assert (result.int() - expected.int()).abs().max() <= 1


def test_a_mean_over_another_order_in_memory_is_left_to_torch():
    for seed, start in itertools.product(range(4), (lambda x: x[:1, 3:, 5:-2], lambda x: x.mT)):
        real = torch.rand(3, 90, 70, generator=torch.Generator().manual_seed(seed))
        with tracing():
            result = v1.adjust_contrast(start(twin(real)), 0)
        assert torch.equal(result, v1.adjust_contrast(start(real), 0))


@both_apis
def test_bad_arguments_raise_torchvisions_errors(F):
    for call in (
        lambda x: F.adjust_brightness(x, -1),
        lambda x: F.adjust_hue(x, 0.7),
        lambda x: F.gaussian_blur(x, 4),
        lambda x: F.gaussian_blur(x, 101),
        lambda x: F.resize(x, [0, 4]),
        lambda x: F.rotate(x, 5, BICUBIC),
        lambda x: F.rotate(x, 5, fill=[1, 2]),
        lambda x: F.pad(x, 60, padding_mode="reflect"),
        lambda x: F.solarize(x, 300),
    ):
        with pytest.raises((RuntimeError, TypeError, ValueError)) as expected:
            call(photo())
        with tracing(), pytest.raises(expected.type) as raised:
            call(twin(photo()))
        assert str(raised.value) == str(expected.value)


@pytest.mark.parametrize(
    ("format", "mode"),
    [("JPEG", "RGB"), ("JPEG", "L"), ("PNG", "RGBA"), ("PNG", "LA"), ("PNG", "L"), ("WEBP", "RGB")],
)
@since("torchvision", "0.20")
def test_decoders_stay_lazy(format, mode, tmp_path, device):
    path = tmp_path / "file"
    path.write_bytes(encode(noise_photo(51, 33, mode=mode), format))
    decoder = getattr(io, f"decode_{format.lower()}")
    calls = [
        lambda _: io.read_image(str(path)),
        lambda _: io.decode_image(path, mode="RGB"),
        lambda _: decoder(io.read_file(path), io.ImageReadMode.RGB),
    ]
    assert_recorded(calls, photo(), device)


@since("torchvision", "0.20")
def test_other_files_are_left_to_torchvision():
    photo = noise_photo(51, 33)
    for file, mode in (
        (encode(photo), "GRAY"),
        (encode(photo.convert("CMYK")), "RGB"),
        (encode(photo.convert("1"), "PNG"), "UNCHANGED"),
    ):
        data = torch.frombuffer(bytearray(file), dtype=torch.uint8)
        with tracing():
            result = io.decode_image(data, mode)
        assert torch.equal(result, io.decode_image(data, mode))
    tall = encode(noise_photo(48, 48), subsampling=1).replace(b"\x03\x01\x21", b"\x03\x01\x12", 1)
    data = torch.frombuffer(bytearray(tall), dtype=torch.uint8)
    with tracing():
        result = io.decode_jpeg(data)
    assert torch.equal(result, io.decode_jpeg(data))
    with tracing(), pytest.raises(RuntimeError):
        io.decode_jpeg(torch.frombuffer(bytearray(encode(photo)[:300]), dtype=torch.uint8))


def recorded_nodes():
    nodes = []
    with tracing():
        for F, kind in (v1, "floats"), (v2.functional, "bytes"), (v1, "bytes"):
            real, start = INPUTS[kind]
            calls = colour_calls(F)[1::2] + geometry_calls(F)[2::3]
            nodes += [call(start(twin(real)))._recorded_images() for call in calls]
    return nodes


@since("torch", "2.5")
def test_the_simulated_gpu_and_the_commands_replay_agree():
    nodes = recorded_nodes()
    batch = pickle.dumps([_core.Batch(nodes)])
    on_gpu = simulation.run(computed, batch, "cuda:0", execute=True)
    for node, expected, result in zip(nodes, computed(batch, "cpu"), on_gpu, strict=True):
        np.testing.assert_array_equal(result, expected, str(node.operations()))
        np.testing.assert_array_equal(replay(node), expected, str(node.operations()))
