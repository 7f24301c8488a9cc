"""The operators that run directly on tensors, against NumPy and Pillow."""

import headrace as hr
import numpy as np
import pytest
from cvcuda_support import noise, to_numpy
from headrace.compat import cvcuda as cv
from headrace.compat.cvcuda._tensor import allocate
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw

CLEAR = (0, 0, 0, 0)


def padded(put, shape, dtype, layout):
    """A tensor whose rows lie apart."""
    return allocate(shape, np.dtype(dtype), layout, hr.Device(put.device), rowalign=64)


def test_histograms_count_what_the_mask_shows(put):
    # The largest has several slices, and odd widths start rows at every alignment.
    for shape in [(3, 7, 45, 1), (2, 1, 1, 1), (1, 190, 203, 1)]:
        images, masks = noise(*shape), noise(*shape, seed=1) // 100
        for mask in (None, masks):
            shown = np.ones(shape, bool) if mask is None else mask != 0
            expected = [
                np.bincount(image[where], minlength=256) for image, where in zip(images, shown, strict=True)
            ]
            got = cv.histogram(put(images, "NHWC"), None if mask is None else put(mask, "NHWC"))
            assert (got.shape, got.dtype, got.layout) == ((shape[0], 256, 1), np.int32, "HWC")
            assert_array_equal(to_numpy(got)[..., 0], expected)
    # The rows of this mask are aligned where those of the image are not.
    apart = cv.reformat_into(padded(put, shape, np.uint8, "NHWC"), put(masks, "NHWC"))
    assert_array_equal(to_numpy(cv.histogram(put(images, "NHWC"), apart))[..., 0], expected)
    lazy = cv.invert(put(images[0].transpose(2, 0, 1), "CHW"))
    counts = cv.histogram_into(put(np.full((1, 256, 1), 7, np.int32), "HWC"), lazy)
    assert_array_equal(to_numpy(counts).ravel(), np.bincount(255 - images.ravel(), minlength=256))


def test_image_area(put):
    assert to_numpy(cv.image_area(put(noise(2, 3, 5, 7), "NCHW"))).tolist() == [35, 35]
    dst = cv.image_area_into(put(np.zeros(2, np.int32), "N"), put.images([noise(4, 5, 3), noise(2, 9, 3)]))
    assert to_numpy(dst).tolist() == [20, 18]


def assert_extremes(results, images, room, finders):
    for side, find in enumerate(finders):
        values, places, counts = to_numpy(results[3 * side : 3 * side + 3])
        for i, image in enumerate(images):
            found = np.argwhere(image == find(image))[:, ::-1]
            assert (values[i, 0], counts[i, 0]) == (find(image), len(found))
            assert_array_equal(places[i], np.vstack([found, np.zeros((room, 2))])[:room])


def test_extremes_of_every_type_are_listed_in_reading_order(put):
    random = np.random.default_rng(0)
    for dtype in map(
        np.dtype, ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32", "float64"]
    ):
        if dtype.kind == "f":
            choices = [[-np.inf, -2.5, 1e-7, 3, np.nan], [-0.0, 0.0, 5, np.inf], [-7, -3, -np.nan]]
        else:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            choices = [[low, low + 1, high - 1, high], [low + 3, low + 9], [high]]
        images = np.stack([random.choice(np.array(some, dtype), (5, 37)) for some in choices])
        results = cv.min_max_loc(put(images, "NHW"), 60)
        assert results[0].dtype == {"u": np.uint32, "i": np.int32, "f": dtype}[dtype.kind]
        assert_extremes(results, images, 60, [np.nanmin, np.nanmax])
    value, _, count = to_numpy(cv.max_loc(put(np.full((3, 3, 1), np.nan, np.float32), "HWC")))
    assert np.isnan(value[0, 0])
    assert count[0, 0] == 0


