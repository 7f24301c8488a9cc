"""JPEG files decode to Pillow's bytes."""

import itertools

import headrace as hr
import numpy as np
import pytest
from checks import assert_computes_to, jpeg, pillow
from PIL import Image
from support import cjpeg, encode, noise_photo

FACTORS = {"444": "1x1", "422": "2x1", "420": "2x2", "440": "1x2", "411": "4x1"}
SAMPLINGS = {"grey": ("-grayscale",)} | {name: ("-sample", factors) for name, factors in FACTORS.items()}
each_sampling = pytest.mark.parametrize("sampling", SAMPLINGS.values(), ids=SAMPLINGS)


def pure_noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8))


def assert_decodes(files, device):
    """`files` maps a label to a file's bytes."""
    batch = hr.Batch(list(files.values()), mode=None)
    assert_computes_to(batch, [pillow(data) for data in files.values()], device, files)


def test_real_photos(photos, device):
    expected = [Image.open(path).convert("RGB") for path in photos]
    assert_computes_to(hr.Batch(photos), expected, device, [path.name for path in photos])


@each_sampling
def test_sizes_from_one_pixel(sampling, device):
    rng = np.random.default_rng(1)
    sizes = [
        *itertools.product([1, 2, 3, 4, 5, 8, 9, 16, 17, 33], [1, 2, 3, 8, 9, 16, 17]),
        (1, 700),
        (700, 1),
    ]
    sizes += map(tuple, rng.integers(1, 200, (16, 2)).tolist())
    files = {size: cjpeg(pure_noise(*size), *sampling, "-quality", 90) for size in sizes}
    assert_decodes(files, device)


@pytest.mark.parametrize("optimize", [False, True])
def test_every_quality(optimize, device):
    files = {q: jpeg(70, 50, q, quality=q, optimize=optimize, subsampling=q % 3) for q in range(1, 101)}
    assert_decodes(files, device)


@each_sampling
def test_sixteen_bit_quantisation_tables(sampling, device):
    photo = noise_photo(90, 70)
    assert_decodes({q: cjpeg(photo, *sampling, "-quality", q, "-optimize") for q in (1, 3, 10, 20)}, device)


@each_sampling
def test_restart_intervals(sampling, device):
    photo = noise_photo(301, 203)
    intervals = ["1B", "2B", "3B", "7B", "8B", "9B", "19B", "37B", "100B", "987B", "988B", "65535B", 1, 2, 5]
    options = itertools.product(intervals, [(), ("-optimize", "-quality", 98)])
    assert_decodes({(n, more): cjpeg(photo, *sampling, "-restart", n, *more) for n, more in options}, device)


@each_sampling
def test_pure_noise_at_full_quality(sampling, device):
    noise = pure_noise(517, 389)
    assert_decodes(
        {more: cjpeg(noise, *sampling, "-quality", 100, *more) for more in [(), ("-optimize",)]}, device
    )


@each_sampling
def test_flat_images(sampling, device):
    cases = itertools.product(["black", "white", (128, 128, 128), (250, 3, 90)], [(), ("-optimize",)])
    files = {(c, more): cjpeg(Image.new("RGB", (650, 490), c), *sampling, *more) for c, more in cases}
    assert_decodes(files, device)


def test_flat_image_of_twelve_megapixels(device):
    flat = Image.new("RGB", (4000, 3000), (20, 140, 230))
    assert_decodes({optimize: encode(flat, optimize=optimize) for optimize in (False, True)}, device)


def slow_resync_pictures():
    """Those in whose data a decoder that starts wrong may never find its way."""
    checks = Image.fromarray(np.uint8(np.indices((300, 400)).sum(0) % 2 * 255)).convert("RGB")
    on_white = Image.new("RGB", (1500, 1500), "white")
    on_white.paste(noise_photo(500, 300), (500, 600))
    late = noise_photo(640, 700)
    for left in (0, 400):
        late.paste(checks, (left, 304))
    return {"checks": checks, "on white": on_white, "checks after a photo": late}


