"""Past a limit comes a clear refusal, before anything large is allocated."""

import copy
import functools
import pickle
import struct
import zlib

import headrace as hr
import numpy as np
import pytest
from checks import jpeg, limited, nchw, pillow
from headrace import transforms as T
from headrace.compat import cvcuda
from mutations import segments
from PIL import Image, ImageOps
from simulation import assert_clean, counters, run
from support import encode, noise_photo

MIB = 1 << 20


def promising(side, **options):
    """A tiny JPEG whose header gives a square of this side."""
    data = bytearray(jpeg(16, 16, **options))
    frame = next(start for marker, start, _ in segments(data) if marker in (0xC0, 0xC2))
    data[frame + 1 : frame + 5] = struct.pack(">HH", side, side)
    return bytes(data)


def promising_png(width, height):
    data = encode(Image.new("RGB", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def huge_files():
    bitmap = encode(Image.new("RGB", (1, 1)), "BMP")
    return [
        promising(60000),
        promising(60000, progressive=True),
        promising_png(60000, 60000),
        bitmap[:18] + struct.pack("<ii", 60000, 60000) + bitmap[26:],
    ]


def assert_fails_alone(bad, reason, device):
    """Between two good files, `bad` gives zeros or an error that names its place."""
    files = [jpeg(seed=1), bad, jpeg(seed=2)]
    batch = hr.Batch(files).resize((20, 10))
    result = hr.stack(batch, device=device, on_error="zeros")
    assert [(failure.index, reason in failure.reason) for failure in result.failures] == [(1, True)]
    assert np.array_equal(result.numpy()[::2], nchw([pillow(data).resize((20, 10)) for data in files[::2]]))
    assert not result.numpy()[1].any()
    with pytest.raises(hr.DecodeError, match=reason) as raised:
        hr.stack(batch, device=device)
    assert raised.value.index == 1


def test_a_tiny_file_that_promises_a_huge_image(device):
    for data in huge_files():
        assert_fails_alone(data, "settings.max_pixels", device)


@pytest.mark.parametrize("size", [(2**24 + 1, 1), (1, 2**24 + 1)])
def test_a_tiny_file_that_promises_an_endless_side(size):
    assert_fails_alone(promising_png(*size), "16777216 pixels a side", "cpu")


def test_the_limit_on_pixels_is_exact(device):
    with limited(max_pixels=40 * 30):
        assert_fails_alone(jpeg(41, 30), "settings.max_pixels", device)


def test_the_limit_on_scans_is_exact(device):
    data = jpeg(progressive=True)
    scans = data.count(b"\xff\xda")
    with limited(max_scans=scans):
        assert np.array_equal(hr.stack(hr.Batch([data]), device=device).numpy(), nchw([pillow(data)]))
    with limited(max_scans=scans - 1):
        assert_fails_alone(data, "settings.max_scans", device)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    assert_fails_alone(data[:-2] + last_scan * 500 + data[-2:], "settings.max_scans", device)


def test_the_limit_on_a_result_is_exact(device):
    batch = hr.Batch([jpeg(32, 16)] * 2)
    size = 2 * 3 * 32 * 16
    for make in (hr.stack, hr.compute):
        with limited(max_output_bytes=size):
            make(batch, device=device)
            with pytest.raises(ValueError, match=rf"needs {4 * size} bytes.*settings\.max_output_bytes"):
                make(batch, device=device, dtype="float32")
    out = hr.stack(batch, device=device)
    with limited(max_output_bytes=1):
        assert np.array_equal(hr.stack(batch, out=out).numpy()[0], nchw([pillow(jpeg(32, 16))])[0])


def test_torch_allocates_no_result_past_the_limit(device):
    import headrace.torch
    import torch

    batch = hr.Batch([jpeg(32, 16)])
    with limited(max_output_bytes=3 * 32 * 16):
        headrace.torch.stack(batch, device=device)
        with pytest.raises(ValueError, match="max_output_bytes"):
            headrace.torch.stack(batch, device=device, dtype=torch.float16)


def test_arguments_past_their_limits():
    image = hr.open(jpeg())
    with pytest.raises(ValueError, match="num_ops is 10001"):
        T.RandAugment(10_001)(image)
    with pytest.raises(OSError, match="a side has 65501 pixels, but JPEG holds 65500"):
        hr.encode([image.resize((65501, 1))], device="cpu")


@pytest.mark.parametrize("is_bare", [False, True])
def test_the_limit_on_tiles(is_bare):
    tiled = encode(noise_photo(64, 48), "JPEG2000", tile_size=(8, 8), num_resolutions=2, no_jp2=is_bare)
    assert hr.open(tiled).tobytes() == pillow(tiled).tobytes()
    many = bytearray(encode(Image.new("RGB", (129, 128)), "JPEG2000", no_jp2=is_bare))
    struct.pack_into(">II", many, many.index(b"\xff\x4f\xff\x51") + 24, 1, 1)
    assert_fails_alone(bytes(many), "16512 tiles, but the limit is 16384", "cpu")


def promising_jpeg_2000(side, layers=1, **options):
    """A small file of three channels and two resolutions, whose header gives one square tile of this side."""
    data = bytearray(encode(Image.new("RGB", (64, 64)), "JPEG2000", num_resolutions=2, **options))
    grid, style = data.index(b"\xff\x4f\xff\x51"), data.index(b"\xff\x52\0")
    struct.pack_into(">II", data, grid + 8, side, side)
    struct.pack_into(">II", data, grid + 24, side, side)
    struct.pack_into(">H", data, style + 6, layers)
    return bytes(data)


def with_small_blocks_in_one_channel(data):
    at = data.index(b"\xff\x5c\0")
    return data[:at] + b"\xff\x53\0\x09" + bytes([0, 0, 1, 0, 0, 0, 1]) + data[at:]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (promising_jpeg_2000(4000, codeblock_size=(4, 4)), "3000000 code blocks, but the limit is 2097152"),
        # Precincts of 4x4 have bands, and so blocks, of 2x2.
        (promising_jpeg_2000(2000, precinct_size=(4, 4)), "3000000 code blocks"),
        (with_small_blocks_in_one_channel(promising_jpeg_2000(4000, no_jp2=True)), "3000000 code blocks"),
        # Both resolutions have 16x16 precincts.
        (
            promising_jpeg_2000(512, 20000, precinct_size=(32, 32)),
            "30720000 packets, but the limit is 16777216",
        ),
    ],
    ids=["blocks", "precincts", "one channel", "layers"],
)
def test_the_limits_on_code_blocks_and_packets(data, words):
    assert_fails_alone(data, words, "cpu")


