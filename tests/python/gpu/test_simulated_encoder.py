"""The JPEG encoder's and the augmentation's kernels, run by the emulator."""

import headrace as hr
import numpy as np
import PIL.ImageFile
import pytest
import simulation
from encode_support import SAMPLINGS, edge_images, hard_images, round_trip
from headrace import _core
from headrace._lazy._encode import compressed
from support import encode, noise_photo
from test_simulated_contexts import current, in_new_thread
from test_simulated_streams import SlowWork, new_stream, started

SIDES = [1, 2, 7, 8, 9, 16, 17, 24, 25]


def launches():
    return sum(simulation.counters().launches.values())


def encoded(images, device="cuda:0", **options):
    """Checks the files, and returns how many kernels made them."""
    tensors = [hr.Tensor(np.array(image)).to(device) for image in images]
    before = launches()
    files = hr.encode(tensors, layout="HWC", **options)
    wrong = [
        image.size for image, file in zip(images, files, strict=True) if file != encode(image, **options)
    ]
    assert not wrong, (wrong, options)
    return launches() - before


def encode_all():
    PIL.ImageFile.MAXBLOCK = 1 << 22
    for mode, subsampling in SAMPLINGS:
        assert encoded(edge_images(mode, SIDES), subsampling=subsampling) == 4
        assert encoded(edge_images(mode, [3, 33]), subsampling=subsampling, optimize=True, quality=97) == 6
    for subsampling in range(3):
        assert encoded(hard_images(), subsampling=subsampling, quality=20, optimize=True) == 6
        encoded(hard_images(), subsampling=subsampling, quality=100)
    # Noise takes more room than photos are given, so it is encoded again.
    assert encoded(hard_images()[1:2], subsampling=0, quality=100) == 8
    simulation.assert_clean([1])


def compress_all():
    for mode, subsampling in SAMPLINGS[:4]:
        images = [*edge_images(mode, [1, 4, 5, 16, 18]), noise_photo(150, 131, mode=mode)]
        nodes = [compressed(_core.from_pixels(np.asarray(image)), 15, subsampling) for image in images]
        wanted = [np.atleast_3d(round_trip(image, quality=15, subsampling=subsampling)) for image in images]
        nodes.append(
            compressed(_core.from_pixels(np.asarray(images[-1])), 15, subsampling).crop((31, 48, 99, 65))
        )
        wanted.append(wanted[-1][48:65, 31:99])
        made = _core.compute(_core.Batch(nodes), "cuda:0", None, None, "HWC", "raise")
        assert all(np.array_equal(tensor.numpy(), array) for tensor, array in zip(made, wanted, strict=True))


def both():
    encode_all()
    compress_all()


@pytest.mark.parametrize("reverse", [False, True])
def test_pillows_bytes_and_pixels(reverse):
    simulation.run(both, execute=True, reverse=reverse)


def within_limits():
    hr.settings.scratch_bytes = 16 << 20
    small = noise_photo(16, 16)
    # A part has a third of the memory, and each image at least one tile.
    assert encoded([small] * 200, "cuda:2") == 8
    assert encoded([small, small.resize((1500, 1300)), small], "cuda:2", subsampling=0) == 8
    held = hr.memory_info("cuda:2")
    assert held.peak - 1500 * 1300 * 3 < 17 << 20
    assert held.in_use == 0
    hr.empty_cache("cuda:2")
    assert simulation.counters().pinned_bytes == 0
    with pytest.raises(hr.DeviceError, match="cuda:2"):
        hr.encode(hr.stack([small], device="cuda:2"), device="cuda:0")
    simulation.assert_clean([5])


def test_memory_is_bounded_on_any_gpu():
    simulation.run(within_limits, execute=True)


def some_photos(paths):
    PIL.ImageFile.MAXBLOCK = 1 << 22
    for subsampling, quality in enumerate([100, 90, 75]):
        encoded(
            [PIL.Image.open(path).convert("RGB") for path in paths],
            subsampling=subsampling,
            quality=quality,
            optimize=True,
            comment=None,
        )


def test_photos_whose_best_codes_would_be_too_long(photos):
    simulation.run(some_photos, photos[:3], execute=True)


def on_streams():
    driver, photo = started(), noise_photo(20, 20)
    wanted, stream = [encode(photo)], new_stream(driver)
    with driver.capturing(stream, "global"):
        assert in_new_thread(hr.encode, [photo]) == wanted
        with pytest.raises(hr.DeviceError, match="capturing a CUDA graph"):
            hr.encode([photo], stream=stream)
    pixels = hr.stack([photo], device=0)
    writing, other = SlowWork(driver, stream), SlowWork(driver, new_stream(driver))
    assert hr.encode(pixels, stream=stream) == wanted
    assert writing.is_before_the_last_launch()
    assert other.is_pending()
    own = driver.get("cuCtxCreate_v2", 0, 3)
    assert hr.encode([photo]) == wanted
    assert current(driver) == own.value
    assert sorted(simulation.counters().launches) == [1, 7]
    simulation.assert_clean([1, 7])


def test_streams_captures_and_contexts():
    simulation.run(on_streams, execute=True)
