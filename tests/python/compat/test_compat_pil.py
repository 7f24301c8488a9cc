"""Code written for Pillow gives Pillow's images and stays lazy, by its import or inside `tracing`."""

import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import headrace as hr
import numpy as np
import PIL.ImageDraw
import PIL.ImageEnhance
import PIL.ImageFilter
import PIL.ImageOps
import pytest
from checks import assert_computes_to, assert_same_image, jpeg, never_computed, pillow
from headrace._tracing import tracing
from headrace.compat import pil
from support import encode, noise_photo

TURNED = PIL.Image.Exif()
TURNED[0x0112] = 6
DATA = jpeg(45, 32, exif=TURNED, comment="hello")


def in_place(change):
    def step(library, image):
        change(library, image)
        return image

    return step


RECORDED = [
    *(
        lambda m, image, name=name: getattr(m.ImageEnhance, name)(image).enhance(1.4)
        for name in ("Brightness", "Color", "Contrast", "Sharpness")
    ),
    *(
        lambda m, image, name=name: getattr(m.ImageOps, name)(image)
        for name in (
            "invert",
            "solarize",
            "autocontrast",
            "equalize",
            "mirror",
            "flip",
            "grayscale",
            "exif_transpose",
        )
    ),
    *(
        lambda m, image, name=name, size=size: getattr(m.ImageOps, name)(image, size)
        for name in ("pad", "fit", "contain", "cover")
        for size in ((20, 31), (61, 20), (45, 32))
    ),
    lambda m, image: m.ImageEnhance.Contrast(image).degenerate,
    lambda m, image: m.ImageOps.posterize(image, bits=3),
    lambda m, image: m.ImageOps.expand(image, 3),
    lambda m, image: m.ImageOps.expand(image, (1, 2), 200),
    lambda m, image: m.ImageOps.expand(image, border=(1, 0, 3, 4), fill="teal"),
    lambda m, image: m.ImageOps.pad(image, (30, 60), m.Image.BILINEAR, "red", (2, 0.3)),
    lambda m, image: image.point(bytes(range(255, -1, -1)) * len(image.mode)),
    lambda m, image: m.ImageOps.crop(image, 4),
    lambda m, image: m.ImageOps.scale(image, 0.7),
    lambda m, image: m.ImageOps.colorize(image.convert("L"), "navy", "gold"),
    lambda m, image: image.filter(m.ImageFilter.GaussianBlur(1.3)),
    lambda m, image: m.Image.blend(image, m.ImageOps.flip(image), 0.3),
    lambda m, image: m.Image.blend(noise_photo(*image.size, 1, image.mode), image, 1.3),
    in_place(lambda m, image: m.ImageOps.exif_transpose(image, in_place=True)),
    in_place(lambda m, image: image.paste("red", (-3, 4, 20, 99))),
    in_place(lambda m, image: image.paste(image.resize((20, 20)), (30, -4))),
]
COMPUTED = [
    lambda m, image: m.ImageOps.autocontrast(image, cutoff=5),
    lambda m, image: m.ImageOps.equalize(image, image.convert("1")),
    lambda m, image: m.ImageOps.expand(image, (-2, 3)),
    lambda m, image: m.ImageOps.expand(image.convert("P"), 2, 7),
    lambda m, image: m.ImageOps.invert(m.ImageOps.expand(image.convert("1"), 2, "white")),
    lambda m, image: m.ImageOps.expand(m.ImageOps.expand(image.convert("1"), 1, 1), 1, (0,)).convert("L"),
    lambda m, image: m.ImageEnhance.Color(image.convert("CMYK")).enhance(0.5),
    lambda m, image: image.filter(m.ImageFilter.UnsharpMask()),
    lambda m, image: m.Image.merge(image.mode, image.split()[::-1]),
    lambda m, image: m.Image.fromarray(np.asarray(image)[::2]).rotate(9),
    in_place(lambda m, image: image.paste(image.rotate(9), (2, 2), image.convert("L"))),
    in_place(lambda m, image: PIL.ImageDraw.Draw(image).line((0, 0, 30, 20))),
    in_place(lambda m, image: image.load().__setitem__((1, 1), image.load()[8, 20])),
    in_place(lambda m, image: (image.load(), image.thumbnail((5, 5)))),
    in_place(lambda m, image: (m.ImageOps.exif_transpose(image, in_place=True), image.thumbnail((5, 5)))),
]


@pytest.fixture(params=["import", "redirect"])
def route(request):
    return (pil, nullcontext) if request.param == "import" else (PIL, tracing)


