"""Each operation on colours, each blur and each mix, against Pillow or torchvision."""

import itertools

import headrace as hr
import numpy as np
import pytest
import torch
from checks import assert_computes_to, assert_same_image, jpeg, never_computed, pillow
from headrace import _core
from headrace._lazy import _values
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from support import noise_photo
from torchvision.transforms.v2 import functional as F

SIZES = ((1, 1), (2, 3), (1, 37), (41, 1), (3, 3), (45, 32))
FACTORS = (0, 0.37, 1, 1.9, -0.4)


def pictures(modes=("L", "LA", "RGB", "RGBA")):
    dull = noise_photo(50, 40).point(lambda level: 60 + level // 3)
    return [
        picture
        for mode in modes
        for picture in (
            *(noise_photo(*size, mode=mode) for size in SIZES),
            dull.convert(mode),
            Image.new(mode, (30, 20), 9),
        )
    ]


def node_of(picture):
    return hr.from_array(picture)._content


def check(device, ours, theirs, values, inputs):
    cases = list(itertools.product(inputs, values))
    results = [_values.wrap(ours(node_of(picture), value)) for picture, value in cases]
    assert_computes_to(results, [theirs(picture, value) for picture, value in cases], device, cases)


def array(node, device):
    return hr.stack([_values.wrap(node)], device=device).numpy()[0]


@pytest.mark.parametrize(
    ("name", "enhancer"),
    [
        ("brightness", "Brightness"),
        ("contrast", "Contrast"),
        ("saturation", "Color"),
        ("sharpness", "Sharpness"),
    ],
)
def test_enhancers(device, name, enhancer):
    def enhance(picture, factor):
        return getattr(ImageEnhance, enhancer)(picture).enhance(factor)

    def record(node, factor):
        return node.contrast(factor) if name == "contrast" else node.record(name, factor=factor)

    check(device, record, enhance, FACTORS, pictures())


def test_hue(device):
    colours = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=np.uint8))
    inputs = [*pictures(["L", "RGB"]), colours, colours.point(lambda level: level % 7 * 42)]
    check(
        device,
        lambda node, turn: node.record("hue", shift=int(turn * 255)),
        F.adjust_hue,
        (0, 0.1, -0.3, 0.5),
        inputs,
    )


def test_tones_and_levels(device):
    inputs = pictures(["L", "RGB"])
    check(device, _core.Node.posterize, ImageOps.posterize, range(1, 9), inputs)
    check(device, _core.Node.solarize, ImageOps.solarize, (-1, 0, 77.5, 128, 255, 256), inputs)
    check(
        device,
        lambda node, add: node.record("tone", threshold=128, inverts=False, add=add),
        lambda picture, add: picture.point(lambda level: level + add * (level < 128)),
        (0, 40, 200, -30),
        inputs,
    )
    check(
        device,
        lambda node, name: getattr(node, name)(),
        lambda picture, name: getattr(ImageOps, name)(picture),
        ("invert", "autocontrast", "equalize"),
        inputs,
    )


def test_methods_of_images_and_batches(device):
    rng = np.random.default_rng(1)
    blurs = [
        kind(radius)
        for kind in (ImageFilter.GaussianBlur, ImageFilter.BoxBlur)
        for radius in (0, 0.1, 1, 2.3, (0, 1.7), (9, 0.5), 60, *rng.uniform(0.1, 2, 3).tolist())
    ]
    for mode in ("L", "LA", "RGB", "RGBA", "CMYK"):
        table = rng.uniform(-20, 280, 256 * Image.getmodebands(mode)).round(1).tolist()
        calls = [
            ("point", table),
            ("point", lambda level: level * 1.5 - 3),
            ("getchannel", 0),
            ("getchannel", mode[-1]),
        ]
        calls += [("filter", blur) for blur in blurs]
        inputs = pictures([mode])[:6]
        expected = [getattr(picture, name)(argument) for name, argument in calls for picture in inputs]
        with never_computed():
            images = [
                getattr(hr.from_array(picture), name)(argument)
                for name, argument in calls
                for picture in inputs
            ]
            batched = [
                image for name, argument in calls for image in getattr(hr.Batch(inputs, None), name)(argument)
            ]
            bands = hr.from_array(inputs[-1]).split()
        assert [image._content.mode for image in batched] == [picture.mode for picture in expected]
        assert_computes_to(
            [*images, *batched[:48], *bands], [*expected, *expected[:48], *inputs[-1].split()], device
        )
    batch = hr.Batch([jpeg()] * len(blurs)).filter(blurs)
    assert_computes_to(batch, [pillow(jpeg()).filter(blur) for blur in blurs], device)