@pytest.mark.parametrize(
    "options",
    [
        {"codeblock_size": (4, 4)},
        {"precinct_size": (32, 32), "num_resolutions": 3, "quality_layers": [80, 40, 20, 10, 1]},
        {"offset": (9, 5), "tile_offset": (3, 2), "tile_size": (64, 64), "num_resolutions": 2},
    ],
)
def test_finely_divided_jpeg_2000_decodes(options):
    data = encode(noise_photo(300, 200), "JPEG2000", **options)
    assert hr.open(data).tobytes() == pillow(data).tobytes()


def nested(value, depth, wrap=lambda inner: [inner]):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), value)


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize(
    "container", [T.Compose, functools.partial(T.RandomApply, p=1), T.RandomChoice, T.RandomOrder]
)
def test_the_limit_on_nested_transforms_is_exact(container, is_recorded):
    flip = T.RandomHorizontalFlip(1) if is_recorded else ImageOps.mirror
    deepest, expected = (
        nested(flip, 64, lambda inner: container([inner])),
        nchw([ImageOps.mirror(pillow(jpeg()))]),
    )
    for transform in deepest, copy.deepcopy(deepest), pickle.loads(pickle.dumps(deepest)):
        for result in [transform(hr.open(jpeg()))], transform(hr.Batch([jpeg()])):
            assert np.array_equal(hr.stack(result, device="cpu").numpy(), expected)
    assert repr(deepest).count(type(deepest).__name__) == 64
    with pytest.raises(ValueError, match="more than 64 deep"):
        container([deepest])
    deepest.transforms[0] = deepest
    for use in lambda: deepest(hr.open(jpeg())), lambda: repr(deepest):
        with pytest.raises(ValueError, match="holds itself"):
            use()


