"""EXIF orientation is applied when asked, once, as `ImageOps.exif_transpose` does."""

import pickle

import headrace as hr
import numpy as np
import pytest
from checks import assert_computes_to, assert_same_image, jpeg, never_computed, pillow
from PIL import Image, ImageOps
from support import encode, noise_photo
from versions import since


def exif(tag, endian=">"):
    data = Image.Exif()
    data.endian = endian
    data.update({0x010F: "maker", 0x0112: tag})
    return data.tobytes()


FILES = [
    *(jpeg(exif=exif(tag, endian)) for tag in range(10) for endian in "<>"),
    *(encode(noise_photo(9, 7), format, exif=exif(tag)) for format in ("PNG", "WEBP") for tag in (1, 5, 8)),
    jpeg(),
    jpeg(xmp=b'<a tiff:Orientation="6"/>'),
    jpeg(xmp=b"<tiff:Orientation>3</tiff:Orientation>"),
    jpeg(xmp=b'<a tiff:Orientation="6"/>', exif=exif(2)),
]


@pytest.mark.parametrize("reads_info", [False, True])
def test_images(device, reads_info):
    expected = [ImageOps.exif_transpose(pillow(data)) for data in FILES]
    with never_computed():
        images = [hr.open(data) for data in FILES]
        assert not reads_info or [image.info for image in images]
        images = [pickle.loads(pickle.dumps(image.exif_transpose())) for image in images]
        assert_computes_to([image.exif_transpose() for image in images], expected, device)
        assert_computes_to(hr.Batch(images).exif_transpose(), expected, device)
    for image, picture in zip(images, expected, strict=True):
        assert_same_image(image, picture)


@since("pillow", "11.2")
def test_batches(device):
    expected = [ImageOps.exif_transpose(pillow(data).crop((1, 0, 8, 5))) for data in FILES]
    for sources in (FILES, map(pillow, FILES), map(hr.open, FILES)):
        batch = hr.Batch(list(sources)).crop((1, 0, 8, 5))
        assert_computes_to(batch.exif_transpose().exif_transpose(), expected, device)
        assert_computes_to([ImageOps.exif_transpose(image) for image in batch], expected, device)
        assert_computes_to(
            [ImageOps.exif_transpose(image) for image in batch.exif_transpose()], expected, device
        )


def test_the_matrix_takes_a_corner_to_its_new_place():
    image = hr.open(jpeg(40, 30, exif=exif(6))).exif_transpose()
    assert np.array_equal(image.matrix @ (0, 0, 1), (30, 0, 1))


@pytest.mark.parametrize("options", [{}, {"dpi": (9, 9)}], ids=["read at once", "read later"])
def test_an_edited_tag_counts_where_it_does_in_pillow(options):
    data = jpeg(40, 30, exif=exif(6), **options)
    image, reference = hr.open(data), pillow(data)
    image.info["exif"] = reference.info["exif"] = exif(1)
    size = ImageOps.exif_transpose(reference).size
    assert image.exif_transpose().size == size
    assert hr.Batch([image]).exif_transpose().sizes.tolist() == [list(size)]


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
def test_truncated_data_counts_only_with_the_whole_entry():
    whole = exif(6)
    end_of_entry = 6 + 8 + 2 + 2 * 12
    for length in range(6, len(whole)):
        batch = hr.Batch([jpeg(40, 30, exif=whole[:length])]).exif_transpose()
        assert batch.sizes.tolist() == [[30, 40] if length >= end_of_entry else [40, 30]]
