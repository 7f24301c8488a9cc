"""An opened image has what Pillow's plugin gives: attributes, checks, frames, drafts and pickles."""

import base64
import copy
import io
import itertools
import pickle
import zlib

import headrace as hr
import PIL.Image
import pytest
from checks import assert_same_image, jpeg, never_computed, pillow
from headrace._runtime import _forcing
from headrace.compat import pil
from PIL import ImageFile, ImageSequence, IptcImagePlugin, TiffImagePlugin
from pillow_files import FILES
from support import encode, noise_photo

PLAIN = (int, float, str, bytes, tuple, list, dict, type(None), TiffImagePlugin.ImageFileDirectory_v2)


def attributes(image, names):
    values = {name: getattr(image, name) for name in names}
    return {name: dict(value) if isinstance(value, PLAIN[-1]) else value for name, value in values.items()}


@pytest.mark.parametrize("name", FILES)
def test_every_attribute_of_the_plugin(name):
    # These say how far Pillow has got with reading.
    public = [each for each in dir(pillow(FILES[name])) if each[0] != "_" and each not in ("im", "readonly")]
    for each in public:
        image, expected = hr.open(FILES[name]), pillow(FILES[name])
        if each != "info" and isinstance(getattr(expected, each), PLAIN):
            with never_computed():
                assert attributes(image, [each]) == attributes(expected, [each])
        assert hasattr(image, each)
    assert set(public) <= set(dir(image))
    assert isinstance(image, type(expected))
    assert isinstance(hr.open(FILES[name]), ImageFile.ImageFile)
    assert not isinstance(image.copy(), ImageFile.ImageFile)
    assert not hasattr(image, "no_such_attribute")


def test_tiff_tags_follow_loading_and_frames_and_are_saved():
    def tags(image):
        seen = [dict(image.tag_v2), dict(image.getexif())]
        image.tag_v2[305] = "a scanner"
        seen += [encode(image, "TIFF"), dict(image.tag_v2), dict(image.getexif())]
        return seen + [(dict(frame.tag_v2), frame.mode) for frame in ImageSequence.Iterator(image)]

    for name in ("tiff", "turned tiff", "fax"):
        assert tags(hr.open(FILES[name])) == tags(pillow(FILES[name]))


def test_pillows_helpers_that_ask_for_the_class():
    record = b"\x1c\x02\x05\x00\x04name"
    block = b"Photoshop 3.0\0" + b"8BIM\x04\x04\0\0" + len(record).to_bytes(4, "big") + record + b"\0"
    data = jpeg(extra=b"\xff\xed" + (len(block) + 2).to_bytes(2, "big") + block)
    assert IptcImagePlugin.getiptcinfo(hr.open(data)) == IptcImagePlugin.getiptcinfo(pillow(data)) != None  # noqa: E711


def test_an_icon_has_several_sizes():
    data = encode(noise_photo(32, 32), "ICO", sizes=[(16, 16), (32, 32)])
    image, expected = hr.open(data), pillow(data)
    image.size = expected.size = (16, 16)
    assert_same_image(image, expected)
    with pytest.raises(AttributeError):
        hr.open(FILES["jpeg"]).size = (3, 3)


@pytest.mark.parametrize("name", ["png", "deep png", "apng"])
def test_verify(name):
    damaged = bytearray(FILES[name])
    damaged[damaged.rindex(b"IEND") - 5] ^= 1  # a checksum, which loading does not read
    for read in (pillow, hr.open):
        with never_computed():
            read(FILES[name]).verify()
            with pytest.raises(SyntaxError, match="checksum"):
                read(bytes(damaged)).verify()
        image = read(FILES[name])
        image.load()
        with pytest.raises(RuntimeError, match="directly after open"):
            image.verify()


def test_load_finds_damage_outside_a_loader():
    data = bytearray(FILES["png"])
    data[data.index(b"IDAT") + 4] ^= 0xFF
    for library in (PIL, pil):
        with pytest.raises(OSError, match=r"broken|unrecognized"):
            library.Image.open(io.BytesIO(data)).load()


def test_the_exif_that_is_held_follows_the_frame():
    def orientations(image):
        held = image.getexif()
        return [(image.seek(frame), held.get(274), image.getexif().get(274)) for frame in (0, 1, 0)]

    assert orientations(hr.open(FILES["mpo"])) == orientations(pillow(FILES["mpo"]))