def run(steps, library, data):
    return [step(library, library.Image.open(io.BytesIO(data))) for step in steps]


@pytest.mark.parametrize("data", [DATA, jpeg(9, 30, mode="L")], ids=["RGB", "L"])
def test_same_images(device, route, data):
    library, context = route
    with context():
        with never_computed():
            images = run(RECORDED, library, data)
        images += run(COMPUTED, library, data)
    expected = run(RECORDED + COMPUTED, PIL, data)
    assert_computes_to(images, expected, device)
    for image, picture in zip(images, expected, strict=True):
        assert_same_image(image, picture)


def test_pillows_own_images_are_left_to_pillow(route):
    library, context = route
    with context():
        images = [step(library, pillow_image) for step in RECORDED for pillow_image in [noise_photo(45, 32)]]
    for image, step in zip(images, RECORDED, strict=True):
        assert not isinstance(image, hr.Image)
        assert_same_image(image, step(PIL, noise_photo(45, 32)))


def test_a_letterbox_stays_lazy_and_drawing_on_a_new_image_decodes_nothing(device):
    def letterbox(m):
        with m.Image.open(io.BytesIO(DATA)) as image:
            image.load()
        canvas = m.Image.new("RGB", (50, 50), (114, 114, 114))
        canvas.paste(image, (2, 9))
        mask = m.Image.new("L", (50, 50))
        PIL.ImageDraw.Draw(mask).polygon([(0, 0), (40, 9), (9, 40)], 1)
        return [canvas, mask]

    with never_computed():
        assert_computes_to(letterbox(pil), letterbox(PIL), device)


def test_opening(route, tmp_path):
    library, context = route
    path, png = tmp_path / "a.jpg", encode(noise_photo(9, 9), "PNG")
    path.write_bytes(DATA)
    expected = pillow(DATA), pillow(png)
    with context():
        for source in (path, str(path), bytes(path)):
            assert_same_image(library.Image.open(source), expected[0])
        assert_same_image(library.Image.open(io.BytesIO(png)), expected[1])
        with pytest.raises(FileNotFoundError):
            library.Image.open(tmp_path / "missing.jpg")
        with pytest.raises(PIL.UnidentifiedImageError):
            library.Image.open(path, formats=["PNG"])
        with pytest.raises(PIL.UnidentifiedImageError) as caught:
            library.Image.open(io.BytesIO(b"no image"))
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), hr.DecodeError)


def test_the_modules_share_pillows_names_and_settings(monkeypatch):
    assert pil.Image.Image is PIL.Image.Image
    assert pil.ImageFilter.GaussianBlur is PIL.ImageFilter.GaussianBlur
    monkeypatch.setattr(pil.Image, "MAX_IMAGE_PIXELS", 5)
    assert PIL.Image.MAX_IMAGE_PIXELS == 5
    with tracing():
        for function in (pil.Image.open, pil.ImageOps.invert, pil.ImageEnhance.Color, PIL.Image.open):
            assert pickle.loads(pickle.dumps(function)) is function


def test_only_this_thread_is_redirected_and_only_inside():
    with tracing(), ThreadPoolExecutor(1) as pool:
        with tracing():
            pass
        assert isinstance(pillow(DATA), hr.Image)
        assert not isinstance(pool.submit(pillow, DATA).result(), hr.Image)
    with pytest.raises(KeyError), tracing():
        raise KeyError
    assert not isinstance(pillow(DATA), hr.Image)


def test_timms_own_policies_stay_lazy(device):
    auto_augment = pytest.importorskip("timm.data.auto_augment")
    settings = {"img_mean": (124, 116, 104), "translate_const": 9}
    policies = [auto_augment.rand_augment_transform("rand-m9-mstd0.5-inc1", settings)] * 60
    policies += [auto_augment.auto_augment_transform(name, settings) for name in ("v0", "3a")] * 15

    def augmented():
        random.seed(0)
        np.random.seed(0)
        return [policy(pillow(DATA)) for policy in policies]

    with tracing(), never_computed():
        images = augmented()
    assert_computes_to(images, augmented(), device)


def test_hugging_faces_decoding_stays_lazy(device):
    feature = pytest.importorskip("datasets").Image(mode="L")
    with tracing(), never_computed():
        image = feature.decode_example({"bytes": DATA, "path": None})
    assert isinstance(image, hr.Image)
    assert_computes_to([image], [feature.decode_example({"bytes": DATA, "path": None})], device)
