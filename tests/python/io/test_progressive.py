"""Progressive JPEG files give Pillow's pixels, and on a GPU they take its decoder.

This does not import torch, so it can run under compute-sanitizer.
"""

import contextlib
import itertools
from random import Random

import headrace as hr
import numpy as np
import pytest
import simulation
from checks import assert_computes_to, jpeg, limited, nchw, pillow
from format_files import missing_scans
from headrace._core import Routing
from PIL import Image
from routes import forced_to_gpu, routed
from scan_scripts import ALL, MOZJPEG, any_script, progressive_files, refinements, with_script
from support import cjpeg, encode, noise_photo

MIB = 1 << 20
SAMPLINGS = ["1x1", "2x1", "1x2", "2x2", "4x1", "1x4", "4x2", "3x1", "2x2,2x1,1x2", "1x1,2x2,2x2"]


def assert_decoded(images, expected, device, **loads):
    """With the scans walked on the GPU, and then on the host. `loads` is what each decoder must complete."""
    for routing in [Routing.GPU] if device == "cpu" else [Routing.GPU, Routing.SHARED]:
        with routed(routing) as counts:
            assert_computes_to(images, expected, device)
        assert counts == ({} if device == "cpu" else loads)


def assert_like_pillow(files, device):
    assert_decoded(hr.Batch(files, None), [pillow(data) for data in files], device, progressive=len(files))


def test_samplings_and_sizes(device):
    sizes = itertools.cycle([(1, 1), (67, 41), (8, 8), (17, 70), (33, 9), (3, 2), (48, 32)])
    files = [cjpeg(noise_photo(*next(sizes)), "-progressive", "-sample", name) for name in SAMPLINGS * 2]
    photo = noise_photo(53, 30)
    files += [cjpeg(photo, "-progressive", "-grayscale", "-sample", name) for name in ("1x1", "2x2")]
    assert_like_pillow([*files, cjpeg(photo, "-progressive", "-rgb")], device)


def test_scan_scripts(device):
    random, photo = Random(1), noise_photo(75, 43)
    one_by_one = [((0,), index, index, 0, 0) for index in (0, *range(63, 0, -1))]
    deepest = [((0,), 0, 0, 0, 10), ((0,), 1, 63, 0, 10)]
    deepest += [*refinements((0,), 1, 63, 10), *refinements((0,), 0, 0, 10)]
    # libjpeg estimates only low coefficients that are missing.
    without_the_highest = [(ALL, 0, 0, 0, 0), *(((c,), 1, 9, 0, 0) for c in ALL), ((0,), 10, 30, 0, 1)]
    files = [with_script(photo, scans, "-quality", 90) for scans in (*MOZJPEG, without_the_highest)]
    files += [with_script(photo, scans, "-grayscale", "-quality", 100) for scans in (one_by_one, deepest)]
    for name in SAMPLINGS:
        options = "-sample", name, "-quality", random.randint(5, 100), "-restart", random.choice([0, 1, "7B"])
        files.append(with_script(photo, any_script(random), *options))
    assert_like_pillow(files, device)


def test_restart_markers(device):
    options = [{"restart_marker_blocks": n} for n in (1, 2, 31, 32, 33, 9999)] + [{"restart_marker_rows": 2}]
    assert_like_pillow([jpeg(90, 60, progressive=True, quality=90, **each) for each in options], device)


def test_the_longest_and_the_shortest_codes(device):
    rng = np.random.default_rng(0)
    noise = Image.fromarray(rng.integers(0, 2, (40, 72, 3), dtype=np.uint8) * 255)
    checks = Image.fromarray((np.indices((40, 72)).sum(0) % 2 * 255).astype(np.uint8))
    sheet = Image.new("L", (400, 120), 200)
    sheet.paste(noise, (230, 50))
    files = [encode(image, progressive=True, quality=100, subsampling=0) for image in (noise, checks, sheet)]
    assert_like_pillow(files, device)


def test_a_run_of_more_empty_blocks_than_one_symbol_ends(device):
    sheet = Image.new("L", (2048, 1040), 90)
    sheet.paste(noise_photo(16, 8), (2024, 1032))
    data, box = encode(sheet, progressive=True), (2000, 1020, 2048, 1040)
    assert_decoded([hr.open(data).crop(box)], [pillow(data).crop(box)], device, progressive=1)


def test_regions(device):
    random, files = Random(2), progressive_files(99, 70) * 2
    edges = [[sorted(random.sample(range(side + 1), 2)) for side in (99, 70)] for _ in files]
    boxes = [(left, top, right, bottom) for (left, right), (top, bottom) in edges]
    expected = [pillow(data).crop(box) for data, box in zip(files, boxes, strict=True)]
    assert_decoded(hr.Batch(files, None).crop(boxes), expected, device, progressive=len(files))


def test_a_batch_of_every_route(device):
    whole = jpeg(37, 29, progressive=True)
    last = whole.rindex(b"\xff\xc4")
    late_quantisers = whole[:last] + b"\xff\xdb\0\x43\0" + bytes(range(1, 65)) + whole[last:]
    commented = whole[:last] + b"\xff\xff\xfe\0\4hi" + whole[last:] + b"trailer"
    files = [jpeg(37, 29), whole, missing_scans(), jpeg(37, 29, mode="CMYK", progressive=True)]
    files += [late_quantisers, commented]
    expected = [pillow(data).convert("RGB").resize((20, 16)) for data in files]
    assert_decoded(
        [hr.open(data).convert("RGB").resize((20, 16)) for data in files],
        expected,
        device,
        jpeg=1,
        progressive=2,
        host=3,
    )


