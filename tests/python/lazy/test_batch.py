"""hr.Batch: sources, nesting and per-image arguments."""

import io

import headrace as hr
import numpy as np
import pytest
from checks import assert_computes_to, assert_same_image, jpeg, nchw, pillow
from support import encode, noise_photo

FILES = [jpeg(40 + seed, 30 + 2 * seed, seed) for seed in range(6)]
PICTURES = [pillow(data).convert("RGB") for data in FILES]
CLIPS = [FILES[:3], FILES[3:]]


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", None])
def test_mixed_sources(mode, tmp_path, device):
    path = tmp_path / "a.jpg"
    path.write_bytes(FILES[0])
    grey, palette = jpeg(mode="L"), encode(noise_photo(9, 8).quantize(7), "PNG")
    expected = [*PICTURES[:1] * 2, *PICTURES[1:], pillow(grey), pillow(palette), pillow(grey)]
    for order in (1, -1):
        sources = [
            str(path),
            path,
            bytearray(FILES[1]),
            np.frombuffer(FILES[2], np.uint8),
            io.BytesIO(FILES[3]),
        ]
        sources += [hr.open(FILES[4]), PICTURES[5], grey, palette, hr.open(grey)]
        converted = [image.convert(mode or image.mode) for image in expected]
        assert_computes_to(hr.Batch(sources[::order], mode), converted[::order], device)


def test_is_a_sequence(device):
    batch = hr.Batch(data for data in FILES)
    assert (len(batch), batch.shape) == (6, (6,))
    assert batch.sizes.tolist() == [list(image.size) for image in PICTURES]
    assert_same_image(batch[-2], PICTURES[-2])
    assert_computes_to(list(batch), PICTURES, device)
    assert_computes_to(batch[4:0:-2], PICTURES[4:0:-2], device)
    assert_computes_to(batch[[5, 0]], [PICTURES[5], PICTURES[0]], device)
    assert len(batch[3:3]) == len(hr.Batch([])) == 0
    with pytest.raises(IndexError, match="6"):
        batch[6]


def test_arguments_for_each_image(device):
    sizes = np.array([(20 + index, 30 - index) for index in range(6)])
    boxes = [(index, 1.5, 25, 20 + index) for index in range(6)]
    crops = [(index - 2, 0, 11, 9 + index) for index in range(6)]
    batch = hr.Batch(FILES).resize(sizes, range(6), boxes).crop(crops).transpose(np.arange(6)).convert("L")
    expected, images = (
        [
            image.resize(tuple(sizes[i]), i, boxes[i]).crop(crops[i]).transpose(i).convert("L")
            for i, image in enumerate(sources)
        ]
        for sources in (PICTURES, map(hr.open, FILES))
    )
    assert_computes_to(batch, expected, device)
    assert np.array_equal(batch.matrix, [image.matrix for image in images])


def test_one_argument_for_all(device):
    batch = hr.Batch(FILES[:2]).resize((20, 10)).crop((1, 2, 9, 7)).transpose(hr.Transpose.ROTATE_90)
    expected = [image.resize((20, 10)).crop((1, 2, 9, 7)).transpose(2) for image in PICTURES[:2]]
    assert_computes_to(batch, expected, device)


def test_clips(device):
    batch = hr.Batch(CLIPS).resize((8, 6))
    expected = nchw([image.resize((8, 6)) for image in PICTURES]).reshape(2, 3, 3, 6, 8)
    assert (len(batch), batch.shape, batch[1].shape) == (2, (2, 3), (3,))
    assert np.array_equal(hr.stack(batch, device=device).numpy(), expected)
    assert np.array_equal(hr.stack(batch[-1], device=device).numpy(), expected[1])
    assert np.array_equal(hr.stack(hr.Batch([batch[1], batch[0]]), device=device).numpy(), expected[::-1])


def test_arguments_for_clips_are_flat_nested_or_per_clip(device):
    boxes = np.array([(index, 0, index + 5, 7) for index in range(6)])
    for argument, each in [
        (boxes, boxes),
        (boxes.reshape(2, 3, 4), boxes),
        (boxes[:2], boxes[[0, 0, 0, 1, 1, 1]]),
    ]:
        expected = [image.crop(tuple(box)) for image, box in zip(PICTURES, each, strict=True)]
        assert_computes_to(hr.Batch(CLIPS).crop(argument), expected, device)


def test_an_empty_list_of_indices_selects_nothing():
    clips = hr.Batch([[hr.from_array(np.zeros((4, 4, 3), np.uint8))] * 3] * 2)
    assert clips[[]].shape == clips[:0].shape == (0, 3)