def test_extremes_are_joined_across_slices_and_sizes(put):
    large = noise(170, 161).astype(np.float32) // 2 + 1
    large[[60, 60, 120, 169], [5, 160, 0, 160]] = 0
    images = [large, np.float32(noise(3, 2))]
    assert_extremes(cv.min_max_loc(put.images(images), 150), images, 150, [np.min, np.max])
    assert_extremes(cv.max_loc(put.images(images)), images, 170 * 161 // 100, [np.max])
    outputs = (
        put(np.zeros((2, 1), np.float32)),
        padded(put, (2, 3), cv.Type._2S32, "NM"),
        put(np.zeros((2, 1), np.int32)),
    )
    assert_extremes(cv.min_loc_into(*outputs, put.images(images)), images, 3, [np.min])


def suppressed(boxes, scores, least, overlap):
    low, size = boxes[:, :2].astype(int), boxes[:, 2:].astype(int)
    sides = np.minimum((low + size)[:, None], low + size) - np.maximum(low[:, None], low)
    shared, areas = sides.clip(0).prod(2), size.prod(1)
    ranks = np.argsort(np.lexsort([-areas, -scores]))
    beaten = (shared > overlap * (areas[:, None] + areas - shared)) & (ranks < ranks[:, None])
    return (scores >= least) & ~beaten.any(1)


def test_nms_drops_each_box_that_a_better_one_overlaps(put):
    random = np.random.default_rng(1)
    boxes = random.integers((-20, -20, 0, 0), (90, 90, 30, 30), (2, 300, 4)).astype(np.int16)
    scores = np.float32(random.integers(0, 8, (2, 300)) / 8)
    # Twins, within a thread block and across two.
    boxes[:, [3, 9, 270]], scores[:, [3, 9, 270]] = (200, 200, 9, 9), 0.5
    expected = [suppressed(*sample, 0.25, 0.375) for sample in zip(boxes, scores, strict=True)]
    assert expected[0][[3, 9, 270]].tolist() == [True, False, False]
    assert 50 < expected[0].sum() < 200
    assert_array_equal(to_numpy(cv.nms(put(boxes, "NWC"), put(scores, "NW"), 0.25, 0.375)), expected)
    dst = padded(put, (2, 300, 1), np.uint8, "NWC")
    cv.nms_into(dst, put(boxes, "NWC"), put(scores[..., None], "NWC"), 0.25, 0.375)
    assert_array_equal(to_numpy(dst)[..., 0], expected)


def drawn(image, boxes):
    result = Image.fromarray(image).convert("RGBA")
    for (x, y, width, height), thickness, frame, fill in boxes:
        last = np.array(result.size * 2) - 1
        corners = np.clip([x, y, x + width - 1, y + height - 1], 0, last)
        outwards = np.array([-1, -1, 1, 1])
        if (corners[2:] <= corners[:2]).any():
            continue
        layers = Image.new("RGBA", result.size), Image.new("RGBA", result.size)
        ImageDraw.Draw(layers[0]).rectangle(list(corners - outwards), frame if thickness == -1 else fill)
        if thickness > 0:
            edges = list(corners + outwards * ((thickness - 1) // 2))
            ImageDraw.Draw(layers[1]).rectangle(edges, outline=frame, width=thickness)
        for layer in layers:
            result.alpha_composite(layer)
    return np.asarray(result)[..., : image.shape[2]]


def test_bndbox_draws_what_pillow_does(put):
    opaque = [
        [((5, 4, 40, 30), 1, (255, 0, 0), CLEAR), ((30, 20, 60, 60), 4, (0, 255, 0), (1, 2, 3))],
        [],
        [
            ((-6, -3, 20, 15), 3, (9, 8, 7), CLEAR),
            ((50, 9, 9, 9), -1, (7, 7, 7), CLEAR),
            ((-30, 5, 20, 9), 2, (5, 5, 5), CLEAR),
        ],
        # More than a thread block tests at once.
        [((i % 67, i % 41, 6, 5), 2, (i % 256, 0, 9), CLEAR) for i in range(300)],
    ]
    clear = [[((5, 4, 40, 30), 1, (255, 0, 0, 200), (0, 90, 255, 77))]] * 4
    for channels, boxes, levels in [(3, opaque, 0), (4, opaque, 0), (3, clear, 1), (4, clear, 1)]:
        images = noise(4, 45, 70, channels)
        images[..., 3:] = np.uint8([255, 255, 200, 0])[:, None, None, None]
        expected = np.stack([drawn(*pair) for pair in zip(images, boxes, strict=True)])
        listed = cv.BndBoxesI([[cv.BndBoxI(*box) for box in own] for own in boxes])
        src = put(images, "NHWC")
        got = to_numpy(cv.bndbox(src, listed))
        assert_allclose(got, expected, rtol=0, atol=levels)
        assert (got[:2, ..., 3:] == 255).all()
        assert_array_equal(to_numpy(src), images)
        planar = padded(put, (4, channels, 45, 70), np.uint8, "NCHW")
        assert_array_equal(to_numpy(cv.bndbox_into(planar, src, listed)).transpose(0, 2, 3, 1), got)
        assert_array_equal(to_numpy(cv.bndbox_into(src, src, listed)), got)


def blurred(image, boxes):
    result = image.copy()
    for (x, y, width, height), kernel in boxes:
        left, right = np.clip([x, x + width - 1], 0, image.shape[1] - 1)
        top, bottom = np.clip([y, y + height - 1], 0, image.shape[0] - 1)
        rows, columns = (
            np.int32(np.linspace(*ends, 32, endpoint=False) + 0.5) for ends in [(top, bottom), (left, right)]
        )
        near = 1 * (abs(np.arange(32) - np.arange(32)[:, None]) <= kernel // 2)
        sums = near @ image[rows][:, columns].transpose(2, 0, 1) @ near
        small = np.trunc(sums / np.outer(near.sum(0), near.sum(0))).transpose(1, 2, 0)
        small[..., 3:] = np.iinfo(image.dtype).max
        rows, columns = (np.arange(length) * 32 // length for length in (bottom - top, right - left))
        result[top:bottom, left:right] = small[rows][:, columns]
    return result


def test_boxblur_stretches_a_blurred_thumbnail(put):
    boxes = [[((3, 2, 60, 40), 7), ((40, 30, 50, 50), 4)], [((-4, 8, 14, 9), 99), ((20, 20, 5, 5), 1)]]
    ignored = [cv.BlurBoxI((1, 1, 2, 30), 5), cv.BlurBoxI((1, 1, 30, 30), 0), cv.BlurBoxI((80, 1, 9, 9), 3)]
    listed = cv.BlurBoxesI([[cv.BlurBoxI(*box) for box in own] + ignored for own in boxes])
    for channels, dtype in [(3, np.uint8), (4, np.uint8), (4, np.int8)]:
        images = noise(2, 45, 70, channels).view(dtype)
        expected = [blurred(*pair) for pair in zip(images, boxes, strict=True)]
        src = put(images, "NHWC")
        assert_array_equal(to_numpy(cv.boxblur(src, listed)), expected)
        assert_array_equal(to_numpy(cv.boxblur_into(src, src, listed)), expected)


def test_bad_arguments_are_named(put):
    grey, colour, one_box = put(noise(8, 8, 1), "HWC"), put(noise(8, 8, 3), "HWC"), cv.BndBoxesI([[]])
    boxes, scores = put(np.zeros((1, 5, 4), np.int16)), put(np.zeros((1, 5), np.float32))
    for error, message, call in [
        (ValueError, "one channel", lambda: cv.histogram(colour)),
        (ValueError, "mask has the shape", lambda: cv.histogram(grey, put(noise(8, 9, 1), "HWC"))),
        (ValueError, "must be int32", lambda: cv.histogram_into(put(noise(1, 256, 1)), grey)),
        (
            ValueError,
            "min_val is int32",
            lambda: cv.min_loc_into(*[put(np.zeros((1, 1), np.int32))] * 3, grey),
        ),
        (ValueError, "iou_threshold", lambda: cv.nms(boxes, scores, 0, 0)),
        (ValueError, "scores has the shape", lambda: cv.nms(boxes, put(np.zeros((1, 6), np.float32)))),
        (ValueError, "must be int16", lambda: cv.nms(put(np.zeros((1, 5, 4), np.float32)), scores)),
        (ValueError, "3 or 4 channels", lambda: cv.bndbox(grey, one_box)),
        (ValueError, "2 lists", lambda: cv.bndbox(colour, cv.BndBoxesI([[], []]))),
        (ValueError, "dst is", lambda: cv.bndbox_into(grey, colour, one_box)),
        (TypeError, "BlurBoxesI", lambda: cv.boxblur(colour, one_box)),
        (ValueError, "borderColor", lambda: cv.BndBoxI((0, 0, 4, 4), 1, (256, 0, 0), CLEAR)),
    ]:
        with pytest.raises(error, match=message):
            call()
    frozen = noise(8, 8, 3)
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        cv.bndbox_into(*[cv.as_tensor(frozen, "HWC")] * 2, one_box)
