"""Every kind of file gives Pillow's pixels, or an error where Pillow gives one."""

import pickle
import shutil
import threading
import zlib

import format_files as files
import headrace as hr
import numpy as np
import PIL.ImageFile
import pytest
from checks import assert_computes_to, assert_same_image, hwc, never_computed, pillow
from headrace import _core
from headrace import transforms as T
from headrace._io import _pillow
from PIL import Image, ImageOps
from support import cjpeg, encode, noise_photo
from versions import since

pytestmark = pytest.mark.filterwarnings("ignore:Palette images with Transparency")


def loaded(data):
    """Pillow's image, or None where it refuses."""
    try:
        image = pillow(data)
        image.load()
    except (OSError, SyntaxError, ValueError):
        return None
    return image


def cut(image):
    width, height = image.size
    return image.crop((width // 4, height // 3, width, height - height // 4)).resize((11, 9))


def assert_like_pillow(named, device):
    """In one mixed batch and alone; whole and cut; in the file's mode and others."""
    every = {name: (data, loaded(data)) for name, data in named.items()}
    for mode in (None, "RGB", "L", "RGBA"):
        pairs = {
            name: pair for name, pair in every.items() if mode or not pair[1] or pair[1].mode in _core.modes
        }
        batch = hr.Batch([data for data, _ in pairs.values()], mode)
        expected = [image and (image.convert(mode) if mode else image) for _, image in pairs.values()]
        for step in (lambda image: image, cut) if mode in (None, "RGB") else (cut,):
            images = [step(image) for image in batch]
            tensors = hr.compute(images, device=device, layout="HWC", on_error="zeros")
            if mode == "RGB":
                tensors += [
                    hr.compute([one], device=device, layout="HWC", on_error="zeros")[0] for one in images
                ]
            wrong = [
                name
                for name, tensor, image in zip([*pairs] * 2, tensors, expected * 2, strict=False)
                if bool(tensor.failures) != (image is None)
                or not (
                    np.array_equal(tensor.numpy(), hwc(step(image))) if image else not tensor.numpy().any()
                )
            ]
            assert not wrong, f"in mode {mode}, {len(wrong)} differ from Pillow: {wrong[:8]}"


@since("pillow", "12.3")
def test_public_test_files(shared_data, device):
    paths = [path for path in sorted((shared_data / "formats").rglob("*.*")) if path.is_file()]
    assert len(paths) > 600
    assert_like_pillow({f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths}, device)


def test_generated_files(device):
    good, bad = files.lazy_files() | files.files_for_pillow(), files.bad_files()
    assert all(map(loaded, good.values()))
    assert not any(map(loaded, bad.values()))
    assert_like_pillow(dict(sorted((good | bad).items())), device)


@pytest.mark.skipif(not shutil.which("cjpeg"), reason="needs cjpeg")
def test_arithmetic_and_multi_scan_files(device, tmp_path):
    (tmp_path / "scans").write_text("0; 1; 2;")
    options = [("-arithmetic",), ("-arithmetic", "-progressive"), ("-scans", str(tmp_path / "scans"))]
    named = {option: cjpeg(noise_photo(*files.SIZE), *option) for option in options}
    assert all(map(loaded, named.values()))
    assert_like_pillow(named, device)


def test_our_decoders_need_no_pillow_and_stay_lazy(device, monkeypatch):
    monkeypatch.setattr(_pillow, "decode", lambda data, name: pytest.fail("Pillow was asked"))
    images, expected, labels = [], [], []
    for name, data in files.lazy_files().items():
        reference = loaded(data)
        for mode in ("L", "LA", "RGB", "RGBA", "CMYK"):
            keyed = reference.mode == "RGB" and "transparency" in reference.info and "A" in mode
            if keyed or (reference.mode == "I;16" and mode not in ("L", "RGB")):
                continue
            with never_computed():
                image = hr.open(data)
                assert (image.format, image.mode) == (reference.format, reference.mode), name
                image = pickle.loads(pickle.dumps(cut(image.convert(mode))))
            assert image._content.encoded() == data
            images.append(image)
            expected.append(cut(loaded(data).convert(mode)))
            labels.append((name, mode))
            assert image.info.get("transparency") == expected[-1].info.get("transparency"), labels[-1]
    assert_computes_to(images, expected, device, labels)


def test_loading_gives_pillows_image():
    for data in (files.lazy_files() | files.files_for_pillow()).values():
        assert_same_image(hr.open(data), loaded(data))
        assert_same_image(pickle.loads(pickle.dumps(hr.open(data))), loaded(data))
        assert_same_image(hr.open(data).convert("RGBA"), loaded(data).convert("RGBA"))
        assert_same_image(hr.open_rgb(data), loaded(data).convert("RGB"))


def test_a_batch_keeps_palettes_and_transparent_colours(device):
    datas = [files.png(3, 4, transparent=True), files.files_for_pillow()["transparent gif"]]
    datas += [files.png(2, transparent=True), files.png(0, transparent=True)]
    batch = pickle.loads(pickle.dumps(hr.Batch(datas, None).crop((0, 0, 20, 20))))
    for mode in ("RGB", "RGBA", "L"):
        expected = [loaded(data).crop((0, 0, 20, 20)).convert(mode) for data in datas]
        assert_computes_to(batch.convert(mode), expected, device)


def test_transforms_look_the_palette_up(device):
    data = files.png(3, 4)
    with never_computed():
        images = [transform(hr.open(data)) for transform in (T.RGB(), T.Grayscale())]
    assert_computes_to(images, [loaded(data).convert(mode) for mode in ("RGB", "L")], device)


def test_masks_stay_lazy_and_keep_their_indices(device):
    datas = [files.png(3, 4), files.png(0, 1)]
    with never_computed():
        masks = [hr.Mask(hr.open(data)) for data in datas]
    expected = [np.asarray(loaded(data)).astype(bool if data is datas[1] else int) for data in datas]
    assert np.array_equal(hr.stack(masks, device=device).numpy(), expected)


@pytest.mark.parametrize("tag", range(1, 9))
@since("pillow", "11.2")
def test_orientation(tag, device):
    exif = Image.Exif()
    exif[0x0112] = tag
    tiff, xmp = exif.tobytes()[6:], f'<x tiff:Orientation="{tag}"/>'.encode()
    profile = f"\nexif\n{len(tiff) + 6}\n{exif.tobytes().hex()}\n".encode()
    datas = [
        files.png(before=files.chunk(b"eXIf", tiff)),
        files.png(3, after=files.chunk(b"eXIf", tiff)),
        files.png(after=files.chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile))),
        files.png(before=files.chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp)),
        encode(noise_photo(20, 10), "WEBP", exif=exif),
        encode(noise_photo(20, 10), "WEBP", xmp=xmp),
    ]
    expected = [ImageOps.exif_transpose(pillow(data)) for data in datas]
    assert all((image.width < image.height) == (tag > 4) for image in expected)
    assert_computes_to(hr.Batch(datas, None).exif_transpose(), expected, device)
    images = [hr.open(data) for data in datas]
    assert [image.getexif()[0x0112] for image in images] == [tag] * len(datas)
    assert_computes_to([image.exif_transpose() for image in images], expected, device)


