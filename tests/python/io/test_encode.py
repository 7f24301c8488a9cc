"""`hr.encode` against Pillow's `save`, byte for byte."""

import contextlib
import io
import itertools
import threading

import headrace as hr
import numpy as np
import pytest
from encode_support import SAMPLINGS, edge_images, hard_images, launches
from headrace._io import _pillow
from PIL import Image, PngImagePlugin
from support import encode, failing_late, noise_photo

PHOTO = noise_photo(45, 37)


@pytest.fixture
def ours(device, monkeypatch):
    """`hr.encode`, for files that must not come from Pillow, and on a GPU must come from its kernels."""
    calls = []

    def call(images, **options):
        calls.append(options)
        return hr.encode(images, device=device, **options)

    monkeypatch.setattr(_pillow, "in_parallel", lambda *_: pytest.fail("it went to Pillow"))
    with contextlib.nullcontext() if device == "cpu" else launches() as names:
        yield call
    assert device == "cpu" or names.count("hr_join_tiles") >= len(calls)


def check(ours, images, **options):
    files = ours([np.asarray(image) for image in images], layout="HWC", **options)
    wrong = [
        image.size for image, file in zip(images, files, strict=True) if file != encode(image, **options)
    ]
    assert not wrong, options


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(("mode", "subsampling"), SAMPLINGS)
def test_every_small_size(ours, mode, subsampling, optimize):
    check(ours, edge_images(mode, range(1, 35)), subsampling=subsampling, optimize=optimize, quality=88)


def test_every_quality(ours):
    for quality in range(-1, 101):
        check(ours, [PHOTO, PHOTO.convert("L")], quality=quality, optimize=quality % 2)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("quality", [1, 50, 100])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_hard_pixels(ours, monkeypatch, subsampling, quality, optimize):
    monkeypatch.setattr("PIL.ImageFile.MAXBLOCK", 1 << 22)  # Pillow cannot optimise noise in less.
    check(ours, hard_images(), quality=quality, subsampling=subsampling, optimize=optimize)


def test_the_longest_sides(ours):
    check(ours, [noise_photo(500, 3).resize((65500, 3)), noise_photo(3, 500).resize((2, 65500))])


@pytest.mark.parametrize(("mode", "subsampling"), SAMPLINGS[:4])
def test_photos(ours, device, photos, mode, subsampling):
    images = [Image.open(path).convert(mode) for path in photos]
    pixels = hr.compute(hr.Batch(photos, mode), device=device)
    for quality, optimize in (10, False), (50, True), (75, False), (95, False), (100, False):
        options = {"quality": quality, "subsampling": subsampling, "optimize": optimize}
        assert ours(pixels, **options) == [
            encode(image, comment=None, xmp=None, **options) for image in images
        ]


def test_launches_do_not_grow_with_the_batch(device):
    if device == "cpu":
        pytest.skip("test_simulated_encoder.py counts the launches without a GPU")
    with launches() as names:
        hr.encode([PHOTO] * 50, device=device, optimize=True)
    assert [names.count(name) for name in ("hr_forward_blocks", "hr_optimise_codes", "hr_join_tiles")] == [
        1
    ] * 3


def test_recorded_images_keep_their_files_comment(ours):
    info = PngImagePlugin.PngInfo()
    info.add_text("comment", "née")
    files = [encode(PHOTO, comment=b"one"), encode(PHOTO), encode(PHOTO, "PNG"), encode(PHOTO, "WEBP")]
    for file in [*files, encode(PHOTO, "PNG", pnginfo=info)]:
        with Image.open(io.BytesIO(file)) as image:
            wanted = [encode(image.resize((20, 30)))]
        assert ours([hr.open(file).resize((20, 30))]) == wanted
    assert ours(hr.Batch(files)) == [encode(image) for image in hr.Batch(files)]
    edited = hr.open(files[0])
    edited.info["comment"] = "other"
    assert ours([edited]) == [encode(edited)]


@pytest.mark.parametrize(
    "options",
    [
        {"dpi": (300, 72)},
        {"comment": b"text", "xmp": b"<x/>", "exif": b"Exif\0\0II*\0\x08\0\0\0\0\0"},
        {"icc_profile": bytes(70000), "comment": "é", "progressive": False},
        {"comment": None},
    ],
)
def test_metadata(ours, options):
    check(ours, [PHOTO, PHOTO.convert("L")], **options)


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("jpeg", {"progressive": True}),
        ("JPEG", {"quality": "web_low"}),
        ("jpeg", {"qtables": [[3] * 64], "restart_marker_rows": 1}),
        ("jpeg", {"keep_rgb": True}),
        ("png", {"compress_level": 1}),
        ("webp", {"quality": 60}),
    ],
)
def test_other_formats_and_options_go_to_pillow(device, format, options):
    lazy = hr.open(encode(PHOTO, "PNG"))
    on_device = hr.stack([lazy], device=device)
    assert (
        hr.encode([lazy, PHOTO, on_device, lazy], format, **options) == [encode(PHOTO, format, **options)] * 4
    )


