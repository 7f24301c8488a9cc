"""`cv2.imread` and `cv2.imdecode` in a fetch, against OpenCV itself."""

import itertools

import numpy as np
import pytest
from headrace import _core
from headrace._lazy._arrays import image_node, is_lazy
from headrace._tracing import tracing
from PIL import Image, PngImagePlugin
from support import encode, failing_late, noise_photo

cv2 = pytest.importorskip("cv2")

PHOTO = noise_photo(45, 31)
FLAGS = -1, 0, 1, 2, 3, 4, 6, 17, 128, 129, 256


def turned(tag, format="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = tag
    return encode(PHOTO, format, exif=exif)


def with_gamma():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (45455).to_bytes(4, "big"))
    return encode(PHOTO, "PNG", pnginfo=chunks)


def deep(channels):
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 11, channels), np.uint16)
    return cv2.imencode(".png", pixels)[1].tobytes()


LAZY_IN_COLOUR = {
    "jpeg": encode(PHOTO),
    "progressive": encode(PHOTO, progressive=True, subsampling=0),
    "cmyk": encode(noise_photo(45, 31, mode="CMYK")),
    "grey jpeg": encode(PHOTO.convert("L")),
    **{f"orientation {tag}": turned(tag) for tag in range(10)},
    "xmp orientation": encode(PHOTO, xmp=b'<x tiff:Orientation="6"/>'),
    **{f"png {mode}": encode(PHOTO.convert(mode), "PNG") for mode in ("1", "L", "P", "RGB")},
    **{f"png {mode}": encode(noise_photo(45, 31, mode=mode), "PNG") for mode in ("LA", "RGBA")},
    "4-bit palette": encode(PHOTO.quantize(9), "PNG", bits=4),
    "transparent palette": encode(PHOTO.quantize(9), "PNG", transparency=2),
    "transparent colour": encode(PHOTO, "PNG", transparency=PHOTO.getpixel((0, 0))),
    "gamma": with_gamma(),
    "deep colour": deep(3),
    "webp": encode(PHOTO, "WEBP"),
    "lossless webp": encode(noise_photo(45, 31, mode="RGBA"), "WEBP", lossless=True),
}
OTHERS = {
    "deep grey": deep(1),
    "turned png": turned(6, "PNG"),
    "turned webp": turned(6, "WEBP"),
    "animated": encode(PHOTO, "PNG", save_all=True, append_images=[PHOTO.rotate(9)], default_image=True),
    "bmp": encode(PHOTO, "BMP"),
    "truncated jpeg": encode(PHOTO)[:-200],
    "truncated png": encode(PHOTO, "PNG")[:-200],
    "bad table": failing_late(encode(PHOTO)),
    "text": b"no image",
}


def assert_reads_alike(read, device, label):
    """Returns whether the result was lazy."""
    theirs = read()
    with tracing():
        ours = read()
    if not (lazy := is_lazy(ours)):
        np.testing.assert_array_equal(ours, theirs, label, strict=True)
        return lazy
    assert (ours.shape, ours.strides) == (theirs.shape, theirs.strides), label
    [pixels] = _core.compute(_core.Batch([image_node(ours)]), device, None, None, "HWC", "raise")
    np.testing.assert_array_equal(pixels.numpy(), np.atleast_3d(theirs), label, strict=True)
    return lazy


def test_every_flag_gives_opencvs_pixels(tmp_path, device):
    path, stayed = tmp_path / "file", set()
    for (name, data), flags in itertools.product((LAZY_IN_COLOUR | OTHERS).items(), FLAGS):
        path.write_bytes(data)
        for read in (
            lambda f=flags: cv2.imread(str(path), f),
            lambda f=flags: cv2.imdecode(np.fromfile(path, np.uint8), f),
        ):
            if assert_reads_alike(read, device, f"{name} with {flags}"):
                stayed.add((name, flags))
    assert stayed >= set(itertools.product(LAZY_IN_COLOUR, [cv2.IMREAD_COLOR]))
    assert stayed >= set(itertools.product(["grey jpeg", "png L", "png P", "png RGB"], [-1, 0]))
    assert ("deep grey", cv2.IMREAD_UNCHANGED) in stayed


def test_what_is_no_file_gives_what_opencv_gives(tmp_path):
    with tracing():
        assert cv2.imread(str(tmp_path / "missing.jpg")) is None
        assert cv2.imread(str(tmp_path)) is None
        with pytest.raises(cv2.error):
            cv2.imdecode(encode(PHOTO), 1)
        with pytest.raises(cv2.error):
            cv2.imdecode(np.zeros(0, np.uint8), 1)


def test_a_buffer_may_change_after_it_is_decoded():
    buffer = bytearray(encode(PHOTO))
    expected = cv2.imdecode(np.frombuffer(buffer, np.uint8), 1)
    with tracing():
        image = cv2.imdecode(np.frombuffer(buffer, np.uint8), 1)
    buffer[:] = bytes(len(buffer))
    np.testing.assert_array_equal(image, expected)


def test_public_test_files(shared_data, device):
    paths = [
        path
        for path in sorted((shared_data / "formats").rglob("*"))
        if path.suffix in (".jpg", ".png", ".webp")
    ]
    for path, flags in itertools.product(paths, (-1, 0, 1)):
        if path.stat().st_size < 50_000:
            assert_reads_alike(
                lambda p=path, f=flags: cv2.imread(str(p), f), device, f"{path.name} with {flags}"
            )