def test_truncated_files_fail_above_the_cut_unless_allowed(device, monkeypatch):
    named = files.truncated_files()
    tops = hr.Batch(named.values()).crop((0, 0, 8, 8))
    assert len(hr.stack(tops, device=device, on_error="zeros").failures) == len(named)
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert sum(loaded(data) is not None for data in named.values()) >= len(named) - 1  # not WebP
    assert_like_pillow(named, device)


def test_pillow_decodes_each_refused_source_once_and_no_other(device, monkeypatch):
    datas = [files.flipped(files.png(), -13), files.flipped(files.png(2, 16), -13), files.png()]
    datas.append(files.flipped(files.png(), 41))
    asked, decode = [], _pillow.decode
    monkeypatch.setattr(_pillow, "decode", lambda data, name: asked.append(data) or decode(data, name))

    def recipe(first, second, good):
        mixed = first.copy()
        mixed.paste(second.crop((0, 0, 9, 9)), (3, 3))
        return [mixed, good, first.rotate(10)]

    images = [hr.open(data) for data in datas]
    result = hr.stack([images[3], *recipe(*images[:3])], device=device, on_error="zeros")
    assert sorted(asked) == sorted([*datas[:2], datas[3]])
    assert [failure.index for failure in result.failures] == [0]
    expected = [hwc(image).transpose(2, 0, 1) for image in recipe(*map(loaded, datas[:3]))]
    assert np.array_equal(result.numpy(), [0 * expected[0], *expected])