def test_other_modes_keep_their_places(device):
    images = [PHOTO.convert(mode) for mode in ("CMYK", "RGB", "1", "YCbCr", "L")]
    assert hr.encode(images, device=device) == [encode(image) for image in images]
    palette = encode(PHOTO.quantize(7), "PNG", transparency=2)
    assert hr.encode(hr.Batch([palette], None), "png") == [palette]
    source = hr.open(encode(PHOTO, quality=33))
    assert hr.encode([source], quality="keep") == [encode(source, quality="keep")]
    assert hr.encode([]) == []


def test_arrays_of_any_layout(ours, device):
    import torch

    frames = [noise_photo(21, 18, seed) for seed in range(6)]
    wanted = [encode(frame) for frame in frames]
    hwc = np.stack(frames)
    chw = torch.from_numpy(hwc).to(device).permute(0, 3, 1, 2)
    for images in (
        hwc,
        list(hwc),
        chw,
        chw.contiguous(),
        list(chw),
        chw.unflatten(0, (2, 3)),
        [chw[:2], [hwc[2:]]],
    ):
        assert ours(images) == wanted
    assert ours(hr.stack(frames, device=device, layout="NHWC")) == wanted
    assert ours(chw[0]) == wanted[:1]
    assert ours(hwc[::-2, ::-1, 3:, ::-1]) == [
        encode(Image.fromarray(one[::-1, 3:, ::-1])) for one in hwc[::-2]
    ]
    assert ours(chw[:, 1:2]) == ours(list(hwc[..., 1])) == [encode(frame.getchannel(1)) for frame in frames]
    square = hwc[:1, :3, :3]
    assert (
        ours(square)
        == ours(square.transpose(0, 3, 1, 2), layout="CHW")
        == [encode(Image.fromarray(square[0]))]
    )


def test_small_limits_change_no_byte(ours, monkeypatch):
    images = [noise_photo(width, 130, width) for width in (100, 900, 120, 130, 90, 3)]
    monkeypatch.setattr(hr.settings, "max_output_bytes", 360_000)
    check(ours, images)
    monkeypatch.setattr(hr.settings, "max_output_bytes", 1 << 30)
    monkeypatch.setattr(hr.settings, "scratch_bytes", 16 << 20)
    check(ours, [*images, noise_photo(200, 200).resize((1500, 1300)), *images], subsampling=0)


def test_threads_and_streams(device):
    files = {}

    def work(quality):
        stream = hr.Stream(device)
        files[quality] = [hr.encode([PHOTO] * 3, stream=stream, quality=quality) for _ in range(5)]

    threads = [threading.Thread(target=work, args=(quality,)) for quality in range(60, 66)]
    for action, thread in itertools.product([threading.Thread.start, threading.Thread.join], threads):
        action(thread)
    assert files == {quality: [[encode(PHOTO, quality=quality)] * 3] * 5 for quality in range(60, 66)}


def test_bad_files_raise_with_their_index(device):
    good = encode(PHOTO)
    for bad in b"text", failing_late(good):
        with pytest.raises(hr.DecodeError) as caught:
            hr.encode([np.asarray(PHOTO), hr.Batch([good, bad])], device=device)
        assert caught.value.index == 2


@pytest.mark.parametrize(
    ("images", "options", "error", "message"),
    [
        ([PHOTO], {"format": "jpeg3"}, ValueError, "format is 'jpeg3'"),
        ([PHOTO], {"layout": "WHC"}, ValueError, "layout is 'WHC'"),
        ([PHOTO], {"quality": 7.5}, ValueError, "Invalid quality"),
        ([PHOTO.convert("RGBA")], {}, OSError, "cannot write mode RGBA"),
        (np.zeros((2, 8, 8, 3), np.float32), {}, ValueError, "takes images of uint8"),
        (np.zeros((5, 8, 8), np.uint8), {}, ValueError, "1 to 4 channels"),
        (np.zeros((8, 8, 3), np.uint8), {"layout": "CHW"}, ValueError, "1 to 4 channels"),
        (PHOTO, {}, TypeError, "takes a list"),
        (["photo.jpg"], {}, TypeError, "where an image belongs"),
    ],
)
def test_mistakes(device, images, options, error, message):
    with pytest.raises(error, match=message):
        hr.encode(images, device=device, **options)