@each_sampling
@pytest.mark.parametrize(
    "options", [(), ("-optimize",), ("-restart", 9)], ids=["plain", "optimised", "restart"]
)
def test_files_that_never_resynchronise(sampling, options, device):
    pictures = slow_resync_pictures()
    files = {name: cjpeg(picture, *sampling, "-quality", 95, *options) for name, picture in pictures.items()}
    assert_decodes({"before": jpeg(), **files, "after": jpeg(seed=1)}, device)
    box = (40, 150, 300, 290)
    cropped = hr.Batch(list(files.values()), mode=None).crop(box)
    assert_computes_to(cropped, [pillow(data).crop(box) for data in files.values()], device, files)


def test_large_photo(device):
    assert_decodes({"large": encode(noise_photo(500, 400).resize((2501, 1903)), quality=95)}, device)


@pytest.mark.parametrize("mode", [None, "RGB", "L"])
def test_other_kinds_of_file_in_the_same_batch(mode, device):
    photo = noise_photo(83, 61)
    files = {
        "baseline": jpeg(),
        "progressive": jpeg(90, 40, progressive=True),
        "progressive grey": jpeg(33, 47, mode="L", progressive=True),
        "cmyk": jpeg(50, 51, mode="CMYK"),
        "progressive cmyk": jpeg(20, 51, mode="CMYK", progressive=True),
        "grey": jpeg(mode="L"),
        "rgb coded": encode(photo, keep_rgb=True, subsampling=0),
        "arithmetic": cjpeg(photo, "-sample", "2x2", "-arithmetic"),
        "odd sampling": cjpeg(photo, "-sample", "2x2,2x1,1x2"),
        "png": encode(photo, "PNG"),
        "baseline again": jpeg(seed=5),
    }
    expected = [pillow(data).convert(mode) for data in files.values()]
    assert_computes_to(hr.Batch(list(files.values()), mode), expected, device, files)


@each_sampling
@pytest.mark.parametrize(
    "options", [(), ("-restart", "3B"), ("-progressive",)], ids=["plain", "restart", "prog"]
)
def test_crops_at_every_alignment(sampling, options, device):
    data = cjpeg(pure_noise(101, 75), *sampling, "-quality", 92, *options)
    boxes = [(x, y, x + 1 + (x * 7 + y) % 35, y + 1 + (y * 5 + x) % 19) for x in range(34) for y in range(18)]
    boxes += [(101 - n, 75 - m, 101, 75) for n in range(1, 10) for m in (1, 2, 3, 11, 12)]
    reference = pillow(data)
    # Each crop gets its own source, since crops of a shared one are decoded as one region.
    batch = hr.Batch([bytes(bytearray(data)) for _ in boxes], mode=None).crop(boxes)
    assert_computes_to(batch, [reference.crop(box) for box in boxes], device, boxes)


def test_views_of_one_source(device):
    data = jpeg(200, 150)
    image, reference = hr.open(data), pillow(data)
    boxes = [(0, 0, 9, 9), (190, 140, 200, 150), (50, 3, 120, 99), (0, 0, 200, 150), (300, 300, 310, 310)]
    assert_computes_to([image.crop(box) for box in boxes], [reference.crop(box) for box in boxes], device)


def test_mosaics_of_many_files(device):
    def mosaic(open_file, first):
        sheet = open_file(jpeg(24, 16, first)).copy()
        for n in 1, 2, 3:
            sheet.paste(open_file(jpeg(12, 8, first + n)), (n % 2 * 12, n // 2 * 8))
        return sheet

    firsts = range(0, 440, 4)  # Enough for the first files' scans to be copied while the batch is planned.
    assert_computes_to([mosaic(hr.open, n) for n in firsts], [mosaic(pillow, n) for n in firsts], device)