def test_a_loaders_arguments_past_their_limits():
    from headrace.torch import DataLoader

    for name, value in ("prefetch_factor", 10_001), ("prefetch_factor", 10**9), ("num_workers", 4097):
        with pytest.raises(ValueError, match=f"{name} is {value}, but the limit is"):
            DataLoader([1], **{"num_workers": 1, name: value})
    loader = DataLoader([1], num_workers=1, prefetch_factor=10_000, device="cpu")
    assert [batch.tolist() for batch in loader] == [[1]]
    loader.prefetch_factor = 10**9
    with pytest.raises(ValueError, match="prefetch_factor"):
        iter(loader)


def test_a_loaders_state_that_is_nested_too_deep():
    from headrace.torch import DataLoader

    loader = DataLoader([1, 2], device="cpu")
    next(iter(loader))
    state = loader.state_dict()
    for depth in 200, 100_000:
        with pytest.raises(ValueError, match="more than 200 deep"):
            loader.load_state_dict(state | {"more": nested(0, depth)})
    loader.load_state_dict(state | {"more": nested(0, 199)})
    assert [batch.tolist() for batch in loader] == [[2]]


def test_counts_of_cvcuda_past_their_limits():
    grey, erode = cvcuda.as_tensor(np.full((1, 4, 4, 1), 9, np.uint8), "NHWC"), cvcuda.MorphologyType.ERODE
    assert np.all(np.asarray(cvcuda.median_blur(grey, (2047, 1)).cuda()) == 9)
    for reason, call in {
        "1 to 2047": lambda: cvcuda.median_blur(grey, (2049, 1)),
        "0 to 10000": lambda: cvcuda.morphology(grey, erode, (3, 3), (-1, -1), iteration=10_001),
        "max_output_bytes": lambda: cvcuda.min_loc(grey, 10**10),
    }.items():
        with pytest.raises(ValueError, match=reason):
            call()


def peak_kib():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmPeak"))


def refusals_allocate_nothing():
    hr.settings.threads = 1
    hr.settings.pillow_version = 12  # whose order of passes can be the dearer one
    files, image, thin = huge_files(), hr.open(jpeg()), hr.open(jpeg(1000, 8)).resize((1000, 60000))
    many = hr.Batch([jpeg()] * 1000).resize((13000, 13000))
    crossed = [image.resize((200_000, 1)), image.resize((1, 200_000))]
    hr.stack([image], device=0)
    before, peak = counters(), peak_kib()
    for data in files:
        with pytest.raises(hr.DecodeError, match="max_pixels"):
            hr.stack(hr.Batch([data]), device=0)
    for grow in [
        lambda: image.crop((0, 0, 100_000, 100_000)),
        lambda: image.resize((100_000, 100_000)),
        lambda: image.resize((100_000, 100_000), Image.NEAREST),
        lambda: hr.stack([thin.resize((170_000, 10))], device="cpu"),  # Huge only between its passes.
        lambda: image.transform((100_000, 100_000), Image.AFFINE, (1, 0, 0, 0, 1, 0)),
        lambda: image.resize((100_000, 1)).rotate(45, expand=True),
        lambda: T.Pad(50_000)(image),
        lambda: T.CenterCrop(100_000)(image),
    ]:
        with pytest.raises(ValueError, match="max_pixels"):
            grow()
    for device in ("cpu", 0):
        for make, images, options in [
            (hr.stack, many, {}),
            (hr.compute, many, {}),
            (hr.stack, crossed, {"pad": 0}),
        ]:
            with pytest.raises(ValueError, match="max_output_bytes"):
                make(images, device=device, **options)
    with pytest.raises(ValueError, match="scratch_bytes"):
        hr.stack([image.resize((13000, 13000)).rotate(5).resize((9, 9))], device=0, on_error="zeros")
    with limited(scratch_bytes=200 * MIB), pytest.raises(hr.DecodeError, match="scratch_bytes"):
        hr.stack(hr.Batch([promising(13000, progressive=True)]).resize((9, 9)), device=0)
    assert peak_kib() - peak < 64 << 10
    assert counters().pinned_bytes == before.pinned_bytes