def test_a_batch_asks_pillow_in_parallel(monkeypatch):
    both, decode = threading.Barrier(2, timeout=30), _pillow.decode
    monkeypatch.setattr(hr.settings, "threads", 2)
    monkeypatch.setattr(_pillow, "decode", lambda data, name: (both.wait(), decode(data, name))[1])
    assert hr.Batch([encode(noise_photo(8, 6), "BMP")] * 2).sizes.tolist() == [[8, 6]] * 2


def test_the_limit_on_pixels_holds_for_every_format(monkeypatch):
    datas = [*files.files_for_pillow().values(), *files.lazy_files().values()]
    monkeypatch.setattr(hr.settings, "max_pixels", 37 * 29 - 1)
    monkeypatch.setattr(PIL.ImageFile.ImageFile, "load", lambda self: pytest.fail("Pillow decoded"))
    for data in datas:
        with pytest.raises(
            hr.DecodeError, match=r"37x29 is more than 1072 pixels; raise settings\.max_pixels"
        ):
            hr.open(data)


def test_the_limit_on_scans_holds_for_pillow_too(device, monkeypatch):
    data = encode(noise_photo(40, 30), progressive=True)
    for_pillow = data.replace(b"\xff\xdb", b"junk\xff\xdb", 1)
    batch = [data, for_pillow, data[:-9]]
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    monkeypatch.setattr(hr.settings, "max_scans", data.count(b"\xff\xda"))
    assert_computes_to(hr.Batch(batch), [loaded(one) for one in batch], device)
    monkeypatch.setattr(hr.settings, "max_scans", 9)
    failures = hr.stack(hr.Batch(batch), device=device, on_error="zeros").failures
    assert [failure.reason for failure in failures] == [
        "it has more than 9 scans; raise settings.max_scans to allow it"
    ] * 3


def test_a_file_past_the_scratch_limit_skips_the_fallback_decoder(device, monkeypatch):
    batch = hr.Batch([encode(Image.new("RGB", (4000, 4000)), "PNG", compress_level=1), files.png()])
    monkeypatch.setattr(_pillow, "decode", lambda data, name: pytest.fail("Pillow was asked"))
    monkeypatch.setattr(hr.settings, "scratch_bytes", 32 << 20)
    result = hr.stack(batch.resize((8, 8)), device=device, on_error="zeros")
    assert [failure.index for failure in result.failures] == ([] if str(device) == "cpu" else [0])
    assert np.array_equal(result.numpy()[1], hwc(loaded(files.png()).resize((8, 8))).transpose(2, 0, 1))


def test_a_source_names_its_decoder():
    named = files.lazy_files() | files.files_for_pillow() | files.truncated_files()
    named["restarts"] = encode(noise_photo(70, 50), restart_marker_blocks=3)
    expected = {
        "mpo": ("gpu", ""),
        "restarts": ("gpu", ""),
        "progressive": ("gpu", ""),
        "missing scans": ("libjpeg", "missing or irregular progressive scans"),
        "ycck": ("libjpeg", "CMYK"),
        "truncated JPEG": ("libjpeg", "irregular markers"),
        "filtered png RGB": ("gpu", ""),
        "png 2 8 True False": ("host", "it is interlaced"),
        "lossy webp RGB": ("libwebp", ""),
        "BMP": ("pixels", ""),
    }
    nodes = hr.Batch([named[name] for name in expected])._batch.nodes()
    assert [(node.decoder, node.decoder_reason) for node in nodes] == list(expected.values())