def test_files_that_opencv_writes(device):
    cv2 = pytest.importorskip("cv2")
    pixels = np.asarray(noise_photo(83, 59))
    files = []
    for name, interval in zip(["411", "420", "422", "440", "444"], [0, 3, 0, 1, 20], strict=True):
        options = [cv2.IMWRITE_JPEG_PROGRESSIVE, 1, cv2.IMWRITE_JPEG_RST_INTERVAL, interval]
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}")]
        files.append(cv2.imencode(".jpg", pixels, options)[1].tobytes())
    assert_like_pillow(files, device)


def test_public_files(device, shared_data):
    files = []
    for path in sorted(shared_data.rglob("*.[jJ][pP]*[gG]")):
        with contextlib.suppress(OSError), Image.open(path) as image:
            if image.info.get("progressive") and image.mode != "CMYK" and "arithmetic" not in str(path):
                files.append(path.read_bytes())
    assert len(files) > 30
    assert_like_pillow(files, device)


def test_the_photos_made_progressive(device, photos):
    random, files = Random(3), []
    for path in photos[:: 25 if device == "cpu" else 1]:
        image = Image.open(path).convert("RGB")
        scans = random.choice([None, random.choice(MOZJPEG), any_script(random)])
        options = "-quality", random.choice([60, 85, 97]), "-sample", random.choice(["1x1", "2x2"])
        files.append(with_script(image, scans, *options) if scans else cjpeg(image, "-progressive", *options))
    assert_like_pillow(files, device)


def test_a_script_that_needs_too_much_memory_goes_to_the_host(device):
    photo = noise_photo(40, 24)
    many = with_script(photo, [((0,), index, index, 0, 0) for index in range(64)], "-grayscale")
    files = [many, encode(photo, progressive=True)]
    with limited(scratch_bytes=2 * MIB):
        assert_decoded(hr.Batch(files, None), [pillow(data) for data in files], device, progressive=1, host=1)


def test_the_host_and_the_gpu_share_the_walks(device):
    """By cost, one thread can take only the longest."""
    longest = with_script(noise_photo(200, 120), MOZJPEG[-1], "-quality", 98)
    files = [longest, *[jpeg(64, 48, progressive=True)] * 24]
    with limited(threads=1), routed(Routing.BY_COST) as counts:
        assert_computes_to(hr.Batch(files), [pillow(data) for data in files], device)
    assert device == "cpu" or counts == {"progressive": len(files)}


def test_batches_in_flight_wait_for_their_walks(device):
    """The walks take far longer than the baseline files, and later batches reuse their memory."""
    files = [jpeg(160, 120, seed, progressive=seed % 2, quality=98, subsampling=0) for seed in range(12)]
    expected = nchw([pillow(data).resize((40, 30)) for data in files])
    picks = [Random(seed).sample(range(len(files)), 3) for seed in range(24)]
    with forced_to_gpu():
        batches = [hr.Batch([files[n] for n in pick]).resize((40, 30)) for pick in picks]
        tensors = [hr.stack(batch, stream=hr.Stream(device)) for batch in batches]
    assert all(
        np.array_equal(tensor.numpy(), expected[pick]) for tensor, pick in zip(tensors, picks, strict=True)
    )


def run_small_tests(*names):
    for name in names:
        globals()[name]("cuda:0")
    simulation.assert_clean([1])


@pytest.mark.parametrize("reverse", [False, True])
def test_on_the_simulated_gpu(reverse):
    names = ["test_scan_scripts", "test_regions"]
    if not reverse:
        names += ["test_samplings_and_sizes", "test_restart_markers", "test_a_batch_of_every_route"]
        names += ["test_the_longest_and_the_shortest_codes", "test_the_host_and_the_gpu_share_the_walks"]
        names += ["test_a_run_of_more_empty_blocks_than_one_symbol_ends"]
        names += ["test_a_script_that_needs_too_much_memory_goes_to_the_host"]
    simulation.run(run_small_tests, *names, execute=True, reverse=reverse)


def memory_stays_within_the_limit():
    files = [jpeg(400, 300, seed, progressive=True, quality=95) for seed in range(4)] * 16
    with limited(scratch_bytes=8 * MIB), forced_to_gpu() as counts:
        sizes = []
        for _ in range(8):
            hr.stack(hr.Batch(files).resize((8, 8)), device=0)
            sizes.append(simulation.counters())
    assert counts == {"progressive": 8 * len(files)}
    assert sizes[-1].bytes_allocated[1] <= 10 * MIB
    assert (sizes[-1].bytes_allocated, sizes[-1].pinned_bytes) == (
        sizes[2].bytes_allocated,
        sizes[2].pinned_bytes,
    )
    simulation.assert_clean([1])


def test_memory_stays_within_the_limit():
    simulation.run(memory_stays_within_the_limit)