def test_refusals_allocate_nothing():
    run(refusals_allocate_nothing)


def a_file_too_large_for_the_scratch_memory(device):
    regular = encode(Image.new("RGB", (1200, 1200), (90, 90, 90)), restart_marker_rows=1)
    with limited(scratch_bytes=5 * MIB):
        assert_fails_alone(promising(2000), "settings.scratch_bytes", device)
        assert_fails_alone(promising(2000, progressive=True), "settings.scratch_bytes", device)
        # Only the copy of the scan shows that its pixels must come from the host, which needs more room.
        with limited(scratch_bytes=10 * MIB):
            result = hr.stack(hr.Batch([regular]).resize((20, 10)), device=device)
            assert np.all(result.numpy() == 90)
            assert_fails_alone(regular.replace(b"\xff\xd1", b"\xff\xd2", 1), "irregular", device)


def test_a_file_too_large_for_the_scratch_memory(device):
    if device == "cpu":
        run(a_file_too_large_for_the_scratch_memory, "cuda:0", execute=True)
    else:
        a_file_too_large_for_the_scratch_memory(device)


def out_of_memory(device):
    data = jpeg()
    with limited(max_output_bytes=1 << 50), pytest.raises(hr.OutOfMemoryError, match="out of memory"):
        hr.stack(hr.Batch([data] * 1000).resize((13000, 13000)), device=device, dtype="float32")  # 2 TB
    assert np.array_equal(hr.stack(hr.Batch([data]), device=device).numpy(), nchw([pillow(data)]))


def test_the_call_after_running_out_of_gpu_memory_works(device):
    if device == "cpu":
        run(out_of_memory, "cuda:0", execute=True)
    else:
        out_of_memory(device)


def scratch_memory_on_a_full_gpu():
    def work(side):
        hr.stack(hr.Batch([jpeg()]).resize((side, side)).rotate(5).resize((9, 9)), device=0)

    with pytest.raises(hr.OutOfMemoryError):
        work(4000)
    work(2500)  # Its 50 MB fit only without headroom.
    assert_clean([1])


def test_scratch_memory_on_a_full_gpu():
    run(scratch_memory_on_a_full_gpu, memory_mib=64)


def page_locked_memory_shrinks():
    small = hr.Batch([jpeg()])
    huge = hr.Batch([Image.new("L", (5000, 5000))]).resize((9, 9))
    hr.stack(huge, device=0)
    assert counters().pinned_bytes > 90 * MIB
    for _ in range(40):
        hr.stack(small, device=0)
    assert 0 < counters().pinned_bytes < 8 * MIB
    hr.stack(huge, device=0)
    hr.empty_cache(0)
    assert counters().pinned_bytes == 0
    hr.stack(small, device=0)
    assert_clean([1])


def test_page_locked_memory_shrinks():
    run(page_locked_memory_shrinks)


def test_limits_come_from_the_environment():
    code = "import headrace as hr; result = hr.settings.max_scans, hr.settings.max_output_bytes"
    assert run(code, env={"HEADRACE_MAX_SCANS": "7", "HEADRACE_MAX_OUTPUT_BYTES": "9000"}) == (7, 9000)
