"""JPEG compression as operations, against Pillow's encoder and decoder."""

import pickle

import headrace as hr
import numpy as np
import pytest
from encode_support import SAMPLINGS, edge_images, hard_images, round_trip
from headrace import _core
from headrace._cli.replay import replay
from headrace._lazy._encode import compressed
from PIL import Image
from support import noise_photo


def pixels(nodes, device):
    return [
        tensor.numpy() for tensor in _core.compute(_core.Batch(nodes), device, None, None, "HWC", "raise")
    ]


def check(images, device, quality, subsampling):
    nodes = [compressed(_core.from_pixels(np.asarray(image)), quality, subsampling) for image in images]
    for image, made in zip(images, pixels(nodes, device), strict=True):
        wanted = np.atleast_3d(round_trip(image, quality=quality, subsampling=subsampling))
        assert np.array_equal(made, wanted), (image.size, quality)


@pytest.mark.parametrize(("mode", "subsampling"), SAMPLINGS[:4])
def test_every_small_size(device, mode, subsampling):
    check(edge_images(mode, range(1, 35)), device, 60, subsampling)


@pytest.mark.parametrize("subsampling", range(3))
def test_hard_pixels_at_any_quality(device, subsampling):
    for quality in 1, 2, 5, 10, 25, 49, 50, 51, 90, 100:
        check(hard_images(), device, quality, subsampling)


def test_photos(device, photos):
    check([Image.open(path).convert("RGB") for path in photos], device, 30, 2)


@pytest.mark.parametrize(("mode", "subsampling"), SAMPLINGS[:4])
def test_in_a_chain(device, mode, subsampling):
    """Only a region is made, of a view, and the result is stored in another type."""
    photo = noise_photo(75, 58, mode=mode)
    source = hr.from_array(photo).rotate(90, expand=True).point(lambda level: 255 - level)._current_node()
    turned = photo.rotate(90, expand=True).point(lambda level: 255 - level)
    whole = np.atleast_3d(round_trip(turned, quality=20, subsampling=subsampling))
    for left, top, right, bottom in (0, 0, 58, 75), (15, 16, 17, 33), (16, 31, 32, 32), (57, 74, 58, 75):
        node = (
            compressed(source, 20, subsampling).crop((left, top, right, bottom)).transpose(0).cast("float32")
        )
        wanted = whole[top:bottom, left:right][:, ::-1].astype(np.float32)
        for made in *pixels([pickle.loads(pickle.dumps(node))], device), replay(node):
            np.testing.assert_array_equal(made, wanted, strict=True)


@pytest.mark.parametrize(
    ("mode", "fields", "message"),
    [
        ("RGB", {"quality": 0}, "1 to 100"),
        ("RGB", {"quality": 101}, "1 to 100"),
        ("RGB", {"subsampling": 3}, "0 to 2"),
        ("RGBA", {}, "RGB or L"),
        ("P", {}, "RGB or L"),
    ],
)
def test_bad_arguments(mode, fields, message):
    with pytest.raises(ValueError, match=message):
        hr.from_array(Image.new(mode, (4, 4)))._current_node().record("jpeg_blocks", **fields)