def test_methods_that_pillow_computes():
    grey = noise_photo(20, 20, mode="L")
    for picture, call in (
        (grey, lambda image: image.point(lambda level: level > 99, "1")),
        (grey, lambda image: image.filter(ImageFilter.MedianFilter)),
        (grey.convert("F"), lambda image: image.point(lambda level: level * 2)),
        (grey.convert("P"), lambda image: image.point(lambda level: level // 2)),
        (grey.convert("P"), lambda image: image.getchannel(0)),
        (grey.convert("HSV"), lambda image: image.split()[2]),
    ):
        assert_same_image(call(hr.from_array(picture)), call(picture))


def test_blend_paste_and_permute(device):
    def upside_down(picture):
        return picture.transpose(Image.Transpose.ROTATE_180)

    def pasted(picture, box):
        result = picture.copy()
        result.paste(upside_down(picture).crop(box), box)
        return result

    inputs = pictures(["L", "LA", "RGB", "RGBA", "CMYK"])
    check(
        device,
        lambda node, alpha: node.record("blend", upside_down(node), alpha=alpha),
        lambda picture, alpha: Image.blend(picture, upside_down(picture), alpha),
        FACTORS,
        inputs,
    )
    boxes = ((0, 0, 1, 1), (-2, 1, 20, 9), (5, 5, 5, 9), (99, 0, 120, 9))
    check(device, lambda node, box: node.paste(upside_down(node), box), pasted, boxes, inputs)
    check(
        device,
        _core.Node.permute,
        lambda picture, order: Image.merge("RGB", [picture.getchannel(c) for c in order]),
        ((2, 0, 1), (1, 1, 0)),
        pictures(["RGB", "RGBA"]),
    )


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16"])
def test_operations_on_tensors(device, dtype):
    pixels = np.random.default_rng(2).integers(0, 256, (2, 19, 23, 3), dtype=np.uint8)
    first, second = (_core.from_pixels(each).as_form("tensor").cast(dtype) for each in pixels)
    tensor, other = torch.from_numpy(pixels.astype(dtype)).permute(0, 3, 1, 2)
    erased = F.erase(tensor, 2, 3, 7, 11, torch.tensor([5, 60, 250]).view(3, 1, 1))
    assert np.array_equal(array(first.erase((3, 2, 14, 9), (5, 60, 250, 0)), device), erased)
    for kernel, sigma in (([1, 1], [1, 1]), ([3, 7], [0.1, 2]), ([23, 9], [5, 0.8])):
        blurred = F.gaussian_blur(tensor.float() if dtype == "float16" else tensor, kernel, sigma)
        error = np.abs(array(first.gaussian_blur(kernel, sigma), device) - blurred.double().numpy())
        assert error.max() <= {"uint8": 1, "float32": 1e-3, "float16": 0.07}[dtype]
        assert dtype != "uint8" or error.mean() < 0.01
    if dtype != "uint8":
        assert np.array_equal(array(first.mix(second, 0.3), device), other.mul(1 - 0.3).add_(tensor.mul(0.3)))


def test_noise_is_normal_independent_and_the_same_on_every_device(device):
    blank = _core.from_pixels(np.zeros((100, 100, 4), np.float32))
    node = blank.erase_with_noise((0, 0, 100, 100), 7)
    noise = array(node, device)
    assert np.array_equal(noise, array(node, "cpu"))
    ranks = torch.special.ndtr(torch.from_numpy(np.sort(noise, None))).numpy()
    assert np.abs(ranks - np.linspace(0, 1, noise.size)).max() < 1.95 / noise.size**0.5  # Kolmogorov at 0.1%
    others = [
        *noise,
        np.roll(noise[0], 1, 0),
        np.roll(noise[0], 1, 1),
        array(blank.record("noise", mean=0, sigma=1, clips=False, seed=8), device)[0],
    ]
    assert np.abs(np.corrcoef(np.reshape(others, (7, -1))) - np.eye(7)).max() < 0.04
    fields = {"mean": 0.5, "sigma": 0.25, "clips": True, "seed": 7}
    added = np.float32(0.5) + noise * np.float32(0.25)
    assert np.array_equal(array(blank.record("noise", **fields), device), added.clip(0, 1))
    levels = _core.from_pixels(np.full((100, 100, 4), 99, np.uint8)).record("noise", **fields)
    assert np.array_equal(array(levels, device), (99 + np.trunc(added * 255)).clip(0, 255))


def test_bad_arguments_are_named():
    image = hr.open(jpeg())
    for call, message in (
        (lambda: image.point([0] * 256), "256 entries, but mode RGB needs 768"),
        (lambda: image.getchannel("A"), "mode RGB has R, G, B"),
        (lambda: image.getchannel(3), "the channel is 3"),
        (lambda: hr.Batch([image]).filter(ImageFilter.SMOOTH), "use Image.filter"),
        (lambda: image._content.posterize(9), "bits is 9"),
        (lambda: image._content.gaussian_blur((2, 3), (1, 1)), "must be odd"),
        (lambda: image._content.mix(image._content, 0.5), "must be of a float type"),
        (lambda: image._content.record("blend", image.crop((0, 0, 3, 3))._content), "they must be alike"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