@pytest.mark.parametrize(
    "view",
    [lambda image: image.crop((0, 0, 9, 9)), copy.copy, pickle.dumps, lambda image: image.convert("L")],
)
def test_a_view_rules_out_a_draft(view):
    data = jpeg(160, 120)
    image, expected = hr.open(data), pillow(data)
    for each in (image, expected):
        view(each)
        each.thumbnail((20, 20))
    assert_same_image(image, expected)


def test_a_paste_into_a_draft_or_a_later_frame():
    for name, start in ("jpeg", lambda image: image.draft("L", (9, 9))), ("mpo", lambda image: image.seek(1)):
        image, expected = hr.open(FILES[name]), pillow(FILES[name])
        for each in (image, expected):
            start(each)
            each.paste(7, (0, 0, 9, 9))
        assert_same_image(image, expected)


def test_a_failed_seek_keeps_changes():
    for name, side in itertools.product(("deep png", "jpeg", "bmp"), (20, 99)):
        image, expected = hr.open(FILES[name]), pillow(FILES[name])
        for each in (image, expected):
            each.paste(7, (0, 0, 9, 9))
            each.thumbnail((side, side), reducing_gap=None)
            with pytest.raises(EOFError):
                each.seek(1)
        assert_same_image(image, expected)


@pytest.mark.parametrize("name", ["animated gif", "apng", "animated webp", "tiff", "mpo"])
@pytest.mark.parametrize("change", [lambda image: image.putalpha(9), lambda image: image.thumbnail((9, 9))])
def test_the_next_frame_after_a_change_of_size_or_mode(name, change):
    """Pillow itself fails or crashes on some of these, so its untouched image is the reference."""
    image, expected = hr.open(FILES[name]), pillow(FILES[name])
    change(image)
    image.seek(1), expected.seek(1)
    assert (image.size, image.convert("RGB").tobytes()) == (expected.size, expected.convert("RGB").tobytes())


def test_a_computed_image_is_pickled_without_its_file():
    image = hr.open(jpeg(400, 300))
    image.thumbnail((9, 9))
    assert len(pickle.dumps(image)) < 1000


def test_saving_a_gif_leaves_a_grey_image_grey():
    with _forcing.on_forced(lambda file, line: None):
        image = pil.Image.open(io.BytesIO(FILES["grey jpeg"]))
        assert encode(image, "GIF") == encode(pillow(FILES["grey jpeg"]), "GIF")
    assert_same_image(image, pillow(FILES["grey jpeg"]))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_keep_the_file(protocol, tmp_path):
    def round_trip(value):
        return pickle.loads(pickle.dumps(value, protocol))

    for name, frame in [("jpeg", 0), ("deep png", 0), ("animated gif", 2), ("tiff", 2), ("mpo", 1)]:
        (path := tmp_path / name).write_bytes(FILES[name])
        image, expected = hr.open(path), pillow(FILES[name])
        image.seek(frame), expected.seek(frame)
        for restored in (round_trip(image), copy.deepcopy(image), round_trip(round_trip(image))):
            assert (restored.filename, restored.format) == (str(path), expected.format)
            assert_same_image(restored, expected.copy())
    image = hr.open(FILES["jpeg"])
    image.load()
    assert round_trip(image).layer == pillow(FILES["jpeg"]).layer
    assert_same_image(round_trip(hr.Batch([FILES["jpeg"]]))[0], pillow(FILES["jpeg"]))


def test_a_later_frame_that_the_first_release_pickled_opens():
    data, image = pickle.loads(zlib.decompress(base64.b64decode(SECOND_FRAME)))
    expected = pillow(data)
    expected.seek(1)
    assert image.tobytes() == expected.tobytes()


SECOND_FRAME = """
eNplkEFLwzAUx1/X2lWZTjx58OJtgvSq4EGwYCkRkeFVRtZma9mWjpiKF8Fdesptzy/iJ/PqSZMWO8vCIwnv/3vv/ZN35+PTgmoFj2F0e3lBbe
jACuAHNuvcbCYPnguWd3J8CKffjq6zNlKrpMGuUPVTRhNBY+aPsgWdMlS7o4Ivs3g2Z7hGYr3hQHXjnEvGpRYfojs/qsGd+lzj2QqfcFCBL0w8
ZznHwK3totob03g2FXnBEySgvKQQVBqEQKHsYXiDxCadEu+Do8pjK5CNlZPxSY66e9pL99MDAmnflHaXdM6k1D6qJkHv/5dgicpdUCmyV2NNR3
j9VUvhH9NcmJGb7BbXlrc4xpQ7yYUepp3oR2NR4lDP938Bl0du7Q==
"""
